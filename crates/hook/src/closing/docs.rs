//! Updates the docs, where the user has asked for that.

use anyhow::{Result, anyhow};
use runecho_document::{DocList, Documenter, Options, Status};
use runecho_provenance::Progress;
use runecho_session::{OpenSession, Stage};
use runecho_workspace::UserState;

use crate::closing::Closing;
use crate::closing::stages::Problems;

impl Closing<'_> {
    /// Adds what that costs to `progress`, the session's record.
    pub(crate) fn update_docs(
        &self,
        progress: Option<Progress>,
        problems: &mut Problems,
    ) -> Result<()> {
        let Self { env, settings, project, .. } = *self;
        if !settings.document.at_session_end || !settings.index.enabled {
            return Ok(());
        }
        let docs = DocList::unattended(env, project)?;
        if docs.is_empty() || self.holds_up_a_handoff(&env.user_state()?) {
            return Ok(());
        }

        let documenter = Documenter { env, settings, project, session: Some(self.session_id) };
        let report =
            documenter.run(&docs, Options { is_unattended: true, ..Options::default() })?;
        for doc in report.docs.iter().filter(|doc| doc.status == Status::Failed) {
            let why = doc.notes.join("; ");
            problems.note::<()>(Err(anyhow!("{} was not updated: {why}", doc.path)));
        }
        let Some(mut progress) = progress.filter(|_| report.cost_usd > 0.0) else { return Ok(()) };
        progress.runecho_cost_usd += report.cost_usd;
        progress.save(project)
    }

    /// Of earlier runs for this session, which may have been resumed or cut off since.
    pub(crate) fn docs_cost_usd(&self) -> Result<f64> {
        Ok(runecho_document::cost_of(&self.env.user_state()?, self.session_id))
    }

    /// One worker closes several sessions in turn, so what is slow is left to the last of them.
    pub(crate) fn holds_up_a_handoff(&self, user: &UserState) -> bool {
        OpenSession::all(user).iter().any(|other| {
            other.id != *self.session_id
                && other.stage == Stage::Unsaved
                && other.failures.is_empty()
                && other.belongs_to(self.project)
                && other.is_over(user)
        })
    }
}
