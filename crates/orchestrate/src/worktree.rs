//! A worktree and a branch for each subtask that runs beside others.
//!
//! Every real merge happens in the worktree, and the user's checkout is only ever fast-forwarded.
//! So a conflict never lands there, and git itself protects what is uncommitted.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use runecho_exec::git::layout::current_branch;
use runecho_exec::git::runner::Runner;
use runecho_exec::{Deadline, git};
use runecho_privacy::{clip, redact};
use runecho_snapshot::contents;
use runecho_workspace::glob::PathSet;
use runecho_workspace::{Project, Workspace, layout};

use crate::attempts::{Setback, list};
use crate::lent_settings;
use crate::step::Step;

const PATHS_PER_CALL: usize = 200;
const MAX_COMPLAINT_BYTES: usize = 4000;

/// Whether git runs its hooks.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Hooks {
    Run,
    Skip,
}

impl Hooks {
    /// Skips hooks where the host confines commands, since an agent may have edited them.
    pub(crate) fn unless_confined(is_confined: bool) -> Self {
        if is_confined { Self::Skip } else { Self::Run }
    }

    /// Runs a git command that has hooks, which may take long. Returns why it failed.
    fn git(self, folder: &Path, args: &[&str]) -> Result<Option<String>> {
        let mut git = match self {
            Self::Run => Runner::new(folder).with_hooks().command(args),
            Self::Skip => {
                git::drivers::refuse_any_in_use(folder)?;
                Runner::new(folder).command(args)
            }
        };
        let ignore = |_: &[u8]| ControlFlow::Continue(());
        let ran = runecho_exec::run_watched(&mut git, b"", Deadline::NEVER, ignore)?;
        let complaint = String::from_utf8_lossy(&ran.stderr);
        let has_failed = !ran.status.is_some_and(|status| status.success());
        Ok(has_failed.then(|| clip(&redact(complaint.trim()), MAX_COMPLAINT_BYTES).into_owned()))
    }
}

/// The worktrees of one task.
pub(crate) struct Worktrees<'a> {
    workspace: &'a Workspace,
    main: &'a Project,
    task_id: &'a str,
    /// The user's branch when the run began.
    target: Option<String>,
    turn: Mutex<()>,
}

/// The worktree and branch of one subtask.
pub(crate) struct Worktree<'a> {
    all: &'a Worktrees<'a>,
    branch: String,
    pub(crate) workspace: Workspace,
}

impl<'a> Worktrees<'a> {
    pub(crate) fn new(workspace: &'a Workspace, task_id: &'a str) -> Self {
        let main = workspace.project();
        Self {
            workspace,
            main,
            task_id,
            target: current_branch(main.root()),
            turn: Mutex::default(),
        }
    }

    /// Fails if the work of `steps` could not be committed and merged.
    pub(crate) fn check(&self, steps: &[&Step]) -> Result<()> {
        let root = self.main.root();
        ensure!(
            git::is_repository(root),
            "`--jobs` needs the project to be the top of a git repository; leave out `--jobs`"
        );
        Runner::new(root)
            .line(&["var", "GIT_COMMITTER_IDENT"])
            .context("`--jobs` makes commits; set git's `user.name` and `user.email`")?;
        let status = git::status(root, git::Untracked::Files, Deadline::NEVER)?;
        ensure!(status.head.is_some(), "`--jobs` starts from the last commit; make one");
        lent_settings::check(self.workspace, &status.changes)?;
        let scope = PathSet::new(steps.iter().flat_map(|step| &step.scope))?;
        let mut paths: Vec<_> = status.changes.into_iter().map(|change| change.path).collect();
        paths.retain(|path| layout::is_work(path) && scope.contains(path.as_ref()));
        ensure!(
            paths.is_empty(),
            "subtasks in worktrees would not see your changes to {}; commit or stash them",
            list(&paths)
        );
        Ok(())
    }

    pub(crate) fn has_branch(&self, step: &str) -> bool {
        let name = format!("refs/heads/{}", self.branch(step));
        Runner::new(self.main.root()).has_object(&name)
    }

