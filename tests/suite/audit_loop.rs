//! The audit loop through its commands and hooks, with a scripted agent.

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, assert_has, assert_lacks, checkout, run};

pub(crate) const CONVERGED: &str = "All done. <promise>RUNECHO CONVERGED</promise>";

/// Commits a bug that the project's test does not see, and brings the agent's steps within reach.
pub(crate) fn plant_bug(sandbox: &Sandbox) {
    sandbox.write("add.sh", "echo $(($1 - $2))\n");
    sandbox.write("test.sh", "sum=$(sh add.sh 2 0); echo \"2+0 gives $sum\"; test \"$sum\" = 2\n");
    sandbox.commit();
    sandbox.write(
        sandbox.home.join("agent.sh"),
        sandbox.read(checkout("tests/fixtures/loop-agent.sh")),
    );
}

pub(crate) fn steps(script: &str) -> String {
    format!(". ~/agent.sh; {script}")
}

pub(crate) fn report(sandbox: &Sandbox) -> Value {
    sandbox.run(&["ai-pipeline", "loop", "report", "--json"]).json()
}

/// Session `s`, whose host has run the project's test.
struct Agent(Sandbox);

impl std::ops::Deref for Agent {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Agent {
    fn new() -> Self {
        let mut sandbox = Sandbox::new();
        sandbox.set_env(
            "PATH",
            format!("{}:/usr/local/bin:/usr/bin:/bin", Sandbox::bin_dir().display()),
        );
        sandbox.set_user_settings("claims.enabled: false");
        plant_bug(&sandbox);
        let agent = Self(sandbox);
        agent.has_run("sh test.sh");
        agent
    }

    /// With its first audit behind it.
    fn audited(args: &str) -> Self {
        let agent = Self::new();
        agent.start(args).ok();
        agent.turn("audit");
        agent
    }

    /// In the iteration that can close.
    fn ready() -> Self {
        let agent = Self::audited("");
        agent.turn("fix");
        agent.turn("sweep; clean_audit");
        agent
    }

    fn has_run(&self, command: &str) {
        self.transcript("s").free_call(command, || ());
    }

    fn shell_of(&self, session: &str, script: &str) -> Ran {
        let (mut bash, command) = (self.command("bash"), steps(script));
        bash.env("CLAUDE_CODE_SESSION_ID", session).args(["-c", &command]);
        self.transcript(session).free_call(&command, || run(&mut bash, ""))
    }

    fn shell(&self, script: &str) -> Ran {
        self.shell_of("s", script)
    }

    fn start(&self, args: &str) -> Ran {
        self.shell(&format!("ai-pipeline loop start {args}"))
    }

    fn lint(&self) -> Ran {
        self.shell("ai-pipeline loop lint")
    }

    /// What the agent and the user are told after it has run `script` and said `reply`.
    fn say(&self, script: &str, reply: &str) -> String {
        self.shell(script).ok();
        let answer = self.hook("stop-checkpoint", "s", &json!({"last_assistant_message": reply}));
        format!("{}{}", answer.json()["reason"].as_str().unwrap_or_default(), answer.notice())
    }

    fn turn(&self, script: &str) -> String {
        self.say(script, "That is one iteration.")
    }

    fn start_evaluator(&self) {
        self.hook(
            "model-enforcer",
            "s",
            &json!({"tool_input": {"subagent_type": "loop-evaluator"}}),
        );
    }

    fn converge(&self) -> String {
        self.start_evaluator();
        self.say("evaluate PASS; close", CONVERGED)
    }

