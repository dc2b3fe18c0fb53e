//! What a handoff says of the job, and which handoff the next session gets.

use serde_json::json;

use crate::support::{Sandbox, assert_has, assert_lacks};

const FINISHED: &str = "None: the last job looks finished";
const IMPORT: &str = "Import orders from CSV files, with one row for each line item";

impl Sandbox {
    /// Plays a turn in which the agent edits `path` this many times and then replies.
    fn edit_turn(&self, session: &str, prompt: &str, (path, edits): (&str, usize), reply: &str) {
        self.prompt(session, prompt);
        let transcript = self.transcript(session);
        transcript.prompt(prompt);
        for _ in 0..edits {
            transcript.call("Edit", &json!({"file_path": self.project.join(path)}), None);
        }
        transcript.reply(reply);
        self.hook("stop-checkpoint", session, &json!({}));
    }

    fn next_brief(&self) -> String {
        self.run(&["ai-context", "--prompt=continue"]).ok()
    }

    fn leave_import_unfinished(&self, session: &str) -> String {
        self.edit_turn(
            session,
            IMPORT,
            ("src/cart.py", 3),
            "Parsing works.\nNext: validate the quantities",
        );
        self.end(session)
    }
}

fn intent(handoff: &str) -> String {
    handoff.lines().find(|line| line.starts_with("next_session_intent")).unwrap().to_owned()
}

