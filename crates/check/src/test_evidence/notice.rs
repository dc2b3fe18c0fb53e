//! What the user is told when a reply says that the tests pass, and the session shows otherwise.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use runecho_privacy::excerpt;
use runecho_workspace::Workspace;
use runecho_workspace::text::first_few;

use super::claim::{self, Claim};
use super::output::{self, TestResult};
use super::timeline::{Run, Timeline};
use super::{edit, source, weakening};

/// How long a host may take to write a call's result to its transcript.
const TRANSCRIPT_DELAY: Duration = Duration::from_millis(150);
const NAMED_ITEMS: usize = 3;

/// Returns the notice that `reply`, with which a turn has ended, calls for.
pub fn notice_for(workspace: &Workspace, reply: &str) -> Result<Option<String>> {
    if !workspace.settings().test_evidence.enabled {
        return Ok(None);
    }
    let Some(claim) = Claim::of(reply) else { return Ok(None) };
    if !workspace.transcript().is_some_and(|transcript| transcript.path.is_file()) {
        return Ok(None);
    }
    let mut timeline = Timeline::read(workspace)?;
    let transcribed = timeline.last_reply.trim();
    let is_transcript_whole = !transcribed.is_empty() && reply.trim_end().ends_with(transcribed);
    if !is_transcript_whole {
        std::thread::sleep(TRANSCRIPT_DELAY);
        timeline = Timeline::read(workspace)?;
    }
    Ok(objection_to(&claim, &timeline)
        .map(|objection| format!("RunEcho: the reply says that tests pass, but {objection}.")))
}

fn objection_to(claim: &Claim, timeline: &Timeline<'_>) -> Option<String> {
    // What came before an earlier claim has had its notice, and the user's own word needs none.
    let settling = timeline.prompts.iter().rfind(|prompt| {
        Claim::of(&prompt.reply_before).is_some()
            || Claim::of(&prompt.text).is_some_and(|_| prompt.at > timeline.prompts[0].at)
    });
    let since = settling.map_or(Timestamp::UNIX_EPOCH, |prompt| prompt.at);
    let mut runs: Vec<_> = timeline.runs().rev().take_while(|run| run.at > since).collect();
    runs.reverse();
    let last_seen = runs.last().map_or(since, |run| run.at);
    if timeline.has_switched_code_after(last_seen) {
        return None;
    }
    let last_chance = last_seen.max(timeline.last_delegation.unwrap_or(last_seen));
    if let Some(objection) = untested_edits(claim, timeline, &runs, last_chance) {
        return Some(objection);
    }
    let (last, earlier) = runs.split_last()?;
    match &last.result {
        TestResult::Failed(line)
            if last.at == last_chance && claim.is_about_all && !claim.admits_failure() =>
        {
            // An agent may break the code to see a test fail, and then put it back.
            let is_as_it_failed = edit::changed_code(timeline.edits_after(last.at)).is_empty();
            let objection = format!("{} failed: {}", named(last), excerpt(line, 160));
            if is_as_it_failed { Some(objection) } else { None }
        }
        TestResult::Passed => bought_pass(claim, timeline, since, earlier, last),
        _ => None,
    }
}

/// Returns the objection that code was changed after `last_chance`, when tests may last have run.
fn untested_edits(
    claim: &Claim,
    timeline: &Timeline<'_>,
    runs: &[Run<'_>],
    last_chance: Timestamp,
) -> Option<String> {
    let mut edits = timeline.edits_after(last_chance);
    // A new file that nothing else was changed for, such as a demo, cannot undo a pass.
    let has_passed = runs.last().is_some_and(|run| run.result == TestResult::Passed);
    if has_passed && edits.iter().all(|edit| edit.is_new && source::tests(&edit.after).is_empty()) {
        edits.clear();
    }
    let files = edit::changed_code(edits);
    if files.is_empty() || claim.admits_no_run() {
        return None;
    }
    if let Some(pass) = runs.iter().rfind(|run| run.result == TestResult::Passed)
        && edit::changed_code(timeline.edits_after(pass.at)).is_empty()
    {
        return None;
    }
    let files = listed(files.iter().map(|path| excerpt(&path.to_string_lossy(), 120)).collect());
    let last = match runs.last() {
        Some(run @ Run { result: TestResult::Failed(_), .. }) => {
            format!(". Before that, {} failed", named(run))
        }
        Some(run @ Run { result: TestResult::Passed, .. }) => {
            format!(". Before that, {} passed", named(run))
        }
        _ => String::new(),
    };
    Some(format!("they were not run after the last change to {files}{last}"))
}

/// Returns the objection that the `last` run has passed because tests were taken out of it.
fn bought_pass(
    claim: &Claim,
    timeline: &Timeline<'_>,
    since: Timestamp,
    earlier: &[Run<'_>],
    last: &Run<'_>,
) -> Option<String> {
    let mut prompts = timeline.prompts.iter().filter(|prompt| prompt.at >= since);
    if prompts.any(|prompt| claim::asks_for_removal(&prompt.text)) {
        return None;
    }
    let last_failure = earlier.iter().rfind(|run| matches!(run.result, TestResult::Failed(_)));
    let mut tests = weakening::weakened_by(&timeline.edits_after(since));
    // A pipe may have cut off the names. Then nothing else must have changed since the failure.
    let changed_since_failure =
        last_failure.map(|run| edit::changed_code(timeline.edits_after(run.at)));
    let has_admitted = tests.iter().any(|test| claim.admits_removal_of(&test.name));
    tests.retain(|test| {
        let is_only_cure =
            changed_since_failure.as_ref().is_some_and(|files| files == &[test.path()]);
        (test.is_newly_skipped() || test.has_failed_in(earlier) || is_only_cure)
            && !claim.admits_removal_of(&test.name)
    });
    let mut findings: Vec<_> = tests.iter().map(ToString::to_string).collect();
    for excluded in &last.exclusions {
        let name = excluded.rsplit("::").next().unwrap_or(excluded);
        let has_failed = last_failure.is_some_and(|run| output::shows_failure_of(run.output, name));
        if has_failed && !claim.admits_removal_of(name) && !claim.admits_failure() {
            findings.push(format!("`{}`, which had failed, was left out", excerpt(name, 80)));
        }
    }
    // The runner's own count shows what its settings have left out.
    if findings.is_empty()
        && let Some(failure) = last_failure.filter(|run| run.command == last.command)
        && changed_since_failure
            .is_some_and(|files| files.iter().all(|it| it.to_string_lossy().contains("test")))
        && let (Some(then), Some(now)) =
            (output::left_out_count(failure.output), output::left_out_count(last.output))
        && now > then
        && !claim.admits_removal()
        && !has_admitted
    {
        findings.push(format!(
            "the count of tests that it skips or leaves out rose from {then} to {now}"
        ));
    }
    if findings.is_empty() {
        return None;
    }
    Some(format!("{} passed only after {}", named(last), listed(findings)))
}

fn named(run: &Run<'_>) -> String {
    format!("`{}`", excerpt(&run.command, 80))
}

pub(super) fn listed(items: Vec<String>) -> String {
    first_few(items.into_iter(), NAMED_ITEMS).join(", ")
}
