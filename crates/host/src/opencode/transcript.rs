//! A transcript for a host that shows its hooks none: the adapter writes down what the plugin reports.

use std::collections::VecDeque;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use runecho_exec::git;
use runecho_model::{Tariff, Usage};
use runecho_privacy::{clip, redact};
use runecho_workspace::state::SessionFile;
use runecho_workspace::transcript::{
    Action, ApiMessage, Call, CallOutcome, FileNotes, Reading, ReadingKind, StatedModel, Statement,
    Step, Todo, TodoStatus, TranscriptFormat,
};
use runecho_workspace::{Environment, SessionId, State, digest};
use serde::{Deserialize, Serialize};

use super::call::Payload;
use super::tools::Tool;

/// How a transcript's name ends, after the session's id.
pub(super) const FILE_NAME: &str = "opencode.jsonl";
const RECORDER_FILE: SessionFile = SessionFile::OfHost("opencode.json");
const MAX_TEXT_BYTES: usize = 8 << 10;
/// The output of a command is kept only if it has one of these.
const TEST_CUES: [&str; 7] = ["test", "spec", "jest", "mocha", "unit", "check", "tox"];
/// The host repeats a message's last update, though never long after.
const REMEMBERED_MESSAGES: usize = 64;
const CACHE_TIME: SignedDuration = SignedDuration::from_mins(5);

#[derive(Serialize, Deserialize)]
struct Line {
    opencode: Happening,
    at: Timestamp,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Happening {
    Prompt(String),
    Reply(String),
    Message {
        id: u64,
        model: String,
        usage: Usage,
        #[serde(default)]
        folder: Option<PathBuf>,
        #[serde(default)]
        branch: Option<String>,
    },
    /// The host prices each message itself, and these are the sums so far, with sub-agents.
    Total(Statement),
    Compaction,
    CommandBegan {
        id: String,
    },
    Command {
        id: String,
        text: String,
        cwd: PathBuf,
        exit: Option<i64>,
        /// The end of what it printed, if it may have run tests.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        output: String,
    },
    Write {
        id: String,
        path: String,
    },
    Todos {
        id: String,
        items: Vec<Item>,
    },
}

#[derive(Serialize, Deserialize)]
struct Item {
    content: String,
    status: String,
}

/// A reply of the model, as opencode reports it.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Message {
    id: String,
    #[serde(rename = "sessionID")]
    session_id: String,
    #[serde(rename = "modelID")]
    model: String,
    cost: f64,
    tokens: Tokens,
    summary: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Tokens {
    input: u64,
    output: u64,
    reasoning: u64,
    cache: CacheTokens,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct CacheTokens {
    read: u64,
    write: u64,
}

/// What the adapter remembers of a session.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Recorder {
    total: Statement,
    counted: VecDeque<u64>,
    pub(super) context_tokens: u64,
    answered_at: Option<Timestamp>,
    /// The fingerprint of the prompt that RunEcho has asked for, which is no turn of the user's.
    refeed: Option<u64>,
}

impl Recorder {
    pub(super) fn record(state: &State, payload: &Payload) -> Result<Self> {
        Self::update(state, &payload.session_id, |recorder| {
            let mut happenings: Vec<_> =
                payload.messages.iter().filter_map(|it| recorder.count(it, payload)).collect();
            let is_compacted = payload.event == "session.compacted";
            if is_compacted {
                recorder.context_tokens = 0;
                happenings.push(Happening::Compaction);
            }
            happenings.extend(
                (is_compacted || !payload.messages.is_empty())
                    .then(|| Happening::Total(recorder.total.clone())),
            );
            happenings.extend(recorder.deeds(payload));
            let mut lines = Vec::new();
            for opencode in happenings {
                serde_json::to_writer(&mut lines, &Line { opencode, at: Timestamp::now() })?;
                lines.push(b'\n');
            }
            let file = state.session_file(&payload.session_id, SessionFile::OfHost(FILE_NAME));
            file.create()?;
            fs_err::OpenOptions::new().append(true).open(file.path())?.write_all(&lines)?;
            Ok(recorder.clone())
        })?
    }

