//! `ai-task design`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use runecho_task::Ledger;
use runecho_workflow::goal::{Design, Outcome, TestPlan, story};
use serde_json::json;

use super::Planner;
use crate::terminal::{table, warn};

#[derive(clap::Subcommand)]
pub(in crate::task) enum Command {
    /// Start a story's design from the template
    New {
        /// The story's id in the ledger
        story: String,
    },
    /// Start its test plan, with a case for each claim
    Plan {
        /// The story's id in the ledger
        story: String,
    },
    /// Check a story's design and test plan, or all of them
    #[command(visible_alias = "lint")]
    Check {
        /// The story's id in the ledger [default: every story]
        story: Option<String>,
        /// Also require that every P0 case has passed, and every P1 case has passed or is deferred
        #[arg(long, requires = "story")]
        results: bool,
    },
    /// Show a design's claims, each with its cases
    Show {
        /// The story's id in the ledger
        story: String,
    },
    /// Add a task for each build target that has none
    Tasks {
        /// The story's id in the ledger
        story: String,
    },
}

pub(super) fn run(planner: &Planner<'_>, command: Command) -> Result<ExitCode> {
    let (documents, ledger) = (&planner.documents, &Ledger::read(planner.workspace.project())?);
    // Designs may have come without a ledger, and then go by their own numbers.
    let number_of = |id: &str| match story(ledger, id) {
        Ok(story) => documents.required_design(story).map(|design| design.number),
        Err(_) => Ok(id.trim_start_matches('#').to_owned()),
    };
    match command {
        Command::New { story } => {
            planner.show_created(&planner.for_writing()?.start_design(&story, &planner.domains())?)
        }
        Command::Plan { story: id } => {
            planner.show_created(&planner.for_writing()?.create_test_plan(story(ledger, &id)?)?)
        }
        Command::Tasks { story } => {
            planner.show_breakdown(&planner.for_writing()?.create_tasks(&story)?, "task")
        }
        Command::Check { story: Some(id), results: true } => planner.show_problems(
            &documents.lint_results(ledger, story(ledger, &id)?)?,
            1,
            "design",
        ),
        Command::Check { story, .. } => {
            let numbers = match story {
                Some(id) => vec![number_of(&id)?],
                None => documents.design_numbers()?,
            };
            let problems =
                numbers.iter().map(|number| documents.lint(number)).collect::<Result<Vec<_>>>()?;
            planner.show_problems(&problems.concat(), numbers.len(), "design")
        }
        Command::Show { story } => {
            let design = documents
                .design(&number_of(&story)?)?
                .with_context(|| format!("there is no story or design {story}"))?;
            let plan = documents.test_plan(&design)?;
            design
                .problems
                .iter()
                .chain(plan.iter().flat_map(|plan| &plan.problems))
                .for_each(warn);
            let text = describe_claims(&design, plan.as_ref());
            planner.show(
                &json!({"design": design, "test_plan": plan}),
                &text,
                "The design has no claims yet.",
            )
        }
    }
}

fn describe_claims(design: &Design, plan: Option<&TestPlan>) -> String {
    let mut rows = Vec::new();
    for claim in &design.claims {
        rows.push([claim.id.clone(), claim.text.clone()]);
        let cases =
            plan.iter().flat_map(|plan| &plan.cases).filter(|case| case.claims.contains(&claim.id));
        rows.extend(cases.map(|case| {
            let result = match &case.result {
                Outcome::Pending => "pending".to_owned(),
                Outcome::Passed { evidence } => format!("pass: {evidence}"),
                Outcome::Failed => "fail".to_owned(),
                Outcome::Deferred { reason } => format!("deferred: {reason}"),
            };
            [format!("  {:?}", case.priority), format!("{} [{result}]", case.text)]
        }));
    }
    table(rows)
}
