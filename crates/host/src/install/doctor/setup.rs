//! The checks that only look.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use runecho_exec::{Deadline, git};
use runecho_governor::route::Journal;
use runecho_workspace::config::env::{self, OTEL_EXPORTER_OTLP_HEADERS, OTLP_HEADERS};
use runecho_workspace::config::{BINARIES, Config, Environment, RoutingMode, host_settings};
use runecho_workspace::text::counted;
use runecho_workspace::{Project, layout};

use super::{Check, REINSTALL};
use crate::install::host::HostConfig;
use crate::install::{Extras, OffSwitch, Plan, off_switches, shipped};

const GIT_PATIENCE: Duration = Duration::from_secs(5);

pub(super) fn binaries(env: &Environment) -> Check {
    let dir = env.bin_dir.display();
    let missing: Vec<_> =
        BINARIES.into_iter().filter(|name| !env.bin_dir.join(name).is_file()).collect();
    if missing.is_empty() {
        Check::ok("binaries", format!("version {} in {dir}", env!("CARGO_PKG_VERSION")))
    } else {
        Check::failure(
            "binaries",
            format!("{dir} lacks {}", missing.join(", ")),
            "run `bash install.sh` again",
        )
    }
}

pub(super) fn search_path(env: &Environment) -> Check {
    let dir = env.bin_dir.display();
    let first_on_path =
        |name| env.search_path.iter().map(|dir| dir.join(name)).find(|path| path.is_file());
    let strangers: Vec<_> = BINARIES
        .into_iter()
        .filter_map(|name| {
            first_on_path(name).filter(|found| !is_same_program(found, &env.bin_dir.join(name)))
        })
        .map(|path| path.display().to_string())
        .collect();
    if !strangers.is_empty() {
        let detail = format!("other versions come first: {}", strangers.join(", "));
        Check::failure("PATH", detail, format!("remove them, or put {dir} earlier on PATH"))
    } else if first_on_path("ai-governor").is_some() {
        Check::ok("PATH", "finds these binaries")
    } else {
        let detail = format!("{dir} is not on it; hooks and the agent find the binaries anyway");
        Check::warning("PATH", detail, format!("to type the commands yourself, add {dir} to PATH"))
    }
}

pub(super) fn registration(host: &HostConfig<'_>) -> Result<Vec<Check>> {
    let plan = Plan::install(host.env, crate::install::Hosts::Claude, Extras::default())?;
    let registered = match plan.actions.len() {
        0 => Check::ok("settings.json", format!("hooks are registered in {}", host.dir.display())),
        pending => {
            let detail = format!(
                "hooks, skills or the MCP server are missing or out of date; `ai-governor install` lists {}",
                counted(pending, "change")
            );
            Check::failure("settings.json", detail, REINSTALL)
        }
    };
    Ok([registered]
        .into_iter()
        .chain(plan.passed_over.into_iter().map(|why| passed_over(why, REINSTALL)))
        .collect())
}

pub(super) fn passed_over(why: String, reinstall: &str) -> Check {
    Check::warning("not installed", why, format!("to have it, clear the way and {reinstall}"))
}

/// Which mode is really in force.
pub(super) fn routing(host: &HostConfig<'_>) -> Result<Check> {
    let (name, fallback) = ("routing", "`enforce` is in force instead of `steer`");
    Ok(match (host.routing_mode(), Journal::module_works(&host.env.user_state()?)) {
        (RoutingMode::Off, _) => Check::ok(name, "`off`: no prompt is routed"),
        (RoutingMode::Advise, _) => {
            Check::ok(name, "`advise` is in force: the agent is told, and no model is changed")
        }
        (RoutingMode::Enforce, _) => {
            Check::ok(name, "`enforce` is in force: subagents get their route's model")
        }
        _ if !shipped::has_module(host) => {
            Check::warning(name, format!("{fallback}: the module is not installed"), REINSTALL)
        }
        (_, Some(false)) => Check::warning(
            name,
            format!("{fallback}: the last session did not load the module"),
            "start a new session; if that is no better, update Claude Code and look at `claude plugin list`",
        ),
        (_, Some(true)) => {
            Check::ok(name, "`steer` is in force: the last session loaded the module")
        }
        (_, None) => Check::ok(
            name,
            "`steer` is installed; the next session shows whether the host loads it",
        ),
    })
}

