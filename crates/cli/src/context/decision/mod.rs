//! `ai-context decision`.

mod args;
mod record;
mod view;

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use runecho_decision::{Decisions, Extractor};
use runecho_workspace::config::Environment;
use runecho_workspace::text::counted;
use serde::Serialize;
use serde_json::json;

use self::args::Command;
use crate::input;
use crate::terminal::{self, say, say_json, warn};

pub(super) use self::args::Args;

/// What every subcommand works with.
#[derive(Clone, Copy)]
struct Job<'a> {
    place: Extractor<'a>,
    wants_json: bool,
}

pub(super) fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    let project = &env.project(args.root.as_deref())?;
    let settings = &terminal::load_config(env, Some(project)).settings;
    let job = Job { place: Extractor { env, project, settings }, wants_json: args.wants_json() };
    match &args.command {
        Command::Init { purge: false } => job.init(),
        Command::Init { purge: true } => job.purge(),
        Command::Add { reference, .. } => job.add(reference),
        Command::Recall(recall) => job.recall(recall),
        Command::Extract(extract) => job.extract(extract),
        Command::Check { refresh_index: true, .. } => runecho_decision::refresh_index(job.place),
        Command::Check { diff, .. } => return job.check(diff.as_deref()),
        Command::List { status, .. } => job.list(*status),
        Command::Show { id, .. } => job.show(id),
        Command::Graph { .. } => {
            let decisions = job.read_with_warnings()?;
            let graph = decisions.graph();
            job.report(&graph, &graph.to_string())
        }
        Command::Supersede { old, new } => {
            runecho_decision::supersede(project, old, new)?;
            job.report(
                Decisions::read(project)?.get(old)?,
                &format!("{old} is superseded by {new}."),
            )
        }
        Command::Expire { id } => {
            runecho_decision::expire(project, id)?;
            job.report(Decisions::read(project)?.get(id)?, &format!("{id} has expired."))
        }
        Command::Migrate => {
            job.read_with_warnings()?;
            let ids = runecho_decision::migrate(project)?;
            job.report(
                &json!({"migrated": ids}),
                &format!("Migrated {}.", counted(ids.len(), "decision")),
            )
        }
    }
    .map(|()| ExitCode::SUCCESS)
}

impl Job<'_> {
    fn report(self, value: &impl Serialize, text: &str) -> Result<()> {
        if !self.wants_json {
            return say(text);
        }
        let mut value = serde_json::to_value(value)?;
        runecho_privacy::redact_json(&mut value, usize::MAX);
        say_json(&value)
    }

    fn read_with_warnings(self) -> Result<Decisions> {
        let decisions = Decisions::read(self.place.project)?;
        decisions.invalid.iter().map(|it| &it.error).for_each(warn);
        Ok(decisions)
    }
}

/// The file, or else stdin, which should hold `what`.
fn read_input(file: Option<&Path>, what: &str) -> Result<String> {
    let path = file.unwrap_or("-".as_ref());
    ensure!(path != "-" || !io::stdin().is_terminal(), "expected {what} on stdin");
    input::lossy_text(path)
}
