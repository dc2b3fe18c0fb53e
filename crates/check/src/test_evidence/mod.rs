//! What a session shows of its tests: whether they ran, how they ended, and what has changed since.

mod claim;
mod edit;
#[cfg(test)]
mod fuzz;
mod notice;
mod output;
mod runners;
mod source;
mod task_work;
mod timeline;
mod weakening;

use anyhow::Result;
use runecho_privacy::excerpt;
use runecho_session::LastTestRun;
use runecho_workspace::Workspace;

pub use self::notice::notice_for;
use self::output::TestResult;
pub use self::task_work::{weakened_for_task, weakened_in_session};
use self::timeline::Timeline;
pub use self::weakening::WeakenedTest;

/// The most of a test command that a [`LastTestRun`] keeps.
pub(crate) const MAX_COMMAND_BYTES: usize = 120;

/// Returns the last run of the workspace's session whose result could be read.
pub fn last_run(workspace: &Workspace) -> Result<Option<LastTestRun>> {
    if !workspace.settings().test_evidence.enabled {
        return Ok(None);
    }
    let timeline = Timeline::read(workspace)?;
    let Some(run) = timeline.runs().rfind(|run| run.result != TestResult::Unknown) else {
        return Ok(None);
    };
    Ok(Some(LastTestRun {
        command: excerpt(&run.command, MAX_COMMAND_BYTES),
        passed: run.result == TestResult::Passed,
        at: run.at,
        code_changed_after: !edit::changed_code(timeline.anyones_edits_after(run.at)).is_empty(),
    }))
}
