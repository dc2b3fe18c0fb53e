//! A stretch of whole days on the user's clock.

use std::ops::Range;

use anyhow::{Result, ensure};
use jiff::civil::{Date, Time};
use jiff::{Timestamp, ToSpan};
use runecho_session::spend::LedgerSession;
use runecho_workspace::{local_date, local_zone};

const DEFAULT_DAYS: u16 = 30;

/// The days from `since` to `until`, both included.
#[derive(Debug, Clone, Copy)]
pub struct Period {
    pub since: Date,
    pub until: Date,
}

impl Period {
    /// Returns the period between the dates that the user has named. By default it ends today, and has 30 days.
    pub fn between(since: Option<Date>, until: Option<Date>) -> Result<Self> {
        let until = until.unwrap_or_else(|| local_date(Timestamp::now()));
        let since = since.unwrap_or(Self::ending_on(until, DEFAULT_DAYS).since);
        ensure!(
            since <= until,
            "the period would start on {since} and end on {until}; check `--since` and `--until`"
        );
        Ok(Self { since, until })
    }

    /// Returns the `days` of which `until` is the last.
    pub fn ending_on(until: Date, days: u16) -> Self {
        Self { since: until.saturating_sub((i32::from(days) - 1).days()), until }
    }

    /// Returns the days on which `session` made its requests.
    pub(super) fn around(session: &LedgerSession) -> Self {
        Self {
            since: local_date(session.first_request_at),
            until: local_date(session.last_request_at),
        }
    }

    /// Returns each day, oldest first.
    pub fn days(self) -> impl Iterator<Item = Date> {
        self.since.series(1.day()).take_while(move |day| *day <= self.until)
    }

    /// Returns the period of the same length that ends just before this one.
    pub fn before(self) -> Self {
        let length = u16::try_from(self.days().count()).unwrap_or(u16::MAX);
        Self::ending_on(self.since.saturating_sub(1.day()), length)
    }

    pub fn times(self) -> Range<Timestamp> {
        let end = self.until.tomorrow().ok().and_then(start_of);
        self.start()..end.unwrap_or(Timestamp::MAX)
    }

    pub fn start(self) -> Timestamp {
        start_of(self.since).unwrap_or(if self.since.year() < 0 {
            Timestamp::MIN
        } else {
            Timestamp::MAX
        })
    }
}

fn start_of(day: Date) -> Option<Timestamp> {
    local_zone().to_timestamp(day.to_datetime(Time::midnight())).ok()
}
