//! What git has of a `.ai/` folder. Those files belong to a branch, and are no records of the user's.

use std::collections::BTreeSet;

use jiff::Timestamp;
use runecho_exec::git::layout::WorkTree;
use runecho_exec::git::runner::Runner;

use crate::{AiDir, layout, stash};

/// The most moves of `HEAD` that are looked at.
const MAX_CHECKOUTS: usize = 200;

/// Returns the names that git tracks now, other than the ledger's. If git cannot say, there are none.
pub(super) fn tracked_names(folder: &AiDir) -> BTreeSet<String> {
    // During a stash the generated files are in the stand-in, which git does not see.
    if folder.has_stand_in() {
        return BTreeSet::new();
    }
    let mut names = listed_by(folder, &["ls-files", "-z"]);
    names.remove(layout::TASKS);
    names
}

/// Returns the names that were tracked in some commit that has been checked out `since` that time.
pub(super) fn tracked_since(folder: &AiDir, since: Timestamp) -> BTreeSet<String> {
    let Some(git) = git_around(folder) else { return BTreeSet::new() };
    let reflog = |limit: String| {
        git.text(&["rev-list", "--walk-reflogs", &limit, "HEAD", "--"]).unwrap_or_default()
    };
    let moves = reflog(format!("--since=@{} +0000", since.as_second() - 1)).lines().count();
    if moves == 0 || folder.has_stand_in() {
        return BTreeSet::new();
    }
    // The entry before those is the commit that was checked out at that time.
    let commits = reflog(format!("--max-count={}", MAX_CHECKOUTS.min(moves + 1)));
    let commits: BTreeSet<_> = commits.lines().collect();
    let names_in = |commit| listed_by(folder, &["ls-tree", "-r", "-z", "--name-only", commit]);
    commits.into_iter().flat_map(names_in).collect()
}

/// Returns whether a stash or a commit has the ledger. Restoring it would be in the way of a pop or a checkout.
pub(super) fn has_ledger(folder: &AiDir) -> bool {
    let Some(git) = git_around(folder) else { return false };
    let ledger = format!("{}/{}", layout::AI_DIR, layout::TASKS);
    let last_commit =
        git.text(&["log", "--all", "--full-history", "-1", "--format=%H", "--", &ledger]);
    // If git cannot say, it may have the ledger.
    folder.has_stand_in()
        || !last_commit.is_ok_and(|hash| hash.trim().is_empty())
        || stash::holds_ledger(git.dir)
}

/// Returns the names in `.ai/` that git lists when it is run with `args`. If it fails, there are none.
fn listed_by(folder: &AiDir, args: &[&str]) -> BTreeSet<String> {
    let prefix = format!("{}/", layout::AI_DIR);
    let paths =
        git_around(folder).and_then(|git| git.entries(&[args, &["--", &prefix]].concat()).ok());
    paths.iter().flatten().filter_map(|path| Some(path.strip_prefix(&prefix)?.to_owned())).collect()
}

fn git_around(folder: &AiDir) -> Option<Runner<'_>> {
    folder.root().filter(|root| WorkTree::around(root).is_some()).map(Runner::new)
}
