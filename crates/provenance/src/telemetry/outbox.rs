//! What one collector is known to have. Losing this costs a second send of the same totals.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use jiff::Timestamp;
use runecho_workspace::{Durability, Lock, Project, digest, file, layout};
use serde::{Deserialize, Serialize};

use crate::telemetry::figures::{Figure, Figures, Series};

pub(crate) struct Outbox<'a> {
    project: &'a Project,
    name: String,
    sent: BTreeMap<Series, Delivery>,
    _lock: Lock,
}

/// The last point of a series that was sent.
#[derive(Serialize, Deserialize)]
struct Delivery {
    figure: Figure,
    /// Whether the collector has answered. Until it has, it may or may not have the point.
    is_settled: bool,
}

impl<'a> Outbox<'a> {
    /// Opens the outbox for the collector at `address`. It is kept with the records, since every worktree
    /// and profile sends the same ones.
    pub(crate) fn open(project: &'a Project, address: &str) -> Result<Self> {
        let name = format!("otlp-{:016x}.json", digest::fingerprint(address));
        let lock = project.records().lock(&name)?;
        let name = format!("{}/{name}", layout::SCRATCH);
        let saved = file::if_present(fs_err::read(project.records().readable(&name)?))?;
        let saved = saved.unwrap_or_default();
        let sent = serde_json::from_slice(&saved).or_else(|_| migrate(&saved)).unwrap_or_default();
        Ok(Self { project, name, sent: sent.into_iter().collect(), _lock: lock })
    }

    /// The points to send, which are in doubt from now on.
    pub(crate) fn take_in(&mut self, mut figures: Figures, again: bool) -> Vec<(Series, Figure)> {
        // An amount that has moved to another label leaves a zero. A deleted record takes nothing back.
        let on_record: HashSet<_> =
            figures.keys().map(|it| (it.metric, it.session.clone())).collect();
        for series in self.sent.keys() {
            if on_record.contains(&(series.metric, series.session.clone())) {
                figures.entry(series.clone()).or_default();
            }
        }
        let (mut due, now_ms) = (Vec::new(), Timestamp::now().as_millisecond());
        for (series, mut figure) in figures {
            match self.sent.get(&series) {
                None => {}
                Some(last) if last.figure.amount != figure.amount => {
                    // The latest point counts, and receivers refuse a second value for one moment.
                    figure.time_ms = now_ms.max(last.figure.time_ms + 1);
                }
                Some(last) if last.is_settled && !again => continue,
                Some(last) => figure = last.figure,
            }
            self.sent.insert(series.clone(), Delivery { figure, is_settled: false });
            due.push((series, figure));
        }
        due
    }

    /// Notes that the collector has taken `points`, or has refused them for good.
    pub(crate) fn settle(&mut self, points: &[(Series, Figure)]) {
        for (series, figure) in points {
            self.sent.insert(series.clone(), Delivery { figure: *figure, is_settled: true });
        }
    }

    pub(crate) fn save(&self) -> Result<()> {
        let saved = serde_json::to_vec(&Vec::from_iter(&self.sent))?;
        self.project.records().write(&self.name, Durability::Synced, &saved)
    }
}

/// Reads format version 1, which has one time for all points and no amount for those in doubt.
fn migrate(saved: &[u8]) -> serde_json::Result<Vec<(Series, Delivery)>> {
    let (time_ms, amounts): (i64, Vec<(Series, Option<u64>)>) = serde_json::from_slice(saved)?;
    let delivery = |amount: Option<u64>| Delivery {
        figure: Figure { amount: amount.unwrap_or_default(), time_ms },
        is_settled: amount.is_some(),
    };
    Ok(amounts.into_iter().map(|(series, amount)| (series, delivery(amount))).collect())
}
