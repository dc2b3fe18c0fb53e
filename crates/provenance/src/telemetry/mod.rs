//! Sends a project's figures to a team's own OpenTelemetry collector.
//!
//! A point states one session's total, and never an increment. A receiver that gets it twice, from
//! a retry or from a copy of the project, therefore holds what it held before, and a resumed session
//! overwrites its own figures. What is remembered of earlier sends only saves traffic and tells
//! which series to take back.

mod collector;
mod figures;
mod outbox;
mod wire;

use anyhow::{Result, bail};
use runecho_workspace::Workspace;
use serde::Serialize;

pub use crate::telemetry::collector::Collector;
use crate::telemetry::collector::Receipt;
use crate::telemetry::outbox::Outbox;

/// The most points in one request. They take about 200 KB, which is well below what receivers accept.
const POINTS_PER_REQUEST: usize = 1000;

#[derive(Debug, Serialize)]
pub struct Sent {
    /// The project's name at the collector.
    pub project: String,
    pub points: usize,
}

/// Sends what `collector` does not have yet or, if `again`, everything on record.
pub fn send(workspace: &Workspace, collector: &Collector<'_>, again: bool) -> Result<Sent> {
    let (project, settings) = (workspace.project(), &workspace.settings().otlp);
    let folder = project.main_root().file_name().unwrap_or_default().to_string_lossy();
    let name = runecho_privacy::excerpt(settings.project.as_deref().unwrap_or(&folder), 100);
    // The records are read under the outbox's lock, so older figures never follow newer ones.
    let mut outbox = Outbox::open(project, collector.address())?;
    let due = outbox.take_in(figures::of(workspace, &name)?, again);
    if !due.is_empty() {
        // The collector may store a point although its answer never arrives.
        outbox.save()?;
        let mut refusal = None;
        let posted = due.chunks(POINTS_PER_REQUEST).try_for_each(|points| {
            if let Receipt::Refused(why) = collector.post(&wire::request(points))? {
                refusal = Some(why);
            }
            outbox.settle(points);
            Ok(())
        });
        posted.and(outbox.save())?;
        if let Some(why) = refusal {
            let address = collector.address();
            bail!(
                "{address} refused figures, which only `ai-provenance otlp --all` sends again: {why}"
            );
        }
    }
    Ok(Sent { project: name, points: due.len() })
}
