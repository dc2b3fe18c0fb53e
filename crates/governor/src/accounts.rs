//! The accounts of what a session, a day and a task have cost.
//!
//! A hook has no time to open the spend ledger, so each of these sums is kept in a small file. Between
//! two updates of the ledger, a session's hooks add its new requests. A session's account says what it
//! has booked to each of the others, so no request is added twice, whoever sees it first.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use runecho_session::spend::{LedgerSession, SpendLedger};
use runecho_session::{Cost, Session};
use runecho_task::{Bindings, Numbering};
use runecho_workspace::state::{ProjectFile, SessionFile, StateFile, UserFile};
use runecho_workspace::{Lock, Workspace};
use serde::{Deserialize, Serialize};

use crate::{Budget, Scope, lean};

/// What adding up the same prices in another order can change.
const ROUNDING_USD: f64 = 1e-9;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[expect(clippy::struct_field_names, reason = "every amount names its unit")]
pub(crate) struct Account {
    pub(crate) spent_usd: f64,
    /// What the user has added to the cap.
    #[serde(default)]
    pub(crate) raised_usd: f64,
    /// What a session has added to each day's and task's account, by the name of its file.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    booked_usd: BTreeMap<String, f64>,
    /// The mark of the first format, in which a session's account does not say where its cost was booked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    inherited_usd: Option<f64>,
}

/// What one session has cost, in all and towards each wider scope.
struct SessionFigures {
    spent_usd: f64,
    shares: Vec<(Scope, f64)>,
    /// Whether nothing can be missing from them, so that they may lower an account too.
    are_complete: bool,
}

/// Brings the accounts in line with `ledger`: those of today's sessions, and that of its workspace's session.
///
/// This adds what no hook has seen, such as a session from before the install, or the last requests of a killed one.
pub fn update_accounts(ledger: &SpendLedger<'_>) -> Result<()> {
    let mut sessions = ledger.sessions_since(runecho_workspace::today().1)?;
    // A cap does not reach a host that has no RunEcho, so what is spent there does not count against it.
    let env = ledger.workspace().env();
    for host in env.hosts.iter().skip(1).filter(|it| !it.has_runecho(env)) {
        sessions.retain(|it| {
            !it.transcript.as_ref().is_some_and(|path| host.writes_transcript_at(path))
        });
    }
    if let Some(own) = ledger.workspace().session() {
        sessions.extend(ledger.session(own)?);
    }
    for session in sessions.iter().filter(|it| it.id.is_some()) {
        let (workspace, figures) =
            (ledger.workspace_of(session), SessionFigures::in_ledger(ledger, session)?);
        let budget = Budget::of(&workspace);
        let _lock = budget.lock()?;
        if budget.book(&figures).is_err() {
            budget.rebuild_damaged(figures.shares.iter().map(|(scope, _)| scope))?;
            budget.book(&figures)?;
        }
    }
    Ok(())
}

/// Takes what is new in any transcript into the ledger, and from there into the accounts and lean mode's forecast.
pub fn update_spending(workspace: &Workspace) -> Result<()> {
    let ledger = SpendLedger::open(workspace)?;
    update_accounts(&ledger)?;
    lean::update_forecast(&ledger)?;
    ledger.into_result()
}

impl SessionFigures {
    fn in_ledger(ledger: &SpendLedger<'_>, session: &LedgerSession) -> Result<Self> {
        let (today, midnight) = runecho_workspace::today();
        let (mut spent_usd, mut today_usd) = (0.0, 0.0);
        let turns = ledger.bindings(session).turns_at_work();
        let mut tasks: BTreeMap<_, _> = turns.into_iter().map(|it| (it.task_id, 0.0)).collect();
        let workspace = ledger.workspace_of(session);
        // A price that is only a guess must not let a session that no cap applied to stop another.
        let is_watched = Budget::of(&workspace).is_known();
        for priced in ledger.requests(session)? {
            let usd =
                if is_watched { priced.capped_usd() } else { priced.cost_usd().unwrap_or(0.0) };
            spent_usd += usd;
            if priced.request.at >= midnight {
                today_usd += usd;
            }
            if let Some(id) = priced.task_id {
                *tasks.entry(id).or_default() += usd;
            }
        }
        let mut shares = vec![(Scope::Day(today), today_usd)];
        if workspace.is_in_project() {
            shares.extend(tasks.into_iter().map(|(id, usd)| (Scope::Task(id), usd)));
        }
        // Hooks may have read more of a transcript that has been deleted since.
        let are_complete = session.transcript.as_ref().is_some_and(|path| path.is_file());
        Ok(Self { spent_usd, shares, are_complete })
    }
}

