//! What hooks remember about one running session.

use anyhow::Result;
use fs_err::File;
use jiff::Timestamp;
use runecho_exec::{Deadline, git};
use runecho_ir::rank::Query;
use runecho_model::PriceTable;
use runecho_workspace::state::SessionFile;
use runecho_workspace::transcript::Transcript;
use runecho_workspace::{Lock, Project, SessionId, State, digest};
use serde::{Deserialize, Serialize};

use crate::spend::{Meter, MissingModel, forked_at};
use crate::{Circles, Cost, Pressure};

const TRIES_FOR_FILES: u8 = 3;

/// A session's state, locked. It is a cache of the transcript, and rebuilt if it is damaged.
#[derive(Debug)]
pub struct Session<'a> {
    state: &'a State,
    id: &'a SessionId,
    progress: Progress,
    /// The error, if the state cannot be written. The session is then read, but not saved.
    lock: Result<Lock>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Progress {
    is_briefed: bool,
    /// The brief came with a prompt that was not about code, and so had no files.
    tries_for_files: u8,
    /// The last prompt or stop. A window can stay open long after its work is done.
    last_active: Option<Timestamp>,
    /// The branch that was checked out at the first prompt, and the one that it last worked on.
    first_branch: Option<String>,
    last_branch: Option<String>,
    announced_level: usize,
    /// Prompts that the hook has seen, other than background results.
    submitted_prompts: u32,
    /// How many of them it knew for scheduled ones.
    scheduled_prompts: u32,
    /// Fingerprints of the prompts that are waiting for their time.
    schedule: Vec<u64>,
    /// The one that the user chose, as the host last reported it.
    model: Option<String>,
    /// How many replies in a row have ended while the session had no transcript.
    replies_without_transcript: u32,
    circles: Circles,
    pressure: Pressure,
    #[serde(rename = "requests")]
    meter: Meter,
}

impl<'a> Session<'a> {
    pub fn open(state: &'a State, id: &'a SessionId) -> Result<Self> {
        let file = state.session_file(id, SessionFile::Progress);
        let lock = file.lock();
        let mut progress = match file.read() {
            Ok(Some(progress)) => progress,
            // Even a damaged file shows that the first prompt is past.
            Ok(None) if file.exists() => Progress { is_briefed: true, ..Progress::default() },
            Ok(None) => inherited(state, id).unwrap_or_default(),
            Err(_) if lock.is_err() => Progress::default(),
            Err(error) => return Err(error),
        };
        let counted =
            || File::open(state.session_file(id, SessionFile::CountedMessages).path()).ok();
        let forked_at = forked_at(state, id);
        if progress.meter.forked_at != forked_at || !progress.meter.counted.attach(counted) {
            progress.meter = Meter::new(forked_at);
        }
        progress.meter.turn_to_today();
        Ok(Self { state, id, progress, lock })
    }

    /// Returns whether hooks have watched the session `id`. That is remembered for as long as a host keeps a transcript.
    pub fn is_known(state: &State, id: &SessionId) -> bool {
        state.session_file(id, SessionFile::Progress).exists()
    }

    pub fn save(mut self) -> Result<()> {
        let _lock = self.lock?;
        let counted = &mut self.progress.meter.counted;
        if counted.is_crowded() {
            let file = self.state.session_file(self.id, SessionFile::CountedMessages);
            file.replace_with(|out| counted.settle(out))?;
        }
        self.state.session_file(self.id, SessionFile::Progress).overwrite(&self.progress)
    }

    pub fn catch_up(&mut self, transcript: Transcript<'_>, deadline: Deadline) -> Result<()> {
        self.progress.meter.catch_up(transcript, deadline)
    }

    /// Whether the state is locked for writing. If not, [`Self::save`] will fail.
    pub fn is_writable(&self) -> bool {
        self.lock.is_ok()
    }

    /// Takes the API's reports of missing models that [`Self::catch_up`] has come across.
    pub fn take_missing_models(&mut self) -> Vec<MissingModel> {
        std::mem::take(&mut self.progress.meter.reader.missing_models)
    }

    /// Notes that a reply has ended, and whether the host had a transcript by then.
    pub fn count_reply(&mut self, has_transcript: bool) {
        let count = &mut self.progress.replies_without_transcript;
        *count = if has_transcript { 0 } else { count.saturating_add(1) };
    }

    pub fn replies_without_transcript(&self) -> u32 {
        self.progress.replies_without_transcript
    }

