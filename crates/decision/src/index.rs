//! Finds the decisions for one path without reading the others.
//!
//! The index is a cache of outlines. It is in the per-user state, where a repository cannot seed
//! it. A file that is added, removed or replaced changes its folder's stamp. One that is edited in
//! place does not, so hits are always read from their files, and now and then every file's stamp
//! is compared.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use runecho_exec::platform::MetadataExt;
use runecho_workspace::state::ProjectFile;
use runecho_workspace::{Project, State};
use serde::{Deserialize, Serialize};

use crate::decision::Decision;
use crate::folder::{self, Decisions};
use crate::recall::{self, Limits, Outline, Why};

/// The size from which an index counts as large, which is about 300 decisions. To stat more files than that
/// costs a hook more than to start a worker.
const LARGE_BYTES: u64 = 32 << 10;

/// How far the index is compared with the files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scrutiny {
    Folders,
    Files,
}

#[derive(Serialize, Deserialize)]
struct Index<'a> {
    folders_stamp: u64,
    files_stamp: u64,
    #[serde(borrow)]
    outlines: Vec<Outline<'a>>,
}

/// The hits for the root-relative `path`, best first.
pub(crate) fn recall(
    state: &State,
    project: &Project,
    path: &str,
    limits: Limits,
    scrutiny: Scrutiny,
) -> Result<Vec<(Decision, Why)>> {
    let file = state.project_file(project, ProjectFile::DecisionIndex);
    let folders = folder::folders(project);
    let folders_stamp =
        folders.iter().map(|it| stamp(it, it.metadata().ok())).fold(0, u64::wrapping_add);
    let stored = file.read_bytes().ok().flatten().unwrap_or_default();
    if let Ok(index) = postcard::from_bytes::<Index<'_>>(&stored)
        && index.folders_stamp == folders_stamp
        && (scrutiny == Scrutiny::Folders || index.files_stamp == files_stamp(project)?)
        && let Some(hits) = index.hits(project, path, limits)
    {
        return Ok(hits);
    }

    // Stamped first, so that a change during the reading shows later.
    let files_stamp = files_stamp(project)?;
    let all = Decisions::read(project)?;
    let index =
        Index { folders_stamp, files_stamp, outlines: all.valid.iter().map(Outline::of).collect() };
    let bytes = postcard::to_allocvec(&index).map_err(anyhow::Error::msg)?;
    file.replace_bytes(&bytes)?;
    Ok(index.hits(project, path, limits).unwrap_or_default())
}

pub(crate) fn is_large(state: &State, project: &Project) -> bool {
    state
        .project_file(project, ProjectFile::DecisionIndex)
        .path()
        .metadata()
        .is_ok_and(|found| found.len() > LARGE_BYTES)
}

impl Index<'_> {
    /// Returns the decisions that govern `path`. Returns `None` if one is no longer as the index has it.
    fn hits(&self, project: &Project, path: &str, limits: Limits) -> Option<Vec<(Decision, Why)>> {
        let ranked = recall::rank(&self.outlines, recall::by_path(&self.outlines, [path]), limits);
        let shown = ranked
            .into_iter()
            .enumerate()
            .take_while(|(place, (_, why))| limits.shows(*place, why));
        let read = |(at, why): (usize, Why)| {
            let decision = folder::read_one(project, self.outlines[at].id)?;
            if Outline::of(&decision) == self.outlines[at] { Some((decision, why)) } else { None }
        };
        shown.map(|(_, candidate)| read(candidate)).collect()
    }
}

/// A sum, since a folder lists its files in any order.
fn files_stamp(project: &Project) -> Result<u64> {
    let entries = folder::entries(project)?;
    Ok(entries
        .iter()
        .map(|(name, entry)| stamp(name, entry.metadata().ok()))
        .fold(0, u64::wrapping_add))
}

fn stamp(name: &impl Hash, found: Option<Metadata>) -> u64 {
    let mut hasher = DefaultHasher::new();
    (name, found.map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec()))).hash(&mut hasher);
    hasher.finish()
}
