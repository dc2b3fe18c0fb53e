//! The result cache, for compiled context and for model calls.

use crate::support::{Reply, Sandbox, ScriptedApi, assert_has};

#[test]
fn a_brief_is_reused_until_any_of_its_inputs_changes() {
    let sandbox = Sandbox::shop();
    sandbox.set_user_settings("index.enabled: false");
    sandbox.run(&["ai-task", "add", "Tax", "--verify=false"]).ok();
    let compile =
        |flag: &str| sandbox.run(&["ai-context", "--json", "--prompt=coupon", flag]).json();
    let usual = || compile("--budget=4000");
    let changes: [(&str, &dyn Fn()); 7] = [
        ("code", &|| sandbox.append("src/cart.py", "def drop_coupon(): pass\n")),
        ("contract", &|| sandbox.write(".ai/CONTRACT.yaml", "title: Tax\nscope: [src]\n")),
        ("handoff", &|| sandbox.write(".ai/handoff.md", "## Notes\nMind the cents\n")),
        ("ledger", &|| _ = sandbox.run(&["ai-task", "add", "More"])),
        ("verify result", &|| _ = sandbox.run(&["ai-task", "verify", "1"])),
        ("another file", &|| sandbox.write("notes.txt", "")),
        ("commit", &|| sandbox.commit()),
    ];
    for (input, change) in changes {
        let [before, again] = [usual(), usual()];
        assert!(
            again["cached"] == true && again["context"] == before["context"],
            "before a change of {input}"
        );
        change();
        let after = usual();
        assert!(after["cached"] == false && after["context"] != before["context"], "{input}");
    }
    assert_eq!(
        [&compile("--no-cache")["cached"], &compile("--budget=50")["cached"]],
        [false, false]
    );
}

#[test]
fn the_same_handoff_is_narrated_once() {
    let (mut sandbox, api) = (Sandbox::shop(), ScriptedApi::start());
    sandbox.set_env("RUNECHO_API_URL", &api.url);
    sandbox.set_env("RUNECHO_CLASSIFIER_KEY", "dummy");
    api.script("side", vec![Reply::say(r#"{"intent": "Round the total"}"#); 3]);
    sandbox.transcript("a").prompt("Add sales tax").reply("Added.");
    let calls_after = |flags: &[&str]| {
        sandbox.run(&[&["ai-session", "--session=a"], flags].concat()).ok();
        assert_has!(sandbox.read(".ai/handoff.md"), "Round the total");
        api.requests("side").len()
    };
    assert_eq!(calls_after(&[]), 1);
    // The handoff has the time in it, which is no reason to ask again.
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert_eq!([calls_after(&[]), calls_after(&["--no-cache"])], [1, 2]);
    sandbox.transcript("a").prompt("Round the sales tax");
    assert_eq!(calls_after(&[]), 3);
}
