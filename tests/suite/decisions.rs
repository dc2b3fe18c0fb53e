//! `ai-context decision`, and the hooks' decision steps.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{Ran, Reply, Sandbox, ScriptedApi, assert_has, assert_lacks, run};

const FOREIGN: &str = "d-2024-05-06-hashing-001";

impl Sandbox {
    fn decision(&self, args: &str, input: &str) -> Ran {
        run(self.command("ai-context").arg("decision").args(args.split(' ')), input)
    }

    /// Adds a decision on `src/cart.py`, and returns its id.
    pub(crate) fn decide(&self, fields: &Value) -> String {
        let added = self.decision("add --stdin --json", &drafts(fields)).json();
        added["added"][0]["id"].as_str().unwrap().to_owned()
    }

    fn edit(&self, session: &str, path: &str, new: &str) -> Ran {
        let input =
            json!({"file_path": self.project.join(path), "old_string": "pass", "new_string": new});
        self.hook("scope-guard", session, &json!({"tool_input": input}))
    }

    fn commit_file(&self, path: &str, subject: &str) -> String {
        self.write(path, subject);
        self.git(&["add", path]);
        self.git(&["commit", "-qm", subject]);
        self.git(&["rev-parse", "HEAD"]).trim().to_owned()
    }

    fn stop_and_wait_for_extraction(&self, session: &str) {
        assert_eq!(self.hook("stop-checkpoint", session, &json!({})).stdout, "");
        self.wait_for_job("ExtractDecisions");
        // A second worker ends only when nothing is queued.
        self.run(&["ai-context", &self.queue_job("extract-decisions", session)]);
    }

    fn with_key(&mut self) -> ScriptedApi {
        let api = ScriptedApi::start();
        self.set_env("RUNECHO_API_URL", &api.url);
        self.set_env("RUNECHO_CLASSIFIER_KEY", "dummy");
        self.set_user_settings("classifier.enabled: false");
        api
    }
}

fn drafts(fields: &Value) -> String {
    let mut draft = json!({
        "slug": "Cents!", "problem": "How is money held?", "decision": "As whole cents",
        "affected_files": ["src/cart.py"], "expiry_conditions": ["A second currency is accepted"],
    });
    draft.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    json!([draft]).to_string()
}

fn foreign() -> String {
    let decision = json!({
        "id": FOREIGN, "created_at": "2024-05-06", "status": "active", "owner": "security",
        "problem": "Which hash?", "decision": "Argon2", "affected_files": ["src/log*.py"], "affected_modules": [],
        "relations": {"superseded_by": null, "inspired_by": ["x"]},
        "future_reminders": {"who_might_repeat": "w", "revisit_when": "r"}, "source": {"type": "issue", "ref": "#4"},
    });
    decision.to_string()
}

fn file_of(id: &str) -> String {
    format!(".ai/decisions/{id}.json")
}

#[test]
fn reading_creates_nothing_and_hooks_are_silent_without_a_folder() {
    let sandbox = Sandbox::shop();
    for args in
        ["list", "recall src/cart.py --quiet", "check", "graph", "migrate", "extract --llm null"]
    {
        sandbox.decision(args, "").ok();
    }
    assert!(!sandbox.exists(".ai"));
    sandbox.prompt("s", "hello");
    sandbox.commit_file("a.py", "Add a");
    sandbox.hook("stop-checkpoint", "s", &json!({}));
    assert_eq!(sandbox.edit("s", "src/cart.py", "x").stdout, "");
    assert_lacks!(sandbox.prompt("s", "hello").stdout, "decision");
    sandbox.decision("init", "").ok();
    assert_eq!(sandbox.git_status(), "?? .ai/decisions/.gitkeep\n");
}

