//! Adds up a session's usage, reading each part of its transcript once.
//!
//! It keeps tokens, not dollars, so that a change of prices applies to the whole session.

use std::collections::BTreeMap;

use anyhow::Result;
use fs_err::File;
use jiff::Timestamp;
use runecho_exec::Deadline;
use runecho_model::{Tariff, Usage};
use runecho_workspace::digest;
use runecho_workspace::file::if_present;
use runecho_workspace::transcript::{Reading, ReadingKind, Statement, Transcript};
use serde::{Deserialize, Serialize};

use crate::counted::Counted;
use crate::lines::Cursor;

/// A token is about four bytes, and a transcript holds most text twice.
const TRANSCRIPT_BYTES_PER_TOKEN: u64 = 8;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Meter {
    pub(crate) main: Thread,
    /// The subagents' threads. They are kept by agent id, since transcripts move.
    pub(crate) subagents: BTreeMap<String, Thread>,
    pub(crate) statement: Option<Statement>,
    pub(crate) counted: Counted,
    pub(crate) typed_prompts: u32,
    pub(crate) scheduled_prompts: u32,
    /// The time of the main thread's newest reading.
    latest: Option<Timestamp>,
    /// The time at which work went on after the statement. What subagents did before is part of it.
    resumed_at: Option<Timestamp>,
    /// What was used before this time was another session's, or another day's.
    #[serde(default)]
    pub(crate) own_since: Option<Timestamp>,
    #[serde(default)]
    pub(crate) context: ContextSize,
    /// The models that the API did not find, among the lines that this process has read.
    #[serde(skip)]
    pub(crate) missing_models: Vec<MissingModel>,
}

/// A model that the API said does not exist, and when it said so.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MissingModel {
    pub id: String,
    pub reported_at: Timestamp,
}

impl MissingModel {
    fn new(id: String, reported_at: Option<Timestamp>) -> Self {
        Self { id, reported_at: reported_at.unwrap_or_else(Timestamp::now) }
    }
}

/// What the main thread's next request will carry.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct ContextSize {
    reported_tokens: Option<u64>,
    /// The size of the transcript since the last compaction, since some gateways report no usage.
    bytes: u64,
}

impl ContextSize {
    pub(crate) fn tokens(&self) -> u64 {
        self.reported_tokens.unwrap_or(self.bytes / TRANSCRIPT_BYTES_PER_TOKEN)
    }

