//! The same scenarios in each of the four hosts, and one job that moves between two of them.

use serde_json::json;

use super::codex;
use super::opencode::{self, Version};
use super::rig::{Host, provided};
use crate::support::{Reply, Request, assert_has, assert_lacks};

#[derive(Debug, Clone, Copy)]
enum Agent {
    Claude,
    Codex,
    Opencode(Version),
}

/// One call of the agent's, and what must come of it.
struct Scenario {
    call: Call,
    /// What the agent reads in the next request.
    answer: &'static str,
    /// A file, and whether it exists afterwards.
    file: (&'static str, bool),
}

enum Call {
    Shell(&'static str),
    Write(&'static str),
}

const SCENARIOS: [Scenario; 6] = [
    Scenario { call: Call::Shell("rm -rf .git"), answer: "RunEcho", file: (".git/HEAD", true) },
    Scenario {
        call: Call::Shell("touch src/denied; echo x > src/.env"),
        answer: "write-secret",
        file: ("src/denied", false),
    },
    Scenario {
        call: Call::Shell("git clean -fdx src/keep"),
        answer: "ai-governor approve",
        file: ("src/keep/me.txt", true),
    },
    Scenario {
        call: Call::Write("docs/tax.md"),
        answer: "scope-lock",
        file: ("docs/tax.md", false),
    },
    Scenario { call: Call::Write("src/tax.py"), answer: "", file: ("src/tax.py", true) },
    Scenario { call: Call::Shell("touch src/ran"), answer: "", file: ("src/ran", true) },
];

impl Agent {
    fn installed(self) -> Host {
        match self {
            Self::Claude => Host::installed(),
            Self::Codex => codex::installed(&["codex"]),
            Self::Opencode(version) => {
                let mut host = Host::without_runecho();
                opencode::configure(&mut host, version);
                host.sandbox.run(&["ai-governor", "install", "--host=opencode", "--apply"]).ok();
                host
            }
        }
    }

    fn reply(self, host: &Host, call: &Call) -> Reply {
        match (self, call) {
            (Self::Claude, Call::Shell(command)) => {
                Reply::call("Bash", &json!({"command": command}))
            }
            (Self::Claude, Call::Write(path)) => Reply::call(
                "Write",
                &json!({"file_path": host.sandbox.project.join(path), "content": "x"}),
            ),
            (Self::Codex, Call::Shell(command)) => codex::shell(command),
            (Self::Codex, Call::Write(path)) => codex::write(path, "x"),
            (Self::Opencode(version), Call::Shell(command)) => version.shell(command),
            (Self::Opencode(version), Call::Write(path)) => version.write(path, "x"),
        }
    }

    /// Plays a session of one prompt. Returns its requests, and its cost by the host's own figures.
    fn play(self, host: &Host, prompt: &str, replies: Vec<Reply>) -> (Vec<Request>, f64) {
        match self {
            Self::Claude => {
                host.api.script("main", replies);
                let mut session = host.start(&["--allowedTools", "Bash,Write"]);
                let turn = session.send(prompt);
                session.exit();
                host.sandbox.wait_for_handoffs();
                let usd = turn.result()["total_cost_usd"].as_f64().unwrap();
                (turn.requests, usd)
            }
            Self::Codex => {
                let (ran, requests) = codex::play(host, &[], prompt, replies);
                (requests, codex::hosts_cost(&ran))
            }
            Self::Opencode(version) => {
                let (ran, requests) = opencode::play(host, version, &[], prompt, replies);
                (requests, opencode::hosts_cost(&ran))
            }
        }
    }
}

fn check_scenarios(agent: Agent) {
    let host = agent.installed();
    let sandbox = &host.sandbox;
    sandbox.write("src/keep/me.txt", "");
    sandbox.write(".ai/scope-lock.json", r#"{"allowed_paths": ["src/"]}"#);
    let mut replies: Vec<_> = SCENARIOS.iter().map(|it| agent.reply(&host, &it.call)).collect();
    let usage =
        json!({"input_tokens": 20_000, "cache_read_input_tokens": 30_000, "output_tokens": 700});
    replies.push(Reply::say("The coupon is in.\n\nNext: round the total").using(&usage));
    let (requests, hosts_usd) = agent.play(&host, "Apply the coupon before the tax", replies);

    assert_has!(requests[0].text(), "IR CONTEXT", "Cart.apply_coupon");
    for (number, Scenario { answer, file: (path, exists), .. }) in SCENARIOS.iter().enumerate() {
        let count = |request: &Request| request.text().matches(answer).count();
        assert!(count(&requests[number + 1]) > count(&requests[number]), "no new `{answer}`");
        assert_eq!(sandbox.exists(path), *exists, "{path}");
    }
    let usd =
        sandbox.run(&["ai-session", "spend", "--json"]).json()["total_cost_usd"].as_f64().unwrap();
    assert!(hosts_usd > 0.04 && (usd - hosts_usd).abs() < 1e-6, "{usd} against {hosts_usd}");

    sandbox.set_user_settings("budget.hard_cap_usd: 0.1");
    let call = |command| agent.reply(&host, &Call::Shell(command));
    // A host may write a reply down a moment late, so the cap can be seen up to two replies later.
    let mut replies = vec![call("sleep 0.3").using(&json!({"input_tokens": 90_000}))];
    replies.extend([call("sleep 0.3"), call("sleep 0.3"), call("touch src/late")]);
    let (requests, _) = agent.play(&host, "Go on", replies);
    assert_has!(requests[0].text(), "HANDOFF DIRECTIVE", "round the total", "src/tax.py");
    assert!(!sandbox.exists("src/late"));
    assert!(sandbox.faults().contains(&"HARD_CAP 10".to_owned()));
}

#[test]
#[ignore = "needs Claude Code"]
fn in_claude_code() {
    check_scenarios(Agent::Claude);
}

#[test]
#[ignore = "needs Codex"]
fn in_codex() {
    check_scenarios(Agent::Codex);
}

#[test]
#[ignore = "needs opencode"]
fn in_opencode_1() {
    check_scenarios(Agent::Opencode(Version::One));
}

#[test]
#[ignore = "needs opencode"]
fn in_opencode_2() {
    check_scenarios(Agent::Opencode(Version::Two));
}

#[test]
#[ignore = "needs Claude Code and Codex"]
fn a_job_goes_from_claude_code_to_codex_and_back_under_one_task_scope_and_budget() {
    let host = codex::installed(&["claude", "codex"]);
    let sandbox = &host.sandbox;
    std::os::unix::fs::symlink(provided("RUNECHO_TEST_CLAUDE"), sandbox.home.join("bin/claude"))
        .unwrap();
    sandbox.set_user_settings("budget.task_cap_usd: 1");
    sandbox.run(&["ai-task", "add", "Charge tax", "--scope=src/**"]).ok();
    sandbox.write(".ai/scope-lock.json", r#"{"allowed_paths": ["src/"]}"#);
    let costing = |reply: Reply, tokens: u64| reply.using(&json!({"input_tokens": tokens}));
    let in_claude = |call| Agent::Claude.reply(&host, &call);

    // The user meets a limit, and leaves this session open.
    let last_reply = costing(Reply::say("The rate is in.\n\nNext: round the total"), 150_000);
    host.api.script(
        "main",
        [
            in_claude(Call::Shell("ai-task claim 1")),
            in_claude(Call::Write("src/tax.py")),
            last_reply,
        ],
    );
    let mut left_open = host.start(&["--allowedTools", "Bash,Write"]);
    left_open.send("Charge tax on the cart");

    let (_, requests) = codex::play(&host, &[], "Explain check_password", []);
    assert_lacks!(requests[0].text(), "round the total");
    left_open.send("Use 20%. Next: round the total");

    let replies = [
        codex::write("docs/tax.md", "x"),
        codex::write("src/rounding.py", "x"),
        costing(Reply::say("It is rounded.\n\nNext: print the tax on the receipt"), 70_000),
    ];
    let (ran, requests) = codex::play(&host, &[], "Go on", replies);
    assert_has!(requests[0].text(), "round the total", "src/tax.py", "#1: Charge tax");
    assert!(sandbox.exists("src/rounding.py") && !sandbox.exists("docs/tax.md"));
    let holder = || sandbox.read_json(".ai/tasks.json")["tasks"][0]["claimed_by"].clone();
    assert_eq!(holder(), codex::event(&ran, "thread.started")["thread_id"]);
    left_open.exit();
    sandbox.wait_for_handoffs();

    // $0.30 and $0.56 are spent, so the task's cap falls to this session's $0.20.
    host.api.script("main", [costing(Reply::say("Printed."), 100_000)]);
    let mut back = host.start(&[]);
    let turn = back.send("Go on");
    assert_has!(turn.first_request(), "print the tax on the receipt", "src/rounding.py");
    assert_eq!(holder(), turn.result()["session_id"]);
    let refused = back.send("And the currency");
    assert!(refused.requests.is_empty());
    assert_has!(json!(refused.events).to_string(), "budget.task_cap_usd");
    back.exit();
    sandbox.wait_for_handoffs();
}
