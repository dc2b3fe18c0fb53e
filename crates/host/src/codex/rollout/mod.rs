//! Codex's transcripts, which it calls rollouts. Each thread has a file of its own.

mod activity;
mod files;
mod line;
mod metering;
mod tail;

use std::path::Path;

use runecho_workspace::transcript::{FileNotes, Launch, Reading, Step, Subagent, TranscriptFormat};

pub(super) use self::files::{all, find, newest, thread_of};
pub(super) use self::tail::Tail;

/// The format of rollouts.
pub(super) struct Format;

impl TranscriptFormat for Format {
    fn reading(&self, line: &[u8], notes: &mut FileNotes) -> Option<Reading> {
        metering::reading(line, notes)
    }

    fn steps(&self, line: &[u8]) -> Vec<Step> {
        activity::steps(line)
    }

    fn subagents(&self, transcript: &Path) -> Vec<Subagent> {
        files::subagents(transcript)
    }

    fn launch(&self, subagent: &Subagent) -> Option<Launch> {
        Some(Launch { agent_type: files::heading(&subagent.path)?.agent_type()?, call_id: None })
    }
}

/// Returns the name of the provider that the thread at `transcript` was started with.
pub(super) fn provider(transcript: &Path) -> Option<String> {
    files::heading(transcript)?.text("/model_provider")
}