    fn note(&mut self, line: &[u8], kind: Option<&ReadingKind>) {
        self.bytes += line.len() as u64;
        match kind {
            Some(ReadingKind::Message { usage, context_tokens, .. })
                if usage.prompt_tokens() > 0 =>
            {
                self.reported_tokens = Some(*context_tokens);
            }
            Some(ReadingKind::Compaction { .. }) => *self = Self::default(),
            _ => {}
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Thread {
    cursor: Cursor,
    pub(crate) agent_type: Option<String>,
    #[serde(default)]
    pub(crate) call_id: Option<String>,
    pub(crate) all: Tally,
    /// The part that the host's statement does not cover.
    pub(crate) unstated: Tally,
    /// The part from before `own_since`.
    #[serde(default)]
    pub(crate) inherited: Tally,
    last_model: String,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(crate) by_tariff: Vec<(Tariff, Usage)>,
    pub(crate) compactions: u32,
}

impl Meter {
    /// Reads a whole transcript.
    pub fn read(transcript: Transcript<'_>) -> Result<Self> {
        Self::read_since(transcript, Timestamp::MIN)
    }

    /// Reads a whole transcript, and counts what was used before `since` as inherited.
    pub fn read_since(transcript: Transcript<'_>, since: Timestamp) -> Result<Self> {
        let mut meter = Self { own_since: Some(since), ..Self::default() };
        meter.catch_up(transcript, Deadline::NEVER)?;
        Ok(meter)
    }

    /// Reads what is new, as far as the deadline allows. A missing transcript has nothing new.
    pub(crate) fn catch_up(
        &mut self,
        transcript: Transcript<'_>,
        deadline: Deadline,
    ) -> Result<()> {
        let Some(file) = if_present(File::open(transcript.path))? else { return Ok(()) };
        if !self.main.cursor.fits(&file) {
            *self = Self { own_since: self.own_since, ..Self::default() };
        }
        let mut cursor = self.main.cursor;
        let finished = cursor.advance(&file, deadline, |line| {
            let reading = transcript.format.reading(line);
            self.context.note(line, reading.as_ref().map(|it| &it.kind));
            if let Some(reading) = reading {
                self.record_main(reading);
            }
        });
        self.main.cursor = cursor;
        // A subagent's messages can be placed only once the last statement is known.
        if finished? { self.catch_up_subagents(transcript, deadline) } else { Ok(()) }
    }

    fn catch_up_subagents(&mut self, transcript: Transcript<'_>, deadline: Deadline) -> Result<()> {
        for subagent in transcript.format.subagents(transcript.path) {
            let thread = self.subagents.entry(subagent.id.clone()).or_default();
            if subagent.path.metadata().is_ok_and(|file| thread.cursor.is_at(file.len())) {
                continue;
            }
            let Some(file) = if_present(File::open(&subagent.path))? else { continue };
            if thread.agent_type.is_none()
                && let Some(launch) = transcript.format.launch(&subagent)
            {
                (thread.agent_type, thread.call_id) = (Some(launch.agent_type), launch.call_id);
            }
            // Reading a rewritten file again is safe: no message is charged twice.
            let mut cursor = Some(thread.cursor).filter(|it| it.fits(&file)).unwrap_or_default();
            let finished = cursor.advance(&file, deadline, |line| {
                let Some(Reading { at, kind }) = transcript.format.reading(line) else { return };
                if let ReadingKind::ModelNotFound(id) = kind {
                    return self.missing_models.push(MissingModel::new(id, at));
                }
                let is_later = self.resumed_at.is_some_and(|since| at.is_none_or(|at| at > since));
                let is_inherited = at.is_some() && at < self.own_since;
                thread.record(
                    kind,
                    &mut self.counted,
                    self.statement.is_none() || is_later,
                    is_inherited,
                );
            });
            thread.cursor = cursor;
            finished?;
        }
        Ok(())
    }

    fn record_main(&mut self, Reading { at, kind }: Reading) {
        self.latest = self.latest.max(at);
        self.resumed_at = self.resumed_at.or(self.latest);
        match kind {
            ReadingKind::TypedPrompt => self.typed_prompts += 1,
            ReadingKind::ScheduledPrompt => self.scheduled_prompts += 1,
            ReadingKind::ModelNotFound(id) => self.missing_models.push(MissingModel::new(id, at)),
            ReadingKind::Statement(statement) => {
                for thread in self.subagents.values_mut().chain([&mut self.main]) {
                    thread.unstated = Tally::default();
                }
                self.statement = Some(statement);
                self.resumed_at = None;
            }
            kind => {
                self.main.record(
                    kind,
                    &mut self.counted,
                    true,
                    at.is_some() && at < self.own_since,
                );
            }
        }
    }

    pub(crate) fn last_model(&self) -> Option<&str> {
        Some(&*self.main.last_model).filter(|model| !model.is_empty())
    }

    pub(crate) fn threads(&self) -> impl Iterator<Item = &Thread> + Clone {
        [&self.main].into_iter().chain(self.subagents.values())
    }
}

impl Thread {
    fn record(
        &mut self,
        kind: ReadingKind,
        counted: &mut Counted,
        is_unstated: bool,
        is_inherited: bool,
    ) {
        let mut add = |tariff: &Tariff, usage, compactions| {
            self.all.add(tariff, usage, compactions);
            if is_inherited {
                self.inherited.add(tariff, usage, compactions);
            }
            if is_unstated {
                self.unstated.add(tariff, usage, compactions);
            }
        };
        match kind {
            ReadingKind::Message { id, tariff, usage, advisor_calls, .. } => {
                add(&tariff, counted.charge(id, usage), 0);
                for (index, (tariff, usage)) in advisor_calls.iter().enumerate() {
                    let call_id = digest::fingerprint(format!("{id} advisor {index}"));
                    add(tariff, counted.charge(call_id, *usage), 0);
                }
                self.last_model = tariff.model;
            }
            // The request reads the old context from the cache and writes the new one.
            ReadingKind::Compaction { tokens_before, tokens_after }
                if !self.last_model.is_empty() =>
            {
                let usage = Usage {
                    cache_read_tokens: tokens_before,
                    output_tokens: tokens_after,
                    ..Usage::default()
                };
                add(&Tariff::standard(&self.last_model, usage), usage, 1);
            }
            _ => {}
        }
    }
}

impl Tally {
    fn add(&mut self, tariff: &Tariff, usage: Usage, compactions: u32) {
        self.compactions += compactions;
        match self.by_tariff.iter_mut().find(|(known, _)| known == tariff) {
            Some((_, total)) => *total += usage,
            None if usage == Usage::default() => {}
            None => self.by_tariff.push((tariff.clone(), usage)),
        }
    }
}
