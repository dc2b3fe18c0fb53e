//! `ai-session validate`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use runecho_session::handoff::{self, Handoff, HandoffFile};
use runecho_task::Ledger;
use runecho_workspace::{Environment, Workspace, layout};

use crate::terminal::{report, say, warn};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The handoff [default: .ai/handoff.md]
    file: Option<PathBuf>,
}

pub(super) fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    let owner = args.file.as_deref().and_then(owning_root);
    let workspace = Workspace::for_command(env, owner.as_deref())?;
    let project = workspace.project();
    let path = args.file.clone().unwrap_or_else(|| project.ai_dir().path(layout::HANDOFF));
    let handoff = match read(&path) {
        Ok(handoff) => handoff,
        Err(error) => {
            report(&error);
            return Ok(ExitCode::from(2));
        }
    };

    let root_hash = runecho_ir::stored_root_hash(project);
    let ledger = Ledger::read(project).map_err(warn).ok();
    let task_ids: Option<Vec<_>> =
        ledger.map(|it| it.tasks().iter().map(|task| task.id.clone()).collect());
    let problems = handoff::validate(&handoff, root_hash.as_deref(), task_ids.as_deref());
    for problem in &problems {
        report(&anyhow!("{}: {problem}", path.display()));
    }
    if !problems.is_empty() {
        return Ok(ExitCode::FAILURE);
    }
    say(format_args!("{} is valid", path.display())).map(|()| ExitCode::SUCCESS)
}

/// The project in whose `.ai/` folder `file` lies.
fn owning_root(file: &Path) -> Option<PathBuf> {
    let file = file.canonicalize().ok()?;
    Some(file.ancestors().find(|dir| dir.ends_with(layout::AI_DIR))?.parent()?.to_owned())
}

fn read(path: &Path) -> Result<Handoff> {
    let file = HandoffFile::read(path)?;
    let handoff = file
        .with_context(|| format!("{} does not exist; `ai-session` writes it", path.display()))?
        .handoff;
    ensure!(
        handoff.has_front_matter(),
        "{} has no front matter between `---` lines; `ai-session` writes a valid handoff",
        path.display()
    );
    Ok(handoff)
}
