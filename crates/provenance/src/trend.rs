//! How cost, turns and churn move from session to session.

use std::fmt;

use runecho_session::dollars;
use serde::Serialize;

use crate::Progress;

/// The sessions that an average covers.
const WINDOW: usize = 5;
const TOLERANCE: f64 = 0.2;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    Cost,
    Turns,
    /// The files that a session changed.
    Churn,
}

#[derive(Debug, Clone, Serialize)]
pub struct Trend {
    pub metric: Metric,
    pub latest: f64,
    /// Over the last five sessions.
    pub average: f64,
    /// The alert that is due, if any. There is none with fewer than ten sessions on record.
    pub alert: Option<Alert>,
}

/// A move of over a fifth from the five-session average before it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Alert {
    pub from: f64,
    pub to: f64,
    /// Whether the last five sessions moved together, and not only the latest.
    pub sustained: bool,
}

impl Metric {
    pub(crate) const ALL: [Self; 3] = [Self::Cost, Self::Turns, Self::Churn];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cost => "cost",
            Self::Turns => "turns",
            Self::Churn => "churn",
        }
    }

    fn of(self, session: &Progress) -> f64 {
        match self {
            Self::Cost => session.cost_usd,
            Self::Turns => session.turns.into(),
            Self::Churn => session.files_changed as f64,
        }
    }

    fn show(self, value: f64) -> String {
        match self {
            Self::Cost => dollars(value),
            Self::Turns => format!("{value:.1}"),
            Self::Churn => format!("{value:.1} files"),
        }
    }
}

impl Trend {
    /// `sessions` are oldest first.
    pub(crate) fn of(metric: Metric, sessions: &[Progress]) -> Option<Self> {
        let values: Vec<_> =
            sessions.iter().rev().take(2 * WINDOW).map(|it| metric.of(it)).collect();
        let latest = *values.first()?;
        let mean_from = |age: usize| {
            let window = &values[age..values.len().min(age + WINDOW)];
            window.iter().sum::<f64>() / window.len() as f64
        };
        let average = mean_from(0);
        let alert = (values.len() == 2 * WINDOW).then(|| {
            let shift = Alert { from: mean_from(WINDOW), to: average, sustained: true };
            let jump = Alert { from: mean_from(1), to: latest, sustained: false };
            // One outlier moves the average too, but not the median.
            let mut recent = values[..WINDOW].to_vec();
            recent.sort_by(f64::total_cmp);
            let is_broad = Alert { to: recent[WINDOW / 2], ..shift }.is_due();
            if is_broad && shift.is_due() {
                Some(shift)
            } else if jump.is_due() {
                Some(jump)
            } else {
                None
            }
        });
        Some(Self { metric, latest, average, alert: alert.flatten() })
    }

    pub fn warning(&self) -> Option<String> {
        let Alert { from, to, sustained } = self.alert?;
        let (name, [from, to]) = (self.metric.name(), [from, to].map(|it| self.metric.show(it)));
        let span = if sustained { "over the last five sessions" } else { "in the latest session" };
        Some(format!("{name} {to} {span}, against {from} in the five before"))
    }
}

impl Alert {
    pub(crate) fn percent(&self) -> f64 {
        (self.to - self.from).abs() / self.from * 100.0
    }

    fn is_due(&self) -> bool {
        // A move from nothing has no percentage, and a sum of cents has rounding errors.
        self.from > 0.0 && self.percent() > TOLERANCE * 100.0 + 1e-9
    }
}

impl fmt::Display for Trend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [latest, average] = [self.latest, self.average].map(|it| self.metric.show(it));
        write!(f, "{}: latest {latest}, five-session average {average}", self.metric.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(costs: &[f64], sustained: Option<bool>) {
        let session = |&cost_usd| Progress { cost_usd, ..Progress::default() };
        let trend = Trend::of(Metric::Cost, &costs.iter().map(session).collect::<Vec<_>>());
        assert_eq!(trend.unwrap().alert.map(|alert| alert.sustained), sustained);
    }

    #[test]
    fn a_move_of_over_a_fifth_needs_ten_sessions() {
        check(&[1., 1., 1., 1., 1., 1., 1., 1., 9.], None);
        check(&[1., 1., 1., 1., 1., 1., 1., 1., 1., 1.2], None);
        check(&[1., 1., 1., 1., 1., 1., 1., 1., 1., 1.21], Some(false));
        check(&[1., 1., 1., 1., 1., 1., 1., 1., 1., 0.7], Some(false));
        check(&[1., 1., 1., 1., 1., 1., 1., 1., 1., 9.], Some(false));
        check(&[1., 1., 1., 1., 1., 2., 2., 2., 2., 2.], Some(true));
        check(&[0., 0., 0., 0., 0., 0., 0., 0., 0., 1.], None);
    }
}
