//! opencode skips a broken plugin without a word, so it is asked what it has loaded.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use runecho_exec::Deadline;
use runecho_privacy::excerpt;
use runecho_workspace::{Environment, env};
use serde_json::{Value, json};

use super::{Opencode, install};
use crate::claude;
use crate::doctor::Check;
use crate::install::{Extras, Plan, shipped};

const REINSTALL: &str = "run `ai-governor install --host opencode --apply`";
/// The time that opencode gets to answer. Its first start installs packages.
const PATIENCE: Duration = Duration::from_mins(1);

pub(super) fn checks(env: &Environment) -> Result<Vec<Check>> {
    let plan = Plan::install(env, &[&Opencode], Extras::default())?;
    let files = match plan.actions.len() {
        0 => Check::ok("opencode files", format!("are in {}", install::dir(env)?.display())),
        _ => Check::failure(
            "opencode files",
            "the plugin, skills, agents or commands are missing or out of date",
            REINSTALL,
        ),
    };
    let scratch = tempfile::Builder::new().prefix("runecho-doctor-").tempdir()?;
    let timed = |name, effect, trial: &dyn Fn() -> Result<()>| {
        let started = Instant::now();
        let check = match trial() {
            Ok(()) => Check::ok(name, effect),
            Err(error) => Check::failure(name, excerpt(&format!("{error:#}"), 300), REINSTALL),
        };
        Check { latency_ms: Some(started.elapsed().as_secs_f64() * 1e3), ..check }
    };
    let loading = if let Some(why) = install::incompatibility(env) {
        Check::failure("opencode plugin", why, "use opencode 1 (`npm install -g opencode-ai`)")
    } else if env.find_program("opencode").is_some() {
        timed("opencode plugin", "opencode loads it", &|| loads_plugin(env, scratch.path()))
    } else {
        Check::warning(
            "opencode plugin",
            "was not tried, since `opencode` is not on PATH",
            "install opencode, and run this again",
        )
    };
    let guarding =
        timed("opencode guard", "denies a patch to .env", &|| denies_patch(env, scratch.path()));
    Ok([files]
        .into_iter()
        .chain(plan.passed_over.into_iter().map(|why| Check::passed_over(why, REINSTALL)))
        .chain([loading, guarding])
        .collect())
}

/// Checks that opencode loads the plugin. Only the plugin adds the skills' folder to the configuration. No
/// model is called.
fn loads_plugin(env: &Environment, folder: &std::path::Path) -> Result<()> {
    // Through a pipe, the host cuts a long answer short.
    let mut host = Command::new("sh");
    host.args(["-c", "exec opencode debug config > config.txt"]).current_dir(folder);
    let output = runecho_exec::run(&mut host, b"", Deadline::after(PATIENCE))?;
    ensure!(
        output.status.success(),
        "opencode does not start: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    let config: Value = serde_json::from_slice(&fs_err::read(folder.join("config.txt"))?)
        .context("`opencode debug config` printed no JSON")?;
    let skills = json!(shipped::skills_home(env)?.join("skills").to_string_lossy());
    let is_loaded =
        config["skills"]["paths"].as_array().is_some_and(|paths| paths.contains(&skills))
            && config["mcp"]["runecho"].is_object();
    ensure!(is_loaded, "opencode starts without it, so its sessions are not guarded");
    Ok(())
}

fn denies_patch(env: &Environment, folder: &std::path::Path) -> Result<()> {
    let payload = json!({
        "event": "tool.execute.before", "sessionID": "doctor", "directory": folder.to_string_lossy(),
        // The guard only reads it.
        "tool": "apply_patch", "args": {"patchText": "*** Add File: .env"},
    });
    let mut hook = Command::new(env.bin_dir.join("ai-governor"));
    hook.args(["hook", "scope-guard", "--host=opencode"]).env_remove(env::OFF);
    hook.env(claude::variables::PROJECT_DIR, folder)
        .env(claude::variables::CONFIG_DIR, folder.join("state"))
        .env(env::XDG_CONFIG_HOME, folder);
    fs_err::write(folder.join("Makefile"), "")?;
    let output =
        runecho_exec::run(&mut hook, payload.to_string().as_bytes(), Deadline::after(PATIENCE))?;
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    ensure!(
        answer["refusal"].as_str().is_some_and(|it| it.contains("write-secret")),
        "ran, but did not deny a patch to .env"
    );
    Ok(())
}
