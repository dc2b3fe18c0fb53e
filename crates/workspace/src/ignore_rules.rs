//! Keeps generated files out of `git status`, without editing a file that git would then report.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use fs_err::OpenOptions;
use runecho_exec::git::layout::WorkTree;

use crate::file::{self, Durability, Lock, Replacement, SHARED_MODE};
use crate::layout::{AI_DIR, GENERATED, SCRATCH};

const GITIGNORE: &str = ".gitignore";
const HEADER: &str = "# Files that RunEcho generates.";

/// Makes git ignore everything that RunEcho generates in `state_dir`, which has its scratch folder.
pub(crate) fn ensure(state_dir: &Path) -> Result<()> {
    let own_file = state_dir.join(GITIGNORE);
    let own_rules = [GITIGNORE].iter().chain(GENERATED).map(|name| format!("/{name}"));
    let own_rules: Vec<String> = own_rules.collect();
    let current = || match own_file.symlink_metadata() {
        Err(_) => Some(String::new()),
        Ok(found) if found.is_file() => read(&own_file).filter(|text| text.starts_with(HEADER)),
        Ok(_) => None,
    };
    if current().is_some_and(|text| missing(&text, &own_rules).is_empty()) {
        return Ok(());
    }

    // Under the lock, a file that a parallel hook has just created is complete.
    let _lock = Lock::on_folder(state_dir)?;
    if let Some(text) = current() {
        // Whole or not at all: without its header, it would pass for someone else's.
        let staging = &state_dir.join(SCRATCH);
        return Replacement { staging, mode: SHARED_MODE, durability: Durability::Rebuildable }
            .write(&own_file, [&*text, &addition(&text, &own_rules)].concat().as_bytes());
    }
    exclude_from_git(state_dir, GENERATED.iter().map(|name| format!("{AI_DIR}/{name}")))
}

/// Makes the repository around `dir` ignore `paths` at any depth, through a file that is never committed.
pub fn exclude_from_git(dir: &Path, paths: impl Iterator<Item = String>) -> Result<()> {
    let Some(work_tree) = WorkTree::around(dir) else { return Ok(()) };
    let info = work_tree.common_dir.join("info");
    fs_err::create_dir_all(&info)?;
    let rules: Vec<_> = paths.map(|path| format!("**/{path}")).collect();
    let path = info.join("exclude");
    let addition = addition(&read(&path).unwrap_or_default(), &rules);
    if addition.is_empty() {
        return Ok(());
    }
    Ok(OpenOptions::new().create(true).append(true).open(path)?.write_all(addition.as_bytes())?)
}

/// What has to follow `text` for it to have all the `rules`.
fn addition(text: &str, rules: &[String]) -> String {
    let missing = missing(text, rules);
    if missing.is_empty() {
        return String::new();
    }
    let line_end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    let header = if text.contains(HEADER) { String::new() } else { format!("{HEADER}\n") };
    format!("{line_end}{header}{}\n", missing.join("\n"))
}

fn missing<'a>(text: &str, rules: &'a [String]) -> Vec<&'a str> {
    rules
        .iter()
        .map(String::as_str)
        .filter(|rule| !text.lines().any(|line| line == *rule))
        .collect()
}

fn read(path: &Path) -> Option<String> {
    let bytes = file::if_present(fs_err::read(path)).ok()??;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
