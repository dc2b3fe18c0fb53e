//! opencode skips a broken plugin without a word, so it is asked what it has loaded.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use runecho_exec::Deadline;
use runecho_workspace::{Environment, env};
use serde_json::{Value, json};

use super::version::Version;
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
        let check = Check::of_trial(name, trial().map(|()| effect), REINSTALL);
        Check { latency_ms: Some(started.elapsed().as_secs_f64() * 1e3), ..check }
    };
    let mut loading = Vec::new();
    for (name, program) in programs(env) {
        loading.push(timed(name, "opencode loads it", &|| {
            loads_plugin(env, &program, scratch.path())
        }));
    }
    if loading.is_empty() {
        loading.push(Check::warning(
            "opencode plugin",
            "was not tried, since `opencode` is not on PATH",
            "install opencode, and run this again",
        ));
    }
    let guarding =
        timed("opencode guard", "denies a patch to .env", &|| denies_patch(env, scratch.path()));
    Ok([files]
        .into_iter()
        .chain(plan.passed_over.into_iter().map(|why| Check::passed_over(why, REINSTALL)))
        .chain(loading)
        .chain([guarding])
        .collect())
}

/// Returns each opencode on PATH, with the name of its check. Version 2 also installs itself as `opencode2`.
fn programs(env: &Environment) -> Vec<(&'static str, PathBuf)> {
    let mut programs = Vec::new();
    for (check, name) in [("opencode plugin", "opencode"), ("opencode2 plugin", "opencode2")] {
        programs.extend(env.find_program(name).map(|program| (check, program)));
    }
    programs.dedup_by_key(|(_, program)| program.canonicalize().ok());
    programs
}

/// Checks that the opencode at `program` loads the plugin. No model is called.
fn loads_plugin(env: &Environment, program: &Path, folder: &Path) -> Result<()> {
    let is_loaded = match Version::of_program(program, Deadline::after(PATIENCE))? {
        Version::One => has_plugins_configuration(env, program, folder)?,
        Version::Two => plugin_answers(program, folder)?,
    };
    ensure!(is_loaded, "opencode starts without it, so its sessions are not guarded");
    Ok(())
}

/// Returns whether the plugin answers a call through a private server of version 2.
fn plugin_answers(program: &Path, folder: &Path) -> Result<bool> {
    let mut host = Command::new(program);
    host.args(["api", "--standalone", "POST", "/api/rpc/runecho/status", "--data"]);
    // The host takes its folder from this variable.
    host.arg(r#"{"input":{}}"#).current_dir(folder).env("PWD", folder);
    let output = runecho_exec::run(&mut host, b"", Deadline::after(PATIENCE))?;
    let answer: Value = serde_json::from_slice(&output.stdout).with_context(|| {
        format!("opencode does not start: {}", String::from_utf8_lossy(&output.stderr))
    })?;
    Ok(answer["output"]["isLoaded"] == true)
}

/// Returns whether version 1 has the skills' folder in its configuration, which only the plugin adds.
fn has_plugins_configuration(env: &Environment, program: &Path, folder: &Path) -> Result<bool> {
    // Through a pipe, the host cuts a long answer short.
    let mut host = Command::new("sh");
    host.args(["-c", r#"exec "$0" debug config > config.txt"#]).arg(program).current_dir(folder);
    let output = runecho_exec::run(&mut host, b"", Deadline::after(PATIENCE))
        .context("opencode did not start; start it once yourself with a network, and try again")?;
    ensure!(
        output.status.success(),
        "opencode does not start: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    let config: Value = serde_json::from_slice(&fs_err::read(folder.join("config.txt"))?)
        .context("`opencode debug config` printed no JSON")?;
    let skills = json!(shipped::skills_home(env)?.join("skills").to_string_lossy());
    let has_skills =
        config["skills"]["paths"].as_array().is_some_and(|paths| paths.contains(&skills));
    Ok(has_skills && config["mcp"]["runecho"].is_object())
}

fn denies_patch(env: &Environment, folder: &Path) -> Result<()> {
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
