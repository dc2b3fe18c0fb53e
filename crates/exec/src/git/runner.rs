//! The one way to start git: it takes no optional lock, starts no helper and runs no hook unasked.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::Deadline;
use crate::git::is_repository;
use crate::platform::OsStrExt;

/// Runs git in one folder. A failure is an error with git's own words.
#[derive(Debug, Clone, Copy)]
pub struct Runner<'a> {
    pub dir: &'a Path,
    pub deadline: Deadline,
    /// A staging area to use in place of the repository's own.
    pub index_file: Option<&'a Path>,
    /// Hooks may be scripts in the work tree that an agent has edited, so they are off at first.
    pub runs_hooks: bool,
}

impl<'a> Runner<'a> {
    pub fn new(dir: &'a Path) -> Self {
        Self { dir, deadline: Deadline::NEVER, index_file: None, runs_hooks: false }
    }

    pub fn until(self, deadline: Deadline) -> Self {
        Self { deadline, ..self }
    }

    pub fn with_hooks(self) -> Self {
        Self { runs_hooks: true, ..self }
    }

    /// The command for `args`, for a caller that adds to it or reads its exit status itself.
    pub fn command(self, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.current_dir(self.dir).args(["-c", "core.fsmonitor=false"]);
        if !self.runs_hooks {
            command.args(["-c", "core.hooksPath=/dev/null"]);
        }
        command.args(args).env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_LAZY_FETCH", "1");
        // Inside a git hook these point at another repository's files.
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_EXTERNAL_DIFF"] {
            command.env_remove(name);
        }
        command.envs(self.index_file.map(|path| ("GIT_INDEX_FILE", path)));
        command
    }

    /// Runs what [`Self::command`] made, with `input` on its stdin, and returns its stdout.
    pub fn execute(self, command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
        let output = crate::run(command, input, self.deadline)?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        let (dir, status) = (self.dir.display(), output.status);
        ensure!(status.success(), "git failed in {dir} ({status}): {}", complaint.trim());
        Ok(output.stdout)
    }

    /// The bytes that git prints when it is given `input`.
    pub fn bytes(self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.execute(&mut self.command(args), input)
    }

    /// The text that git prints when it is given `input`.
    pub fn feed(self, args: &[&str], input: impl AsRef<[u8]>) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(args, input.as_ref())?).into_owned())
    }

    /// The text that git prints.
    pub fn text(self, args: &[&str]) -> Result<String> {
        self.feed(args, b"")
    }

    /// The one line that git prints, without its line end.
    pub fn line(self, args: &[&str]) -> Result<String> {
        Ok(self.text(args)?.trim_end_matches('\n').to_owned())
    }

    /// The entries that git prints for `args`, which include `-z`.
    pub fn entries(self, args: &[&str]) -> Result<Vec<String>> {
        Ok(self.text(args)?.split_terminator('\0').map(str::to_owned).collect())
    }

    /// The paths that git prints for `args`, which include `-z`. They need not be UTF-8.
    pub fn exact_paths(self, args: &[&str]) -> Result<Vec<PathBuf>> {
        let listed = self.bytes(args, b"")?;
        let names = listed.split(|&byte| byte == 0).filter(|name| !name.is_empty());
        Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
    }

    /// The hash of the commit that is checked out. It fails before the first commit.
    pub fn head(self) -> Result<String> {
        self.line(&["rev-parse", "--verify", "HEAD"])
    }

    /// The path from the top of the work tree to the folder, which ends in `/` unless it is empty.
    pub fn prefix(self) -> Result<String> {
        if super::is_repository(self.dir) {
            return Ok(String::new());
        }
        self.line(&["rev-parse", "--show-prefix"])
    }

    /// Whether `name` is a ref or an object that the repository has.
    pub fn has_object(self, name: &str) -> bool {
        self.text(&["cat-file", "-e", name]).is_ok()
    }

    pub fn is_ancestor(self, old: &str, new: &str) -> bool {
        self.text(&["merge-base", "--is-ancestor", old, new]).is_ok()
    }

    pub fn is_merging(self) -> bool {
        self.text(&["rev-parse", "--quiet", "--verify", "MERGE_HEAD"]).is_ok()
    }

    /// The repositories below the folder that are staged and checked out, such as submodules.
    pub fn nested_repositories(self) -> Result<Vec<String>> {
        let entries = self.text(&["ls-files", "-z", "--stage"])?;
        let links =
            entries.split_terminator('\0').filter_map(|entry| entry.strip_prefix("160000 "));
        let paths = links.filter_map(|link| Some(link.split_once('\t')?.1));
        Ok(paths.filter(|path| is_repository(&self.dir.join(path))).map(str::to_owned).collect())
    }
}
