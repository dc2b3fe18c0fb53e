//! Where a project's decisions are: its own folder, and `.echodev/`, which is only ever read.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use runecho_workspace::file::if_present;
use runecho_workspace::{Durability, Project, layout};
use serde::Serialize;

use crate::decision::{Decision, file_name, is_id};

pub(crate) const ECHODEV: &str = ".echodev";

/// Everything in a project's decision folders.
#[derive(Debug, Default)]
pub struct Decisions {
    /// The decisions that could be read, sorted by id.
    pub valid: Vec<Decision>,
    pub invalid: Vec<Invalid>,
}

#[derive(Debug)]
pub struct Invalid {
    pub path: PathBuf,
    /// What is wrong. The error names the file.
    pub error: anyhow::Error,
}

impl Decisions {
    pub fn read(project: &Project) -> Result<Self> {
        let mut all = Self::default();
        for path in folders(project).into_iter().filter(|folder| is_behind_link(folder)) {
            let error = anyhow::anyhow!(
                "{} is behind a symbolic link, which RunEcho does not follow; put the real folder there",
                path.display()
            );
            all.invalid.push(Invalid { path, error });
        }
        for path in Self::files(project)? {
            match Decision::read(&path) {
                Ok(decision) => all.valid.push(decision),
                Err(error) => all.invalid.push(Invalid { path, error }),
            }
        }
        all.valid.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(all)
    }

    /// The files, sorted by name and not yet read. The project's own hides a namesake in `.echodev/`.
    pub fn files(project: &Project) -> Result<Vec<PathBuf>> {
        let mut files = BTreeMap::new();
        for (name, entry) in entries(project)? {
            files.entry(name).or_insert_with(|| entry.path());
        }
        Ok(files.into_values().collect())
    }

    pub fn find(&self, id: &str) -> Option<&Decision> {
        self.valid.binary_search_by(|it| it.id.as_str().cmp(id)).ok().map(|at| &self.valid[at])
    }

    /// Returns the decision with this `id`, or an error that says why there is none.
    pub fn get(&self, id: &str) -> Result<&Decision> {
        ensure!(is_id(id), "`{id}` is no decision's id; `ai-context decision list` shows them");
        self.find(id).with_context(|| match self.invalid_file_of(id) {
            Some(invalid) => format!("{:#}", invalid.error),
            None => format!("there is no decision {id}; `ai-context decision list` shows them"),
        })
    }

    pub(crate) fn invalid_file_of(&self, id: &str) -> Option<&Invalid> {
        self.invalid.iter().find(|it| it.path.ends_with(file_name(id)))
    }
}

/// Whether the project keeps decisions. It takes at most two system calls.
pub fn is_enabled(project: &Project) -> bool {
    folders(project).iter().any(|folder| folder.is_dir())
}

/// Makes the project's own folder, with a file by which git keeps it.
pub fn enable(project: &Project) -> Result<()> {
    let keep = format!("{}/.gitkeep", layout::DECISIONS);
    if project.ai_dir().readable(&keep)?.exists() {
        return Ok(());
    }
    project.ai_dir().write(&keep, Durability::Synced, b"")
}

/// Deletes the project's own decisions, its requests and its extraction records.
pub fn purge(project: &Project) -> Result<()> {
    for folder in [layout::DECISIONS, layout::BRIDGE] {
        if_present(fs_err::remove_dir_all(project.ai_dir().readable(folder)?))?;
    }
    if_present(fs_err::remove_file(project.records().readable(layout::EXTRACTED)?))?;
    Ok(())
}

/// The project's own comes first.
pub(crate) fn folders(project: &Project) -> [PathBuf; 2] {
    [project.ai_dir().path(layout::DECISIONS), project.root().join(ECHODEV).join("decisions")]
}

/// The JSON files of both folders, with their names.
pub(crate) fn entries(project: &Project) -> Result<Vec<(OsString, DirEntry)>> {
    let mut found = Vec::new();
    for folder in folders(project).iter().filter(|it| it.is_dir() && !is_behind_link(it)) {
        let listing = std::fs::read_dir(folder);
        let listing = listing.with_context(|| format!("cannot list {}", folder.display()))?;
        let named = listing.flatten().map(|entry| (entry.file_name(), entry));
        found.extend(named.filter(|(name, _)| name.as_encoded_bytes().ends_with(b".json")));
    }
    Ok(found)
}

/// One decision, without listing the others.
pub(crate) fn read_one(project: &Project, id: &str) -> Option<Decision> {
    let paths = folders(project).map(|folder| folder.join(file_name(id)));
    Decision::read(paths.iter().find(|path| is_id(id) && path.exists())?).ok()
}

pub(crate) fn write(project: &Project, id: &str, decision: &impl Serialize) -> Result<()> {
    let name = format!("{}/{}", layout::DECISIONS, file_name(id));
    let text = serde_json::to_string_pretty(decision)? + "\n";
    project.ai_dir().write(&name, Durability::Synced, text.as_bytes())
}

/// Whether a root-relative path is a tool's record, and so no part of what decisions are about.
pub(crate) fn is_record(path: &str) -> bool {
    matches!(path.split('/').next(), Some(layout::AI_DIR | ECHODEV))
}

/// A cloned link could lead to any of the user's files.
fn is_behind_link(folder: &Path) -> bool {
    folder.ancestors().take(2).any(Path::is_symlink) && folder.exists()
}
