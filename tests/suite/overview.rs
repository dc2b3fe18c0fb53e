//! `runecho` with no command, its link, and the figures with which an install ends.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, assert_lacks, run};

fn overview(sandbox: &Sandbox) -> Value {
    sandbox.run(&["runecho", "--json"]).json()
}

fn installed_shop() -> Sandbox {
    let sandbox = Sandbox::shop();
    sandbox.run_words("ai-governor install --apply").ok();
    sandbox
}

#[test]
fn a_new_project_has_nothing_to_show_and_is_left_as_it_is() {
    let sandbox = installed_shop();
    // Without a terminal, a bare `ai-governor` would wait for a hook's payload.
    assert_eq!(
        sandbox.run_unattended(&["runecho"]).ok(),
        "Project    ~/shop, on main\n\
         Job        none is open\n\
         Tests      no run is on record\n\
         Today      $0.00 here, $0.00 in all projects\n\
         Attention  nothing needs it\n"
    );
    assert_eq!(sandbox.git_status(), "");
}

#[test]
fn it_follows_a_session_while_it_runs_and_after_it_has_ended() {
    let sandbox = installed_shop();
    for line in ["add Add sales tax", "add Round it", "update 1 in-progress"] {
        sandbox.run_words(&format!("runecho task {line}")).ok();
    }
    sandbox.prompt("one", "Add sales tax");
    sandbox.transcript("one").prompt("Add sales tax").spend(12);
    sandbox.edit_call("one", "src/cart.py", "def add_tax(total): return total\n");
    std::thread::sleep(std::time::Duration::from_millis(25));
    sandbox
        .transcript("one")
        .command("pytest -q | tail -2", "FAILED tests/a.py::test_tax\n1 failed in 0.02s");
    let elsewhere = sandbox.home.join("other");
    sandbox.write(elsewhere.join("Makefile"), "");
    sandbox
        .transcript("two")
        .line(json!({"type": "user", "cwd": elsewhere, "message": {"content": "Hi"}}));
    sandbox.transcript("two").spend(100);

    sandbox.hook("stop-checkpoint", "one", &json!({}));
    let shown = sandbox.run(&["runecho"]).ok();
    assert_has!(shown, "Job        #1: Add sales tax", "2 open tasks; next is #2: Round it");
    assert_has!(shown, "`pytest -q` failed at ", "$0.12 here, $1.12 in all projects");
    assert_lacks!(shown, "code has changed");

    sandbox.transcript("one").reply("Tax is added.\n\nNext steps:\n- Fix the failing test");
    sandbox.end("one");
    sandbox.append("src/cart.py", "RATE = 20\n");
    assert_has!(sandbox.run(&["runecho"]).ok(), "Fix the failing test", "code has changed since");
}

#[test]
fn what_needs_attention_is_listed_with_its_next_step() {
    let mut sandbox = Sandbox::shop_with_unsaved_work();
    assert_has!(overview(&sandbox)["attention"][0].to_string(), "ai-governor install --apply");
    sandbox.run_words("ai-governor install --apply").ok();

    sandbox.set_user_settings("budget.daily_cap_usd: 1\nclaims.enbled: false");
    sandbox.write(".ai/config.yaml", "guard.writes: false");
    sandbox.transcript("one").prompt("Go").spend(150);
    sandbox.hook(
        "destructive-bash-guard",
        "one",
        &json!({"tool_input": {"command": "git reset --hard"}}),
    );
    sandbox.write(".ai/tasks.json", "{");
    sandbox.set_env("RUNECHO_OFF", "1");
    assert_has!(
        sandbox.run(&["runecho"]).ok(),
        "RUNECHO_OFF is set",
        "today has cost $1.50, against a cap of $1.00; `runecho budget raise`",
        "stopped 1 call; `runecho approve`",
        "`claims.enabled`",
        "run `runecho trust`",
        "tasks.json is damaged"
    );
}

