//! The spend ledger, and all that reads it.

mod agreement;
mod command;
mod ledger;
mod pages;
mod past_sessions;
mod receipt;
mod savings;

use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use crate::support::{Sandbox, Transcript};

const SONNET: &str = "claude-sonnet-5-6";

impl Sandbox {
    /// What `ai-session spend` gives with `flags`, as JSON.
    pub(crate) fn spend(&self, flags: &str) -> Value {
        let argv: Vec<_> =
            ["ai-session", "spend", "--json"].into_iter().chain(flags.split_whitespace()).collect();
        self.run_unattended(&argv).json()
    }

    /// Each row as `KEY COST`.
    pub(crate) fn spend_rows(&self, flags: &str) -> Vec<String> {
        let row =
            |row: &Value| format!("{} {}", row["key"].as_str().unwrap(), cents(&row["cost_usd"]));
        self.spend(flags)["rows"].as_array().unwrap().iter().map(row).collect()
    }

    fn total_spend(&self) -> String {
        cents(&self.spend("--since 2000-01-01")["total_cost_usd"])
    }

    /// Starts the transcript of `fork` as a copy of the messages of `origin`, as older hosts do: with no mark.
    fn fork(&self, origin: &str, fork: &str) -> Transcript {
        // The file system's clock must tell which file is the older.
        std::thread::sleep(std::time::Duration::from_millis(20));
        let text = self.read(self.transcript(origin).path);
        let lines = text.split_inclusive('\n').filter(|line| !line.contains("cost-state"));
        self.write(self.transcript(fork).path, lines.collect::<String>());
        self.transcript(fork)
    }
}

impl Transcript {
    /// A Sonnet reply at `time` that costs this many cents.
    fn spend_at(&self, time: &str, cents: u64) -> &Self {
        self.request(time, &json!({"output_tokens": cents * 1000}), &json!({}))
    }

    /// A reply at `time` with this `usage`, and with `fields` in its line. One of them may be `model`.
    fn request(&self, time: &str, usage: &Value, fields: &Value) -> &Self {
        let id = format!("msg {time} {}", self.path.display());
        let model = fields["model"].as_str().unwrap_or(SONNET);
        let message =
            json!({"id": id, "role": "assistant", "model": model, "content": [], "usage": usage});
        let mut line = json!({"message": message, "type": "assistant", "timestamp": time});
        line.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.line(line)
    }

    /// A Sonnet reply at `time` to a context of which these thousands of tokens were `read` and `written`.
    fn step(&self, time: &str, read: u64, written: u64) -> &Self {
        let usage = json!({"cache_read_input_tokens": read * 1000, "cache_creation_input_tokens": written * 1000});
        self.request(time, &usage, &json!({}))
    }

    fn prompt_at(&self, time: &str) -> &Self {
        self.line(json!({"type": "user", "timestamp": time, "message": {"role": "user", "content": "Go on"}}))
    }

    /// Ten turns on a context of 60k tokens, whose five-minute cache is lost in each pause that is longer.
    pub(crate) fn turns_with_pauses(&self, minutes: i64) {
        for turn in 0..10 {
            let time = minutes_ago((10 - turn) * minutes);
            let read = if turn == 0 || minutes > 5 { 0 } else { 60 };
            self.prompt_at(&time).step(&time, read, 60 - read);
        }
    }

    /// The total that the host states at its exit, if all of it went on Sonnet's output.
    fn state_total(&self, cents: u32) -> &Self {
        let usd = f64::from(cents) / 100.0;
        let models = json!({SONNET: {"outputTokens": cents * 1000, "costUSD": usd}});
        self.line(json!({"type": "cost-state", "totalCostUSD": usd, "modelUsage": models}))
    }

    fn compact_at(&self, time: &str, tokens_before: u64) -> &Self {
        let sizes = json!({"preTokens": tokens_before, "postTokens": 1000});
        self.line(json!({"type": "system", "subtype": "compact_boundary", "timestamp": time, "compactMetadata": sizes}))
    }
}

pub(crate) fn cents(usd: &Value) -> String {
    usd.as_f64().map_or("unpriced".to_owned(), |usd| format!("{usd:.2}"))
}

fn minutes_ago(minutes: i64) -> String {
    (Timestamp::now() - minutes.minutes()).to_string()
}
