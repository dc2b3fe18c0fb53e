//! Everything that RunEcho asks of git.
//!
//! This file has the read-only questions about a work tree's files. Every git process is started
//! by a [`Runner`], and [`layout`] answers from disk, where a hook has no time for a process.

pub mod commits;
pub mod drivers;
pub mod layout;
pub mod runner;
pub mod staging;

use std::collections::BTreeMap;
use std::io::BufRead;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::git::runner::Runner;
use crate::{Deadline, Unfinished};

/// What is not committed yet, below one folder.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub branch: Option<String>,
    /// The last commit, if there is one.
    pub head: Option<String>,
    pub changes: Vec<Change>,
}

/// One path that differs from the last commit.
#[derive(Debug, PartialEq, Eq)]
pub struct Change {
    pub kind: ChangeKind,
    /// The path, relative to the folder that was asked about. An untracked folder ends in `/`.
    pub path: String,
    /// The commit that the last commit has this submodule at, if it is one.
    submodule_commit: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    Conflicted,
    Modified,
    Added,
    Deleted,
    Untracked,
}

impl ChangeKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Conflicted => "conflicted",
            Self::Modified => "modified",
            Self::Added => "added",
            Self::Deleted => "deleted",
            Self::Untracked => "untracked",
        }
    }
}

/// How a folder that git does not track is listed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Untracked {
    Folders,
    Files,
}

/// What is not committed in the repository around `dir`. Edits inside its submodules are left out.
pub fn status(dir: &Path, untracked: Untracked, deadline: Deadline) -> Result<Status> {
    let prefix = Runner::new(dir).until(deadline).prefix()?;
    let flags = ["--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "-z"];
    let untracked = if untracked == Untracked::Files { "-uall" } else { "-unormal" };
    let args = [&["status"], &flags[..], &[untracked, "--ignore-submodules=dirty", "--", "."]];
    let porcelain = drivers::run_without(dir, &args.concat(), deadline)?;
    Ok(parse_status(&porcelain, &prefix))
}

/// What is not committed, with the files that differ inside each submodule in place of the submodule.
pub fn status_with_submodules(
    dir: &Path,
    untracked: Untracked,
    deadline: Deadline,
) -> Result<Status> {
    let mut outer = status(dir, untracked, deadline)?;
    // Left to git, each would be asked with its own filters on.
    for path in submodules(dir, deadline)? {
        let folder = dir.join(&path);
        let mut changes = status_with_submodules(&folder, untracked, deadline)?.changes;
        if let Some(at) = outer.changes.iter().position(|change| change.path == path) {
            let recorded = outer.changes[at].submodule_commit.as_deref();
            let Some(Ok(committed)) = recorded.map(|it| changed_between(&folder, Some(it), "HEAD"))
            else {
                continue;
            };
            outer.changes.remove(at);
            for path in committed {
                if changes.iter().all(|it| it.path != path) {
                    changes.push(Change {
                        kind: ChangeKind::Modified,
                        path,
                        submodule_commit: None,
                    });
                }
            }
        }
        for inner in changes {
            outer.changes.push(Change { path: format!("{path}/{}", inner.path), ..inner });
        }
    }
    Ok(outer)
}

/// The submodules below `dir` that are checked out.
fn submodules(dir: &Path, deadline: Deadline) -> Result<Vec<String>> {
    if !top_of(dir).is_some_and(|top| top.join(".gitmodules").exists()) {
        return Ok(Vec::new());
    }
    Runner::new(dir).until(deadline).nested_repositories()
}

/// The top of the repository around `dir`.
pub fn top_of(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|folder| is_repository(folder))
}

/// Whether `folder` is the top of a repository, such as a submodule that is checked out.
///
/// An empty `.git` makes none. A host's sandbox puts one in the folder that a command may write to.
pub fn is_repository(folder: &Path) -> bool {
    let dot_git = folder.join(".git");
    dot_git
        .metadata()
        .is_ok_and(|it| it.is_file() || dot_git.join("HEAD").symlink_metadata().is_ok())
}