#[test]
fn a_private_task_shows_neither_its_title_nor_its_command() {
    let sandbox = installed_shop();
    for line in [
        "domain enable",
        "add See the doctor --verify 'echo biopsy'",
        "verify 1",
        "update 1 in-progress",
        "place 1 --domain dev --private",
    ] {
        sandbox.run_words(&format!("runecho task {line}")).ok();
    }
    sandbox.prompt("one", "Go on");
    sandbox.run_words("ai-task update 1 in-progress --session one").ok();
    sandbox.transcript("one").prompt("Go on").command("pytest -k biopsy", "1 passed in 0.02s");
    sandbox.end("one");
    assert_has!(sandbox.read(".ai/progress.jsonl"), "last_test_run");
    let shown = overview(&sandbox).to_string();
    assert_has!(shown, "#1: (private)");
    assert_lacks!(shown, "doctor", "biopsy");
    sandbox.run_words("runecho task remove 1").ok();
    assert_lacks!(overview(&sandbox).to_string(), "biopsy");
}

#[test]
fn a_finished_job_and_a_pass_that_is_older_than_the_code_are_called_so() {
    let sandbox = installed_shop();
    sandbox.prompt("one", "Add sales tax to the cart");
    sandbox.transcript("one").prompt("Add sales tax to the cart");
    sandbox.edit_call("one", "src/cart.py", "TAX = 20\n");
    sandbox.transcript("one").reply("Done.");
    sandbox.end("one");
    sandbox.run_words("runecho task add Check --verify true").ok();
    sandbox.run_words("runecho task update 1 done").ok();
    let shown = sandbox.run(&["runecho"]).ok();
    assert_has!(shown, "Job        finished: Add sales tax to the cart", "`true` passed at");
    assert_lacks!(shown, "code has changed");
    sandbox.run(&["touch", "-t", "209901010000", "src/cart.py"]).ok();
    assert_has!(sandbox.run(&["runecho"]).ok(), "code has changed since");
}

#[test]
fn a_first_install_ends_with_the_users_own_figures_or_says_what_will_come() {
    let sandbox = Sandbox::new();
    assert_has!(sandbox.run_words("ai-governor install --apply").ok(), "After your first session");
    assert_lacks!(sandbox.run_words("ai-governor install --apply").ok(), "session");
    sandbox.run_words("ai-governor uninstall --apply").ok();

    let transcript = sandbox.transcript("long");
    transcript.prompt("Refactor the cart");
    for request in 1..=120 {
        let usage =
            json!({"cache_read_input_tokens": request * 5000, "cache_creation_input_tokens": 5000});
        let message =
            json!({"id": format!("m{request}"), "model": "claude-opus-5-6", "usage": usage});
        transcript.line(json!({"type": "assistant", "message": message}));
    }
    let installed = sandbox.run_words("ai-governor install --apply").ok();
    let (spend, savings) = (
        sandbox.run_words("ai-session spend --json").json(),
        sandbox.run_words("ai-session savings --json").json(),
    );
    let dollars = |value: &Value| format!("${:.2}", value.as_f64().unwrap());
    assert_has!(
        installed,
        &format!("Last 30 days   {} in 1 session", dollars(&spend["total_cost_usd"])),
        &format!("Context carried above 100k tokens: {}", dollars(&spend["causes"][0]["cost_usd"])),
        &format!("would have saved an estimated {}", dollars(&savings["saved_usd"])),
        "runecho savings`"
    );
    let outside_a_project = run(sandbox.command("runecho").current_dir(&sandbox.home), "").ok();
    assert!(installed.ends_with(&outside_a_project), "{outside_a_project}");
}

#[test]
fn after_uv_pipx_or_cargo_the_link_is_made_on_path_and_a_file_of_the_users_stays() {
    let mut sandbox = Sandbox::new();
    sandbox.confine_path(None);
    let tools = sandbox.home.join("tools");
    symlink(Sandbox::bin_dir().join("ai-governor"), tools.join("ai-governor")).unwrap();
    sandbox.run_words("ai-governor install --apply").ok();
    assert_has!(sandbox.run(&["sh", "-c", "runecho task add Tax"]).ok(), "Added task #1");
    assert_has!(sandbox.run_words("ai-governor install").ok(), "Nothing to change");
    sandbox.run_words("ai-governor uninstall --apply").ok();
    assert!(tools.join("runecho").symlink_metadata().is_err());

    sandbox.write(tools.join("runecho"), "mine");
    assert_has!(sandbox.run_words("ai-governor install --apply").stderr, "runecho is your own");
    sandbox.run_words("ai-governor uninstall --apply").ok();
    assert_eq!(sandbox.read(tools.join("runecho")), "mine");
}
