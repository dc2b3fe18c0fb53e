//! `ai-session changes`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use runecho_contract::permission;
use runecho_privacy::printable;
use runecho_provenance::search::full_id;
use runecho_snapshot::steps::{Cause, Change, Step, StepStore, Unsaved, Version};
use runecho_workspace::text::counted;
use runecho_workspace::{Environment, SessionId, Workspace, local_zone};
use serde_json::{Value, json};

use crate::terminal::{self, note, say, say_json, warn};

/// How many files of a step are in a list of steps.
const LISTED_FILES: usize = 12;

#[derive(clap::Args)]
#[group(id = "changes")]
#[expect(clippy::struct_excessive_bools, reason = "they are flags")]
pub(super) struct Args {
    /// The step whose diff to show
    step: Option<u64>,
    /// The session's id, or the start of it [default: this one, or the last that changed a file]
    #[arg(long, value_name = "ID", conflicts_with_all = ["step", "all"])]
    session: Option<String>,
    /// List every step, with those of other sessions and the changes between calls
    #[arg(long, conflicts_with = "step")]
    all: bool,
    /// Show the diff of each step that is listed
    #[arg(long, conflicts_with = "json")]
    diff: bool,
    /// List the files that are not saved, and why
    #[arg(long, conflicts_with_all = ["step", "session", "all", "diff", "json"])]
    unsaved: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    let workspace = &Workspace::around(env);
    let store = &open_store(workspace)?;
    if args.unsaved {
        let line =
            |(path, reason): (PathBuf, Unsaved)| [path.display().to_string(), reason.description()];
        say(terminal::table(store.unsaved_files()?.into_iter().map(line)))?;
        return Ok(ExitCode::SUCCESS);
    }
    let steps = match args.step {
        Some(number) => vec![numbered_step(workspace, store, number)?],
        None => listed_steps(workspace, store, args)?,
    };
    if args.json {
        say_json(&steps.iter().map(as_json).collect::<Vec<_>>())?;
        return Ok(ExitCode::SUCCESS);
    }
    if steps.is_empty() {
        note(
            "No call of an agent has changed a file here. `--all` also lists what has changed between calls.",
        );
    }
    for step in &steps {
        let is_in_full = args.diff || args.step.is_some();
        say(describe(step, if is_in_full { usize::MAX } else { LISTED_FILES }))?;
        if is_in_full {
            show_diff(workspace, store, step)?;
        }
    }
    let unsaved =
        store.unsaved_files()?.iter().filter(|(_, reason)| *reason != Unsaved::Ignored).count();
    if unsaved > 0 && args.step.is_none() {
        note(format_args!(
            "\nNot saved: {}. `ai-session changes --unsaved` names them.",
            counted(unsaved, "file")
        ));
    }
    Ok(ExitCode::SUCCESS)
}

/// Opens the store of the work tree, with what running calls have changed so far.
pub(super) fn open_store(workspace: &Workspace) -> Result<StepStore<'_>> {
    ensure!(
        workspace.settings().undo.enabled,
        "nothing is recorded, since `undo.enabled` is `false`; turn it on with `ai-governor config set undo.enabled true`"
    );
    let store = StepStore::of(workspace)
        .context("the home folder is not recorded; run this in a project")?;
    if !store.callers().is_empty()
        && !workspace.env().is_in_sandbox()
        && let Err(error) = store.catch_up()
    {
        warn(error.context("the latest changes are missing"));
    }
    Ok(store)
}

pub(super) fn numbered_step(
    workspace: &Workspace,
    store: &StepStore<'_>,
    number: u64,
) -> Result<Step> {
    let step = store.step(number)?.filter(|step| may_see(workspace, step));
    step.with_context(|| {
        format!(
            "no step {number} has changed a file here; `ai-session changes` lists those that have"
        )
    })
}

/// Returns whether the caller may see `step`. Where work can be private, an agent sees only its own session's.
pub(super) fn may_see(workspace: &Workspace, step: &Step) -> bool {
    !workspace.settings().domains.enabled
        || workspace.env().is_person()
        || step.session.as_ref() == workspace.session()
}

