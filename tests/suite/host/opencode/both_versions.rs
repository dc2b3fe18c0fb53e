//! What the plugin does in both versions of opencode, by different means.

use serde_json::json;

use super::{Version, installed, play};
use crate::support::{Reply, Request, assert_has, assert_lacks};

/// Runs each of these functions as a test of each version.
macro_rules! in_both_versions {
    ($($scenario:ident),* $(,)?) => {$(
        mod $scenario {
            #[test]
            #[ignore = "needs opencode"]
            fn in_version_1() {
                super::$scenario(super::Version::One);
            }

            #[test]
            #[ignore = "needs opencode"]
            fn in_version_2() {
                super::$scenario(super::Version::Two);
            }
        }
    )*};
}

in_both_versions![
    models_are_routed_and_the_job_survives_a_compaction,
    the_driver_keeps_a_loop_going_and_doctor_sees_a_broken_plugin,
    a_loss_is_undone_and_a_false_claim_about_the_tests_is_told,
];

fn models_are_routed_and_the_job_survives_a_compaction(version: Version) {
    let host = installed(version);
    host.sandbox.set_user_settings("routing.mode: steer\ngovernor.enabled: false\nmodels: {mock: {haiku: [gone, small], opus: [big]}}");
    let models = |requests: &[Request]| {
        requests.iter().map(|it| it.body["model"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let (_, requests) = play(&host, version, &[], "Where is check_password defined?", []);
    assert_eq!(models(&requests), ["small"]);

    let sized = |reply: Reply, tokens: u64| reply.using(&json!({"input_tokens": tokens}));
    let mut replies =
        vec![version.subagent("explorer", "Find the cart"), Reply::say("It is in src.")];
    let nearly_full = if version == Version::One { 180_000 } else { 160_000 };
    replies.extend([
        sized(version.shell("true"), nearly_full),
        sized(version.shell("true"), nearly_full + 1000),
        sized(version.write(".ai/task-core.md", "GOAL: one ledger for each tenant"), 195_000),
    ]);
    if version == Version::Two {
        // Its request for a summary has tools, so the scripted API takes it for the main thread's.
        replies.push(Reply::say("## Objective\nBilling"));
    }
    let prompt = "Design the architecture for multi-tenant billing, and weigh the trade-offs";
    let (_, requests) = play(&host, version, &["--continue"], prompt, replies);
    assert_eq!(models(&requests[..3]), ["big", "small", "big"]);
    assert_lacks!(requests[1].body["tools"].to_string(), r#""name":"write""#);
    assert_has!(requests[4].text(), "WINDOW_PRESSURE");
    let for_summary = match version {
        Version::One => host.api.requests("side").pop().unwrap(),
        Version::Two => requests[5].clone(),
    };
    assert_has!(for_summary.body.to_string(), "In the summary, keep");
    assert_has!(
        requests.last().unwrap().body["system"].to_string(),
        "TASK CORE (your own note",
        "one ledger for each tenant"
    );
}

fn the_driver_keeps_a_loop_going_and_doctor_sees_a_broken_plugin(version: Version) {
    let host = installed(version);
    host.api.script("main", [version.shell("ai-pipeline loop start 5"), Reply::say("Started.")]);
    let drive = ["ai-pipeline", "loop", "drive", "5", "--"];
    host.sandbox.run(&[&drive, version.run_flags()].concat()).ok();
    let requests = host.api.requests("main");
    assert_has!(requests[0].text(), "if any: 5", "ai-pipeline loop start");
    assert_has!(requests.last().unwrap().text().to_lowercase(), "iteration 2 of 5");
    assert_eq!(host.sandbox.log("loop-runs.jsonl")[0]["ending"], "stall");

    let plugin = host.sandbox.home.join(".config/opencode/plugins/runecho.js");
    host.sandbox.append(plugin, "throw new Error();");
    assert_has!(
        host.sandbox.run(&["ai-governor", "doctor"]).failed(1),
        "opencode starts without it"
    );
}

fn a_loss_is_undone_and_a_false_claim_about_the_tests_is_told(version: Version) {
    let host = installed(version);
    let sandbox = &host.sandbox;
    host.write_notes_and_scripts();
    let (test, claim) = (|| version.shell("./test.sh | tail -1"), || Reply::say("All tests pass."));

    let (ran, _) = play(&host, version, &[], "Tidy up", [version.shell("./tidy"), test(), claim()]);
    assert_has!(ran.stderr, "git cannot bring back: notes.txt", "`test.sh` failed: 1 failed");
    sandbox.run(&["ai-session", "undo", "--yes"]).ok();
    assert_eq!(sandbox.read("notes.txt"), "Ask about Norway\n");

    let fix = version.shell("echo 'TAX = 20' >>src/cart.py");
    assert_lacks!(
        play(&host, version, &[], "Add the tax", [fix, test(), claim()]).0.stderr,
        "tests pass"
    );
    assert_has!(sandbox.read(".ai/handoff.md"), "`test.sh` passed, and no code was changed");
}