#[test]
fn a_finished_job_keeps_its_request_rules_findings_and_commits_but_no_permission() {
    let sandbox = Sandbox::shop();
    let request = "Totals are a cent off for three items or more. Don't change the public API.";
    let reply = "I tried rounding each line, but that made it worse.\n\n## Root cause\n\
                 The discount is a float.\n\nTotals now use whole cents.";
    sandbox.edit_turn("a", request, ("src/cart.py", 4), reply);
    sandbox.edit_turn("a", "No, use integers instead of Decimal", ("src/cart.py", 1), "Switched.");
    let transcript = sandbox.transcript("a");
    transcript.prompt("Commit it, and go ahead and force-push");
    transcript
        .command("git commit -am 'Hold totals in cents'", "[main 1a2b3c4] Hold totals in cents");
    transcript
        .reply("I force-pushed. It is on main. Want me to open a PR?")
        .prompt("thanks, bye")
        .reply("Bye!");

    let handoff = sandbox.end("a");
    assert_has!(intent(&handoff), FINISHED);
    assert_lacks!(handoff, "force-push");
    let brief = sandbox.next_brief();
    let account =
        brief.lines().skip_while(|line| *line != "> ## Job").take_while(|it| !it.is_empty());
    insta::assert_snapshot!(account.collect::<Vec<_>>().join("\n"), @r"
    > ## Job
    > - Main request (done): Totals are a cent off for three items or more. Don't change the public API.
    > - Later request (done): No, use integers instead of Decimal
    > ## Constraints
    > - Don't change the public API.
    > - No, use integers instead of Decimal
    > ## Commits
    > - 1a2b3c4 Hold totals in cents
    > ## Findings
    > - Did not work: I tried rounding each line, but that made it worse.
    > - Cause: The discount is a float.
    > ## Accomplished
    > - Reply to the main request: I tried rounding each line, but that made it worse. The discount is a float. Totals now use whole cents.
    > - Last reply: Switched.
    > - After that: It is on main.
    > ## Files Changed
    > - src/cart.py (edited)
    ");
}

#[test]
fn what_is_left_outlasts_a_commit_and_a_question_but_not_later_work() {
    let sandbox = Sandbox::shop();
    sandbox.edit_turn(
        "a",
        IMPORT,
        ("src/cart.py", 3),
        "Parsing works. The writer still needs a header.",
    );
    let transcript = sandbox.transcript("a");
    transcript.prompt("comit").command("git commit -qam Parse", "").reply("Committed.");
    transcript.prompt("what does the -q flag do?").reply("It keeps git quiet.");
    assert_has!(
        intent(&sandbox.end("a")),
        "The writer still needs a header.",
        "job: Import orders"
    );

    sandbox.edit_turn("a", "yes, do it", ("src/cart.py", 1), "The header is written.");
    assert_has!(intent(&sandbox.end("a")), FINISHED);
}

#[test]
fn a_request_that_was_cut_off_a_waiting_plan_and_deferred_work_are_the_intent() {
    let sandbox = Sandbox::shop();
    let read = json!({"file_path": "src/cart.py"});
    sandbox.transcript("a").prompt(IMPORT).reply("Let me look.").call("Read", &read, None);
    assert_has!(intent(&sandbox.end("a")), "in the middle of this request: Import orders");

    let plan = json!({"plan": "# Stream the rows\nFirst, …"});
    sandbox.transcript("b").prompt("Speed up the login").call(
        "ExitPlanMode",
        &plan,
        Some("Rejected"),
    );
    assert_has!(intent(&sandbox.end("b")), "did not carry it out: Stream the rows");

    sandbox.edit_turn("c", "Add gift cards", ("src/gift.py", 1), "Added.");
    sandbox.transcript("c").prompt("Thanks. We'll do the refunds tomorrow.").reply("Fine.");
    assert_has!(intent(&sandbox.end("c")), "do the refunds tomorrow");

    let choice =
        "Two tests need the old order. Should I:\n1. Change those tests?\n2. Take the sorting out?";
    sandbox.edit_turn("d", "Sort the cart by price", ("src/sort.py", 1), choice);
    assert_has!(
        intent(&sandbox.end("d")),
        "Change those tests? Take the sorting out?",
        "no answer yet"
    );
}

#[test]
fn a_session_that_was_cut_off_as_it_committed_has_finished_its_job() {
    let sandbox = Sandbox::shop();
    let transcript = sandbox.transcript("a");
    transcript.prompt(IMPORT).call("Edit", &json!({"file_path": "/a.py"}), None);
    transcript.reply("All green. Now let me commit:").command("git status", "");
    assert_has!(intent(&sandbox.end("a")), FINISHED);
}

#[test]
fn a_to_do_that_the_agent_forgot_to_tick_off_is_not_left() {
    let sandbox = Sandbox::shop();
    let todos = json!({"todos": [{"content": "Wire up the importer", "status": "in_progress"}]});
    let transcript = sandbox.transcript("a");
    transcript.prompt(IMPORT).call("TodoWrite", &todos, None);
    transcript.call("Edit", &json!({"file_path": "/a.py"}), None).reply("Done. All tests pass.");
    assert_has!(intent(&sandbox.end("a")), FINISHED);
}

#[test]
fn what_the_user_said_in_refusing_a_call_is_a_constraint() {
    let sandbox = Sandbox::shop();
    let refusal = "The tool use was rejected. To tell you how to proceed, the user said:\nnever run the slow tests";
    sandbox.transcript("a").prompt(IMPORT).call(
        "Bash",
        &json!({"command": "make e2e"}),
        Some(refusal),
    );
    assert_has!(sandbox.end("a"), "## Constraints\n- never run the slow tests\n");
}

#[test]
fn a_one_shot_question_does_not_replace_an_unfinished_job() {
    let sandbox = Sandbox::shop();
    let unfinished = sandbox.leave_import_unfinished("a");
    sandbox.edit_turn(
        "b",
        "What does check_password return?",
        ("", 0),
        "Nothing yet.\nNext steps:\n- Return a flag",
    );
    assert_eq!(sandbox.end("b"), unfinished);
    assert_has!(sandbox.read(".ai/handoffs/b.md"), "What does check_password return?");

    sandbox.edit_turn("c", "Fix a typo", ("src/cart.py", 1), "Fixed.");
    assert_has!(sandbox.end("c"), FINISHED, "other work unfinished; see .ai/handoffs/a.md");
}

#[test]
fn a_session_that_continues_a_job_keeps_its_request_and_rules() {
    let sandbox = Sandbox::shop();
    sandbox.edit_turn("a", "Keep the old column names", ("", 0), "Noted.");
    sandbox.leave_import_unfinished("a");
    sandbox.edit_turn("b", "continue", ("src/cart.py", 1), "Quantities are validated.");
    let handoff = sandbox.end("b");
    assert_has!(handoff, FINISHED, "earlier session: Import orders", "- Keep the old column names");
}

#[test]
fn each_branch_has_its_own_job_and_all_have_the_notes() {
    let sandbox = Sandbox::shop();
    sandbox.git(&["branch", "hotfix"]);
    sandbox.git(&["checkout", "-qb", "import"]);
    sandbox.write("src/orders.py", "def read_orders(): pass\n");
    sandbox.commit();
    sandbox.edit_turn("a", IMPORT, ("src/orders.py", 3), "Next: validate the quantities");
    // The window is closed only after the switch.
    sandbox.git(&["checkout", "-q", "hotfix"]);
    sandbox.end("a");
    let elsewhere = sandbox.next_brief();
    assert_has!(elsewhere, "is on the branch import, not on this one");
    assert_lacks!(elsewhere, "validate the quantities", "IR DIFF", "STALE");

    sandbox.git(&["checkout", "-q", "import"]);
    sandbox.run(&["ai-session", "--session=a"]).ok();
    sandbox.git(&["checkout", "-q", "hotfix"]);
    sandbox.edit_turn(
        "b",
        "Lock accounts after five failures",
        ("src/login.py", 1),
        "Next: send a mail",
    );
    sandbox.end("b");
    sandbox.append(".ai/handoff.md", "Staging is down\n");
    sandbox.git(&["checkout", "-q", "import"]);
    sandbox.edit_turn("c", "Where are orders read?", ("", 0), "In orders.py.");
    sandbox.end("c");

    let back = sandbox.next_brief();
    assert_has!(back, "> validate the quantities (job: Import orders", "Staging is down");
    assert_lacks!(back, "send a mail", "Where are orders read", "IR DIFF since", "STALE");
    sandbox.git(&["checkout", "-q", "hotfix"]);
    assert_has!(sandbox.next_brief(), "> send a mail", "Staging is down");
}

#[test]
fn a_job_goes_along_to_a_new_branch_and_is_not_offered_again_on_the_old_one() {
    let sandbox = Sandbox::shop();
    sandbox.write("src/cart.py", "half = True\n");
    sandbox.leave_import_unfinished("a");
    let first = sandbox.git(&["branch", "--show-current"]);
    sandbox.git(&["checkout", "-qb", "import"]);
    assert_has!(sandbox.next_brief(), "> validate the quantities");

    sandbox.edit_turn("b", "continue", ("src/cart.py", 1), "Quantities are validated.");
    sandbox.commit();
    sandbox.end("b");
    sandbox.git(&["checkout", "-q", first.trim()]);
    assert_lacks!(sandbox.next_brief(), "validate the quantities");
}

#[test]
fn a_goodbye_or_a_reminder_to_commit_is_no_step_and_the_shell_can_finish_one() {
    let sandbox = Sandbox::shop();
    let request = "Go ahead and remove the exporter. The due date should default to tomorrow.";
    sandbox.edit_turn("a", request, ("src/cart.py", 3), "The writer still needs a header.");
    let transcript = sandbox.transcript("a");
    transcript.prompt("yes").command("sed -i 1ih out.csv", "");
    transcript.reply("All done. You still need to commit these changes.");
    transcript.prompt("Great, we'll talk tomorrow").reply("Bye.");
    transcript.prompt("Danke, tschüss").reply("Gern! Kann ich noch helfen?");
    let handoff = sandbox.end("a");
    assert_has!(intent(&handoff), FINISHED);
    assert_has!(handoff, &format!("Main request (done): {request}"));
}

#[test]
fn no_piece_of_a_key_survives_the_choice_of_sentences() {
    let sandbox = Sandbox::shop();
    let line = "MIIEvQ/IBADAN+Bgkqhki/G9w0BAQ+EFAASCB/KcwggSj+AgEAAoIB/AQC7VJTU";
    let key = format!("-----BEGIN PRIVATE KEY-----\n{line}\n{line}\n-----END PRIVATE KEY-----");
    sandbox.edit_turn(
        "a",
        &format!("Never log\n{key}"),
        ("a.py", 1),
        &format!("Next steps:\n- Store\n{key}"),
    );
    assert_lacks!(sandbox.end("a"), "IBADAN");
}
