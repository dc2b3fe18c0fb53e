//! Gives each request of the ledger its cost and its task, on the terms of its own project.

use std::rc::Rc;

use anyhow::Result;
use runecho_model::Rates;
use runecho_task::{Bindings, Numbering};
use runecho_workspace::{Project, Workspace};

use super::packing::KeptRequest;
use super::{LedgerSession, SpendLedger, tables};
use crate::spend::Request;

/// A request with what it cost and what it was for.
#[derive(Debug, Clone)]
pub struct PricedRequest {
    pub request: Request,
    pub rates: Rates,
    /// The task that its session was working on, by today's number.
    pub task_id: Option<String>,
}

/// What a project decides about its sessions' requests: their prices, and the numbers of their tasks.
pub(super) struct ProjectTerms {
    workspace: Workspace,
    numbering: Numbering,
}

impl PricedRequest {
    /// Returns the cost, unless the model has no known price.
    pub fn cost_usd(&self) -> Option<f64> {
        if self.request.charge.is_priced(&self.rates) { Some(self.capped_usd()) } else { None }
    }

    /// Returns what counts against a cap, which must hold for a model with no known price too.
    pub fn capped_usd(&self) -> f64 {
        self.request.charge.cost_usd(&self.rates)
    }
}

impl SpendLedger<'_> {
    /// Returns the requests of `session`, oldest first.
    ///
    /// A task has the requests from the session's turn to it until its turn to the next. The first has the start too.
    pub fn requests(&self, session: &LedgerSession) -> Result<Vec<PricedRequest>> {
        let (terms, turns) = (self.terms_of(session), self.bindings(session).turns_at_work());
        let (prices, mut looked_up) = (terms.workspace.prices(), None);
        self.checked(tables::map_requests(
            &self.db,
            session.number,
            |KeptRequest { request, .. }| {
                let tariff = &request.charge.tariff;
                looked_up.take_if(|(last, _)| last != tariff);
                let rates =
                    looked_up.get_or_insert_with(|| (tariff.clone(), prices.rates(tariff))).1;
                let turn = turns.iter().rfind(|turn| turn.at < request.at).or(turns.first());
                PricedRequest { request, rates, task_id: turn.map(|it| it.task_id.clone()) }
            },
        ))
    }

    /// Returns the tasks that `session` has had to do with, by today's numbers.
    pub fn bindings(&self, session: &LedgerSession) -> Bindings {
        let mut bindings = session.bindings.clone();
        if !bindings.is_empty() {
            self.terms_of(session).numbering.apply(&mut bindings);
        }
        Bindings::from_renumbered(&bindings)
    }

    /// Returns the workspace of `session`, with its project's settings. That project may be gone.
    pub fn workspace_of(&self, session: &LedgerSession) -> Workspace {
        self.terms_of(session).workspace.clone().with_session(session.id.clone())
    }

    fn terms_of(&self, session: &LedgerSession) -> Rc<ProjectTerms> {
        let mut known = self.terms_by_project.borrow_mut();
        let terms = known.entry(session.project.clone()).or_insert_with(|| {
            let root = session.project.as_deref().filter(|root| root.is_absolute());
            let workspace = match root.and_then(|root| Project::at(root).ok()) {
                Some(project) if project.root() == self.workspace.project().main_root() => {
                    self.workspace.clone()
                }
                Some(project) => self.workspace.moved_to(project).reopened(),
                None => self.workspace.of_no_project().reopened(),
            };
            let numbering = workspace.project().if_any().map(Numbering::read).unwrap_or_default();
            Rc::new(ProjectTerms { workspace, numbering })
        });
        Rc::clone(terms)
    }
}
