//! The programs that a command runs, in the terms of a domain's patterns.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use runecho_exec::git::is_repository;
use runecho_exec::git::layout::Branches;

use crate::act::{Act, Invocation};
use crate::mark;
use crate::options::{Options, is_among};
use crate::rules::git::{Git, checks_out_paths};

const CREATES: &str = "-b -B -c -C --create --force-create --orphan";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step {
    /// The program and its arguments. Git's own options are left out.
    pub words: Vec<String>,
    /// A loop or the like may run it any number of times.
    pub is_repeated: bool,
    /// The branches of the repository that it runs in, as the steps before it leave them.
    pub branches: Branches,
}

struct WorkTree {
    branches: Branches,
    /// What `git switch -` goes back to, if this command has left a branch.
    previous: Option<String>,
}

/// A step that runs in no known repository is taken to run in the one at `root`.
pub(crate) fn of(acts: &[Act], root: &Path) -> Vec<Step> {
    let mut trees: HashMap<PathBuf, WorkTree> = HashMap::new();
    let step = |run: &Invocation| {
        let git = Git::parse(run);
        let folder = git.as_ref().map_or_else(|| run.target("."), |git| git.folder.clone());
        let folder = folder.resolved();
        let top = folder.ancestors().find(|it| it.is_absolute() && is_repository(it));
        let tree = trees
            .entry(top.unwrap_or(root).to_owned())
            .or_insert_with_key(|top| WorkTree { branches: Branches::around(top), previous: None });
        let branches = tree.branches.clone();
        let mut words = vec![run.program.clone()];
        if let Some(git) = &git {
            words.push(git.subcommand.to_owned());
            tree.follow(git);
        }
        words.extend_from_slice(git.map_or(&run.args[..], |git| git.args));
        Step { words, is_repeated: run.is_repeated, branches }
    };
    let runs = acts.iter().filter_map(|act| match act {
        Act::Run(run) if !run.is_rehearsal() => Some(run),
        _ => None,
    });
    runs.map(step).collect()
}

impl WorkTree {
    fn follow(&mut self, git: &Git<'_>) {
        if !is_among(git.subcommand, "checkout switch") {
            return;
        }
        let options = Options::parse(git.args, CREATES);
        let defaults = self.branches.defaults();
        // A branch that is not known may be the one that is guarded most.
        let unknown = defaults.first().copied();
        let next = match (options.value(CREATES), &options.operands[..]) {
            (Some(created), _) => Some(created),
            _ if options.has("-d --detach") => None,
            (_, [name]) if options.separator != Some(0) && !options.has("-p --patch") => {
                match *name {
                    "-" | "@{-1}" => self.previous.as_deref().or(unknown),
                    _ if *name == mark::unknown() => unknown,
                    // Git takes a name for a branch before it takes it for a file.
                    _ if defaults.contains(name) => Some(*name),
                    "HEAD" | "@" => return,
                    _ if git.subcommand == "checkout" && checks_out_paths(git, &options) => return,
                    _ if options.has("-t --track") => name.split_once('/').map(|it| it.1),
                    _ => Some(*name),
                }
            }
            _ => return,
        };
        let next = next.map(str::to_owned);
        self.previous = std::mem::replace(&mut self.branches.current, next);
    }
}