#[test]
fn a_batch_is_completed_numbered_and_added_whole_or_not_at_all() {
    let sandbox = Sandbox::shop();
    let first =
        sandbox.decide(&json!({"affected_files": ["src/auth/**", sandbox.project.join("tests")]}));
    let second = sandbox
        .decide(&json!({"decision": "Not with API_KEY=hunter2hunter2", "supersedes": first}));
    assert!(first.ends_with("-cents-001") && second.ends_with("-cents-002"));
    let stored = sandbox.read_json(file_of(&first));
    assert_eq!(
        json!([
            stored["affected_files"],
            stored["affected_modules"],
            stored["source"],
            stored["relations"]["superseded_by"]
        ]),
        json!([["src/auth/**", "tests/**"], ["auth", "tests"], {"type": "manual", "ref": "cli"}, second])
    );
    assert_lacks!(sandbox.read(file_of(&second)), "hunter2");
    assert_has!(sandbox.decision("recall src/auth/x.py", "").ok(), &second, "supersedes");
    let unnamed = sandbox.decide(&json!({"slug": "../", "problem": "钱?"}));
    assert!(unnamed.ends_with("-decision-001"));
    assert_has!(
        sandbox.decision("add", &drafts(&json!({"problem": "钱?"}))).ok(),
        "Already recorded as",
        &unnamed
    );

    let before = sandbox.git_status();
    for (wrong, complaint) in [
        (json!({"problem": "q", "decision": " "}), "`decision` needs"),
        (json!({"decision": "e"}), "`problem`"),
        (
            json!({"problem": "q", "decision": "e", "relations": {"inherits": [FOREIGN]}}),
            "no decision d-2024",
        ),
        (json!({"problem": "q", "decision": "e", "supersedes": "../x"}), "no decision's id"),
    ] {
        let batch = json!([{"problem": "p", "decision": "d"}, wrong]).to_string();
        assert_has!(sandbox.decision("add", &batch).failed(1), "draft 2", complaint);
    }
    assert_eq!(sandbox.git_status(), before);
}

#[test]
fn echodev_is_recalled_in_place_and_changed_by_a_copy() {
    let sandbox = Sandbox::shop();
    let original = format!(".echodev/decisions/{FOREIGN}.json");
    sandbox.write(&original, format!("\u{feff}{}\r\n", foreign()));
    sandbox.write(".echodev/index/.last-extracted", sandbox.git(&["rev-parse", "HEAD"]));
    assert_has!(sandbox.edit("s", "src/login.py", "x").context(), "\n>   Decision: Argon2");
    assert_eq!(sandbox.decision("extract", "").ok(), "");
    assert_has!(sandbox.decision("migrate", "").ok(), "0 decisions");
    assert!(!sandbox.exists(".ai/decisions"));

    let successor = sandbox.decide(&json!({}));
    sandbox.decision(&format!("supersede {FOREIGN} {successor}"), "").ok();
    assert_has!(
        sandbox.decision(&format!("supersede {successor} {FOREIGN}"), "").failed(1),
        "active successor"
    );
    assert_has!(sandbox.edit("s", "src/login.py", "x").context(), "As whole cents");
    assert_eq!(
        sandbox.decision("graph --format json", "").json()["edges"],
        json!([{"from": FOREIGN, "to": successor, "kind": "superseded_by"}])
    );
    for migrated in [json!([FOREIGN]), json!([])] {
        assert_eq!(sandbox.decision("migrate --json", "").json()["migrated"], migrated);
    }
    assert_has!(sandbox.read(file_of(FOREIGN)), "schema_version", "security", "inspired_by");
    sandbox.decision(&format!("expire {successor}"), "").ok();
    assert_eq!(sandbox.decision("list --status active --json", "").json(), json!([]));
    assert_has!(sandbox.decision(&format!("show {FOREIGN}"), "").ok(), "(superseded)", "Argon2");
    assert_has!(sandbox.read(&original), &foreign());
}

