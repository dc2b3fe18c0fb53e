//! What git has of a `.ai/` folder. Those files belong to a branch, and are no records of the user's.

use std::collections::BTreeSet;

use runecho_exec::git::layout::WorkTree;
use runecho_exec::git::runner::Runner;

use crate::{AiDir, layout};

/// Returns the names that git tracks now, other than the ledger's. If git cannot say, there are none.
pub(super) fn tracked_names(folder: &AiDir) -> BTreeSet<String> {
    // During a stash the generated files are in the stand-in, which git does not see.
    if folder.has_stand_in() {
        return BTreeSet::new();
    }
    let mut names = ask(folder, &["ls-files", "-z"], &[""]).unwrap_or_default();
    names.remove(layout::TASKS);
    names
}

/// Returns those of `names` that a commit has had, even one that only the reflog knows.
pub(super) fn ever_committed(folder: &AiDir, names: &[&str]) -> BTreeSet<String> {
    if names.is_empty() || folder.has_stand_in() {
        return BTreeSet::new();
    }
    // An archive may have lost thousands of files, so git is asked about its folder.
    let tops: BTreeSet<_> = names.iter().filter_map(|name| name.split('/').next()).collect();
    let committed = ask(folder, &[&LOG[..], &["--reflog"]].concat(), &Vec::from_iter(tops));
    let mut committed = committed.unwrap_or_default();
    committed.retain(|name| names.contains(&name.as_str()));
    committed
}

/// Returns whether a stash or a commit has the ledger. Restoring it would be in the way of a pop or a checkout.
pub(super) fn has_ledger(folder: &AiDir) -> bool {
    // If git cannot say, it may have the ledger.
    folder.has_stand_in()
        || ask(folder, &[&LOG[..], &["-1"]].concat(), &[layout::TASKS])
            .is_none_or(|it| !it.is_empty())
}

/// The arguments that list the files of every branch's commits.
const LOG: [&str; 9] = [
    "log",
    "--all",
    "--full-history",
    "--root",
    "-z",
    "--name-only",
    "--no-renames",
    "--relative",
    "--format=",
];

/// Returns the names in `.ai/` that git lists when it is asked about `names`, or `None` if it fails.
fn ask(folder: &AiDir, args: &[&str], names: &[&str]) -> Option<BTreeSet<String>> {
    let Some(root) = folder.root().filter(|root| WorkTree::around(root).is_some()) else {
        return Some(BTreeSet::new());
    };
    let prefix = format!("{}/", layout::AI_DIR);
    let paths: Vec<_> = names.iter().map(|name| format!("{prefix}{name}")).collect();
    let paths: Vec<_> = paths.iter().map(String::as_str).collect();
    let listed = Runner::new(root).entries(&[args, &["--"], &paths].concat()).ok()?;
    Some(
        listed
            .iter()
            .filter_map(|path| Some(path.trim_start().strip_prefix(&prefix)?.to_owned()))
            .collect(),
    )
}
