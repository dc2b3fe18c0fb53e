//! What the earlier parts of a command may do to the repository, before a later part runs.
//!
//! The guard can ask git only about the present. So any step that is not known to be harmless counts as a change.

use std::path::PathBuf;

use crate::act::{Act, Removal};
use crate::options::{Options, is_among};
use crate::rules::git::Git;

const READING: &str = "status diff log show rev-parse ls-files ls-tree grep merge-base rev-list cherry describe blame \
    shortlog config clean";
/// The git commands that change which files are tracked or ignored, and take no commit off a branch.
const STAGING: &str = "add rm apply checkout switch restore stash pull";

/// The ways in which the repository may differ from what git says of it now.
#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a change of its own")]
pub(crate) struct EarlierSteps {
    /// Work that is in no commit may have come into the work tree, or a path may have become a link.
    has_brought_work: bool,
    /// The program whose acts are being noted moves a file.
    is_moving: bool,
    /// Other files may be tracked, untracked or ignored.
    pub(crate) has_changed_tracking: bool,
    pub(crate) has_moved_branches: bool,
    pub(crate) has_deleted_refs: bool,
    pub(crate) added_worktrees: Vec<PathBuf>,
}

impl EarlierSteps {
    /// Notes an `act` that has been judged. A program's own act comes after those on its files.
    pub(crate) fn note(&mut self, act: &Act) {
        match act {
            Act::Run(run) => {
                let git = Git::parse(run);
                let only_removes = git.as_ref().is_some_and(|git| git.subcommand == "rm");
                let has_moved = std::mem::take(&mut self.is_moving) && !only_removes;
                self.has_brought_work |= has_moved || run.program == "ln";
                if let Some(git) = git {
                    self.note_git(&git);
                }
            }
            Act::Remove(_, Removal::Move) => self.is_moving = true,
            Act::Write(target) | Act::Remove(target, _) => {
                self.has_changed_tracking |= is_among(target.name(), ".gitignore exclude");
            }
            _ => {}
        }
    }

    /// Returns whether the files that are on disk now are those that the next program will find.
    pub(crate) fn has_left_files_alone(&self) -> bool {
        !self.has_brought_work
    }

    /// Returns whether the program that is being judged moves a file.
    pub(crate) fn is_moving(&self) -> bool {
        self.is_moving
    }

    fn note_git(&mut self, git: &Git<'_>) {
        let options = Options::parse(git.args, "-b -B -s --source --reason");
        let changes_nothing = match (git.subcommand, &options.operands[..]) {
            ("stash", ["list" | "show", ..]) | ("branch" | "remote", []) | ("checkout", ["."]) => {
                true
            }
            ("reset", []) => options.has("--hard"),
            ("checkout", _) => options.separator == Some(0),
            ("worktree", operands) => operands.first() != Some(&"add"),
            (subcommand, _) => is_among(subcommand, READING),
        };
        match (git.subcommand, &options.operands[..]) {
            _ if changes_nothing => {}
            ("worktree", ["add", path, ..]) => {
                self.added_worktrees.push(git.folder.join(path).resolved());
            }
            ("stash", ["pop" | "apply" | "branch", ..]) => self.has_brought_work = true,
            ("branch", _) if options.has("-d -D --delete") => self.has_deleted_refs = true,
            // Git may be set to prune whenever it fetches.
            ("fetch" | "push" | "remote", _) => self.has_deleted_refs = true,
            (subcommand, _) => {
                self.has_changed_tracking = true;
                self.has_deleted_refs |= subcommand == "pull";
                self.has_moved_branches |= !is_among(subcommand, STAGING) || options.has("-B -C");
            }
        }
    }
}
