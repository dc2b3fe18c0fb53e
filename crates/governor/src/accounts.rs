//! The accounts of what a session, a day and a task have cost.
//!
//! Each is a small file in the per-user state, so a check reads no log and no other session. A
//! session's account also says how much it has added to each of the others. So a damaged account is
//! rebuilt from the sessions' accounts and, where those are damaged too, from the transcripts.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use runecho_session::Cost;
use runecho_task::{Bindings, Numbering};
use runecho_workspace::{Lock, Project, SessionId, UserState, digest};
use serde::{Deserialize, Serialize};

use crate::{Budget, Scope};

const SESSION_ACCOUNT: &str = "spent.json";

/// Reads a session's cost from its transcript, with what came before a time counted as inherited.
/// The cost is absent if the session has no transcript.
pub type CostSince<'a> = &'a dyn Fn(&SessionId, Timestamp) -> Result<Option<Cost>>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[expect(clippy::struct_field_names, reason = "every amount names its unit")]
pub(crate) struct Account {
    pub(crate) spent_usd: f64,
    /// What the user has added to the cap.
    #[serde(default)]
    pub(crate) raised_usd: f64,
    /// The part of a session's cost that counts for no day or task.
    #[serde(default)]
    inherited_usd: f64,
    /// What a session has added to each day's and task's account, by the name of its file.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    booked_usd: BTreeMap<String, f64>,
}

impl Account {
    fn own_usd(&self) -> f64 {
        (self.spent_usd - self.inherited_usd).max(0.0)
    }

    fn with_cost(self, cost: &Cost) -> Self {
        Self {
            spent_usd: self.spent_usd.max(cost.total_cost_usd),
            inherited_usd: self.inherited_usd.max(cost.inherited_usd),
            ..self
        }
    }
}

