//! Hard caps: what a session, a day and a task have cost, against what they may.
//!
//! Each has a small account in the per-user state, so a check reads no log and no other session.

use std::fmt;

use anyhow::Result;

use runecho_config::{Amount, BudgetSettings};
use runecho_session::{Cost, dollars};
use runecho_store::{Project, SessionId, UserState, digest};
use runecho_task::{Bindings, Ledger, Task};
use serde::{Deserialize, Serialize};

/// The caps as they apply to one session.
#[derive(Debug, Clone, Copy)]
pub struct Budget<'a> {
    pub user: &'a UserState,
    pub settings: &'a BudgetSettings,
    pub project: Option<&'a Project>,
    pub session: &'a SessionId,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case", tag = "scope", content = "id")]
pub enum Scope {
    Session,
    /// In the local time zone.
    Day(String),
    Task(String),
}

#[derive(Debug, Clone, Serialize)]
pub struct Allowance {
    #[serde(flatten)]
    pub scope: Scope,
    pub spent_usd: f64,
    /// With what the user has added to it.
    pub cap_usd: Option<f64>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[expect(clippy::struct_field_names, reason = "every amount names its unit")]
struct Account {
    spent_usd: f64,
    raised_usd: f64,
    inherited_usd: f64,
}

impl Account {
    fn own_usd(&self) -> f64 {
        (self.spent_usd - self.inherited_usd).max(0.0)
    }
}

impl Budget<'_> {
    /// Notes what the session has cost so far. What is new goes to the day and the task too.
    pub fn charge(&self, cost: &Cost) -> Result<()> {
        let new_usd = self.change(&Scope::Session, |account| {
            let before = account.own_usd();
            account.spent_usd = account.spent_usd.max(cost.total_cost_usd);
            account.inherited_usd = account.inherited_usd.max(cost.inherited_usd);
            account.own_usd() - before
        })?;
        if new_usd <= 0.0 {
            return Ok(());
        }
        let mut wider = self.scopes()?.into_iter().filter(|scope| *scope != Scope::Session);
        wider.try_for_each(|scope| self.change(&scope, |account| account.spent_usd += new_usd))
    }

    /// Whether the hooks have seen the session.
    pub fn is_known(&self) -> bool {
        self.user.path(&self.name(&Scope::Session)).exists()
    }

    pub fn allowances(&self) -> Result<Vec<Allowance>> {
        let allowance = |scope| {
            let Account { spent_usd, raised_usd, .. } = self.account(&scope);
            Allowance { spent_usd, cap_usd: self.cap(&scope).map(|cap| cap.0 + raised_usd), scope }
        };
        Ok(self.scopes()?.into_iter().map(allowance).collect())
    }

    /// The first cap that has been reached. A task's no longer holds once the task is done.
    pub fn exhausted(&self) -> Result<Option<Allowance>> {
        if !self.settings.has_cap() {
            return Ok(None);
        }
        let is_over = |scope: &Scope| match (scope, self.project) {
            (Scope::Task(id), Some(project)) => Ledger::read(project)
                .is_ok_and(|ledger| ledger.get(id).ok().is_none_or(Task::is_done)),
            _ => false,
        };
        Ok(self.allowances()?.into_iter().find(|it| it.is_exhausted() && !is_over(&it.scope)))
    }

    /// Lets `usd` more be spent under each cap that has been reached or, if none has, under all.
    pub fn raise(&self, usd: f64) -> Result<()> {
        let all = self.allowances()?;
        let is_any_reached = all.iter().any(Allowance::is_exhausted);
        for allowance in all.iter().filter(|it| it.is_exhausted() || !is_any_reached) {
            let Some(cap_usd) = allowance.cap_usd else { continue };
            let overrun_usd = (allowance.spent_usd - cap_usd).max(0.0);
            self.change(&allowance.scope, |account| account.raised_usd += overrun_usd + usd)?;
        }
        Ok(())
    }

    fn scopes(&self) -> Result<Vec<Scope>> {
        let bindings = Bindings::read(self.user, self.session)?;
        let task = bindings.turns_at_work().pop().map(|it| Scope::Task(it.task_id));
        let today = Scope::Day(runecho_store::today().0);
        Ok([Scope::Session, today]
            .into_iter()
            .chain(task.filter(|_| self.project.is_some()))
            .collect())
    }

    fn cap(&self, scope: &Scope) -> Option<Amount> {
        match scope {
            Scope::Session => self.settings.hard_cap_usd,
            Scope::Day(_) => self.settings.daily_cap_usd,
            Scope::Task(_) => self.settings.task_cap_usd,
        }
    }

    fn account(&self, scope: &Scope) -> Account {
        self.user.read_note(&self.name(scope))
    }

    fn change<T>(&self, scope: &Scope, change: impl FnOnce(&mut Account) -> T) -> Result<T> {
        self.user.update_note(&self.name(scope), change)
    }

    fn name(&self, scope: &Scope) -> String {
        match scope {
            Scope::Session => UserState::session_file(self.session, "spent.json"),
            Scope::Day(date) => format!("{}/{date}.json", UserState::SPENDING),
            Scope::Task(id) => {
                let task = format!("{:?} {id}", self.project.map(Project::main_root));
                format!("{}/task-{:x}.json", UserState::SPENDING, digest::fingerprint(task))
            }
        }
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
