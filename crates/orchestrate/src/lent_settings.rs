//! Gives a session in a worktree the rules that hold in the user's checkout, committed or not.
//!
//! Without them it could do what the user has denied. The copies are there only while a session
//! runs, so they are never committed or in the way of a merge.

use std::path::Path;

use anyhow::{Result, ensure};
use runecho_exec::git;
use runecho_exec::git::runner::Runner;
use runecho_workspace::{Workspace, file, layout};

use crate::attempts::list;

/// Fails if a worktree would have a committed version of a file that the user has changed since.
pub(crate) fn check(workspace: &Workspace, changes: &[git::Change]) -> Result<()> {
    let main = workspace.project().root();
    let mut paths = paths(workspace)?;
    paths.retain(|path| changes.iter().any(|it| it.path == *path) && is_committed(main, path));
    ensure!(
        paths.is_empty(),
        "sessions in worktrees would not obey your changes to {}; commit them, or leave out `--jobs`",
        list(&paths)
    );
    Ok(())
}

pub(crate) fn lend(workspace: &Workspace, worktree: &Path) -> Result<()> {
    let main = workspace.project().root();
    for path in paths(workspace)? {
        let (original, copy) = (main.join(&path), worktree.join(&path));
        let wanted = content(&original)?;
        if wanted == content(&copy)? {
            continue;
        }
        ensure!(
            wanted.is_some() && is_ours_to_change(worktree, &path),
            "{} differs from {}, so a session there would not obey your settings; make the two \
             the same, as by merging your branch there",
            copy.display(),
            original.display()
        );
        fs_err::create_dir_all(copy.parent().unwrap_or(worktree))?;
        fs_err::copy(original, copy)?;
    }
    Ok(())
}

/// Removes the copies that equal their originals, and returns the others.
pub(crate) fn take_back(workspace: &Workspace, worktree: &Path) -> Result<Vec<String>> {
    let main = workspace.project().root();
    let mut changed = Vec::new();
    for path in paths(workspace)? {
        let copy = worktree.join(&path);
        if !copy.is_file() || !is_ours_to_change(worktree, &path) {
            continue;
        }
        if content(&copy)? == content(&main.join(&path))? {
            fs_err::remove_file(copy)?;
        } else {
            changed.push(path);
        }
    }
    Ok(changed)
}

fn paths(workspace: &Workspace) -> Result<Vec<String>> {
    let main = workspace.project().root();
    let hosts_rules = workspace.env().hosts.iter().flat_map(|host| host.profile().project_rules);
    let own_settings = format!("{}/{}", layout::AI_DIR, layout::CONFIG);
    // A folder's files are lent too, since a host goes on without a hook whose script is missing.
    let (mut folders, mut paths): (Vec<_>, Vec<_>) = hosts_rules
        .map(|path| (*path).to_owned())
        .chain([own_settings])
        .partition(|path| main.join(path).is_dir());
    while let Some(folder) = folders.pop() {
        for entry in file::if_present(fs_err::read_dir(main.join(&folder)))?.into_iter().flatten() {
            let entry = entry?;
            let path = format!("{folder}/{}", entry.file_name().display());
            if entry.file_type()?.is_dir() {
                folders.push(path);
            } else if entry.path().is_file() {
                paths.push(path);
            }
        }
    }
    Ok(paths)
}

/// A link may lead out of the worktree, even to the user's own file.
fn is_ours_to_change(worktree: &Path, path: &str) -> bool {
    let is_linked = Path::new(path).ancestors().any(|it| worktree.join(it).is_symlink());
    !is_linked && !is_committed(worktree, path)
}

fn is_committed(root: &Path, path: &str) -> bool {
    Runner::new(root).has_object(&format!("HEAD:{path}"))
}

fn content(path: &Path) -> Result<Option<Vec<u8>>> {
    Ok(file::if_present(fs_err::read(path))?)
}
