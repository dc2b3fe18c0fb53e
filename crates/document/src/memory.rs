//! What one work tree remembers between runs. Losing it costs a request, or a wait for a commit.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use runecho_workspace::{Durability, Project, Workspace, digest, layout};
use serde::{Deserialize, Serialize};

use crate::doc_file::DocFile;
use crate::outline::{Names, Outline};
use crate::page::Basis;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Memory {
    pub(crate) docs: BTreeMap<String, DocMemory>,
    /// The structures that the docs describe, by hash, so that later ones can be compared with them.
    pub(crate) structures: BTreeMap<String, Names>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct DocMemory {
    /// The hash of the whole file, as it was last written.
    written: Option<String>,
    pub(crate) checked: Option<Checked>,
    /// A reply for this was paid for and of no use.
    pub(crate) rejected: Option<Basis>,
}

/// A section needed no change for `basis`. Saying so in its marker would only dirty the file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Checked {
    /// What its marker said then. A checkout or a merge may bring another.
    pub(crate) marked: Option<Basis>,
    pub(crate) basis: Basis,
}

/// The docs that are exactly as `ai-document` left them.
pub fn own_writes(workspace: &Workspace) -> BTreeSet<String> {
    let is_own = |(path, memory): &(String, DocMemory)| {
        DocFile::read(workspace, path).is_ok_and(|file| memory.wrote(&file))
    };
    Memory::read(workspace.project())
        .docs
        .into_iter()
        .filter(is_own)
        .map(|(path, _)| path)
        .collect()
}

impl Memory {
    pub(crate) fn read(project: &Project) -> Self {
        let read = || fs_err::read(project.ai_dir().readable(&name()).ok()?).ok();
        read().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    pub(crate) fn update(
        &mut self,
        project: &Project,
        outline: &Outline,
        path: &str,
        doc: DocMemory,
    ) -> Result<()> {
        if *self.docs.entry(path.to_owned()).or_default() == doc {
            return Ok(());
        }
        self.docs.insert(path.to_owned(), doc);
        self.structures.entry(outline.hash.clone()).or_insert_with(|| outline.names());
        let checked = self.docs.values().filter_map(|doc| doc.checked.as_ref());
        let described: BTreeSet<_> = checked.map(|it| &it.basis.structure).collect();
        self.structures.retain(|hash, _| described.contains(hash));
        project.ai_dir().write(&name(), Durability::Rebuildable, &serde_json::to_vec(self)?)
    }
}

impl DocMemory {
    pub(crate) fn wrote(&self, file: &DocFile) -> bool {
        self.written.is_some() && self.written == file.bytes.as_ref().map(digest::hex)
    }

    pub(crate) fn note_write(&mut self, bytes: &[u8]) {
        self.written = Some(digest::hex(bytes));
    }

    /// What a doc whose marker says `marked` is known to be right for.
    pub(crate) fn basis(&self, marked: Option<Basis>) -> Option<Basis> {
        let checked = self.checked.as_ref().filter(|it| it.marked == marked);
        checked.map(|it| it.basis.clone()).or(marked)
    }
}

fn name() -> String {
    format!("{}/documents.json", layout::SCRATCH)
}
