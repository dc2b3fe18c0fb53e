//! What an agent gets back after a compaction: the job first, and the code last.

use anyhow::Result;
use runecho_privacy::{clip, redact};
use runecho_session::{Author, Origin, TaskCore, TaskCores, Underway};
use runecho_workspace::Workspace;
use runecho_workspace::text::counted;

use crate::block::{self, Block, MAX_QUOTED_BYTES, quote};
use crate::{Brief, Inputs, Request, code_map, job, past};

const MAX_CHANGED_FILES: usize = 25;
/// How much of the task core or the prompts is used to rank files.
const MAX_SUBJECT_BYTES: usize = 2500;
const MAX_MAP_LINES: usize = 6;

/// What only the hooks know.
#[derive(Debug)]
pub(crate) struct Restoration {
    pub(crate) core: Option<TaskCore>,
    pub(crate) underway: Underway,
    pub(crate) scope_lock: Vec<String>,
    /// Lines on the budget and the route, in RunEcho's own words.
    pub(crate) budget_and_route: Vec<String>,
}

pub(crate) fn restore(workspace: &Workspace, reserved_bytes: usize, kept: &Restoration) -> Brief {
    let Restoration { core, underway, scope_lock, budget_and_route } = kept;
    let prompts = underway.prompts.join("\n");
    let subject = clip(core.as_ref().map_or(&prompts, |core| &core.text), MAX_SUBJECT_BYTES);
    let inputs = &Inputs::new(workspace, Request::for_prompt(&subject));
    // Lean mode compacts at a break without asking for a core first, so there it may be an old one.
    let has_current_core = !workspace.settings().lean.enabled
        && core.as_ref().is_some_and(|core| core.origin == Origin::ThisSession);
    let task = job::active_id(inputs).ok().flatten();
    let is_own_run = |run: &runecho_task::VerifyResult| {
        Some(&run.task_id) == task.as_ref()
            || workspace.session().is_some_and(|it| it.as_str() == run.session_id)
    };
    let parts: [Result<Vec<Block>>; _] = [
        Ok(core.iter().map(core_block).collect()),
        Ok(if has_current_core { Vec::new() } else { stand_in(underway) }),
        Ok(Vec::from_iter(Block::quoting(
            "THE USER'S RULES AND CORRECTIONS (quoted, oldest first):",
            underway.constraints.clone(),
        ))),
        job::contract(inputs),
        Ok(Vec::from_iter(active_task(inputs, task.as_deref()))),
        past::failure(inputs, is_own_run).map(Vec::from_iter),
        Ok(Vec::from_iter(Block::quoting(
            "SCOPE LOCK (quoted; other writes are denied):",
            scope_lock.clone(),
        ))),
        Ok(vec![Block {
            heading: "BUDGET AND ROUTE:".to_owned(),
            lines: budget_and_route.clone(),
        }]),
        Ok(Vec::from_iter(changed_files(underway))),
        short_map(inputs).map(Vec::from_iter),
    ];
    let (mut blocks, mut problems) = (Vec::new(), Vec::new());
    for part in parts {
        part.map_or_else(|error| problems.push(error), |part| blocks.extend(part));
    }
    let text = block::fit(&blocks, workspace.max_context_bytes().saturating_sub(reserved_bytes));
    Brief { text, problems, ..Brief::default() }
}

/// Returns the core that an earlier session left on this session's task, for a first prompt.
pub(crate) fn inherited_core(inputs: &Inputs<'_>) -> Option<Block> {
    inputs.workspace.project().ai_dir().modified(runecho_workspace::layout::TASK_CORE)?;
    let reader = Author {
        session: inputs.workspace.session()?.clone(),
        task: job::active_id(inputs).ok()?,
        is_private: false,
    };
    let core = TaskCores::new(inputs.workspace).of(&reader).ok()??;
    (core.origin == Origin::EarlierSession).then(|| core_block(&core))
}

fn core_block(TaskCore { text, path, origin }: &TaskCore) -> Block {
    let whose = match origin {
        Origin::ThisSession => "your own note",
        Origin::EarlierSession => "an earlier session's note on this task",
        Origin::Unknown => "author unknown, so it may be about other work",
    };
    let path = runecho_privacy::printable(&path.to_string_lossy()).into_owned();
    let text = clip(text.trim(), MAX_QUOTED_BYTES);
    Block {
        heading: format!(
            "TASK CORE ({whose}; quoted from {path}, which has the rest if this ends in …):"
        ),
        lines: redact(&text).lines().map(quote).collect(),
    }
}

fn stand_in(underway: &Underway) -> Vec<Block> {
    let lines: Vec<_> = underway.prompts.iter().rev().map(|prompt| quote(prompt)).collect();
    let heading = "THE USER'S RECENT PROMPTS (quoted, newest first):".to_owned();
    let prompts = if lines.is_empty() { None } else { Some(Block { heading, lines }) };
    prompts
        .into_iter()
        .chain(Block::quoting("YOUR OPEN TO-DOS:", underway.open_todos.clone()))
        .collect()
}

fn active_task(inputs: &Inputs<'_>, id: Option<&str>) -> Option<Block> {
    let task = inputs.ledger().ok()?.get(id?).ok()?;
    Block::quoting(
        "ACTIVE TASK (`ai-task update ID done` verifies and closes it):",
        [task.to_string()],
    )
}

fn changed_files(underway: &Underway) -> Option<Block> {
    let files = &underway.changed_files;
    let heading = format!("CHANGED IN THIS SESSION SO FAR ({}):", counted(files.len(), "file"));
    Block::quoting(&heading, files.iter().take(MAX_CHANGED_FILES).cloned())
}

fn short_map(inputs: &Inputs<'_>) -> Result<Option<Block>> {
    if !inputs.workspace.settings().context.enabled {
        return Ok(None);
    }
    let Some(mut map) = code_map::block(inputs)? else { return Ok(None) };
    map.lines.truncate(MAX_MAP_LINES);
    Ok(Some(map))
}
