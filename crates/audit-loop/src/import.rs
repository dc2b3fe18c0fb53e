//! Jeffy keeps the same files in the project's root and in `.jeffy/`. They start RunEcho's copy.

use std::path::Path;

use anyhow::Result;
use runecho_workspace::file::read_text;

use crate::grammar::{ARCHIVE, BACKLOG, Backlog, EVALUATOR, JOURNAL, METRICS, PLAN, PROBES};
use crate::memory::Folder;

/// Jeffy's plan, if the root's files are Jeffy's: any project may have a `BACKLOG.md`.
pub(crate) fn plan(root: &Path) -> Option<String> {
    let read = |name| {
        let path = Some(root.join(name)).filter(|path| is_plain_file(path))?;
        read_text(&path).ok()?
    };
    let backlog = Backlog::parse(&read(BACKLOG)?);
    let is_jeffys = backlog.has_now && (backlog.converged.is_some() || backlog.hunted.is_some());
    is_jeffys.then(|| read(PLAN).unwrap_or_default())
}

/// Copies the files as they are, and leaves the originals. Links could lead anywhere, and stay behind.
pub(crate) fn copy(root: &Path, folder: Folder<'_>) -> Result<()> {
    let kept = root.join(".jeffy");
    for name in [PROBES, EVALUATOR, METRICS] {
        let from = kept.join(name);
        if kept.is_symlink() || from.is_symlink() || !from.is_dir() {
            continue;
        }
        for entry in ignore::WalkBuilder::new(from).standard_filters(false).build() {
            let path = entry?.into_path();
            if is_plain_file(&path) {
                folder.copy_in(&path, &path.strip_prefix(&kept)?.to_string_lossy())?;
            }
        }
    }
    // The plan comes last: once it is there, the import is not tried again.
    let files = [ARCHIVE, JOURNAL, BACKLOG, PLAN]
        .into_iter()
        .filter(|name| is_plain_file(&root.join(name)));
    files.into_iter().try_for_each(|name| folder.copy_in(&root.join(name), name))
}

fn is_plain_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_file())
}