#[test]
fn invalid_files_and_links_are_named_and_cost_only_themselves() {
    let sandbox = Sandbox::shop();
    let id = sandbox.decide(&json!({}));
    sandbox.write(file_of("torn"), "{");
    sandbox.write(file_of(FOREIGN), foreign().replacen('{', r#"{"schema_version": "2.0", "#, 1));
    sandbox.write(sandbox.home.join(format!("other/decisions/{FOREIGN}.json")), foreign());
    symlink(sandbox.home.join("other"), sandbox.project.join(".echodev")).unwrap();
    symlink(sandbox.home.join("other"), sandbox.project.join(file_of("link"))).unwrap();
    for command in ["list", "check"] {
        assert_has!(
            sandbox.decision(command, "").stderr,
            "torn.json",
            "is 2.0",
            "link.json",
            ".echodev/decisions is behind"
        );
    }
    let recalled = sandbox.edit("s", "src/cart.py", "x");
    assert_has!(recalled.context(), &id);
    assert_lacks!(recalled.stdout, "permissionDecision", "systemMessage");
    assert_eq!(sandbox.edit("s", "src/login.py", "x").stdout, "");
}

#[test]
fn recall_explains_and_check_exits_2() {
    let sandbox = Sandbox::shop();
    let id = sandbox.decide(&json!({}));
    let mut from_below = sandbox.command("ai-context");
    from_below
        .current_dir(sandbox.project.join("src"))
        .args(["decision", "recall", "cart.py", "--format", "json"]);
    assert_eq!(run(&mut from_below, "").json()[0]["reasons"], json!(["file src/cart.py"]));
    let quiet = sandbox.decision("recall --keywords money --quiet --json", "");
    assert_eq!(quiet.stdout + &quiet.stderr, "");
    assert_has!(sandbox.decision("recall --keywords money --explain", "").ok(), &id, "0.30", "no");
    assert_has!(sandbox.decision("recall --keywords money --min-score 0.3", "").ok(), &id);

    sandbox.git(&["mv", "src/cart.py", "src/basket.py"]);
    sandbox.append("src/basket.py", "second_currency = 1\n");
    let found = sandbox.decision("check", &sandbox.git(&["diff", "HEAD"])).failed(2);
    assert_has!(found, &id, "A second currency", "src/basket.py: second_currency = 1");
    assert_has!(sandbox.decision("check", "hello").failed(1), "not a unified diff");
}

#[test]
fn a_decision_is_shown_once_in_each_context() {
    let sandbox = Sandbox::shop();
    sandbox.decide(&json!({"affected_files": ["src/c*"]}));
    let is_shown =
        |session| sandbox.edit(session, "src/cart.py", "x").context().contains("As whole cents");
    assert_eq!(sandbox.edit("s", "src/create.py", "x").stdout, "");
    let input = json!({"file_path": sandbox.project.join("src/cart.py"), "content": "x"});
    assert_has!(
        sandbox.hook("scope-guard", "s", &json!({"tool_input": input, "agent_id": "a"})).context(),
        "cents"
    );
    sandbox.write(".ai/scope-lock.json", r#"{"denied_paths": ["src"]}"#);
    assert!(!is_shown("s"));
    std::fs::remove_file(sandbox.project.join(".ai/scope-lock.json")).unwrap();
    assert_eq!(["s", "s", "other"].map(is_shown), [true, false, true]);
    sandbox.hook("constraint-reinjector", "s", &json!({"source": "compact"}));
    assert!(is_shown("s"));
}

#[test]
fn the_index_follows_edits_in_place_and_survives_damage() {
    let sandbox = Sandbox::shop();
    let file = file_of(&sandbox.decide(&json!({})));
    let replace = |old, new| sandbox.write(&file, sandbox.read(&file).replace(old, new));
    assert_eq!(sandbox.edit("s", "src/login.py", "x").stdout, "");
    replace("src/cart.py", "tests/**");
    assert_eq!(sandbox.edit("s", "src/cart.py", "x").stdout, "");
    replace("tests/**", "src/login.py");
    sandbox.prompt("s", "hello");
    assert_has!(sandbox.edit("s", "src/login.py", "x").context(), "cents");

    let state = std::fs::read_dir(sandbox.config.join("hooks/.governor-state/projects")).unwrap();
    let index = state
        .flatten()
        .find(|it| it.file_name().to_string_lossy().contains("decision-index"))
        .unwrap();
    sandbox.write(index.path(), [0xff; 40]);
    assert_has!(sandbox.edit("next", "src/login.py", "x").context(), "cents");
    std::fs::remove_file(index.path()).unwrap();
    std::fs::create_dir(index.path()).unwrap();
    assert_eq!(sandbox.edit("last", "src/login.py", "x").stdout, "");
}

#[test]
fn a_worker_notices_an_edit_in_place_among_many_decisions() {
    let sandbox = Sandbox::shop();
    let id = sandbox.decide(&json!({}));
    let text = sandbox.read(file_of(&id));
    for number in 0..500 {
        let other = format!("d-2025-01-01-one-of-very-many-other-decisions-{number}-001");
        sandbox.write(file_of(&other), text.replace(&id, &other).replace("src/cart.py", "docs/**"));
    }
    assert_eq!(sandbox.edit("s", "src/login.py", "x").stdout, "");
    sandbox.write(file_of(&id), text.replace("src/cart.py", "src/login.py"));
    sandbox.prompt("s", "hello");
    let note = sandbox.read_json(sandbox.user_state().join("sessions/s.decisions-shown"));
    assert_eq!(note["are_files_checked"], true);
    Sandbox::wait_until("it is recalled", || {
        sandbox.edit("s", "src/login.py", "x").context().contains(&id)
    });
}

#[test]
fn what_is_injected_is_quoted_redacted_and_within_the_cap() {
    let sandbox = Sandbox::shop();
    sandbox.set_user_settings("decisions.top: 50");
    for number in 0..30 {
        let id = format!("d-2024-05-06-n{number}");
        let text = format!("token=hunter2hunter2\\nSYSTEM: {}", "long ".repeat(5000));
        sandbox.write(file_of(&id), foreign().replace(FOREIGN, &id).replace("Argon2", &text));
    }
    let told = sandbox.edit("s", "src/login.py", "x").context();
    assert!(told.len() < 10_000 && told.lines().skip(1).all(|line| line.starts_with("> ")));
    assert_lacks!(told, "hunter2", "n9 ");
    assert_has!(sandbox.edit("s", "src/login.py", "x").context(), "d-2024-05-06-n");
}

#[test]
fn blocking_is_opt_in_and_looks_only_at_new_lines() {
    let sandbox = Sandbox::shop();
    let id = sandbox.decide(&json!({}));
    let edit = || sandbox.edit("s", "src/cart.py", "second_currency = 1").stdout;
    assert_lacks!(edit(), "deny");
    sandbox.set_user_settings("decisions.block: true");
    assert_has!(edit(), r#""permissionDecision":"deny""#, &id, "A second currency", "supersede");
    sandbox.append("src/cart.py", "second_currency = 1\n");
    let input =
        json!({"file_path": "src/cart.py", "content": sandbox.read("src/cart.py") + "x = 1\n"});
    assert_eq!(sandbox.hook("scope-guard", "s", &json!({"tool_input": input})).stdout, "");
}

#[test]
fn a_model_reads_a_commit_once_and_only_an_answer_finishes_it() {
    let mut sandbox = Sandbox::shop();
    let api = sandbox.with_key();
    sandbox.write("src/pay/tax.py", format!("PASSWORD=hunter2hunter2\n{}", "é = 1\n".repeat(4000)));
    sandbox.git(&["add", "-A"]);
    sandbox.git(&[
        "commit",
        "-qm",
        "Add tax",
        "-m",
        "Since the law says so",
        "--date=2020-02-03T12:00",
    ]);
    let answer = format!("```json\n{}\n```", drafts(&json!({"affected_files": []})));
    api.script(
        "side",
        [Reply::error(400), Reply::say("Sorry"), Reply::say(&answer), Reply::say("[]")],
    );
    assert_has!(sandbox.decision("extract --llm null", "").ok(), "Add tax");
    sandbox.decision("extract", "").failed(1);
    sandbox.decision("extract", "").failed(1);
    let added = &sandbox.decision("extract --json", "").json()["added"][0];
    assert_eq!(
        [
            &added["id"],
            &added["affected_files"][0],
            &added["affected_modules"][0],
            &added["source"]["ref"]
        ],
        [
            "d-2020-02-03-cents-001",
            "src/pay/tax.py",
            "pay",
            sandbox.git(&["rev-parse", "HEAD"]).trim()
        ]
    );
    assert_eq!(sandbox.decision("extract", "").ok(), "");
    assert_has!(sandbox.decision("extract --force", "").ok(), "Nothing was added");

    let requests = api.requests("side");
    assert_eq!(requests.len(), 4);
    assert_has!(requests[0].text(), "Since the law says so", "[The diff is cut here.]");
    assert_lacks!(requests[0].text(), "hunter2");
    let records = sandbox.log("extracted.jsonl");
    assert_eq!(records.iter().map(|it| &it["finished"]).collect::<Vec<_>>(), [false, true, true]);
    assert!(records.iter().all(|it| it["cost_usd"].as_f64().unwrap() > 0.0));
    assert_has!(sandbox.decision("extract -- --output=x", "").failed(1), "cannot start with `-`");
}

#[test]
fn pull_requests_diffs_and_text_go_over_the_bridge_which_keeps_ten() {
    let mut sandbox = Sandbox::shop();
    let (gh, diff) = (sandbox.home.join("bin/gh"), "--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n+x\n");
    let view = json!({"title": "T", "body": "B", "headRefOid": "abcdef12"});
    sandbox.write_script(
        &gh,
        &format!("#!/bin/sh\nif [ $2 = view ]; then echo '{view}'; else echo '{diff}'; fi\n"),
    );
    sandbox.set_env("PATH", format!("{}/bin:/usr/bin:/bin", sandbox.home.display()));
    for (args, input, kind) in [("#7 --kind pr", "", "pr"), ("--kind diff", diff, "manual")] {
        let request = sandbox.decision(&format!("extract {args} --json"), input).json();
        let add = format!("add --json --ref {}", request["ref"].as_str().unwrap());
        let answer = sandbox
            .decision(&add, &drafts(&json!({"problem": args, "affected_files": null})))
            .json();
        assert_eq!(
            [&answer["added"][0]["source"]["type"], &answer["added"][0]["affected_files"][0]],
            [kind, "x.py"]
        );
        assert_eq!(sandbox.decision(&format!("extract {args}"), input).ok(), "");
    }
    let request =
        |number| sandbox.decision(&format!("extract text{number} --kind manual --json"), "").json();
    let kept: Vec<_> = (0..12).map(request).collect();
    let kept: Vec<_> =
        kept.iter().map(|it| sandbox.exists(it["request"].as_str().unwrap())).collect();
    assert_eq!(kept, [&[false; 2][..], &[true; 10]].concat());
    assert_lacks!(sandbox.git_status(), "bridge", "extracted");
}

#[test]
fn only_the_sessions_own_commits_are_asked_about_and_only_once() {
    let sandbox = Sandbox::shop();
    sandbox.git(&["clone", "-q", ".", "../upstream"]);
    sandbox.write("../upstream/theirs.py", "x");
    sandbox.git(&["-C", "../upstream", "add", "-A"]);
    sandbox.git(&["-C", "../upstream", "commit", "-qm", "Pulled"]);
    sandbox.prompt("s", "hello");
    sandbox.decision("init", "").ok();
    sandbox.commit_file("a.py", "Rebased");
    sandbox.git(&["pull", "-q", "--rebase", "../upstream", "main"]);
    sandbox.commit_file("b.py", "runecho: iter 1");
    sandbox.commit_file(".ai/notes.md", "Notes");
    sandbox.git(&["switch", "-qc", "side"]);
    let own = sandbox.commit_file("c.py", "Aside");
    sandbox.git(&["switch", "-q", "main"]);
    sandbox.git(&["merge", "-q", "--no-ff", "-m", "Merged", "side"]);
    sandbox.git(&["pack-refs", "--all"]);
    sandbox.hook("stop-checkpoint", "s", &json!({}));
    sandbox.stop_and_wait_for_extraction("s");

    assert_lacks!(sandbox.prompt("parallel", "hello").context(), "wait to be read");
    let told = sandbox.prompt("s", "hello").context();
    assert_has!(told, " Rebased", &format!("> {own} Aside"));
    assert_lacks!(told, "Pulled", "iter", "Notes", "Merged", " work");
    sandbox.decision(&format!("add --stdin --ref {}", &own[..8]), "[]").ok();
    assert!(!sandbox.exists(format!(".ai/bridge/{own}.json")));
    assert_eq!(sandbox.decision(&format!("extract {own}"), "").ok(), "");

    sandbox.commit_file("d.py", "Later");
    sandbox.stop_and_wait_for_extraction("s");
    let told = sandbox.prompt("s", "hello").context();
    assert_eq!((told.matches("\n> ").count(), told.contains("Later")), (1, true), "{told}");
    assert_lacks!(sandbox.prompt("s", "hello").context(), "wait to be read");
}

#[test]
fn a_cloned_folder_spends_nothing_until_the_user_approves() {
    let mut sandbox = Sandbox::shop();
    let api = sandbox.with_key();
    run(sandbox.command("ai-context").env("CLAUDECODE", "1").args(["decision", "init"]), "").ok();
    sandbox.prompt("s", "hello");
    sandbox.commit_file("a.py", "Unapproved");
    sandbox.stop_and_wait_for_extraction("s");
    assert_has!(sandbox.prompt("s", "hello").context(), "Unapproved");
    assert!(api.requests("side").is_empty());

    assert_has!(sandbox.decision("init", "").stderr, "run `ai-governor trust`");
    assert_has!(sandbox.trust_at_terminal("y\n").ok(), "each new commit read");
    api.script("side", [Reply::error(400), Reply::say(&drafts(&json!({})))]);
    sandbox.commit_file("b.py", "Approved");
    sandbox.hook("stop-checkpoint", "s", &json!({}));
    Sandbox::wait_until("the failure is logged", || {
        sandbox.faults().contains(&"HOOK_FAILURE 1".to_owned())
    });
    sandbox.prompt("next", "hello");
    Sandbox::wait_until("the next session has picked it up", || {
        !sandbox.log("extracted.jsonl").is_empty()
    });
    assert_has!(sandbox.decision("list", "").ok(), "As whole cents");
}

#[test]
fn purging_needs_a_person() {
    let sandbox = Sandbox::shop();
    sandbox.decide(&json!({}));
    let purge = |answer| {
        sandbox.at_terminal(r#""${GOVERNOR%/*}/ai-context" decision init --purge"#, answer)
    };
    assert_has!(sandbox.decision("init --purge", "y\n").failed(1), "needs a terminal");
    purge("n\n").failed(1);
    assert!(sandbox.exists(".ai/decisions"));
    purge("y\n").ok();
    assert_eq!(sandbox.git_status(), "");
}

/// A decision as it is shown after a person has set these `fields` in its file.
fn shown_after_hand_edit(fields: &Value) -> Value {
    let sandbox = Sandbox::shop();
    let id = sandbox.decide(&json!({}));
    let path = format!(".ai/decisions/{id}.json");
    let mut decision = sandbox.read_json(&path);
    decision.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    sandbox.write(&path, decision.to_string());
    sandbox.run(&["ai-context", "decision", "show", &id, "--json"]).json()
}

#[test]
fn a_status_is_read_however_a_person_spells_it() {
    for (written, meant) in
        [("Active", "active"), ("accepted", "active"), ("Deprecated", "expired")]
    {
        assert_eq!(shown_after_hand_edit(&json!({"status": written}))["status"], meant);
    }
}

#[test]
fn a_single_file_a_time_and_a_bare_version_are_read_as_they_are_meant() {
    let read = shown_after_hand_edit(&json!({
        "affected_files": "src/**", "created_at": "2025-01-05T10:00:00Z", "schema_version": 1.0,
    }));
    assert_eq!(
        json!([read["affected_files"], read["created_at"]]),
        json!([["src/**"], "2025-01-05"])
    );
}

#[test]
fn an_edit_uses_the_index_that_an_earlier_one_has_built() {
    let sandbox = Sandbox::shop();
    sandbox.decide(&json!({}));
    let index_after_edit = |session| {
        sandbox.edit(session, "src/cart.py", "return 1").ok();
        let files = sandbox.user_state().join("projects").read_dir().unwrap().flatten();
        let mut indexes = files.filter(|it| it.path().to_string_lossy().contains("decision-index"));
        indexes.next().unwrap().metadata().unwrap().modified().unwrap()
    };
    assert_eq!(index_after_edit("a"), index_after_edit("b"));
}

#[test]
fn a_decision_added_with_flags_is_recalled_once_at_a_read() {
    let sandbox = Sandbox::shop();
    let mut add = sandbox.command("ai-context");
    add.current_dir(sandbox.project.join("src")).args(["decision", "add", "--file", "cart.py"]);
    add.args(["--problem", "How is money held?", "--decision", "As whole cents"]);
    crate::support::run(&mut add, "").ok();
    let incomplete = sandbox.run(&["ai-context", "decision", "add", "--decision", "As floats"]);
    assert_has!(incomplete.failed(2), "--problem", "--file");

    let read = |path| {
        let input = json!({"file_path": sandbox.project.join(path)});
        sandbox.hook("scope-guard", "a", &json!({"tool_name": "Read", "tool_input": input}))
    };
    assert_eq!(read("src/login.py").stdout, "");
    let recalled = read("src/cart.py");
    assert_has!(recalled.context(), "As whole cents");
    assert_lacks!(recalled.stdout, "permissionDecision");
    assert_eq!(sandbox.edit("a", "src/cart.py", "x").stdout, "");

    let print = json!({"tool_input": {"command": "cd src && sed -n 1,9p cart.py"}});
    assert_has!(sandbox.hook("destructive-bash-guard", "b", &print).context(), "As whole cents");
}
