//! Codex's files and payloads, without the host.

use std::fs;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, assert_has, assert_lacks, checkout, run};

const DAY: &str = ".codex/sessions/2026/12/29";
const CAPTURED: &str = "01a2c269-36b5-7561-9198-9faa4416ad0c";
/// Ids that are in the order of their time, on that day.
const IDS: [&str; 4] = [
    "01a2c269-0000-7000-8000-000000000000",
    "01a2c269-0001-7000-8000-000000000000",
    "01a2c269-0002-7000-8000-000000000000",
    "01a2c269-0003-7000-8000-000000000000",
];

fn line(kind: &str, payload: &Value) -> Value {
    json!({"timestamp": Timestamp::now(), "type": kind, "payload": payload})
}

fn event(payload: &Value) -> Value {
    line("event_msg", payload)
}

fn write_rollout(sandbox: &Sandbox, id: &str, lines: &[Value]) -> PathBuf {
    let path = sandbox.home.join(format!("{DAY}/rollout-2026-12-29T15-26-30-{id}.jsonl"));
    sandbox.write(
        &path,
        lines.iter().flat_map(|line| [line.to_string(), "\n".into()]).collect::<String>(),
    );
    path
}

/// The running totals of a host of early 2026, after a request of 100,000 tokens with 80,000 cached.
fn totals_after(requests: u64, limits: &Value) -> Value {
    let counts = |n: u64| json!({"input_tokens": n * 100_000, "cached_input_tokens": n * 80_000, "output_tokens": n * 2000});
    let info = json!({"total_token_usage": counts(requests), "last_token_usage": counts(1)});
    event(&json!({"type": "token_count", "info": info, "rate_limits": limits}))
}

pub(crate) fn hook(sandbox: &Sandbox, name: &str, payload: &Value) -> Ran {
    let mut command = sandbox.command(sandbox.home.join(".codex/hooks/runecho.sh"));
    run(command.arg(name), payload.to_string())
}

pub(crate) fn install(sandbox: &Sandbox) -> Ran {
    sandbox.run(&["ai-governor", "install", "--host", "codex", "--apply"])
}

#[test]
fn a_captured_session_costs_what_its_records_say_with_its_subagent_and_its_summary() {
    let sandbox = Sandbox::shop();
    for file in fs::read_dir(checkout("tests/fixtures/codex")).unwrap().flatten() {
        let text = fs::read_to_string(file.path()).unwrap();
        let text = text.replace("/home/dev/project", sandbox.project.to_str().unwrap());
        sandbox.write(sandbox.home.join(DAY).join(file.file_name()), text);
    }
    let rollout = sandbox.home.join(format!("{DAY}/rollout-2026-12-29T15-26-44-{CAPTURED}.jsonl"));
    let session = 56_800.0 * 8.0 + 98_800.0 * 0.4 + 12_500.0 * 10.0 + 1280.0 * 40.0;
    let subagent = 9300.0 * 0.1 + 8900.0 * 0.01 + 20.0 * 0.5;
    for args in [
        &["spend", "--since=2026-12-01", "--until=2026-12-31"][..],
        &["cost", rollout.to_str().unwrap()],
    ] {
        let report = sandbox.run(&[&["ai-session"], args, &["--json"]].concat()).json();
        let usd = report["total_cost_usd"].as_f64().unwrap();
        assert!((usd - (session + subagent) / 1e6).abs() < 1e-9, "{report:#}");
        assert_eq!(report["estimated"], false);
    }
    assert_has!(sandbox.run(&["ai-session", "search", "login"]).ok(), "Fix the login test");
    assert_has!(sandbox.run(&["ai-session", "show", CAPTURED]).ok(), "auth.py");
}

#[test]
fn old_totals_count_once_though_they_repeat_and_a_subagent_copies_them() {
    let sandbox = Sandbox::shop();
    let [parent, turn, child, childs_turn] = IDS;
    let none = &Value::Null;
    let history = [
        line("session_meta", &json!({"id": parent, "cwd": sandbox.project, "source": "cli"})),
        line("turn_context", &json!({"turn_id": turn, "model": "gpt-5.4"})),
        event(&json!({"type": "user_message", "message": "Fix the coupon"})),
        event(&json!({"type": "token_count", "info": null})),
        totals_after(1, none),
        totals_after(1, none),
        totals_after(2, none),
    ];
    let fast = json!({"model": "gpt-5.4", "service_tier": "priority"});
    let fast = event(&json!({"type": "thread_settings_applied", "thread_settings": fast}));
    write_rollout(&sandbox, parent, &[&history[..], &[fast, totals_after(3, none)]].concat());
    let source = json!({"subagent": {"thread_spawn": {"parent_thread_id": parent, "agent_role": "explorer"}}});
    let heading =
        line("session_meta", &json!({"id": child, "forked_from_id": parent, "source": source}));
    let own_turn = line("turn_context", &json!({"turn_id": childs_turn, "model": "gpt-5.4"}));
    let own = [own_turn, totals_after(2, none), totals_after(3, none)];
    write_rollout(&sandbox, child, &[&[heading], &history[..], &own].concat());

    // Each request costs $0.10, and twice that when it is fast.
    let spend = sandbox.run(&["ai-session", "spend", "--json"]).json();
    assert!((spend["total_cost_usd"].as_f64().unwrap() - 0.5).abs() < 1e-9, "{spend:#}");
    assert_eq!(spend["sessions"], 1);

    sandbox.set_user_settings("budget.daily_cap_usd: 5");
    let budget = || sandbox.run(&["ai-governor", "budget"]).ok();
    assert_lacks!(budget(), "$0.50");
    install(&sandbox).ok();
    assert_has!(budget(), "$0.50");
}

