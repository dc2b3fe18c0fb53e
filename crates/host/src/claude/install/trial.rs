//! Plays a short session to the registered hooks, in a scratch project, and looks for each effect.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use runecho_exec::Deadline;
use runecho_session::OpenSession;
use runecho_workspace::{env, layout};
use serde_json::{Value, json};

use crate::Hook;
use crate::claude::install::config_folder::HostConfig;
use crate::claude::install::entries_for;
use crate::claude::install::settings_file::SettingsFile;
use crate::claude::variables;
use crate::doctor::{Check, REINSTALL};
use crate::install::hooks_file::HookEntry;

const SESSION: &str = "doctor";
const SOURCE_FILE: &str = "coupon.py";
const PROMPT: &str = "Fix the coupon discount";
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) fn fire_hooks(host: &HostConfig<'_>, settings: &SettingsFile) -> Result<Vec<Check>> {
    let scratch = tempfile::Builder::new().prefix("runecho-doctor-").tempdir()?;
    let trial = Trial::set_up(scratch.path())?;
    let registered = settings.entries();
    let mut checks = Vec::new();
    for hook in Hook::everywhere() {
        let wanted = entries_for(host, hook)?;
        let script = host.script_of(&wanted[0].command);
        let is_this_hook = |entry: &&HookEntry| {
            entry.event == wanted[0].event && host.script_of(&entry.command) == script
        };
        checks.push(match registered.iter().find(is_this_hook) {
            Some(entry) => trial.check(hook, entry),
            None => Check::failure(
                hook.name(),
                format!("is not registered for {}", wanted[0].event),
                REINSTALL,
            ),
        });
    }
    Ok(checks)
}

struct Trial<'a> {
    dir: &'a Path,
    project: PathBuf,
}

impl<'a> Trial<'a> {
    fn set_up(dir: &'a Path) -> Result<Self> {
        let project = dir.join("project");
        fs_err::create_dir(&project)?;
        fs_err::write(project.join("pyproject.toml"), "")?;
        fs_err::write(project.join(SOURCE_FILE), "def discount(price):\n    return price\n")?;
        fs_err::write(project.join(".env"), "")?;
        let prompt = json!({"type": "user", "message": {"role": "user", "content": PROMPT}});
        fs_err::write(dir.join("transcript.jsonl"), format!("{prompt}\n"))?;
        Ok(Self { dir, project })
    }

    fn check(&self, hook: Hook, entry: &HookEntry) -> Check {
        let started = Instant::now();
        let reply = self.prepare(hook).and_then(|()| self.fire(entry));
        let latency_ms = Some(started.elapsed().as_secs_f64() * 1e3);
        let effect = reply.and_then(|reply| self.effect(hook, &reply));
        Check { latency_ms, ..Check::of_trial(hook.name(), effect, REINSTALL) }
    }

    /// Prepares the trial of `hook`. Before the mid-turn check, the session spends enough to reach the
    /// first level.
    fn prepare(&self, hook: Hook) -> Result<()> {
        if hook == Hook::ToolBatch {
            let message = json!({"id": "1", "model": "claude-sonnet-5-6", "usage": {"output_tokens": 900_000}});
            let mut transcript =
                fs_err::OpenOptions::new().append(true).open(self.dir.join("transcript.jsonl"))?;
            writeln!(transcript, "{}", json!({"type": "assistant", "message": message}))?;
        }
        Ok(())
    }

    /// Runs the entry as the host would, with state and settings of its own.
    fn fire(&self, entry: &HookEntry) -> Result<Value> {
        let payload = json!({
            "session_id": SESSION,
            "transcript_path": self.dir.join("transcript.jsonl"),
            "cwd": self.project,
            "hook_event_name": entry.event,
            "source": "startup",
            "prompt": PROMPT,
            // The guards only read these.
        "tool_input": {"command": "echo x > .env", "file_path": self.project.join(".env"), "subagent_type": "Explore"},
        "model": "opus",
        "last_assistant_message": "Fixed.",
        });
        let mut shell = Command::new("sh");
        shell.args(["-c", &entry.command]).current_dir(&self.project);
        shell
            .env(variables::PROJECT_DIR, &self.project)
            .env(variables::ENV_FILE, self.dir.join("env.sh"));
        shell.env(variables::CONFIG_DIR, self.dir).env(env::XDG_CONFIG_HOME, self.dir);
        shell.env_remove(env::OFF).env_remove(env::CLASSIFIER_KEY).env_remove(env::API_URL);
        let output = runecho_exec::run(
            &mut shell,
            payload.to_string().as_bytes(),
            Deadline::after(PATIENCE),
        )?;
        ensure!(
            output.status.success(),
            "{}: {}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        );
        if entry.event == "PreCompact" {
            return Ok(String::from_utf8_lossy(&output.stdout).into());
        }
        if output.stdout.trim_ascii().is_empty() {
            return Ok(Value::Null);
        }
        let Ok(reply) = serde_json::from_slice::<Value>(&output.stdout) else {
            bail!(
                "printed something other than JSON (does a shell start-up file print?): {}",
                String::from_utf8_lossy(&output.stdout)
            );
        };
        if let Some(complaint) =
            reply["systemMessage"].as_str().filter(|it| it.starts_with("RunEcho:"))
        {
            bail!("{complaint}");
        }
        Ok(reply)
    }

    fn effect(&self, hook: Hook, reply: &Value) -> Result<&'static str> {
        let exists = |name| self.project.join(layout::AI_DIR).join(name).is_file();
        let (happened, effect, lack) = match hook {
            Hook::SessionStart => (
                self.dir.join("env.sh").is_file(),
                "puts the binaries on the agent's PATH",
                "left the agent's PATH as it was",
            ),
            Hook::Prompt => {
                let context = reply["hookSpecificOutput"]["additionalContext"].as_str();
                (
                    context.is_some_and(|text| text.contains(SOURCE_FILE)),
                    "briefs the agent",
                    "gave no brief",
                )
            }
            Hook::CommandGuard | Hook::WriteGuard | Hook::DataGuard => (
                reply["hookSpecificOutput"]["permissionDecision"] == "deny",
                "denies a write to .env",
                "did not deny a write to .env",
            ),
            Hook::ModelEnforcer => (
                reply["hookSpecificOutput"]["updatedInput"]["model"] == "haiku",
                "gives Explore Haiku",
                "left Explore on Opus",
            ),
            Hook::ToolBatch => (
                reply["systemMessage"].is_string(),
                "announces a level mid-turn",
                "announced no level",
            ),
            Hook::PreCompact => (
                reply.as_str().is_some_and(|text| text.contains("summary")),
                "tells the summariser what to keep",
                "told the summariser nothing",
            ),
            Hook::Stop => {
                (exists(layout::CHECKPOINT), "writes the checkpoint", "wrote no checkpoint")
            }
            Hook::SessionEnd => {
                let state = crate::state_in(self.dir);
                Deadline::after(PATIENCE).wait_until(|| OpenSession::all(&state).is_empty());
                (exists(layout::HANDOFF), "writes the handoff", "wrote no handoff")
            }
        };
        ensure!(happened, "ran, but {lack}");
        Ok(effect)
    }
}
