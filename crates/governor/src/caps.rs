//! Hard caps: what a session, a day and a task have cost, against what they may.

use std::fmt;
use std::time::Duration;

use anyhow::{Error, Result};
use runecho_session::{Cost, dollars};
use runecho_task::{Ledger, Task};
use runecho_workspace::state::Job;
use runecho_workspace::{SessionId, Workspace};
use serde::Serialize;

use crate::accounts::Account;

const LEDGER_PATIENCE: Duration = Duration::from_secs(1);

/// The caps as they apply to one session.
#[derive(Clone, Copy)]
pub struct Budget<'a> {
    pub(crate) workspace: &'a Workspace,
    pub(crate) session: &'a SessionId,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case", tag = "scope", content = "id")]
pub enum Scope {
    Session,
    /// One day, in the local time zone.
    Day(String),
    Task(String),
}

#[derive(Debug, Clone, Serialize)]
pub struct Allowance {
    #[serde(flatten)]
    pub scope: Scope,
    pub spent_usd: f64,
    /// The cap, with what the user has added to it.
    pub cap_usd: Option<f64>,
}

impl<'a> Budget<'a> {
    pub fn of(workspace: &'a Workspace) -> Self {
        Self { workspace, session: workspace.session_id() }
    }

    /// Books `cost`, and returns the first cap that has been reached.
    ///
    /// It fails if a cap is set and cannot be decided, and the caller must then hold. Trouble that
    /// leaves no cap in doubt goes to `on_trouble`.
    pub fn check(&self, cost: &Cost, on_trouble: impl FnOnce(Error)) -> Result<Option<Allowance>> {
        let charge_and_check = || self.charge(cost).and_then(|()| self.exhausted());
        let checked =
            charge_and_check().or_else(|_| self.repair().and_then(|()| charge_and_check()));
        let Err(error) = checked else { return checked };

        // The session's own cap needs nothing but its transcript.
        let account = self.account(&Scope::Session).unwrap_or_default();
        let mut own = self.allowance(Scope::Session, &account);
        own.spent_usd = own.spent_usd.max(cost.total_cost_usd);
        if self.has_wider_cap() && !own.is_exhausted() {
            return Err(error);
        }
        on_trouble(error);
        Ok(Some(own).filter(Allowance::is_exhausted))
    }

    /// The session's allowance, then the day's, then that of its task if it has one.
    pub fn allowances(&self) -> Result<Vec<Allowance>> {
        let mut allowances = Vec::new();
        for scope in [Scope::Session].into_iter().chain(self.wider_scopes()?) {
            let account = self.account(&scope)?;
            allowances.push(self.allowance(scope, &account));
        }
        Ok(allowances)
    }

    /// The first cap that has been reached. A task's no longer holds once the task is done.
    pub fn exhausted(&self) -> Result<Option<Allowance>> {
        if !self.workspace.settings().budget.has_cap() {
            return Ok(None);
        }
        let is_over = |scope: &Scope| match (scope, self.workspace.project().if_any()) {
            (Scope::Task(id), Some(project)) => Ledger::read(project)
                .is_ok_and(|ledger| ledger.get(id).ok().is_none_or(Task::is_done)),
            _ => false,
        };
        Ok(self.allowances()?.into_iter().find(|it| it.is_exhausted() && !is_over(&it.scope)))
    }

    /// Lets `usd` more be spent under each cap that has been reached or, if none has, under all.
    pub fn raise(&self, usd: f64) -> Result<()> {
        let _lock = self.lock()?;
        let all = self.allowances()?;
        let is_any_reached = all.iter().any(Allowance::is_exhausted);
        for allowance in all.iter().filter(|it| it.is_exhausted() || !is_any_reached) {
            let Some(cap_usd) = allowance.cap_usd else { continue };
            let overrun_usd = (allowance.spent_usd - cap_usd).max(0.0);
            let mut account = self.account(&allowance.scope)?;
            account.raised_usd += overrun_usd + usd;
            self.save(&allowance.scope, &account)?;
        }
        Ok(())
    }

    /// Returns whether a day or a task has a cap, which other sessions count towards.
    fn has_wider_cap(&self) -> bool {
        let settings = &self.workspace.settings().budget;
        settings.daily_cap_usd.or(settings.task_cap_usd).is_some()
    }

    /// Before a session's first check, gives a worker a moment to book the sessions that no hook has seen.
    ///
    /// If it needs longer, they count from a later check.
    pub(crate) fn wait_for_ledger(&self) {
        if !self.has_wider_cap() || self.has_account() {
            return;
        }
        let workspace = self.workspace.of_no_project();
        if workspace.jobs().submit(Job::UpdateSpending).is_ok() {
            workspace.jobs().wait_for(Job::UpdateSpending, LEDGER_PATIENCE);
        }
    }

    fn allowance(&self, scope: Scope, account: &Account) -> Allowance {
        let cap = match scope {
            Scope::Session => self.workspace.settings().budget.hard_cap_usd,
            Scope::Day(_) => self.workspace.settings().budget.daily_cap_usd,
            Scope::Task(_) => self.workspace.settings().budget.task_cap_usd,
        };
        let cap_usd = cap.map(|cap| cap.0 + account.raised_usd);
        Allowance { scope, spent_usd: account.spent_usd, cap_usd }
    }
}

impl Allowance {
    pub fn setting(&self) -> &'static str {
        match self.scope {
            Scope::Session => "budget.hard_cap_usd",
            Scope::Day(_) => "budget.daily_cap_usd",
            Scope::Task(_) => "budget.task_cap_usd",
        }
    }

    pub fn is_exhausted(&self) -> bool {
        // A sum of prices can fall a rounding error short of a round cap.
        self.cap_usd.is_some_and(|cap| self.spent_usd + 1e-9 >= cap)
    }
}

impl fmt::Display for Allowance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.scope {
            Scope::Session => f.write_str("this session"),
            Scope::Day(_) => f.write_str("today"),
            Scope::Task(id) => write!(f, "task {}", runecho_privacy::excerpt(id, 40)),
        }?;
        write!(f, " has cost {}", dollars(self.spent_usd))?;
        self.cap_usd.map_or(Ok(()), |cap| write!(f, ", against a cap of {}", dollars(cap)))
    }
}
