//! What happened in a session, as its transcript records it. Nothing here is redacted yet.

mod commit;
#[cfg(test)]
mod fuzz;
mod turn;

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

use self::commit::Committing;
pub use self::commit::{Commit, makes_commit};
pub(crate) use self::turn::Turn;
use crate::lines::Cursor;

/// Well above what is ever shown, so that redaction sees whole secrets.
const MAX_TEXT_BYTES: usize = 8 << 10;
pub(crate) const MAX_PROMPTS: usize = 5;
/// The most turns that are kept. Beyond that, those that changed least give way.
const MAX_TURNS: usize = 200;
/// Several times what lies between two compactions.
pub(crate) const RECENT_BYTES: u64 = 16 << 20;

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
    /// The turns, oldest first.
    pub(crate) history: Vec<Turn>,
    /// Whether they go back to the session's start.
    pub(crate) is_whole: bool,
}

impl Facts {
    pub fn read(transcript: Transcript<'_>) -> Result<Self> {
        let mut reader = Reader::default();
        reader.read(transcript, transcript.path, true)?;
        for subagent in transcript.format.subagents(transcript.path) {
            reader.read(transcript, &subagent.path, false)?;
        }
        Ok(Self { is_whole: true, ..reader.finish_reading() })
    }

    /// Reads the facts of the main thread's last few megabytes, for a hook that cannot wait for more.
    pub fn recent(transcript: Transcript<'_>) -> Result<Self> {
        let (mut reader, file) = (Reader::default(), File::open(transcript.path)?);
        let length = file.metadata()?.len();
        let mut cursor = Cursor::near_end(length, RECENT_BYTES);
        cursor.advance(&file, Deadline::NEVER, |line| {
            transcript.format.steps(line).into_iter().for_each(|step| reader.record(step, true));
        })?;
        Ok(Self { is_whole: length <= RECENT_BYTES, ..reader.finish_reading() })
    }

    /// Returns the facts of a session of which only the number of `turns` is known.
    pub fn of_unknown_turns(turns: u32) -> Self {
        Self { turns, ..Self::default() }
    }

    /// Returns each prompt, and the reply that ended its turn, oldest first.
    pub fn dialogue(&self) -> impl Iterator<Item = &str> {
        self.history.iter().flat_map(|turn| [turn.prompt.as_str()].into_iter().chain(turn.reply()))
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
    /// The commands among those that commit.
    committing: HashMap<String, Committing>,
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
        self.facts.started_at = self.facts.started_at.or(at);
        self.facts.ended_at = self.facts.ended_at.max(at);
        match action {
            Action::Prompt(prompt) if is_main => self.begin_turn(&prompt, at),
            Action::Reply(reply) if is_main && !reply.trim().is_empty() => {
                let reply = clip(&reply, MAX_TEXT_BYTES).into_owned();
                if self.is_working || self.facts.last_reply.is_empty() {
                    self.facts.last_reply.clone_from(&reply);
                }
                self.turn(None).add_remark(reply);
            }
            Action::Objection(words) if is_main => {
                self.turn(None).objections.push(clip(&words, MAX_TEXT_BYTES).into_owned());
            }
            Action::Interruption if is_main => self.turn(None).has_ended = false,
            Action::Call { id, call } if self.seen_calls.insert(id.clone()) => {
                self.start(id, call, at, is_main);
            }
            Action::Result { id, outcome, output } => {
                // A subagent's file is read after the main thread's, so its work is placed by its time.
                let time = if is_main { None } else { at };
                let committing = self.committing.remove(&id);
                let turn = self.turn(time);
                turn.calls += 1;
                turn.has_ended &= !is_main;
                if let Some(committing) = committing {
                    let amends = committing.amends;
                    let made = committing.made(&outcome, &output);
                    self.add_commits(made, amends, time);
                }
                if let Some(call) = self.awaiting_result.remove(&id) {
                    self.finish(call, outcome, time);
                }
            }
            _ => {}
        }
    }

