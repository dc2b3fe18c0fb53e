//! Files as people and their editors save them, and paths as people name them.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::audit_loop::{plant_bug, steps};
use crate::edited_files::{EDITED_FILES, EditedFile, printed_by, with_binaries};
use crate::support::{Sandbox, assert_has, assert_lacks, run};

/// One file in its project, and what its clean sample gives.
struct Trial {
    file: &'static EditedFile,
    sandbox: Sandbox,
    marked: String,
    clean: String,
    result: String,
}

impl Trial {
    fn new(file: &'static EditedFile) -> Self {
        let sandbox = file.project();
        let status = sandbox.run(&["ai-pipeline", "loop", "status", "--json"]).stdout;
        let status: Value = serde_json::from_str(&status).unwrap_or_default();
        let marked = file.sample.replace("@RUN@", status["id"].as_str().unwrap_or_default());
        let clean = unmarked(&marked);
        let mut trial = Self { file, sandbox, marked, clean, result: String::new() };
        trial.result = trial.read(&trial.clean);
        trial
    }

    fn read(&self, contents: impl AsRef<[u8]>) -> String {
        self.sandbox.write(self.file.path, contents);
        printed_by(&self.sandbox, self.file.show)
    }

    fn is_as_clean(&self, result: &str) -> bool {
        words(result) == words(&self.result)
    }

    /// Whether a line that the clean file does not give names both the file and `cause`.
    fn names(&self, result: &str, cause: &str) -> bool {
        result.lines().filter(|line| !self.result.contains(line)).any(|line| {
            line.contains(self.file.name()) && line.to_lowercase().contains(&cause.to_lowercase())
        })
    }
}