    /// Counts a prompt, and says whether a person typed it. The host passes a scheduled prompt
    /// exactly like a typed one, so it is known by its text.
    pub fn count_prompt(&mut self, prompt: &str) -> bool {
        let schedule = &self.progress.schedule;
        let is_scheduled =
            !schedule.is_empty() && schedule.contains(&digest::fingerprint(prompt.trim()));
        self.progress.submitted_prompts = self.progress.submitted_prompts.saturating_add(1);
        self.progress.scheduled_prompts =
            self.progress.scheduled_prompts.saturating_add(is_scheduled.into());
        !is_scheduled
    }

    /// Notes that the session is at work in `project`, and returns when it last was.
    pub fn touch(&mut self, project: &Project) -> Option<Timestamp> {
        self.note_branch(project);
        if self.progress.last_active.is_none() {
            self.progress.first_branch.clone_from(&self.progress.last_branch);
        }
        self.progress.last_active.replace(Timestamp::now())
    }

    /// Notes the branch that is checked out in `project`.
    pub fn note_branch(&mut self, project: &Project) {
        self.progress.last_branch = git::layout::current_branch(project.root());
    }

    pub fn first_branch(&self) -> Option<&str> {
        self.progress.first_branch.as_deref()
    }

    /// The branch that the session last worked on. Another may have been checked out since.
    pub fn last_branch(&self) -> Option<&str> {
        self.progress.last_branch.as_deref()
    }

    pub fn last_active(&self) -> Option<Timestamp> {
        self.progress.last_active
    }

    pub fn set_schedule(&mut self, prompts: &[String]) {
        self.progress.schedule =
            prompts.iter().map(|prompt| digest::fingerprint(prompt.trim())).collect();
    }

    /// Typed prompts. The hook's count includes the current one; the transcript's covers a resumed
    /// past, and exposes the scheduled prompts that the hook took for typed.
    pub fn turns(&self) -> u32 {
        let Progress { submitted_prompts, scheduled_prompts, meter, .. } = &self.progress;
        let scheduled = meter.reader.scheduled_prompts.max(*scheduled_prompts);
        submitted_prompts.saturating_sub(scheduled).max(meter.reader.typed_prompts)
    }

    pub fn cost(&self, prices: PriceTable<'_>) -> Cost {
        self.progress.meter.cost(prices)
    }

    pub fn set_model(&mut self, model: Option<&str>) {
        self.progress.model = model.map(str::to_owned).or(self.progress.model.take());
    }

    /// The session's own model. A prompt does not come with it, so the first may find it unknown.
    pub fn model(&self) -> Option<&str> {
        self.progress.model.as_deref().or(self.progress.meter.reader.last_model())
    }

    pub fn circles(&mut self) -> &mut Circles {
        &mut self.progress.circles
    }

    pub fn pressure(&mut self) -> &mut Pressure {
        &mut self.progress.pressure
    }

    /// How much the main thread's context holds, as of its last reply.
    pub fn context_tokens(&self) -> u64 {
        self.progress.meter.reader.context_tokens()
    }

    /// Returns when the cache of the main thread's last request expires, and whether it is the long one.
    pub fn cache_expiry(&self) -> Option<(Timestamp, bool)> {
        self.progress.meter.reader.cache_expiry()
    }

    /// Marks the session as briefed. Returns true once, for the prompt that gets the brief.
    pub fn mark_briefed(&mut self) -> bool {
        !std::mem::replace(&mut self.progress.is_briefed, true)
    }

    /// The brief has had no files for the prompt. Ranking takes time, so only a few more are tried.
    pub fn allow_file_ranking_retries(&mut self) {
        self.progress.tries_for_files = TRIES_FOR_FILES;
    }

    pub fn stop_file_ranking_retries(&mut self) {
        self.progress.tries_for_files = 0;
    }

    /// Whether files are still owed and `prompt` is about code, which uses up a try.
    pub fn should_retry_file_ranking(&mut self, prompt: &str) -> bool {
        let is_due = self.progress.tries_for_files > 0 && Query::new(prompt).is_about_code();
        self.progress.tries_for_files -= u8::from(is_due);
        is_due
    }

    pub fn announced_level(&self) -> usize {
        self.progress.announced_level
    }

    /// Notes that the governor's `level` has been announced, and returns the one that was before.
    pub fn replace_announced_level(&mut self, level: usize) -> usize {
        std::mem::replace(&mut self.progress.announced_level, level)
    }
}

/// A session that began under the Go release has a file with its turn count.
fn inherited(state: &State, id: &SessionId) -> Option<Progress> {
    let turns = state.session_file(id, SessionFile::GoReleaseTurns).read().ok()??;
    Some(Progress { is_briefed: true, submitted_prompts: turns, ..Progress::default() })
}
