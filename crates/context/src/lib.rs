//! The brief that an agent gets with its first prompt.
//!
//! Each provider gives blocks; [`block::fit`] trims them to the budget. A provider that fails or
//! runs late costs only its own blocks.

mod block;
mod cached;
mod changes;
mod code_map;
pub mod compaction;
pub mod first_prompt;
mod focus;
mod goals;
mod handoff;
mod job;
mod past;
mod restore;
mod structure;
mod summary;
pub mod task_core;

use std::collections::HashSet;
use std::sync::OnceLock;

use anyhow::{Error, Result};
use runecho_domain::Board;
use runecho_exec::{Deadline, git};
use runecho_ir::{Codebase, Parser};
use runecho_snapshot::History;
use runecho_task::{Bindings, Ledger, Task};
use runecho_workspace::config::Provider;
use runecho_workspace::state::Job;
use runecho_workspace::{Workspace, layout};

pub use crate::code_map::{Found, files_for_prompt, files_for_question};
pub use crate::goals::{GoalSource, Goals};
use crate::handoff::Handoffs;
pub use crate::summary::JobSummary;

const BYTES_PER_TOKEN: usize = 4;

/// What a brief is wanted for.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub prompt: &'a str,
    /// Whether this is the session's first prompt, so that its start is to be stored.
    pub is_start: bool,
    /// Bytes that the caller needs for its own text within the host's cap.
    pub reserved_bytes: usize,
    /// The way to the project's goals. They are optional, so the caller supplies it.
    pub goals: Option<GoalSource>,
}

impl<'a> Request<'a> {
    /// Returns a request for what bears on `prompt`, with no goals and no room kept free.
    pub fn for_prompt(prompt: &'a str) -> Self {
        Self { prompt, is_start: false, reserved_bytes: 0, goals: None }
    }
}

/// The text for the agent, and what went wrong in making it.
#[derive(Debug, Default)]
pub struct Brief {
    /// The brief's text, which is empty if there is nothing to say.
    pub text: String,
    pub problems: Vec<Error>,
    pub is_cached: bool,
    /// Whether files were found for the prompt just now.
    pub has_files: bool,
}

/// What providers work from. The code and the ledger are read only if one of them asks.
struct Inputs<'a> {
    workspace: &'a Workspace,
    request: Request<'a>,
    codebase: OnceLock<Result<Codebase>>,
    /// The providers share it, so that a brief starts one parsing process at most.
    parser: Parser<'a>,
    root_hash: OnceLock<Option<String>>,
    ledger: OnceLock<Result<Ledger>>,
    git_status: OnceLock<Result<git::Status>>,
    handoffs: OnceLock<Result<Handoffs>>,
    link_problems: OnceLock<Vec<Error>>,
    has_files: OnceLock<bool>,
    /// The ids of the tasks that are not private.
    ordinary_tasks: OnceLock<HashSet<String>>,
}

/// Builds the brief, and has a worker bring the index up to date if it is behind.
pub fn compile(workspace: &Workspace, request: Request<'_>) -> Brief {
    let (inputs, settings) = (Inputs::new(workspace, request), workspace.settings());
    let is_cacheable = settings.cache.enabled && workspace.deadline() == Deadline::NEVER;
    let mut brief =
        if is_cacheable { cached::brief(&inputs, || inputs.compile()) } else { inputs.compile() };
    brief.problems.extend(inputs.link_problems.into_inner().into_iter().flatten());
    let surveyed = inputs.codebase.into_inner().transpose();
    let started =
        surveyed.and_then(|code| start_indexing(workspace, code.as_ref(), request.is_start));
    brief.problems.extend(started.err());
    brief
}

fn start_indexing(workspace: &Workspace, code: Option<&Codebase>, is_start: bool) -> Result<()> {
    // A worker would not outlive a command in the host's sandbox.
    if !workspace.settings().index.enabled || workspace.env().is_in_sandbox() {
        Ok(())
    } else if is_start {
        workspace.jobs().submit(Job::StoreSessionStart)
    } else if code.is_some_and(|code| !code.files().is_empty() && !code.is_indexed()) {
        workspace.jobs().submit(Job::UpdateIndex)
    } else {
        Ok(())
    }
}

impl<'a> Inputs<'a> {
    fn new(workspace: &'a Workspace, request: Request<'a>) -> Self {
        Self {
            workspace,
            request,
            codebase: OnceLock::new(),
            parser: Parser::worker(workspace),
            root_hash: OnceLock::new(),
            ledger: OnceLock::new(),
            git_status: OnceLock::new(),
            handoffs: OnceLock::new(),
            link_problems: OnceLock::new(),
            has_files: OnceLock::new(),
            ordinary_tasks: OnceLock::new(),
        }
    }

