//! Drives Claude Code's interactive screen, on a terminal.

use std::io::{Read, Write};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use regex_lite::Regex;
use runecho_exec::Deadline;
use serde_json::json;

use super::rig::{Host, provided};

/// An interactive session. Dropping it closes the terminal.
pub(super) struct Terminal {
    process: Child,
    output: Arc<Mutex<Vec<u8>>>,
}

impl Host {
    pub(super) fn start_on_terminal(&self) -> Terminal {
        self.start_on_terminal_with("")
    }

    /// The same, with `flags` as a shell reads them.
    pub(super) fn start_on_terminal_with(&self, flags: &str) -> Terminal {
        let path = self.sandbox.config.join(".claude.json");
        let mut state =
            if self.sandbox.exists(&path) { self.sandbox.read_json(&path) } else { json!({}) };
        state["hasCompletedOnboarding"] = true.into();
        state["customApiKeyResponses"] = json!({"approved": ["dummy"]});
        state["projects"] =
            json!({self.sandbox.project.to_str().unwrap(): {"hasTrustDialogAccepted": true}});
        self.sandbox.write(path, state.to_string());

        let line = format!("stty cols 200 rows 50; exec \"$HOST\" --model sonnet {flags}");
        let mut script = self.sandbox.command_on_pseudo_terminal(&line);
        script.env("HOST", provided("RUNECHO_TEST_CLAUDE")).env("TERM", "xterm");
        let mut process = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut screen, output) =
            (process.stdout.take().unwrap(), Arc::<Mutex<Vec<u8>>>::default());
        let written = Arc::clone(&output);
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = screen.read(&mut buffer) {
                written.lock().unwrap().extend(&buffer[..length]);
            }
        });
        Terminal { process, output }
    }
}

impl Terminal {
    pub(super) fn submit(&mut self, prompt: &str) {
        self.press(prompt);
        // A line end that comes with the text is taken for a paste.
        thread::sleep(Duration::from_millis(500));
        self.press("\r");
    }

    /// Waits until the host has drawn `text`. It moves the cursor in place of spaces, so they do not count.
    #[track_caller]
    pub(super) fn wait_for(&self, text: &str) {
        let wanted = text.replace(' ', "");
        let is_drawn =
            Deadline::after(Duration::from_mins(1)).wait_until(|| self.drawn().contains(&wanted));
        assert!(is_drawn, "no {text:?} in:\n{}", self.drawn());
    }

    fn drawn(&self) -> String {
        let output = String::from_utf8_lossy(&self.output.lock().unwrap()).into_owned();
        Regex::new(r"\x1b\[[0-9;?<>]*[a-zA-Z]| ").unwrap().replace_all(&output, "").into_owned()
    }

    pub(super) fn press(&mut self, keys: &str) {
        self.process.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
