//! Lean mode, under `-p` and on a terminal.

use std::time::Duration;

use jiff::{Timestamp, ToSpan};
use regex_lite::Regex;
use serde_json::json;

use super::rig::{Host, Turn};
use crate::support::{Reply, Request, Sandbox, assert_has, assert_lacks};

pub(super) const TITLE: &str = "Add sales tax";
pub(super) const CONSTRAINT: &str = "Never touch the payment module.";
const ALLOWED: [&str; 2] = ["--allowedTools", "Bash,Write"];

impl Host {
    /// A host with RunEcho and the user's `settings`, in a project that has a contract.
    pub(super) fn with_contract(settings: &str) -> Self {
        let host = Self::without_runecho();
        host.sandbox.set_user_settings(settings);
        host.sandbox.run(&["ai-governor", "install", "--apply"]).ok();
        host.sandbox.write(".ai/CONTRACT.yaml", format!("title: {TITLE}\nscope: [src/]\n"));
        host.sandbox.run(&["ai-task", "sync"]).ok();
        host.sandbox.commit();
        host.api.summarise_as("Some work was done.");
        host
    }

    fn lean() -> Self {
        Self::with_contract("lean.enabled: true")
    }

    fn doctor(&self) -> String {
        self.sandbox.run(&["ai-governor", "doctor"]).stdout
    }

    /// Returns the id of a session with a large context, whose last request was made two hours ago.
    fn cold_session(&self) -> String {
        self.api.script("main", [say(20), say(150)]);
        let mut session = self.start(&[]);
        session.send(&format!("Add the tax table. {CONSTRAINT}"));
        let id = session.send("Go on").result()["session_id"].as_str().unwrap().to_owned();
        session.exit();
        self.sandbox.wait_for_handoffs();
        let find = format!("find \"$CLAUDE_CONFIG_DIR\"/projects -name {id}.jsonl");
        let path = self.sandbox.run(&["sh", "-c", &find]).ok().trim().to_owned();
        let earlier = |time: &regex_lite::Captures<'_>| {
            format!("\"timestamp\":\"{:.3}\"", time[1].parse::<Timestamp>().unwrap() - 2.hours())
        };
        let times = Regex::new(r#""timestamp":"([^"]+)""#).unwrap();
        self.sandbox.write(&path, &*times.replace_all(&self.sandbox.read(&path), earlier));
        id
    }
}

/// A reply to a context of this many thousand tokens.
fn sized(reply: Reply, size: u64) -> Reply {
    reply.using(&json!({"cache_read_input_tokens": size * 1000}))
}

fn say(size: u64) -> Reply {
    sized(Reply::say("That part is written."), size)
}

fn run(command: &str, size: u64) -> Reply {
    sized(Reply::call("Bash", &json!({"command": command})), size)
}

/// Returns a dot for each request of `turn`, and a `C` for each compaction.
fn shape(turn: &Turn) -> String {
    turn.requests.iter().map(|it| if it.asks_for_summary() { 'C' } else { '.' }).collect()
}

