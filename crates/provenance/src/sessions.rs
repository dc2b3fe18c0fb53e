//! A project's sessions: those that have left a record, and those that only the spend ledger knows.
//!
//! A record is written when a session ends, so it is missing or out of date for one that is running,
//! was killed or has been resumed. Wherever the ledger has a session, its figures hold.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use jiff::Timestamp;
use runecho_model::PriceTable;
use runecho_session::OpenSession;
use runecho_session::spend::{LedgerSession, SpendLedger};
use runecho_task::Bindings;
use runecho_workspace::{Project, Workspace};

use crate::Progress;

/// The status of a session that is at work and has no record yet.
const RUNNING: &str = "running";
/// The status of a session that has ended without a record, such as one from before the install.
const UNRECORDED: &str = "unrecorded";

/// The sessions of one project.
pub struct ProjectSessions<'a> {
    ledger: SpendLedger<'a>,
    /// The ledger's sessions of every project, by id.
    in_ledger: BTreeMap<String, LedgerSession>,
    project_id: Option<String>,
}

impl<'a> ProjectSessions<'a> {
    /// Opens the sessions of the workspace's project, with the ledger brought up to date.
    pub fn open(workspace: &'a Workspace) -> Result<Self> {
        Self::with_ledger(SpendLedger::open(workspace)?)
    }

    /// Returns the sessions of the project in which `ledger` was opened.
    pub fn with_ledger(ledger: SpendLedger<'a>) -> Result<Self> {
        let project_id = ledger.workspace().project().id();
        let named = |session: LedgerSession| Some((session.id.as_ref()?.to_string(), session));
        let in_ledger = ledger.sessions()?.into_iter().filter_map(named).collect();
        Ok(Self { ledger, in_ledger, project_id })
    }

    pub fn ledger(&self) -> &SpendLedger<'a> {
        &self.ledger
    }

    pub fn project(&self) -> &'a Project {
        self.ledger.workspace().project()
    }

    /// Returns the ledger's session `id`, whichever project it is of.
    pub fn in_ledger(&self, id: &str) -> Option<&LedgerSession> {
        self.in_ledger.get(id)
    }

    /// Returns the ledger's sessions that ran in this project, with their ids.
    pub fn own(&self) -> impl Iterator<Item = (&str, &LedgerSession)> {
        self.of_any_project().filter(|(_, it)| self.is_own(it))
    }

    /// Returns the ledger's sessions of every project, with their ids.
    pub fn of_any_project(&self) -> impl Iterator<Item = (&str, &LedgerSession)> {
        self.in_ledger.iter().map(|(id, session)| (id.as_str(), session))
    }

    /// Returns every session, least recently active first.
    pub fn all(&self) -> Result<Vec<Progress>> {
        self.with_figures(self.listed()?)
    }

    /// Returns every session, least recently active first, for a caller that wants the figures of only a few.
    pub fn listed(&self) -> Result<Vec<Progress>> {
        Ok(self.joined(Progress::all(self.project())?, self.own().map(|(id, _)| id)))
    }

    /// Returns the sessions that are called one of `ids`, or whose records have one of `words`, with their figures.
    pub fn matching(&self, ids: &[&str], words: &[String]) -> Result<Vec<Progress>> {
        let quoted = ids.iter().map(|id| format!("\"{id}\""));
        let words: Vec<_> = words.iter().cloned().chain(quoted).collect();
        let records = Progress::mentioning(self.project(), &words)?;
        self.with_figures(self.joined(records, ids.iter().copied()))
    }

    /// Returns the ids of the ledger's sessions of this project that have had to do with the task `task_id`.
    pub(crate) fn bound_to(&self, task_id: &str) -> Vec<&str> {
        let is_bound = |it: &LedgerSession| self.ledger.bindings(it).task_ids().contains(&task_id);
        self.own().filter(|(_, session)| is_bound(session)).map(|(id, _)| id).collect()
    }

    /// Gives each of `sessions` the ledger's figures, if it has any.
    pub fn with_figures(&self, mut sessions: Vec<Progress>) -> Result<Vec<Progress>> {
        for progress in &mut sessions {
            if let Some(session) = self.in_ledger(&progress.session_id) {
                progress.take_figures(&self.ledger, session)?;
            }
        }
        Ok(sessions)
    }

    /// Adds to `records` those of the ledger's sessions `ids` that have none, and brings times and tasks up to date.
    fn joined<'i>(
        &self,
        mut records: Vec<Progress>,
        ids: impl Iterator<Item = &'i str>,
    ) -> Vec<Progress> {
        let recorded: HashSet<_> = records.iter().map(|it| it.session_id.as_str()).collect();
        let missing = ids.filter(|id| !recorded.contains(id)).filter_map(|id| self.unrecorded(id));
        records.extend(missing.collect::<Vec<_>>());
        for progress in &mut records {
            if let Some(session) = self.in_ledger(&progress.session_id) {
                progress.catch_up_with(session);
                // Another project's tasks have numbers that mean something else here.
                if progress.is_record() || self.is_own(session) {
                    progress.add_tasks(&self.ledger.bindings(session));
                }
            }
        }
        records.sort_by_cached_key(|it| it.timestamp.parse::<Timestamp>().ok());
        records
    }

    fn is_own(&self, session: &LedgerSession) -> bool {
        session.is_of(self.project(), self.project_id.as_deref())
    }

    fn unrecorded(&self, id: &str) -> Option<Progress> {
        let state = self.ledger.workspace().state();
        let marker = OpenSession::find(state, self.in_ledger(id)?.id.as_ref()?);
        let is_running = marker.is_some_and(|it| !it.is_over(state));
        let status = if is_running { RUNNING } else { UNRECORDED };
        Some(Progress {
            session_id: id.to_owned(),
            status: status.to_owned(),
            ..Progress::default()
        })
    }
}

