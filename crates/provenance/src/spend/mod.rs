//! Where the money went: the spend ledger added up over a period, with the causes of what it shows.

mod causes;
mod grouping;
mod period;
mod render;

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use jiff::civil::Date;
use runecho_governor::lean::Receipt;
use runecho_governor::subscription::{self, HostsLimit, Payer};
use runecho_model::{PriceTable, Usage};
use runecho_session::dollars;
use runecho_session::spend::{LedgerSession, PricedRequest, SpendLedger};
use runecho_workspace::text::counted;
use serde::Serialize;

use self::causes::CauseTally;
pub use self::causes::{Cause, CauseKind};
pub use self::grouping::Grouping;
use self::grouping::{Keys, RowKey};
pub use self::period::Period;
use crate::{Progress, ProjectSessions};

/// What was spent in a period.
#[derive(Debug, Serialize)]
pub struct Spend {
    pub since: Date,
    pub until: Date,
    pub by: Grouping,
    /// The cost of every request whose model has a price.
    pub total_cost_usd: f64,
    /// Whether a part of the total is inferred, as a compaction's is until the host states its total.
    pub estimated: bool,
    /// Whether the user has a subscription, so that the dollars only say what the API would have charged.
    pub api_equivalent: bool,
    pub sessions: usize,
    #[serde(flatten)]
    pub tokens: Tokens,
    /// The rows, in the order of time, or else the dearest first.
    pub rows: Vec<Row>,
    /// The causes, the dearest first. They overlap, so they do not add up to the total.
    pub causes: Vec<Cause>,
    /// What RunEcho has saved and cost in the sessions that it has watched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt: Option<Receipt>,
    pub unpriced: Vec<UnpricedModel>,
    /// The subscriptions' limits, as the hosts last reported them.
    pub limits: Vec<HostsLimit>,
    /// Why the figures may not be whole.
    pub caveats: Vec<String>,
}

/// What was spent on one day, in one project, or in whatever else the requests are grouped by.
#[derive(Debug, Default, Serialize)]
pub struct Row {
    pub key: String,
    /// The project of a session, a task or a branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// A task's title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The cost of the requests whose model has a price. A row that has only others has none.
    pub cost_usd: Option<f64>,
    pub cost_by_model: BTreeMap<String, f64>,
    #[serde(flatten)]
    pub tokens: Tokens,
    /// The part of the tokens that is not in the cost.
    pub unpriced_tokens: u64,
    /// What RunEcho has saved and cost, in a row that is a session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt: Option<Receipt>,
}

/// The tokens of some requests.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Tokens {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub total_tokens: u64,
}

/// A model that was used and has no known price.
#[derive(Debug, Serialize)]
pub struct UnpricedModel {
    pub model: String,
    #[serde(flatten)]
    pub tokens: Tokens,
}

/// The adding up of one [`Spend`].
struct Tally<'a> {
    ledger: &'a SpendLedger<'a>,
    period: Period,
    keys: Keys,
    rows: BTreeMap<RowKey, Row>,
    causes: CauseTally,
    receipt: Option<Receipt>,
    unpriced: BTreeMap<String, Tokens>,
    sessions: usize,
    is_estimated: bool,
}

impl Spend {
    /// Adds up the requests of every project.
    pub fn of_all_projects(ledger: &SpendLedger<'_>, period: Period, by: Grouping) -> Result<Self> {
        let mut tally = Tally::new(ledger, period, by);
        let sessions = ledger.sessions_since(period.start())?;
        ledger.at_once(|| sessions.iter().try_for_each(|session| tally.add_session(session)))?;
        Ok(tally.finish())
    }

    /// Adds up, by day, the requests of a project's `listed` sessions.
    ///
    /// A session that the ledger never saw counts as its record has it, on the day that it ended.
    pub fn of_project(
        sessions: &ProjectSessions<'_>,
        listed: &[Progress],
        period: Period,
    ) -> Result<Self> {
        let mut tally = Tally::new(sessions.ledger(), period, Grouping::Day);
        let (mut seen, mut recorded_usd) = (HashSet::new(), Vec::new());
        for progress in listed.iter().rev().filter(|it| seen.insert(&it.session_id)) {
            match sessions.in_ledger(&progress.session_id) {
                Some(session) => tally.add_session(session)?,
                None => recorded_usd.extend(tally.add_record(progress)),
            }
        }
        let mut spend = tally.finish();
        if !recorded_usd.is_empty() {
            spend.caveats.push(format!(
                "{} of this is known only from the project's records of {}, whose transcripts the spend ledger never \
                 saw; it stands on the days on which they ended, and `ai-session spend` leaves it out",
                dollars(recorded_usd.iter().sum()),
                counted(recorded_usd.len(), "session"),
            ));
        }
        Ok(spend)
    }

    /// Adds up, by model, every request of one session.
    pub fn of_session(ledger: &SpendLedger<'_>, session: &LedgerSession) -> Result<Self> {
        let mut tally = Tally::new(ledger, Period::around(session), Grouping::Model);
        tally.add_session(session)?;
        Ok(tally.finish())
    }

    /// Returns the cost of each model that has a price.
    pub fn cost_by_model(&self) -> BTreeMap<&str, f64> {
        let mut costs = BTreeMap::new();
        for (model, usd) in self.rows.iter().flat_map(|row| &row.cost_by_model) {
            *costs.entry(model.as_str()).or_default() += usd;
        }
        costs
    }
}

