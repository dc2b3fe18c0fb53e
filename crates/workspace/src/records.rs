//! The records of `faults.jsonl` and `hooks.jsonl`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::file::SHARED_MODE;
use crate::log::{self, Rotation};
use crate::{Project, layout};

const HOOK_LOG: Rotation = Rotation { bytes: 1 << 20, generations: 1 };
const MAX_CONTEXT_BYTES: usize = 500;

/// The signals that are rationed. Any call can raise these, so a session's are logged only while the log's
/// end has few of them. `hooks.jsonl` has every call.
const REPEATING: [Signal; 2] = [Signal::HookSlow, Signal::HookFailed];
const MAX_REPEATS: usize = 20;
const REPEATS_WITHIN_BYTES: u64 = 256 << 10;

/// The present moment in whole seconds, as every stored time is.
pub fn now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).expect("the present is in range")
}

/// The local date, and when it began.
pub fn today() -> (String, Timestamp) {
    let now = now();
    let date = local_date(now);
    // On the day that the clocks change, midnight is not as long ago as the clock says.
    let midnight = local_zone().to_timestamp(date.to_datetime(Time::midnight()));
    (date.to_string(), midnight.unwrap_or(now))
}

/// Returns the date of `time` on the user's clock.
pub fn local_date(time: Timestamp) -> Date {
    local_zone().to_datetime(time).date()
}

/// Returns the user's time zone.
///
/// Asking for the system's zone lists every zone that it has, which would be a quarter of a hook's time.
pub fn local_zone() -> &'static TimeZone {
    static ZONE: LazyLock<TimeZone> = LazyLock::new(read_local_zone);
    &ZONE
}

fn read_local_zone() -> TimeZone {
    let name = std::env::var_os("TZ");
    let file =
        name.map_or("/etc/localtime".into(), |name| Path::new("/usr/share/zoneinfo").join(name));
    let zone = file
        .is_file()
        .then(|| fs_err::read(&file).ok())
        .flatten()
        .and_then(|data| TimeZone::tzif("local", &data).ok());
    zone.unwrap_or_else(TimeZone::system)
}

/// An amount as a fault's value.
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it saturates")]
pub fn rounded(amount: f64) -> u64 {
    amount.round() as u64
}

/// The faults that RunEcho raises. The log may hold other tools' signals as well.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    /// A level was reached by turns. The value is the turn.
    TurnFatigue,
    /// A level was reached by cost or tokens. The value is the cost in cents.
    CostFatigue,
    /// The value is the latency in milliseconds.
    HookSlow,
    /// A hook gave no answer. The value is its status.
    HookFailed,
    /// One step of a hook or worker failed. The value is 1.
    HookFailure,
    /// A session changed files outside its tasks' scope. The value is how many.
    ScopeDrift,
    /// A session ended with its task's verify command failing. The value is 1.
    VerifyFail,
    /// Other work changed files in an open task's scope. It has a shape of its own.
    DriftAffected,
    /// Cost, turns or churn left their average. The value is by how many percent.
    TrendAlert,
    /// The budget kept work off Opus. The value is the cost in cents.
    OpusBlocked,
    /// A hard cap stopped a session. The value is the cap in cents.
    HardCap,
    /// A route keeps turning out wrong. The value is its accuracy in percent.
    ClassifierDrift,
    /// Prompts or failing commands go in circles. The value is how often.
    PromptAnomaly,
    /// A turn added or removed symbols. The value is how many.
    IrDrift,
    /// A reply named symbols or files that do not exist. The value is how many.
    Hallucination,
    /// The context is close to being compacted. The value is how close, in percent.
    WindowPressure,
}

