//! The job: what the last session on this branch meant this one to do, and what it left.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use runecho_exec::git;
use runecho_privacy::{clip, excerpt, redact};
use runecho_session::handoff::{Handoff, HandoffFile, Section, key, section};

use crate::block::{Block, MAX_QUOTED_BYTES, quote};
use crate::{Inputs, job};

const MAX_AGE: SignedDuration = SignedDuration::from_hours(7 * 24);
const MAX_INTENT_BYTES: usize = 1000;
const MAX_FILES: usize = 6;

/// What a new session needs most comes first, and the record of the old one last. Sections of a
/// writer's own go in between.
const LEADING: [&str; 7] = [
    section::NEXT_STEPS,
    section::IN_PROGRESS,
    section::JOB,
    section::CONSTRAINTS,
    section::LAST_TEST_RUN,
    section::DECISIONS,
    section::NOTES,
];
const TRAILING: [&str; 7] = [
    section::COMMITS,
    section::FINDINGS,
    section::ACCOMPLISHED,
    section::LAST_PROMPTS,
    section::FILES_CHANGED,
    section::STRUCTURAL_CHANGES,
    section::COMMANDS_RUN,
];

/// The handoffs that bear on the branch that is checked out.
#[derive(Default)]
pub(crate) struct Handoffs {
    /// The one with this branch's job.
    pub(crate) own: Option<HandoffFile>,
    /// `handoff.md`, if it has another branch's job. People's notes are in it all the same.
    pub(crate) of_other_branch: Option<HandoffFile>,
}

impl Handoffs {
    pub(crate) fn find(inputs: &Inputs<'_>) -> Result<Self> {
        let project = inputs.workspace.project();
        let mut files = Vec::from_iter(HandoffFile::current(project)?);
        if inputs.workspace.settings().domains.model_is_on_device {
            files.extend(HandoffFile::latest_private(project)?);
        }
        let Some(latest) = files.into_iter().max_by_key(|file| file.modified) else {
            return Ok(Self::default());
        };
        let branch = git::layout::current_branch(project.root());
        let Some(branch) = branch.filter(|it| latest.handoff.is_of_other_branch(project, Some(it)))
        else {
            return Ok(Self { own: Some(latest), of_other_branch: None });
        };
        let own = HandoffFile::latest_of_branch(project, &branch, None)?;
        if own.is_none() && has_taken_work_along(inputs, &latest.handoff) {
            return Ok(Self { own: Some(latest), of_other_branch: None });
        }
        Ok(Self { own, of_other_branch: Some(latest) })
    }
}

pub(crate) fn blocks(inputs: &Inputs<'_>) -> Result<Vec<Block>> {
    let found = inputs.handoffs().map_err(|error| anyhow::anyhow!("{error:#}"))?;
    let own = found.own.as_ref().filter(|file| may_be_shown(inputs, file));
    let other = found.of_other_branch.as_ref().filter(|file| may_be_shown(inputs, file));
    let mut blocks = Vec::new();
    if let Some(HandoffFile { handoff, .. }) = own {
        blocks.extend(directive(inputs, handoff));
        blocks.extend(account(inputs, handoff, found.of_other_branch.is_none()));
    }
    if let Some(HandoffFile { handoff, .. }) = other {
        blocks.extend(notes_and_other_job(handoff, own.is_none()));
    }
    Ok(blocks)
}

/// Returns whether this branch was started from that of `handoff`, with its uncommitted work.
fn has_taken_work_along(inputs: &Inputs<'_>, handoff: &Handoff) -> bool {
    let git = git::runner::Runner::new(inputs.workspace.project().root())
        .until(inputs.workspace.deadline());
    let theirs = format!("refs/heads/{}", handoff.text(key::BRANCH).unwrap_or_default());
    inputs.git_status().as_ref().is_ok_and(|status| !status.changes.is_empty())
        && git.is_ancestor("HEAD", &theirs)
        && git.is_ancestor(&theirs, "HEAD")
}

