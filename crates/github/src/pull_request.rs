//! The text of a task's pull request, and of the one that integrates a story.

use anyhow::{Result, ensure};
use runecho_domain::branch_name;
use runecho_task::{Kind, Ledger, Task};
use serde::Serialize;

use crate::GitHub;
use crate::work::{Work, issue_of};

#[derive(Debug, Serialize)]
pub struct PullRequest {
    pub title: String,
    pub head: String,
    pub base: String,
    pub is_draft: bool,
    pub body: String,
}

impl GitHub<'_> {
    /// Opening it is left to the caller, and merging it to a person.
    pub fn pull_request(&self, id: &str) -> Result<PullRequest> {
        let (work, ledger) = (Work::read(self.workspace)?, Ledger::read(self.workspace.project())?);
        let task = ledger.get(id)?;
        let issue = issue_of(task)?;
        let branch = |task: &Task| branch_name(task, work.is_private(&ledger, task));
        let (base, body) = if let Some(story) = ledger.story_of(task) {
            // Closing keywords do nothing outside the default branch.
            (branch(story), format!("Work on #{issue}, a part of #{}.", issue_of(story)?))
        } else {
            let mut lines = vec![format!("Closes #{issue}")];
            for child in ledger.children(&task.id) {
                ensure!(
                    child.is_done(),
                    "merging would close task {}, which is not resolved; finish it first",
                    child.id
                );
                lines.push(format!("Closes #{}", issue_of(child)?));
            }
            (self.default_branch.clone(), lines.join("\n"))
        };
        Ok(PullRequest {
            title: format!("#{issue}: {}", work.title(&ledger, task)),
            head: branch(task),
            base,
            is_draft: task.kind() != Kind::Story,
            body,
        })
    }
}
