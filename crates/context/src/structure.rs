//! What has changed in the code since the last session on this branch ended, whoever changed it.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use runecho_exec::Unfinished;
use runecho_privacy::clip;
use runecho_snapshot::{Diff, FileChange, FileDiff, SESSION_END, Snapshot, Tree};
use runecho_workspace::file;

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
    let mut diff = match Diff::between(&history.tree(&last)?, &now) {
        // So much has changed that a list of it would say little.
        Err(error) if error.is::<Unfinished>() => return Ok(None),
        diff => diff?,
    };
    keep_only_news(&mut diff, inputs.workspace.project().root(), &last);
    if diff.is_empty() {
        return Ok(None);
    }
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

/// Drops the files that are as they were at `last`, and have only entered or left the index: a release
/// has learnt their language, or an ignore rule has changed.
fn keep_only_news(diff: &mut Diff, root: &Path, last: &Snapshot) {
    diff.files.retain(|it| it.change != FileChange::Removed || !root.join(&it.path).is_file());
    let name_of = |file: &FileDiff| Path::new(&file.path).file_name().map(ToOwned::to_owned);
    let removed = diff.files.iter().filter(|it| it.change == FileChange::Removed);
    // A file that has moved with its folder shows no sign of that itself.
    let may_have_moved: HashSet<_> = removed.map(name_of).collect();
    let taken_at = last.timestamp.parse().unwrap_or(Timestamp::MIN);
    diff.files.retain(|it| {
        it.change != FileChange::Added
            || may_have_moved.contains(&name_of(it))
            || file::changed_at(&root.join(&it.path)).is_none_or(|changed| changed >= taken_at)
    });
}
