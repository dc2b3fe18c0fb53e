//! Whether a git command that can lose work would lose any, as the repository stands.
//!
//! Whatever git cannot answer in time, and whatever the command itself may change first, counts as a loss.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_exec::git::layout::{WorkTree, current_branch};
use runecho_exec::git::runner::Runner;
use runecho_exec::git::{self, drivers};
use runecho_workspace::secret_files::is_env_or_key;

use crate::act::Invocation;
use crate::earlier_steps::EarlierSteps;
use crate::options::{Options, is_among};
use crate::rules::git::Git;
use crate::{Guard, mark};

/// How long all of one command's questions to git may take.
const PATIENCE: Duration = Duration::from_millis(500);

/// Returns whether `git`, which a rule objects to, is sure to lose nothing.
pub(crate) fn loses_nothing(
    guard: &Guard<'_>,
    run: &Invocation,
    git: &Git<'_>,
    options: &Options<'_>,
) -> bool {
    let earlier = &*guard.earlier_steps.borrow();
    let folder = git.folder.resolved();
    if !git.folder.is_known()
        || !folder.is_absolute()
        || git.is_redirected
        || !earlier.has_left_files_alone()
    {
        return false;
    }
    let deadline = *guard.patience_with_git.get_or_init(|| Deadline::after(PATIENCE));
    let repository = Repository { guard, earlier, git: Runner::new(&folder).until(deadline) };
    if let ("worktree", [_, path]) = (git.subcommand, &options.operands[..]) {
        let path = git.folder.join(path);
        return path.is_known()
            && repository.may_remove_worktree(&path.resolved()).unwrap_or(false);
    }
    if repository.is_throwaway(git.subcommand) {
        return true;
    }
    if !git.args.iter().all(|arg| mark::is_known(arg))
        || options.has("--pathspec-from-file --recurse-submodules")
    {
        return false;
    }
    let answer = match (git.subcommand, &options.operands[..]) {
        ("reset", []) => repository.may_overwrite(None, &[":/"]),
        ("reset", [revision]) => repository.may_reset_to(revision, run),
        ("clean", _) => repository.may_clean(options),
        ("restore", paths @ [_, ..]) => {
            repository.may_overwrite(options.value("-s --source"), paths)
        }
        ("rm", paths @ [_, ..]) => repository.may_overwrite(None, paths),
        ("checkout" | "switch", operands) => repository.may_check_out(git, options, operands),
        ("branch", names @ [_, ..]) if !options.has("-r --remotes") => {
            repository.may_delete(names, run)
        }
        _ => Ok(false),
    };
    answer.unwrap_or(false)
}

struct Repository<'a> {
    guard: &'a Guard<'a>,
    earlier: &'a EarlierSteps,
    git: Runner<'a>,
}

