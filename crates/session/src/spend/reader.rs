//! Turns a session's transcript into requests, reading each part of it once.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use fs_err::File;
use jiff::Timestamp;
use runecho_exec::Deadline;
use runecho_model::{Tariff, Usage};
use runecho_workspace::file::if_present;
use runecho_workspace::transcript::{
    ApiMessage, FileNotes, Reading, ReadingKind, Statement, Subagent, Transcript,
};
use runecho_workspace::{SessionId, digest};
use serde::{Deserialize, Serialize};

use super::context::ContextTrail;
use super::{CarriedContext, Charge, ChargeKind, statement};
use crate::lines::Cursor;

/// The type of a subagent whose definition is not on record.
const UNKNOWN_AGENT_TYPE: &str = "agent";

/// One request to the API.
#[derive(Debug, Clone)]
pub struct Request {
    pub at: Timestamp,
    pub charge: Charge,
    /// The type of the subagent that made it. The main thread's requests have none.
    pub agent_type: Option<String>,
    pub branch: Option<String>,
    /// What it carried. That is known only for the main thread's replies.
    pub carried: CarriedContext,
}

/// A request as one line shows it. Other lines may show it again, with a higher usage.
#[derive(Debug)]
pub(super) struct Sighting {
    pub(super) id: u64,
    /// What tells it from another session's request with the same id, which some gateways give.
    pub(super) salt: u64,
    /// The number of the host's run that made it. A run ends with a statement.
    pub(super) run: u32,
    pub(super) subagent: Option<String>,
    /// The session that made it, if the line says that this was another.
    pub(super) copied_from: Option<SessionId>,
    pub(super) request: Request,
}

/// A run of the host that has ended with a statement.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct EndedRun {
    pub(super) number: u32,
    /// What the statement has beyond the one before it.
    pub(super) stated: Statement,
    pub(super) ended_at: Timestamp,
    /// The time at which work went on. What subagents did before that is part of this run.
    resumed_at: Option<Timestamp>,
}

/// A model that the API said does not exist, and when it said so.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MissingModel {
    pub id: String,
    pub reported_at: Timestamp,
}

/// The place that has been reached in a session's files, and what the lines so far have said.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct RequestReader {
    cursor: Cursor,
    #[serde(default, skip_serializing_if = "FileNotes::is_null")]
    notes: FileNotes,
    /// The subagents' files. They are kept by agent id, since transcripts move.
    subagents: BTreeMap<String, SubagentFile>,
    context: ContextTrail,
    /// The time of the main thread's newest line.
    latest: Option<Timestamp>,
    last_statement: Statement,
    current_run: u32,
    /// The runs whose statements have been read, while their subagents' files may not have been.
    ended_runs: Vec<EndedRun>,
    last_model: Option<String>,
    last_branch: Option<String>,
    /// Whether a compaction came before any reply or statement, as in the fork of a session that had just been compacted.
    pub(super) starts_with_summary: bool,
    /// The folder in which the session made its first request.
    pub(super) folder: Option<PathBuf>,
    pub(crate) typed_prompts: u32,
    pub(crate) scheduled_prompts: u32,
    /// The models that the API did not find, among the lines that this process has read.
    #[serde(skip)]
    pub(crate) missing_models: Vec<MissingModel>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct SubagentFile {
    cursor: Cursor,
    #[serde(default, skip_serializing_if = "FileNotes::is_null")]
    notes: FileNotes,
    pub(super) agent_type: Option<String>,
    /// The tool call that started the subagent.
    pub(super) call_id: Option<String>,
    last_model: Option<String>,
}

impl RequestReader {
    /// Returns whether `transcript` no longer starts with what has been read, so that it must be read anew.
    pub(super) fn is_outdated(&self, transcript: Transcript<'_>) -> bool {
        File::open(transcript.path).is_ok_and(|file| !self.cursor.fits(&file))
    }

