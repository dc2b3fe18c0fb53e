//! The subcommands of `ai-ir` that work on snapshots.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Subcommand;
use runecho_snapshot::{Churn, Diff, History, SESSION_START, Tree, news_of_damage};
use runecho_workspace::{Environment, Workspace, digest, layout};

use crate::terminal::{note, say, say_json, table, warn};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Store ir.json as it is in the history, and print the snapshot's id
    Snapshot {
        /// A name to find it by, with --since
        #[arg(long, default_value = "manual")]
        label: String,
        /// The session that it belongs to
        #[arg(long, value_name = "ID", default_value = "", hide_default_value = true)]
        session: String,
        /// The project [default: the one around the working directory]
        root: Option<PathBuf>,
    },
    /// List snapshots, newest first
    Log {
        /// How many to list at most
        #[arg(long, default_value_t = 10)]
        n: usize,
        /// The project [default: the one around the working directory]
        root: Option<PathBuf>,
    },
    /// Show the files and symbols that differ between two snapshots, or a snapshot and ir.json
    Diff {
        /// Compare the newest snapshot with this label to ir.json
        #[arg(long, value_name = "LABEL")]
        since: Option<String>,
        /// Print one line
        #[arg(long)]
        compact: bool,
        /// Two snapshot ids unless --since is given, and then the root if you like
        #[arg(value_name = "ID_A ID_B ROOT")]
        operands: Vec<String>,
    },
    /// Show what has changed since a session started
    Verify {
        /// The session [default: the latest]
        #[arg(long, value_name = "ID")]
        session: Option<String>,
        /// The project [default: the one around the working directory]
        root: Option<PathBuf>,
    },
    /// Show the sessions and tasks that introduced and changed a symbol
    SymbolLineage {
        /// Its name, or Parent.name
        name: String,
        /// The project [default: the one around the working directory]
        root: Option<PathBuf>,
    },
    /// Show the files and symbols that keep changing
    Churn {
        /// Over how many snapshots
        #[arg(long, default_value_t = Churn::SNAPSHOTS)]
        n: usize,
        /// How often something must have changed to be shown
        #[arg(long, value_name = "N", default_value_t = Churn::MIN_CHANGES)]
        min_changes: usize,
        /// Print one line
        #[arg(long)]
        compact: bool,
        /// The project [default: the one around the working directory]
        root: Option<PathBuf>,
    },
}

pub(super) fn run(env: &Environment, command: Command, json: bool) -> Result<()> {
    let at = |root: Option<PathBuf>| Workspace::for_command(env, root.as_deref());
    match command {
        Command::Snapshot { label, session, root } => {
            let workspace = &at(root)?;
            let tree = Tree::of_index(workspace.project())?;
            let mut history = open(workspace)?;
            let id = history.take(&tree, &label, &session)?;
            if json { say_json(&history.get(id)?) } else { say(id) }
        }
        Command::SymbolLineage { name, root } => super::lineage::run(&at(root)?, &name, json),
        Command::Log { n, root } => log(&at(root)?, n, json),
        Command::Verify { session, root } => since(
            &at(root)?,
            SESSION_START,
            session.as_deref().filter(|id| !id.is_empty()),
            false,
            json,
        ),
        Command::Diff { since: label, compact, operands } => match (label, &operands[..]) {
            (Some(label), [] | [_]) => since(
                &Workspace::for_command(env, operands.first().map(Path::new))?,
                &label,
                None,
                compact,
                json,
            ),
            (None, [a, b] | [a, b, _]) => {
                let history = open(&Workspace::for_command(env, operands.get(2).map(Path::new))?)?;
                let snapshot = |id: &str| {
                    history.get(id.parse().with_context(|| format!("`{id}` is no snapshot id"))?)
                };
                show(&history.diff(&snapshot(a)?, &snapshot(b)?)?, compact, json)
            }
            _ => bail!("give two snapshot ids, or `--since=LABEL`"),
        },
        Command::Churn { n, min_changes, compact, root } => {
            let churn = Churn::of(&open(&at(root)?)?, n, min_changes)?;
            if json {
                return say_json(&churn);
            }
            say(churn.compact())?;
            let rows = churn
                .hotspots
                .into_iter()
                .map(|it| [it.changes.to_string(), it.path, it.symbol.unwrap_or_default()]);
            if compact || rows.len() == 0 { Ok(()) } else { say(table(rows)) }
        }
    }
}

/// Opens the history without its private paths, and tells if a damaged one had to make way.
fn open(workspace: &Workspace) -> Result<History> {
    let old_news = news_of_damage(workspace.project());
    let history = History::open(workspace.project())?;
    if let Some(news) =
        news_of_damage(workspace.project()).filter(|news| old_news.as_ref() != Some(news))
    {
        warn(news);
    }
    Ok(history.without(&workspace.settings().domains.private_set()?))
}

pub(super) fn open_existing(workspace: &Workspace) -> Result<Option<History>> {
    if workspace.project().ai_dir().path(layout::HISTORY).exists() {
        open(workspace).map(Some)
    } else {
        Ok(None)
    }
}

fn log(workspace: &Workspace, count: usize, json: bool) -> Result<()> {
    let snapshots = open_existing(workspace)?
        .map(|history| history.log(count))
        .transpose()?
        .unwrap_or_default();
    if json {
        return say_json(&snapshots);
    }
    let rows = snapshots.into_iter().map(|it| {
        let hash = digest::abbreviate(&it.root_hash, 12).to_owned();
        [it.id.to_string(), it.label, it.session_id, it.timestamp, it.files.to_string(), hash]
    });
    say(table(
        [["ID", "LABEL", "SESSION", "DATE", "FILES", "HASH"].map(str::to_owned)]
            .into_iter()
            .chain(rows),
    ))
}

fn since(
    workspace: &Workspace,
    label: &str,
    session: Option<&str>,
    compact: bool,
    json: bool,
) -> Result<()> {
    if let Some(history) = open_existing(workspace)?
        && let Some(snapshot) = history.latest(label, session)?
    {
        return show(&history.diff_to_index(&snapshot, workspace.project())?, compact, json);
    }
    note(format_args!("There is no `{label}` snapshot; `ai-ir log` lists those there are."));
    Ok(())
}

fn show(diff: &Diff, compact: bool, json: bool) -> Result<()> {
    match (json, compact) {
        (true, _) => say_json(diff),
        // Scripts take no output for no change.
        (false, true) if diff.is_empty() => Ok(()),
        (false, true) => say(diff.compact()),
        (false, false) => say(diff),
    }
}