impl Repository<'_> {
    /// Returns whether the repository lies in a temporary folder, with all that `subcommand` can reach.
    fn is_throwaway(&self, subcommand: &str) -> bool {
        let is_temporary = |path: &Path| self.guard.around.is_temporary(path);
        if !is_temporary(self.git.dir) {
            return false;
        }
        if self.git.dir.exists() {
            let Some(tree) = WorkTree::around(self.git.dir) else { return true };
            return is_temporary(&tree.top) && is_temporary(&tree.common_dir);
        }
        // The command makes the folder. A new worktree has files of its own, but shares its branches.
        self.earlier.added_worktrees.is_empty()
            || is_among(subcommand, "reset clean checkout restore")
    }

    fn may_remove_worktree(&self, path: &Path) -> Result<bool> {
        if !path.exists() {
            let is_added = self.earlier.added_worktrees.iter().any(|added| added == path);
            return Ok(is_added || self.guard.around.is_temporary(path));
        }
        if !git::is_repository(path) || self.earlier.has_moved_branches {
            return Ok(false);
        }
        let worktree = Repository { git: Runner { dir: path, ..self.git }, ..*self };
        let status = git::status_with_submodules(path, git::Untracked::Folders, self.git.deadline)?;
        let ignored = worktree.git.exact_paths(&["ls-files", "-z", "--others", "--directory"])?;
        Ok(status.changes.is_empty()
            && !ignored.iter().any(|file| is_env_or_key(&path.join(file)))
            && !worktree.refs_containing("HEAD")?.is_empty())
    }

    fn may_check_out(
        &self,
        git: &Git<'_>,
        options: &Options<'_>,
        operands: &[&str],
    ) -> Result<bool> {
        let is_revision = |name: &str| self.git.has_object(&format!("{name}^{{commit}}"));
        let revisions = match options.separator {
            Some(count) => count,
            None if git.subcommand == "switch" => operands.len(),
            None => operands.first().map_or(0, |first| is_revision(first).into()),
        };
        let (revisions, paths) = operands.split_at(revisions);
        // With force, a name that is no path may be a branch that git finds on a remote.
        let is_whole = paths.is_empty() || options.separator.is_none() && options.has("-f --force");
        if options.has("-B -C") || is_whole && !paths.is_empty() {
            return Ok(false);
        }
        self.may_overwrite(revisions.first().copied(), if is_whole { &[":/"] } else { paths })
    }

    /// Returns whether all that lies at `paths` is in a commit, as far as `source` would replace it.
    fn may_overwrite(&self, source: Option<&str>, paths: &[&str]) -> Result<bool> {
        if self.earlier.has_moved_branches && !self.is_head_kept_elsewhere()? {
            return Ok(false);
        }
        let dir = self.git.dir;
        let top = git::top_of(dir).unwrap_or(dir);
        // Git may be set to reset submodules too.
        if top.join(".gitmodules").exists() {
            let status =
                git::status_with_submodules(top, git::Untracked::Folders, self.git.deadline)?;
            let is_inside = |path: &str| git::top_of(&top.join(path)).is_some_and(|it| it != top);
            if status.changes.iter().any(|change| is_inside(&change.path)) {
                return Ok(false);
            }
        }
        let untracked = if self.earlier.has_changed_tracking { "-unormal" } else { "-uno" };
        let status =
            [&["status", "--porcelain", untracked, "--ignore-submodules=dirty", "--"], paths]
                .concat();
        if !drivers::run_without(dir, &status, self.git.deadline)?.is_empty() {
            return Ok(false);
        }
        // `status` does not look at a file that is marked as unchanged or as outside the checkout.
        let tracked = self
            .git
            .entries(&[&["ls-files", "-z", "-v", "--error-unmatch", "--"], paths].concat())?;
        let is_hidden = |entry: &String| {
            !entry.starts_with('H') && dir.join(entry.get(2..).unwrap_or_default()).exists()
        };
        if tracked.iter().any(is_hidden) {
            return Ok(false);
        }
        let Some(source) = source else { return Ok(true) };
        let arriving = [
            "diff-tree",
            "-r",
            "-z",
            "--name-only",
            "--diff-filter=A",
            "--end-of-options",
            "HEAD",
            source,
            "--",
        ];
        let arriving = self.git.exact_paths(&[&arriving, paths].concat())?;
        Ok(arriving.iter().all(|path| top.join(path).symlink_metadata().is_err()))
    }

    fn may_reset_to(&self, revision: &str, run: &Invocation) -> Result<bool> {
        Ok(!self.earlier.has_moved_branches
            && run.branch.is_none()
            && self.may_overwrite(Some(revision), &[":/"])?
            && (self.git.is_ancestor("HEAD", revision) || self.is_head_kept_elsewhere()?))
    }

    /// Returns whether another branch than the one that is checked out has all of its commits.
    fn is_head_kept_elsewhere(&self) -> Result<bool> {
        let own = current_branch(self.git.dir).map(|name| format!("refs/heads/{name}"));
        Ok(self.refs_containing("HEAD")?.iter().any(|name| Some(name) != own.as_ref()))
    }

    /// Returns whether the whole work tree has nothing untracked but build output.
    fn may_clean(&self, options: &Options<'_>) -> Result<bool> {
        if self.earlier.has_changed_tracking {
            return Ok(false);
        }
        let top = git::top_of(self.git.dir).unwrap_or(self.git.dir);
        let mut listing = vec!["ls-files", "-z", "--others", "--directory", "--no-empty-directory"];
        if !options.has("-x -X -e --exclude") {
            listing.push("--exclude-standard");
        }
        let untracked = Runner { dir: top, ..self.git }.exact_paths(&listing)?;
        Ok(untracked.iter().all(|path| self.guard.is_disposable(&top.join(path))))
    }

    /// Returns whether the work of each of the branches called `names` is on a branch that stays.
    fn may_delete(&self, names: &[&str], run: &Invocation) -> Result<bool> {
        if self.earlier.has_moved_branches {
            return Ok(false);
        }
        let current = run.branch.clone().or_else(|| current_branch(self.git.dir));
        let is_protected = |name: &str| self.guard.is_protected_branch(name);
        let stays = |reference: &String| match reference.strip_prefix("refs/heads/") {
            Some(name) => {
                !names.contains(&name) && (is_protected(name) || Some(name) == current.as_deref())
            }
            None => true,
        };
        for name in names {
            let branch = format!("refs/heads/{name}");
            let is_merged = self.refs_containing(&branch)?.iter().any(stays);
            if is_protected(name) || !is_merged && !self.is_squashed(&branch)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Returns whether a protected branch has every file that `branch` changed, just as `branch` has it.
    fn is_squashed(&self, branch: &str) -> Result<bool> {
        let differing = |old: &str| -> Result<HashSet<PathBuf>> {
            Ok(self
                .git
                .exact_paths(&["diff-tree", "-r", "-z", "--name-only", old, branch])?
                .into_iter()
                .collect())
        };
        let branches =
            self.git.text(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])?;
        for name in branches.lines().filter(|name| self.guard.is_protected_branch(name)) {
            let protected = format!("refs/heads/{name}");
            let changed = differing(&self.git.line(&["merge-base", &protected, branch])?)?;
            if !changed.is_empty() && changed.is_disjoint(&differing(&protected)?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns the branches that have `revision`. Of those that the command may have deleted, it has none.
    fn refs_containing(&self, revision: &str) -> Result<Vec<String>> {
        let contains = format!("--contains={revision}");
        let args = ["for-each-ref", "--format=%(refname)", &contains, "refs/heads", "refs/remotes"];
        let is_protected = |reference: &str| {
            let remote = || Some(reference.strip_prefix("refs/remotes/")?.split_once('/')?.1);
            reference
                .strip_prefix("refs/heads/")
                .or_else(remote)
                .is_some_and(|it| self.guard.is_protected_branch(it))
        };
        let listed = self.git.text(&args)?;
        let lasting =
            listed.lines().filter(|it| !self.earlier.has_deleted_refs || is_protected(it));
        Ok(lasting.map(str::to_owned).collect())
    }
}