#[test]
fn a_limit_that_is_near_is_told_once_with_the_host_that_could_go_on() {
    let mut sandbox = Sandbox::shop();
    sandbox.confine_path(Some("/bin/sh".as_ref()));
    install(&sandbox).ok();
    let resets_at = (Timestamp::now() + SignedDuration::from_hours(1)).as_second();
    let prompt_at = |percent: u64| {
        let primary =
            json!({"used_percent": percent, "window_minutes": 300, "resets_at": resets_at});
        let heading = line("session_meta", &json!({"id": IDS[0]}));
        let turn = line("turn_context", &json!({"model": "gpt-5.4"}));
        let path = write_rollout(
            &sandbox,
            IDS[0],
            &[heading, turn, totals_after(1, &json!({"primary": primary}))],
        );
        let payload =
            json!({"session_id": IDS[0], "transcript_path": path, "prompt": "Fix the coupon"});
        hook(&sandbox, "session-governor", &payload).ok()
    };
    assert_lacks!(prompt_at(79), "limit");
    let alone = prompt_at(81);
    assert_has!(alone, "81% of your 5-hour limit");
    assert_lacks!(alone, "can go on");
    assert_lacks!(prompt_at(90), "limit");
    sandbox.run(&["ai-governor", "install", "--apply"]).ok();
    assert_has!(prompt_at(96), "96% of your 5-hour limit", "The job can go on in Claude Code");

    assert_has!(sandbox.run(&["ai-session", "spend"]).ok(), "Limit in Codex: 5-hour 96%");
    // Claude Code has another subscription.
    assert_lacks!(sandbox.prompt("other", "Fix the login").stdout, "limit");
}

/// On a terminal, the host reports a session's end a minute after the user has left it.
#[test]
fn a_session_that_follows_at_once_gets_the_handoff_of_one_that_still_looks_open() {
    let sandbox = Sandbox::shop();
    install(&sandbox).ok();
    let lines = [
        line("session_meta", &json!({"id": IDS[0]})),
        event(&json!({"type": "user_message", "message": "Apply the coupon before the tax"})),
        event(&json!({"type": "agent_message", "message": "It is in.\n\nNext: round the total"})),
    ];
    let path = write_rollout(&sandbox, IDS[0], &lines);
    let first =
        json!({"session_id": IDS[0], "transcript_path": path, "prompt": "Apply the coupon"});
    let prompt = |id| {
        hook(&sandbox, "session-governor", &json!({"session_id": id, "prompt": "Fix the login"}))
            .ok()
    };
    hook(&sandbox, "session-governor", &first).ok();
    // While its turn runs, a new session is a second job.
    assert_lacks!(prompt(IDS[1]), "HANDOFF");

    hook(&sandbox, "stop-checkpoint", &first).ok();
    sandbox.append(&path, "\n");
    assert_has!(prompt(IDS[2]), "round the total");
}

#[test]
fn the_users_settings_come_back_as_they_were_however_they_were_saved() {
    let config = "# Mine\nmodel = \"gpt-6.2-sol\"\nmodel_auto_compact_token_limit = 200000 # why not\n\n\
                  [mcp_servers.docs]\ncommand = 'docs'\n";
    let hooks = "{\n  \"hooks\": {\n    \"Stop\": [\n      {\n        \"hooks\": [{\"type\": \"command\", \"command\": \"mine\"}]\n      }\n    ]\n  }\n}\n";
    let inline = "mcp_servers = { docs = { command = 'docs' } }\n";
    let only_tables = "#:schema ./codex.json\n[tui]\nanimations = false\n";
    for config in [
        config.to_owned(),
        format!("\u{feff}{}", config.replace('\n', "\r\n")),
        inline.to_owned(),
        only_tables.to_owned(),
    ] {
        let sandbox = Sandbox::new();
        let [config_path, hooks_path] =
            ["config.toml", "hooks.json"].map(|it| sandbox.home.join(".codex").join(it));
        sandbox.write(&config_path, &config);
        sandbox.write(&hooks_path, hooks);
        sandbox.set_user_settings("lean.enabled: true");
        install(&sandbox).ok();
        let installed: toml::Table = sandbox.read(&config_path).parse().unwrap();
        assert_eq!(installed["model_auto_compact_token_limit"].as_integer(), Some(160_000));
        assert_eq!(
            installed["mcp_servers"]["runecho"]["env"]["RUNECHO_HOST"].as_str(),
            Some("codex")
        );
        assert_has!(install(&sandbox).ok(), "Nothing to change.");

        sandbox.run(&["ai-governor", "uninstall", "--apply"]).ok();
        assert_eq!([sandbox.read(&config_path), sandbox.read(&hooks_path)], [&*config, hooks]);
        assert_eq!(fs::read_dir(sandbox.home.join(".codex")).unwrap().count(), 2);
    }
}