/// Returns whether `file` is recent, and its task has not been made private since it was written.
pub(crate) fn may_be_shown(inputs: &Inputs<'_>, file: &HandoffFile) -> bool {
    let numbering = runecho_task::Numbering::read(inputs.workspace.project());
    let task =
        |id: &String| inputs.ledger().ok()?.get(&numbering.today(id, "", Some(file.modified))).ok();
    Timestamp::now().duration_since(file.modified) <= MAX_AGE
        && !file.handoff.task_ids().iter().filter_map(task).any(|task| inputs.withholds(task))
}

fn directive(inputs: &Inputs<'_>, handoff: &Handoff) -> Option<Block> {
    let intent = quote(&excerpt(handoff.text(key::INTENT)?, MAX_INTENT_BYTES));
    Some(Block {
        heading: "HANDOFF DIRECTIVE (quoted; the user's prompt comes first):".to_owned(),
        lines: [intent].into_iter().chain(job::next_task(inputs)).collect(),
    })
}

/// Returns the block with the sections of `handoff`. Only the current one has people's notes as they are now.
fn account(inputs: &Inputs<'_>, handoff: &Handoff, is_current: bool) -> Option<Block> {
    let is_stale = handoff.text(key::IR_HASH).is_some()
        && inputs.root_hash().is_some_and(|hash| handoff.is_stale(hash));
    let flag = if is_stale { " [STALE: the code has changed since]" } else { "" };
    let source =
        if is_current { ".ai/handoff.md" } else { "this branch's last one in .ai/handoffs" };
    let mut sections: Vec<_> = handoff.sections.iter().map(|it| abridged(handoff, it)).collect();
    for Section { title, lines } in sections.iter_mut().filter(|it| !is_current && it.is_lasting())
    {
        lines.retain(|line| handoff.is_generated(title, line));
    }
    let heading = format!("PREVIOUS SESSION HANDOFF{flag} (quoted from {source}):");
    quoted(heading, handoff.summary.first().cloned(), sections)
}

/// Returns the block with people's notes in `handoff`, which has another branch's job.
fn notes_and_other_job(handoff: &Handoff, may_point_to_job: bool) -> Option<Block> {
    let mut sections: Vec<_> =
        handoff.sections.iter().filter(|it| it.is_lasting()).cloned().collect();
    for Section { title, lines } in &mut sections {
        lines.retain(|line| !handoff.is_generated(title, line));
    }
    let mut pointer = None;
    if may_point_to_job && !handoff.is_finished() {
        let branch = excerpt(handoff.text(key::BRANCH).unwrap_or_default(), 100);
        pointer = Some(format!(
            "The unfinished job in that file is on the branch {branch}, not on this one."
        ));
    }
    quoted("NOTES (quoted from .ai/handoff.md):".to_owned(), pointer, sections)
}

/// Returns `section` without those of RunEcho's lines that a new session does not need.
fn abridged(handoff: &Handoff, section: &Section) -> Section {
    let has_job = handoff.section(section::JOB).is_some();
    let is_record = section.is(section::LAST_PROMPTS) || section.is(section::COMMANDS_RUN);
    let is_intent = |line: &str| line.strip_prefix("- ") == handoff.text(key::INTENT);
    let mut lines = section.lines.clone();
    lines.retain(|line| {
        !(has_job && is_record || is_intent(line)) || !handoff.is_generated(&section.title, line)
    });
    if section.is(section::FILES_CHANGED) && lines.len() > MAX_FILES + 1 {
        // The project's own files come before those outside it.
        lines.sort_by_key(|line| line.starts_with("- /"));
        let omitted = lines.split_off(MAX_FILES).len();
        lines.push(format!("- and {omitted} more"));
    }
    Section { title: section.title.clone(), lines }
}

fn quoted(heading: String, opening: Option<String>, mut sections: Vec<Section>) -> Option<Block> {
    sections.retain(Section::has_news);
    sections.sort_by_key(|section| {
        let place = |titles: &[&str]| titles.iter().position(|title| section.is(title));
        (place(&TRAILING), place(&LEADING).unwrap_or(LEADING.len()))
    });
    let sections = sections.iter().map(|it| format!("## {}\n{}", it.title, it.lines.join("\n")));
    let body = opening.into_iter().chain(sections).collect::<Vec<_>>().join("\n");
    let lines: Vec<_> = redact(&clip(&body, MAX_QUOTED_BYTES)).lines().map(quote).collect();
    if lines.is_empty() { None } else { Some(Block { heading, lines }) }
}
