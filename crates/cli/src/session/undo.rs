//! `ai-session undo`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use runecho_contract::permission;
use runecho_privacy::printable;
use runecho_snapshot::steps::{ChangeKind, Reversal, Step, StepStore, UndoPlan, is_tools_output};
use runecho_workspace::{Environment, Workspace, file};

use super::changes::{heading, may_see, numbered_step, open_store, shown_path};
use crate::flags;
use crate::terminal::{self, say};

#[derive(clap::Args)]
#[group(id = "undo")]
pub(super) struct Args {
    /// A step's number from `ai-session changes`, and then the only files or folders to put back
    #[arg(value_name = "STEP|PATH")]
    words: Vec<PathBuf>,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

/// Exits 1 if any file is left alone.
pub(super) fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    ensure!(
        !env.is_in_sandbox(),
        "an undo cannot be recorded inside the host's sandbox; run it in your own terminal"
    );
    let workspace = &Workspace::around(env);
    let store = &open_store(workspace)?;
    let number = args.words.first().and_then(|word| word.to_str()?.parse().ok());
    let paths =
        args.words[usize::from(number.is_some())..].iter().map(|path| relative(env, store, path));
    let paths = paths.collect::<Result<Vec<_>>>()?;
    let step = match number {
        Some(number) => numbered_step(workspace, store, number)?,
        None => last_command(workspace, store, &paths)?,
    };

    let plan = store.plan_undo(&step, &paths)?;
    say(heading(&step))?;
    describe(&plan).into_iter().try_for_each(say)?;
    let is_whole = plan.changes().count() == plan.reversals.len();
    if plan.changes().next().is_none() {
        say(if is_whole {
            "Its files are as they were before it, so there is nothing to undo."
        } else {
            "Nothing was undone."
        })?;
    } else {
        step.doubts(store)?.iter().map(|doubt| printable(doubt)).try_for_each(say)?;
        if env.is_agent_session {
            permission::check_writes(
                workspace,
                plan.changes().map(|(path, _)| store.root().join(path)),
            )?;
        }
        if !args.yes {
            ensure!(
                terminal::is_answer_yes("Undo this step?")?,
                "nothing was undone; answer `y`, or add `--yes`"
            );
        }
        let number = store.undo(&plan)?;
        let name = flags::typed_name("ai-session");
        say(format_args!("Done. `{name} undo {number}` reverses this undo."))?;
    }
    Ok(if is_whole { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Returns the last shell command that changed files or, if any `paths` are given, one of those.
fn last_command(workspace: &Workspace, store: &StepStore<'_>, paths: &[PathBuf]) -> Result<Step> {
    for step in store.steps_since(0)? {
        let step = step?;
        let is_wanted =
            |path: &Path| paths.is_empty() || paths.iter().any(|wanted| path.starts_with(wanted));
        // An agent means its own command, and a person the latest.
        let is_own =
            !workspace.env().is_agent_session || step.session.as_ref() == workspace.session();
        let has_files = step.changes().iter().any(|(path, change)| {
            is_wanted(path)
                && (!change.is_of_ignored() || !is_tools_output(path) || !paths.is_empty())
        });
        if step.command().is_some() && is_own && has_files && may_see(workspace, &step) {
            return Ok(step);
        }
    }
    anyhow::bail!(
        "no shell command has changed such a file here; `ai-session changes --all` lists every step"
    )
}

/// Returns `path` below the work tree's root. It need not exist.
fn relative(env: &Environment, store: &StepStore<'_>, path: &Path) -> Result<PathBuf> {
    let whole = file::without_steps_back(&fs_err::canonicalize(&env.cwd)?.join(path));
    let inside = whole.strip_prefix(store.root());
    Ok(inside
        .ok()
        .with_context(|| format!("{} is outside {}", path.display(), store.root().display()))?
        .to_owned())
}

fn describe(plan: &UndoPlan) -> Vec<String> {
    let mut lines = Vec::new();
    for (path, reversal) in &plan.reversals {
        lines.push(match reversal {
            Reversal::Make { change, keeps_later_edits } => {
                let verb = if change.kind() == ChangeKind::Deleted { "remove" } else { "restore" };
                let remark = if *keeps_later_edits { " (later edits are kept)" } else { "" };
                format!("  {verb:8} {}{remark}", shown_path(path, *change))
            }
            Reversal::Leave(why) => {
                printable(&format!("  leave    {}: {why}", path.display())).into_owned()
            }
        });
    }
    lines
}
