//! Some days' work on a small project, through every feature that stores something.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::audit_loop::{CONVERGED, plant_bug, steps};
use crate::compaction::write_core;
use crate::goals::{GOALS, design_text};
use crate::orchestrate::HOST;
use crate::routing::FEATURE;
use crate::support::{Ran, Sandbox, assert_has, checkout, run, run_as_person};
use crate::telemetry::Receiver;

pub(crate) const USER_STATE: &str = ".claude/hooks/.governor-state";

/// The session that has a loop run, and whose host was killed.
pub(crate) const CUT_OFF: &str = "cut-off";

/// Above every system's highest process id.
const DEAD_PID: &str = "99999999";

/// A project that `play` or a frozen release can fill.
pub(crate) fn stage() -> Sandbox {
    let mut sandbox = Sandbox::shop();
    sandbox.confine_path(None);
    equip(&sandbox);
    sandbox
}

/// Adds the binaries, the scripted agent and the stand-in host to a sandbox with a confined PATH.
pub(crate) fn equip(sandbox: &Sandbox) {
    let tools = sandbox.home.join("tools");
    for entry in fs::read_dir(Sandbox::bin_dir()).unwrap().flatten() {
        if entry.file_name().to_string_lossy().starts_with("ai-") {
            symlink(entry.path(), tools.join(entry.file_name())).unwrap();
        }
    }
    symlink("/bin/sed", tools.join("sed")).unwrap();
    sandbox.write_script(tools.join("claude"), HOST);
    fs::copy(checkout("tests/fixtures/loop-agent.sh"), sandbox.home.join("agent.sh")).unwrap();
    sandbox.git(&["config", "user.name", "test"]);
    sandbox.git(&["config", "user.email", "test@example.com"]);
}

/// `share` runs once the ledger is full, and before the loop needs a clean work tree.
pub(crate) fn play(sandbox: &Sandbox, share: impl FnOnce()) {
    configure(sandbox);
    forget_a_session(sandbox);
    turn_lean_mode_on(sandbox);
    work_under_a_contract(sandbox);
    decide(sandbox);
    break_a_goal_down(sandbox);
    hold_work_back(sandbox);
    work_in_private(sandbox);
    orchestrate(sandbox);
    share();
    finish_a_loop_run(sandbox);
    cut_a_loop_run_off(sandbox);
    let collector = Receiver::start(&[]);
    sandbox.script(&format!("ai-provenance otlp --endpoint {}", collector.url));
}

impl Sandbox {
    /// One line of bash. After `you:` it runs at a terminal, where the answer is yes; after another
    /// word and a colon, in the agent session of that name.
    pub(crate) fn line(&self, line: &str) -> Ran {
        let mut bash = self.command("bash");
        match line.split_once(": ").filter(|(who, _)| !who.contains(' ')) {
            Some(("you", command)) => {
                let ran = self.at_terminal(&format!("{command} >~/stdout"), "y\n");
                Ran { stdout: self.read(self.home.join("stdout")), stderr: ran.stdout, ..ran }
            }
            Some((session, command)) => {
                bash.env("CLAUDE_CODE_SESSION_ID", session).args(["-c", &steps(command)]);
                self.transcript(session).free_call(command, || run(&mut bash, ""))
            }
            None => run_as_person(bash.args(["-c", &steps(line)])),
        }
    }

    /// Lines that must all succeed.
    #[track_caller]
    pub(crate) fn script(&self, lines: &str) {
        for line in lines.lines().map(str::trim) {
            let ran = self.line(line);
            assert_eq!(ran.code, Some(0), "{line}\n{}{}", ran.stdout, ran.stderr);
        }
    }

    /// What the Stop hook answers once the session has run `commands` and said `reply`.
    pub(crate) fn turn(&self, session: &str, commands: &str, reply: &str) -> String {
        self.script(&format!("{session}: {commands}"));
        self.hook("stop-checkpoint", session, &json!({"last_assistant_message": reply})).stdout
    }

    pub(crate) fn converge(&self, session: &str) -> String {
        self.turn(session, "sweep; clean_audit", "Swept.");
        let evaluator = json!({"tool_input": {"subagent_type": "loop-evaluator"}});
        self.hook("model-enforcer", session, &evaluator);
        self.turn(session, "evaluate PASS; close", CONVERGED)
    }

