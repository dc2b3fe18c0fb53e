//! What the ranker is told besides the prompt. Whatever cannot be learnt in time is left out.

use runecho_exec::git;
use runecho_ir::rank::Focus;
use runecho_workspace::glob::PathSet;

use crate::{Inputs, job};

const COMMITS: usize = 100;

pub(crate) fn gather(inputs: &Inputs<'_>) -> Focus {
    let contract = job::active(inputs).ok().flatten();
    let scope = contract.and_then(|it| PathSet::new(it.scope).ok()).unwrap_or_default();
    if !inputs.workspace.project().is_in_git() {
        return Focus { scope, ..Focus::default() };
    }
    let deadline = inputs.workspace.deadline().share(0.15);
    let commits = git::recent_commits(inputs.workspace.project().root(), COMMITS, deadline)
        .unwrap_or_default();
    let changes = inputs.git_status().iter().flat_map(|status| &status.changes);
    Focus { scope, uncommitted: changes.map(|change| change.path.clone()).collect(), commits }
}
