//! A summary of what is not committed.

use anyhow::{Result, bail};
use runecho_exec::{Unfinished, git};
use runecho_workspace::text::counted;

use crate::Inputs;
use crate::block::{Block, quote};

const MAX_LISTED: usize = 15;

pub(crate) fn block(inputs: &Inputs<'_>) -> Result<Option<Block>> {
    if !inputs.workspace.project().is_in_git() {
        return Ok(None);
    }
    let git::Status { branch, changes, .. } = match inputs.git_status() {
        Ok(status) => status,
        // In a huge repository git is slow every time, which is no news to its user.
        Err(error) if error.is::<Unfinished>() => return Ok(None),
        Err(error) => bail!("{error:#}"),
    };
    let private = inputs.workspace.settings().domains.private_set()?;
    let mut changes: Vec<_> =
        changes.iter().filter(|change| !private.contains(change.path.as_ref())).collect();
    if changes.is_empty() {
        return Ok(None);
    }
    changes.sort_by_key(|change| change.kind);
    let mut lines: Vec<_> =
        branch.iter().map(|branch| quote(&format!("on branch {branch}"))).collect();
    let listed = changes.iter().take(MAX_LISTED);
    lines.extend(listed.map(|change| quote(&format!("{}: {}", change.kind.label(), change.path))));
    if changes.len() > MAX_LISTED {
        lines.push(format!("… and {} more", changes.len() - MAX_LISTED));
    }
    Ok(Some(Block {
        heading: format!("UNCOMMITTED CHANGES ({}):", counted(changes.len(), "path")),
        lines,
    }))
}