    /// Opens the worktree that an earlier run has left, or else makes one from the user's last commit.
    pub(crate) fn open(&'a self, step: &str, hooks: Hooks) -> Result<Worktree<'a>> {
        let _turn = self.wait_for_turn();
        let (branch, name) =
            (self.branch(step), format!("{}/{}-{step}", layout::ORCHESTRATION, self.task_id));
        let folder = self.main.ai_dir().writable(&name)?;
        if !git::is_repository(&folder) {
            let relative = format!("{}/{name}", layout::AI_DIR);
            // `--force` takes up a branch whose folder has been deleted.
            let what: &[&str] = if self.has_branch(step) {
                &["--force", &relative, &branch]
            } else {
                &["-b", &branch, &relative]
            };
            let args = [&["worktree", "add", "--quiet"], what].concat();
            if let Some(why) = hooks.git(self.main.root(), &args)? {
                bail!("git made no worktree: {why}");
            }
        }
        let project = Project::at(&folder)?;
        ensure!(
            project.main_root() == self.main.main_root(),
            "{} is in the way; move it",
            folder.display()
        );
        ensure!(
            !Runner::new(&folder).is_merging(),
            "a merge is under way in {}; finish or abort it",
            folder.display()
        );
        Ok(Worktree { all: self, branch, workspace: self.workspace.moved_to(project) })
    }

    fn branch(&self, step: &str) -> String {
        format!("runecho/{}-{step}", self.task_id)
    }

    fn wait_for_turn(&self) -> MutexGuard<'_, ()> {
        self.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Worktree<'_> {
    pub(crate) fn lend_settings(&self) -> Result<()> {
        lent_settings::lend(self.all.workspace, self.workspace.project().root())
    }

    /// Returns the copies that have changed, which are still there.
    pub(crate) fn take_back_settings(&self) -> Result<Vec<String>> {
        lent_settings::take_back(self.all.workspace, self.workspace.project().root())
    }

    /// Commits the changes that are permitted, which leaves out the litter of a verify command.
    pub(crate) fn commit(
        &self,
        subject: &str,
        hooks: Hooks,
        permits: impl Fn(&str) -> bool,
    ) -> Result<(), Setback> {
        let (root, now) =
            (self.workspace.project().root(), contents::take(self.workspace.project())?);
        let mut paths = git::changed_between(root, Some("HEAD"), &now)?;
        paths.retain(|path| permits(path) && !is_ledger(path));
        if paths.is_empty() {
            return Ok(());
        }
        Runner::new(root).line(&["reset", "--quiet"])?;
        for paths in paths.chunks(PATHS_PER_CALL) {
            let stage = ["--literal-pathspecs", "reset", "--quiet", &now, "--"].into_iter();
            Runner::new(root)
                .line(&stage.chain(paths.iter().map(String::as_str)).collect::<Vec<_>>())?;
        }
        let refusal = hooks.git(root, &["commit", "--quiet", "--message", subject])?;
        refusal.map_or(Ok(()), |why| Err(Setback::Retry(format!("git refused its commit:\n{why}"))))
    }

    /// Waits until no other subtask is moving the user's branch. While the guard is held, none does.
    pub(crate) fn wait_for_turn(&self) -> MutexGuard<'_, ()> {
        self.all.wait_for_turn()
    }

    /// Merges the user's branch into this one. Returns whether that had anything new.
    pub(crate) fn catch_up(&self, hooks: Hooks) -> Result<bool, Setback> {
        let (root, branch) = (self.workspace.project().root(), &self.branch);
        ensure_same_branch(self.all)?;
        let theirs = Runner::new(self.all.main.root()).head()?;
        if Runner::new(root).is_ancestor(&theirs, "HEAD") {
            return Ok(false);
        }
        let message = format!("Merge {branch}");
        let Some(why) = hooks.git(
            root,
            &["merge", "--quiet", "--ff", "--no-overwrite-ignore", "-m", &message, &theirs],
        )?
        else {
            return Ok(true);
        };
        let changes = git::status(root, git::Untracked::Folders, Deadline::NEVER)?.changes;
        let conflicts = changes.iter().filter(|it| it.kind == git::ChangeKind::Conflicted);
        let conflicts = list(conflicts.map(|it| &it.path));
        if Runner::new(root).is_merging() {
            Runner::new(root).line(&["merge", "--abort"])?;
        }
        let cause =
            if conflicts.is_empty() { why } else { format!("there is a conflict in {conflicts}") };
        Err(Setback::Halt(format!(
            "it has passed, but {cause}\nYour checkout is untouched, and this side is on the branch \
             {branch}. Run `git merge {branch}`, resolve and commit, and then run this again."
        )))
    }

