//! What the project is for. Only ids and titles are told, since the rest may be private.

use anyhow::Result;
use runecho_workflow::goal::{Documents, EntryKind};

use crate::Inputs;
use crate::block::Block;

pub(crate) fn block(inputs: &Inputs<'_>) -> Result<Option<Block>> {
    let mut goals = Documents::of(inputs.project, inputs.settings)?.goals()?;
    // The end of the block is what a small budget cuts.
    goals.entries.sort_by_key(|entry| entry.kind != EntryKind::Goal);
    let heading = if goals.problems.is_empty() {
        "GOALS (quoted; `ai-task goal tree` shows the work on them):"
    } else {
        "GOALS (quoted; they have errors, which `ai-task goal check` shows):"
    };
    Ok(Block::quoting(heading, goals.entries.iter().map(|it| format!("{}: {}", it.id, it.title))))
}
