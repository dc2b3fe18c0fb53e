//! The task core: noting whose it is, and asking for it before the host compacts.

use std::path::Path;

use runecho_session::{Author, Origin, Session, TaskCores, tokens};
use runecho_workspace::{Fault, Signal, UserState, layout, rounded};

use crate::call::Call;
use crate::event::{Batch, Edit, Outcome};

const BYTES_PER_TOKEN: u64 = 4;

pub(super) fn before_write(call: &Call, edit: &Edit, outcome: &mut Outcome) {
    if is_core(call, &edit.path) {
        let whole = edit.replacements.iter().find(|(old, _)| old.is_none());
        before_call(call, whole.map(|(_, new)| new.as_str()), outcome);
    }
}

pub(super) fn before_command(call: &Call, command: &str, outcome: &mut Outcome) {
    if command.contains(layout::TASK_CORE) {
        before_call(call, None, outcome);
    }
}

fn before_call(call: &Call, replacement: Option<&str>, outcome: &mut Outcome) {
    if let Some(project) = &call.project {
        let note =
            |user| TaskCores { project, user: &user }.before_call(&author(call), replacement);
        outcome.attempt("task core", call.user_state().and_then(note));
    }
}

pub(super) fn after_batch(call: &Call, user: &UserState, batch: &Batch, outcome: &mut Outcome) {
    let may_have_written = batch.written.iter().any(|path| is_core(call, path))
        || batch.commands.iter().any(|run| run.command.contains(layout::TASK_CORE));
    if let Some(project) = call.project.as_ref().filter(|_| may_have_written) {
        outcome.attempt("task core", TaskCores { project, user }.after_call(&author(call)));
    }
}

/// Once in each stretch of high pressure, and again for as long as the session has no core.
pub(super) fn nudge(
    call: &Call,
    user: &UserState,
    session: &mut Session<'_>,
    batch: &Batch,
    outcome: &mut Outcome,
) {
    let settings = &call.settings().compaction;
    let Some(project) = call.project.as_ref().filter(|_| settings.nudge) else { return };
    let by_model = || session.model().map(runecho_model::usable_context);
    let Some(limit) = settings.at_tokens.or(batch.compacts_at).or_else(by_model) else { return };
    let used = session.context_tokens().saturating_add(batch.result_bytes as u64 / BYTES_PER_TOKEN);
    let share = used as f64 / limit.max(1) as f64;
    let Some(nudge) = session.pressure().note(used, limit, settings.nudge_at.0) else { return };
    let has_core = || {
        TaskCores { project, user }
            .of(&author(call))
            .is_ok_and(|core| core.is_some_and(|it| it.origin != Origin::Unknown))
    };
    if !nudge.is_first && (batch.is_read_only || has_core()) {
        return;
    }
    let number = session.pressure().count_nudge();
    let (signal, percent) = (Signal::WindowPressure, rounded(share * 100.0));
    let standing = format!(
        "the context is at {percent}% of the {} tokens at which it is compacted",
        tokens(limit)
    );
    outcome.context.push(format!(
        "{}: {standing}. Before you go on, write or refresh {}, which you get back afterwards. Keep it \
         dense: GOAL, CONSTRAINTS, DECISIONS (with reasons), STATE, ANCHORS (file:line), GOTCHAS, OPEN-Qs, USER-PREFS.",
        signal.name(),
        project.state().path(layout::TASK_CORE).display()
    ));
    if nudge.is_first {
        let fault = Fault::new(
            signal,
            call.session_id().as_str(),
            percent,
            &format!("{standing} (nudge {number})"),
        );
        outcome.attempt("records", call.log_fault(&fault));
    }
}

pub(super) fn author(call: &Call) -> Author {
    let task = call.worker().and_then(|worker| worker.session_task().ok()?);
    let is_private = !call.settings().domains.model_is_on_device && call.is_private_work();
    Author { session: call.session_id().clone(), task: task.map(|task| task.id), is_private }
}

fn is_core(call: &Call, path: &Path) -> bool {
    let is_projects = |root: &Path| call.project.as_ref().is_some_and(|it| it.root() == root);
    path.ends_with(Path::new(layout::STATE_DIR).join(layout::TASK_CORE))
        && call
            .origin
            .cwd
            .join(path)
            .ancestors()
            .nth(2)
            .and_then(|root| root.canonicalize().ok())
            .is_some_and(|root| is_projects(&root))
}
