//! The last stage: sends the figures to the team's collector, where the user has named one.

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_provenance::telemetry::Collector;
use runecho_session::Session;

use crate::closing::Closing;

impl Closing<'_> {
    pub(crate) fn send_figures(&self) -> Result<()> {
        let otlp = &self.workspace.settings().otlp;
        let Some(endpoint) = &otlp.endpoint else { return Ok(()) };
        if self.holds_up_a_handoff(self.workspace.state()) {
            return Ok(());
        }
        let collector = Collector::configured(self.workspace, endpoint)?;
        runecho_provenance::telemetry::send(self.workspace.project(), otlp, &collector, false)
            .map(drop)
    }

    /// A fork's transcript starts as a copy of another's. Only the hooks saw where that ends.
    pub(crate) fn inherited_usd(&self) -> Result<f64> {
        let state = self.workspace.state();
        let mut session = Session::open(state, self.workspace.session_id())?;
        if let Some(transcript) = self.workspace.transcript() {
            session.catch_up(transcript, Deadline::NEVER)?;
        }
        Ok(session.cost(self.workspace.prices()).inherited_usd)
    }
}
