//! What happened in a session, as its transcript records it. Nothing here is redacted yet.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::path::Path;

use anyhow::Result;
use fs_err::File;
use jiff::Timestamp;
use runecho_exec::Deadline;
use runecho_ir::rank::Query;
use runecho_privacy::clip;
use runecho_workspace::transcript::{
    Action, Call, CallOutcome, Step, Todo, TodoStatus, Transcript,
};

use crate::lines::Cursor;

/// Well above what is ever shown, so that redaction sees whole secrets.
const MAX_TEXT_BYTES: usize = 8 << 10;
pub(crate) const MAX_PROMPTS: usize = 5;
/// Several times what lies between two compactions.
const RECENT_BYTES: u64 = 16 << 20;

#[derive(Debug, Clone)]
pub struct Command {
    pub text: String,
    pub runs: u32,
    /// The outcome of the command's last run.
    pub outcome: CallOutcome,
    order: (Option<Timestamp>, usize),
}

#[derive(Debug, Default)]
pub struct Facts {
    pub turns: u32,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    /// The last few prompts that were more than small talk, oldest first.
    pub requests: VecDeque<String>,
    pub last_prompt: String,
    /// The last reply to a request.
    pub last_reply: String,
    /// The files that were written, by absolute path, each with whether the session created it.
    pub files: BTreeMap<String, bool>,
    /// The times at which a write was asked for.
    pub write_times: Vec<Timestamp>,
    /// Each distinct command, by when it last ran.
    pub commands: Vec<Command>,
    pub todos: Vec<Todo>,
}

impl Facts {
    pub fn read(transcript: Transcript<'_>) -> Result<Self> {
        let mut reader = Reader::default();
        reader.read(transcript, transcript.path, true)?;
        for subagent in transcript.format.subagents(transcript.path) {
            reader.read(transcript, &subagent.path, false)?;
        }
        Ok(reader.finish_reading())
    }

    /// Reads the facts of the main thread's last few megabytes, for a hook that cannot wait for more.
    pub fn recent(transcript: Transcript<'_>) -> Result<Self> {
        let (mut reader, file) = (Reader::default(), File::open(transcript.path)?);
        let mut cursor = Cursor::near_end(file.metadata()?.len(), RECENT_BYTES);
        cursor.advance(&file, Deadline::NEVER, |line| {
            transcript.format.steps(line).into_iter().for_each(|step| reader.record(step, true));
        })?;
        Ok(reader.finish_reading())
    }

    /// Whether nothing was asked and nothing was done.
    pub fn is_empty(&self) -> bool {
        self.requests.is_empty()
            && self.files.is_empty()
            && self.commands.is_empty()
            && self.todos.is_empty()
    }
}

#[derive(Default)]
struct Reader {
    facts: Facts,
    commands: HashMap<String, Command>,
    awaiting_result: HashMap<String, Call>,
    /// A forked agent's file repeats its parent's calls.
    seen_calls: HashSet<String>,
    /// Whether the current turn is more than a greeting and its answer.
    is_working: bool,
}

impl Reader {
    fn read(&mut self, transcript: Transcript<'_>, path: &Path, is_main: bool) -> Result<()> {
        let visit = |line: &[u8]| {
            for step in transcript.format.steps(line) {
                self.record(step, is_main);
            }
        };
        Cursor::default().advance(&File::open(path)?, Deadline::NEVER, visit).map(drop)
    }

    fn finish_reading(self) -> Facts {
        let Self { mut facts, commands, .. } = self;
        facts.commands = commands.into_values().collect();
        facts.commands.sort_by_key(|command| command.order);
        facts
    }

    fn record(&mut self, Step { at, action }: Step, is_main: bool) {
        let facts = &mut self.facts;
        facts.started_at = facts.started_at.or(at);
        facts.ended_at = facts.ended_at.max(at);
        match action {
            Action::Prompt(prompt) if is_main => {
                facts.turns += 1;
                facts.last_prompt = clip(&prompt, MAX_TEXT_BYTES).into_owned();
                self.is_working = !Query::new(&facts.last_prompt).is_empty();
                if self.is_working {
                    facts.requests.push_back(facts.last_prompt.clone());
                    facts.requests.drain(..facts.requests.len().saturating_sub(MAX_PROMPTS));
                }
            }
            Action::Reply(reply) if is_main && (self.is_working || facts.last_reply.is_empty()) => {
                facts.last_reply = clip(&reply, MAX_TEXT_BYTES).into_owned();
            }
            Action::Call { id, call } if self.seen_calls.insert(id.clone()) => {
                self.is_working = true;
                let call = match call {
                    Call::Command(text, folder) => {
                        Call::Command(self.start_command(&text, at), folder)
                    }
                    Call::Write { .. } => {
                        facts.write_times.extend(at);
                        call
                    }
                    _ if is_main => call,
                    _ => return,
                };
                self.awaiting_result.insert(id, call);
            }
            Action::Result { id, outcome, .. } => {
                if let Some(call) = self.awaiting_result.remove(&id) {
                    self.finish(call, outcome);
                }
            }
            _ => {}
        }
    }

    fn start_command(&mut self, text: &str, at: Option<Timestamp>) -> String {
        let text = clip(text.trim(), MAX_TEXT_BYTES / 8).into_owned();
        let runs = self.commands.remove(&text).map_or(0, |it| it.runs);
        let order = (at, self.seen_calls.len());
        let command =
            Command { text: text.clone(), runs: runs + 1, outcome: CallOutcome::Unknown, order };
        self.commands.insert(text.clone(), command);
        text
    }

    fn finish(&mut self, call: Call, outcome: CallOutcome) {
        let Facts { files, todos, .. } = &mut self.facts;
        match (call, outcome) {
            (Call::Command(text, _), outcome) => {
                if let Some(command) = self.commands.get_mut(&text) {
                    command.outcome = outcome;
                }
            }
            (_, CallOutcome::Failed(_) | CallOutcome::NotRun) => {}
            (Call::Write { path }, outcome) => {
                files.entry(path).or_insert(matches!(outcome, CallOutcome::Created(_)));
            }
            (Call::SetTodos(all), _) => *todos = all,
            (Call::AddTodo(text), outcome) => {
                let id = if let CallOutcome::Created(id) = outcome {
                    id
                } else {
                    (todos.len() + 1).to_string()
                };
                todos.push(Todo { id, text, status: TodoStatus::Pending });
            }
            (Call::UpdateTodo { id, text, status }, _) => {
                if let Some(todo) = todos.iter_mut().rfind(|todo| todo.id == id) {
                    todo.status = status.unwrap_or(todo.status);
                    todo.text = text.unwrap_or_else(|| todo.text.clone());
                }
            }
        }
    }
}