/// Tries each file. `faults_of` gives each variant that was misread, with what it printed.
fn check_all(faults_of: impl Fn(&Trial) -> Vec<(String, String)> + Sync) {
    let report = |file| {
        let trial = Trial::new(file);
        let describe = |(variant, result)| {
            format!("== {}, {variant}:\n{result}\n-- clean:\n{}", file.path, trial.result)
        };
        faults_of(&trial).into_iter().map(describe).collect::<Vec<_>>()
    };
    let faults: Vec<_> = EDITED_FILES.par_iter().flat_map(report).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn unmarked(text: &str) -> String {
    text.replace(['«', '»'], "")
}

/// What a result says, apart from its layout, its case and its line numbers.
fn words(result: &str) -> Vec<String> {
    let text = result.replace("\\n", " ").to_lowercase();
    let parts = text.split(".md:").map(|it| it.trim_start_matches(|c: char| c.is_ascii_digit()));
    let words = parts.flat_map(str::split_whitespace).filter(|word| *word != ">");
    words.map(str::to_owned).collect()
}

#[test]
fn marks_line_ends_utf16_and_blank_lines_change_nothing() {
    check_all(|trial| {
        let windows = format!("\u{feff}{}", trial.clean.replace('\n', "\r\n"));
        let utf16 = |unit: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(unit).collect();
        // A blank line ends a Markdown table.
        let spaced = trial.clean.replace('\n', "\n\n").replace("|\n\n|", "|\n|");
        let variants: [(_, Vec<u8>); 7] = [
            ("BOM", format!("\u{feff}{}", trial.clean).into()),
            ("CRLF", trial.clean.replace('\n', "\r\n").into()),
            ("CR", trial.clean.replace('\n', "\r").into()),
            ("UTF-16 LE", utf16(u16::to_le_bytes)),
            ("UTF-16 BE", utf16(u16::to_be_bytes)),
            ("blank lines", format!("\n  \n{spaced}").into()),
            ("no last line end", trial.clean.trim_end().into()),
        ];
        let try_variant = |(variant, bytes): (&str, Vec<u8>)| {
            let result = trial.read(bytes);
            // The installer edits this one in place, and will not convert it.
            let is_right = if trial.file.name() == "settings.json" && variant.starts_with("UTF") {
                trial.names(&result, "save the file as UTF-8")
            } else {
                trial.is_as_clean(&result)
            };
            (!is_right).then(|| (variant.to_owned(), result))
        };
        variants.into_iter().filter_map(try_variant).collect()
    });
}

#[test]
fn windows_1252_and_utf16_without_a_mark_are_named() {
    check_all(|trial| {
        let variants: [(_, Vec<u8>); 2] = [
            ("Windows-1252", trial.clean.chars().map(|c| u8::try_from(c).unwrap()).collect()),
            ("bare UTF-16", trial.clean.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ];
        let results = variants.map(|(variant, bytes)| (variant.to_owned(), trial.read(bytes)));
        results.into_iter().filter(|it| !trial.names(&it.1, "save the file as UTF-8")).collect()
    });
}

#[test]
fn an_empty_file_is_named_or_counts_as_none() {
    check_all(|trial| {
        trial.file.remove(&trial.sandbox);
        let absent = printed_by(&trial.sandbox, trial.file.show);
        assert!(!trial.is_as_clean(&absent), "{} is not read:\n{absent}", trial.file.path);
        let results = ["", "\u{feff}\r\n"].map(|empty| (format!("{empty:?}"), trial.read(empty)));
        let is_right = |result: &str| words(result) == words(&absent) || trial.names(result, "");
        results.into_iter().filter(|(_, result)| !is_right(result)).collect()
    });
}

#[test]
fn another_case_is_understood_or_named() {
    check_all(|trial| {
        let try_word = |(at, _)| {
            let (before, rest) = trial.marked.split_at(at);
            let (word, after) = rest.trim_start_matches('«').split_once('»').unwrap();
            let with = |word: &str| trial.read(unmarked(&[before, word, after].concat()));
            let nonsense = with("zzz");
            if trial.is_as_clean(&nonsense) {
                return Some((format!("in which `{word}` does not show"), nonsense));
            }
            let upper = word.to_uppercase();
            let other = if upper == word { word.to_lowercase() } else { upper };
            let result = with(&other);
            let is_right = trial.is_as_clean(&result) || trial.names(&result, word);
            (!is_right).then_some((other, result))
        };
        trial.marked.match_indices('«').filter_map(try_word).collect()
    });
}

#[test]
fn no_break_spaces_in_markdown_count_as_spaces() {
    for name in ["goals.md", "G0.md", "PLAN.md", "BACKLOG.md"] {
        let trial = Trial::new(EDITED_FILES.iter().find(|file| file.name() == name).unwrap());
        assert_eq!(trial.read(trial.clean.replace(' ', "\u{a0}")), trial.result, "{name}");
    }
}

#[test]
fn invisible_and_stray_characters_in_yaml_are_named() {
    let sandbox = with_binaries(Sandbox::shop());
    for (text, cause) in [
        ("# Café\ncontext:\n\tbudget: 700\n", "line 3 is indented with a tab"),
        ("```yaml\ncontext: {}\n```\n", "text at line 1 starts with '`'"),
        ("context:\n  budget:\u{a0}700\n", "`context` is ignored: it has a no-break space"),
        ("context:\n\u{a0}\u{a0}budget: 700\n", "budget` is ignored: it has a no-break space"),
    ] {
        sandbox.write(".ai/config.yaml", text);
        assert_has!(printed_by(&sandbox, "ai-governor config"), cause);
    }
}

#[test]
fn a_manifest_that_cannot_be_read_is_named() {
    let sandbox = with_binaries(Sandbox::shop());
    sandbox.write("package.json", "{\"name\": \"shop\",}");
    sandbox.write("Cargo.toml", "[package]\nname =\u{a0}\"shop\"\n");
    sandbox.write("pom.xml", "<project>\n<name>Tea & cake</name></project>");
    sandbox.write("Makefile", b"test: ## Caf\xe9\n");
    sandbox.write("go.mod", "module shop\n");
    let printed = printed_by(&sandbox, "ai-document --dry-run --docs TECHNICAL.md");
    assert_has!(printed, "go build ./...");
    for (name, cause) in [
        ("package.json", "trailing comma at line 1"),
        ("Cargo.toml", "at line 2"),
        ("pom.xml", "at 2:"),
        ("Makefile", "line 1 is not UTF-8"),
    ] {
        let warning = printed.lines().find(|line| line.contains(name)).unwrap_or(&printed);
        assert_has!(warning, "the docs leave out", cause);
    }
}

/// A folder's name with a space, an accent, a quote and a byte that is not UTF-8.
fn odd_name() -> &'static OsStr {
    OsStr::from_bytes(b"l'\xc3\xa9t\xc3\xa9 caf\xe9")
}

/// Moves the project to a folder with that name.
fn in_odd_folder(mut sandbox: Sandbox) -> Sandbox {
    let project = sandbox.home.join(odd_name());
    fs::rename(&sandbox.project, &project).unwrap();
    sandbox.project = project;
    sandbox
}

/// JSON cannot name the folder, so the hook goes by its working directory.
fn hook(sandbox: &Sandbox, name: &str, session: &str, mut fields: Value) -> String {
    fields["session_id"] = session.into();
    fields["transcript_path"] = sandbox.transcript(session).path.to_str().into();
    let mut command = sandbox.command("ai-governor");
    command.env("CLAUDE_PID", std::process::id().to_string());
    run(command.args(["hook", name]), fields.to_string()).ok()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs file names that are not UTF-8")]
fn a_session_works_in_a_folder_with_any_name() {
    let sandbox = in_odd_folder(with_binaries(Sandbox::shop()));
    sandbox.write("src/crème brûlée.py", "def caramelise(): pass\n");
    sandbox.write(OsStr::from_bytes(b"src/th\xe9.py"), "def steep(): pass\n");
    sandbox.write(".ai/scope-lock.json", r#"{"allowed_paths": ["src/"]}"#);
    assert_has!(printed_by(&sandbox, "ai-ir"), "1 unreadable file");
    sandbox.run(&["ai-task", "add", "Caramelise", "--scope", "src", "--verify", "true"]).ok();

    let brief = hook(&sandbox, "session-governor", "a", json!({"prompt": "Fix caramelise"}));
    assert_has!(brief, "src/crème brûlée.py", "Caramelise");
    let write =
        |path: &str| hook(&sandbox, "scope-guard", "a", json!({"tool_input": {"file_path": path}}));
    assert_eq!(write("src/crème brûlée.py"), "");
    assert_has!(write("tests/test_cart.py"), "deny");

    sandbox.transcript("a").prompt("Fix caramelise").reply("Next: torch it.");
    sandbox.run(&["ai-task", "update", "1", "done"]).ok();
    assert_eq!(hook(&sandbox, "stop-checkpoint", "a", json!({})), "");
    hook(&sandbox, "session-end", "a", json!({}));
    sandbox.wait_for_handoffs();
    assert_has!(hook(&sandbox, "session-governor", "b", json!({"prompt": "Go on"})), "HANDOFF");
    sandbox.git(&["worktree", "add", "-q", "../linked"]);
    assert_has!(printed_by(&sandbox, "cd ../linked; ai-task show 1"), "Caramelise", "done");
    assert_eq!(sandbox.statuses(), ["done"]);
    assert_lacks!(sandbox.faults().join(" "), "HOOK_FAIL");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs file names that are not UTF-8")]
fn the_loop_commits_and_reverts_in_a_folder_with_any_name() {
    let mut sandbox = in_odd_folder(Sandbox::new());
    sandbox.set_env("PATH", format!("{}:/usr/bin:/bin", Sandbox::bin_dir().display()));
    sandbox.set_env("CLAUDE_CODE_SESSION_ID", "s");
    plant_bug(&sandbox);
    sandbox.transcript("s").free_call("sh test.sh", || ());
    let turn = |script: &str| {
        sandbox
            .transcript("s")
            .free_call(script, || sandbox.run(&["bash", "-c", &steps(script)]))
            .ok();
        hook(&sandbox, "stop-checkpoint", "s", json!({}))
    };
    turn("ai-pipeline loop start; audit");
    // With something else staged, the loop has to name each of its own paths.
    turn(r"touch 'crème brûlée' $'th\xe9' .ai/mine; git add .ai/mine; clean_audit");
    assert_has!(sandbox.git(&["ls-tree", "-z", "HEAD"]), "crème brûlée", "th\u{fffd}");
    assert_has!(turn(r"echo 'echo 9' >add.sh; echo x >th*; finish H1"), "are reverted");
    assert_eq!(sandbox.read(OsStr::from_bytes(b"th\xe9")), "");
    assert_has!(sandbox.git_status(), "A  .ai/mine");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs file names that are not UTF-8")]
fn the_installer_works_in_a_home_with_any_name() {
    let mut sandbox = with_binaries(Sandbox::shop());
    let home = sandbox.home.join(odd_name());
    fs::create_dir(&home).unwrap();
    sandbox.set_env("HOME", &home);
    sandbox.set_env("CLAUDE_CONFIG_DIR", home.join(".claude"));
    sandbox.run(&["ai-governor", "install", "--apply"]).ok();
    let settings = sandbox.read_json(home.join(".claude/settings.json"));
    let command = settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"].as_str().unwrap();
    let payload = r#"{"session_id": "a", "prompt": "Fix apply_coupon"}"#;
    assert_has!(run(sandbox.command("bash").args(["-c", command]), payload).context(), "cart.py");
    sandbox.run(&["ai-governor", "uninstall", "--apply"]).ok();
    assert!(!sandbox.exists(home.join(".claude/settings.json")));

    // JSON cannot name such a folder, except as `~`.
    sandbox.set_env("CLAUDE_CONFIG_DIR", home.join("other"));
    assert_has!(sandbox.run(&["ai-governor", "install", "--apply"]).failed(1), "is not UTF-8");
    assert!(!sandbox.exists(home.join("other")));
}

#[test]
fn a_ledger_and_a_contract_with_other_spellings_are_read() {
    let sandbox = Sandbox::shop();
    let tasks =
        json!([{"id": "1", "Title": "Tax", "blocked_by": ["2"]}, {"id": "2", "title": "Rates"}]);
    sandbox.write(".ai/tasks.json", json!({"tasks": tasks}).to_string());
    assert_has!(sandbox.run(&["ai-task", "next"]).ok(), "#2: Rates");
    sandbox
        .write(".ai/CONTRACT.yaml", "Title: Tax\nSCOPE: src\nnon-goals: refunds\nsteps: {1: a}\n");
    assert_has!(sandbox.run(&["ai-context"]).ok(), "Job: Tax", "Not wanted: refunds");
}
