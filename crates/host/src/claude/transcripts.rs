//! Where Claude Code keeps its transcripts, and those of its subagents.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::Result;
use runecho_workspace::file::if_present;
use runecho_workspace::transcript::{FileNotes, Launch, Reading, Step, Subagent, TranscriptFormat};
use runecho_workspace::{Environment, Project, SessionId};
use serde::Deserialize;

use super::{activity, config_dir, metering};

const EXTENSION: &str = "jsonl";
const SUBAGENT_PREFIX: &str = "agent-";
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
pub(super) fn all(env: &Environment) -> Vec<Result<(SessionId, PathBuf)>> {
    let mut projects = match config_dir(env).and_then(|dir| paths_in(&dir.join("projects"))) {
        Ok(paths) => paths,
        Err(error) => return vec![Err(error)],
    };
    projects.retain(|path| path.is_dir());
    let mut transcripts = Vec::new();
    for project in projects {
        match paths_in(&project) {
            Ok(paths) => transcripts.extend(paths.into_iter().filter_map(transcript_for).map(Ok)),
            Err(error) => transcripts.push(Err(error)),
        }
    }
    transcripts
}

/// Returns the transcript that a file or folder in a project's folder stands for, with its session.
fn transcript_for(path: PathBuf) -> Option<(SessionId, PathBuf)> {
    let name = path.file_name()?.to_str()?;
    match name.rsplit_once('.') {
        Some((id, EXTENSION)) if id.starts_with(SUBAGENT_PREFIX) => {
            Some((parent_of(&path).or(id.parse().ok())?, path))
        }
        Some((id, EXTENSION)) => Some((id.parse().ok()?, path)),
        // A session's subagents may outlast its own file.
        None if !path.with_extension(EXTENSION).exists() => {
            Some((name.parse().ok()?, path.with_extension(EXTENSION)))
        }
        _ => None,
    }
}

/// Returns the session of a subagent whose file lies among the sessions', where hosts of 2025 put it.
fn parent_of(subagent: &Path) -> Option<SessionId> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct FirstLine {
        session_id: SessionId,
    }
    let mut lines =
        serde_json::Deserializer::from_reader(BufReader::new(File::open(subagent).ok()?));
    Some(FirstLine::deserialize(&mut lines).ok()?.session_id)
}

fn paths_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = if_present(fs_err::read_dir(folder))?.into_iter().flatten();
    entries.map(|entry| Ok(entry?.path())).collect()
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

    fn reading(&self, line: &[u8], _: &mut FileNotes) -> Option<Reading> {
        metering::reading(line)
    }

    fn steps(&self, line: &[u8]) -> Vec<Step> {
        activity::steps(line)
    }
}

fn collect_subagents(folder: &Path, depth: usize, found: &mut Vec<Subagent>) {
    for entry in entries(folder) {
        let name = entry.file_name();
        let id = name
            .to_str()
            .and_then(|name| name.strip_prefix(SUBAGENT_PREFIX)?.strip_suffix(".jsonl"));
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
