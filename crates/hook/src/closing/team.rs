//! The last stage: sends the figures to the team's collector, where the user has named one.

use anyhow::Result;
use runecho_provenance::telemetry::Collector;

use crate::closing::Closing;

impl Closing<'_> {
    pub(crate) fn send_figures(&self) -> Result<()> {
        let otlp = &self.workspace.settings().otlp;
        let Some(endpoint) = &otlp.endpoint else { return Ok(()) };
        if self.holds_up_a_handoff(self.workspace.state()) {
            return Ok(());
        }
        let collector = Collector::configured(self.workspace, endpoint)?;
        runecho_provenance::telemetry::send(self.workspace, &collector, false).map(drop)
    }
}