impl Progress {
    /// Replaces the figures with those of `ledger`, if that has the session.
    pub fn take_figures_from(&mut self, ledger: &SpendLedger<'_>) -> Result<()> {
        match ledger.session(&self.session_id.parse()?)? {
            Some(session) => self.take_figures(ledger, &session),
            None => Ok(()),
        }
    }

    pub fn is_running(&self) -> bool {
        self.status == RUNNING
    }

    /// Returns whether it was written at the end of a session. The others are made from the ledger alone.
    pub fn is_record(&self) -> bool {
        ![RUNNING, UNRECORDED].contains(&&*self.status)
    }

    /// Takes in the time and the turns of what `session` has done since this was written.
    fn catch_up_with(&mut self, session: &LedgerSession) {
        let last_second = Timestamp::from_second(session.last_request_at.as_second()).ok();
        if self.timestamp.parse().ok() < last_second {
            self.timestamp = last_second.unwrap_or_default().to_string();
            self.turns = self.turns.max(session.turns);
        }
    }

    fn add_tasks(&mut self, bindings: &Bindings) {
        self.is_private |= bindings.has_private();
        for id in bindings.task_ids() {
            if self.task_ids().all(|known| known != id) {
                self.tasks_touched.get_or_insert_default().push(id.to_owned());
            }
        }
    }

    fn take_figures(&mut self, ledger: &SpendLedger<'_>, session: &LedgerSession) -> Result<()> {
        let recorded_shares: Vec<_> =
            self.task_shares().into_iter().map(|(id, share)| (id.to_owned(), share)).collect();
        (self.cost_usd, self.cost_estimated) = (0.0, false);
        for amounts in [&mut self.cost_by_task, &mut self.cost_by_model, &mut self.cost_by_subagent]
        {
            amounts.clear();
        }
        self.usage_by_model.clear();
        self.unpriced_tokens.clear();

        for priced in ledger.requests(session)? {
            let charge = &priced.request.charge;
            let model = PriceTable::family(&charge.tariff.model);
            *self.usage_by_model.entry(model.to_owned()).or_default() += charge.usage;
            self.cost_estimated |= charge.is_estimate();
            let Some(usd) = priced.cost_usd() else {
                let tokens = self.unpriced_tokens.entry(model.to_owned()).or_default();
                *tokens = tokens.saturating_add(charge.usage.total_tokens());
                continue;
            };
            self.cost_usd += usd;
            *self.cost_by_model.entry(model.to_owned()).or_default() += usd;
            if let Some(agent_type) = priced.request.agent_type {
                *self.cost_by_subagent.entry(agent_type).or_default() += usd;
            }
            if let Some(task_id) = priced.task_id {
                *self.cost_by_task.entry(task_id).or_default() += usd;
            }
        }
        // The session's tasks may have expired from the per-user state before the ledger saw them.
        if !session.has_tasks() {
            let cost_usd = self.cost_usd;
            self.cost_by_task
                .extend(recorded_shares.into_iter().map(|(id, share)| (id, share * cost_usd)));
        }
        Ok(())
    }
}
