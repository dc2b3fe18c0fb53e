//! Hard caps: what a session, a day and a task have cost, against what they may.
//!
//! Each has a small account in the per-user state, so a check reads no log and no other session.

use std::fmt;

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use runecho_config::{Amount, BudgetSettings};
use runecho_session::dollars;
use runecho_store::{Durability, Project, SessionId, UserState, digest};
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
struct Account {
    spent_usd: f64,
    raised_usd: f64,
}

impl Budget<'_> {
    /// Notes that the session has cost `total_usd` so far. What is new goes to the day and the task too.
    pub fn charge(&self, total_usd: f64) -> Result<()> {
        let new_usd = || total_usd - self.account(&Scope::Session).spent_usd;
        if new_usd() <= 0.0 {
            return Ok(());
        }
        let _lock = self.lock()?;
        let new_usd = new_usd().max(0.0);
        self.scopes()?.iter().try_for_each(|scope| self.change(scope, |it| it.spent_usd += new_usd))
    }

    /// The same at a prompt. What a session has cost before its first was spent by another, which
    /// it was forked from, or before RunEcho was installed.
    pub fn charge_at_prompt(&self, total_usd: f64) -> Result<()> {
        if self.user.path(&self.name(&Scope::Session)).exists() {
            return self.charge(total_usd);
        }
        self.change(&Scope::Session, |account| account.spent_usd = total_usd)
    }

    pub fn allowances(&self) -> Result<Vec<Allowance>> {
        let allowance = |scope| {
            let Account { spent_usd, raised_usd } = self.account(&scope);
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
        let _lock = self.lock()?;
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
        let today = Scope::Day(TimeZone::system().to_datetime(Timestamp::now()).date().to_string());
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
        self.user.read_cache(&self.name(scope))
    }

    fn change(&self, scope: &Scope, change: impl FnOnce(&mut Account)) -> Result<()> {
        let mut account = self.account(scope);
        change(&mut account);
        self.user.write_json(&self.name(scope), Durability::Rebuildable, &account)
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

    fn lock(&self) -> Result<runecho_store::Lock> {
        self.user.lock("spending.lock")
    }
}

impl Allowance {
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
