//! Requests that wait in `.ai/bridge/` for the agent to answer, where there is no key to ask a model.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use runecho_workspace::file::{self, if_present};
use runecho_workspace::{Durability, Project, layout};
use serde::{Deserialize, Serialize};

use crate::change::{Change, Origin};
use crate::extract::INSTRUCTIONS;

const MAX_REQUESTS: usize = 10;
/// The shortest prefix of a hash that names a commit, as git abbreviates one.
const MIN_PREFIX: usize = 7;

#[derive(Serialize, Deserialize)]
struct Request {
    #[serde(flatten)]
    origin: Origin,
    requested_at: Timestamp,
    instructions: String,
    change: String,
}

/// Stores a request in place of the oldest, if there are too many, and returns its file.
pub(crate) fn request(project: &Project, change: &Change) -> Result<PathBuf> {
    let request = Request {
        origin: change.origin.clone(),
        requested_at: Timestamp::now(),
        instructions: INSTRUCTIONS.to_owned(),
        change: change.describe(),
    };
    let name = name(&change.origin)?;
    project.ai_dir().write(
        &name,
        Durability::Rebuildable,
        &serde_json::to_vec_pretty(&request)?,
    )?;
    waiting(project)?.iter().rev().skip(MAX_REQUESTS).try_for_each(|old| withdraw(project, old))?;
    Ok(project.ai_dir().path(&name))
}

/// The newest request whose key, or its start, or whose source is `reference`.
pub(crate) fn find(project: &Project, reference: &str) -> Result<Option<Origin>> {
    Ok(waiting(project)?.into_iter().rfind(|it| {
        reference.len() >= MIN_PREFIX && it.key.starts_with(reference)
            || it.source.reference == reference
    }))
}

pub(crate) fn withdraw(project: &Project, origin: &Origin) -> Result<()> {
    Ok(if_present(fs_err::remove_file(project.ai_dir().readable(&name(origin)?)?)).map(drop)?)
}

/// Returns the requests that wait for an answer, oldest first.
pub(crate) fn waiting(project: &Project) -> Result<Vec<Origin>> {
    let entries = if_present(fs_err::read_dir(project.ai_dir().readable(layout::BRIDGE)?))?;
    let read = |entry: fs_err::DirEntry| {
        entry.file_type().ok().filter(std::fs::FileType::is_file)?;
        let request: Request = serde_json::from_str(&file::read_text(&entry.path()).ok()??).ok()?;
        if entry.path().ends_with(name(&request.origin).ok()?) { Some(request) } else { None }
    };
    let mut requests: Vec<_> = entries.into_iter().flatten().flatten().filter_map(read).collect();
    requests.sort_by_key(|it| it.requested_at);
    Ok(requests.into_iter().map(|it| it.origin).collect())
}

fn name(Origin { key, .. }: &Origin) -> Result<String> {
    let hash = key.trim_start_matches("pr-");
    ensure!(
        !hash.is_empty() && hash.bytes().all(|it| it.is_ascii_hexdigit()),
        "`{key}` is not a hash"
    );
    Ok(format!("{}/{key}.json", layout::BRIDGE))
}
