//! Where a work tree's repository is, read from disk: starting git would cost a hook its budget.

use std::path::{Path, PathBuf};

use crate::git::runner::Runner;

/// A work tree and the git folders that belong to it.
#[derive(Debug, PartialEq, Eq)]
pub struct WorkTree {
    pub top: PathBuf,
    git_dir: PathBuf,
    /// The git folder that all of a repository's work trees share.
    pub common_dir: PathBuf,
    /// Whether `git worktree add` made it.
    pub is_linked: bool,
}

/// The branch that is checked out around `dir`.
pub fn current_branch(dir: &Path) -> Option<String> {
    let tree = WorkTree::around(dir)?;
    Some(tree.symbolic_ref(&tree.git_dir, "HEAD")?.strip_prefix("refs/heads/")?.to_owned())
}

/// The branch that a work tree is on, and the one that its remote builds on.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Branches {
    pub current: Option<String>,
    /// What `origin/HEAD` names.
    default: Option<String>,
}

impl Branches {
    pub fn around(dir: &Path) -> Self {
        let default = WorkTree::around(dir).and_then(|tree| {
            let head = tree.symbolic_ref(&tree.common_dir, "refs/remotes/origin/HEAD")?;
            Some(head.strip_prefix("refs/remotes/origin/")?.to_owned())
        });
        Self { current: current_branch(dir), default }
    }

    /// The default branch or, if git has no record of it, the usual names for one. Either of those
    /// stands for both, since a clone keeps the old name after a rename.
    pub fn defaults(&self) -> Vec<&str> {
        match self.default.as_deref() {
            None | Some("main" | "master") => vec!["main", "master"],
            Some(name) => vec![name],
        }
    }
}

/// Text that changes whenever `HEAD` around `dir` moves: the commit's hash, unless the repository
/// keeps its refs in a reftable. Absent before the first commit.
pub fn head_mark(dir: &Path) -> Option<String> {
    let WorkTree { git_dir, common_dir, .. } = WorkTree::around(dir)?;
    let read = |path: PathBuf| Some(fs_err::read_to_string(path).ok()?.trim().to_owned());
    let head = read(git_dir.join("HEAD"))?;
    let Some(branch) = head.strip_prefix("ref: ") else { return Some(head) };
    let packed = || {
        let refs = read(common_dir.join("packed-refs"))?;
        refs.lines().find_map(|line| Some(line.strip_suffix(branch)?.strip_suffix(' ')?.to_owned()))
    };
    read(common_dir.join(branch))
        .or_else(packed)
        .or_else(|| read(git_dir.join("reftable/tables.list")))
}

/// The hash of the commit that is checked out around `dir`, if there is one.
pub fn head_commit(dir: &Path) -> Option<String> {
    let mark = head_mark(dir)?;
    if mark.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        Some(mark)
    } else {
        Runner::new(dir).head().ok()
    }
}

/// The repository's own ignore file, if `top` is the top of a work tree.
pub fn git_exclude_file(top: &Path) -> Option<PathBuf> {
    Some(WorkTree::at(top)?.common_dir.join("info/exclude"))
}

impl WorkTree {
    /// The work tree that holds `dir`.
    pub fn around(dir: &Path) -> Option<Self> {
        dir.ancestors().find_map(Self::at)
    }

    /// The work tree whose top is exactly `top`.
    pub fn at(top: &Path) -> Option<Self> {
        let dot_git = top.join(".git");
        if dot_git.metadata().ok()?.is_dir() {
            // An empty one is only a sandbox's placeholder.
            dot_git.join("HEAD").symlink_metadata().ok()?;
            return Some(Self {
                top: top.to_owned(),
                git_dir: dot_git.clone(),
                common_dir: dot_git,
                is_linked: false,
            });
        }
        let git_dir = gix_discover::path::from_gitdir_file(&dot_git).ok()?.canonicalize().ok()?;
        // The place decides, and not what `commondir` says: any folder could ship that file, and
        // so claim the records and approvals of another repository.
        let is_linked =
            git_dir.parent()?.ends_with("worktrees") && git_dir.join("commondir").is_file();
        let common_dir =
            if is_linked { git_dir.parent()?.parent()?.to_owned() } else { git_dir.clone() };
        Some(Self { top: top.to_owned(), git_dir, common_dir, is_linked })
    }

    /// What the ref `name` points to. Only git reads a reftable; otherwise it is a file in `folder`.
    fn symbolic_ref(&self, folder: &Path, name: &str) -> Option<String> {
        if self.common_dir.join("reftable").is_dir() {
            return Runner::new(&self.top).line(&["symbolic-ref", "--quiet", name]).ok();
        }
        let text = fs_err::read_to_string(folder.join(name)).ok()?;
        Some(text.trim().strip_prefix("ref: ")?.to_owned())
    }

    /// Returns where the repository's linked work trees are, or were when git last knew.
    pub fn linked_tops(&self) -> Vec<PathBuf> {
        let entries =
            fs_err::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        let top = |folder: PathBuf| {
            let dot_git = gix_discover::path::from_plain_file(&folder.join("gitdir"))?.ok()?;
            Some(folder.join(dot_git).parent()?.to_owned())
        };
        entries.filter_map(|entry| top(entry.path())).collect()
    }

    /// The main checkout, unless the repository is bare.
    pub fn main_checkout(&self) -> Option<&Path> {
        if self.common_dir.ends_with(".git") { self.common_dir.parent() } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn git(dir: &Path, args: &str) {
        let args = format!("-c user.name=test -c user.email=test@example.com {args}");
        let runner = Runner::new(dir);
        let mut command = runner.command(&args.split(' ').collect::<Vec<_>>());
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        runner.execute(&mut command, b"").unwrap();
    }

    #[test]
    fn the_disk_says_what_git_says_of_a_worktree_and_a_submodule() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let (main, linked, inner) = (top.join("main"), top.join("linked"), top.join("main/inner"));
        git(&top, "init -q -b trunk main");
        assert_eq!((head_mark(&main), Runner::new(&main).head().ok()), (None, None));
        git(&main, "commit -q --allow-empty -m first");
        git(&main, "worktree add -q -b side ../linked");
        git(&main, "-c protocol.file.allow=always submodule add -q ./ inner");

        let worktree = WorkTree::around(&linked.join("src")).unwrap();
        assert!(worktree.is_linked);
        assert_eq!(worktree.main_checkout(), Some(&*main));
        assert_eq!(current_branch(&linked).as_deref(), Some("side"));
        assert_eq!(head_mark(&linked), Some(Runner::new(&linked).head().unwrap()));

        let submodule = WorkTree::at(&inner).unwrap();
        assert!(!submodule.is_linked);
        assert_eq!(submodule.common_dir, main.join(".git/modules/inner"));

        let runner = Runner::new(&main);
        assert_eq!(runner.nested_repositories().unwrap(), ["inner"]);
        assert!(runner.has_object("refs/heads/side") && !runner.has_object("refs/heads/gone"));
    }
}
