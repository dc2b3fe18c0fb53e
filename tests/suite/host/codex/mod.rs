//! Real Codex against the scripted API.

mod features;

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use runecho_workspace::State;
use runecho_workspace::state::SessionFile;
use serde_json::{Value, json};

use super::rig::{Host, provided};
use crate::support::{Ran, Reply, Request, Sandbox, checkout, run};

pub(super) const CONFIG: &str = ".codex/config.toml";

/// Puts Codex on the sandbox's PATH, and points it at the scripted API. It does not install RunEcho.
pub(super) fn configure(host: &mut Host) {
    let sandbox = &mut host.sandbox;
    let own_bin = sandbox.home.join("bin");
    std::fs::create_dir_all(&own_bin).unwrap();
    std::os::unix::fs::symlink(provided("RUNECHO_TEST_CODEX"), own_bin.join("codex")).unwrap();
    let installed = sandbox.home.join(".local/bin");
    sandbox.set_env("PATH", format!("{}:{}:/usr/bin:/bin", own_bin.display(), installed.display()));
    sandbox.set_env("SCRIPTED_API_KEY", "dummy");
    // The home folder is below this one, where the sandbox would let commands write the per-user state.
    let config = format!(
        "model_provider = 'scripted'\ncheck_for_update_on_startup = false\nallow_login_shell = false\n\
         analytics.enabled = false\n\
         sandbox_workspace_write = {{exclude_slash_tmp = true, exclude_tmpdir_env_var = true}}\n\n\
         [model_providers.scripted]\nname = 'scripted'\nbase_url = '{}/v1'\nwire_api = 'responses'\n\
         env_key = 'SCRIPTED_API_KEY'\nrequest_max_retries = 0\nstream_max_retries = 0\n",
        host.api.url
    );
    sandbox.write(sandbox.home.join(CONFIG), config);
}

/// Returns Codex with RunEcho installed in `hosts`, and trusted.
pub(super) fn installed(hosts: &[&str]) -> Host {
    let mut host = Host::without_runecho();
    configure(&mut host);
    for name in hosts {
        install(&host, name);
    }
    trust_hooks(&host);
    host
}

/// Runs `install.sh` for one host, and returns what it printed.
pub(super) fn install(host: &Host, name: &str) -> String {
    let mut installer = host.sandbox.command("bash");
    installer.arg(checkout("install.sh")).args(["--host", name, "--from"]).arg(Sandbox::bin_dir());
    run(&mut installer, "").ok()
}

/// Trusts every hook that the host finds, by the calls that its own screen makes for a user.
pub(super) fn trust_hooks(host: &Host) {
    let listed = ask_server(host, "hooks/list", &json!({"cwds": [host.sandbox.project]}));
    let hooks = listed["data"][0]["hooks"].as_array().unwrap().iter();
    let state: Value = hooks
        .map(|it| (it["key"].as_str().unwrap(), json!({"trusted_hash": it["currentHash"]})))
        .collect();
    let edit = json!({"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"});
    ask_server(host, "config/batchWrite", &json!({"edits": [edit]}));
}

fn ask_server(host: &Host, method: &str, params: &Value) -> Value {
    let mut command = host.sandbox.command("codex");
    command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = command.spawn().unwrap();
    let client = json!({"clientInfo": {"name": "test", "version": "0"}});
    for message in [
        json!({"id": 0, "method": "initialize", "params": client}),
        json!({"method": "initialized"}),
        json!({"id": 1, "method": method, "params": params}),
    ] {
        writeln!(server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }
    let lines = BufReader::new(server.stdout.as_mut().unwrap()).lines();
    let mut messages = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let answer = messages.find(|message| message["id"] == 1).unwrap();
    server.kill().and_then(|()| server.wait()).unwrap();
    answer.get("result").unwrap_or_else(|| panic!("{answer}")).clone()
}

/// Plays one prompt through `codex exec`, in its sandbox. Returns what it printed, and the main thread's requests.
pub(super) fn play(
    host: &Host,
    args: &[&str],
    prompt: &str,
    replies: impl IntoIterator<Item = Reply>,
) -> (Ran, Vec<Request>) {
    let earlier = host.api.requests("main").len();
    host.api.script("main", replies);
    let mut command = host.sandbox.command("codex");
    let ran = run(
        command.args(["exec", "--json", "--sandbox=workspace-write"]).args(args).arg(prompt),
        "",
    );
    assert_eq!(ran.code, Some(0), "{ran:?}");
    // Another host's session may still be open.
    let session = event(&ran, "thread.started")["thread_id"].as_str().unwrap().parse().unwrap();
    let state = State::at(host.sandbox.user_state());
    Sandbox::wait_until("it is closed", || {
        !state.session_file(&session, SessionFile::OpenMarker).exists()
    });
    (ran, host.api.requests("main").split_off(earlier))
}

/// Returns a reply that calls `tool` from a script, as the host's models do.
pub(super) fn call(tool: &str, input: &Value) -> Reply {
    Reply::call("exec", &format!("text(await tools.{tool}({input}));").into())
}

pub(super) fn shell(command: &str) -> Reply {
    call("exec_command", &json!({"cmd": command}))
}

pub(super) fn write(path: &str, line: &str) -> Reply {
    call(
        "apply_patch",
        &format!("*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch").into(),
    )
}

/// Returns the first event of this `kind` that a run has printed.
pub(super) fn event(ran: &Ran, kind: &str) -> Value {
    let mut events = ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    events.find(|event| event["type"] == kind).unwrap()
}

/// Returns the tokens that the host says a run has used, at the default model's list prices.
pub(super) fn hosts_cost(ran: &Ran) -> f64 {
    let usage = &event(ran, "turn.completed")["usage"];
    let [input, cached, output] = ["input_tokens", "cached_input_tokens", "output_tokens"]
        .map(|name| usage[name].as_f64().unwrap());
    ((input - cached) * 8.0 + cached * 0.4 + output * 40.0) / 1e6
}
