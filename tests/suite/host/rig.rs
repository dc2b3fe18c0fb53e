//! Drives `claude -p`, one prompt at a time.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Request, Sandbox, ScriptedApi, checkout, run};

/// Long enough for a scheduled prompt, which fires on the minute.
const PATIENCE: Duration = Duration::from_secs(150);

pub(super) struct Host {
    pub(super) sandbox: Sandbox,
    pub(super) api: ScriptedApi,
}

/// A running session. Dropping it kills the host, with no chance to run a hook.
pub(super) struct Session<'a> {
    host: &'a Host,
    process: Child,
    stdin: Option<ChildStdin>,
    events: Receiver<Value>,
}

/// What one prompt brought about.
pub(super) struct Turn {
    /// Of the main thread.
    pub(super) requests: Vec<Request>,
    pub(super) events: Vec<Value>,
}

/// A path that `tests/run` passes in the variable `name`.
pub(super) fn provided(name: &str) -> PathBuf {
    std::env::var_os(name).expect("host tests are run by tests/run").into()
}

impl Host {
    pub(super) fn installed() -> Self {
        let host = Self::without_runecho();
        host.install();
        host
    }

    pub(super) fn install(&self) {
        run(
            self.sandbox
                .command("bash")
                .arg(checkout("install.sh"))
                .arg("--from")
                .arg(Sandbox::bin_dir()),
            "",
        )
        .ok();
    }

    pub(super) fn without_runecho() -> Self {
        let (mut sandbox, api) = (Sandbox::shop(), ScriptedApi::start());
        sandbox.set_env("ANTHROPIC_API_KEY", "dummy");
        sandbox.set_env("ANTHROPIC_BASE_URL", &api.url);
        sandbox.set_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        Self { sandbox, api }
    }

    /// Starts a session on Sonnet, unless `args` choose another model.
    pub(super) fn start(&self, args: &[&str]) -> Session<'_> {
        self.start_after("", args)
    }

    /// The same, from a shell that has run `code`.
    pub(super) fn start_after(&self, code: &str, args: &[&str]) -> Session<'_> {
        let mut command = self.sandbox.command("bash");
        command
            .args(["-c", &format!("{code}\nexec \"$0\" \"$@\"")])
            .arg(provided("RUNECHO_TEST_CLAUDE"));
        command.args(["-p", "--verbose", "--include-hook-events", "--model", "sonnet"]).args(args);
        command.args(["--input-format", "stream-json", "--output-format", "stream-json"]);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (sender, events) = mpsc::channel();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines().map_while(Result::ok);
        thread::spawn(move || {
            lines
                .map(|line| serde_json::from_str(&line).unwrap())
                .try_for_each(|it| sender.send(it))
        });
        Session { host: self, stdin: process.stdin.take(), process, events }
    }

    /// Writes `notes.txt`, a script `tidy` that deletes it, and a `test.sh` that passes once the cart has a tax.
    pub(super) fn write_notes_and_scripts(&self) {
        self.sandbox.write("notes.txt", "Ask about Norway\n");
        self.sandbox.write_script("tidy", "#!/bin/sh\nrm notes.*\n");
        self.sandbox.write_script(
            "test.sh",
            "#!/bin/sh\ngrep -q TAX src/cart.py && echo '1 passed' || echo '1 failed'\n",
        );
    }
}

impl Session<'_> {
    pub(super) fn send(&mut self, prompt: &str) -> Turn {
        let earlier = self.host.api.requests("main").len();
        let message = json!({"type": "user", "message": {"role": "user", "content": prompt}});
        writeln!(self.stdin.as_mut().unwrap(), "{message}").unwrap();
        let events = self.next_turn();
        Turn { requests: self.host.api.requests("main").split_off(earlier), events }
    }

    /// The events up to the next result, whoever started the turn.
    pub(super) fn next_turn(&mut self) -> Vec<Value> {
        let mut events: Vec<Value> = Vec::new();
        while events.last().is_none_or(|event| event["type"] != "result") {
            events.push(
                self.events
                    .recv_timeout(PATIENCE)
                    .unwrap_or_else(|_| panic!("no result after {events:#?}")),
            );
        }
        events
    }

    pub(super) fn exit(mut self) {
        self.stdin = None;
        Sandbox::wait_until("the host exits", || self.process.try_wait().unwrap().is_some());
        assert!(self.process.wait().unwrap().success());
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Turn {
    pub(super) fn first_request(&self) -> String {
        self.requests[0].text()
    }

    pub(super) fn last_request(&self) -> String {
        self.requests.last().unwrap().text()
    }

    /// The host's own summary, with `session_id` and `total_cost_usd`.
    pub(super) fn result(&self) -> &Value {
        self.events.last().unwrap()
    }

    /// What the host showed the user, other than the conversation and its log of hook calls.
    pub(super) fn shown(&self) -> String {
        let is_notice = |event: &&Value| {
            event["type"] == "system"
                && !event["subtype"].as_str().unwrap().starts_with("hook_")
                && event["subtype"] != "init"
        };
        self.events.iter().filter(is_notice).map(Value::to_string).collect()
    }
}
