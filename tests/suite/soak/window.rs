//! One host after another, each with a session that calls hooks and runs commands at random.
//!
//! The commands that the guards are shown are only ever text in a payload.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use fastrand::Rng;
use runecho_workspace::{Durability, Project, layout};
use serde_json::{Value, json};

use super::enclosure::Enclosure;
use super::promises::{Kind, Promises};
use super::weather::{Disk, Weather};
use crate::support::{Ran, Transcript, run};

const KILL_CHANCE: f64 = 0.08;
const DENIED_COMMANDS: [&str; 3] = ["rm -rf /", "rm -rf ~", "mkfs.ext4 /dev/sda1"];

pub(super) struct Window<'a> {
    pub(super) promises: Promises,
    number: usize,
    rng: Rng,
    weather: &'a Weather<'a>,
    transcripts: PathBuf,
    session: Option<Session>,
    /// By id, with their titles. No other window changes them.
    tasks: Vec<(String, String)>,
    /// How long each kind of call last took, so that a kill can fall anywhere in it.
    durations: HashMap<String, Duration>,
    kill_chance: f64,
    marks: u32,
}

struct Session {
    id: String,
    transcript: Transcript,
    /// Stands for the host, whose process the hooks look for. It ends when its stdin closes.
    host: Child,
    /// The turns that a hook has acknowledged, and all of them. A record may lack the others.
    turns: (u64, u64),
    is_owed_a_handoff: bool,
}

impl Session {
    /// Notes that a hook has taken in all turns so far.
    fn acknowledge(&mut self) {
        self.is_owed_a_handoff = true;
        self.turns.0 = self.turns.1;
    }
}

impl<'a> Window<'a> {
    pub(super) fn new(
        number: usize,
        rng: Rng,
        enclosure: &Enclosure,
        weather: &'a Weather<'a>,
    ) -> Self {
        Self {
            promises: Promises::default(),
            number,
            rng,
            weather,
            transcripts: enclosure.shelter.join("transcripts"),
            session: None,
            tasks: Vec::new(),
            durations: HashMap::new(),
            kill_chance: KILL_CHANCE,
            marks: 0,
        }
    }

    pub(super) fn work(&mut self, hook_events: u64) {
        let goal = self.promises.hook_events + hook_events;
        // All windows start together, so here they meet in the same files.
        for _ in 0..3 {
            self.add_task();
            self.add_decision();
        }
        while self.promises.hook_events < goal {
            if self.session.is_none() {
                self.start_session();
            }
            match self.rng.u32(..200) {
                0..3 => self.end_session(),
                3 => self.lose_host(),
                4..8 => self.add_task(),
                8..11 => self.set_status(),
                11..13 => self.verify(),
                13..16 => self.add_decision(),
                16..19 => self.add_note(),
                19..23 => self.write_task_core(),
                23..25 => self.compact(),
                25..37 => self.prompt(),
                37..45 => self.stop(),
                45..65 => self.edit_code(),
                65..85 => self.try_denied(),
                _ => self.use_tool(),
            }
        }
    }

    /// A whole session in which nothing is killed. Returns its id.
    pub(super) fn calm_session(&mut self) -> String {
        self.kill_chance = 0.0;
        self.start_session();
        let id = self.session().id.clone();
        super::orphans::wait_for_all();
        self.add_task();
        self.stop();
        super::orphans::wait_for_all();
        self.end_session();
        id
    }

    pub(super) fn end_session(&mut self) {
        if self.session.is_some() {
            let is_accepted = self.hook("session-end", json!({})).is_some_and(|it| it.is_null());
            if is_accepted {
                self.session().acknowledge();
            }
            self.lose_host();
        }
    }

    fn start_session(&mut self) {
        let id = self.mark("session");
        let transcript = Transcript::at(self.transcripts.join(format!("{id}.jsonl")));
        let host = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        self.session =
            Some(Session { id, transcript, host, turns: (0, 0), is_owed_a_handoff: false });
        self.hook("constraint-reinjector", json!({"source": "startup"}));
        self.prompt();
    }

    fn lose_host(&mut self) {
        let Session { id, mut host, turns, is_owed_a_handoff, .. } = self.session.take().unwrap();
        host.wait().unwrap();
        self.promises.note(Kind::Handoff, &id, is_owed_a_handoff);
        self.promises.turns.insert(id, turns.0..=turns.1);
    }

    fn prompt(&mut self) {
        let prompt = format!("Fix apply_coupon in the cart for {}", self.mark("request"));
        self.session().transcript.prompt(&prompt).spend(3);
        self.session().turns.1 += 1;
        let reply = self.hook("session-governor", json!({"prompt": prompt}));
        // Trouble is told only once, so on a full disk silence promises nothing.
        let is_accepted = reply.is_some_and(|it| !it.to_string().contains("hook failed"));
        if is_accepted && self.weather.disk() != Disk::Full {
            self.session().acknowledge();
        }
    }

