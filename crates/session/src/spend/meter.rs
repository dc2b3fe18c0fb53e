//! The sums of one session's requests, which its hooks keep up to date.

use anyhow::Result;
use jiff::Timestamp;
use runecho_exec::Deadline;
use runecho_model::Usage;
use runecho_workspace::transcript::Transcript;
use serde::{Deserialize, Serialize};

use super::counted::Counted;
use super::reader::{EndedRun, RequestReader, Sighting};
use super::{Charge, statement};

/// A session's requests, added up wherever nothing tells them apart.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Meter {
    pub(crate) reader: RequestReader,
    pub(crate) counted: Counted,
    pub(super) tallies: Vec<Tally>,
    /// The time at which the session was forked. Earlier requests are another session's.
    pub(crate) forked_at: Option<Timestamp>,
    /// The start of the day that the tallies take for today.
    midnight: Timestamp,
}

/// The sum of the requests that have one group, one kind and one tariff.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Tally {
    pub(super) group: Group,
    pub(super) charge: Charge,
}

/// What tells requests apart, beside their price.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Group {
    pub(super) subagent: Option<String>,
    /// Whether they are copies of the requests that a fork's origin made.
    pub(super) is_inherited: bool,
    pub(super) is_of_today: bool,
    /// The host's run that made them, until it has ended.
    open_run: Option<u32>,
}

impl Meter {
    /// Returns a meter that has read nothing.
    pub(crate) fn new(forked_at: Option<Timestamp>) -> Self {
        Self { forked_at, ..Self::default() }
    }

    /// Reads a whole transcript.
    pub fn read(transcript: Transcript<'_>) -> Result<Self> {
        Self::read_fork(transcript, None)
    }

    /// Reads the whole transcript of a session that may have been forked, at `forked_at`.
    pub(crate) fn read_fork(
        transcript: Transcript<'_>,
        forked_at: Option<Timestamp>,
    ) -> Result<Self> {
        let mut meter = Self::new(forked_at);
        meter.catch_up(transcript, Deadline::NEVER)?;
        Ok(meter)
    }

    /// Reads what is new, as far as the deadline allows. A missing transcript has nothing new.
    pub(crate) fn catch_up(
        &mut self,
        transcript: Transcript<'_>,
        deadline: Deadline,
    ) -> Result<()> {
        if self.reader.is_outdated(transcript) {
            *self = Self::new(self.forked_at);
        }
        self.turn_to_today();
        let mut reader = std::mem::take(&mut self.reader);
        let ended_runs = reader.read(transcript, deadline, &mut |sighting| self.count(sighting));
        self.reader = reader;
        for run in ended_runs? {
            self.end_run(&run);
        }
        Ok(())
    }

    /// Notes the date. If it has changed, nothing that has been counted is today's.
    pub(crate) fn turn_to_today(&mut self) {
        let midnight = runecho_workspace::today().1;
        if std::mem::replace(&mut self.midnight, midnight) != midnight {
            for mut tally in std::mem::take(&mut self.tallies) {
                tally.group.is_of_today = false;
                self.add(tally);
            }
        }
    }

    fn count(&mut self, Sighting { id, run, subagent, copied_from, request, .. }: Sighting) {
        let usage = self.counted.charge(id, request.charge.usage);
        if usage == Usage::default() {
            return;
        }
        let group = Group {
            subagent,
            is_inherited: copied_from.is_some() || Some(request.at) < self.forked_at,
            is_of_today: request.at >= self.midnight,
            open_run: Some(run),
        };
        self.add(Tally { group, charge: Charge { usage, ..request.charge } });
    }

    fn end_run(&mut self, run: &EndedRun) {
        // A fork's total starts from its origin's, of which its transcript has only a part.
        let is_fork = self.forked_at.is_some()
            || self.reader.starts_with_summary
            || self.tallies.iter().any(|tally| tally.group.is_inherited);
        let is_of_run = |tally: &mut Tally| tally.group.open_run == Some(run.number);
        let mut tallies: Vec<_> = self.tallies.extract_if(.., is_of_run).collect();
        if !is_fork {
            let charges = tallies.iter_mut().map(|tally| &mut tally.charge).collect();
            for charge in statement::settle(&run.stated, charges) {
                let group =
                    Group { is_of_today: run.ended_at >= self.midnight, ..Group::default() };
                tallies.push(Tally { group, charge });
            }
        }
        for mut tally in tallies {
            tally.group.open_run = None;
            self.add(tally);
        }
    }

    fn add(&mut self, new: Tally) {
        let is_alike = |known: &&mut Tally| {
            known.group == new.group
                && known.charge.kind == new.charge.kind
                && known.charge.tariff == new.charge.tariff
                && known.charge.stated_usd.is_some() == new.charge.stated_usd.is_some()
        };
        let Some(Tally { charge, .. }) = self.tallies.iter_mut().rfind(is_alike) else {
            return self.tallies.push(new);
        };
        charge.usage += new.charge.usage;
        charge.stated_usd = charge.stated_usd.zip(new.charge.stated_usd).map(|(a, b)| a + b);
    }
}