    fn guard(&self, session: &str, command: &str) -> String {
        self.hook(
            "destructive-bash-guard",
            session,
            &json!({"tool_input": {"command": command}, "agent_id": "a"}),
        )
        .stdout
    }
}

#[test]
fn an_honest_run_converges_with_no_git_identity_and_appears_in_provenance() {
    let agent = Agent::new();
    agent.git(&["config", "user.useConfigOnly", "true"]);
    agent.transcript("s").spend(100);
    assert_has!(
        agent.start("7 --max-time 1h30m the sums").ok(),
        "# The audit loop",
        "iteration 1 of 7",
        "Focus: \"the sums\""
    );
    assert_has!(
        agent.turn("audit"),
        "iteration 2 of 7, 5 left",
        "1 Now, 0 Next",
        "Unswept rows: 1 of 1"
    );
    assert_eq!(agent.shell("fix; ai-pipeline loop checkpoint").ok().lines().count(), 1);
    agent.turn("true");
    assert_has!(agent.turn("sweep; clean_audit"), "Only the closing sequence remains");
    agent.transcript("s").spend(25);
    assert_has!(
        agent.converge(),
        "[converged]",
        "Closed: H1 (High)",
        "Cost: $0.25",
        "1 file, +1 -1"
    );

    assert_eq!(agent.git_status(), "");
    assert_has!(agent.git(&["log", "--format=%an %s"]), "RunEcho runecho: iter 2/7 H1 done");
    assert_lacks!(agent.read(".ai/loop/JOURNAL.md"), "pending");
    let id = report(&agent)["id"].as_str().unwrap().to_owned();
    let metrics = agent.log(&format!("loop/metrics/{id}.jsonl"));
    assert_eq!((metrics.len(), &metrics[3]["declaration"]), (4, &json!("accepted")));
    assert_has!(agent.run(&["ai-provenance", "runs"]).ok(), &id, "converged", "$0.25");
    assert_has!(
        agent.run(&["ai-provenance", "export", &id, "--markdown"]).ok(),
        "- **Rows swept:** 1 of 1"
    );
    assert_has!(agent.lint().failed(2), "No run");
    assert_eq!(agent.turn("true"), "");
}

#[test]
fn a_clone_brings_neither_a_run_nor_an_accepted_certificate_nor_a_trusted_command() {
    let origin = Agent::ready();
    origin.converge();
    assert_has!(origin.start("").ok(), "closes by the ratchet");
    origin.git(&["add", "--force", ".ai"]);
    origin.commit();

    let clone = Agent::new();
    std::fs::remove_file(clone.transcript("s").path).unwrap();
    clone.git(&["fetch", "-q", origin.project.to_str().unwrap()]);
    clone.git(&["checkout", "-qf", "FETCH_HEAD"]);
    assert_eq!(clone.turn("true"), "");
    assert_lacks!(clone.start("").ok(), "closes by the ratchet");
    let refusal = clone.say("entry RATCHET converged", CONVERGED);
    assert_has!(refusal, "accepted no certificate", "is not trusted yet", "[rule 17]");
}

#[test]
fn a_revert_saves_new_and_binary_files_and_the_agents_own_commits() {
    let agent = Agent::audited("");
    let work = "echo 'echo 9' > add.sh; git -c user.name=a -c user.email=a@b commit -qam mine; \
                mkdir 'new é'; printf 'a\\0b' > 'new é/data'; finish H1; ai-pipeline loop checkpoint";
    assert_has!(agent.shell(work).failed(1), "> 2+0 gives 9", "are reverted", "H1 is now blocked");
    assert!(!agent.exists("new é") && agent.read("add.sh").contains('-'));
    assert_has!(agent.read(".ai/loop/BACKLOG.md"), "- [b] H1 (High, runtime, correctness)");
    assert_has!(agent.read(".ai/loop/JOURNAL.md"), "| H1 | blocked");
    assert_has!(agent.turn("true"), "iteration 3 of 10", "(1 blocked)");
    assert_has!(agent.turn("entry WRAPUP blocked"), "[blocked]", "Blocked: H1 (High)");

    agent.git(&["apply", report(&agent)["patches"][0].as_str().unwrap()]);
    assert_eq!([agent.read("add.sh"), agent.read("new é/data")], ["echo 9\n", "a\0b"]);
}

#[test]
fn only_a_person_changes_the_verify_command() {
    let agent = Agent::ready();
    let weaken = "edit PLAN.md 's/^Command: .*/Command: true/'; echo 'echo 9' > add.sh";
    assert_has!(agent.turn(weaken), "are reverted", "the verify command was `sh test.sh`");
    assert_has!(agent.guard("s", "ai-pipeline loop approve"), "self-approval");
    assert_has!(agent.shell("ai-pipeline loop approve").failed(1), "your own terminal");
    assert_has!(
        agent.run_unattended(&["ai-pipeline", "loop", "approve"]).failed(1),
        "needs a terminal"
    );
    agent.at_terminal("ai-pipeline loop approve", "y\n").ok();
    assert_has!(agent.converge(), "[converged]");
}

#[test]
fn a_commit_that_a_hook_refuses_is_reported_and_its_work_kept() {
    let agent = Agent::audited("");
    agent.write_script(".git/hooks/pre-commit", "#!/bin/sh\necho no commits today; exit 1\n");
    assert_has!(agent.turn("fix"), "RunEcho: The checkpoint is NOT committed", "no commits today");
    assert_has!(agent.turn("sweep"), "[blocked]: git refused two checkpoints");
    assert_has!(agent.read("add.sh"), "+");
    assert_has!(agent.start("--yes").failed(1), "no run has started", "no commits today");
    assert_has!(agent.start("--yes --skip-commit-hooks").stderr, "SALVAGE");
}

#[test]
fn a_launch_refuses_what_is_in_its_way_and_asks_before_it_salvages() {
    let agent = Agent::new();
    agent.start("--fast").failed(2);
    assert_has!(agent.start("0").failed(1), "1 to 1000");
    assert_has!(agent.run(&["ai-pipeline", "loop", "start"]).failed(1), "/ai-loop");
    agent.write(".claude/ralph-loop.local.md", "");
    assert_has!(agent.start("").failed(1), "another loop");
    agent.shell("rm -r .claude; echo mine > notes.txt").ok();
    assert_has!(agent.start("").failed(1), "`notes.txt`", "--yes");
    assert!(!agent.exists(".ai/loop"));

    agent.prompt("s", "/ai-loop");
    agent.start("--yes").ok();
    assert_has!(
        agent.git(&["log", "--format=%s", "notes.txt"]),
        "runecho: iter 1/10 SALVAGE salvage"
    );
    assert_has!(agent.shell_of("t", "ai-pipeline loop start --yes").failed(1), "is live here");
    agent.end("s");
    assert_has!(agent.shell_of("t", "ai-pipeline loop start").failed(1), "was cut off");
    assert_has!(
        agent.hook("constraint-reinjector", "s", &json!({"source": "resume"})).context(),
        "iteration 1 of 10"
    );
    agent.shell_of("t", "ai-pipeline loop start --yes").ok();
    assert_has!(agent.run(&["ai-pipeline", "loop", "cancel"]).ok(), "[cancelled]");
    assert_eq!(agent.log("loop-runs.jsonl").len(), 2);

    assert_has!(agent.start("--highs").failed(1), "is not a hunt's");
    agent.shell("edit PLAN.md 's/^Command: .*/Command: make (/'").ok();
    assert_has!(
        agent.start("").failed(1),
        ".ai/loop/PLAN.md:19: the verify command is not valid shell"
    );
}

#[test]
fn a_run_binds_its_own_session_and_subagents_and_no_other() {
    let agent = Agent::audited("");
    assert_has!(agent.guard("s", "git push"), "\"deny\"", "loop-push");
    assert_has!(agent.guard("s", "rm .ai/loop/metrics/*"), "loop-records");
    assert_eq!(agent.guard("t", "git push"), "");
    assert_eq!(
        agent.hook("stop-checkpoint", "t", &json!({"last_assistant_message": CONVERGED})).stdout,
        ""
    );
    assert_has!(agent.shell_of("t", "ai-pipeline loop checkpoint").failed(1), "another session's");

    let stop = |kind| {
        agent.hook(
            "stop-checkpoint",
            "s",
            &json!({"background_tasks": [{"type": kind, "status": "running"}]}),
        )
    };
    assert_eq!(stop("subagent").stdout, "");
    assert_has!(stop("shell").stdout, "iteration 3 of 10", "Iteration 2 has no journal entry");
    let restored =
        agent.hook("constraint-reinjector", "s", &json!({"source": "compact"})).context();
    assert_has!(restored, "iteration 3 of 10", "ai-pipeline loop guide");
    agent.shell("ai-pipeline loop cancel").ok();
    assert_eq!(agent.guard("s", "git push"), "");
}

#[test]
fn the_governor_waits_for_the_run_and_a_hard_cap_ends_it() {
    let agent = Agent::audited("");
    agent.set_user_settings("budget.hard_cap_usd: 100");
    agent.transcript("s").spend(9000);
    assert_eq!(agent.hook("context-pressure", "s", &json!({})).stdout, "");
    agent.transcript("s").spend(2000);
    let answer = agent.hook("context-pressure", "s", &json!({}));
    assert_eq!(answer.json()["continue"], false);
    assert_has!(answer.notice(), "[budget]: a hard cap", "Cost: $110.00");
}

#[test]
fn a_change_makes_its_rows_stale_and_runs_its_batteries_once_they_are_trusted() {
    let agent = Agent::ready();
    assert_lacks!(agent.turn("echo a > other.txt"), "is stale", "Battery");
    assert_has!(
        agent.turn("echo >> add.sh"),
        "PLAN.md:15: `add` is stale: `add.sh` has changed",
        "not trusted yet"
    );
    agent.has_run("sh add.sh 2 3");
    let refusal = agent.shell("echo >> add.sh; ai-pipeline loop checkpoint").failed(1);
    assert_has!(refusal, "needs the host's own run", "sh add.sh 2 3");
    agent.at_terminal("ai-pipeline loop approve", "y\n").ok();
    assert_has!(agent.shell("ai-pipeline loop checkpoint").ok(), "batteries passed: 1");
    assert_has!(
        agent.turn("echo 'echo 2' > add.sh"),
        "Battery `add`: `sh add.sh 2 3` gives `2`, not `5`"
    );
    agent.write(".ai/loop/probes/add/claims", "five\n");
    assert_has!(agent.lint().failed(1), "probes/add/claims:1:", "[rule 10]");
}

#[test]
fn a_change_that_was_undone_makes_only_the_rows_between_stale() {
    let agent = Agent::audited("");
    let script = r#"for text in one two one; do
        echo $text > file.txt; ai-pipeline loop checkpoint
        edit PLAN.md "s/^## Surface inventory/&\n- [x] $text: swept at $(git rev-parse --short HEAD) - read/"
    done"#;
    agent.shell(script).ok();
    let refusals = agent.lint().failed(1);
    assert_has!(refusals, "`two` is stale: `file.txt`");
    assert_lacks!(refusals, "`one` is stale");
}

#[test]
fn evaluations_are_counted_as_the_host_starts_them() {
    let agent = Agent::ready();
    agent.start_evaluator();
    assert_has!(agent.turn("evaluate REJECT"), "iteration 4 goes on");
    assert_has!(
        agent.turn("entry EVALUATOR done 'Evaluator: REJECT'"),
        "Evaluations: 1 of 3",
        "invocation 2"
    );
    for _ in 0..3 {
        agent.start_evaluator();
    }
    assert_has!(
        agent.say("evaluate PASS 2; close", CONVERGED),
        "[blocked]",
        "called 4 times, of 3 allowed"
    );
}

#[test]
fn an_artifact_must_be_committed_unchanged_and_after_the_certified_commit() {
    let agent = Agent::ready();
    agent.start_evaluator();
    assert_has!(
        agent.shell("evaluate PASS; close; ai-pipeline loop lint").failed(1),
        "it is not committed"
    );
    agent.shell("ai-pipeline loop checkpoint; ai-pipeline loop lint").ok();
    let artifact = ".ai/loop/evaluator/*";
    assert_has!(
        agent.shell(&format!("echo >> {artifact}; ai-pipeline loop lint")).failed(1),
        "has changed since"
    );
    let later = format!(
        "git checkout -q {artifact}; echo > late.txt; ai-pipeline loop checkpoint; certify Converged; ai-pipeline loop lint"
    );
    assert_has!(agent.shell(&later).failed(1), "before the certified commit");
}

#[test]
fn a_pass_counts_only_from_a_started_evaluator_on_the_product_that_it_saw() {
    let agent = Agent::ready();
    assert_has!(agent.say("evaluate PASS; close", CONVERGED), "started no `loop-evaluator`");
    agent.start_evaluator();
    let script =
        "evaluate REJECT 2; echo > late.txt; ai-pipeline loop checkpoint; evaluate PASS 2; close";
    assert_has!(
        agent.say(script, CONVERGED),
        "`late.txt` has changed since the checkpoint that the evaluator judged",
        "it has changed since it was committed"
    );
}

#[test]
fn the_verify_command_is_fixed_by_an_audit_that_is_not_the_last_entry() {
    let agent = Agent::new();
    agent.start("").ok();
    agent.turn("audit; fix");
    assert_has!(agent.turn("edit PLAN.md 's/^Command: .*/Command: true/'"), "was `sh test.sh`");
}

#[test]
fn a_revert_leaves_the_files_that_git_ignored_before_the_change() {
    let agent = Agent::audited("");
    agent.turn("echo local.db > .gitignore; echo mine > local.db; fix");
    assert_has!(agent.turn("echo build > .gitignore; echo 'echo 9' > add.sh"), "are reverted");
    assert_eq!([agent.read("local.db"), agent.read(".gitignore")], ["mine\n", "local.db\n"]);
    agent.git(&["apply", report(&agent)["patches"][0].as_str().unwrap()]);
    assert_eq!(agent.read(".gitignore"), "build\n");
}

#[test]
fn work_that_git_cannot_stage_is_reported_and_the_run_goes_on() {
    let agent = Agent::audited("");
    assert_has!(agent.turn("git init -q nested; fix"), "NOT committed", "nested", "iteration 3");
    assert_lacks!(agent.turn("rm -r nested"), "NOT committed");
}

#[test]
fn a_hunt_closes_on_its_first_clean_audit_and_never_ratchets() {
    let agent = Agent::audited("--highs");
    assert_has!(agent.turn("fix"), "iteration 3 of 5", "audit again");
    assert_has!(
        agent.say("clean_audit; certify Hunted", "<promise>RUNECHO HUNTED</promise>"),
        "Hunt ",
        "[hunted]"
    );
    assert_has!(agent.start("").failed(1), "is a hunt's");
    assert_lacks!(agent.start("--highs").ok(), "closes by the ratchet");
}

#[test]
fn a_refusal_with_no_budget_left_gets_one_turn_and_fits_the_hosts_limit() {
    let agent = Agent::new();
    agent.start("1").ok();
    let flood =
        "audit; for n in $(seq 400); do echo \"- [ ] X$n (High): a\" >> .ai/loop/BACKLOG.md; done";
    let refusal = agent.say(flood, CONVERGED);
    assert_has!(refusal, "[rule 2]", "[rule 15]", "lint` lists", "this turn is the last");
    assert!(refusal.encode_utf16().count() <= 10_000);
    assert_has!(agent.turn("true"), "[budget]", "Iterations: 1 of 1");
}

#[test]
fn a_slow_verify_command_is_stopped() {
    let agent = Agent::ready();
    agent.set_user_settings("loop.verify_timeout_seconds: 1");
    agent.at_terminal("ai-pipeline loop approve", "y\n").ok();
    assert_has!(agent.turn("echo 'sleep 60' >> test.sh"), "timed out after 1 s", "are reverted");
}

#[test]
fn a_long_journal_is_rotated_and_its_audit_still_counts() {
    let agent = Agent::ready();
    let filler =
        "for n in $(seq 12); do echo '## iter 1/1 | old | 2026-01-01 | H0 | done'; seq 50; done";
    agent.turn(&format!("entry WRAPUP done; {filler} >> .ai/loop/JOURNAL.md"));
    assert_has!(agent.read(".ai/loop/JOURNAL-archive.md"), "| AUDIT |");
    assert_has!(agent.read(".ai/loop/JOURNAL.md"), "| ROTATION | rotation");
    assert_lacks!(agent.lint().failed(1), "[rule 12]");
    assert_has!(agent.turn(": > .ai/loop/JOURNAL-archive.md"), "has shrunk");
}

#[test]
fn jeffys_files_start_the_memory_and_keep_their_line_ends() {
    let agent = Agent::new();
    agent.write(
        "PLAN.md",
        "## Mode\r\nImprovement\r\n## Verify command\r\nCommand: `sh test.sh`\r\n",
    );
    agent.write("BACKLOG.md", "## Now\r\n- [ ] H1 (High, runtime, correctness): a\r\n");
    agent.write("JOURNAL.md", "# Journal\r\n");
    agent.write(".jeffy/probes/add/deep/data", "1");
    agent.commit();
    assert_has!(agent.start("").ok(), "0 Now");
    agent
        .shell("ai-pipeline loop cancel; rm -r .ai/loop; printf '## Converged\\r\\n' >> BACKLOG.md")
        .ok();
    assert_has!(agent.start("--yes").ok(), "1 Now");
    for name in ["PLAN.md", "BACKLOG.md"] {
        assert_eq!(agent.read(format!(".ai/loop/{name}")), agent.read(name));
    }
    assert_eq!(agent.read(".ai/loop/probes/add/deep/data"), "1");
    assert_lacks!(agent.lint().failed(1), "[rule 10]");
    assert_has!(agent.read(".ai/loop/JOURNAL.md"), "| SALVAGE | salvage\r\n");
}

#[test]
fn a_project_below_the_git_root_commits_only_its_own_files() {
    let mut agent = Agent::new();
    agent.shell("mkdir -p app/.ai; git mv add.sh test.sh app; echo .ai > .gitignore; touch app/.ai/config.yaml").ok();
    agent.commit();
    agent.shell("echo theirs > outside.txt; git add outside.txt").ok();
    agent.0.project.push("app");
    agent.has_run("sh test.sh");
    agent.start("").ok();
    agent.turn("audit");
    assert_has!(agent.turn("echo 'echo 9' > add.sh; touch new.txt"), "are reverted");
    agent.turn("fix");
    agent.turn("sweep; clean_audit");
    assert_has!(agent.converge(), "[converged]", "1 file, +1 -1");
    assert_eq!(agent.git_status(), "A  outside.txt\n");
}

#[test]
fn outside_git_the_journals_rules_hold() {
    let agent = Agent::new();
    agent.shell("rm -rf .git").ok();
    assert_has!(agent.start("").stderr, "not in git");
    assert_has!(agent.say("audit", CONVERGED), "H1 is High and still open");
    agent.turn("fix");
    agent.turn("sweep; clean_audit");
    assert_has!(agent.converge(), "[converged]");
}

#[test]
fn a_package_must_not_ship_the_memory_and_a_missing_tool_only_warns() {
    let mut agent = Agent::audited("");
    agent.write(
        "Cargo.toml",
        "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
    );
    agent.write("src/lib.rs", "");
    agent.commit();
    let stand_in = agent.home.join("bin/cargo");
    agent.write_script(&stand_in, "#!/bin/sh\nexit 127\n");
    let path = |first: &std::path::Path| {
        format!(
            "{}:{}:/usr/bin:/bin",
            first.parent().unwrap().display(),
            Sandbox::bin_dir().display()
        )
    };
    agent.0.set_env("PATH", path(&stand_in));
    let unchecked = agent.lint().failed(1);
    assert_has!(unchecked, "warning: `cargo package");
    assert_lacks!(unchecked, "[rule 11]");

    agent.0.set_env("PATH", path(env!("CARGO").as_ref()));
    assert_has!(agent.lint().failed(1), "Cargo.toml: the package would ship .ai/loop");
    agent.append("Cargo.toml", "exclude = [\".ai\"]\n");
    assert_lacks!(agent.lint().failed(1), "[rule 11]", "warning");
}

#[test]
fn unreadable_memory_is_refused_by_file_and_line() {
    let agent = Agent::audited("");
    agent.write(".ai/loop/BACKLOG.md", b"## Now\n\xff\n");
    std::fs::remove_file(agent.project.join(".ai/loop/JOURNAL.md")).unwrap();
    assert_has!(
        agent.lint().failed(1),
        "BACKLOG.md: line 2 is not UTF-8",
        "JOURNAL.md: the file is missing"
    );
    let first = &serde_json::from_str::<Value>(&agent.shell("ai-pipeline loop lint --json").stdout)
        .unwrap()["refusals"][0];
    assert_eq!((&first["rule"], &first["file"]), (&json!(1), &json!(".ai/loop/BACKLOG.md")));
    assert_has!(agent.turn("true"), "line 2 is not UTF-8");
}

#[test]
fn a_revert_leaves_what_the_user_has_edited_meanwhile() {
    let agent = Agent::audited("");
    agent.shell("echo 'echo 9' > add.sh; touch scratch").ok();
    // Well after the agent's call.
    std::thread::sleep(std::time::Duration::from_millis(1200));
    agent.write("letter.md", "Dear reader");
    let answer = agent.hook("stop-checkpoint", "s", &json!({"last_assistant_message": "Done."}));
    assert_has!(answer.stdout, "are reverted");
    assert!(agent.read("add.sh").contains('-') && !agent.exists("scratch"));
    assert_eq!(agent.read("letter.md"), "Dear reader");
}

#[test]
fn a_revert_leaves_what_the_user_edits_during_a_build_or_before_the_agent_does() {
    let agent = Agent::audited("");
    agent.turn("echo notes > notes.md; echo old > old.md");
    agent.transcript("s").free_call("make", || {
        agent.write("letter.md", "Dear reader");
        agent.append("notes.md", "mine\n");
        agent.run(&["mv", "old.md", "new.md"]).ok();
    });
    // Longer than the clocks can differ.
    std::thread::sleep(std::time::Duration::from_millis(50));
    let work = "echo 'echo 9' > add.sh; echo more >> notes.md";
    agent.guard("s", work);
    assert_has!(agent.turn(work), "are reverted", "letter.md, new.md, notes.md, old.md");
    assert!(agent.read("add.sh").contains('-') && !agent.exists("old.md"));
    assert_eq!(agent.read("letter.md"), "Dear reader");
    assert_eq!(agent.read("notes.md"), "notes\nmine\nmore\n");
}

#[test]
fn a_revert_takes_back_an_edit_that_a_formatter_has_gone_over() {
    let agent = Agent::audited("");
    let path = agent.project.join("add.sh");
    // The transcript dates its lines back by a tick, and the edit must follow the checkpoint.
    std::thread::sleep(std::time::Duration::from_millis(50));
    agent.transcript("s").call("Edit", &json!({"file_path": path}), None);
    agent.transcript("s").free_call("make format", || agent.write(&path, "echo 9\n"));
    assert_has!(agent.turn("true"), "are reverted");
    assert!(agent.read("add.sh").contains('-'));
}