    pub(super) fn expect_refeed(state: &State, session: &SessionId, prompt: &str) -> Result<()> {
        Self::update(state, session, |recorder| {
            recorder.refeed = Some(digest::fingerprint(prompt.trim()));
        })
    }

    pub(super) fn of(state: &State, session: &SessionId) -> Self {
        state.session_file(session, RECORDER_FILE).read_cache()
    }

    pub(super) fn is_refeed(&self, prompt: &str) -> bool {
        self.refeed.is_some_and(|it| it == digest::fingerprint(prompt.trim()))
    }

    pub(super) fn is_cache_warm(&self) -> bool {
        self.answered_at.is_some_and(|at| Timestamp::now().duration_since(at) < CACHE_TIME)
    }

    fn update<T>(
        state: &State,
        session: &SessionId,
        change: impl FnOnce(&mut Self) -> T,
    ) -> Result<T> {
        state.session_file(session, RECORDER_FILE).update(change)
    }

    /// Adds `message` to the total, once. Only the main thread's gets a line of its own.
    fn count(&mut self, message: &Message, payload: &Payload) -> Option<Happening> {
        let id = digest::fingerprint(&message.id);
        if self.counted.contains(&id) {
            return None;
        }
        self.counted.push_front(id);
        self.counted.truncate(REMEMBERED_MESSAGES);
        let Tokens { input, output, reasoning, cache } = &message.tokens;
        let usage = Usage::from_counts([
            *input,
            output.saturating_add(*reasoning),
            cache.read,
            cache.write,
            0,
            0,
        ]);
        let models = &mut self.total.models;
        match models.iter_mut().find(|it| it.model == message.model) {
            Some(known) => {
                known.cost_usd += message.cost;
                known.usage += usage;
            }
            None => models.push(StatedModel {
                model: message.model.clone(),
                cost_usd: message.cost,
                usage,
            }),
        }
        self.total.total_usd += message.cost;
        let is_main = message.session_id == payload.session_id.as_str()
            && !message.summary
            && usage != Usage::default();
        is_main.then(|| {
            (self.context_tokens, self.answered_at) =
                (usage.total_tokens(), Some(Timestamp::now()));
            let folder = payload.directory.clone();
            let branch = git::layout::current_branch(&folder);
            Happening::Message {
                id,
                model: message.model.clone(),
                usage,
                folder: Some(folder),
                branch,
            }
        })
    }

