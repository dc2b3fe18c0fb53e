//! The last stage: sends the figures to the team's collector, where the user has named one.

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_model::PriceTable;
use runecho_provenance::telemetry::Collector;
use runecho_session::Session;

use crate::closing::Closing;

impl Closing<'_> {
    pub(crate) fn send_figures(&self) -> Result<()> {
        let otlp = &self.settings.otlp;
        let Some(endpoint) = &otlp.endpoint else { return Ok(()) };
        if self.holds_up_a_handoff(&self.env.user_state()?) {
            return Ok(());
        }
        let collector = Collector::configured(self.env, endpoint)?;
        runecho_provenance::telemetry::send(self.project, otlp, &collector, false).map(drop)
    }

    /// A fork's transcript starts as a copy of another's. Only the hooks saw where that ends.
    pub(crate) fn inherited_usd(&self) -> Result<f64> {
        let user = self.env.user_state()?;
        let mut session = Session::open(&user, self.session_id)?;
        if let Some(transcript) = self.transcript {
            session.catch_up(transcript, Deadline::NEVER)?;
        }
        Ok(session.cost(PriceTable::new(&self.settings.prices)).inherited_usd)
    }
}