    /// Fast-forwards the user's branch to this one, unless the agent has committed what it may not.
    pub(crate) fn merge(
        &self,
        hooks: Hooks,
        permits: impl Fn(&str) -> bool,
    ) -> Result<(), Setback> {
        let (main, branch) = (self.all.main.root(), &self.branch);
        let ours = Runner::new(self.workspace.project().root()).head()?;
        ensure_same_branch(self.all)?;
        let base = Runner::new(main).line(&["merge-base", "HEAD", &ours])?;
        let mut strays = git::changed_between(main, Some(&base), &ours)?;
        strays.retain(|path| !permits(path) || is_ledger(path));
        if !strays.is_empty() {
            return Err(Setback::Fail(format!(
                "its commits change files outside its scope: {}\nUndo that in {}, or widen the scope.",
                list(&strays),
                self.workspace.project().root().display()
            )));
        }
        let flags = ["--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore"];
        match hooks.git(main, &[&["merge"], &flags[..], &[&ours]].concat())? {
            None => Ok(()),
            Some(why) => Err(Setback::Halt(format!(
                "it has passed and waits on the branch {branch}, which could not be merged: {why}"
            ))),
        }
    }

    /// What no commit holds: edits, untracked files, ignored or not, and repositories inside this one.
    pub(crate) fn unmerged(&self) -> Result<Vec<String>> {
        let root = self.workspace.project().root();
        let untracked = Runner::new(root).entries(&["ls-files", "-z", "--others"])?;
        let repositories = Runner::new(root).nested_repositories()?;
        let changes = git::status(root, git::Untracked::Folders, Deadline::NEVER)?.changes;
        let edited = changes.iter().filter(|it| it.kind != git::ChangeKind::Untracked);
        let edited = edited.map(|it| it.path.as_str()).filter(|path| root.join(path).is_file());
        let paths = untracked.iter().chain(&repositories).map(String::as_str).chain(edited);
        let paths = paths.filter(|path| layout::is_work(path));
        Ok(paths.map(|path| path.trim_end_matches('/').to_owned()).collect())
    }

    /// The untracked files that git ignores.
    pub(crate) fn ignored(&self) -> Result<HashSet<String>> {
        let args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard"];
        Ok(Runner::new(self.workspace.project().root()).entries(&args)?.into_iter().collect())
    }

    /// Moves `paths` to a new folder that outlasts the worktree, and returns it.
    pub(crate) fn set_aside(&self, paths: &[String]) -> Result<PathBuf> {
        let root = self.workspace.project().root();
        let mut number = 1;
        // No id has a dot, so this is never another subtask's worktree.
        let folder = loop {
            let folder = root.with_extension(format!("kept-{number}"));
            if folder.symlink_metadata().is_err() {
                break folder;
            }
            number += 1;
        };
        for path in paths {
            let kept = folder.join(path);
            fs_err::create_dir_all(kept.parent().unwrap_or(&folder))?;
            fs_err::rename(root.join(path), kept)?;
        }
        Ok(folder)
    }

    /// Deletes the worktree and its branch. This is for after the merge, when only litter is left.
    pub(crate) fn remove(&self) -> Result<()> {
        let (_turn, main) = (self.wait_for_turn(), self.all.main.root());
        let folder = self.workspace.project().root().strip_prefix(main)?.to_string_lossy();
        Runner::new(main).line(&["worktree", "remove", "--force", &folder])?;
        Runner::new(main).line(&["branch", "--delete", &self.branch]).map(drop)
    }
}

fn ensure_same_branch(all: &Worktrees<'_>) -> Result<()> {
    ensure!(
        current_branch(all.main.root()) == all.target,
        "another branch has been checked out since the run began; run this again on the one to merge into"
    );
    Ok(())
}

/// Whether `path` is the ledger. A worktree's copy of it is not the one in use.
fn is_ledger(path: &str) -> bool {
    Path::new(path) == Path::new(layout::AI_DIR).join(layout::TASKS)
}
