//! A git repository of any number of small Rust files.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::measure::{Bench, sample};

const FILES_IN_FOLDER: usize = 20;

pub(crate) fn file(project: &Path, number: usize) -> PathBuf {
    let folder = number / FILES_IN_FOLDER;
    project.join(format!("package{}/module{folder}/file{number}.rs", folder / 25))
}

pub(crate) fn create(bench: &Bench, project: &Path, file_count: usize) -> Result<()> {
    for number in 0..file_count {
        fs::create_dir_all(file(project, number).with_file_name(""))?;
        fs::write(file(project, number), format!("fn function_{number}() {{}}\n").repeat(40))?;
    }
    fs::write(project.join(".gitignore"), "target/\n*.log\n")?;
    fs::write(project.join("build.log"), "")?;
    // Git reads every file again that is as new as its index, which would flatter us.
    std::thread::sleep(Duration::from_secs(2));
    let git = |args: &[&str]| sample(bench.command("git").current_dir(project).args(args), "");
    git(&["init", "-q"])?;
    git(&["add", "-A"])?;
    let identity =
        ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"];
    git(&[&identity[..], &["commit", "-qm", "start"]].concat())?;
    Ok(())
}
