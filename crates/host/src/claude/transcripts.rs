//! Where Claude Code keeps its transcripts, and those of its subagents.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use runecho_workspace::file::if_present;
use runecho_workspace::transcript::{Launch, Reading, Step, Subagent, TranscriptFormat};
use runecho_workspace::{Environment, Project, SessionId};
use serde::Deserialize;

use super::{activity, config_dir, metering};

const EXTENSION: &str = "jsonl";
/// The folder of a session's subagents, in a folder that is named like its transcript.
const SUBAGENTS: &str = "subagents";
/// How far down a subagent's file may be. Workflows keep theirs in folders of their own.
const MAX_SUBAGENT_DEPTH: usize = 8;

/// The format of Claude Code's transcripts.
pub(super) struct Format;

/// Returns a session's transcript, in whichever project's folder it is now.
pub(super) fn find(env: &Environment, session: &SessionId) -> Option<PathBuf> {
    let folders = entries(&config_dir(env).ok()?.join("projects"));
    newest(folders.map(|folder| folder.path().join(format!("{session}.{EXTENSION}"))))
}

/// Returns every transcript of every project, with its session.
pub(super) fn all(env: &Environment) -> Result<Vec<(SessionId, PathBuf)>> {
    let projects = if_present(fs_err::read_dir(config_dir(env)?.join("projects")))?;
    let mut transcripts = BTreeSet::new();
    for project in projects.into_iter().flatten() {
        let folder = project?.path();
        for entry in entries(&folder) {
            let name = entry.file_name();
            let Some(name) = name.to_str() else { continue };
            // A session's subagents may outlast its own file.
            let has_subagents = || entry.path().join(SUBAGENTS).is_dir();
            let id = match name.rsplit_once('.') {
                Some((id, EXTENSION)) => id,
                None if has_subagents() => name,
                _ => continue,
            };
            if let Ok(session) = id.parse() {
                transcripts.insert((session, folder.join(format!("{id}.{EXTENSION}"))));
            }
        }
    }
    Ok(transcripts.into_iter().collect())
}

/// Returns the session that was last active in `project`.
pub(super) fn latest_session(env: &Environment, project: &Project) -> Option<SessionId> {
    let name = project.root().to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let files = entries(&config_dir(env).ok()?.join("projects").join(name));
    let is_transcript = |path: &PathBuf| path.extension().is_some_and(|it| it == EXTENSION);
    let latest = newest(files.map(|file| file.path()).filter(is_transcript))?;
    latest.file_stem()?.to_str()?.parse().ok()
}

impl TranscriptFormat for Format {
    fn subagents(&self, transcript: &Path) -> Vec<Subagent> {
        let mut found = Vec::new();
        collect_subagents(
            &transcript.with_extension("").join(SUBAGENTS),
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
        metering::reading(line)
    }

    fn steps(&self, line: &[u8]) -> Vec<Step> {
        activity::steps(line)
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
