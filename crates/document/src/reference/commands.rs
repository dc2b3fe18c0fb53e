//! Writes the commands that set up, build, test and run the project.

use std::collections::BTreeSet;

use runecho_privacy::excerpt;

use super::{labelled, list, paragraphs, short_list};
use crate::coverage::Coverage;
use crate::facts::Facts;
use crate::inline::{code, sentence};
use crate::manifests::{Activity, Command, Explanation};

pub(super) const MAIN_ACTIVITIES: [Activity; 5] =
    [Activity::SetUp, Activity::Build, Activity::Test, Activity::Check, Activity::Run];

const MAX_PER_ACTIVITY: usize = 4;
const MAX_COMMANDS: usize = 25;
const MAX_REQUIREMENTS: usize = 6;
const MAX_SCRIPT_BYTES: usize = 100;

/// One line for each of `activities` that the doc does not explain yet.
pub(super) fn main(facts: &Facts<'_>, coverage: &Coverage, activities: &[Activity]) -> String {
    let mut items = Vec::new();
    for &activity in activities {
        let commands = facts.commands.iter().filter(|command| command.activity == activity);
        let lines: Vec<_> = commands.take(MAX_PER_ACTIVITY).map(|it| code(&it.line)).collect();
        if !lines.is_empty() && !coverage.explains(activity, &facts.commands) {
            items.push(format!("{}: {}", label(activity), lines.join(", ")));
        }
    }
    if items.is_empty() {
        return String::new();
    }
    paragraphs(&[requirements(facts), list(&items, items.len(), "command")])
}

/// Every command with what it does, the customary ones first.
pub(super) fn all(facts: &Facts<'_>) -> String {
    // A task such as `test:e2e:watch` is a variant of another, and the first to be left out.
    let rank = |(at, it): (usize, &Command)| (it.activity, it.line.matches(':').count(), at);
    let ranks: BTreeSet<_> = facts.commands.iter().enumerate().map(rank).collect();
    let items: Vec<_> = ranks.into_iter().map(|(.., at)| explained(&facts.commands[at])).collect();
    paragraphs(&[requirements(facts), short_list(&items, MAX_COMMANDS, "command")])
}

fn explained(command: &Command) -> String {
    let explanation = match &command.explanation {
        Some(Explanation::Words(text)) => sentence(text),
        Some(Explanation::Script(text)) if !text.trim().is_empty() => {
            format!("Runs {}.", code(&excerpt(text, MAX_SCRIPT_BYTES)))
        }
        _ => String::new(),
    };
    labelled(&code(&command.line), &[explanation])
}

fn requirements(facts: &Facts<'_>) -> String {
    let tools = facts.requirements.iter().take(MAX_REQUIREMENTS);
    let tools: Vec<_> = tools.map(|(tool, version)| format!("{tool} {}", code(version))).collect();
    if tools.is_empty() {
        String::new()
    } else {
        format!("The project asks for {}.", tools.join(" and "))
    }
}

fn label(activity: Activity) -> &'static str {
    match activity {
        Activity::SetUp => "Set up",
        Activity::Build => "Build",
        Activity::Test => "Test",
        Activity::Check => "Check",
        Activity::Run => "Run",
        Activity::Other => "Other",
    }
}