    fn begin(&self, session: &str, prompt: &str) {
        self.hook("constraint-reinjector", session, &json!({"source": "startup"}));
        self.prompt(session, prompt);
        self.transcript(session).prompt(prompt);
        Self::wait_until("the start is stored", || {
            self.run(&["ai-ir", "log"]).ok().contains(&format!(" {session} "))
        });
    }
}

fn forget_a_session(sandbox: &Sandbox) {
    let message =
        json!({"id": "once", "model": "claude-sonnet-5-6", "usage": {"output_tokens": 1}});
    sandbox
        .transcript("mistake")
        .line(json!({"type": "assistant", "message": message, "cwd": sandbox.project}));
    sandbox.script("you: ai-session forget mistake");
}

/// A session of an earlier year shows that lean mode pays.
fn turn_lean_mode_on(sandbox: &Sandbox) {
    for (number, size) in [20_000, 200_000].into_iter().chain([200_000; 20]).enumerate() {
        let usage = json!({"cache_read_input_tokens": size});
        let message =
            json!({"id": format!("long {number}"), "model": "claude-sonnet-5-6", "usage": usage});
        let time = format!("2025-06-01T12:00:{number:02}Z");
        sandbox
            .transcript("long")
            .line(json!({"type": "assistant", "message": message, "timestamp": time}));
    }
    sandbox.script("you: ai-session savings --apply");
}