    /// Passes on the requests in what is new, as far as the deadline allows.
    ///
    /// Returns the runs that have ended, once all of their requests have been passed on.
    pub(super) fn read(
        &mut self,
        transcript: Transcript<'_>,
        deadline: Deadline,
        visit: &mut dyn FnMut(Sighting),
    ) -> Result<Vec<EndedRun>> {
        if let Some(file) = if_present(File::open(transcript.path))? {
            let mut cursor = self.cursor;
            let is_at_end = cursor.advance(&file, deadline, |line| {
                self.context.note_line(line);
                if let Some(reading) = transcript.format.reading(line, &mut self.notes) {
                    self.take_main_line(line, reading, visit);
                }
            });
            self.cursor = cursor;
            // A subagent's requests can be placed only once every statement is known.
            if !is_at_end? {
                return Ok(Vec::new());
            }
        }
        for subagent in transcript.format.subagents(transcript.path) {
            if !self.read_subagent(transcript, &subagent, deadline, visit)? {
                return Ok(Vec::new());
            }
        }
        Ok(std::mem::take(&mut self.ended_runs))
    }

    /// Returns how much the main thread's context holds, as of its last reply.
    pub(crate) fn context_tokens(&self) -> u64 {
        self.context.tokens()
    }

    pub(crate) fn cache_expiry(&self) -> Option<(Timestamp, bool)> {
        self.context.cache_expiry()
    }

    pub(crate) fn last_model(&self) -> Option<&str> {
        self.last_model.as_deref()
    }

    pub(super) fn subagent(&self, id: &str) -> Option<&SubagentFile> {
        self.subagents.get(id)
    }

    fn take_main_line(
        &mut self,
        line: &[u8],
        Reading { at, kind }: Reading,
        visit: &mut dyn FnMut(Sighting),
    ) {
        self.latest = self.latest.max(at);
        if let Some(run) = self.ended_runs.last_mut() {
            run.resumed_at = run.resumed_at.or(at);
        }
        let at = self.time_or_latest(at);
        let mut thread = Thread { at, run: self.current_run, subagent: None, visit };
        match kind {
            ReadingKind::TypedPrompt => {
                self.typed_prompts += 1;
                self.context.note_prompt();
            }
            ReadingKind::ScheduledPrompt => {
                self.scheduled_prompts += 1;
                self.context.note_prompt();
            }
            ReadingKind::ToolResult => self.context.note_tool_result(line),
            ReadingKind::ModelNotFound(id) => {
                self.missing_models.push(MissingModel { id, reported_at: at });
            }
            ReadingKind::Statement(total) => {
                let stated = statement::increase(&self.last_statement, &total);
                self.ended_runs.push(EndedRun {
                    number: self.current_run,
                    stated,
                    ended_at: at,
                    resumed_at: None,
                });
                self.last_statement = total;
                self.current_run += 1;
            }
            ReadingKind::Compaction { id, tokens_before, tokens_after } => {
                self.context.note_compaction();
                self.starts_with_summary |= self.last_model.is_none() && self.current_run == 0;
                if let Some(model) = &self.last_model {
                    thread.compaction(
                        id,
                        model,
                        [tokens_before, tokens_after],
                        self.last_branch.clone(),
                    );
                }
            }
            ReadingKind::Message(mut message) => {
                self.folder = self.folder.take().or(message.folder.take());
                let mut carried = CarriedContext::default();
                if let Some(id) = message.subagent.take() {
                    thread.subagent = Some((id, UNKNOWN_AGENT_TYPE));
                } else if message.is_summary {
                    self.context.note_compaction();
                } else {
                    carried = self.context.note_reply(&message, at);
                    if message.commits {
                        self.context.note_commit();
                    }
                    self.last_model = Some(message.tariff.model.clone());
                    self.last_branch.clone_from(&message.branch);
                }
                thread.message(message, carried);
            }
        }
    }

