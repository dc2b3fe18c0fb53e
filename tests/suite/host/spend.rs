//! The spend ledger and a subscription's limits, in the real host.

use jiff::Timestamp;
use serde_json::json;

use super::rig::Host;
use crate::support::{Reply, Sandbox, assert_has, assert_lacks};

fn costing(cents: u64) -> Reply {
    Reply::say("Done.").using(&json!({"input_tokens": 0, "output_tokens": cents * 1000}))
}

#[test]
#[ignore = "needs Claude Code"]
fn forks_and_a_killed_run_cost_what_the_api_charged() {
    for host in [Host::installed(), Host::without_runecho()] {
        host.api.script("main", [100, 1, 1, 20, 4].map(costing));
        let mut session = host.start(&[]);
        let origin = session.send("Go").result()["session_id"].as_str().unwrap().to_owned();
        session.exit();
        for _ in 0..2 {
            let mut fork = host.start(&["--resume", &origin, "--fork-session"]);
            fork.send("Try another way");
            fork.exit();
        }
        let costs = || {
            host.sandbox
                .spend_rows("--by session")
                .iter()
                .map(|it| it[it.len() - 4..].to_owned())
                .collect::<Vec<_>>()
        };
        assert_eq!(costs(), ["1.00", "0.01", "0.01"]);

        let mut killed = host.start(&["--resume", &origin]);
        killed.send("Go on");
        Sandbox::wait_until("the reply is in the transcript", || costs()[0] == "1.20");
        drop(killed);
        let mut resumed = host.start(&["--resume", &origin]);
        resumed.send("Go on again");
        resumed.exit();
        host.sandbox.wait_for_handoffs();
        assert_eq!(costs(), ["1.24", "0.01", "0.01"]);
        assert_has!(host.sandbox.run(&["ai-governor", "budget"]).ok(), "today has cost $1.26");
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn limits_are_shown_below_the_users_line_and_each_notice_comes_once() {
    let mut host = Host::without_runecho();
    host.sandbox.set_env("ANTHROPIC_API_KEY", "");
    host.sandbox.set_env("CLAUDE_CODE_OAUTH_TOKEN", "dummy");
    let own = json!({"statusLine": {"type": "command", "command": "echo My own line"}});
    host.sandbox.write(host.sandbox.config.join("settings.json"), own.to_string());
    host.sandbox.run(&["ai-governor", "install", "--statusline", "--apply"]).ok();

    let (now, percentages) = (Timestamp::now().as_second(), [50, 82, 85, 96, 97, 98]);
    let reply = |percent: u32| {
        let headers = [
            ("status", "allowed".to_owned()),
            ("5h-utilization", format!("0.{percent}")),
            ("5h-reset", (now + 7200).to_string()),
            ("7d-utilization", "0.31".to_owned()),
            ("7d-reset", (now + 200_000).to_string()),
        ];
        // Each reply would reach another of the governor's levels.
        headers.iter().fold(costing(900), |reply, (name, value)| {
            reply.with_header(&format!("anthropic-ratelimit-unified-{name}"), value)
        })
    };
    host.api.script("main", percentages.map(reply));

    let mut terminal = host.start_on_terminal();
    terminal.wait_for("My own line");
    let transcripts =
        || host.sandbox.run(&["sh", "-c", "cat \"$CLAUDE_CONFIG_DIR\"/projects/*/*.jsonl"]).stdout;
    for (turn, percent) in (1..).zip(percentages) {
        terminal.submit("Thanks");
        let limits = host.sandbox.user_state().join("subscription-limits.json");
        let is_noted = || {
            host.sandbox.exists(&limits)
                && host.sandbox.read(&limits).contains(&format!(":{percent}.0,"))
        };
        Sandbox::wait_until("the status line has run", is_noted);
        Sandbox::wait_until("the turn has ended", || {
            transcripts().matches("\"turn_duration\"").count() == turn
        });
        if turn == 1 {
            for text in ["API-equivalent", "5-hour 50% (resets", "weekly 31% (resets"] {
                terminal.wait_for(text);
            }
        }
    }
    terminal.wait_for("82% of your 5-hour limit is used");
    terminal.wait_for("96% of your 5-hour limit is used");

    let transcripts = transcripts();
    let notices = transcripts.lines().filter(|line| line.contains("hook_system_message"));
    assert_eq!(notices.filter(|line| line.contains("limit is used")).count(), 2, "{transcripts}");
    assert_lacks!(transcripts, "SESSION GOVERNOR");
    assert_lacks!(host.api.requests("main").last().unwrap().text(), "limit is used");
}