impl Signal {
    pub fn name(self) -> &'static str {
        match self {
            Self::TurnFatigue => "TURN_FATIGUE",
            Self::CostFatigue => "COST_FATIGUE",
            Self::HookSlow => "HOOK_SLOW",
            Self::HookFailed => "HOOK_FAILED",
            Self::HookFailure => "HOOK_FAILURE",
            Self::ScopeDrift => "SCOPE_DRIFT",
            Self::VerifyFail => "VERIFY_FAIL",
            Self::DriftAffected => "DRIFT_AFFECTED",
            Self::TrendAlert => "TREND_ALERT",
            Self::OpusBlocked => "OPUS_BLOCKED",
            Self::HardCap => "HARD_CAP",
            Self::ClassifierDrift => "CLASSIFIER_DRIFT",
            Self::PromptAnomaly => "PROMPT_ANOMALY",
            Self::IrDrift => "IR_DRIFT",
            Self::Hallucination => "HALLUCINATION",
            Self::WindowPressure => "WINDOW_PRESSURE",
        }
    }
}

/// A line of `faults.jsonl`. Only `signal` is required, since other tools write here too.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fault {
    pub signal: String,
    #[serde(flatten)]
    details: Map<String, Value>,
}

impl Fault {
    pub fn new(signal: Signal, session_id: &str, value: u64, context: &str) -> Self {
        let details = [
            ("session_id", session_id.into()),
            ("ts", now().to_string().into()),
            ("value", value.into()),
            ("context", runecho_privacy::excerpt(context, MAX_CONTEXT_BYTES).into()),
        ];
        let details = details.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        Self { signal: signal.name().to_owned(), details }
    }

    /// How many there are of each signal.
    pub fn tally<'a>(faults: impl IntoIterator<Item = &'a Self>) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for fault in faults {
            *counts.entry(fault.signal.clone()).or_default() += 1;
        }
        counts
    }

    pub fn session_id(&self) -> Option<&str> {
        self.text("session_id")
    }

    pub fn task_id(&self) -> Option<&str> {
        self.text("task_id")
    }

    pub fn task_uid(&self) -> Option<&str> {
        self.text("task_uid")
    }

    pub fn time(&self) -> Option<&str> {
        self.text("ts").or_else(|| self.text("timestamp"))
    }

    pub fn description(&self) -> Option<&str> {
        self.text("context").or_else(|| self.text("task_title"))
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.details.get(key)?.as_str()
    }
}

/// A line of `hooks.jsonl`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HookRun {
    pub ts: Timestamp,
    pub hook_name: String,
    pub session_id: String,
    pub exit_code: i32,
    pub latency_ms: u64,
    pub output_size: usize,
}

impl Project {
    pub fn log_fault(&self, fault: &Fault) -> Result<()> {
        if REPEATING.iter().any(|signal| signal.name() == fault.signal) {
            let tail = log::tail(&self.records().readable(layout::FAULTS)?, REPEATS_WITHIN_BYTES)?;
            let session = fault.session_id().unwrap_or_default();
            let start = format!(r#"{{"signal":"{}","session_id":"{session}""#, fault.signal);
            if memchr::memmem::find_iter(&tail, &start).count() >= MAX_REPEATS {
                return Ok(());
            }
        }
        self.records().append(layout::FAULTS, fault)
    }

    /// Logs `fault` unless the log has it already, for a step that may be repeated.
    pub fn log_fault_once(&self, fault: &Fault) -> Result<()> {
        let is_same = |other: &Fault| {
            (&other.signal, other.session_id(), other.description())
                == (&fault.signal, fault.session_id(), fault.description())
        };
        if self.recent_faults()?.iter().any(is_same) { Ok(()) } else { self.log_fault(fault) }
    }

    pub fn all_faults(&self) -> Result<Vec<Fault>> {
        self.records().all(layout::FAULTS)
    }

    pub fn recent_faults(&self) -> Result<Vec<Fault>> {
        self.records().recent(layout::FAULTS)
    }

    pub fn log_hook_run(&self, run: &HookRun) -> Result<()> {
        // If the log is there, git has been told to ignore it, and every hook is spared the check.
        let path = self.records().readable(layout::HOOK_RUNS)?;
        if !path.exists() {
            self.records().writable(layout::HOOK_RUNS)?;
        }
        log::append(&path, SHARED_MODE, Some(HOOK_LOG), run)
    }

    pub fn recent_hook_runs(&self) -> Result<Vec<HookRun>> {
        self.records().recent(layout::HOOK_RUNS)
    }
}