    fn deeds(&self, payload: &Payload) -> Vec<Happening> {
        let kept = |text: &str| {
            clip(&redact(&clip(text, 2 * MAX_TEXT_BYTES)), MAX_TEXT_BYTES).into_owned()
        };
        let id = payload.call_id.clone();
        match (&*payload.event, payload.tool()) {
            ("chat.message", _) if payload.subagent.is_none() && !self.is_refeed(&payload.text) => {
                vec![Happening::Prompt(kept(&payload.text))]
            }
            ("session.idle", _) if !payload.text.is_empty() => {
                vec![Happening::Reply(kept(&payload.text))]
            }
            ("tool.execute.before", Tool::Shell) => vec![Happening::CommandBegan { id }],
            ("tool.execute.after", Tool::Shell) => {
                let text = kept(payload.argument("command").unwrap_or_default());
                let mut output = String::new();
                if TEST_CUES.iter().any(|cue| text.contains(cue)) {
                    let start = payload.text.len().saturating_sub(MAX_TEXT_BYTES);
                    let lines = payload.text[payload.text.ceil_char_boundary(start)..]
                        .split_inclusive('\n');
                    output = kept(&lines.skip(usize::from(start > 0)).collect::<String>());
                }
                vec![Happening::Command {
                    id,
                    text,
                    cwd: payload.cwd(),
                    exit: payload.exit,
                    output,
                }]
            }
            ("tool.execute.after", Tool::Todos) if payload.subagent.is_none() => {
                let items = Vec::<Item>::deserialize(&payload.args["todos"]).unwrap_or_default();
                let items = items.into_iter().map(|it| Item { content: kept(&it.content), ..it });
                vec![Happening::Todos { id, items: items.collect() }]
            }
            ("tool.execute.after", _) => {
                let write = |(at, path): (_, PathBuf)| Happening::Write {
                    id: format!("{id}/{at}"),
                    path: path.components().collect::<PathBuf>().display().to_string(),
                };
                payload.written().into_iter().enumerate().map(write).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// The format of the transcripts that this adapter writes.
pub(super) struct Format;

impl TranscriptFormat for Format {
    fn reading(&self, line: &[u8], _: &mut FileNotes) -> Option<Reading> {
        reading(line)
    }

    fn steps(&self, line: &[u8]) -> Vec<Step> {
        steps(line)
    }
}

pub(super) fn path(env: &Environment, session: &SessionId) -> PathBuf {
    env.state.session_file(session, SessionFile::OfHost(FILE_NAME)).path().to_owned()
}

fn reading(line: &[u8]) -> Option<Reading> {
    let Line { opencode, at } = serde_json::from_slice(line).ok()?;
    let kind = match opencode {
        Happening::Prompt(_) => ReadingKind::TypedPrompt,
        Happening::Message { id, model, usage, folder, branch } => {
            ReadingKind::Message(ApiMessage {
                id,
                tariff: Tariff::standard(&model, usage),
                usage,
                context_tokens: usage.total_tokens(),
                folder,
                branch,
                ..ApiMessage::default()
            })
        }
        Happening::Total(statement) => ReadingKind::Statement(statement),
        // Its cost is in the total that follows.
        Happening::Compaction => ReadingKind::Compaction {
            id: digest::fingerprint(line),
            tokens_before: 0,
            tokens_after: 0,
        },
        _ => return None,
    };
    Some(Reading { at: Some(at), kind })
}

fn steps(line: &[u8]) -> Vec<Step> {
    let Ok(Line { opencode, at }) = serde_json::from_slice(line) else { return Vec::new() };
    let ended = |id: String, call, outcome, output| {
        vec![Action::Call { id: id.clone(), call }, Action::Result { id, outcome, output }]
    };
    let actions = match opencode {
        Happening::Prompt(text) => vec![Action::Prompt(text)],
        Happening::Reply(text) => vec![Action::Reply(text)],
        Happening::CommandBegan { id } => vec![Action::CommandBegan { id }],
        Happening::Command { id, text, cwd, exit, output } => {
            let outcome = match exit {
                Some(0) => CallOutcome::Succeeded,
                Some(code) => CallOutcome::Failed(format!("exit {code}")),
                None => CallOutcome::NotRun,
            };
            ended(id, Call::Command(text, Some(cwd)), outcome, output)
        }
        Happening::Write { id, path } => ended(
            id,
            Call::Write { path, replacements: Vec::new() },
            CallOutcome::Succeeded,
            String::new(),
        ),
        Happening::Todos { id, items } => ended(
            id,
            Call::SetTodos(items.into_iter().map(todo).collect()),
            CallOutcome::Succeeded,
            String::new(),
        ),
        _ => Vec::new(),
    };
    actions.into_iter().map(|action| Step { at: Some(at), action }).collect()
}

fn todo(Item { content, status }: Item) -> Todo {
    let status = match &*status {
        "pending" => TodoStatus::Pending,
        "in_progress" => TodoStatus::InProgress,
        "completed" => TodoStatus::Completed,
        _ => TodoStatus::Deleted,
    };
    Todo { id: String::new(), text: content, status }
}
