//! A work tree's files as a tree in its own repository, from which orchestration makes commits. Contents are compared, so a change that
//! is undone is none. The user's index is not touched.

use std::fs::File;
use std::path::Path;

use anyhow::Result;
use runecho_exec::git;
use runecho_exec::git::runner::Runner;
use runecho_workspace::layout::is_work;
use runecho_workspace::{Project, file};

/// Stores the files as they are now, and returns the id of their git tree.
pub fn take(project: &Project) -> Result<String> {
    take_of(project.root())
}

fn take_of(root: &Path) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    let index = scratch.path().join("index");
    let real = root.join(Runner::new(root).line(&["rev-parse", "--git-path", "index"])?);
    // A copy saves reading every file. Git judges its entries by the copy's own time.
    if let Some(found) = file::if_present(fs_err::metadata(&real))? {
        fs_err::copy(&real, &index)?;
        File::options().write(true).open(&index)?.set_modified(found.modified()?)?;
    }
    let git = Runner { index_file: Some(&index), ..Runner::new(root) };
    git.text(&["add", "--all", "--", "."])?;
    // A submodule stands as its own snapshot, since its commit says nothing of its edits.
    for path in git.nested_repositories()? {
        let link = format!("160000,{},{}{path}", take_of(&root.join(&path))?, git.prefix()?);
        git.text(&["update-index", "--cacheinfo", &link])?;
    }
    git.line(&["write-tree"])
}

/// Returns whether git still has `snapshot`. Nothing refers to one, so git prunes it after some weeks.
pub fn exists(project: &Project, snapshot: &str) -> bool {
    Runner::new(project.root()).has_object(snapshot)
}

/// Returns the paths that differ between two snapshots, other than RunEcho's own files.
pub fn changed(project: &Project, old: &str, new: &str) -> Result<Vec<String>> {
    let mut paths = git::changed_between(project.root(), Some(old), new)?;
    paths.retain(|path| is_work(path));
    Ok(paths)
}
