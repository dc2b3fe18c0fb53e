//! The accounts of what a session, a day and a task have cost.
//!
//! Each is a small file in the per-user state, so a check reads no log and no other session. A
//! session's account also says how much it has added to each of the others. So a damaged account is
//! rebuilt from the sessions' accounts and, where those are damaged too, from the transcripts.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use runecho_session::meter::Meter;
use runecho_session::{Cost, locate_transcript};
use runecho_task::{Bindings, Numbering};
use runecho_workspace::Lock;
use runecho_workspace::state::{ProjectFile, SessionFile, StateFile, UserFile};
use serde::{Deserialize, Serialize};

use crate::{Budget, Scope};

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
        if let Some(stored) = self.stored(&Scope::Session)?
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
        self.save(&Scope::Session, &session)?;
        wider_accounts.into_iter().try_for_each(|(scope, account)| self.save(&scope, &account))
    }

    /// Rebuilds those of the session's, the day's and the task's accounts that are damaged.
    ///
    /// What the user had added to a damaged account's cap is lost.
    pub fn repair(&self) -> Result<()> {
        let _lock = self.lock()?;
        let intact = self.account(&Scope::Session).ok();
        let mut booked_usd = BTreeMap::new();
        for scope in self.wider_scopes()? {
            if intact.as_ref().is_some_and(|session| self.wider_account(&scope, session).is_ok()) {
                continue;
            }
            let mut total_usd = 0.0;
            for session in &self.workspace.state().sessions_with(SessionFile::Account)? {
                let share_usd = Budget { session, ..*self }.share_of(&scope)?;
                total_usd += share_usd;
                if session == self.session {
                    booked_usd.insert(self.name(&scope), share_usd);
                }
            }
            let mut account = self.stored(&scope).ok().flatten().unwrap_or_default();
            account.spent_usd = account.spent_usd.max(total_usd);
            self.save(&scope, &account)?;
        }
        if intact.is_some() {
            return Ok(());
        }
        let cost = self.cost_since(Timestamp::MIN)?.unwrap_or_default();
        self.save(&Scope::Session, &Account { booked_usd, ..Account::default() }.with_cost(&cost))
    }

    /// Whether the hooks have seen the session.
    pub fn is_known(&self) -> bool {
        self.file(&Scope::Session).exists()
    }

    /// The account of `scope`, which is empty if nothing has been spent there yet.
    pub(crate) fn account(&self, scope: &Scope) -> Result<Account> {
        let session = self.stored(&Scope::Session)?.unwrap_or_default();
        if *scope == Scope::Session { Ok(session) } else { self.wider_account(scope, &session) }
    }

    pub(crate) fn save(&self, scope: &Scope, account: &Account) -> Result<()> {
        self.file(scope).overwrite(account)
    }

    /// Waits for the lock under which accounts are changed.
    pub(crate) fn lock(&self) -> Result<Lock> {
        self.workspace.state().user_file(UserFile::AccountChange).lock()
    }

    /// Today, and the task that the session is working on.
    pub(crate) fn wider_scopes(&self) -> Result<Vec<Scope>> {
        let mut scopes = vec![Scope::Day(runecho_workspace::today().0)];
        if self.workspace.is_in_project() {
            let turn =
                Bindings::read(self.workspace.state(), self.workspace.project(), self.session)?
                    .turns_at_work()
                    .pop();
            scopes.extend(turn.map(|turn| Scope::Task(turn.task_id)));
        }
        Ok(scopes)
    }

    fn wider_account(&self, scope: &Scope, session: &Account) -> Result<Account> {
        let (file, stored) = (self.file(scope), self.stored(scope)?);
        ensure!(
            stored.is_some() || !session.booked_usd.contains_key(file.name()),
            "{} is gone; `ai-governor budget` rebuilds it",
            file.path().display()
        );
        Ok(stored.unwrap_or_default())
    }

    /// What the sessions' accounts say that they have added. It is not 0 if the account was deleted.
    fn booked_by_all(&self, scope: &Scope) -> Result<f64> {
        let (name, mut total_usd) = (self.name(scope), 0.0);
        for session in &self.workspace.state().sessions_with(SessionFile::Account)? {
            // A damaged account fails its own session's check, which then rebuilds every total.
            if let Ok(Some(account)) = (Budget { session, ..*self }).stored(&Scope::Session) {
                total_usd += account.booked_usd.get(&name).unwrap_or(&0.0);
            }
        }
        Ok(total_usd)
    }

    /// What this session has spent on a day or a task. In doubt it is too much, never too little.
    fn share_of(&self, scope: &Scope) -> Result<f64> {
        let account = self.stored(&Scope::Session).ok().flatten();
        if let Some(account) = account.as_ref().filter(|it| !it.booked_usd.is_empty()) {
            return Ok(account.booked_usd.get(&self.name(scope)).copied().unwrap_or(0.0));
        }
        let (has_share, since) = if let Scope::Task(id) = scope {
            let turns =
                Bindings::read(self.workspace.state(), self.workspace.project(), self.session)?
                    .turns_at_work();
            (turns.iter().any(|turn| turn.task_id == *id), Timestamp::MIN)
        } else {
            let midnight = runecho_workspace::today().1;
            (self.file(&Scope::Session).modified().is_none_or(|at| at >= midnight), midnight)
        };
        if !has_share {
            return Ok(0.0);
        }
        let by_transcript = self.cost_since(since)?.map(|cost| Account::default().with_cost(&cost));
        let known = [account, by_transcript].into_iter().flatten().map(|it| it.own_usd());
        Ok(known.reduce(f64::min).unwrap_or(0.0))
    }

    /// Reads the session's cost from its transcript, with what came before `since` counted as
    /// inherited. The cost is absent if the session has no transcript.
    fn cost_since(&self, since: Timestamp) -> Result<Option<Cost>> {
        let env = self.workspace.env();
        let Some(path) = locate_transcript(env, self.session) else { return Ok(None) };
        let Some(transcript) = env.transcript_at(&path) else { return Ok(None) };
        Ok(Some(Meter::read_since(transcript, since)?.cost(self.workspace.prices())))
    }

    fn stored(&self, scope: &Scope) -> Result<Option<Account>> {
        self.file(scope).read().context("`ai-governor budget` has to rebuild an account")
    }

    /// Returns the name by which a session's account refers to the account of `scope`.
    fn name(&self, scope: &Scope) -> String {
        self.file(scope).name().to_owned()
    }

    fn file(&self, scope: &Scope) -> StateFile {
        let state = self.workspace.state();
        match scope {
            Scope::Session => state.session_file(self.session, SessionFile::Account),
            Scope::Day(date) => state.user_file(UserFile::DayAccount(date)),
            Scope::Task(id) => {
                let project = self.workspace.project();
                state.project_file(
                    project,
                    ProjectFile::TaskAccount(&Numbering::read(project).storage_name(id)),
                )
            }
        }
    }
}
