//! The scripts that a command names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use runecho_workspace::file;

/// The programs that run what a file says, without the command naming that file.
const RUNNERS: [(&[&str], &[&str]); 10] = [
    (&["npm", "npx", "yarn", "pnpm", "bun"], &["package.json", ".npmrc"]),
    (&["make", "gmake"], &["Makefile", "makefile", "GNUmakefile"]),
    (&["just"], &["justfile", "Justfile", ".justfile"]),
    (&["task"], &["Taskfile.yml", "Taskfile.yaml"]),
    (&["mise"], &["mise.toml", ".mise.toml"]),
    (&["rake"], &["Rakefile"]),
    (&["deno"], &["deno.json", "deno.jsonc"]),
    (&["composer"], &["composer.json"]),
    (&["tox", "nox"], &["tox.ini", "noxfile.py"]),
    (&["cargo"], &[".cargo/config.toml", "build.rs"]),
];

/// A command names such a file to write its report there.
const REPORT_EXTENSIONS: [&str; 7] = ["csv", "html", "info", "lcov", "log", "out", "xml"];

/// Returns a script that `command` names, when it runs in `root`, and that has changed after `time`.
///
/// Any file may be a script, so every word is tried as a path, from each folder that a word names.
pub(crate) fn changed_after(command: &str, root: &Path, time: Timestamp) -> Option<PathBuf> {
    let is_separator = |c: char| c.is_whitespace() || ";&|<>()`'\"=".contains(c);
    let mut words: BTreeSet<_> = command.split(is_separator).map(str::to_owned).collect();
    words.extend(shlex::split(command).unwrap_or_default());
    for written in command.split('>').skip(1).filter_map(|rest| rest.split_whitespace().next()) {
        let written = written.trim_matches(is_separator);
        if command.matches(written).count() == 1 {
            words.remove(written);
        }
    }
    words.extend(words.clone().iter().flat_map(|word| other_names(word)));
    for (programs, files) in RUNNERS {
        if programs.iter().any(|program| words.contains(*program)) {
            words.extend(files.iter().map(|file| (*file).to_owned()));
        }
    }

    let mut folders = BTreeSet::from([root.to_owned()]);
    folders.extend(words.iter().map(|word| root.join(word)).filter(|path| path.is_dir()));
    let named = folders.iter().flat_map(|it| words.iter().flat_map(move |word| expand(it, word)));
    let has_changed = |path: &Path| file::changed_at(path).is_some_and(|at| at > time);
    named.filter(|path| path.is_file() && !is_report(path)).find(|path| {
        has_changed(path) || path.canonicalize().is_ok_and(|target| has_changed(&target))
    })
}

/// The other paths that `word` may stand for: as a Python module, and without a start such as `$PWD/`.
fn other_names(word: &str) -> Vec<String> {
    if word.starts_with(['$', '~', '/']) {
        return word.match_indices('/').map(|(at, _)| word[at + 1..].to_owned()).collect();
    }
    let module = word.replace('.', "/");
    vec![format!("{module}.py"), format!("{module}/__main__.py")]
}

/// A pattern stands for every file in the folder that it starts in.
fn expand(folder: &Path, word: &str) -> Vec<PathBuf> {
    let start = match word.split_once(['*', '?', '[']) {
        Some((start, _)) if word.len() > 1 => start,
        _ => return vec![folder.join(word)],
    };
    let below = start.rsplit_once('/').map_or("", |(below, _)| below);
    let entries = folder.join(below).read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).collect()
}

fn is_report(path: &Path) -> bool {
    path.extension().is_some_and(|it| REPORT_EXTENSIONS.iter().any(|report| it == *report))
}
