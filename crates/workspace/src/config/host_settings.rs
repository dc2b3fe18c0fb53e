//! What Claude Code's own settings files say.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::config::Environment;
use crate::file;

/// Where an organisation puts the settings that overrule all others, on Linux and on macOS.
const MANAGED_FOLDERS: [&str; 2] = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"];

/// Returns the files of an organisation's settings, the one that overrules the others first.
pub fn managed_files(env: &Environment) -> Vec<PathBuf> {
    let mut files =
        Vec::from_iter(env.host_config_dir.as_ref().map(|it| it.join("remote-settings.json")));
    for folder in MANAGED_FOLDERS.map(Path::new) {
        let entries = folder.join("managed-settings.d").read_dir().into_iter().flatten().flatten();
        let mut additions: Vec<_> = entries.map(|entry| entry.path()).collect();
        additions.retain(|path| path.extension().is_some_and(|it| it == "json"));
        additions.sort();
        files.extend(additions.into_iter().rev());
        files.push(folder.join("managed-settings.json"));
    }
    files
}

/// Returns every file that a host started in `folder` reads, the one that overrules the others first.
pub fn files(env: &Environment, folder: &Path) -> Vec<PathBuf> {
    let mut files = managed_files(env);
    files
        .extend(["settings.local.json", "settings.json"].map(|it| folder.join(".claude").join(it)));
    files.extend(env.host_config_dir.as_ref().map(|it| it.join("settings.json")));
    files
}

/// Returns what the user or their organisation has the host set the variable `name` to.
pub fn variable(env: &Environment, name: &str) -> Option<String> {
    let mut files = managed_files(env);
    files.extend(env.host_config_dir.as_ref().map(|it| it.join("settings.json")));
    Some(find(files, &format!("/env/{name}"))?.0.as_str()?.to_owned())
}

/// Returns the value at a JSON `pointer` in the first of `files` that has one, and that file.
pub fn find(files: Vec<PathBuf>, pointer: &str) -> Option<(Value, PathBuf)> {
    files.into_iter().find_map(|path| {
        let settings: Value = serde_json::from_str(&file::read_text(&path).ok()??).ok()?;
        Some((settings.pointer(pointer)?.clone(), path))
    })
}
