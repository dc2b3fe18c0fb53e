//! What has changed in the code since the last session on this branch ended, whoever changed it.

use anyhow::Result;
use runecho_exec::Unfinished;
use runecho_privacy::clip;
use runecho_snapshot::{Diff, FileDiff, SESSION_END, Tree};

use crate::Inputs;
use crate::block::{Block, quote};
use crate::handoff::Handoffs;

const MAX_FILES: usize = 12;
const MAX_LINE_BYTES: usize = 240;

pub(crate) fn block(inputs: &Inputs<'_>) -> Result<Option<Block>> {
    let Some(history) = inputs.history()? else { return Ok(None) };
    let last = match inputs.handoffs() {
        // To check out another branch changes nothing on this one.
        Ok(Handoffs { own, of_other_branch: Some(_) }) => {
            let Some(session) = own.as_ref().and_then(|file| file.handoff.generated_for()) else {
                return Ok(None);
            };
            history.latest(SESSION_END, Some(session.as_str()))?
        }
        _ => history.latest(SESSION_END, None)?,
    };
    let Some(last) =
        last.filter(|last| inputs.root_hash().is_some_and(|hash| hash != last.root_hash))
    else {
        return Ok(None);
    };
    let deadline = inputs.workspace.deadline().share(0.3);
    let Some(now) =
        inputs.codebase().and_then(|code| Tree::of_code(code, &inputs.parser, deadline))
    else {
        return Ok(None);
    };
    let diff = match Diff::between(&history.tree(&last)?, &now) {
        // So much has changed that a list of it would say little.
        Err(error) if error.is::<Unfinished>() => return Ok(None),
        diff => diff?,
    };
    let line = |file: &FileDiff| {
        let symbols: Vec<_> = file.symbols().map(|(sign, name)| format!("{sign}{name}")).collect();
        quote(&clip(
            &format!("{} {} {}", file.change.label(), file.path, symbols.join(" ")),
            MAX_LINE_BYTES,
        ))
    };
    let heading = format!("IR DIFF since the last session ({}):", diff.summary());
    Ok(Some(Block { heading, lines: diff.files.iter().take(MAX_FILES).map(line).collect() }))
}