    fn begin_turn(&mut self, prompt: &str, at: Option<Timestamp>) {
        let facts = &mut self.facts;
        facts.turns += 1;
        facts.last_prompt = clip(prompt, MAX_TEXT_BYTES).into_owned();
        self.is_working = !Query::new(&facts.last_prompt).is_empty();
        if self.is_working {
            facts.requests.push_back(facts.last_prompt.clone());
            facts.requests.drain(..facts.requests.len().saturating_sub(MAX_PROMPTS));
        }
        if facts.history.len() >= MAX_TURNS {
            let weight = |turn: &Turn| turn.writes + turn.commits.len();
            let lightest = (1..MAX_TURNS / 2).min_by_key(|&at| weight(&facts.history[at]));
            facts.history.remove(lightest.unwrap_or_default());
        }
        let prompt = facts.last_prompt.clone();
        facts.history.push(Turn { prompt, started_at: at, ..Turn::default() });
    }

    /// Returns the turn that was going on at `time` or, with none, the last one.
    fn turn(&mut self, time: Option<Timestamp>) -> &mut Turn {
        let history = &mut self.facts.history;
        // The part of a transcript that is read may start in the middle of a turn.
        if history.is_empty() {
            history.push(Turn::default());
        }
        let position = history.iter().rposition(|turn| time.is_none() || turn.started_at <= time);
        &mut history[position.unwrap_or(0)]
    }

    fn start(&mut self, id: String, call: Call, at: Option<Timestamp>, is_main: bool) {
        self.is_working = true;
        let turn = self.turn(if is_main { None } else { at });
        turn.has_ended &= !is_main;
        let call = match call {
            Call::Command(text, folder) => {
                let (committing, text) =
                    (Committing::of(&text), clip(text.trim(), MAX_TEXT_BYTES / 8));
                turn.has_tried_to_commit |= committing.is_some();
                turn.commands.push(text.to_string());
                self.committing.extend(committing.map(|it| (id.clone(), it)));
                self.start_command(&text, at);
                Call::Command(text.into_owned(), folder)
            }
            Call::Write { .. } => {
                self.facts.write_times.extend(at);
                call
            }
            Call::ProposePlan(ref plan) if is_main => {
                turn.waiting_plan = Some(clip(plan, MAX_TEXT_BYTES).into_owned());
                call
            }
            Call::Delegate | Call::Other => return,
            _ if is_main => {
                turn.has_changed_todos = true;
                call
            }
            _ => return,
        };
        self.awaiting_result.insert(id, call);
    }

    fn add_commits(&mut self, made: Vec<Commit>, amends: bool, time: Option<Timestamp>) {
        if amends
            && !made.is_empty()
            && let Some(turn) = self.facts.history.iter_mut().rfind(|it| !it.commits.is_empty())
        {
            turn.commits.pop();
        }
        self.turn(time).commits.extend(made);
    }

    fn start_command(&mut self, text: &str, at: Option<Timestamp>) {
        let runs = self.commands.remove(text).map_or(0, |it| it.runs);
        let order = (at, self.seen_calls.len());
        let command =
            Command { text: text.to_owned(), runs: runs + 1, outcome: CallOutcome::Unknown, order };
        self.commands.insert(text.to_owned(), command);
    }

    fn finish(&mut self, call: Call, outcome: CallOutcome, time: Option<Timestamp>) {
        let Facts { files, todos, .. } = &mut self.facts;
        match (call, outcome) {
            (Call::Command(text, _), outcome) => {
                if let Some(command) = self.commands.get_mut(&text) {
                    command.outcome = outcome;
                }
            }
            (Call::Delegate | Call::Other, _)
            | (_, CallOutcome::Failed(_) | CallOutcome::NotRun) => {}
            (Call::Write { path, .. }, outcome) => {
                files.entry(path).or_insert(matches!(outcome, CallOutcome::Created(_)));
                let turn = self.turn(time);
                turn.writes += 1;
                turn.waiting_plan = None;
                turn.has_tried_to_commit = false;
            }
            (Call::ProposePlan(_), _) => self.turn(time).waiting_plan = None,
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
