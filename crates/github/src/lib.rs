//! Keeps the ledger and a repository's issues in step.
//!
//! Nothing is remembered that cannot be found again: what is created carries a mark, and a comment
//! its sentinel. So any command here can be cut off and run again.

mod api;
mod body;
pub mod checkpoint;
mod comments;
mod fields;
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
use runecho_workflow::Worker;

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
    worker: &'a Worker<'a>,
    client: Client<'a>,
    writers: Writers,
    default_branch: String,
}

impl<'a> GitHub<'a> {
    /// `on_wait` hears of each pause for a rate limit.
    pub fn open(worker: &'a Worker<'a>, on_wait: &'a dyn Fn(Duration)) -> Result<Self> {
        let repository = Link::require(worker.project)?.repository;
        link::check_allowed(worker, &repository)?;
        Self::connect(worker, repository, on_wait)
    }

    /// Turns sync on, and puts the labels right.
    pub fn set_up(
        worker: &'a Worker<'a>,
        named: Option<Repository>,
        on_wait: &'a dyn Fn(Duration),
        report: &mut Report,
    ) -> Result<Repository> {
        let _lock = link::lock(worker.project)?;
        let link = Link::choose(worker, named)?;
        let github = Self::connect(worker, link.repository.clone(), on_wait)?;
        let found = github.client.list("labels", "")?;
        for fix in labels::fixes(&Work::read(worker)?.domains, &found) {
            fix.apply(&github.client, report)?;
        }
        if !report.is_dry_run {
            link.save(worker.project)?;
            link::note_consent(worker, &link.repository)?;
        }
        Ok(link.repository)
    }

    fn connect(
        worker: &'a Worker<'a>,
        repository: Repository,
        on_wait: &'a dyn Fn(Duration),
    ) -> Result<Self> {
        let client = Client::new(repository, worker.project.root(), on_wait);
        let About { default_branch, permissions } = client.send(&Request::get(""))?;
        // GitHub would accept an issue from anyone, and silently drop its labels.
        ensure!(
            permissions.push,
            "you have no write access to {}; `gh auth status` shows who you are there",
            client.repository
        );
        Ok(Self { worker, client, writers: Writers::default(), default_branch })
    }
}
