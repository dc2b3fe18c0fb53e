//! The ledger of every request that the user's hosts have recorded, in every project.
//!
//! A request is known by its message's id, so it counts once however many transcripts repeat it.
//! Requests stay when the host deletes a transcript, which makes the ledger a record and not a cache.

mod intake;
mod packing;
mod prices;
mod tables;
mod update;
mod writer;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Error, Result};
use jiff::Timestamp;
use runecho_task::Binding;
use runecho_workspace::state::{Removals, StateFile, UserFile};
use runecho_workspace::{Project, SessionId, State, Workspace, database};
use rusqlite::Connection;

pub use self::prices::PricedRequest;
use self::prices::ProjectTerms;
pub use self::update::UpdateProgress;
use super::Intervention;

/// The ledger, as up to date as the transcripts were when it was opened.
pub struct SpendLedger<'a> {
    workspace: &'a Workspace,
    db: Connection,
    /// What keeps the figures from being whole, or from being saved.
    problems: Vec<Error>,
    terms_by_project: RefCell<HashMap<Option<PathBuf>, Rc<ProjectTerms>>>,
}

/// A session that has made requests.
#[derive(Debug, Clone)]
pub struct LedgerSession {
    number: i64,
    /// The session's id. A forgotten session has none, nor has the lost origin of a fork.
    pub id: Option<SessionId>,
    /// The project's main checkout or, where the session ran in none, its folder.
    pub project: Option<PathBuf>,
    project_id: Option<String>,
    /// The place where its transcript was last seen.
    pub transcript: Option<PathBuf>,
    pub turns: u32,
    /// The session's tasks, with the numbers that they had then.
    bindings: Vec<Binding>,
    pub first_request_at: Timestamp,
    pub last_request_at: Timestamp,
    /// What RunEcho has done in it, oldest first.
    pub interventions: Vec<Intervention>,
}

impl<'a> SpendLedger<'a> {
    /// Returns whether there is a ledger or a transcript, without making a ledger.
    pub fn has_anything_to_read(workspace: &Workspace) -> bool {
        let env = workspace.env();
        ledger_file(workspace).exists()
            || env.hosts.iter().any(|host| !host.all_transcripts(env).is_empty())
    }

    /// Opens the ledger, and takes in what is new in any transcript.
    pub fn open(workspace: &'a Workspace) -> Result<Self> {
        Self::open_with_progress(workspace, &|_| ())
    }

    /// Opens the ledger, and tells `on_progress` how far the reading of transcripts has come.
    ///
    /// Where the ledger cannot be written, as in a host's sandbox, a passing copy is brought up to date.
    pub fn open_with_progress(
        workspace: &'a Workspace,
        on_progress: &dyn Fn(UpdateProgress),
    ) -> Result<Self> {
        let file = ledger_file(workspace);
        let updated = |mut db: Connection| {
            let problems = update::update(&mut db, workspace.env(), on_progress)?;
            Ok(Self { workspace, db, problems, terms_by_project: RefCell::default() })
        };
        let saved = || {
            let _lock = file.lock()?;
            match tables::open(&file).and_then(updated) {
                Err(error) if database::is_damage(&error) => {
                    database::set_aside(file.path())?;
                    tables::open(&file).and_then(updated)
                }
                result => result,
            }
        };
        saved().or_else(|error: Error| {
            let copy = match tables::open_copy(&file).and_then(updated) {
                Err(damage) if database::is_damage(&damage) => {
                    let mut ledger = tables::open_empty().and_then(updated)?;
                    let what = format!(
                        "{} is damaged, so the sessions whose transcripts are gone are left out",
                        file.path().display()
                    );
                    ledger.problems.push(damage.context(what));
                    Ok(ledger)
                }
                copy => copy,
            };
            let mut ledger =
                copy.with_context(|| format!("cannot read {}", file.path().display()))?;
            if !workspace.env().is_in_sandbox() {
                ledger.problems.push(error.context("the spend ledger was not saved"));
            }
            Ok(ledger)
        })
    }

