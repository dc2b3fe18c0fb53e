//! `ai-task goal`.

use std::process::ExitCode;

use anyhow::Result;
use runecho_task::Ledger;
use runecho_workflow::goal::{EntryKind, Facts, GoalEntry};

use super::Planner;
use crate::terminal::{table, warn};

const NO_GOALS: &str = "No goals. Write one in .ai/goals.md as `## G0: TITLE`.";

#[derive(clap::Subcommand)]
pub(in crate::task) enum Command {
    /// Show each entry and its gap from current to ideal
    #[command(visible_alias = "status")]
    List,
    /// Check the goals and milestones
    Check,
    /// Show the goals with their stories, designs and tasks
    Tree,
    /// Find a goal's milestone, or start one
    Milestone {
        /// The goal's id, such as G0
        goal: String,
    },
    /// Add a story for each feature of a goal's milestone that has none
    Stories {
        /// The goal's id, such as G0
        goal: String,
        /// The domain of the features that name none
        #[arg(long, value_name = "ID")]
        domain: Option<String>,
    },
    /// Show the build targets in ARCHITECTURE.md and the commands in CONTRIBUTING.md
    Facts,
    /// Show the notes in MEMORY/ that have all of the words
    Memory {
        /// The words to look for
        #[arg(required = true)]
        words: Vec<String>,
    },
}

pub(super) fn run(planner: &Planner<'_>, command: Command) -> Result<ExitCode> {
    let documents = &planner.documents;
    match command {
        Command::List => {
            let goals = documents.goals()?;
            goals.problems.iter().for_each(warn);
            planner.show(&goals.entries, &table(goals.entries.iter().map(entry_row)), NO_GOALS)
        }
        Command::Check => {
            let goals = documents.goals()?;
            let count = goals.entries.iter().filter(|entry| entry.kind == EntryKind::Goal).count();
            planner.show_problems(&goals.problems_with(&documents.milestones()?), count, "goal")
        }
        Command::Tree => {
            let tree =
                documents.tree(&Ledger::read(planner.workspace.project())?, &planner.domains())?;
            tree.problems.iter().for_each(warn);
            planner.show(&tree, &tree.to_string(), NO_GOALS)
        }
        Command::Milestone { goal } => {
            planner.show_created(&planner.for_writing()?.create_milestone(&goal)?)
        }
        Command::Stories { goal, domain } => {
            let stories = planner.for_writing()?.create_stories(
                &goal,
                domain.as_deref(),
                &planner.domains(),
            )?;
            planner.show_breakdown(&stories, "story")
        }
        Command::Facts => {
            let facts = documents.facts()?;
            let none = "No facts. They come from `## Build Targets` in ARCHITECTURE.md and `## Commands` in CONTRIBUTING.md.";
            planner.show(&facts, &describe_facts(&facts), none)
        }
        Command::Memory { words } => {
            let (notes, errors) = documents.memory(&words)?;
            errors.iter().for_each(warn);
            let rows = notes
                .iter()
                .map(|note| [format!("{}:{}", note.file, note.line), note.text.clone()]);
            planner.show(&notes, &table(rows), "No note in MEMORY/ has all of these words.")
        }
    }
}

fn entry_row(entry: &GoalEntry) -> [String; 3] {
    let gap = entry.gap().or_else(|| entry.is_private.then(|| "(private)".to_owned()));
    [entry.id.clone(), entry.title.clone(), gap.unwrap_or_default()]
}

fn describe_facts(Facts { targets, commands }: &Facts) -> String {
    let targets = targets
        .iter()
        .map(|it| ["target".into(), it.name.clone(), it.scope.clone().unwrap_or_default()]);
    let commands =
        commands.iter().map(|it| ["command".into(), it.labels.join(", "), it.command.clone()]);
    table(targets.chain(commands))
}
