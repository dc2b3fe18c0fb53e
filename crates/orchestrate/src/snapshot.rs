//! A work tree's files as a git tree, committed or not. Contents are compared, so a change that
//! is undone is none. The user's index is not touched.

use std::fs::File;
use std::path::Path;

use anyhow::{Result, ensure};
use runecho_exec::{Deadline, git};
use runecho_workspace::{Project, file, layout};

pub(crate) fn take(project: &Project) -> Result<String> {
    take_of(project.root())
}

fn take_of(root: &Path) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    let index = scratch.path().join("index");
    let real = git::run(root, &["rev-parse", "--git-path", "index"], Deadline::NEVER)?;
    let real = root.join(real.trim_end_matches('\n'));
    // A copy saves reading every file. Git judges its entries by the copy's own time.
    if let Some(found) = file::if_present(fs_err::metadata(&real))? {
        fs_err::copy(&real, &index)?;
        File::options().write(true).open(&index)?.set_modified(found.modified()?)?;
    }
    let run = |args: &[&str]| {
        let mut command = git::command(root, args);
        let output =
            runecho_exec::run(command.env("GIT_INDEX_FILE", &index), b"", Deadline::NEVER)?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "git cannot read {}: {}",
            root.display(),
            complaint.trim()
        );
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    run(&["add", "--all", "--", "."])?;
    // A submodule stands as its own snapshot, since its commit says nothing of its edits.
    for path in git::gitlinks(&run(&["ls-files", "-z", "--stage"])?) {
        if git::is_repository(&root.join(path)) {
            let prefix = run(&["rev-parse", "--show-prefix"])?;
            let link = format!("160000,{},{prefix}{path}", take_of(&root.join(path))?);
            run(&["update-index", "--cacheinfo", &link])?;
        }
    }
    run(&["write-tree"])
}

/// Nothing refers to a snapshot, so git prunes it after some weeks.
pub(crate) fn exists(project: &Project, snapshot: &str) -> bool {
    git::run(project.root(), &["cat-file", "-e", snapshot], Deadline::NEVER).is_ok()
}

/// What differs between two snapshots, other than RunEcho's own files.
pub(crate) fn changed(project: &Project, old: &str, new: &str) -> Result<Vec<String>> {
    let mut paths = git::changed_between(project.root(), Some(old), new)?;
    paths.retain(|path| is_work(path));
    Ok(paths)
}

pub(crate) fn is_work(path: &str) -> bool {
    !Path::new(path).starts_with(layout::STATE_DIR)
}
