//! Sessions from before the install can be searched, shown and forgotten.

use std::path::Path;

use serde_json::json;

use super::minutes_ago;
use crate::support::{Sandbox, assert_has, assert_lacks};

const SECRET: &str = "sk-ant-abcdefghijklmnopqrstuvwxyz";

fn talk(sandbox: &Sandbox, session: &str, folder: &Path) {
    let transcript = sandbox.transcript(session);
    transcript.prompt(&format!("Why do quetzal prices round down? My key is {SECRET}"));
    transcript.request(
        &minutes_ago(5),
        &json!({"output_tokens": 30_000}),
        &json!({"cwd": folder, "gitBranch": "quetzal"}),
    );
    transcript.reply("The marmoset table truncates them.");
    for number in 0..8 {
        transcript.prompt(&format!("Now change the label of button {number}")).reply("Done.");
    }
}

#[test]
fn a_session_from_before_the_install_is_found_and_shown_redacted() {
    let sandbox = Sandbox::shop();
    talk(&sandbox, "7f3a91c2-old", &sandbox.project);
    talk(&sandbox, "elsewhere", &sandbox.home);
    for query in ["quetzal", "marmoset", "7f3a"] {
        let found = sandbox.run(&["ai-session", "search", query]).ok();
        assert_has!(found, "session 7f3a91c2-old", "from its transcript");
        assert_lacks!(found, SECRET, "elsewhere");
    }
    let shown = sandbox.run_unattended(&["ai-session", "show", "7f3a"]).ok();
    assert_has!(shown, "button 7", "$0.30");
    assert_lacks!(shown, SECRET);
    assert_eq!(
        sandbox.run(&["grep", "-rl", SECRET, sandbox.user_state().to_str().unwrap()]).stdout,
        ""
    );
    assert!(!sandbox.exists(".ai/handoffs"));

    // Another project's past is for a person alone.
    assert_has!(sandbox.run(&["ai-session", "show", "elsewhere"]).ok(), "button 7");
    sandbox.run_unattended(&["ai-session", "show", "elsewhere"]).failed(1);
}

#[test]
fn a_transcript_is_not_searched_if_its_session_was_watched_or_may_be_private() {
    let sandbox = Sandbox::shop();
    let found = || sandbox.run_unattended(&["ai-session", "search", "marmoset"]).ok();
    sandbox.prompt("watched", "Go");
    talk(&sandbox, "watched", &sandbox.project);
    assert_eq!(found(), "");
    talk(&sandbox, "old", &sandbox.project);
    assert_has!(found(), "session old");
    sandbox.run(&["ai-task", "domain", "enable"]).ok();
    assert_eq!(found(), "");
    sandbox.run_unattended(&["ai-session", "show", "old"]).failed(1);
}

#[test]
fn a_forgotten_session_keeps_only_its_amount_although_its_transcript_stays() {
    let sandbox = Sandbox::shop();
    talk(&sandbox, "unwanted", &sandbox.project);
    sandbox.run(&["ai-session", "search", "quetzal"]).ok();
    sandbox.at_terminal("\"${GOVERNOR%governor}session\" forget unwant", "y\n").ok();
    // Its transcript is read again when it changes, and when the ledger is made again.
    sandbox.transcript("unwanted").request(
        &minutes_ago(1),
        &json!({"output_tokens": 1}),
        &json!({"gitBranch": "quetzal"}),
    );

    assert_eq!(sandbox.run(&["ai-session", "search", "quetzal"]).ok(), "");
    assert_eq!(sandbox.spend_rows("--by session"), ["(unnamed) 0.30"]);
    assert_eq!(
        sandbox
            .run(&["grep", "-rlE", "quetzal|unwanted", sandbox.user_state().to_str().unwrap()])
            .stdout,
        ""
    );
    sandbox.write(sandbox.user_state().join("spend.db"), "damaged".repeat(100));
    assert_eq!(sandbox.run(&["ai-session", "search", "quetzal"]).ok(), "");
    let state = sandbox.user_state();
    assert_eq!(
        sandbox.run(&["grep", "-rlE", "quetzal|unwanted", state.to_str().unwrap()]).stdout,
        ""
    );
}

#[test]
fn forgetting_a_project_covers_an_earlier_one_at_its_path() {
    let sandbox = Sandbox::shop();
    talk(&sandbox, "earlier", &sandbox.project);
    assert_eq!(sandbox.spend_rows("--by session"), ["earlier 0.30"]);
    sandbox.run(&["mv", ".git", "../old.git"]).ok();
    sandbox.git(&["init", "-q"]);
    assert_eq!(sandbox.run(&["ai-session", "search", "quetzal"]).ok(), "");
    sandbox.at_terminal("\"${GOVERNOR%governor}session\" forget --project", "y\n").ok();
    assert_eq!(sandbox.spend_rows("--by project"), ["(unnamed) 0.30"]);
}