pub(super) fn switches(env: &Environment) -> impl Iterator<Item = Check> {
    off_switches(env).into_iter().map(|OffSwitch { name, place }| {
        let finding = if name == env::OFF { Check::warning } else { Check::failure };
        finding(
            name,
            format!("is set in {place}, so every hook is silent"),
            "remove it there, or ask whoever manages that file",
        )
    })
}

pub(super) fn user_state(env: &Environment) -> Result<Check> {
    Ok(writable("session state", env.user_state()?.dir()))
}

pub(super) fn project(env: &Environment) -> Vec<Check> {
    let project = Project::find(env.root_search(&env.cwd));
    let mut config = Config::load(env, project.as_ref());
    config.problems.extend(runecho_guard::settings_problems(&config.settings.guard));
    let problem = |problem: &String| Check::warning("settings", problem, "correct or remove it");
    let mut checks: Vec<_> = config.problems.iter().map(problem).collect();
    if !config.untrusted.is_empty() {
        let detail =
            format!("{} of this project not in effect", counted(config.untrusted.len(), "setting"));
        checks.push(Check::warning("settings", detail, "review them with `ai-governor trust`"));
    }
    let Some(project) = project else { return checks };

    if config.settings.domains.enabled
        && crate::install::Hosts::has_claude(env)
        && !runecho_hook::claude::has_data_guard(project.root())
    {
        checks.push(Check::failure(
            "data-guard",
            "is not registered here, so Claude Code's tools can read private files",
            "run `ai-task domain enable`",
        ));
    }
    let state_dir = project.root().join(layout::STATE_DIR);
    checks.push(match project.state().readable(layout::HANDOFF) {
        Ok(_) => writable("project", &state_dir),
        Err(error) => Check::warning("project", format!("{error:#}"), "replace the link"),
    });
    checks.extend(repository(&project));
    let mut files =
        git::tracked_but_ignored(&state_dir, Deadline::after(GIT_PATIENCE)).unwrap_or_default();
    files.retain(|file| file != layout::SCOPE_LOCK);
    if !files.is_empty() {
        let detail = format!(
            "git tracks generated files in .ai/, so hooks change `git status`: {}",
            files.join(", ")
        );
        checks.push(Check::warning("project", detail, "untrack them with `git rm --cached`"));
    }
    checks
}

/// A variable that works in the user's shell may never reach a hook.
pub(super) fn collector_credentials(env: &Environment) -> Option<Check> {
    Config::load(env, None).settings.otlp.endpoint?;
    let is_lost = env.otel_headers.is_some()
        && env.otlp_headers.is_none()
        && host_settings::variable(env, OTEL_EXPORTER_OTLP_HEADERS).is_none();
    let detail = format!("Claude Code keeps {OTEL_EXPORTER_OTLP_HEADERS} from its hooks");
    is_lost.then(|| Check::warning("collector", detail, format!("set {OTLP_HEADERS} to the same")))
}

/// Without git's answers, the scope check, verify and the guards' knowledge of tracked files are gone.
fn repository(project: &Project) -> Option<Check> {
    let root = Some(project.root()).filter(|_| project.is_in_git())?;
    let error = git::run(root, &["rev-parse", "--git-dir"], Deadline::after(GIT_PATIENCE)).err()?;
    let complaint = format!("{error:#}");
    if let Some(advice) = complaint.lines().find(|line| line.contains("safe.directory")) {
        let detail = "refuses this repository, since another user owns it (`safe.directory`)";
        return Some(Check::failure(
            "git",
            detail,
            format!("if you trust it, run `{}`", advice.trim()),
        ));
    }
    Some(Check::failure(
        "git",
        runecho_privacy::excerpt(&complaint, 300),
        "make `git status` work here",
    ))
}

fn writable(name: &str, dir: &Path) -> Check {
    let existing = dir.ancestors().find(|dir| dir.exists()).unwrap_or(dir);
    match tempfile::tempfile_in(existing) {
        Ok(_) => Check::ok(name, format!("{} is writable", dir.display())),
        Err(error) => {
            let detail = format!("nothing can be saved in {}: {}", dir.display(), error.kind());
            Check::warning(name, detail, format!("make {} writable", existing.display()))
        }
    }
}

/// Compared by content: an unknown program is not one to run for its version.
fn is_same_program(a: &Path, b: &Path) -> bool {
    a.canonicalize().ok() == b.canonicalize().ok() || fs_err::read(a).ok() == fs_err::read(b).ok()
}