/// The files below `dir` that differ between two commits, in submodules too. With no `old` one,
/// all of `new`'s do.
pub fn changed_between(dir: &Path, old: Option<&str>, new: &str) -> Result<Vec<String>> {
    let Some(old) = old else {
        return Runner::new(dir).entries(&["ls-tree", "-r", "-z", "--name-only", new]);
    };
    let args = ["diff-tree", "-r", "-z", "--ignore-submodules=none", "--relative", old, new];
    let listed = run(dir, &args, Deadline::NEVER)?;
    let (fields, mut paths) = (listed.split_terminator('\0').collect::<Vec<_>>(), Vec::new());
    for [details, path] in fields.as_chunks().0 {
        let folder = dir.join(path);
        if let [":160000", "160000", old, new, _] = details.split(' ').collect::<Vec<_>>()[..]
            && is_repository(&folder)
            && let Ok(inner) = changed_between(&folder, Some(old), new)
        {
            paths.extend(inner.iter().map(|inner| format!("{path}/{inner}")));
        } else {
            paths.push((*path).to_owned());
        }
    }
    Ok(paths)
}

/// The lines below `dir` that the last commit has and the work tree lacks, and their files' names.
pub fn removed_lines(dir: &Path, deadline: Deadline) -> Result<String> {
    let args = ["diff-index", "-U0", "--relative", "--ignore-submodules", "HEAD", "--"];
    let patch = drivers::run_without(dir, &args, deadline)?;
    Ok(patch.split_inclusive('\n').filter(|line| line.starts_with('-')).collect())
}

/// The file of ignore rules that `core.excludesFile` names for the repository at `top`, if it is set.
pub fn excludes_file(top: &Path, deadline: Deadline) -> Option<PathBuf> {
    let args = ["config", "--path", "core.excludesFile"];
    Some(top.join(Runner::new(top).until(deadline).line(&args).ok()?))
}

/// The files below `dir` that are tracked, in bytewise order. Git looks at none of them for this.
pub fn tracked(dir: &Path, deadline: Deadline) -> Result<Vec<String>> {
    Runner::new(dir).until(deadline).entries(&["ls-files", "-z", "--cached"])
}

/// The files below `dir` that are tracked although an ignore rule names them.
pub fn tracked_but_ignored(dir: &Path, deadline: Deadline) -> Result<Vec<String>> {
    let args = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
    Runner::new(dir).until(deadline).entries(&args)
}

/// Where git has recent versions of files: the last two commits that were checked out, the staging area and the newest stash.
pub const RECENT_REVISIONS: [&str; 5] = ["HEAD", "", "HEAD@{1}", "refs/stash", "refs/stash^3"];

/// The contents of each of `paths` below `dir` at `revision`, which is empty for the staging area.
///
/// A path that is no file there has none, and so has every path outside a repository.
pub fn files_at(
    dir: &Path,
    revision: &str,
    paths: &[&Path],
    deadline: Deadline,
) -> Result<Vec<Option<Vec<u8>>>> {
    let mut files = vec![None; paths.len()];
    // A file in a submodule is in that repository alone.
    let mut by_repository = BTreeMap::<_, Vec<_>>::new();
    for (position, path) in paths.iter().enumerate() {
        let path = dir.join(path);
        if let Some(top) = top_of(&path)
            && let Some(name) = path.strip_prefix(top)?.to_str().filter(|name| !name.contains('\n'))
        {
            by_repository
                .entry(top.to_owned())
                .or_default()
                .push((position, format!("{revision}:{name}\n")));
        }
    }
    for (top, names) in by_repository {
        let question: String = names.iter().map(|(_, name)| name.as_str()).collect();
        let git = Runner::new(&top).until(deadline);
        // Git gives up if the reflog is too short for the revision.
        let Ok(answer) =
            git.bytes(&["cat-file", "--batch=%(objecttype) %(objectsize)"], question.as_bytes())
        else {
            ensure!(!deadline.has_passed(), Unfinished::TimedOut);
            continue;
        };
        let mut rest = answer.as_slice();
        for (position, _) in names {
            let mut header = String::new();
            rest.read_line(&mut header)?;
            if let Some((kind, Ok(size))) =
                header.trim_end().split_once(' ').map(|(kind, size)| (kind, size.parse::<usize>()))
                && let Some(contents) = rest.split_off(..=size)
                && kind == "blob"
            {
                files[position] = Some(contents[..size].to_vec());
            }
        }
    }
    Ok(files)
}

