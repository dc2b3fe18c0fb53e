//! `ai-session search` and `show`.

use std::process::ExitCode;

use anyhow::Result;
use runecho_privacy::printable;
use runecho_provenance::search::{DEFAULT_LIMIT, Hit, Kind, TaskName};
use runecho_workspace::{Environment, Workspace};

use crate::terminal::{self, note, say, say_json};

#[derive(clap::Args)]
#[group(id = "search")]
pub(super) struct Args {
    /// Any words; "quotes" make a phrase, and words that start with a dash go after --
    #[arg(required = true)]
    query: Vec<String>,
    /// How many to print at most
    #[arg(long, value_name = "N", default_value_t = DEFAULT_LIMIT)]
    top: usize,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(super) struct Show {
    /// The session's id, or the start of it
    id: String,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    let workspace = Workspace::for_command(env, None)?;
    let sessions = terminal::open_sessions(&workspace)?;
    let indexing = terminal::note_if_slow(
        "Indexing this project's sessions. The next search reads only what is new.",
    );
    let hits = runecho_provenance::search::search(
        &sessions,
        runecho_decision::SEARCHABLE,
        &args.query.join(" "),
        args.top,
    )?;
    drop(indexing);
    if args.json {
        say_json(&hits)?;
    } else if hits.is_empty() {
        note("No session or decision of this project has these words.");
    } else {
        say(hits.iter().map(describe).collect::<Vec<_>>().join("\n\n"))?;
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) fn show(env: &Environment, args: &Show) -> Result<ExitCode> {
    let workspace = Workspace::for_command(env, None)?;
    // This notices an edit inside an archive. If it fails, the next session's end reports that.
    let _ = workspace.keep_records();
    let (sessions, id) = (&terminal::open_sessions(&workspace)?, args.id.trim());
    let replay = if env.is_person() {
        runecho_provenance::search::replay_with_private(sessions, id)?
    } else {
        runecho_provenance::search::replay(sessions, id)?
    };
    if args.json {
        say_json(&replay)?;
        return Ok(ExitCode::SUCCESS);
    }
    replay.text.lines().map(printable).try_for_each(say)?;
    if let Some(receipt) = replay.receipt {
        say(format_args!("\n## Receipt\n\n{}", receipt.sentences().join("\n")))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(Hit { kind, id, date, title, snippet, tasks, outcome, .. }: &Hit) -> String {
    let kind = if *kind == Kind::Decision { "decision" } else { "session" };
    let task = |TaskName { id, title }: &TaskName| {
        format!("task #{id} {}", title.as_deref().unwrap_or_default()).trim_end().to_owned()
    };
    let facts = [date.clone(), format!("{kind} {id}")]
        .into_iter()
        .chain(tasks.iter().map(task))
        .chain([outcome.clone()]);
    let title =
        Some(title).filter(|title| !title.is_empty() && snippet.replace("**", "") != **title);
    let lines = title.into_iter().chain([snippet]).map(|line| format!("    {line}"));
    let lines = [facts.collect::<Vec<_>>().join(" · ")].into_iter().chain(lines);
    lines.map(|line| printable(&line).into_owned()).collect::<Vec<_>>().join("\n")
}