#[test]
fn a_damaged_file_is_named_and_nothing_is_changed() {
    for (name, text, cause) in
        [("config.toml", "model = ", "not valid TOML"), ("hooks.json", "{", "not valid JSON")]
    {
        let sandbox = Sandbox::new();
        sandbox.write(sandbox.home.join(".codex").join(name), text);
        assert_has!(install(&sandbox).failed(1), name, cause, "left untouched");
        assert_eq!(fs::read_dir(sandbox.home.join(".codex")).unwrap().count(), 1);
        // It does not stand in the way of leaving another host.
        sandbox.run(&["ai-governor", "uninstall", "--apply"]).ok();
    }
}

#[test]
fn a_guard_refuses_what_it_cannot_read_and_keeps_the_agent_from_trusting_hooks() {
    let sandbox = Sandbox::shop();
    install(&sandbox).ok();
    let config = sandbox.home.join(".codex/config.toml");
    for (name, payload) in [
        ("destructive-bash-guard", json!("no object")),
        ("scope-guard", json!({"tool_input": {"command": "no patch"}})),
        (
            "scope-guard",
            json!({"tool_input": {"command": format!("*** Update File: {}", config.display())}}),
        ),
        ("destructive-bash-guard", json!({"tool_input": {"command": "cat ~/.codex/auth.json"}})),
    ] {
        let reply = hook(&sandbox, name, &payload).json();
        assert_eq!(reply["hookSpecificOutput"]["permissionDecision"], "deny", "{payload}");
    }
}

#[test]
fn comments_that_the_user_has_put_beside_runechos_settings_outlast_them() {
    let sandbox = Sandbox::new();
    let path = sandbox.home.join(".codex/config.toml");
    sandbox.write(&path, "#:schema ./codex.json\n[tui]\nanimations = false\n");
    sandbox.set_user_settings("lean.enabled: true");
    install(&sandbox).ok();
    let installed = sandbox.read(&path);
    assert!(installed.starts_with("#:schema"));
    sandbox.write(
        &path,
        installed.replace("model_auto", "# One\nmodel_auto").replace("[mcp", "# Two\n[mcp"),
    );
    sandbox.run(&["ai-governor", "uninstall", "--apply"]).ok();
    assert_has!(sandbox.read(&path), "# One\n", "# Two\n");
    assert_lacks!(sandbox.read(&path), "runecho", "RunEcho");
}

#[test]
fn a_shell_with_nothing_to_do_is_refused() {
    let sandbox = Sandbox::shop();
    install(&sandbox).ok();
    let reply = |command| {
        hook(&sandbox, "destructive-bash-guard", &json!({"tool_input": {"command": command}})).ok()
    };
    for command in
        ["bash", "cd src && /bin/zsh -il", "env bash -s 2>&1", "TERM=dumb exec bash --norc"]
    {
        assert_has!(reply(command), "open-shell", "\"deny\"");
    }
    for command in [
        "bash build.sh",
        "sh -c ls",
        "bash --version",
        "bash <<E\nls\nE",
        "cat a | sh",
        "sh <a",
        "which bash",
        "ssh -T git@example.com",
    ] {
        assert_eq!(reply(command), "", "{command}");
    }
}

#[test]
fn a_subagents_model_is_chosen_only_where_nobody_else_has_and_the_provider_is_known_to_have_it() {
    let sandbox = Sandbox::shop();
    install(&sandbox).ok();
    let reply = |provider: &str, tool: &str, effort: Option<&str>| {
        let heading = line("session_meta", &json!({"id": IDS[0], "model_provider": provider}));
        let input = json!({"task_name": "find", "message": "Find every caller of apply_coupon", "reasoning_effort": effort});
        let payload = json!({
            "session_id": IDS[0], "transcript_path": write_rollout(&sandbox, IDS[0], &[heading]),
            "model": "gpt-6.3-astra", "tool_name": tool, "tool_input": input,
        });
        hook(&sandbox, "model-enforcer", &payload).ok()
    };
    let own = "collaborationspawn_agent";
    assert_has!(reply("openai", own, None), r#""model":"gpt-6-luna""#);
    assert_eq!(reply("ollama", own, None), "");
    assert_eq!(reply("openai", own, Some("ultra")), "");
    assert_eq!(reply("openai", "mcp__fleet__spawn_agent", None), "");
    sandbox.write(".codex/config.toml", "agents.default_subagent_model = 'gpt-6.2-sol'");
    assert_eq!(reply("openai", own, None), "");
}
