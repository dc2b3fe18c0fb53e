//! `ai-context decision`.

mod args;
mod record;
mod view;

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use runecho_decision::Decisions;
use runecho_workspace::text::counted;
use runecho_workspace::{Environment, Workspace};
use serde::Serialize;
use serde_json::json;

use self::args::Command;
use crate::input;
use crate::terminal::{self, say, say_json, warn};

pub(super) use self::args::Args;

/// What every subcommand works with.
#[derive(Clone, Copy)]
struct Invocation<'a> {
    workspace: &'a Workspace,
    wants_json: bool,
}

pub(super) fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    let workspace = &terminal::open_workspace(env, args.root.as_deref())?;
    let (project, invocation) =
        (workspace.project(), Invocation { workspace, wants_json: args.wants_json() });
    match &args.command {
        Command::Init { purge: false } => invocation.init(),
        Command::Init { purge: true } => invocation.purge(),
        Command::Add { draft, reference, .. } => invocation.add(draft, reference),
        Command::Recall(recall) => invocation.recall(recall),
        Command::Extract(extract) => invocation.extract(extract),
        Command::Check { diff } => return invocation.check(diff.as_deref()),
        Command::List { status, .. } => invocation.list(*status),
        Command::Show { id, .. } => invocation.show(id),
        Command::Graph { .. } => {
            let decisions = invocation.read_with_warnings()?;
            let graph = decisions.graph();
            invocation.report(&graph, &graph.to_string())
        }
        Command::Supersede { old, new } => {
            runecho_decision::supersede(project, old, new)?;
            invocation.report(
                Decisions::read(project)?.get(old)?,
                &format!("{old} is superseded by {new}."),
            )
        }
        Command::Expire { id } => {
            runecho_decision::expire(project, id)?;
            invocation.report(Decisions::read(project)?.get(id)?, &format!("{id} has expired."))
        }
        Command::Migrate => {
            invocation.read_with_warnings()?;
            let ids = runecho_decision::migrate(project)?;
            invocation.report(
                &json!({"migrated": ids}),
                &format!("Migrated {}.", counted(ids.len(), "decision")),
            )
        }
    }
    .map(|()| ExitCode::SUCCESS)
}

impl Invocation<'_> {
    fn report(self, value: &impl Serialize, text: &str) -> Result<()> {
        if !self.wants_json {
            return say(text);
        }
        let mut value = serde_json::to_value(value)?;
        runecho_privacy::redact_json(&mut value, usize::MAX);
        say_json(&value)
    }

    fn read_with_warnings(self) -> Result<Decisions> {
        let decisions = Decisions::read(self.workspace.project())?;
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
