//! Writes transcript lines in the shapes that Claude Code does.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

const CLOCK_TICK: Duration = Duration::from_millis(20);

pub(crate) struct Transcript {
    pub(crate) path: PathBuf,
}

impl Transcript {
    pub(crate) fn at(path: PathBuf) -> Self {
        Self { path }
    }

    pub(crate) fn subagent(&self, id: &str) -> Self {
        Self::at(self.path.with_extension("").join(format!("subagents/agent-{id}.jsonl")))
    }

    pub(crate) fn line(&self, mut line: Value) -> &Self {
        fs::create_dir_all(self.path.parent().unwrap()).unwrap();
        if line["timestamp"].is_null() && line["type"] != "cost-state" {
            // The file system's clock may be a tick behind, and a file written later must look later.
            let now = SystemTime::now() - CLOCK_TICK;
            line["timestamp"] = jiff::Timestamp::try_from(now).unwrap().to_string().into();
        }
        let mut file = OpenOptions::new().create(true).append(true).open(&self.path).unwrap();
        file.write_all(format!("{line}\n").as_bytes()).unwrap();
        self
    }

    pub(crate) fn prompt(&self, text: &str) -> &Self {
        self.line(json!({"type": "user", "message": {"role": "user", "content": text}}))
    }

    pub(crate) fn reply(&self, text: &str) -> &Self {
        self.message(&unique(), "claude-sonnet-5-6", &json!({"type": "text", "text": text}), 10)
    }

    /// A Sonnet reply that costs this many cents.
    pub(crate) fn spend(&self, cents: u64) -> &Self {
        self.message(
            &unique(),
            "claude-sonnet-5-6",
            &json!({"type": "text", "text": "ok"}),
            cents * 1000,
        )
    }

    pub(crate) fn message(
        &self,
        id: &str,
        model: &str,
        block: &Value,
        output_tokens: u64,
    ) -> &Self {
        let usage = json!({"output_tokens": output_tokens});
        let message = json!({"id": id, "role": "assistant", "model": model, "content": [block], "usage": usage});
        self.line(json!({"message": message, "type": "assistant"}))
    }

    /// A tool call and its result: an error with this text, or success.
    pub(crate) fn call(&self, tool: &str, input: &Value, error: Option<&str>) -> &Self {
        let id = unique();
        self.message(&id, "claude-sonnet-5-6", &tool_use(&id, tool, input), 10);
        self.result(&id, error)
    }

    /// A Bash call that succeeds with this `output`.
    pub(crate) fn command(&self, command: &str, output: &str) -> &Self {
        let id = unique();
        self.message(
            &id,
            "claude-sonnet-5-6",
            &tool_use(&id, "Bash", &json!({"command": command})),
            10,
        );
        let result = json!({"tool_use_id": id, "type": "tool_result", "content": output});
        self.line(json!({"type": "user", "message": {"role": "user", "content": [result]}}))
    }

    /// A Bash call that costs nothing, and in which `effect` happens.
    pub(crate) fn free_call<T>(&self, command: &str, effect: impl FnOnce() -> T) -> T {
        let id = unique();
        let call = tool_use(&id, "Bash", &json!({"command": command}));
        self.message(&id, "claude-sonnet-5-6", &call, 0);
        // A real command takes a while to start, and a busy machine's file clock can lag by more than a tick.
        std::thread::sleep(2 * CLOCK_TICK);
        let outcome = effect();
        // Its result must not look older than the files that it has written.
        std::thread::sleep(CLOCK_TICK + CLOCK_TICK / 4);
        self.result(&id, None);
        outcome
    }

    fn result(&self, id: &str, error: Option<&str>) -> &Self {
        let result = json!({"tool_use_id": id, "type": "tool_result", "content": error.unwrap_or("ok"), "is_error": error.is_some()});
        self.line(json!({"type": "user", "message": {"role": "user", "content": [result]}}))
    }
}

fn tool_use(id: &str, tool: &str, input: &Value) -> Value {
    json!({"type": "tool_use", "id": id, "name": tool, "input": input})
}

fn unique() -> String {
    format!("id_{}", SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_nanos())
}