/// Which files a listing has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Listing {
    Tracked,
    /// Tracked, or new and not ignored.
    NotIgnored,
}

/// The files that the glob `pattern` names, or that lie below what it names.
pub fn files_below(
    dir: &Path,
    pattern: &str,
    listing: Listing,
    deadline: Deadline,
) -> Result<Vec<String>> {
    let others: &[&str] =
        if listing == Listing::Tracked { &[] } else { &["--others", "--exclude-standard"] };
    let paths = ["--", &format!(":(glob){pattern}"), &format!(":(glob){pattern}/**")];
    let args = [&["ls-files", "-z", "--cached"], others, &paths].concat();
    Runner::new(dir).until(deadline).entries(&args)
}

/// The text that git prints for a single question in `dir`.
pub fn run(dir: &Path, args: &[&str], deadline: Deadline) -> Result<String> {
    Runner::new(dir).until(deadline).text(args)
}

/// The status that `git status --porcelain=v2 -z` has printed, for the paths below `prefix`.
pub fn parse_status(porcelain: &str, prefix: &str) -> Status {
    let mut status = Status::default();
    for entry in porcelain.split_terminator('\0') {
        if let Some(branch) = entry.strip_prefix("# branch.head ") {
            status.branch = (branch != "(detached)").then(|| branch.to_owned());
        } else if let Some(head) = entry.strip_prefix("# branch.oid ") {
            status.head = (head != "(initial)").then(|| head.to_owned());
        } else if let Some((kind, path)) = parse_change(entry)
            && let Some(path) = path.strip_prefix(prefix).filter(|path| !path.is_empty())
        {
            let submodule_commit = match entry.splitn(8, ' ').collect::<Vec<_>>()[..] {
                ["1", _, _, "160000", _, "160000", commit, _] => Some(commit.to_owned()),
                _ => None,
            };
            status.changes.push(Change { kind, path: path.to_owned(), submodule_commit });
        }
    }
    status
}

fn parse_change(entry: &str) -> Option<(ChangeKind, &str)> {
    let after_fields = |count: usize| entry.splitn(count + 1, ' ').nth(count);
    match entry.as_bytes() {
        [b'?', ..] => Some((ChangeKind::Untracked, after_fields(1)?)),
        [b'u', ..] => Some((ChangeKind::Conflicted, after_fields(10)?)),
        [b'1', b' ', staged, unstaged, ..] => {
            let kind = match (staged, unstaged) {
                (b'D', _) | (_, b'D') => ChangeKind::Deleted,
                (b'A', _) | (_, b'A') => ChangeKind::Added,
                _ => ChangeKind::Modified,
            };
            Some((kind, after_fields(8)?))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_keep_their_spaces_and_lose_the_prefix() {
        let porcelain = "# branch.head fix\0\
            1 .M N... 100644 100644 100644 a b web/my cart.ts\0\
            1 D. N... 100644 000000 000000 a b web/old.ts\0\
            ? web/new/\0";
        let status = parse_status(porcelain, "web/");
        let changes: Vec<_> = status.changes.iter().map(|c| (c.kind.label(), &*c.path)).collect();
        assert_eq!(status.branch.as_deref(), Some("fix"));
        assert_eq!(
            changes,
            [("modified", "my cart.ts"), ("deleted", "old.ts"), ("untracked", "new/")]
        );
    }
}