    pub fn workspace(&self) -> &'a Workspace {
        self.workspace
    }

    /// Fails if a transcript could not be read, or the ledger could not be saved.
    pub fn into_result(self) -> Result<()> {
        self.problems.into_iter().next().map_or(Ok(()), Err)
    }

    /// Returns a sentence for each reason why the figures may not be whole.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats: Vec<_> = self.problems.iter().map(|it| format!("{it:#}")).collect();
        if let Some(copy) = database::copies_set_aside(ledger_file(self.workspace).path()).pop() {
            caveats.push(format!(
                "the spend ledger was damaged and has been made again, without the sessions whose \
                 transcripts are gone; the old one is {}, and this is said until you remove it",
                copy.display()
            ));
        }
        caveats
    }

    /// Returns the sessions that have made a request at `since` or later, least recently active first.
    pub fn sessions_since(&self, since: Timestamp) -> Result<Vec<LedgerSession>> {
        self.checked(tables::sessions_since(&self.db, since))
    }

    /// Returns the sessions of every project, least recently active first.
    pub fn sessions(&self) -> Result<Vec<LedgerSession>> {
        self.sessions_since(Timestamp::MIN)
    }

    pub fn session(&self, id: &SessionId) -> Result<Option<LedgerSession>> {
        self.checked(tables::session(&self.db, id))
    }

    /// Runs `queries` on one state of the ledger, which is also faster than letting each take its own lock.
    pub fn at_once<T>(&self, queries: impl FnOnce() -> Result<T>) -> Result<T> {
        let _transaction = self.db.unchecked_transaction()?;
        queries()
    }

    /// Takes the names from the sessions `ids`. Their amounts stay, so that the totals and the caps remain true.
    pub fn forget(self, ids: &[SessionId], removals: &mut Removals) -> Result<()> {
        let file = ledger_file(self.workspace);
        let _lock = file.lock()?;
        let mut forgotten = forgotten_sessions(self.workspace.state())?;
        forgotten.extend(ids.iter().map(|id| tables::fingerprint(id.as_str())));
        self.workspace.state().user_file(UserFile::ForgottenSessions).replace(&forgotten)?;
        // `self` may be a passing copy.
        let mut db = tables::open(&file)?;
        let transaction = db.transaction()?;
        for id in ids {
            tables::remove_names(&transaction, tables::session_number(&transaction, id)?)?;
        }
        transaction.commit()?;
        db.execute_batch("VACUUM")?;
        removals.shortened.insert(file.path().to_owned());
        // A damaged ledger cannot be edited, so one that names a session goes whole.
        for copy in database::copies_set_aside(file.path()) {
            let bytes = fs_err::read(&copy)?;
            if ids.iter().any(|id| memchr::memmem::find(&bytes, id.as_str().as_bytes()).is_some()) {
                removals.remove(&copy)?;
            }
        }
        Ok(())
    }

    /// Returns the `result` of a query. If that has met damage, the next use starts a new ledger.
    fn checked<T>(&self, result: Result<T>) -> Result<T> {
        let file = ledger_file(self.workspace);
        if result.as_ref().is_err_and(database::is_damage) {
            let _lock = file.lock()?;
            database::set_aside(file.path())?;
            return result
                .context("the spend ledger was damaged and has been set aside; try again");
        }
        result.with_context(|| format!("cannot read {}", file.path().display()))
    }
}

impl LedgerSession {
    /// Returns whether it ran in the project that has this main checkout and this identity.
    ///
    /// A project keeps its sessions when it is renamed, and another that takes its path gets none of them.
    pub fn is_of(&self, project: &Project, project_id: Option<&str>) -> bool {
        match &self.project_id {
            Some(own) if Some(own.as_str()) == project_id => true,
            Some(_) => false,
            None => self.project.as_deref() == Some(project.main_root()),
        }
    }

    /// Returns whether it has had to do with any task.
    pub fn has_tasks(&self) -> bool {
        !self.bindings.is_empty()
    }
}

fn ledger_file(workspace: &Workspace) -> StateFile {
    workspace.state().user_file(UserFile::SpendLedger)
}

/// Returns the fingerprints of the forgotten sessions. They are kept apart, so that they outlast a damaged ledger.
fn forgotten_sessions(state: &State) -> Result<BTreeSet<i64>> {
    Ok(state.user_file(UserFile::ForgottenSessions).read()?.unwrap_or_default())
}
