//! Keeps a compiled brief for a caller that asks for the same one again.
//!
//! A session's own first prompt hardly ever repeats, so hooks do not spend time on this.

use std::time::Duration;

use anyhow::{Result, ensure};
use runecho_exec::Deadline;
use runecho_workspace::cache::{Cache, Key};
use runecho_workspace::layout;

use crate::{Brief, Inputs, goals, job};

/// Old handoffs and advisories drop out with time alone.
const MAX_AGE: Duration = Duration::from_mins(30);

/// An edit can leave a file's size and time as they were, so these count by their text.
const EDITED: [&str; 3] = [layout::CONTRACT, layout::HANDOFF, layout::TASK_CORE];
/// The files that count towards the cache's key by their size and time.
const STAMPED: [&str; 7] = [
    layout::HANDOFF,
    layout::PRIVATE_HANDOFFS,
    layout::INDEX,
    layout::HISTORY,
    layout::FAULTS,
    layout::PROGRESS,
    layout::RESULTS,
];

/// A brief that had a problem is not kept.
pub(crate) fn brief(inputs: &Inputs<'_>, compile: impl FnOnce() -> Brief) -> Brief {
    let (Some(ir_hash), Ok(task_id), Ok(other_inputs)) = (
        inputs.root_hash(),
        job::active_id(inputs).map(Option::unwrap_or_default),
        describe(inputs),
    ) else {
        return compile();
    };
    let key = Key {
        ir_hash,
        prompt: inputs.request.prompt,
        model: "",
        task_id: &task_id,
        other_inputs: &other_inputs,
    };
    if let Some(text) = Cache(inputs.workspace.state()).get(key, MAX_AGE) {
        return Brief { text, is_cached: true, ..Brief::default() };
    }
    let brief = compile();
    if brief.problems.is_empty() {
        Cache(inputs.workspace.state()).put(key, &brief.text);
    }
    brief
}

/// Everything besides the code, the prompt and the task that a provider reads.
fn describe(inputs: &Inputs<'_>) -> Result<String> {
    let project = inputs.workspace.project();
    let [contract, handoff, core] = EDITED.map(|name| project.ai_dir().read_text(name));
    let texts = (contract?, handoff?, core?, project.records().read_text(layout::TASKS)?);
    let stamps = [project.ai_dir(), project.records()].map(|dir| {
        STAMPED.map(|name| (dir.modified(name), dir.path(name).metadata().map(|it| it.len()).ok()))
    });
    let git = inputs.git_status().as_ref().ok();
    let linked = inputs.codebase().map(|code| code.federation(Deadline::NEVER));
    ensure!(
        linked.is_none_or(|it| it.problems.is_empty()),
        "a link's problem has to be told each time"
    );
    let linked = linked
        .iter()
        .flat_map(|it| &it.projects)
        .map(|code| (code.origin(), code.root_hash(Deadline::NEVER)));
    let goals =
        inputs.workspace.settings().domains.enabled.then(|| goals::block(inputs)).transpose()?;
    let others = (git, goals, linked.collect::<Vec<_>>());
    Ok(format!(
        "{:?}",
        (
            project.root(),
            inputs.workspace.settings(),
            inputs.request.reserved_bytes,
            texts,
            stamps,
            others
        )
    ))
}