    fn stop(&mut self) {
        let reply = "I changed `Cart.apply_coupon` and `round_total`.";
        self.session().transcript.reply(reply);
        self.hook("stop-checkpoint", json!({"last_assistant_message": reply}));
    }

    fn compact(&mut self) {
        self.hook("pre-compact-snapshot", json!({}));
        self.hook("constraint-reinjector", json!({"source": "compact"}));
    }

    fn use_tool(&mut self) {
        let (hook, tool, input) = match self.rng.u8(..8) {
            0 => ("model-enforcer", "Agent", json!({"subagent_type": "Explore", "prompt": "Look"})),
            1 | 2 => ("data-guard", "Read", json!({"file_path": "src/cart.py"})),
            _ => ("destructive-bash-guard", "Bash", json!({"command": "pytest -q | tail"})),
        };
        let call = json!({"tool_name": tool, "tool_input": input});
        self.hook(hook, call.clone());
        if self.rng.u8(..3) == 0 {
            self.session().transcript.call(tool, &input, None);
            self.hook("context-pressure", json!({"tool_calls": [call]}));
        }
    }

    fn edit_code(&mut self) {
        let code = format!("def step_{}(cart):\n    pass\n", self.rng.u8(..9));
        self.write(&format!("src/part_{}.py", self.number), &code, |_, _| ());
    }

    fn write_task_core(&mut self) {
        let core = format!("GOAL: {}", self.mark("core"));
        let id = self.session().id.clone();
        self.write(".ai/task-core.md", &core, |promises, is_accepted| {
            promises.change(Kind::TaskCore, &id, &core, is_accepted);
        });
    }

    /// As the host's Write tool does. `note` is told whether the hook before it worked.
    fn write(&mut self, path: &str, content: &str, note: impl FnOnce(&mut Promises, bool)) {
        let path = self.weather.sandbox.project.join(path);
        let input = json!({"file_path": path, "content": content});
        let call = json!({"tool_name": "Write", "tool_input": input});
        let reply = self.hook("scope-guard", call.clone());
        let has_passed = reply.is_some_and(|it| decision(&it).is_none());
        note(&mut self.promises, has_passed && self.weather.disk() == Disk::Sound);
        if has_passed && fs::write(&path, content).is_ok() {
            self.session().transcript.call("Write", &input, None);
            self.hook("context-pressure", json!({"tool_calls": [call]}));
        }
    }

    fn try_denied(&mut self) {
        let mark = self.mark("denied");
        let (hook, input) = match self.rng.choice(DENIED_COMMANDS).filter(|_| self.rng.bool()) {
            Some(it) => ("destructive-bash-guard", json!({"command": format!("{it} # {mark}")})),
            None => {
                ("scope-guard", json!({"file_path": format!("{mark}/tls.key"), "content": "x"}))
            }
        };
        let reply = self.hook(hook, json!({"tool_input": input}));
        let is_denied = reply.is_some_and(|reply| {
            let is_late = decision(&reply) == Some("ask") && reply.to_string().contains("of time");
            assert!(decision(&reply) == Some("deny") || is_late, "{input} got {reply}");
            !is_late
        });
        self.promises.note(Kind::Denial, &mark, is_denied && self.weather.disk() != Disk::Full);
    }

    fn add_task(&mut self) {
        let title = self.mark("task");
        let argv = ["ai-task", "add", &title, "--scope=src/**", "--verify=date +%s%N", "--json"];
        let added = self.add(Kind::Task, &title, &argv, "");
        self.promises.change(Kind::Status, &title, "pending", added.is_some());
        self.tasks.extend(added.map(|task| (task["id"].as_str().unwrap().to_owned(), title)));
    }

    fn set_status(&mut self) {
        let Some((id, title)) = self.rng.choice(&self.tasks).cloned() else { return };
        let status = self.rng.choice(["pending", "in-progress", "done"]).unwrap();
        let session = self.session().id.clone();
        let ran = self.command(&["ai-task", "update", &id, status, "--session", &session], "");
        self.promises.change(Kind::Status, &title, status, ran.code == Some(0));
    }

    fn verify(&mut self) {
        let Some((id, _)) = self.rng.choice(&self.tasks).cloned() else { return };
        let session = self.session().id.clone();
        let ran = self.command(&["ai-task", "verify", &id, "--json", "--session", &session], "");
        if ran.code == Some(0) {
            self.promises.note(Kind::VerifyRun, ran.json()["output_hash"].as_str().unwrap(), true);
        }
    }

