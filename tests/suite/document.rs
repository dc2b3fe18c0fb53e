//! `ai-document`, by hand and at a session's end.

use std::fmt::Write;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{
    Ran, Reply, Request, Sandbox, ScriptedApi, assert_has, assert_lacks, checkout, run,
};

const OPEN: &str = "<!-- ai-document:prose -->";
const CLOSE: &str = "<!-- /ai-document:prose -->";
/// Of 100 tokens in and 10 out.
const REPLY_USD: f64 = 0.000_015;

fn with_key() -> (Sandbox, ScriptedApi) {
    let (mut sandbox, api) = (Sandbox::shop(), ScriptedApi::start());
    sandbox.set_env("RUNECHO_CLASSIFIER_KEY", "dummy");
    sandbox.set_env("RUNECHO_API_URL", &api.url);
    sandbox.set_user_settings("handoff: {narrative: false}\nclassifier: {enabled: false}\n");
    (sandbox, api)
}

fn say(api: &ScriptedApi, texts: &[&str]) {
    api.script("side", texts.iter().map(|text| Reply::say(text)));
}

fn asked(api: &ScriptedApi) -> Vec<String> {
    api.requests("side").iter().map(Request::text).collect()
}

fn readme(sandbox: &Sandbox, flags: &[&str]) -> Ran {
    sandbox.run(&[&["ai-document", "--docs=README.md"], flags].concat())
}

fn add_function(sandbox: &Sandbox, name: &str) {
    sandbox.append("src/login.py", &format!("def {name}(user):\n    pass\n"));
}

#[track_caller]
fn assert_replies_paid(cost: &Value, replies: u8) {
    let expected = REPLY_USD * f64::from(replies);
    assert!((cost.as_f64().unwrap() - expected).abs() < 1e-12, "{cost} is not {expected}");
}

#[test]
fn without_a_key_each_doc_gets_its_own_reference() {
    let sandbox = Sandbox::shop();
    let ran = sandbox.run(&["ai-document"]);
    assert_has!(ran.stderr, "no key", "RUNECHO_CLASSIFIER_KEY");
    assert_eq!(ran.ok(), "README.md created\nTECHNICAL.md created\nUSAGE.md created\n");
    assert_has!(sandbox.read("README.md"), "## Layout\n\n- `src/cart.py`: Defines `Cart`.\n");
    assert_has!(sandbox.read("TECHNICAL.md"), "- `src/cart.py`: `Cart`, `Cart.apply_coupon()`\n");
    assert_has!(sandbox.read("USAGE.md"), "- `src/cart.py`: `Cart`\n", "`check_password()`");
    assert_lacks!(sandbox.read("TECHNICAL.md"), "make_cart");
    assert_eq!(sandbox.git_status(), "?? README.md\n?? TECHNICAL.md\n?? USAGE.md\n");

    // Its own uncommitted writes are no obstacle, and a file whose text holds is not touched.
    let inode = || sandbox.project.join("README.md").metadata().unwrap().ino();
    let before = inode();
    sandbox.append("src/cart.py", "    def total(self):\n        pass\n");
    let report = sandbox.run(&["ai-document"]).ok();
    assert_eq!(report, "README.md unchanged\nTECHNICAL.md updated\nUSAGE.md unchanged\n");
    assert_eq!(inode(), before);
}

