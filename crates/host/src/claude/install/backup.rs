//! Copies of `settings.json` from before each change.

use std::path::{Path, PathBuf};

const PREFIX: &str = "settings.json.runecho-backup-";

/// A name that no backup in `dir` has yet.
pub(crate) fn next_path(dir: &Path) -> PathBuf {
    let time = runecho_workspace::now().strftime("%Y%m%dT%H%M%SZ").to_string();
    let mut path = dir.join(format!("{PREFIX}{time}"));
    while path.symlink_metadata().is_ok() {
        path.as_mut_os_string().push("+");
    }
    path
}

/// The backups in `dir` with their text, newest first.
pub(crate) fn all(dir: &Path) -> Vec<(PathBuf, String)> {
    let entries = fs_err::read_dir(dir).into_iter().flatten().flatten();
    let backups = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX));
    let mut backups: Vec<_> = backups
        .filter_map(|entry| Some((entry.path(), fs_err::read_to_string(entry.path()).ok()?)))
        .collect();
    backups.sort_by(|a, b| b.0.cmp(&a.0));
    backups
}