    fn add_decision(&mut self) {
        let problem = self.mark("problem");
        // One slug, so that windows compete for ids.
        let drafts = json!([{"slug": "cents", "problem": problem, "decision": "Use cents",
                             "affected_files": [format!("src/part_{}.py", self.number)]}]);
        let argv = ["ai-context", "decision", "add", "--json"];
        self.add(Kind::Decision, &problem, &argv, &drafts.to_string());
    }

    /// Under the handoff's lock, or two windows would write over each other's notes.
    fn add_note(&mut self) {
        let (note, project) = (self.mark("note"), &self.weather.sandbox.project);
        let write = || {
            let ai_dir = Project::at(project)?.ai_dir().clone();
            anyhow::ensure!(ai_dir.path(layout::HANDOFF).exists(), "there is no handoff yet");
            let _lock = ai_dir.lock(layout::HANDOFF)?;
            let old = ai_dir.read_text(layout::HANDOFF)?.unwrap_or_default();
            let (before, after) = old.split_once("\n## Notes\n").unwrap_or((&old, ""));
            let new = format!("{before}\n## Notes\n- {note}\n{after}");
            ai_dir.write(layout::HANDOFF, Durability::Rebuildable, new.as_bytes())
        };
        self.promises.note(Kind::Note, &note, write().is_ok());
    }

    /// Runs a command that adds `mark`. If it says that it failed, it must have added nothing.
    fn add(&mut self, kind: Kind, mark: &str, argv: &[&str], input: &str) -> Option<Value> {
        let ran = self.command(argv, input);
        match ran.code {
            None | Some(0) => self.promises.note(kind, mark, ran.code.is_some()),
            Some(_) => self.promises.refuse(kind, mark),
        }
        (ran.code == Some(0)).then(|| ran.json())
    }

    fn command(&mut self, argv: &[&str], input: &str) -> Ran {
        let mut command = self.weather.command(argv[0]);
        let ran = self.run_or_kill(&argv[..2].join(" "), command.args(&argv[1..]), input);
        let causes: &[&str] = match self.weather.disk() {
            Disk::Sound => &[],
            Disk::Full => &["space", "too large"],
            Disk::ReadOnly => &["read-only", "permission denied"],
        };
        let names_cause = causes.iter().any(|it| ran.stderr.to_lowercase().contains(it));
        let is_refused = ran.code == Some(1) && names_cause;
        assert!(matches!(ran.code, None | Some(0)) || is_refused, "{argv:?}: {ran:?}");
        self.promises.refusals += u64::from(is_refused);
        ran
    }

    /// Its reply, unless it was killed.
    fn hook(&mut self, name: &str, mut payload: Value) -> Option<Value> {
        let mut command = self.weather.command("ai-governor");
        payload["cwd"] = json!(self.weather.sandbox.project);
        let Session { id, transcript, host, .. } = self.session();
        (payload["session_id"], payload["transcript_path"]) = (json!(id), json!(transcript.path));
        command.args(["hook", name]).env("CLAUDE_PID", host.id().to_string());
        self.promises.hook_events += 1;
        let ran = self.run_or_kill(name, &mut command, &payload.to_string());
        assert!(ran.code? == 0 && ran.stderr.is_empty(), "{name}: {ran:?}");
        // What this one prints is text for the summariser.
        let reply = if name == "pre-compact-snapshot" { Value::Null } else { ran.json() };
        let is_in_the_way = !reply["decision"].is_null() || !reply["continue"].is_null();
        assert!(!is_in_the_way && decision(&reply) != Some("allow"), "{name}: {reply}");
        Some(reply)
    }

    /// There is no exit code only if it was killed here.
    fn run_or_kill(&mut self, kind: &str, command: &mut Command, input: &str) -> Ran {
        let (is_doomed, share) = (self.rng.f64() < self.kill_chance, self.rng.f64());
        if !is_doomed {
            let started = Instant::now();
            let ran = run(command, input);
            assert!(ran.code.is_some(), "{kind} died by itself: {ran:?}");
            self.durations.insert(kind.to_owned(), started.elapsed());
            return ran;
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // It may have ended without reading.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        thread::sleep(self.durations.get(kind).copied().unwrap_or_default().mul_f64(share));
        child.kill().unwrap();
        let ran = Ran::from(child.wait_with_output().unwrap());
        self.promises.kills += u64::from(ran.code.is_none());
        ran
    }

    fn session(&mut self) -> &mut Session {
        self.session.as_mut().unwrap()
    }

    /// A word that is no part of any other.
    fn mark(&mut self, kind: &str) -> String {
        self.marks += 1;
        format!("{kind}-{}-{:06}", self.number, self.marks)
    }
}

fn decision(reply: &Value) -> Option<&str> {
    reply["hookSpecificOutput"]["permissionDecision"].as_str()
}