/// A project with a part in each of the main languages.
const MIXED_PROJECT: [(&str, &str); 20] = [
    ("Makefile", "lint: ## Checks the style\n\ttouch ran\n"),
    ("Cargo.toml", "[workspace]\nmembers = ['crates/*']\npackage.description = 'Sells things'"),
    ("crates/till/Cargo.toml", "[package]\nname = 'till'"),
    ("crates/till/src/main.rs", "//! Takes payments.\nuse money::Sum;\nfn main() {}"),
    ("crates/money/Cargo.toml", "[package]\nname = 'money'"),
    ("crates/money/src/lib.rs", "//! Adds up. Exactly.\npub struct Sum;"),
    ("api/go.mod", "module example.com/api\ngo 1.22"),
    ("api/cmd/serve/main.go", "package main\nimport \"example.com/api/store\"\nfunc main() {}"),
    ("api/store/store.go", "// Package store keeps orders.\npackage store\nfunc Open() {}"),
    ("web/package.json", r#"{"scripts": {"build": "vite build", "prebuild": "a", "b; c": "d"}}"#),
    ("web/pnpm-lock.yaml", ""),
    ("web/index.ts", "/** @file The shop window. */\nexport const a = 1"),
    (
        "stats/pyproject.toml",
        "[build-system]\n[project]\nname = 'stats'\nscripts.report = 'stats:main'\n\
         [dependency-groups]\ntests = ['pytest>=8']",
    ),
    ("stats/uv.lock", ""),
    ("stats/src/stats/__init__.py", "\"\"\"Counts sales.\"\"\"\ndef main(): pass"),
    ("pom.xml", "<project><modules><module>tax</module></modules></project>"),
    ("tax/pom.xml", "<project><artifactId>tax</artifactId></project>"),
    ("tax/src/main/java/tax/package-info.java", "/** Works out tax. */\npackage tax;"),
    ("tax/src/main/java/tax/App.java", "class App { public static void main(String[] a) {} }"),
    ("examples/demo/package.json", r#"{"scripts": {"start": "demo"}}"#),
];

#[test]
fn without_a_key_the_docs_say_what_the_projects_files_state() {
    let sandbox = Sandbox::new();
    for (path, text) in MIXED_PROJECT {
        sandbox.write(path, text);
    }
    sandbox.commit();
    sandbox.run(&["ai-document"]).ok();
    assert_has!(
        sandbox.read("README.md"),
        "Sells things.",
        "- Set up: `cd stats && uv sync`\n",
        "`cargo build`, `mvn package`, `cd api && go build ./...`",
        "- Test: `cargo test`, `mvn test`, `cd stats && uv run --group tests python -m pytest`",
        "- `api/store/`: Package store keeps orders.\n",
        "Counts sales.",
        "- `tax/`: Works out tax.\n",
        "The shop window."
    );
    assert_has!(
        sandbox.read("TECHNICAL.md"),
        "- `crates/money/`: Adds up.\n- `crates/till/`: Takes payments.\n  - Uses `money/`\n",
        "Uses `store/`",
        "- `make lint`: Checks the style.\n",
        "- `cd web && pnpm run build`: Runs `vite build`.\n",
        "App.java`: A program starts here."
    );
    assert_lacks!(sandbox.read("TECHNICAL.md"), "prebuild", "b; c", "demo", "go test ./");
    assert_has!(
        sandbox.read("USAGE.md"),
        "`cargo run -p till --bin till`",
        "`cd api && go run ./cmd/serve`",
        "`cd stats && uv run report`",
        "- `crates/money/src/lib.rs`: `Sum`\n"
    );
    assert_lacks!(sandbox.run(&["ai-document"]).ok(), "updated");
    assert!(!sandbox.exists("ran"));
}

#[test]
fn each_tool_is_known_by_its_own_files() {
    let python = |manifest| vec![("pyproject.toml", manifest), ("shop.py", "def sell(): pass")];
    let pipfile = ("Pipfile", "[dev-packages]\npytest = '*'");
    let cases = [
        (
            python("[tool.poetry.group.dev.dependencies]\npytest = '^8'"),
            ["`poetry install`", "`poetry run python -m pytest`"],
        ),
        (
            [python("[dependency-groups]\ntest = ['pytest']"), vec![("pdm.lock", "")]].concat(),
            ["`pdm install`", "`pdm run python -m pytest`"],
        ),
        (
            [python(""), vec![pipfile]].concat(),
            ["`pipenv install --dev`", "`pipenv run python -m pytest`"],
        ),
        (
            vec![("Taskfile.yml", "tasks:\n  build: {cmds: [a]}\n  test: {desc: Tests}")],
            ["`task build`", "`task test`"],
        ),
        (
            vec![("composer.json", r#"{"scripts": {"test": "phpunit"}}"#)],
            ["`composer install`", "`composer run-script test`"],
        ),
        (
            vec![("CMakeLists.txt", "project(Shop)\nENABLE_TESTING()")],
            ["`cmake -S . -B build && cmake --build build`", "`ctest --test-dir build`"],
        ),
        (vec![("Shop.sln", "")], ["`dotnet build`", "`dotnet test`"]),
        (vec![("Package.swift", ".testTarget(name: \"A\")")], ["`swift build`", "`swift test`"]),
    ];
    for (files, commands) in cases {
        let sandbox = Sandbox::new();
        sandbox.write("cart.js", "export function total() {}");
        for (path, text) in files {
            sandbox.write(path, text);
        }
        readme(&sandbox, &[]).ok();
        assert_has!(sandbox.read("README.md"), commands[0], commands[1]);
    }
}

#[test]
fn a_new_script_comment_or_import_updates_the_reference_and_asks_nothing() {
    let (sandbox, api) = with_key();
    let technical = || sandbox.run(&["ai-document", "--docs=TECHNICAL.md"]).ok();
    sandbox.write("Makefile", "test:\n");
    say(&api, &["Inside."]);
    technical();
    assert_has!(asked(&api)[0], "`make test`");

    sandbox.append("Makefile", "deploy:\n");
    let login = "\"\"\"Logs in.\"\"\"\nimport cart\ndef check_password(user):\n    pass\n";
    sandbox.write("src/login.py", login);
    assert_eq!(technical(), "TECHNICAL.md updated\n");
    assert_has!(sandbox.read("TECHNICAL.md"), "`make deploy`", "Logs in.\n  - Uses `cart.py`");
    assert_eq!(asked(&api).len(), 1);
}

#[test]
fn an_older_section_is_updated_without_repeating_what_a_person_explains() {
    let sandbox = Sandbox::shop();
    let older = fs::read_to_string(checkout("tests/fixtures/release-2/project/USAGE.md")).unwrap();
    let own = "Mine. Run `npm test`.\n\n## Building\n\nAsk Jo.\n\n## Project layout\n\n";
    sandbox.write("README.md", format!("{own}{older}"));
    let scripts = json!({"build": "tsc", "test": "jest", "lint": "eslint"});
    sandbox.write("package.json", json!({"description": "Sells", "scripts": scripts}).to_string());
    sandbox.commit();
    assert_eq!(readme(&sandbox, &[]).ok(), "README.md updated\n");
    let text = sandbox.read("README.md");
    assert_has!(text, own, "## Working on the project\n\n- Check: `npm run lint`\n\n<!-- /ai-");
    assert_lacks!(text, "Sells", "rate_for");
}

#[test]
fn a_repositorys_text_stays_text_and_private_files_stay_out() {
    let sandbox = Sandbox::shop();
    sandbox.write(".ai/config.yaml", "domains: {enabled: true, private: [payroll]}\n");
    let forgery = "``` <!-- /ai-document:reference -->\n# Title";
    let scripts = json!({"a": forgery, "b": "PASSWORD=hunter2 go", "c": "node payroll/run.js",
        "d": "cd payroll && ls", "e": "node $PWD/payroll/run.js|less"});
    sandbox.write("package.json", json!({"description": forgery, "scripts": scripts}).to_string());
    sandbox.write("payroll/go.mod", "module payroll");
    sandbox.write("payroll/run.js", "/** @file Salaries. */");
    sandbox.write("../Makefile", "outside:\n");
    symlink("../Makefile", sandbox.project.join("Makefile")).unwrap();
    sandbox.commit();
    sandbox.run(&["ai-document"]).ok();
    let text = ["README.md", "TECHNICAL.md"].map(|doc| sandbox.read(doc)).concat();
    assert_has!(text, "\\<!-- /ai-document:reference --\\>", "[redacted]", "- `npm run c`\n");
    assert_lacks!(text, "```", "\n# Title", "hunter2", "payroll", "Salaries", "outside");
    assert_lacks!(sandbox.run(&["ai-document"]).ok(), "updated", "skipped");
}

#[test]
fn a_section_that_a_person_has_removed_does_not_come_back() {
    let sandbox = Sandbox::new();
    sandbox.write("Makefile", "test:\n\ttrue\n");
    sandbox.write("app.js", "console.log(1)\n");
    sandbox.write("README.md", "# Mine\n");
    sandbox.commit();
    assert_has!(sandbox.run(&["ai-document"]).ok(), "README.md updated");
    assert!(!sandbox.exists("USAGE.md"));
    sandbox.write("README.md", "# Mine\n");
    sandbox.commit();
    sandbox.run(&["ai-document"]).ok();
    assert_eq!(sandbox.read("README.md"), "# Mine\n");
}

#[test]
fn prose_around_a_section_survives_byte_for_byte() {
    let (sandbox, api) = with_key();
    let example = format!("```md\r\n{OPEN}\r\nan example\r\n{CLOSE}\r\n```\r\n");
    let before = format!("\u{feff}# Café  \r\n\r\n{example}\tmixed\n\r\n");
    let after = format!("{CLOSE}\r\n\r\n~~~\n{CLOSE}\n~~~\nno final newline ");
    let path = sandbox.project.join("README.md");
    sandbox.write(&path, format!("{before}{OPEN}\r\n{after}"));
    fs::set_permissions(&path, Permissions::from_mode(0o767)).unwrap();
    sandbox.commit();

    say(&api, &["First\ntext", &format!("```markdown\n{OPEN}\nSecond\n{CLOSE}\ntext\n```")]);
    for word in ["First", "Second"] {
        readme(&sandbox, &["--force"]).ok();
        let text = sandbox.read(&path);
        let section = text.strip_prefix(&before).unwrap().strip_suffix(&after).unwrap();
        let (marker, body) = section.split_once("\r\n").unwrap();
        assert!(marker.starts_with("<!-- ai-document:prose structure="), "{marker}");
        assert_eq!(body, format!("\r\n{word}\r\ntext\r\n\r\n"));
        assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o767);
    }
}

#[test]
fn a_first_section_is_appended_in_the_files_own_encoding() {
    let sandbox = Sandbox::shop();
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    sandbox.write("README.md", utf16("\u{feff}# Café\r\nMine"));
    sandbox.write("USAGE.md", b"# Caf\xe9\n");
    sandbox.commit();
    assert_has!(readme(&sandbox, &[]).ok(), "unchanged", "`--force` adds one");
    assert_eq!(sandbox.git_status(), "");

    assert_has!(sandbox.run(&["ai-document"]).failed(1), "USAGE.md", "line 1 is not UTF-8");
    let bytes = fs::read(sandbox.project.join("README.md")).unwrap();
    assert!(bytes.starts_with(&utf16("\u{feff}# Café\r\nMine\r\n\r\n<!-- ai-document:reference")));
    assert_lacks!(sandbox.git_status(), "USAGE.md");
}

#[test]
fn a_damaged_page_is_left_alone_and_costs_nothing() {
    let (sandbox, api) = with_key();
    for (text, complaint) in [
        (format!("# A\n{OPEN}\nOld\n\nMine\n"), "line 2 has no end"),
        ("# A\n```\nnever closed\n".to_owned(), "not closed"),
    ] {
        sandbox.write("README.md", text);
        sandbox.commit();
        assert_has!(readme(&sandbox, &["--force"]).failed(1), "README.md", complaint);
        assert_eq!(sandbox.git_status(), "");
    }
    assert!(asked(&api).is_empty());
}

#[test]
fn an_unchanged_structure_asks_nothing_in_any_clone() {
    let (sandbox, api) = with_key();
    say(&api, &["About `Cart`.", "Inside.", "See `USAGE.md`."]);
    assert_replies_paid(&sandbox.run(&["ai-document", "--json"]).json()["cost_usd"], 3);
    assert_has!(asked(&api)[0], "def apply_coupon(self, code):");
    assert_has!(sandbox.read("TECHNICAL.md"), "Inside.", "## Code reference");
    assert_lacks!(sandbox.read("README.md"), "reference");
    sandbox.write("src/login.py", "# Logins\n\ndef check_password(user):\n    return 1\n");
    sandbox.append("tests/test_cart.py", "def test_more(): pass\n");
    sandbox.commit();

    sandbox.git(&["clone", "-q", "-c", "core.autocrlf=true", ".", "../other"]);
    for root in [".", "../other"] {
        let report = sandbox.run(&["ai-document", "--ir-diff=", root]).ok();
        assert_eq!(report, "README.md unchanged\nTECHNICAL.md unchanged\nUSAGE.md unchanged\n");
    }
    assert_eq!(asked(&api).len(), 3);
}

#[test]
fn prose_that_still_holds_is_neither_written_nor_asked_about_again() {
    let (sandbox, api) = with_key();
    say(&api, &["About `Cart`.", "UNCHANGED"]);
    readme(&sandbox, &[]).ok();
    add_function(&sandbox, "log_out");
    sandbox.commit();
    for _ in 0..2 {
        assert_eq!(readme(&sandbox, &[]).ok(), "README.md unchanged\n");
    }
    assert_eq!((asked(&api).len(), &*sandbox.git_status()), (2, ""));
    assert_has!(asked(&api)[1], "Added `log_out` to `src/login.py`", "About `Cart`.");
}

#[test]
fn a_persons_edits_are_kept() {
    let (sandbox, api) = with_key();
    say(&api, &["Generated.", "Afresh."]);
    readme(&sandbox, &[]).ok();
    let edited = sandbox.read("README.md").replace("Generated.", "Generated, then fixed.");
    sandbox.write("README.md", &edited);
    add_function(&sandbox, "log_out");
    assert_has!(readme(&sandbox, &["--force"]).ok(), "skipped", "uncommitted edits");
    sandbox.commit();
    for flags in [&[][..], &["--force"]] {
        assert_has!(readme(&sandbox, flags).ok(), "skipped", "edited by hand", "empty the section");
    }
    assert_eq!(sandbox.read("README.md"), edited);

    sandbox.write("README.md", edited.replace("Generated, then fixed.", ""));
    sandbox.commit();
    assert_has!(readme(&sandbox, &[]).ok(), "updated");
    assert_has!(sandbox.read("README.md"), "Afresh.");
}

#[test]
fn a_save_during_the_request_wins() {
    let (sandbox, api) = with_key();
    api.script("side", [Reply::say("Late.").after(Duration::from_secs(3))]);
    std::thread::scope(|scope| {
        let ran = scope.spawn(|| readme(&sandbox, &[]));
        Sandbox::wait_until("the model is asked", || !asked(&api).is_empty());
        sandbox.write("README.md", "Mine");
        assert_has!(ran.join().unwrap().failed(1), "changed while");
    });
    assert_eq!(sandbox.read("README.md"), "Mine");
}

#[test]
fn without_a_key_the_models_prose_stays() {
    let (mut sandbox, api) = with_key();
    say(&api, &["Overview.", "Inside.", "How to."]);
    sandbox.run(&["ai-document"]).ok();
    let before = sandbox.read("README.md");
    sandbox.set_env("RUNECHO_CLASSIFIER_KEY", "");
    add_function(&sandbox, "log_out");
    assert_has!(sandbox.run(&["ai-document", "--force"]).ok(), "README.md skipped", "takes a key");
    assert_eq!(sandbox.read("README.md"), before);
    assert_has!(sandbox.read("TECHNICAL.md"), "Inside.", "`log_out()`");

    sandbox.set_env("RUNECHO_CLASSIFIER_KEY", "dummy");
    say(&api, &["Caught up."]);
    assert_eq!(readme(&sandbox, &[]).ok(), "README.md updated\n");
}

#[test]
fn a_reply_of_no_use_writes_nothing_and_is_paid_for() {
    let (sandbox, api) = with_key();
    let wrong = || Reply::say("Call `apply_coupons` first.");
    for (replies, complaint, paid) in [
        (vec![Reply::say("Cut o").truncated()], "incomplete", 1),
        (vec![wrong(), wrong()], "`apply_coupons` (the nearest is `apply_coupon`)", 2),
        (vec![Reply::say(CLOSE)], "no text", 1),
        (vec![Reply::say("UNCHANGED")], "no text", 1),
        (vec![Reply::say("```sh\nrun")], "not closed", 1),
        (vec![Reply::error(401)], "401", 0),
    ] {
        api.script("side", replies);
        let ran = readme(&sandbox, &["--json"]);
        let report: Value = serde_json::from_str(&ran.stdout).unwrap();
        assert_has!(ran.failed(1), "\"failed\"", complaint);
        assert_replies_paid(&report["cost_usd"], paid);
        assert_eq!(sandbox.git_status(), "");
    }
}

#[test]
fn a_name_that_was_just_removed_is_corrected() {
    let (sandbox, api) = with_key();
    say(&api, &["Call `check_password` first.", "UNCHANGED", "Call `check_token` first."]);
    readme(&sandbox, &[]).ok();
    sandbox.write("src/login.py", "def check_token(user):\n    pass\n");
    readme(&sandbox, &[]).ok();
    assert_has!(asked(&api)[2], "names_that_do_not_exist", "the nearest is `check_token`");
    assert_has!(sandbox.read("README.md"), "Call `check_token` first.");
}

#[test]
fn a_dry_run_shows_the_diff_that_a_real_run_then_makes() {
    let (sandbox, api) = with_key();
    sandbox.write("README.md", "# Shop\r\nMine");
    sandbox.commit();
    say(&api, &["Overview.", "How to."]);
    let docs = "--docs=README.md, docs/guide.md,./README.md";
    let diff = sandbox.run(&["ai-document", "--dry-run", docs]).ok();
    assert_has!(diff, "--- a/README.md\n+++ b/README.md\n", "--- /dev/null\n", "+How to.\n");
    assert!(!sandbox.exists(".ai") && sandbox.git_status().is_empty());

    sandbox.run(&["ai-document", docs]).ok();
    assert_eq!(asked(&api).len(), 2);
    run(sandbox.command("git").args(["apply", "--reverse"]), diff).ok();
    assert_eq!(sandbox.git_status(), "");
}

#[test]
fn a_changelog_only_grows() {
    let (mut sandbox, api) = with_key();
    let log = |sandbox: &Sandbox, flags: &[&str]| {
        sandbox.run(&[&["ai-document", "--docs=CHANGELOG.md"], flags].concat()).ok()
    };
    sandbox.write("CHANGELOG.md", "# Changes\n\n## 1.0\n- First release\n");
    sandbox.commit();
    assert_has!(log(&sandbox, &[]), "unchanged");

    sandbox.write("src/login.py", "def check_token(user):\n    pass\n");
    say(&api, &["- Changed `check_password` to `check_token`"]);
    log(&sandbox, &[]);
    let edited = sandbox.read("CHANGELOG.md").replace("- Changed", "- At last, changed");
    sandbox.write("CHANGELOG.md", edited);
    sandbox.commit();

    sandbox.set_env("RUNECHO_CLASSIFIER_KEY", "");
    add_function(&sandbox, "log_out");
    log(&sandbox, &[]);
    let told = ["--ir-diff", "- a `b`\n<!-- /ai-document:changes -->"];
    assert_has!(log(&sandbox, &told), "updated");
    for flags in [&told[..], &["--force"], &["--ir-diff=IR DIFF a → a\n\nNo changes."]] {
        assert_has!(log(&sandbox, flags), "unchanged");
    }
    let text = sandbox.read("CHANGELOG.md");
    let items: Vec<_> = text.lines().filter(|line| line.starts_with("- ")).collect();
    let expected = [
        "- `- a 'b'`",
        "- `<!-- /ai-document:changes -->`",
        "- Added `log_out` to `src/login.py`",
        "- At last, changed `check_password` to `check_token`",
        "- First release",
    ];
    assert_eq!(items, expected);
}

#[test]
fn only_docs_inside_the_project_are_written() {
    let sandbox = Sandbox::shop();
    sandbox.write("../outside/a.md", "Theirs");
    symlink("../outside", sandbox.project.join("linked")).unwrap();
    symlink("../outside/a.md", sandbox.project.join("link.md")).unwrap();
    symlink("../outside/b.md", sandbox.project.join("dangling.md")).unwrap();
    sandbox.write("folder.md/a.txt", "");
    sandbox.write("README.rst", "Shop");
    sandbox.commit();
    sandbox.git(&["init", "-q", "nested"]);
    let absolute = sandbox.home.join("outside/b.md");
    for (doc, complaint) in [
        ("../outside/b.md", "no `..`"),
        ("src/../a.md", "no `..`"),
        (absolute.to_str().unwrap(), "relative"),
        ("linked/b.md", "symbolic link"),
        ("link.md", "symbolic link"),
        ("dangling.md", "symbolic link"),
        (".git/a.md", "hidden"),
        (".ai/handoff.md", "hidden"),
        ("nested/a.md", "another repository"),
        ("src/cart.py", "only Markdown"),
        ("CLAUDE.md", "instructs agents"),
        ("folder.md", "not a plain file"),
    ] {
        assert_has!(sandbox.run(&["ai-document", "--force", "--docs", doc]).failed(1), complaint);
    }
    assert_has!(readme(&sandbox, &[]).ok(), "would hide README.rst");
    assert_eq!(sandbox.git_status(), "?? nested/\n");
    assert!(sandbox.read("../outside/a.md") == "Theirs" && !sandbox.exists(absolute));
}

#[test]
fn the_list_is_the_projects_else_the_users() {
    let sandbox = Sandbox::shop();
    let listed = || sandbox.run(&["ai-document", "--dry-run", "--json"]).json()["docs"].clone();
    let own = sandbox.home.join(".config/runecho/document.yaml");
    sandbox.write(&own, "# On\n");
    assert_eq!(listed()[2]["path"], "USAGE.md");
    sandbox.write(&own, "docs: [MINE.md]\n");
    assert_eq!(listed()[0]["path"], "MINE.md");
    sandbox.write(".ai/document.yaml", "\u{feff}docs:\r\n  - OURS.md\r\n");
    assert_eq!(listed()[0]["path"], "OURS.md");
    for slip in ["docs: README.md", "doc: [README.md]", "docs: ["] {
        sandbox.write(".ai/document.yaml", slip);
        assert_has!(
            sandbox.run(&["ai-document"]).failed(1),
            ".ai/document.yaml",
            "docs: [README.md]"
        );
    }
    sandbox.run(&["ai-document", "--nope"]).failed(2);
}

#[test]
fn a_big_project_gets_a_bounded_prompt_and_reference() {
    let (sandbox, api) = with_key();
    let mut source = String::new();
    (0..30).for_each(|n| writeln!(source, "def handle_request_{n}(a, b): pass").unwrap());
    (0..300).for_each(|n| sandbox.write(format!("package_{n}/deep/module.py"), &source));
    sandbox.write("package.json", "{\"config\": \"PASSWORD=hunter2\"}");
    sandbox.write("TECHNICAL.md", "A long story. ".repeat(20_000));
    sandbox.commit();
    sandbox.run(&["ai-document", "--docs=TECHNICAL.md", "--force"]).ok();

    let (prompt, text) = (&asked(&api)[0], sandbox.read("TECHNICAL.md"));
    let reference = text.split_once("## Modules").unwrap().1;
    assert!(prompt.len() < 60_000 && reference.len() < 12_200, "{}", prompt.len());
    assert_has!(prompt, "files not shown", "src/cart.py", "package.json");
    assert_lacks!(prompt, "hunter2");
    assert_has!(reference, "and 18 more", "more files", "more modules");
}

/// A session that adds a function, and the record that it leaves.
fn session(sandbox: &Sandbox, id: &str) -> Value {
    sandbox.work(id, || add_function(sandbox, &format!("made_in_{id}")));
    sandbox.log("progress.jsonl").pop().unwrap()
}

fn with_task() -> (Sandbox, ScriptedApi) {
    let (sandbox, api) = with_key();
    sandbox.run(&["ai-task", "add", "Logins", "--scope=src/**"]).ok();
    sandbox.commit();
    (sandbox, api)
}

#[test]
fn a_projects_list_waits_for_trust() {
    let (sandbox, api) = with_task();
    session(&sandbox, "a");
    sandbox.write(".ai/document.yaml", "docs: [CHANGELOG.md]\n");
    session(&sandbox, "b");
    assert!(asked(&api).is_empty() && !sandbox.exists("CHANGELOG.md"));

    assert_has!(sandbox.trust_at_terminal("y\n").ok(), "docs updated", "CHANGELOG.md");
    say(&api, &["- Added `made_in_c`"]);
    assert_replies_paid(&session(&sandbox, "c")["runecho_cost_usd"], 1);
    assert_has!(sandbox.read("CHANGELOG.md"), "- Added `made_in_c`");
    assert_has!(asked(&api)[0], "Added `made_in_c` to");

    sandbox.write(".ai/document.yaml", "docs: [CHANGELOG.md, README.md]\n");
    session(&sandbox, "d");
    assert_eq!(asked(&api).len(), 1);
}

#[test]
fn a_users_list_is_not_lengthened_by_a_project() {
    let (mut sandbox, _api) = with_task();
    sandbox.set_env("RUNECHO_CLASSIFIER_KEY", "");
    sandbox.write(sandbox.home.join(".config/runecho/document.yaml"), "docs: [USAGE.md]\n");
    sandbox.write(".ai/document.yaml", "docs: []\n");
    session(&sandbox, "a");
    assert!(!sandbox.exists("USAGE.md"));
    sandbox.write(".ai/document.yaml", "docs: [THEIRS.md, USAGE.md]\n");
    session(&sandbox, "b");
    assert!(sandbox.read("USAGE.md").contains("made_in_b") && !sandbox.exists("THEIRS.md"));
    sandbox.set_user_settings("document: {at_session_end: false}\n");
    session(&sandbox, "c");
    assert_lacks!(sandbox.read("USAGE.md"), "made_in_c");
}

#[test]
fn a_sessions_end_pays_once_and_after_the_handoff() {
    let (sandbox, api) = with_task();
    let own = sandbox.home.join(".config/runecho/document.yaml");
    sandbox.write(own, "docs: [README.md, USAGE.md]\n");
    api.script("side", [Reply::say("Overview."), Reply::say("Cut o").truncated()]);
    assert_replies_paid(&session(&sandbox, "a")["runecho_cost_usd"], 2);
    let written = |path| sandbox.project.join(path).metadata().unwrap().modified().unwrap();
    assert!(written(".ai/handoff.md") <= written("README.md") && !sandbox.exists("USAGE.md"));
    assert_has!(sandbox.read(".ai/faults.jsonl"), "USAGE.md was not updated", "incomplete");

    // Resumed and ended again, it keeps that cost, and the doc is not taken for its own work.
    sandbox.work("a", || ());
    let records = sandbox.log("progress.jsonl");
    assert_replies_paid(&records[0]["runecho_cost_usd"], 2);
    assert_eq!((records.len(), asked(&api).len()), (1, 2));
    assert_eq!(records[0]["scope_drift"]["drifted"], false);
}

#[test]
fn a_truncated_narrative_is_paid_for_too() {
    let (sandbox, api) = with_task();
    sandbox.set_user_settings("classifier: {enabled: false}\n");
    api.script("side", [Reply::say("{").truncated()]);
    sandbox.work("a", || _ = sandbox.transcript("a").call("Bash", &json!({"command": "ls"}), None));
    assert_replies_paid(&sandbox.log("progress.jsonl")[0]["runecho_cost_usd"], 1);
}
