//! The jobs of the `ai-ir` worker, each of which starts by bringing the index up to date.

use anyhow::Result;
use runecho_ir::Grammars;
use runecho_snapshot::{History, SESSION_START, Tree};
use runecho_workspace::Workspace;
use runecho_workspace::state::Job;

use crate::claims;

/// Does one of the worker's jobs.
pub fn do_job(workspace: &Workspace, grammars: &dyn Grammars, job: Job, input: &str) -> Result<()> {
    let project = workspace.project();
    let (report, sources) =
        runecho_ir::update_and_list(project, &workspace.settings().index, grammars, &|_| ())?;
    match job {
        Job::StoreSessionStart => {
            let (mut history, tree) = (History::open(project)?, Tree::of_index(project)?);
            history.take_automatic(&tree, SESSION_START, workspace.session_id().as_str())
        }
        Job::ReviewReply if report.files > 0 => {
            claims::review_reply(workspace, &report.root_hash, &sources, input)
        }
        _ => Ok(()),
    }
}
