//! `ai-task goal` and `ai-task design`.

mod design;
mod goal;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use runecho_domain::Domains;
use runecho_workflow::goal::{Breakdown, Created, Documents, Problem};
use runecho_workspace::Workspace;
use runecho_workspace::text::counted;
use serde::Serialize;

use crate::terminal::{note, say, say_json, table};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Read the project's goals, and turn one into a milestone and stories
    #[command(subcommand)]
    Goal(goal::Command),
    /// Write and check a story's design and test plan, and turn the design into tasks
    #[command(subcommand)]
    Design(design::Command),
}

struct Planner<'a> {
    workspace: &'a Workspace,
    documents: Documents<'a>,
    json: bool,
}

pub(super) fn run(workspace: &Workspace, command: Command, json: bool) -> Result<ExitCode> {
    let planner = Planner {
        workspace,
        documents: Documents::of(workspace.project(), workspace.settings())?,
        json,
    };
    match command {
        Command::Goal(command) => goal::run(&planner, command),
        Command::Design(command) => design::run(&planner, command),
    }
}

impl Planner<'_> {
    /// Returns the documents for a step that writes. Such work must not start without its gates and guards.
    fn for_writing(&self) -> Result<&Documents<'_>> {
        ensure!(
            self.workspace.settings().domains.enabled,
            "domains are off in this project; `ai-task domain enable` turns them on"
        );
        Ok(&self.documents)
    }

    fn domains(&self) -> Domains {
        Domains::load(self.workspace.project(), self.workspace.approvals())
    }

    /// Prints `value` as JSON or else as `text`. With no text, `if_empty` says why.
    fn show(&self, value: &impl Serialize, text: &str, if_empty: &str) -> Result<ExitCode> {
        match text {
            _ if self.json => say_json(value)?,
            "" => note(if_empty),
            _ => say(text)?,
        }
        Ok(ExitCode::SUCCESS)
    }

    fn show_created(&self, created: &Created) -> Result<ExitCode> {
        let verb = if created.is_new { "Wrote" } else { "Kept" };
        self.show(created, &runecho_privacy::printable(&format!("{verb} {}", created.file)), "")
    }

    fn show_breakdown(&self, breakdown: &Breakdown, noun: &str) -> Result<ExitCode> {
        let rows = breakdown.items.iter().map(|item| {
            [format!(
                "{} {noun} #{}: {}",
                if item.is_new { "Added" } else { "Kept" },
                item.id,
                item.title
            )]
        });
        let unlisted = breakdown
            .unlisted
            .iter()
            .map(|id| [format!("Kept {noun} #{id}, which is not in the table")]);
        self.show(breakdown, &table(rows.chain(unlisted)), "")
    }

    fn show_problems(&self, problems: &[Problem], checked: usize, noun: &str) -> Result<ExitCode> {
        let lines: Vec<_> = problems.iter().map(Problem::to_string).collect();
        self.show(
            &problems,
            &lines.join("\n"),
            &format!("No problems in {}.", counted(checked, noun)),
        )?;
        Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