    /// Reads what is new in a subagent's file. Returns false if the deadline came before its end.
    fn read_subagent(
        &mut self,
        transcript: Transcript<'_>,
        subagent: &Subagent,
        deadline: Deadline,
        visit: &mut dyn FnMut(Sighting),
    ) -> Result<bool> {
        let is_read = |known: &SubagentFile| {
            subagent.path.metadata().is_ok_and(|it| known.cursor.is_at(it.len()))
        };
        if self.subagents.get(&subagent.id).is_some_and(is_read) {
            return Ok(true);
        }
        let Some(file) = if_present(File::open(&subagent.path))? else { return Ok(true) };
        let mut known = self.subagents.remove(&subagent.id).unwrap_or_default();
        if known.agent_type.is_none()
            && let Some(launch) = transcript.format.launch(subagent)
        {
            (known.agent_type, known.call_id) = (Some(launch.agent_type), launch.call_id);
        }
        // Reading a rewritten file again is safe, since no request is counted twice.
        if !known.cursor.fits(&file) {
            (known.cursor, known.notes) = Default::default();
        }
        let agent_type = known.agent_type.as_deref().unwrap_or(UNKNOWN_AGENT_TYPE);
        let is_at_end = known.cursor.advance(&file, deadline, |line| {
            let Some(Reading { at, kind }) = transcript.format.reading(line, &mut known.notes)
            else {
                return;
            };
            let at = self.time_or_latest(at);
            let subagent = Some((subagent.id.clone(), agent_type));
            let mut thread = Thread { at, run: self.run_at(at), subagent, visit };
            match kind {
                ReadingKind::ModelNotFound(id) => {
                    self.missing_models.push(MissingModel { id, reported_at: at });
                }
                ReadingKind::Message(mut message) => {
                    self.folder = self.folder.take().or(message.folder.take());
                    known.last_model = Some(message.tariff.model.clone());
                    thread.message(message, CarriedContext::default());
                }
                ReadingKind::Compaction { id, tokens_before, tokens_after } => {
                    if let Some(model) = &known.last_model {
                        thread.compaction(
                            id,
                            model,
                            [tokens_before, tokens_after],
                            self.last_branch.clone(),
                        );
                    }
                }
                _ => {}
            }
        });
        self.subagents.insert(subagent.id.clone(), known);
        is_at_end
    }

    /// Returns the number of the run in which a subagent did something at `time`.
    fn run_at(&self, time: Timestamp) -> u32 {
        let mut runs = self.ended_runs.iter();
        let run = runs.find(|run| run.resumed_at.is_none_or(|resumed_at| time <= resumed_at));
        run.map_or(self.current_run, |run| run.number)
    }

    fn time_or_latest(&self, time: Option<Timestamp>) -> Timestamp {
        time.or(self.latest).unwrap_or_else(Timestamp::now)
    }
}

/// The thread and the moment that one line belongs to.
struct Thread<'a> {
    at: Timestamp,
    run: u32,
    /// The subagent's id and type.
    subagent: Option<(String, &'a str)>,
    visit: &'a mut dyn FnMut(Sighting),
}

impl Thread<'_> {
    fn message(&mut self, message: ApiMessage, carried: CarriedContext) {
        let ApiMessage {
            id,
            request_id: salt,
            tariff,
            usage,
            advisor_calls,
            is_summary,
            branch,
            copied_from,
            ..
        } = message;
        for (index, (tariff, usage)) in advisor_calls.into_iter().enumerate() {
            let call_id = digest::fingerprint(format!("{id} advisor {index}"));
            let charge = Charge::new(ChargeKind::Advice, tariff, usage);
            let sighting = self.sighting(call_id, charge, branch.clone());
            (self.visit)(Sighting { salt, copied_from: copied_from.clone(), ..sighting });
        }
        let kind = if is_summary { ChargeKind::RecordedCompaction } else { ChargeKind::Reply };
        let mut sighting = self.sighting(id, Charge::new(kind, tariff, usage), branch);
        sighting.request.carried = carried;
        (self.visit)(Sighting { salt, copied_from, ..sighting });
    }

    /// Passes on the estimate of a summary request, which reads the old context from the cache and writes the new one.
    fn compaction(
        &mut self,
        id: u64,
        model: &str,
        [before, after]: [u64; 2],
        branch: Option<String>,
    ) {
        let usage = Usage { cache_read_tokens: before, output_tokens: after, ..Usage::default() };
        let charge = Charge::new(ChargeKind::Compaction, Tariff::standard(model, usage), usage);
        let sighting = self.sighting(id, charge, branch);
        (self.visit)(sighting);
    }

    fn sighting(&self, id: u64, charge: Charge, branch: Option<String>) -> Sighting {
        let (subagent, agent_type) =
            self.subagent.as_ref().map(|(id, kind)| (id.clone(), (*kind).to_owned())).unzip();
        let request =
            Request { at: self.at, charge, agent_type, branch, carried: CarriedContext::default() };
        Sighting { id, salt: 0, run: self.run, subagent, copied_from: None, request }
    }
}
