//! Where the hosts' transcripts are. Claude Code keeps its own, and the adapter keeps opencode's.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use runecho_model::PriceTable;
use runecho_session::facts::Step;
use runecho_session::meter::{Meter, Reading};
use runecho_session::{Cost, Launch, OpenSession, Subagent, Transcript, TranscriptFormat};
use runecho_workspace::config::{Environment, Settings};
use runecho_workspace::{Project, SessionId};
use serde::Deserialize;

use crate::claude::{activity, metering};
use crate::opencode::transcript as opencode;

const EXTENSION: &str = "jsonl";

/// Workflows keep their agents a few folders down.
const MAX_SUBAGENT_DEPTH: usize = 8;

#[derive(Debug, Clone, Copy)]
pub struct Transcripts;

impl Transcripts {
    /// A session's transcript, in whichever project's folder it is now.
    pub fn find(env: &Environment, session: &SessionId) -> Option<PathBuf> {
        let folders = entries(&env.host_config_dir.as_ref()?.join("projects"));
        newest(folders.map(|folder| folder.path().join(format!("{session}.{EXTENSION}"))))
    }

    /// The same, where the hooks were not told of another place.
    pub fn locate(env: &Environment, session: &SessionId) -> Option<PathBuf> {
        let told_to_hooks = || OpenSession::find(&env.user_state().ok()?, session)?.transcript;
        told_to_hooks()
            .filter(|path| path.is_file())
            .or_else(|| opencode::path(env, session).filter(|path| path.is_file()))
            .or_else(|| Self::find(env, session))
    }

    /// A session's cost, with what came before `since` counted as inherited. It is absent if the
    /// session has no transcript.
    pub fn cost_since(
        env: &Environment,
        settings: &Settings,
        session: &SessionId,
        since: Timestamp,
    ) -> Result<Option<Cost>> {
        let Some(path) = &Self::locate(env, session) else { return Ok(None) };
        let meter = Meter::read_since(Transcript { path, format: &Self }, since)?;
        Ok(Some(meter.cost(PriceTable::new(&settings.prices))))
    }

    /// The session that was last active in `project`.
    pub fn latest(env: &Environment, project: &Project) -> Option<SessionId> {
        let root = project.root().to_string_lossy();
        let name = root.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let files = entries(&env.host_config_dir.as_ref()?.join("projects").join(name));
        let is_transcript = |path: &PathBuf| path.extension().is_some_and(|it| it == EXTENSION);
        newest(files.map(|file| file.path()).filter(is_transcript))?
            .file_stem()?
            .to_str()?
            .parse()
            .ok()
    }
}

impl TranscriptFormat for Transcripts {
    fn subagents(&self, transcript: &Path) -> Vec<Subagent> {
        let mut found = Vec::new();
        collect_subagents(
            &transcript.with_extension("").join("subagents"),
            MAX_SUBAGENT_DEPTH,
            &mut found,
        );
        found.sort();
        found
    }

    fn launch(&self, subagent: &Subagent) -> Option<Launch> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Meta {
            agent_type: String,
            tool_use_id: Option<String>,
        }
        let meta = fs_err::read(subagent.path.with_extension("meta.json")).ok()?;
        let Meta { agent_type, tool_use_id } = serde_json::from_slice(&meta).ok()?;
        Some(Launch { agent_type, call_id: tool_use_id })
    }

    fn reading(&self, line: &[u8]) -> Option<Reading> {
        if opencode::is_own(line) { opencode::reading(line) } else { metering::reading(line) }
    }

    fn steps(&self, line: &[u8]) -> Vec<Step> {
        if opencode::is_own(line) { opencode::steps(line) } else { activity::steps(line) }
    }
}

fn collect_subagents(folder: &Path, depth: usize, found: &mut Vec<Subagent>) {
    for entry in entries(folder) {
        let name = entry.file_name();
        let id = name.to_str().and_then(|name| name.strip_prefix("agent-")?.strip_suffix(".jsonl"));
        if let Some(id) = id {
            found.push(Subagent { id: id.to_owned(), path: entry.path() });
        } else if depth > 0 && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            collect_subagents(&entry.path(), depth - 1, found);
        }
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten()
}

fn newest(paths: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    paths
        .filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path)))
        .max()
        .map(|it| it.1)
}
