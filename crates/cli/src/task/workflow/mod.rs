//! The commands for work in a domain.

mod domain;
mod gate;
mod status;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use runecho_domain::{Board, Evidence, Verdict, branch_name};
use runecho_task::{Kind, Ledger};
use runecho_workflow::{Climbed, Judgement, Placement, items, rungs};
use runecho_workspace::Workspace;

use super::show;
use crate::terminal::{self, note, say, say_json, table};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Turn domains on or off, and look at their bindings
    #[command(subcommand)]
    Domain(domain::Command),
    /// Put a task in a domain, a story or a milestone; an empty value clears a field
    Place {
        /// The task's id
        id: String,
        /// What kind of work it is
        #[arg(long = "type", value_name = "TYPE", value_parser = one_of(&Kind::ALL, Kind::name))]
        kind: Option<Kind>,
        /// The story that it is part of
        #[arg(long, value_name = "ID")]
        parent: Option<String>,
        /// The milestone that it counts towards
        #[arg(long, value_name = "TITLE")]
        milestone: Option<String>,
        /// The domain whose rungs it climbs
        #[arg(long, value_name = "ID")]
        domain: Option<String>,
        /// Keep its evidence private, whatever its domain
        #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        private: Option<bool>,
    },
    /// Prove the rung that a task is on, and move it to the next
    Climb {
        /// The task's id
        id: String,
        /// For a rung that a model judges or a person attests
        #[arg(long, requires = "notes", value_parser = one_of(&[Verdict::Pass, Verdict::Fail], Verdict::name))]
        verdict: Option<Verdict>,
        /// What the verdict rests on
        #[arg(long, requires = "verdict")]
        notes: Option<String>,
    },
    /// List a task's evidence, oldest first
    Evidence {
        /// The task's id
        id: String,
    },
    /// Say that work on a task cannot go on
    Block {
        /// The task's id
        id: String,
        /// What is in the way
        #[arg(long)]
        reason: String,
    },
    /// Close resolved work; a story needs a person
    Close {
        /// The task's id
        id: String,
    },
    /// Print the name for a task's branch
    Branch {
        /// The task's id
        id: String,
    },
    /// Hold work until a person approves, or veto it
    #[command(subcommand)]
    Gate(gate::Command),
    /// Show the state of the work, by domain
    Status,
}

pub(super) fn run(workspace: &Workspace, command: Command, json: bool) -> Result<ExitCode> {
    let ask = |question: &str| ask_person(workspace, question);
    let task = match command {
        Command::Domain(command) => return domain::run(workspace, command, json),
        Command::Gate(command) => {
            return gate::run(workspace, command, json).map(|()| ExitCode::SUCCESS);
        }
        Command::Status => return status::run(workspace, json).map(|()| ExitCode::SUCCESS),
        Command::Evidence { id } => {
            return list_evidence(workspace, &id, json).map(|()| ExitCode::SUCCESS);
        }
        Command::Branch { id } => return branch(workspace, &id, json).map(|()| ExitCode::SUCCESS),
        Command::Climb { id, verdict, notes } => {
            let judgement = verdict.zip(notes).map(|(verdict, notes)| Judgement { verdict, notes });
            let climbed = rungs::climb(workspace, &id, judgement.as_ref(), &ask)?;
            return if json { say_json(&climbed) } else { say(describe(&climbed)) }
                .map(|()| ExitCode::SUCCESS);
        }
        Command::Place { id, kind, parent, milestone, domain, private } => {
            if domain.as_ref().is_some_and(|it| !it.is_empty()) {
                require_domains(workspace)?;
            }
            items::place(
                workspace,
                &id,
                &Placement { kind, parent, milestone, domain, is_private: private },
                &ask,
            )?
        }
        Command::Block { id, reason } => items::block(workspace, &id, &reason)?,
        Command::Close { id } => items::close(workspace, &id, &ask)?,
    };
    show::details(workspace.project(), &task, json)
}

fn describe(Climbed { task, evidence }: &Climbed) -> String {
    let rung = task.rung().unwrap_or_default();
    let text = match evidence {
        Some(Evidence { front, path, .. }) if front.rung == rung => {
            format!("passed `{rung}`. Evidence: {path}")
        }
        Some(Evidence { front, path, .. }) => {
            format!("passed `{}`, and is on `{rung}`. Evidence: {path}", front.rung)
        }
        None => format!("has entered `{rung}`, which it has yet to pass."),
    };
    runecho_privacy::printable(&format!("Task {} {text}", task.id)).into_owned()
}

fn list_evidence(workspace: &Workspace, id: &str, json: bool) -> Result<()> {
    let all = Evidence::of(workspace.project(), Ledger::read(workspace.project())?.get(id)?)?;
    if json {
        return say_json(&all);
    }
    if all.is_empty() {
        note(format_args!("Task {id} has no evidence yet."));
        return Ok(());
    }
    say(table(all.iter().map(|Evidence { front, path, .. }| {
        [front.verdict.name(), &front.rung, front.verifier.map_or("", |it| it.name()), path]
            .map(str::to_owned)
    })))
}

fn branch(workspace: &Workspace, id: &str, json: bool) -> Result<()> {
    let ledger = Ledger::read(workspace.project())?;
    let task = ledger.get(id)?;
    let name = branch_name(task, Board::open(workspace, &ledger)?.is_private(task));
    if json { say_json(&name) } else { say(name) }
}

fn require_domains(workspace: &Workspace) -> Result<()> {
    ensure!(
        workspace.settings().domains.enabled,
        "domains are off in this project; `ai-task domain enable` turns them on"
    );
    Ok(())
}

pub(super) fn ask_person(workspace: &Workspace, question: &str) -> Result<()> {
    let args: Vec<_> =
        std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned()).collect();
    let args = shlex::try_join(args.iter().map(String::as_str))?;
    terminal::require_person(workspace.env(), &format!("ai-task {args}"))?;
    terminal::confirm(&runecho_privacy::printable(question))
}

/// Parses a value by its name, and lists the names in the help.
fn one_of<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|it| name(*it))).try_map(move |given| {
        all.iter().copied().find(|it| name(*it) == given).ok_or("it is unknown")
    })
}