/// Returns the first line of a step: its number, its time and its cause.
pub(super) fn heading(step: &Step) -> String {
    let time = local_zone().to_datetime(step.started_at).strftime("%b %-d %H:%M");
    let by = if step.subagent.is_some() { ", by a subagent" } else { "" };
    printable(&format!("Step {}, {time}{by}: {}", step.number, step.title())).into_owned()
}

/// Returns `path`, with a slash if `change` is a folder's.
pub(super) fn shown_path(path: &Path, change: Change) -> String {
    format!(
        "{}{}",
        printable(&path.to_string_lossy()),
        if change.is_of_folder() { "/" } else { "" }
    )
}

/// Returns the steps that were asked for, oldest first.
fn listed_steps(workspace: &Workspace, store: &StepStore<'_>, args: &Args) -> Result<Vec<Step>> {
    let mut steps: Vec<_> =
        store.steps_since(0)?.filter_map(|step| step.map_err(warn).ok()).collect();
    steps.retain(|step| may_see(workspace, step));
    if !args.all {
        let mut sessions = steps.iter().filter_map(|step| step.session.as_ref());
        let session = match &args.session {
            Some(id) => {
                let found = full_id(sessions.map(SessionId::as_str), id.trim())?;
                Some(
                    found
                        .with_context(|| format!("no session `{id}` has changed a file here"))?
                        .parse()?,
                )
            }
            None => workspace.session().or_else(|| sessions.next()).cloned(),
        };
        // An undo from the user's own terminal belongs to no session.
        let first =
            steps.iter().rfind(|step| step.session == session).map_or(u64::MAX, |step| step.number);
        steps.retain(|step| match step.cause {
            Cause::Undo(undone) => undone >= first,
            Cause::Outside => false,
            _ => step.session == session,
        });
    }
    steps.reverse();
    Ok(steps)
}

fn describe(step: &Step, max_files: usize) -> String {
    let (changes, mut lines) = (step.changes(), vec![heading(step)]);
    for (path, change) in changes.iter().take(max_files) {
        let unsaved = change.before.and_then(Version::unsaved);
        let remark = unsaved.map(|reason| format!(" (not saved, since {})", reason.description()));
        lines.push(format!(
            "  {:9} {}{}",
            change.kind().label(),
            shown_path(path, *change),
            remark.unwrap_or_default()
        ));
    }
    if changes.len() > max_files {
        lines.push(format!("  and {} more", changes.len() - max_files));
    }
    lines.join("\n")
}

fn show_diff(workspace: &Workspace, store: &StepStore<'_>, step: &Step) -> Result<()> {
    for (path, change) in step.changes() {
        let patch = if workspace.env().is_person()
            || permission::may_print(workspace, &store.root().join(path))?
        {
            store
                .patch(path, change)
                .unwrap_or_else(|error| format!("{}: {error:#}", path.display()))
        } else {
            format!("{}: shown only in your own terminal", path.display())
        };
        patch
            .lines()
            .map(|line| line.split('\t').map(printable).collect::<Vec<_>>().join("\t"))
            .try_for_each(say)?;
    }
    step.doubts(store)?.iter().map(|doubt| printable(doubt)).for_each(note);
    Ok(())
}

fn as_json(step: &Step) -> Value {
    let file = |(path, change): (&Path, Change)| {
        let unsaved = change.before.and_then(Version::unsaved);
        json!({"path": path.to_string_lossy(), "change": change.kind(), "unsaved": unsaved})
    };
    let (cause, undone) = match step.cause {
        Cause::Command(_) => ("command", None),
        Cause::Edit => ("edit", None),
        Cause::Undo(number) => ("undo", Some(number)),
        Cause::Outside => ("outside", None),
    };
    json!({
        "step": step.number,
        "cause": cause,
        "command": step.command(),
        "undoes": undone,
        "session": step.session,
        "subagent": step.subagent,
        "started_at": step.started_at,
        "ended_at": step.ended_at,
        "overlaps": step.overlaps,
        "files": step.changes().into_iter().map(file).collect::<Vec<_>>(),
    })
}
