//! Real opencode, in versions 1 and 2, against the scripted API.

mod both_versions;
mod version_1;
mod version_2;

use serde_json::{Value, json};

use super::rig::{Host, provided};
use crate::support::{Ran, Reply, Request, Sandbox, assert_has, checkout, run};

/// A major version of opencode.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Version {
    One,
    Two,
}

impl Version {
    /// Returns a reply that runs `command`.
    pub(super) fn shell(self, command: &str) -> Reply {
        Reply::call(if self == Self::One { "bash" } else { "shell" }, &json!({"command": command}))
    }

    /// Returns a reply that writes a file.
    pub(super) fn write(self, path: &str, content: &str) -> Reply {
        let argument = if self == Self::One { "filePath" } else { "path" };
        Reply::call("write", &json!({argument: path, "content": content}))
    }

    /// Returns a reply that starts a subagent, which takes its replies from the main thread's script.
    fn subagent(self, agent: &str, prompt: &str) -> Reply {
        let (tool, argument) =
            if self == Self::One { ("task", "subagent_type") } else { ("subagent", "agent") };
        Reply::call(tool, &json!({"description": "Help", "prompt": prompt, argument: agent}))
    }

    /// Returns the flags with which `opencode run` asks for no title, prints the plugin's notices and leaves
    /// no process behind.
    fn run_flags(self) -> &'static [&'static str] {
        match self {
            Self::One => &["--title=t"],
            Self::Two => &["--title=t", "--standalone", "--print-logs"],
        }
    }
}

/// Puts `version` on the sandbox's PATH as `opencode`, and points it at the scripted API. It does not
/// install RunEcho. The default model is `big`, at $3 for a million tokens of input and $15 for output.
pub(super) fn configure(host: &mut Host, version: Version) {
    let sandbox = &mut host.sandbox;
    let own_bin = sandbox.home.join("bin");
    let program = match version {
        Version::One => provided("RUNECHO_TEST_OPENCODE"),
        Version::Two => provided("RUNECHO_TEST_OPENCODE_2"),
    };
    std::fs::create_dir_all(&own_bin).unwrap();
    std::os::unix::fs::symlink(program, own_bin.join("opencode")).unwrap();
    sandbox.set_env("PATH", format!("{}:/usr/bin:/bin", own_bin.display()));
    for name in [
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_LSP_DOWNLOAD",
        "OPENCODE_DISABLE_SHARE",
    ] {
        sandbox.set_env(name, "1");
    }
    sandbox.set_env("OPENCODE_LOG_LEVEL", "ERROR");
    sandbox.set_env("npm_config_offline", "true");
    sandbox.set_env("npm_config_registry", "http://127.0.0.1:9");
    let model = |usd: f64| json!({"limit": {"context": 200_000, "output": 8000}, "cost": {"input": usd, "output": usd * 5.0}});
    let options = json!({"baseURL": format!("{}/v1", host.api.url), "apiKey": "dummy"});
    let models = json!({"big": model(3.0), "small": model(0.5), "gpt-5": model(1.0)});
    let config = json!({
        "enabled_providers": ["mock"], "model": "mock/big", "small_model": "mock/small",
        "provider": {"mock": {"npm": "@ai-sdk/anthropic", "options": options, "models": models}},
    });
    sandbox.write(sandbox.home.join(".config/opencode/opencode.json"), config.to_string());
}

/// Plays one prompt through `opencode run`, and returns what it printed and its requests. It may have
/// failed, as it does at a hard cap.
pub(super) fn play(
    host: &Host,
    version: Version,
    args: &[&str],
    prompt: &str,
    replies: impl IntoIterator<Item = Reply>,
) -> (Ran, Vec<Request>) {
    let earlier = host.api.requests("main").len();
    host.api.script("main", replies);
    let mut command = host.sandbox.command("opencode");
    command.args(["run", "--format=json"]).args(version.run_flags()).args(args);
    let ran = run(&mut command, prompt);
    host.sandbox.wait_for_handoffs();
    (ran, host.api.requests("main").split_off(earlier))
}

/// Returns the host's own figure for what a run's main thread has cost, in dollars.
pub(super) fn hosts_cost(ran: &Ran) -> f64 {
    let events = ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    events.filter_map(|event| event["part"]["cost"].as_f64()).sum()
}

/// Returns Claude Code and `version` of opencode, with RunEcho installed in both.
fn installed(version: Version) -> Host {
    let mut host = Host::without_runecho();
    configure(&mut host, version);
    let mut installer = host.sandbox.command("bash");
    installer
        .arg(checkout("install.sh"))
        .args(["--host", "both", "--from"])
        .arg(Sandbox::bin_dir());
    assert_has!(run(&mut installer, "").ok(), "opencode loads it");
    host
}
