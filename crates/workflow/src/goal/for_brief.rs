//! Offers the project's goals to the brief.

use anyhow::Result;
use runecho_context::Goals;
use runecho_workspace::Workspace;

use super::{Documents, EntryKind};

/// Returns the id and title of each entry of the project's goals, with the goals themselves first.
pub fn goals_for_brief(workspace: &Workspace) -> Result<Goals> {
    let mut goals = Documents::of(workspace.project(), workspace.settings())?.goals()?;
    goals.entries.sort_by_key(|entry| entry.kind != EntryKind::Goal);
    let headlines = goals.entries.iter().map(|entry| format!("{}: {}", entry.id, entry.title));
    Ok(Goals { headlines: headlines.collect(), has_errors: !goals.problems.is_empty() })
}
