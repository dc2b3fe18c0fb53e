//! The checks that only look.

use std::path::Path;
use std::time::Duration;

use runecho_exec::{Deadline, git};
use runecho_workspace::programs::BINARIES;
use runecho_workspace::text::counted;
use runecho_workspace::{Environment, Project, Workspace, layout};

use super::Check;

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
        |name| env.search_path().iter().map(|dir| dir.join(name)).find(|path| path.is_file());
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

pub(super) fn project(workspace: &Workspace) -> Vec<Check> {
    let config = workspace.config();
    let problem = |problem: &String| Check::warning("settings", problem, "correct or remove it");
    let mut checks: Vec<_> =
        runecho_guard::all_settings_problems(workspace).iter().map(problem).collect();
    if !config.untrusted.is_empty() {
        let detail =
            format!("{} of this project not in effect", counted(config.untrusted.len(), "setting"));
        checks.push(Check::warning("settings", detail, "review them with `ai-governor trust`"));
    }
    let Some(project) = workspace.project().if_any() else { return checks };
    let state_dir = project.root().join(layout::AI_DIR);
    checks.push(match project.ai_dir().readable(layout::HANDOFF) {
        Ok(_) => writable("project", &state_dir),
        Err(error) => Check::warning("project", format!("{error:#}"), "replace the link"),
    });
    checks.extend(repository(project));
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

/// Checks that git can read the repository. Without git's answers, the scope check, verify and the guards'
/// knowledge of tracked files are gone.
fn repository(project: &Project) -> Option<Check> {
    if !project.is_in_git() {
        return None;
    }
    let root = project.root();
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

pub(super) fn writable(name: &str, dir: &Path) -> Check {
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
