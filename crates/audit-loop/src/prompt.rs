//! What the agent is told. The standing text is in `text/`.

use std::collections::HashMap;

use runecho_privacy::clip;

use crate::grammar::Problem;
use crate::pace::CLOSING_ITERATIONS;
use crate::run::Run;
use crate::{Checkpoint, LiveRun, Refusal};

/// The whole method. It is given at the launch, and on request.
pub const GUIDE: &str = include_str!("../text/guide.md");

/// A host passes on 10,000 UTF-16 units of a hook's words.
const MAX_BYTES: usize = 9800;
const MAX_OUTPUT_BYTES: usize = 3000;
const MAX_FLAGS: usize = 5;

/// What the last iteration has brought.
pub(crate) struct Feedback<'a> {
    pub(crate) checkpoint: &'a Checkpoint,
    pub(crate) refusals: &'a [Refusal],
    /// What would refuse a declaration later, and is best put right now.
    pub(crate) flags: &'a [Problem],
    pub(crate) notes: &'a [String],
    pub(crate) is_closing: bool,
}

pub(crate) fn first(run: &Run, live: &LiveRun, is_ratchet: bool) -> String {
    if is_ratchet {
        format!("{live}\n\n{}", fill(include_str!("../text/ratchet.md"), run))
    } else {
        format!("{GUIDE}\n{}", reminder(run, live))
    }
}

pub(crate) fn reminder(run: &Run, live: &LiveRun) -> String {
    format!("{live}\n\n{}", instructions(run))
}

pub(crate) fn record_verdict(run: &Run) -> String {
    fill(include_str!("../text/record-verdict.md"), run)
}

pub(crate) fn next(run: &Run, live: &LiveRun, feedback: &Feedback<'_>) -> String {
    let Feedback { checkpoint, refusals, flags, notes, is_closing } = *feedback;
    let mut news: Vec<_> =
        checkpoint.problems.iter().take(MAX_FLAGS + 2).chain(notes).cloned().collect();
    news.extend(flags.iter().take(MAX_FLAGS).map(Problem::to_string));
    if flags.len() > MAX_FLAGS {
        news.push(format!(
            "`ai-pipeline loop lint` lists {} more like these.",
            flags.len() - MAX_FLAGS
        ));
    }
    news.extend(outlook(run, is_closing).map(str::to_owned));
    let news: Vec<_> = news.iter().map(|line| format!("\n- {}", clip(line, 700))).collect();

    let head = format!("{live}{}", clip(&news.concat(), 3500));
    let instructions = instructions(run);
    let room = MAX_BYTES.saturating_sub(head.len() + instructions.len());
    // The reasons come before the output, and the first of each rule before the rest.
    let mut lists = [usize::MAX, 10, 3, 1].into_iter().map(|most| reasons(refusals, most));
    let reasons = lists
        .find(|list| list.len() <= room)
        .unwrap_or_else(|| clip(&reasons(refusals, 1), room).into_owned());
    let output = output(&checkpoint.output, MAX_OUTPUT_BYTES.min(room - reasons.len()));
    format!("{head}{reasons}{output}\n\n{instructions}")
}

fn outlook(run: &Run, is_closing: bool) -> Option<&'static str> {
    let left = run.pace.budget() - run.iteration;
    Some(match (run.is_hunt, left) {
        _ if run.pace.is_last_word => return None,
        (false, _) if !run.has_evaluation_left() => {
            "No evaluation is left, so this run cannot converge. Finish the open Highs and Mediums; it then ends as blocked."
        }
        (true, _) if is_closing => "No High is open: audit again, and declare if that finds none.",
        _ if is_closing => {
            "Only the closing sequence remains: a clean audit, unless this run has one, then the evaluator and the declaration."
        }
        (_, 0) => "This is the final iteration. Prefer a WRAPUP to a task that you cannot finish.",
        (false, ..CLOSING_ITERATIONS) => {
            "The budget has room only for the closing sequence: audit, evaluator and declaration take two or three iterations."
        }
        _ => return None,
    })
}

/// Lists the reasons for `refusals`, with at most `most` for each rule.
fn reasons(refusals: &[Refusal], most: usize) -> String {
    if refusals.is_empty() {
        return String::new();
    }
    let mut counts = HashMap::new();
    let shown = refusals
        .iter()
        .filter(|it| *counts.entry(it.rule).and_modify(|n| *n += 1).or_insert(1) <= most);
    let mut lines: Vec<_> = shown.map(|refusal| format!("- {refusal}")).collect();
    if lines.len() < refusals.len() {
        lines.push(format!(
            "- `ai-pipeline loop lint` lists {} more under the same rules.",
            refusals.len() - lines.len()
        ));
    }
    format!("\n\nThe declaration is REFUSED:\n{}", lines.join("\n"))
}

/// The last `lines` that fit in `room`.
fn output(lines: &[String], room: usize) -> String {
    const HEADING: &str = "\n\nThe end of the verify command's output (quoted):";
    let mut size = HEADING.len();
    let fits = |line: &&String| {
        size += line.len() + 3;
        size <= room
    };
    let kept = &lines[lines.len() - lines.iter().rev().take_while(fits).count()..];
    if kept.is_empty() { String::new() } else { format!("{HEADING}\n> {}", kept.join("\n> ")) }
}

fn instructions(run: &Run) -> String {
    let template = match (run.pace.is_last_word, run.is_hunt) {
        (true, _) => include_str!("../text/last-word.md"),
        (false, true) => include_str!("../text/hunt/iteration.md"),
        (false, false) => include_str!("../text/iteration.md"),
    };
    fill(template, run)
}

fn fill(template: &str, run: &Run) -> String {
    let values = [
        ("{heading}", run.heading("<type>", "<status>")),
        ("{ratchet heading}", run.heading("RATCHET", "converged")),
        ("{run}", run.id.clone()),
        ("{iteration}", run.iteration.to_string()),
        ("{invocation}", (run.evaluations.count + 1).to_string()),
        ("{start}", run.start_commit.clone().unwrap_or_else(|| "none".to_owned())),
        ("{promise}", run.promise().to_owned()),
    ];
    values
        .iter()
        .fold(template.trim_end().to_owned(), |text, (name, value)| text.replace(name, value))
}
