//! The adapter for opencode, without opencode, and what is installed for it.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, assert_lacks, run};

pub(crate) fn hook(sandbox: &Sandbox, name: &str, fields: &Value) -> Value {
    let mut payload =
        json!({"event": "tool.execute.before", "sessionID": "ses_a", "directory": sandbox.project});
    payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    run(sandbox.command("ai-governor").args(["hook", name, "--host=opencode"]), payload.to_string())
        .json()
}

/// The command is only judged.
fn refusal(sandbox: &Sandbox, args: &Value) -> Option<String> {
    hook(sandbox, "destructive-bash-guard", &json!({"tool": "bash", "args": args}))["refusal"]
        .as_str()
        .map(str::to_owned)
}

#[test]
fn an_ask_is_refused_until_a_person_approves_exactly_that_call_once() {
    let mut sandbox = Sandbox::shop();
    let reset = json!({"command": "git reset --hard HEAD~1"});
    assert_eq!(refusal(&sandbox, &json!({"command": "ls"})), None);
    let refused = refusal(&sandbox, &reset).unwrap();
    let id = sandbox.run(&["ai-governor", "approve", "--json"]).json()[0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let approve = format!("\"$GOVERNOR\" approve {id}");
    assert_has!(refused, &format!("`ai-governor approve {id}`"));
    assert_has!(
        sandbox.run_unattended(&["ai-governor", "approve", &id]).failed(1),
        "needs a terminal"
    );
    for variables in [
        "OPENCODE=1",
        "OPENCODE=1 RUNECHO_HOST=codex",
        "CODEX_THREAD_ID=a",
        "CODEX_SANDBOX=seatbelt",
    ] {
        assert_has!(
            sandbox.at_terminal(&format!("{variables} {approve}"), "y\n").failed(1),
            "an agent session cannot"
        );
    }
    sandbox.at_terminal(&approve, "n\n").failed(1);
    assert_lacks!(
        refusal(&sandbox, &json!({"command": format!("ai-governor approve {id}")})).unwrap(),
        "goes through"
    );
    assert!(refusal(&sandbox, &reset).is_some());

    assert_has!(sandbox.at_terminal(&approve, "y\n").ok(), "git reset --hard HEAD~1");
    assert!(refusal(&sandbox, &json!({"command": "git reset --hard HEAD~2"})).is_some());
    assert!(refusal(&sandbox, &json!({"command": reset["command"], "workdir": "src"})).is_some());
    assert_eq!(refusal(&sandbox, &reset), None);
    assert!(refusal(&sandbox, &reset).is_some());
    sandbox.set_env("RUNECHO_OFF", "1");
    assert_eq!(refusal(&sandbox, &reset), None);
}

#[test]
fn what_the_user_could_not_see_whole_gets_no_id() {
    let sandbox = Sandbox::shop_with_unsaved_work();
    assert!(refusal(&sandbox, &json!({"command": "git clean -f a; echo '-----BEGIN PRIVATE KEY-----'; git reset --hard"})).is_some());
    assert_eq!(sandbox.run(&["ai-governor", "approve", "--json"]).json(), json!([]));
}

#[test]
fn a_guard_that_cannot_understand_a_call_refuses_it() {
    let sandbox = Sandbox::shop();
    assert_has!(refusal(&sandbox, &json!({})).unwrap(), "not-understood");
    let patch = hook(
        &sandbox,
        "scope-guard",
        &json!({"tool": "apply_patch", "args": {"patchText": "nonsense"}}),
    );
    assert_has!(patch["refusal"].as_str().unwrap(), "names no file");
    let garbled =
        run(sandbox.command("ai-governor").args(["hook", "scope-guard", "--host=opencode"]), "{")
            .json();
    assert_has!(garbled["refusal"].as_str().unwrap(), "not-understood");
}

#[test]
fn the_agent_cannot_take_the_plugin_away() {
    let sandbox = Sandbox::shop();
    for path in [
        sandbox.home.join(".config/opencode/plugins/runecho.js"),
        sandbox.home.join(".config/opencode/plugins/runecho-parts/governor.js"),
        sandbox.home.join(".config/opencode/service.json"),
        "opencode.json".into(),
        ".opencode/plugin/a.ts".into(),
    ] {
        let answer = hook(
            &sandbox,
            "scope-guard",
            &json!({"tool": "write", "args": {"filePath": path, "content": ""}}),
        );
        assert_has!(answer["refusal"].as_str().unwrap(), "write-host-config");
    }
}

#[test]
fn in_version_2_an_image_is_a_write_only_if_it_is_given_a_path() {
    let sandbox = Sandbox::shop();
    sandbox.write(".ai/scope-lock.json", r#"{"allowed_paths": ["src"]}"#);
    let refusal = |args: Value| {
        let call = json!({"version": 2, "tool": "experimental_image_generate", "args": args});
        hook(&sandbox, "scope-guard", &call)["refusal"].take()
    };
    assert_eq!(refusal(json!({"prompt": "A cart"})), Value::Null);
    assert_has!(refusal(json!({"prompt": "A cart", "path": "cart.png"})).to_string(), "scope-lock");
}

#[test]
fn a_repeated_message_counts_once_and_a_subagents_counts_too() {
    let sandbox = Sandbox::shop();
    let message = |id, session, cost| json!({"id": id, "sessionID": session, "modelID": "gpt-5", "cost": cost, "tokens": {"input": 10}});
    let messages =
        [message("1", "ses_a", 0.25), message("1", "ses_a", 0.25), message("2", "ses_child", 0.5)];
    hook(&sandbox, "stop-checkpoint", &json!({"event": "session.idle", "messages": messages}));
    let cost = sandbox.run(&["ai-session", "cost", "--json"]).json();
    assert_eq!([&cost["total_cost_usd"], &cost["estimated"]], [&json!(0.75), &json!(false)]);
}

#[test]
fn each_host_is_installed_and_removed_by_itself_and_the_skills_stay_while_one_is_left() {
    let sandbox = Sandbox::shop();
    let apply = |args: &[&str]| sandbox.run(&[&["ai-governor"], args, &["--apply"]].concat()).ok();
    let places =
        [".config/opencode/plugins/runecho.js", ".claude/settings.json", ".claude/skills/ai-task"];
    let present = || places.map(|place| sandbox.exists(sandbox.home.join(place)));
    apply(&["install", "--host", "opencode"]);
    assert_eq!(present(), [true, false, true]);
    assert_lacks!(sandbox.run(&["ai-governor", "doctor"]).ok(), "settings.json");
    apply(&["install", "--host", "both"]);
    assert_has!(apply(&["install", "--host", "both"]), "Nothing to change");
    apply(&["uninstall", "--host", "claude"]);
    assert_eq!(present(), [true, false, true]);
    apply(&["install"]);
    apply(&["uninstall", "--host", "opencode"]);
    assert_eq!(present(), [false, true, true]);
    apply(&["install", "--host", "both"]);
    apply(&["uninstall"]);
    assert_eq!(present(), [false; 3]);
}

#[test]
fn every_shipped_front_matter_suits_its_hosts() {
    let sandbox = Sandbox::shop();
    sandbox.run(&["ai-governor", "install", "--host", "both", "--apply"]).ok();
    let lint =
        |folder: &str, required: &[&str], optional: &[&str], check: fn(&str, &Value) -> bool| {
            let entries: Vec<_> = std::fs::read_dir(sandbox.home.join(folder))
                .unwrap()
                .map(|it| it.unwrap().path())
                .collect();
            for entry in &entries {
                let text = sandbox.read(if entry.is_dir() {
                    entry.join("SKILL.md")
                } else {
                    entry.clone()
                });
                let (front_matter, body) =
                    text.strip_prefix("---\n").unwrap().split_once("\n---\n").unwrap();
                let fields: Value = serde_yaml::from_str(front_matter).unwrap();
                let name = entry.file_stem().unwrap().to_str().unwrap();
                let keys: Vec<_> = fields.as_object().unwrap().keys().map(String::as_str).collect();
                assert!(
                    required.iter().all(|it| fields[it].is_string()),
                    "{name} lacks one of {required:?}"
                );
                assert!(
                    keys.iter().all(|it| required.contains(it) || optional.contains(it)),
                    "{name}: {keys:?}"
                );
                assert!(
                    name.len() <= 64
                        && name.split('-').all(|part| !part.is_empty()
                            && part.bytes().all(|it| it.is_ascii_lowercase()))
                );
                assert!(
                    (1..=1024).contains(&fields["description"].as_str().unwrap().len())
                        && !body.trim().is_empty(),
                    "{name}"
                );
                assert!(check(name, &fields), "{folder}/{name}: {fields}");
            }
            entries.len()
        };
    let sources = |folder| std::fs::read_dir(crate::support::checkout(folder)).unwrap().count();
    sandbox.run(&["ai-task", "domain", "enable"]).ok();
    let skills = lint(
        "shop/.claude/skills",
        &["name", "description"],
        &["argument-hint", "disable-model-invocation"],
        |name, it| it["name"] == name,
    ) + lint(
        ".claude/skills",
        &["name", "description"],
        &["argument-hint", "disable-model-invocation"],
        |name, it| it["name"] == name,
    );
    let agents = lint(
        ".claude/agents",
        &["name", "description"],
        &["model", "tools", "disallowedTools"],
        |name, it| {
            it["name"] == name
                && matches!(
                    it["model"].as_str(),
                    None | Some("haiku" | "sonnet" | "opus" | "inherit")
                )
        },
    );
    let theirs =
        lint(".config/opencode/agents", &["description", "mode"], &["permission"], |name, it| {
            it["mode"] == "subagent" && (name != "explorer" || it["permission"]["edit"] == "deny")
        });
    assert_eq!([skills, agents, theirs], [sources("skills"), sources("agents"), sources("agents")]);
    assert!(lint(".config/opencode/commands", &["description"], &[], |_, _| true) > 5);
}
