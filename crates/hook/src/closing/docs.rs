//! Updates the docs, where the user has asked for that.

use anyhow::{Result, anyhow};
use runecho_document::{DocList, Options, Status};
use runecho_provenance::Progress;
use runecho_session::{OpenSession, Stage};
use runecho_workspace::State;

use crate::closing::Closing;
use crate::closing::stages::Problems;

impl Closing<'_> {
    /// Adds what that costs to `progress`, the session's record.
    pub(crate) fn update_docs(
        &self,
        progress: Option<&mut Progress>,
        problems: &mut Problems,
    ) -> Result<()> {
        let env = self.workspace.env();
        let settings = self.workspace.settings();
        let project = self.workspace.project();
        if !settings.document.at_session_end || !settings.index.enabled {
            return Ok(());
        }
        let docs = DocList::unattended(env, project)?;
        if docs.is_empty() || self.holds_up_a_handoff(self.workspace.state()) {
            return Ok(());
        }

        let options = Options { is_unattended: true, ..Options::default() };
        let report = runecho_document::update_docs(self.workspace, &docs, options)?;
        for doc in report.docs.iter().filter(|doc| doc.status == Status::Failed) {
            let why = doc.notes.join("; ");
            problems.note::<()>(Err(anyhow!("{} was not updated: {why}", doc.path)));
        }
        if report.docs.iter().any(|doc| doc.diff.is_some()) {
            for warning in &report.warnings {
                problems.note::<()>(Err(anyhow!("{warning}")));
            }
        }
        let Some(progress) = progress else { return Ok(()) };
        if report.cost_usd <= 0.0 {
            return Ok(());
        }
        progress.runecho_cost_usd += report.cost_usd;
        progress.save(project)
    }

    /// One worker closes several sessions in turn, so what is slow is left to the last of them.
    pub(crate) fn holds_up_a_handoff(&self, state: &State) -> bool {
        OpenSession::all(state).iter().any(|other| {
            other.id != *self.workspace.session_id()
                && other.stage == Stage::Unsaved
                && other.failures.is_empty()
                && other.belongs_to(self.workspace.project())
                && other.is_over(state)
        })
    }
}