impl Budget<'_> {
    /// Notes what the session has cost so far, for itself, for today and for its task.
    ///
    /// It fails if an account is damaged, and has then changed nothing.
    pub fn charge(&self, cost: &Cost) -> Result<()> {
        if self
            .stored(&Scope::Session)?
            .is_some_and(|it| cost.total_cost_usd <= it.spent_usd + ROUNDING_USD)
        {
            return Ok(());
        }
        let _lock = self.lock()?;
        let session = self.account(&Scope::Session)?;
        let mut shares = Vec::new();
        for scope in self.wider_scopes()? {
            let usd = match scope {
                Scope::Task(_) => {
                    cost.total_cost_usd - self.booked_to_other_tasks(&scope, &session)
                }
                _ => cost.today_usd,
            };
            shares.push((scope, usd));
        }
        self.book(&SessionFigures { spent_usd: cost.total_cost_usd, shares, are_complete: false })
    }

    /// Rebuilds those of the session's, the day's and the task's accounts that are damaged.
    ///
    /// What the user had added to a damaged account's cap is lost.
    pub fn repair(&self) -> Result<()> {
        let lock = self.lock()?;
        self.rebuild_damaged(&self.wider_scopes()?)?;
        drop(lock);
        update_accounts(&SpendLedger::open(self.workspace)?)
    }

    /// Whether the hooks have seen the session.
    pub fn is_known(&self) -> bool {
        Session::is_known(self.workspace.state(), self.session)
    }

    /// Whether the session's cost has been booked before.
    pub(crate) fn has_account(&self) -> bool {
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

    /// Makes `figures` the session's, and changes each wider account by the difference. The caller holds the lock.
    fn book(&self, figures: &SessionFigures) -> Result<()> {
        let change = |booked_usd: f64, usd: f64| {
            let change = usd - booked_usd;
            let is_due = change > ROUNDING_USD || figures.are_complete && change < -ROUNDING_USD;
            if is_due { Some(change) } else { None }
        };
        let stored = self.stored(&Scope::Session)?;
        let mut session = stored.clone().unwrap_or_default();
        if session.inherited_usd.take().is_some() && session.booked_usd.is_empty() {
            session.booked_usd = self.booked_in_first_format(&session, figures);
        }
        if change(session.spent_usd, figures.spent_usd).is_some() {
            session.spent_usd = figures.spent_usd;
        }
        let mut wider_accounts = Vec::new();
        for (scope, usd) in &figures.shares {
            let name = self.name(scope);
            let Some(change) = change(session.booked_usd.get(&name).copied().unwrap_or(0.0), *usd)
            else {
                continue;
            };
            let mut account = self.wider_account(scope, &session)?;
            if account == Account::default() {
                account.spent_usd = self.booked_by_all(scope)?;
            }
            account.spent_usd = (account.spent_usd + change).max(0.0);
            session.booked_usd.insert(name, *usd);
            wider_accounts.push((scope, account));
        }
        if stored.as_ref() != Some(&session) {
            self.save(&Scope::Session, &session)?;
        }
        wider_accounts.into_iter().try_for_each(|(scope, account)| self.save(scope, &account))
    }

    /// Works out what `session` has booked, if its account is of the first format: all but what is new in `figures`.
    fn booked_in_first_format(
        &self,
        session: &Account,
        figures: &SessionFigures,
    ) -> BTreeMap<String, f64> {
        let new_usd = (figures.spent_usd - session.spent_usd).max(0.0);
        let existing = figures.shares.iter().filter(|(scope, _)| self.file(scope).exists());
        existing.map(|(scope, usd)| (self.name(scope), (usd - new_usd).max(0.0))).collect()
    }

    /// Empties the session's account if it is damaged, and adds up those of `scopes` again that it leaves in doubt.
    ///
    /// What a damaged session's account had booked is then missing from them, until the ledger books it again.
    fn rebuild_damaged<'s>(&self, scopes: impl IntoIterator<Item = &'s Scope>) -> Result<()> {
        let intact = self.account(&Scope::Session).ok();
        if intact.is_none() {
            self.save(&Scope::Session, &Account::default())?;
        }
        for scope in scopes {
            if intact.as_ref().is_none_or(|session| self.wider_account(scope, session).is_err()) {
                let account = self.stored(scope).ok().flatten().unwrap_or_default();
                self.save(scope, &Account { spent_usd: self.booked_by_all(scope)?, ..account })?;
            }
        }
        Ok(())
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

    /// Returns what `session` has booked to tasks other than `task`.
    fn booked_to_other_tasks(&self, task: &Scope, session: &Account) -> f64 {
        let own_name = self.name(task);
        let is_other_task = |name: &String| *name != own_name && ProjectFile::is_task_account(name);
        session.booked_usd.iter().filter(|(name, _)| is_other_task(name)).map(|(_, usd)| usd).sum()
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
