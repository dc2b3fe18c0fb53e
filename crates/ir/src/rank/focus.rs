//! Where the work is, whatever the prompt says. It orders files that match, and adds none that do not.

use std::path::Path;

use runecho_workspace::glob::PathSet;

/// A larger commit is a reformatting or an import, and says nothing about any one file.
const MAX_COMMIT_FILES: usize = 30;

/// The number of commits after which a change counts half.
const HALF_LIFE: f64 = 10.0;

#[derive(Debug, Default)]
pub struct Focus {
    /// The contract's.
    pub scope: PathSet,
    /// An untracked folder ends in `/`.
    pub uncommitted: Vec<String>,
    /// The files of each recent commit, newest first.
    pub commits: Vec<Vec<String>>,
}

impl Focus {
    pub(super) fn has(&self, path: &str) -> bool {
        self.is_in_scope(path) || self.is_uncommitted(path)
    }

    pub(super) fn is_in_scope(&self, path: &str) -> bool {
        !self.scope.is_empty() && self.scope.contains(Path::new(path))
    }

    pub(super) fn is_uncommitted(&self, path: &str) -> bool {
        self.uncommitted.iter().any(|it| it == path || it.ends_with('/') && path.starts_with(it))
    }

    /// Returns how recently `path` has changed: 1 for a file of the last commit, and towards 0 for older
    /// ones.
    pub(super) fn recency(&self, path: &str) -> f64 {
        let newest = self.commits_of(path).next();
        newest.map_or(0.0, |(age, _)| (-(age as f64) / HALF_LIFE).exp2())
    }

    /// The share of `leader`'s commits that also changed `path`. Once may be chance.
    pub(super) fn co_change(&self, leader: &str, path: &str) -> f64 {
        let shared = self.commits_of(leader).filter(|(_, files)| files.iter().any(|it| it == path));
        match shared.count() {
            ..2 => 0.0,
            shared => shared as f64 / self.commits_of(leader).count() as f64,
        }
    }

    fn commits_of(&self, path: &str) -> impl Iterator<Item = (usize, &Vec<String>)> {
        self.commits.iter().enumerate().filter(move |(_, files)| {
            files.len() <= MAX_COMMIT_FILES && files.iter().any(|it| it == path)
        })
    }
}
