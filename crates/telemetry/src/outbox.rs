//! What one collector is known to have. Losing this costs a second send of the same totals.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use jiff::Timestamp;
use runecho_store::{Durability, Lock, Project, digest, file, layout};

use crate::figures::{Figures, Series};

pub(crate) struct Outbox<'a> {
    project: &'a Project,
    name: String,
    /// Without a value, a series was sent and the collector may or may not have it.
    known: BTreeMap<Series, Option<u64>>,
    time_ms: i64,
    _lock: Lock,
}

impl<'a> Outbox<'a> {
    /// It is kept with the records, since every worktree and profile sends the same ones.
    pub(crate) fn open(project: &'a Project, address: &str) -> Result<Self> {
        let name = format!("otlp-{:016x}.json", digest::fingerprint(address));
        let lock = project.records().lock(&name)?;
        let name = format!("{}/{name}", layout::SCRATCH);
        let saved = file::if_present(fs_err::read(project.records().readable(&name)?))?;
        let (last_ms, known): (i64, Vec<_>) =
            saved.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        // Receivers refuse a second value for the same moment.
        let now_ms = Timestamp::now().as_millisecond();
        let time_ms = if (now_ms..now_ms + 1000).contains(&last_ms) { last_ms + 1 } else { now_ms };
        Ok(Self { project, name, known: known.into_iter().collect(), time_ms, _lock: lock })
    }

    pub(crate) fn time_ms(&self) -> i64 {
        self.time_ms
    }

    /// The points to send, which are in doubt from now on.
    pub(crate) fn take_in(&mut self, mut figures: Figures, again: bool) -> Vec<(Series, u64)> {
        // An amount that has moved to another label leaves a zero. A deleted record takes nothing back.
        let on_record: HashSet<_> =
            figures.keys().map(|it| (it.metric, it.session.clone())).collect();
        for series in self.known.keys() {
            if !figures.contains_key(series)
                && on_record.contains(&(series.metric, series.session.clone()))
            {
                figures.insert(series.clone(), 0);
            }
        }
        figures.retain(|series, value| again || self.known.get(series) != Some(&Some(*value)));
        self.known.extend(figures.keys().map(|series| (series.clone(), None)));
        figures.into_iter().collect()
    }

    pub(crate) fn confirm(&mut self, points: &[(Series, u64)]) {
        self.known.extend(points.iter().map(|(series, value)| (series.clone(), Some(*value))));
    }

    pub(crate) fn save(&self) -> Result<()> {
        let saved = serde_json::to_vec(&(self.time_ms, Vec::from_iter(&self.known)))?;
        self.project.records().write(&self.name, Durability::Synced, &saved)
    }
}
