//! What the project is for. Only ids and titles are told, since the rest may be private.

use anyhow::Result;
use runecho_workspace::Workspace;

use crate::Inputs;
use crate::block::Block;

/// A function that reads a project's goals.
pub type GoalSource = fn(&Workspace) -> Result<Goals>;

/// A project's goals, as far as the agent is told them.
#[derive(Debug)]
pub struct Goals {
    /// A line for each, the most important first. The end is what a small budget cuts.
    pub headlines: Vec<String>,
    pub has_errors: bool,
}

pub(crate) fn block(inputs: &Inputs<'_>) -> Result<Option<Block>> {
    let Some(read) = inputs.request.goals else { return Ok(None) };
    let goals = read(inputs.workspace)?;
    let heading = if goals.has_errors {
        "GOALS (quoted; they have errors, which `ai-task goal check` shows):"
    } else {
        "GOALS (quoted; `ai-task goal tree` shows the work on them):"
    };
    Ok(Block::quoting(heading, goals.headlines))
}
