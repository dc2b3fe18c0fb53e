//! What the ranker is told besides the prompt. Whatever cannot be learnt in time is left out.

use std::collections::HashSet;

use runecho_exec::git;
use runecho_ir::rank::{Clues, Focus, History};
use runecho_workspace::Workspace;
use runecho_workspace::glob::PathSet;

use crate::{Inputs, handoff, job};

/// Returns the clues in `prompt`, and in the name of a branch that is not the default one.
pub(crate) fn clues(workspace: &Workspace, prompt: &str) -> Clues {
    let branches = git::layout::Branches::around(workspace.project().root());
    let own = branches.current.as_deref().filter(|name| !branches.defaults().contains(name));
    Clues::of(prompt, own)
}

pub(crate) fn gather(inputs: &Inputs<'_>, clues: &Clues) -> Focus {
    let (project, deadline) = (inputs.workspace.project(), inputs.workspace.deadline().share(0.3));
    let contract = job::active(inputs).ok().flatten();
    let mut focus = Focus {
        scope: contract.and_then(|it| PathSet::new(it.scope).ok()).unwrap_or_default(),
        home: inputs.workspace.env().home.clone(),
        ..Focus::default()
    };
    if project.is_in_git() {
        focus.history = History::read(project, clues, deadline).unwrap_or_default();
        let changes = inputs.git_status().iter().flat_map(|status| &status.changes);
        focus.uncommitted = changes.map(|change| change.path.clone()).collect();
    }
    focus.handed_over = handed_over(inputs);
    focus
}

fn handed_over(inputs: &Inputs<'_>) -> HashSet<String> {
    let own = inputs.handoffs().ok().and_then(|found| found.own.as_ref());
    let shown = own.filter(|file| handoff::may_be_shown(inputs, file));
    shown.into_iter().flat_map(|file| file.handoff.changed_files()).map(str::to_owned).collect()
}