    fn compile(&self) -> Brief {
        let context = &self.workspace.settings().context;
        let is_on =
            |it: &Provider| *it != Provider::Goals || self.workspace.settings().domains.enabled;
        let chosen =
            Provider::ALL.into_iter().filter(|it| context.providers.contains(it) && is_on(it));
        let provided: Vec<_> = std::thread::scope(|scope| {
            let running: Vec<_> =
                chosen.map(|provider| scope.spawn(move || self.provide(provider))).collect();
            let crashed = |_| Err(anyhow::anyhow!("a context provider crashed"));
            running.into_iter().map(|thread| thread.join().unwrap_or_else(crashed)).collect()
        });
        let (mut blocks, mut problems) = (Vec::new(), Vec::new());
        for result in provided {
            match result {
                Ok(provided) => blocks.extend(provided),
                Err(error) => problems.push(error),
            }
        }
        let budget = context.budget.saturating_mul(BYTES_PER_TOKEN);
        let room = self.workspace.max_context_bytes().saturating_sub(self.request.reserved_bytes);
        let has_files = self.has_files.get() == Some(&true);
        Brief { text: block::fit(&blocks, budget.min(room)), problems, is_cached: false, has_files }
    }

    fn provide(&self, provider: Provider) -> Result<Vec<block::Block>> {
        match provider {
            Provider::Handoff => Ok(restore::inherited_core(self)
                .into_iter()
                .chain(handoff::blocks(self)?)
                .collect()),
            Provider::Contract => job::contract(self),
            Provider::VerifyFailure => past::failure(self, |_| true).map(Vec::from_iter),
            Provider::Goals => goals::block(self).map(Vec::from_iter),
            Provider::Tasks => {
                Ok([job::queue(self)?, past::drift(self)?].into_iter().flatten().collect())
            }
            Provider::Review => past::review(self).map(Vec::from_iter),
            Provider::Churn => past::churn(self).map(Vec::from_iter),
            Provider::Gitdiff => {
                Ok([changes::block(self)?, structure::block(self)?].into_iter().flatten().collect())
            }
            Provider::Ir => code_map::block(self).map(Vec::from_iter),
        }
    }

    fn codebase(&self) -> Option<&Codebase> {
        let survey = || {
            Codebase::survey(
                self.workspace.project(),
                &self.workspace.settings().index,
                self.workspace.deadline().share(0.5),
            )
        };
        self.codebase.get_or_init(survey).as_ref().ok()
    }

    /// The hash of the code as it is now, which the stored index may lag behind.
    fn root_hash(&self) -> Option<&str> {
        let compute = || self.codebase()?.root_hash(self.workspace.deadline().share(0.5));
        self.root_hash.get_or_init(compute).as_deref()
    }

    fn ledger(&self) -> Result<&Ledger, &Error> {
        self.ledger.get_or_init(|| Ledger::read(self.workspace.project())).as_ref()
    }

    fn handoffs(&self) -> Result<&Handoffs, &Error> {
        self.handoffs.get_or_init(|| Handoffs::find(self)).as_ref()
    }

    fn bindings(&self) -> Result<Bindings> {
        self.workspace.session().map_or(Ok(Bindings::default()), |id| {
            Bindings::read(self.workspace.state(), self.workspace.project(), id)
        })
    }

    fn git_status(&self) -> &Result<git::Status> {
        let deadline = self.workspace.deadline().share(0.4);
        self.git_status.get_or_init(|| {
            git::status_with_submodules(
                self.workspace.project().root(),
                git::Untracked::Folders,
                deadline,
            )
        })
    }

    fn history(&self) -> Result<Option<History>> {
        let private = self.workspace.settings().domains.private_set()?;
        Ok(History::open_existing(self.workspace.project())?
            .map(|history| history.without(&private)))
    }

    /// Whether `task` is private, and the model is not on this device. In doubt it is.
    fn withholds(&self, task: &Task) -> bool {
        if self.workspace.settings().domains.model_is_on_device
            || task.item.is_none() && task.subtask.is_none()
        {
            return false;
        }
        let find = || {
            let ledger = self.ledger().ok()?;
            let board = Board::open(self.workspace, ledger).ok()?;
            let open = ledger.tasks().into_iter().filter(|task| !board.is_private(task));
            Some(open.map(|task| task.id.clone()).collect())
        };
        !self.ordinary_tasks.get_or_init(|| find().unwrap_or_default()).contains(&task.id)
    }

    fn has_index(&self) -> bool {
        self.workspace.project().ai_dir().path(layout::INDEX).is_file()
    }
}
