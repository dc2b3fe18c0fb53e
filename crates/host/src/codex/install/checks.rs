//! Checks the installation in Codex, which skips a hook that is not trusted without a word.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use runecho_exec::Deadline;
use runecho_privacy::excerpt;
use runecho_workspace::{Environment, HostFacts, env};
use serde_json::{Value, json};

use super::{HOW_TO_TRUST, hooks, is_installed};
use crate::codex::{Codex, PROFILE, home};
use crate::doctor::Check;
use crate::install::{Extras, Plan};
use crate::{Hook, claude, plugin};

const REINSTALL: &str = "run `ai-governor install --host codex --apply`";
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) fn examine(env: &Environment) -> Result<Vec<Check>> {
    let scratch = tempfile::Builder::new().prefix("runecho-doctor-").tempdir()?;
    let mut checks = Vec::from_iter(plugin::check(env, &Codex));
    if is_installed(env) || !Codex.has_plugin(env) {
        checks.extend(files(env)?);
        let effect = denies_patch(env, scratch.path()).map(|()| "denies a patch to .env");
        checks.push(Check::of_trial("codex guard", effect, REINSTALL));
    }
    checks.push(trust(env, scratch.path()));
    Ok(checks)
}

fn files(env: &Environment) -> Result<Vec<Check>> {
    let name = "codex files";
    let plan = match Plan::install(env, &[&Codex], Extras::default()) {
        Ok(plan) => plan,
        Err(error) => {
            let fix = format!("correct the file, then {REINSTALL}");
            return Ok(vec![Check::failure(name, format!("{error:#}"), fix)]);
        }
    };
    let mut checks = vec![if plan.actions.is_empty() {
        Check::ok(name, format!("are in {}", home(env)?.display()))
    } else {
        Check::failure(
            name,
            "hooks, skills or the MCP server are missing or out of date",
            REINSTALL,
        )
    }];
    checks.extend(plan.passed_over.into_iter().map(|why| Check::passed_over(why, REINSTALL)));
    Ok(checks)
}

/// Says whether the host will run the hooks, as the host itself sees it.
fn trust(env: &Environment, folder: &Path) -> Check {
    let name = "codex trust";
    let Some(program) = env.find_program(PROFILE.name) else {
        let detail = "was not checked, since `codex` is not on PATH; it runs no hook that you have not trusted";
        return Check::warning(name, detail, HOW_TO_TRUST);
    };
    let listed = match listed_hooks(&program, folder) {
        Ok(listed) => listed,
        Err(error) => {
            let detail = excerpt(&format!("Codex does not list its hooks: {error:#}"), 300);
            return Check::failure(name, detail, "see that `codex` starts, and update it");
        }
    };
    let is_listed_as = |hook: Hook, entry: &Value| {
        let command = entry["command"].as_str().unwrap_or_default();
        command.ends_with(hook.name())
            && (hooks::is_ours(command) || entry["pluginId"] == plugin::ID)
    };
    let runs = |entry: &Value| entry["trustStatus"] == "trusted" && entry["enabled"] == true;
    let count = |is_counted: &dyn Fn(&Value) -> bool| {
        let has_entry =
            |hook: &Hook| listed.iter().any(|it| is_listed_as(*hook, it) && is_counted(it));
        Hook::ALL.into_iter().filter(has_entry).count()
    };
    match (count(&|_| true), count(&runs)) {
        (found, _) if found < Hook::ALL.len() => Check::failure(
            name,
            "Codex does not load RunEcho's hooks, so its sessions are not guarded",
            format!("update Codex, remove `hooks = false` from its settings, and {REINSTALL}"),
        ),
        (found, running) if running < found => {
            let detail = format!(
                "Codex skips {} of RunEcho's {found} hooks until you trust them",
                found - running
            );
            Check::warning(name, detail, HOW_TO_TRUST)
        }
        _ => Check::ok(name, "you have trusted the hooks, so Codex runs them"),
    }
}

/// Asks the host's server which hooks it finds for `folder`. No model is called.
fn listed_hooks(program: &Path, folder: &Path) -> Result<Vec<Value>> {
    let client = json!({"name": "runecho", "version": env!("CARGO_PKG_VERSION")});
    let requests = [
        json!({"id": 0, "method": "initialize", "params": {"clientInfo": client}}),
        json!({"method": "initialized"}),
        json!({"id": 1, "method": "hooks/list", "params": {"cwds": [folder.to_string_lossy()]}}),
    ];
    let mut command = Command::new(program);
    command.arg("app-server").current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = command.stderr(Stdio::null()).spawn()?;
    let (mut input, output) =
        server.stdin.take().zip(server.stdout.take()).context("it has no pipes")?;
    // The server ends when its input does, whether or not it has answered.
    let sent = requests.iter().try_for_each(|request| writeln!(input, "{request}"));
    let answer = Deadline::after(PATIENCE).contain(move || {
        let lines = BufReader::new(output).lines().map_while(Result::ok);
        lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok()).find(|it| it["id"] == 1)
    });
    drop(input);
    if !Deadline::after(Duration::from_secs(2))
        .wait_until(|| !matches!(server.try_wait(), Ok(None)))
    {
        server.kill().and_then(|()| server.wait())?;
    }
    sent?;
    let answer = answer?.context("it gave no answer")?;
    let listed = answer["result"]["data"][0]["hooks"].as_array();
    listed.cloned().with_context(|| answer["error"]["message"].to_string())
}

/// Runs the registered guard as the host would, with state and settings of its own.
fn denies_patch(env: &Environment, folder: &Path) -> Result<()> {
    let payload = json!({
        "session_id": "doctor", "cwd": folder.to_string_lossy(),
        // The guard only reads it.
        "tool_name": "apply_patch", "tool_input": {"command": "*** Add File: .env"},
    });
    let mut hook = Command::new("sh");
    hook.args(["-c", &hooks::entry(env, Hook::WriteGuard)?.command]).current_dir(folder);
    hook.env(claude::variables::CONFIG_DIR, folder.join("state")).env(env::XDG_CONFIG_HOME, folder);
    let input = payload.to_string();
    let output =
        runecho_exec::run(hook.env_remove(env::OFF), input.as_bytes(), Deadline::after(PATIENCE))?;
    ensure!(
        output.status.success(),
        "{}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let reason = reply["hookSpecificOutput"]["permissionDecisionReason"].as_str();
    ensure!(
        reason.is_some_and(|it| it.contains("write-secret")),
        "ran, but did not deny a patch to .env"
    );
    Ok(())
}
