//! The job: what the last session meant this one to do, and what it left.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use runecho_privacy::{clip, excerpt, redact};
use runecho_session::handoff::{Handoff, HandoffFile, key, section};

use crate::block::{Block, MAX_QUOTED_BYTES, quote};
use crate::{Inputs, job};

const MAX_AGE: SignedDuration = SignedDuration::from_hours(7 * 24);
const MAX_INTENT_BYTES: usize = 1000;

/// What a new session needs most comes first, and the record of the old one last. Sections of a
/// writer's own go in between.
const LEADING: [&str; 4] =
    [section::NEXT_STEPS, section::IN_PROGRESS, section::DECISIONS, section::NOTES];
const TRAILING: [&str; 5] = [
    section::ACCOMPLISHED,
    section::LAST_PROMPTS,
    section::FILES_CHANGED,
    section::STRUCTURAL_CHANGES,
    section::COMMANDS_RUN,
];

pub(crate) fn blocks(inputs: &Inputs<'_>) -> Result<Vec<Block>> {
    let is_recent = |file: &HandoffFile| Timestamp::now().duration_since(file.modified) <= MAX_AGE;
    let mut files = Vec::from_iter(HandoffFile::current(inputs.workspace.project())?);
    if inputs.workspace.settings().domains.model_is_on_device {
        files.extend(HandoffFile::latest_private(inputs.workspace.project())?);
    }
    let latest = files.into_iter().filter(is_recent).max_by_key(|file| file.modified);
    let Some(HandoffFile { handoff, modified, .. }) = latest else { return Ok(Vec::new()) };
    // Its task may have been made private since it was written.
    let numbering = runecho_task::Numbering::read(inputs.workspace.project());
    let task =
        |id: &String| inputs.ledger().ok()?.get(&numbering.today(id, "", Some(modified))).ok();
    if handoff.task_ids().iter().filter_map(task).any(|task| inputs.withholds(task)) {
        return Ok(Vec::new());
    }
    let directive = handoff.text(key::INTENT).map(|intent| Block {
        heading: "HANDOFF DIRECTIVE (quoted; the user's prompt comes first):".to_owned(),
        lines: [quote(&excerpt(intent, MAX_INTENT_BYTES))]
            .into_iter()
            .chain(job::next_task(inputs))
            .collect(),
    });

    let is_stale = handoff.text(key::IR_HASH).is_some()
        && inputs.root_hash().is_some_and(|hash| handoff.is_stale(hash));
    let flag = if is_stale { " [STALE: the code has changed since]" } else { "" };
    let body = body(&handoff);
    let lines: Vec<_> = redact(&clip(&body, MAX_QUOTED_BYTES)).lines().map(quote).collect();
    let heading = format!("PREVIOUS SESSION HANDOFF{flag} (quoted from .ai/handoff.md):");
    let previous = if lines.is_empty() { None } else { Some(Block { heading, lines }) };
    Ok(directive.into_iter().chain(previous).collect())
}

fn body(handoff: &Handoff) -> String {
    let mut sections: Vec<_> =
        handoff.sections.iter().filter(|section| section.has_news()).collect();
    sections.sort_by_key(|section| {
        let place = |titles: &[&str]| titles.iter().position(|title| section.is(title));
        (place(&TRAILING), place(&LEADING).unwrap_or(LEADING.len()))
    });
    let sections = sections.iter().map(|it| format!("## {}\n{}", it.title, it.lines.join("\n")));
    handoff.summary.iter().take(1).cloned().chain(sections).collect::<Vec<_>>().join("\n")
}