fn configure(sandbox: &Sandbox) {
    sandbox.set_user_settings(
        "budget: {hard_cap_usd: 20, daily_cap_usd: 50, task_cap_usd: 10}\n\
         orchestrate.retries: 0\nhealth.slow_ms: 600000\n",
    );
    let pipeline = "name: default\nstages:\n\
        - {id: survey, model: haiku, description: Read the cart}\n\
        - {id: build, model: opus, scope: [src/], verify: cat src/cart.py, token_budget: 50000}\n";
    for (file, text) in [
        ("config.yaml", "governor.cost_usd: [5, 10, 15]\ndecisions.llm: skill\n"),
        ("agents/reviewer.yaml", "name: reviewer\nmodel: opus\n"),
        ("pipelines/default.yaml", pipeline),
        ("document.yaml", "docs: [USAGE.md]\n"),
        ("scope-lock.json", r#"{"denied_paths": ["vendor"], "denied_patterns": ["\\.lock$"]}"#),
    ] {
        sandbox.write(format!(".ai/{file}"), text);
    }
    sandbox.write(
        "tests/test_login.py",
        "from src.login import check_password\ndef test_it():\n    check_password(1)\n",
    );
    sandbox.write(".gitignore", "*.local\n");
    plant_bug(sandbox);
    sandbox.script(
        "you: ai-governor trust
         ai-governor profile add work --key-command 'echo dummy' --base-url https://gateway.example",
    );
}

/// Tasks 1 to 4, and two sessions, of which the first leaves its scope and fails its verify command.
fn work_under_a_contract(sandbox: &Sandbox) {
    sandbox.write(
        ".ai/CONTRACT.yaml",
        "title: Charge sales tax\nscope: [src/]\nverify: grep TAX src/cart.py src/rates.py\n\
         success: [Totals include tax]\nnon_goals: [Refunds]\nassumptions: [One rate]\n",
    );
    sandbox.script(
        "ai-task sync
         you: ai-governor trust
         ai-task add Test the login --scope tests/ --verify 'cat tests/test_login.py' --blocked-by 1
         ai-task add Rename the shop --verify false
         ai-task update 3 done --force
         ai-task add Sell gift wrap
         rm .ai/.runecho/last-task-id",
    );
    // As after a merge with a clone that had given it a number which is taken.
    let ledger = sandbox.read(".ai/tasks.json").replace(r#""id": "4""#, r#""id": "3""#);
    sandbox.write(".ai/tasks.json", ledger.replace(r#""last_id": 4"#, r#""last_id": 3"#));
    sandbox.script("ai-task remove 4");

    sandbox.begin("first", FEATURE);
    let stage = json!({"description": "stage survey", "prompt": "Read the cart"});
    let call = json!({"model": "claude-opus-5-6", "tool_use_id": "call", "tool_input": stage});
    sandbox.hook("model-enforcer", "first", &call);
    let subagent = sandbox.transcript("first").subagent("survey");
    subagent.message("read", "claude-haiku-5-5", &json!({"type": "text", "text": "Read."}), 1000);
    let meta = json!({"agentType": "explorer", "toolUseId": "call"});
    sandbox.write(subagent.path.with_extension("meta.json"), meta.to_string());
    sandbox.script("first: ai-task claim 1");
    let reset = json!({"tool_input": {"command": "git reset --hard HEAD~1"}});
    sandbox.hook("destructive-bash-guard", "first", &reset);
    sandbox.append("src/cart.py", "TAX = 20\n");
    sandbox.write("src/login.py", "def check_password(user, region):\n    pass\n");
    sandbox.write("notes.txt", "Ask about Norway\n");
    sandbox.transcript("first").call("Edit", &json!({"file_path": "src/cart.py"}), None);
    sandbox.transcript("first").spend(150).reply("The cart has a rate. The table is still to do.");
    write_core(sandbox, "first", "GOAL: tax after coupons\n");
    sandbox.end("first");
    sandbox.commit();

    sandbox.begin("second", "fix the missing table of rates");
    sandbox.script("second: ai-task claim 1");
    sandbox.shell_call("second", "./new-table.sh", || {
        sandbox.write("src/rates.py", "TAX_RATES = {}\ndef rate_for(region):\n    pass\n");
    });
    sandbox.transcript("second").command("pytest -q | tail -1", "2 passed in 0.01s");
    sandbox.append("src/cart.py", "def total():\n    pass\n");
    sandbox.transcript("second").spend(50).reply("The table is there.");
    sandbox.append(".ai/handoff.md", "\n## Notes\n- Norway has two rates\n");
    sandbox.end("second");
    sandbox.commit();
}

fn decide(sandbox: &Sandbox) {
    sandbox.script("ai-context decision init");
    let floats = sandbox.decide(&json!({"slug": "floats", "decision": "As floats"}));
    let rounding = sandbox.decide(
        &json!({"slug": "rounding", "problem": "When to round?", "decision": "On each line"}),
    );
    let related = json!([rounding]);
    sandbox.decide(&json!({
        "supersedes": floats, "alternatives": ["Decimals"], "constraints": ["No fractions"], "failures": ["Lost cents"],
        "relations": {"inherits": related, "conflicts_with": related, "fills_gap_of": related, "shared_premise": related},
        "future_reminders": {"who_might_repeat": "Whoever adds refunds", "revisit_when": "Sales go abroad"},
    }));
    sandbox.script(
        "echo [] | ai-context decision add --ref HEAD
         ai-context decision extract HEAD~1",
    );
}

/// Stories 5 and 6, and the first one's tasks 7 and 8.
fn break_a_goal_down(sandbox: &Sandbox) {
    sandbox.write(".ai/goals.md", GOALS);
    sandbox.write(
        "ARCHITECTURE.md",
        "## Build Targets\n| Target | Source dirs |\n|-|-|\n| api | `src/**/*.py` |\n",
    );
    sandbox.write("CONTRIBUTING.md", "## Commands\n- Test: `cat src/cart.py`\n");
    sandbox.script("ai-task domain enable\nai-task goal milestone G0");
    sandbox
        .append(".ai/milestones/G0.md", "| Saved cards | One click |\n| Guests | No account |\n");
    sandbox.script("ai-task goal stories G0 --domain dev\nai-task design new 5");
    sandbox.write(".ai/designs/5.md", format!("---\ntask: 5\n---\n{}", design_text(5)));
    sandbox.write(
        ".ai/test-plans/5-plan.md",
        "| Case | Claim | Priority | Command | Result |\n|-|-|-|-|-|\n\
         | Pay twice | CLAIM-5.1 | P0 | `cat src/cart.py` | |\n| Read the log | NEVER-5.2 | P1 | | deferred: no log yet |\n",
    );
    let dev = sandbox.read(checkout("crates/domain/packs/dev.yaml"));
    sandbox.write(".ai/domains/dev.yaml", dev.replace("noun: build target", "noun: shop part"));
    sandbox.script(
        "ai-task design tasks 5
         you: ai-governor trust
         ai-task climb 8",
    );
}

/// Task 9 is private and vetoed, 7 was vetoed, 6 waits at a gate, and 8 has leave to pass one.
fn hold_work_back(sandbox: &Sandbox) {
    sandbox.script(
        "ai-task add Watch ferritin --verify 'echo reading-4711'
         ai-task place 9 --domain health
         ai-task climb 9
         ai-task gate veto 9 --reason Unsafe
         ai-task gate veto 7 --reason Early
         you: ai-task gate override 7 --reason 'Customers ask for it'
         ai-task design new 6
         ai-task gate open 6 design --reason 'It stores addresses'",
    );
    let gate = sandbox.line("ai-task gate open 8 spend --reason 'A card vault' --json").json();
    sandbox.script(&format!("you: ai-governor approve {}", gate["permit"].as_str().unwrap()));
}

/// A session on task 9, whose handoff is kept apart.
fn work_in_private(sandbox: &Sandbox) {
    sandbox.begin("private", "Look at the ferritin readings");
    sandbox.script("private: ai-task edit 9 --scope labs/");
    write_core(sandbox, "private", "GOAL: compare the readings\n");
    sandbox.end("private");
}

/// Task 10, whose subtask 11 is done and 12 has failed.
fn orchestrate(sandbox: &Sandbox) {
    let table = "subtasks:\n- {id: table, title: touch src/zones src/zones.local, scope: src, \
                 verify: cat src/zones, model: haiku}\n";
    let fees = "- {id: fees, title: 'true', description: By weight., scope: src, \
                verify: cat src/fees, blocked_by: [table], budget_usd: 8}\n";
    sandbox.script("ai-task add Ship abroad --verify 'cat src/fees'");
    sandbox.write(".ai/plans/10.yaml", table);
    sandbox.commit();
    let run = |jobs| {
        sandbox
            .line(&format!("you: ai-pipeline orchestrate run 10 {jobs} -- --setting-sources user"))
    };
    assert_has!(run("-j2").failed(1), "is not done");
    sandbox.append(".ai/plans/10.yaml", fees);
    assert_has!(run("-j1").failed(1), "[fees] failed");
}

fn finish_a_loop_run(sandbox: &Sandbox) {
    sandbox.commit();
    sandbox.begin("auditor", "/ai-loop");
    sandbox.transcript("auditor").free_call("sh test.sh", || ());
    sandbox.turn("auditor", "ai-pipeline loop start 7 --max-time 2h; audit", "Audited.");
    sandbox.script("you: ai-pipeline loop approve");
    sandbox.transcript("auditor").spend(25);
    sandbox.turn("auditor", "fix", "Fixed.");
    assert_has!(sandbox.converge("auditor"), "[converged]");
    sandbox.end("auditor");
}

/// It stands in its third iteration, with H2 reverted and H3 open.
fn cut_a_loop_run_off(sandbox: &Sandbox) {
    sandbox.begin(CUT_OFF, "/ai-loop the sums");
    sandbox.script(&format!(
        "{CUT_OFF}: ai-task claim 1
         {CUT_OFF}: ai-pipeline loop start --yes --max-context-growth 90000 the sums"
    ));
    let findings = "## Now\n- [ ] H2 (High, runtime, correctness): add is slow. Acceptance: it is not.\n\
                    - [ ] H3 (High, runtime, correctness): add takes words. Acceptance: it refuses them.";
    let backlog = sandbox.read(".ai/loop/BACKLOG.md");
    sandbox.write(".ai/loop/BACKLOG.md", backlog.replacen("## Now", findings, 1));
    sandbox.turn(CUT_OFF, "entry AUDIT audit 'Result: 2 High, 0 Medium, 0 Low'", "Audited.");
    sandbox.transcript(CUT_OFF).spend(75);
    write_core(sandbox, CUT_OFF, "GOAL: sums that refuse words\n");
    sandbox.hook("pre-compact-snapshot", CUT_OFF, &json!({"trigger": "auto"}));
    sandbox.script(&format!("you: ai-governor budget raise 5 --session {CUT_OFF}"));
    let reply = "I changed `apply_voucher()` in `src/cart.py`.";
    assert_has!(sandbox.turn(CUT_OFF, "echo 'echo 9' > add.sh; finish H2", reply), "are reverted");
    let findings = sandbox.home.join(USER_STATE).join(format!("sessions/{CUT_OFF}.findings"));
    Sandbox::wait_until("the reply is checked", || {
        fs::read_to_string(&findings).is_ok_and(|it| it.contains("apply_voucher"))
    });

    // The sandbox's hooks name the test as their host, and its id could be anyone's later.
    let marker = sandbox.home.join(USER_STATE).join(format!("open/{CUT_OFF}.json"));
    let host = |pid: &str| format!("\"host_pid\":{pid}");
    let alive = host(&std::process::id().to_string());
    sandbox.write(&marker, sandbox.read(&marker).replace(&alive, &host(DEAD_PID)));
}