fn has_long_cache(request: &Request) -> bool {
    request.body.to_string().contains(r#""ttl":"1h""#)
}

#[test]
#[ignore = "needs Claude Code"]
fn it_compacts_between_turns_and_only_later_within_one_and_the_job_comes_through() {
    let host = Host::lean();
    let file = json!({"file_path": host.sandbox.project.join("src/tax.py"), "content": "RATE = 1"});
    let write = sized(Reply::call("Write", &file), 20);
    host.api.script("main", [write, run("true", 110), say(120)]);
    host.api.script("main", [run("true", 30), run("true", 155), run("true", 165), say(30)]);
    let mut session = host.start(&ALLOWED);

    assert_eq!(shape(&session.send(&format!("Add the tax table. {CONSTRAINT}"))), "...");
    let second = session.send("Now round it to cents");
    assert_eq!(shape(&second), "C...C.");
    for request in [&second.requests[1], &second.requests[5]] {
        assert_has!(request.text(), "Some work was done", "round it to cents", "> src/tax.py");
        assert_has!(request.text(), &format!("> Job: {TITLE}"), "> Scope: src/");
        assert_has!(request.text(), &format!("> {CONSTRAINT}"));
    }
    assert_eq!(shape(&session.send("Thanks")), ".");
    let id = second.result()["session_id"].as_str().unwrap();
    session.exit();
    host.sandbox.wait_for_handoffs();

    assert_has!(host.sandbox.run(&["ai-session", "show", id]).ok(), "compacted 2 times, which");
    assert_has!(host.doctor(), "is in force: the last session loaded the module");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_commit_and_a_finished_task_are_breaks_within_a_turn() {
    let host = Host::lean();
    host.sandbox.git(&["config", "user.name", "test"]);
    host.sandbox.git(&["config", "user.email", "test@example.com"]);
    // The first has nothing to commit, and fails.
    let commit = |flags| run(&format!("git commit {flags} -m 'Add tax'"), 110);
    host.api.script("main", [run("true", 20), commit(""), commit("--allow-empty")]);
    host.api.script("main", [run("true", 30), run("ai-task update 1 done", 110), say(30)]);
    assert_eq!(shape(&host.start(&ALLOWED).send("Add the tax")), "...C..C.");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_compaction_that_had_no_effect_is_not_repeated() {
    let host = Host::lean();
    host.api.script("main", [say(20), say(170), run("true", 170), say(175), say(215), say(30)]);
    let mut session = host.start(&ALLOWED);
    let shapes = ["One", "Two", "Three", "Four", "Five"].map(|it| shape(&session.send(it)));
    assert_eq!(shapes, [".", ".", "C..", ".", "C."]);
}

#[test]
#[ignore = "needs Claude Code"]
fn it_is_off_by_default_and_a_smaller_window_of_the_users_holds() {
    let shapes = |host: Host, shell: &str, flags: &[&str]| {
        host.api.script("main", [say(20), run("true", 90), say(170), say(30)]);
        let mut session = host.start_after(shell, &[&ALLOWED, flags].concat());
        let shapes = ["One", "Two", "Three"].map(|it| shape(&session.send(it))).join(" ");
        (shapes, host.sandbox.spend("")["receipt"]["compactions"].as_u64().unwrap_or(0))
    };
    let (never, by_the_user) = ((". .. .".to_owned(), 0), (". .C. C.".to_owned(), 0));
    assert_eq!(shapes(Host::with_contract(""), "", &[]), never);
    assert_eq!(shapes(Host::lean(), "export RUNECHO_OFF=1", &[]), never);
    let own_window = "export CLAUDE_CODE_AUTO_COMPACT_WINDOW=110000";
    assert_eq!(shapes(Host::lean(), own_window, &[]), by_the_user);
    assert_eq!(shapes(Host::lean(), "", &["--autocompact", "110000"]), by_the_user);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_large_first_prompt_is_compacted_and_a_subagent_is_not() {
    let host = Host::lean();
    let task =
        json!({"description": "Survey", "prompt": "Survey the cart", "run_in_background": false});
    host.api.script("main", [run("true", 110), say(112), sized(Reply::call("Agent", &task), 30)]);
    host.api.script("subagent", [run("true", 20), run("true", 170), say(175)]);
    let mut session = host.start(&ALLOWED);
    assert_eq!(["One", "Two"].map(|it| shape(&session.send(it))), ["..", "C.."]);
    let subagents = host.api.requests("subagent");
    assert!(subagents.len() == 3 && !subagents.iter().any(Request::asks_for_summary));
}

#[test]
#[ignore = "needs Claude Code"]
fn without_the_module_the_hosts_setting_compacts_and_doctor_says_so() {
    let host = Host::lean();
    host.sandbox.write(host.sandbox.config.join("skills/runecho-lean/hooks/hooks.json"), "{}");
    host.api.script("main", [say(20), say(120), run("true", 165), say(30)]);
    let mut session = host.start(&ALLOWED);
    let turns = [CONSTRAINT, "Two", "Three"].map(|it| session.send(it));
    assert_eq!(turns.each_ref().map(shape), [".", ".", ".C."]);
    assert_has!(turns[2].last_request(), TITLE, CONSTRAINT);
    assert_eq!(host.sandbox.spend("")["receipt"]["compactions"], 1);
    assert_has!(host.doctor(), "did not load the module, so it falls back to", "160k tokens");
}

#[test]
#[ignore = "needs Claude Code"]
fn the_long_cache_is_asked_for_only_with_a_key_and_pauses_that_it_pays_for() {
    let asks = |pause_minutes, prepare: fn(&mut Host)| {
        let mut host = Host::lean();
        prepare(&mut host);
        host.sandbox.transcript("past").turns_with_pauses(pause_minutes);
        let resets_at = (Timestamp::now().as_second() + 7200).to_string();
        let limits = [("status", "allowed"), ("5h-utilization", "0.1"), ("5h-reset", &resets_at)];
        let with_limits = |reply: Reply, (name, value)| {
            reply.with_header(&format!("anthropic-ratelimit-unified-{name}"), value)
        };
        host.api.script("main", [limits.into_iter().fold(say(20), with_limits)]);
        let mut session = host.start(&[]);
        session.send("One");
        host.sandbox.wait_for_job("UpdateSpending");
        let turn = session.send("Two");
        session.exit();
        let receipt = &host.sandbox.spend("")["receipt"];
        (has_long_cache(&turn.requests[0]), receipt["long_cache"] == true)
    };
    assert_eq!(asks(20, |_| ()), (true, true));
    assert_eq!(asks(1, |_| ()), (false, false));
    let choose = |host: &mut Host| host.sandbox.set_env("CLAUDE_CODE_PROMPT_CACHE_TTL", "5m");
    assert_eq!(asks(20, choose), (false, false));
    let subscribe = |host: &mut Host| {
        host.sandbox.set_env("ANTHROPIC_API_KEY", "");
        host.sandbox.set_env("CLAUDE_CODE_OAUTH_TOKEN", "dummy");
    };
    assert!(!asks(20, subscribe).1);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_large_context_is_compacted_while_the_user_is_away_and_their_draft_stays() {
    let host = Host::with_contract("lean: {enabled: true, idle_seconds: 2}");
    host.api.script("main", [run("true", 20), say(120)]);
    let mut terminal = host.start_on_terminal_with("--permission-mode default --allowedTools Bash");
    terminal.wait_for("Sonnet");
    terminal.submit(&format!("Add the tax table. {CONSTRAINT}"));
    terminal.wait_for("That part is written");
    terminal.press("Now round");
    terminal.wait_for("compacted 120k tokens during this pause");

    terminal.submit(" it to cents");
    Sandbox::wait_until("the prompt is sent", || host.api.requests("main").len() == 4);
    let requests = host.api.requests("main");
    assert!(requests[2].asks_for_summary());
    assert_has!(requests[3].text(), "Now round it to cents", TITLE, CONSTRAINT);
    assert_eq!(host.sandbox.spend("")["receipt"]["idle_compactions"], 1);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_prompt_to_a_cold_context_can_go_to_a_fresh_session_with_the_handoff() {
    let host = Host::lean();
    let id = host.cold_session();
    let mut terminal = host.start_on_terminal_with(&format!("--resume {id}"));
    terminal.wait_for("That part is written");
    terminal.submit("Now round it to cents");
    terminal.wait_for("sends 150k tokens again, for about $0.38");
    terminal.wait_for("Start afresh with the handoff");
    for key in ["\x1b[B", "\r"] {
        std::thread::sleep(Duration::from_millis(500));
        terminal.press(key);
    }
    terminal.wait_for("this is a fresh session");
    assert_eq!(host.api.requests("main").len(), 2);

    terminal.submit("");
    Sandbox::wait_until("the prompt is sent", || host.api.requests("main").len() == 3);
    let request = host.api.requests("main")[2].text();
    assert_has!(request, "Now round it to cents", "HANDOFF", CONSTRAINT);
    assert_lacks!(request, "\"role\":\"assistant\"");
}

#[test]
#[ignore = "needs Claude Code"]
fn with_nobody_to_ask_a_prompt_to_a_cold_context_is_sent_and_its_cost_is_said() {
    let host = Host::lean();
    let id = host.cold_session();
    let turn = host.start(&["--resume", &id]).send("Now round it to cents");
    assert_has!(turn.shown(), "sends 150k tokens again");
    assert_has!(turn.last_request(), "Now round it to cents");
}
