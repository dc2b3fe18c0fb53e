//! Keeps generated files out of `git status`, without editing a file that git would then report.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use fs_err::OpenOptions;

use crate::file::{self, Lock};
use crate::git_layout::WorkTree;
use crate::layout::{GENERATED, STATE_DIR};

const GITIGNORE: &str = ".gitignore";
const HEADER: &str = "# Files that RunEcho generates.";

/// Makes git ignore everything that RunEcho generates in `state_dir`.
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
    if current().is_some() {
        return add_missing(&own_file, &own_rules);
    }
    exclude_from_git(state_dir, GENERATED.iter().map(|name| format!("{STATE_DIR}/{name}")))
}

/// Has the repository around `dir` ignore `paths` at any depth, through a file that is never committed.
pub fn exclude_from_git(dir: &Path, paths: impl Iterator<Item = String>) -> Result<()> {
    let Some(work_tree) = WorkTree::around(dir) else { return Ok(()) };
    let info = work_tree.common_dir.join("info");
    fs_err::create_dir_all(&info)?;
    let rules: Vec<_> = paths.map(|path| format!("**/{path}")).collect();
    add_missing(&info.join("exclude"), &rules)
}

fn add_missing(path: &Path, rules: &[String]) -> Result<()> {
    let text = read(path).unwrap_or_default();
    let missing = missing(&text, rules);
    if missing.is_empty() {
        return Ok(());
    }
    let line_end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    let header = if text.contains(HEADER) { String::new() } else { format!("{HEADER}\n") };
    let addition = format!("{line_end}{header}{}\n", missing.join("\n"));
    Ok(OpenOptions::new().create(true).append(true).open(path)?.write_all(addition.as_bytes())?)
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
