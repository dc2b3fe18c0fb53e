//! What Claude Code's own settings files say.

use std::path::{Path, PathBuf};

use runecho_workspace::{Environment, file};
use serde_json::Value;

/// Returns the files of an organisation's settings, the one that overrules the others first.
pub(super) fn managed_files(env: &Environment) -> Vec<PathBuf> {
    let mut files =
        Vec::from_iter(super::config_dir(env).ok().map(|it| it.join("remote-settings.json")));
    for folder in super::PROFILE.managed_folders.iter().map(Path::new) {
        let entries = folder.join("managed-settings.d").read_dir().into_iter().flatten().flatten();
        let mut additions: Vec<_> = entries.map(|entry| entry.path()).collect();
        additions.retain(|path| path.extension().is_some_and(|it| it == "json"));
        additions.sort();
        files.extend(additions.into_iter().rev());
        files.push(folder.join("managed-settings.json"));
    }
    files
}

/// Returns the user's own files, with those of a host that is started in `folder` first.
pub(super) fn users_files(env: &Environment, folder: Option<&Path>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    if let Some(folder) = folder {
        files.extend(
            ["settings.local.json", "settings.json"].map(|it| folder.join(".claude").join(it)),
        );
    }
    files.extend(super::config_dir(env).ok().map(|it| it.join("settings.json")));
    files
}

/// Returns every file that a host started in `folder` reads, the one that overrules the others first.
pub(super) fn files(env: &Environment, folder: &Path) -> Vec<PathBuf> {
    [managed_files(env), users_files(env, Some(folder))].concat()
}

/// Returns what the user or their organisation has the host set the variable `name` to.
pub(super) fn variable(env: &Environment, name: &str) -> Option<String> {
    let files = [managed_files(env), users_files(env, None)].concat();
    Some(find(files, &format!("/env/{name}"))?.as_str()?.to_owned())
}

/// Returns the value at a JSON `pointer` in the first of `files` that has one.
pub(super) fn find(files: Vec<PathBuf>, pointer: &str) -> Option<Value> {
    files.into_iter().find_map(|path| read(&path)?.pointer(pointer).cloned())
}

/// Returns the contents of one of the host's JSON files, unless the host could not read it either.
pub(super) fn read(path: &Path) -> Option<Value> {
    serde_json::from_str(&file::read_text(path).ok()??).ok()
}
