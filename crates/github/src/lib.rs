//! Keeps the ledger and a repository's issues in step.
//!
//! Nothing is remembered that cannot be found again: what is created carries a mark, and a comment
//! its sentinel. So any command here can be cut off and run again.

mod api;
mod body;
pub mod checkpoint;
mod comments;
mod fields;
#[cfg(test)]
mod fuzz;
mod labels;
mod link;
mod markdown;
mod pull_request;
mod remote;
mod report;
mod sentinel;
mod sync;
mod work;

use std::time::Duration;

use anyhow::{Result, ensure};
use runecho_workspace::Workspace;

pub use crate::api::Repository;
use crate::api::{About, Client, Request};
use crate::comments::Writers;
use crate::link::Link;
pub use crate::link::is_on;
pub use crate::pull_request::PullRequest;
pub use crate::report::{Action, Problem, ProblemKind, Report, Side};
pub use crate::sync::Options;
use crate::work::Work;

/// A project's repository, which the signed-in user may write to.
pub struct GitHub<'a> {
    workspace: &'a Workspace,
    client: Client<'a>,
    writers: Writers,
    default_branch: String,
}

impl<'a> GitHub<'a> {
    /// `on_wait` hears of each pause for a rate limit.
    pub fn open(workspace: &'a Workspace, on_wait: &'a dyn Fn(Duration)) -> Result<Self> {
        let repository = Link::require(workspace.project())?.repository;
        link::check_allowed(workspace, &repository)?;
        Self::connect(workspace, repository, on_wait)
    }

    /// Turns sync on, and puts the labels right.
    pub fn set_up(
        workspace: &'a Workspace,
        named: Option<Repository>,
        on_wait: &'a dyn Fn(Duration),
        report: &mut Report,
    ) -> Result<Repository> {
        let _lock = link::lock(workspace.project())?;
        let link = Link::choose(workspace, named)?;
        let github = Self::connect(workspace, link.repository.clone(), on_wait)?;
        let found = github.client.list("labels", "")?;
        for fix in labels::fixes(&Work::read(workspace)?.domains, &found) {
            fix.apply(&github.client, report)?;
        }
        if !report.is_dry_run {
            link.save(workspace.project())?;
            link::note_consent(workspace, &link.repository)?;
        }
        Ok(link.repository)
    }

    fn connect(
        workspace: &'a Workspace,
        repository: Repository,
        on_wait: &'a dyn Fn(Duration),
    ) -> Result<Self> {
        let client = Client::new(repository, workspace.project().root(), on_wait);
        let About { default_branch, permissions } = client.send(&Request::get(""))?;
        // GitHub would accept an issue from anyone, and silently drop its labels.
        ensure!(
            permissions.push,
            "you have no write access to {}; `gh auth status` shows who you are there",
            client.repository
        );
        Ok(Self { workspace, client, writers: Writers::default(), default_branch })
    }
}
