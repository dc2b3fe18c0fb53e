//! The programs that git's settings have it run on a file's contents: filters and merge drivers.
//!
//! One may be a script in the work tree that an agent has edited, so it must not leave the host's sandbox.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::git::runner::Runner;
use crate::{Deadline, git};

const SETTINGS: &str = r"^(filter\..*\.(clean|smudge|process)|merge\..*\.driver)$";
/// The filters that are installed outside the project, and run nothing of it.
const INSTALLED: [&str; 4] = ["git-lfs ", "git lfs ", "git-crypt ", "\"git-crypt\" "];

/// What git prints in `dir` with no driver that could be the project's, for a call that only compares files.
pub fn run_without(dir: &Path, args: &[&str], deadline: Deadline) -> Result<String> {
    let mut settings = Vec::new();
    for key in configured(dir, deadline)? {
        let (section, _) = key.rsplit_once('.').unwrap_or_default();
        settings.extend([format!("{key}="), format!("{section}.required=false")]);
    }
    let settings: Vec<_> = settings.iter().flat_map(|setting| ["-c", setting]).collect();
    git::run(dir, &[&settings[..], args].concat(), deadline)
}

/// Fails if committing or checking out the files below `dir` would run such a driver.
pub fn refuse_any_in_use(dir: &Path) -> Result<()> {
    let keys = configured(dir, Deadline::NEVER)?;
    if !keys.is_empty() {
        let listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        let files = Runner::new(dir).bytes(&listing, b"")?;
        let answer =
            Runner::new(dir).feed(&["check-attr", "-z", "--stdin", "filter", "merge"], files)?;
        let fields: Vec<_> = answer.split_terminator('\0').collect();
        for [path, kind, name] in fields.as_chunks().0 {
            let section = format!("{kind}.{name}.");
            ensure!(
                !keys.iter().any(|key| key.starts_with(&section)),
                "the host confines commands, and git would run the {kind} `{name}` on {path} \
                 outside its sandbox; do this in a session without the sandbox"
            );
        }
    }
    for path in git::submodules(dir, Deadline::NEVER)? {
        refuse_any_in_use(&dir.join(path))?;
    }
    Ok(())
}

/// The keys of the settings that name such a driver.
fn configured(dir: &Path, deadline: Deadline) -> Result<Vec<String>> {
    // Git's status is 1 if there is none.
    let mut ask = Runner::new(dir).command(&["config", "-z", "--get-regexp", SETTINGS]);
    let listed = crate::run(&mut ask, b"", deadline)?.stdout;
    let mut keys = Vec::new();
    for entry in String::from_utf8_lossy(&listed).split_terminator('\0') {
        let (key, command) = entry.split_once('\n').unwrap_or((entry, ""));
        ensure!(!key.contains('='), "git's setting `{key}` cannot be switched off; rename it");
        let is_installed = INSTALLED.iter().any(|program| command.starts_with(program))
            && !command.contains([';', '&', '|', '$', '`', '\n', '<', '>']);
        if !is_installed && !["", "true", "cat"].contains(&command) {
            keys.push(key.to_owned());
        }
    }
    Ok(keys)
}
