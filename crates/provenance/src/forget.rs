//! Forgets one session, or all of a project's, everywhere that RunEcho stores them.

use anyhow::{Context, Result, bail, ensure};
use runecho_session::OpenSession;
use runecho_session::handoff::Handoff;
use runecho_session::spend::SpendLedger;
use runecho_snapshot::History;
use runecho_snapshot::steps::StepStore;
use runecho_workspace::state::{Forgetting, Removals, SessionFile};
use runecho_workspace::{Project, SessionId, Workspace, file, layout};

use crate::ProjectSessions;
use crate::search::full_id;

/// The sessions that are about to be forgotten.
#[derive(Debug, Clone)]
pub enum Forgotten {
    Session(SessionId),
    Project,
}

impl Forgotten {
    /// Returns the project's session whose id is, or starts with, `id`.
    pub fn session(workspace: &Workspace, id: &str) -> Result<Self> {
        let all = sessions(workspace, &begin(workspace)?)?;
        match full_id(all.iter().map(SessionId::as_str), id)? {
            Some(found) if !id.is_empty() => Ok(Self::Session(found.parse()?)),
            _ => bail!("this project has no session `{id}`; `ai-session search WORDS` finds one"),
        }
    }

    /// Removes them. If it is cut off, running it again removes the rest.
    pub fn remove(&self, workspace: &Workspace) -> Result<Removals> {
        let state = workspace.state();
        let sessions = match self {
            Self::Session(id) => vec![id.clone()],
            Self::Project => sessions(workspace, &begin(workspace)?)?,
        };
        for id in &sessions {
            // A worker that is closing the session would write its records again.
            let _closing = state.session_file(id, SessionFile::Closing).lock()?;
            if let Some(marker) = OpenSession::find(state, id) {
                ensure!(marker.is_over(state), "session {id} is still running; end it first");
            }
        }
        let (forgetting, mut removals) = (begin(workspace)?, Removals::default());
        // The project's logs go last, since they are how the sessions are found again.
        SpendLedger::open(workspace)?.forget(&sessions, &mut removals)?;
        forgetting.remove_from_user_state(&sessions, &mut removals)?;
        for project in forgetting.work_trees() {
            self.remove_snapshots(project, &mut removals)?;
            if let Self::Session(id) = self
                && let Some(store) = StepStore::of(&workspace.moved_to(project.clone()))
            {
                store.forget(id, &mut removals)?;
            }
        }
        match self {
            Self::Session(id) => {
                let is_its = |text: &str| Handoff::parse(text).generated_for().as_ref() == Some(id);
                forgetting.remove_from_project(id, is_its, &mut removals)?;
            }
            Self::Project => forgetting.remove_project(&mut removals)?,
        }
        Ok(removals)
    }

    fn remove_snapshots(&self, project: &Project, removals: &mut Removals) -> Result<()> {
        let history = project.ai_dir().readable(layout::HISTORY)?;
        if let Self::Session(id) = self
            && let Some(mut snapshots) = History::open_existing(project)?
            && snapshots.forget(id.as_str())? > 0
        {
            removals.shortened.insert(history.clone());
        }
        let folder = history.parent().unwrap_or(&history);
        for entry in file::if_present(fs_err::read_dir(folder))?.into_iter().flatten() {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let Some(ending) = name.strip_prefix(layout::HISTORY) else { continue };
            let is_unwanted = match self {
                Self::Project => true,
                // A history that was set aside cannot be edited, so it goes whole.
                Self::Session(id) => {
                    ending.starts_with('.')
                        && memchr::memmem::find(
                            &fs_err::read(entry.path())?,
                            id.as_str().as_bytes(),
                        )
                        .is_some()
                }
            };
            if is_unwanted {
                removals.remove(&entry.path())?;
            }
        }
        Ok(())
    }
}

fn begin(workspace: &Workspace) -> Result<Forgetting> {
    workspace.lasting_copy().context("this folder is no project")?.begin_forgetting()
}

/// Returns the project's sessions: those with records, those that are still to be closed, and those in the spend ledger.
fn sessions(workspace: &Workspace, forgetting: &Forgetting) -> Result<Vec<SessionId>> {
    let mut ids = forgetting.sessions()?;
    let open = OpenSession::all(workspace.state());
    ids.extend(
        open.iter().filter(|it| it.belongs_to(workspace.project())).map(|it| it.id.to_string()),
    );
    // The ledger shows the sessions of an earlier project at this path under the same name.
    let (in_ledger, root) = (ProjectSessions::open(workspace)?, workspace.project().main_root());
    let at_same_path =
        in_ledger.of_any_project().filter(|(_, it)| it.project.as_deref() == Some(root));
    ids.extend(in_ledger.own().chain(at_same_path).map(|(id, _)| id.to_owned()));
    Ok(ids.iter().filter_map(|id| id.parse().ok()).collect())
}