impl<'a> Tally<'a> {
    fn new(ledger: &'a SpendLedger<'a>, period: Period, by: Grouping) -> Self {
        let (rows, causes, unpriced) = Default::default();
        Self {
            ledger,
            period,
            keys: Keys::new(by),
            rows,
            causes,
            receipt: None,
            unpriced,
            sessions: 0,
            is_estimated: false,
        }
    }

    fn add_session(&mut self, session: &LedgerSession) -> Result<()> {
        let times = self.period.times();
        if session.last_request_at < times.start || session.first_request_at >= times.end {
            return Ok(());
        }
        let mut requests = self.ledger.requests(session)?;
        let receipt = Receipt::of(&requests, &session.interventions, &times);
        requests.retain(|it| times.contains(&it.request.at));
        if let (Some(receipt), Some(first)) = (receipt, requests.first()) {
            *self.receipt.get_or_insert_default() += receipt;
            if self.keys.grouping() == Grouping::Session {
                let row = self.rows.entry(self.keys.of_request(session, first)).or_default();
                *row.receipt.get_or_insert_default() += receipt;
            }
        }
        self.sessions += usize::from(!requests.is_empty());
        for priced in &requests {
            self.causes.add(priced, self.ledger.workspace().prices());
            self.is_estimated |= priced.request.charge.is_estimate();
        }
        // Neighbours are mostly of one row and one model, and a key costs more than adding does.
        let keys = &self.keys;
        let are_alike = |a: &PricedRequest, b: &PricedRequest| {
            a.request.charge.tariff.model == b.request.charge.tariff.model
                && a.cost_usd().is_some() == b.cost_usd().is_some()
                && keys.are_of_one_row(a, b)
        };
        for alike in requests.chunk_by(are_alike).collect::<Vec<_>>() {
            let usage = alike.iter().map(|it| it.request.charge.usage).sum();
            let cost_usd = alike.iter().map(PricedRequest::cost_usd).sum();
            let model = PriceTable::family(&alike[0].request.charge.tariff.model);
            self.add(self.keys.of_request(session, &alike[0]), model, usage, cost_usd);
        }
        Ok(())
    }

    /// Adds a session's record, if it ended in the period. Returns its cost then.
    fn add_record(&mut self, record: &Progress) -> Option<f64> {
        let ended_at = record.timestamp.parse().ok()?;
        if !self.period.times().contains(&ended_at) || record.cost_usd <= 0.0 {
            return None;
        }
        for (model, usd) in record.model_costs() {
            let usage = record.usage_by_model.get(model).copied().unwrap_or_default();
            self.add(Keys::of_day(ended_at), model, usage, Some(usd));
        }
        self.sessions += 1;
        self.is_estimated |= record.cost_estimated;
        Some(record.cost_usd)
    }

    fn add(&mut self, key: RowKey, model: &str, usage: Usage, cost_usd: Option<f64>) {
        let row = self.rows.entry(key).or_default();
        row.tokens.add(usage);
        if let Some(usd) = cost_usd {
            *row.cost_usd.get_or_insert(0.0) += usd;
            *row.cost_by_model.entry(model.to_owned()).or_default() += usd;
        } else {
            row.unpriced_tokens = row.unpriced_tokens.saturating_add(usage.total_tokens());
            self.unpriced.entry(model.to_owned()).or_default().add(usage);
        }
    }

    fn finish(self) -> Spend {
        let (workspace, by) = (self.ledger.workspace(), self.keys.grouping());
        let mut rows = self.keys.name_rows(self.rows);
        if !by.is_of_time() {
            rows.sort_by(|a, b| b.cost_usd.unwrap_or(0.0).total_cmp(&a.cost_usd.unwrap_or(0.0)));
        }
        let mut tokens = Tokens::default();
        for row in &rows {
            tokens.add(row.tokens.usage());
        }
        let limits = subscription::limits_in_all_hosts(workspace);
        let api_equivalent =
            !limits.is_empty() || subscription::payer(workspace) == Payer::Subscription;
        Spend {
            since: self.period.since,
            until: self.period.until,
            by,
            total_cost_usd: rows
                .iter()
                .filter_map(|row| row.cost_usd)
                .fold(0.0, |sum, usd| sum + usd),
            estimated: self.is_estimated,
            api_equivalent,
            sessions: self.sessions,
            tokens,
            rows,
            causes: self.causes.finish(),
            receipt: self.receipt,
            unpriced: self
                .unpriced
                .into_iter()
                .map(|(model, tokens)| UnpricedModel { model, tokens })
                .collect(),
            limits,
            caveats: self.ledger.caveats(),
        }
    }
}

impl Tokens {
    fn add(&mut self, mut usage: Usage) {
        usage += self.usage();
        *self = Self {
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            cache_read_tokens: usage.cache_read_tokens,
            cache_write_tokens: usage.cache_write_tokens(),
            total_tokens: usage.total_tokens(),
        };
    }

    fn usage(self) -> Usage {
        Usage::from_counts([
            self.input_tokens,
            self.output_tokens,
            self.cache_read_tokens,
            self.cache_write_tokens,
            0,
            0,
        ])
    }
}