impl Budget<'_> {
    /// Notes what the session has cost so far. What is new goes to the day and the task too.
    ///
    /// It fails if an account is damaged, and has then changed nothing.
    pub fn charge(&self, cost: &Cost) -> Result<()> {
        if let Some(stored) = self.stored(&self.name(&Scope::Session))?
            && stored.clone().with_cost(cost) == stored
        {
            return Ok(());
        }
        let _lock = self.lock()?;
        let before = self.account(&Scope::Session)?;
        let mut session = before.clone().with_cost(cost);
        let new_usd = session.own_usd() - before.own_usd();
        let mut wider_accounts = Vec::new();
        if new_usd > 0.0 {
            for scope in self.wider_scopes()? {
                let mut account = self.wider_account(&scope, &before)?;
                if account == Account::default() {
                    account.spent_usd = self.booked_by_all(&scope)?;
                }
                account.spent_usd += new_usd;
                *session.booked_usd.entry(self.name(&scope)).or_default() += new_usd;
                wider_accounts.push((scope, account));
            }
        }
        self.save(&Scope::Session, session)?;
        wider_accounts.into_iter().try_for_each(|(scope, account)| self.save(&scope, account))
    }

    /// Rebuilds those of the session's, the day's and the task's accounts that are damaged.
    ///
    /// What the user had added to a damaged account's cap is lost.
    pub fn repair(&self, cost_since: CostSince<'_>) -> Result<()> {
        let _lock = self.lock()?;
        let intact = self.account(&Scope::Session).ok();
        let mut booked_usd = BTreeMap::new();
        for scope in self.wider_scopes()? {
            if intact.as_ref().is_some_and(|session| self.wider_account(&scope, session).is_ok()) {
                continue;
            }
            let mut total_usd = 0.0;
            for session in &self.user.sessions_with_file(SESSION_ACCOUNT)? {
                let share_usd = Budget { session, ..*self }.share_of(&scope, cost_since)?;
                total_usd += share_usd;
                if session == self.session {
                    booked_usd.insert(self.name(&scope), share_usd);
                }
            }
            let mut account = self.stored(&self.name(&scope)).ok().flatten().unwrap_or_default();
            account.spent_usd = account.spent_usd.max(total_usd);
            self.save(&scope, account)?;
        }
        if intact.is_some() {
            return Ok(());
        }
        let cost = cost_since(self.session, Timestamp::MIN)?.unwrap_or_default();
        self.save(&Scope::Session, Account { booked_usd, ..Account::default() }.with_cost(&cost))
    }

    /// Whether the hooks have seen the session.
    pub fn is_known(&self) -> bool {
        self.user.path(&self.name(&Scope::Session)).exists()
    }

    /// The account of `scope`, which is empty if nothing has been spent there yet.
    pub(crate) fn account(&self, scope: &Scope) -> Result<Account> {
        let session = self.stored(&self.name(&Scope::Session))?.unwrap_or_default();
        if *scope == Scope::Session { Ok(session) } else { self.wider_account(scope, &session) }
    }

    pub(crate) fn save(&self, scope: &Scope, account: Account) -> Result<()> {
        self.user.update_note(&self.name(scope), |stored| *stored = account)
    }

    /// Waits for the lock under which accounts are changed.
    pub(crate) fn lock(&self) -> Result<Lock> {
        self.user.lock(&format!("{}/lock", UserState::SPENDING))
    }

    /// Today, and the task that the session is working on.
    pub(crate) fn wider_scopes(&self) -> Result<Vec<Scope>> {
        let mut scopes = vec![Scope::Day(runecho_workspace::today().0)];
        if let Some(project) = self.project {
            let turn = Bindings::read(self.user, project, self.session)?.turns_at_work().pop();
            scopes.extend(turn.map(|turn| Scope::Task(turn.task_id)));
        }
        Ok(scopes)
    }

    fn wider_account(&self, scope: &Scope, session: &Account) -> Result<Account> {
        let name = self.name(scope);
        let stored = self.stored(&name)?;
        ensure!(
            stored.is_some() || !session.booked_usd.contains_key(&name),
            "{} is gone; `ai-governor budget` rebuilds it",
            self.user.path(&name).display()
        );
        Ok(stored.unwrap_or_default())
    }

    /// What the sessions' accounts say that they have added. It is not 0 if the account was deleted.
    fn booked_by_all(&self, scope: &Scope) -> Result<f64> {
        let (name, mut total_usd) = (self.name(scope), 0.0);
        for session in &self.user.sessions_with_file(SESSION_ACCOUNT)? {
            let account: Account =
                self.user.read_note(&UserState::session_file(session, SESSION_ACCOUNT));
            total_usd += account.booked_usd.get(&name).unwrap_or(&0.0);
        }
        Ok(total_usd)
    }

    /// What this session has spent on a day or a task. In doubt it is too much, never too little.
    fn share_of(&self, scope: &Scope, cost_since: CostSince<'_>) -> Result<f64> {
        let name = self.name(&Scope::Session);
        let account = self.stored(&name).ok().flatten();
        if let Some(account) = account.as_ref().filter(|it| !it.booked_usd.is_empty()) {
            return Ok(account.booked_usd.get(&self.name(scope)).copied().unwrap_or(0.0));
        }
        let (has_share, since) = if let (Scope::Task(id), Some(project)) = (scope, self.project) {
            let turns = Bindings::read(self.user, project, self.session)?.turns_at_work();
            (turns.iter().any(|turn| turn.task_id == *id), Timestamp::MIN)
        } else {
            let midnight = runecho_workspace::today().1;
            let written_at = Timestamp::try_from(self.user.path(&name).metadata()?.modified()?)?;
            (written_at >= midnight, midnight)
        };
        if !has_share {
            return Ok(0.0);
        }
        let by_transcript =
            cost_since(self.session, since)?.map(|cost| Account::default().with_cost(&cost));
        let known = [account, by_transcript].into_iter().flatten().map(|it| it.own_usd());
        Ok(known.reduce(f64::min).unwrap_or(0.0))
    }

    fn stored(&self, name: &str) -> Result<Option<Account>> {
        self.user.try_read_note(name).context("`ai-governor budget` has to rebuild an account")
    }

    fn name(&self, scope: &Scope) -> String {
        match scope {
            Scope::Session => UserState::session_file(self.session, SESSION_ACCOUNT),
            Scope::Day(date) => format!("{}/{date}.json", UserState::SPENDING),
            Scope::Task(id) => {
                let id = self.project.map_or(id.clone(), |it| Numbering::read(it).storage_name(id));
                let task = format!("{:?} {id}", self.project.map(Project::main_root));
                format!("{}/task-{:x}.json", UserState::SPENDING, digest::fingerprint(task))
            }
        }
    }
}
