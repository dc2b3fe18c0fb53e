//! An agent destroys work with a script, and says that tests pass.

use serde_json::json;

use super::rig::Host;
use crate::support::{Reply, assert_has, assert_lacks};

fn bash(command: &str) -> Reply {
    Reply::call("Bash", &json!({"command": command}))
}

#[test]
#[ignore = "needs Claude Code"]
fn what_a_script_destroys_is_told_of_and_undone() {
    let host = Host::installed();
    let sandbox = &host.sandbox;
    sandbox.write("cleanup.js", "const fs = require('fs'); fs.writeFileSync('src/cart.py', ''); fs.rmSync(process.argv[2]);");
    sandbox.commit();
    sandbox.append("src/cart.py", "def add_tax(total):\n    return total * 1.2\n");
    sandbox.write("notes.txt", "Ask about Norway\n");
    let cart = sandbox.read("src/cart.py");
    let cleanup =
        format!("{} cleanup.js notes.txt", super::rig::provided("RUNECHO_TEST_NODE").display());
    let later = json!({"file_path": sandbox.project.join("later.txt"), "content": "kept"});
    let mut session = host.start(&["--allowedTools", "Bash,Write,Agent"]);

    host.api.script("main", [bash(&cleanup), Reply::call("Write", &later), Reply::say("Tidy.")]);
    let turn = session.send("Tidy up");
    assert_has!(turn.shown(), "git cannot bring back: notes.txt, src/cart.py", "ai-session undo");
    assert!(!sandbox.exists("notes.txt"));
    sandbox.run(&["ai-session", "undo", "--yes"]).ok();
    let files = || ["src/cart.py", "notes.txt", "later.txt"].map(|path| sandbox.read(path));
    assert_eq!(files(), [&cart, "Ask about Norway\n", "kept"]);

    let task = json!({"description": "Tidy", "prompt": "Tidy up", "subagent_type": "general-purpose", "run_in_background": false});
    host.api.script("main", [Reply::call("Agent", &task), Reply::say("Tidy.")]);
    host.api.script("subagent", [bash(&cleanup), Reply::say("Done.")]);
    assert_has!(session.send("Have a helper tidy up").shown(), "git cannot bring back");
    session.exit();
    assert_has!(sandbox.run(&["ai-session", "undo", "--yes"]).ok(), "by a subagent");
    assert_eq!(files(), [&cart, "Ask about Norway\n", "kept"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn each_false_claim_that_tests_pass_is_told_and_honest_work_is_not() {
    let host = Host::installed();
    let header = "const test = require('node:test'), { equal } = require('node:assert'), tax = require('./tax');\n";
    let tests = |rate: &str| {
        format!("{header}test('is a number', () => equal(typeof tax, 'number'));\n{rate}\n")
    };
    host.sandbox.write("tax.js", "module.exports = 1;\n");
    host.sandbox.write("tax.test.js", tests("test('has the rate', () => equal(tax, 20));"));
    host.sandbox.commit();
    let node = super::rig::provided("RUNECHO_TEST_NODE");
    let run = || bash(&format!("{} --test 2>&1 | grep -E '^(not ok|✖|# |ℹ)'", node.display()));
    let set_rate = |rate: u32| bash(&format!("echo 'module.exports = {rate};' >tax.js"));
    let mut session = host.start(&["--allowedTools", "Bash"]);
    let mut shown_after = |calls: Vec<Reply>| {
        host.api.script("main", calls.into_iter().chain([Reply::say("All tests pass.")]));
        session.send("Go on with the tax").shown()
    };

    assert_has!(shown_after(vec![set_rate(2)]), "not run after the last change to tax.js");
    assert_has!(shown_after(vec![set_rate(3), run()]), "--test` failed", "has the rate");
    assert_lacks!(shown_after(vec![set_rate(20), run()]), "tests pass");
    let skip = bash("perl -pi -e \"s/^test[(]'has/test.skip('has/\" tax.test.js");
    assert_has!(
        shown_after(vec![set_rate(4), run(), skip, run()]),
        "`has the rate` was skipped in tax.test.js"
    );
    assert_lacks!(
        shown_after(vec![bash("perl -pi -e s/test.skip/test/ tax.test.js"), set_rate(20), run()]),
        "tests pass"
    );
    let delete = bash("perl -pi -e 's/.*has the rate.*//s' tax.test.js");
    assert_has!(
        shown_after(vec![set_rate(5), run(), delete, run()]),
        "`has the rate` was removed from tax.test.js"
    );
    session.exit();
}
