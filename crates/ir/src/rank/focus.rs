//! Where the work is, whatever the prompt says.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use runecho_workspace::glob::PathSet;

use super::History;

#[derive(Debug, Default)]
pub struct Focus {
    /// The contract's scope.
    pub scope: PathSet,
    /// The paths that differ from the last commit. An untracked folder ends in `/`.
    pub uncommitted: HashSet<String>,
    /// The files that the last session on this branch changed.
    pub handed_over: HashSet<String>,
    pub history: History,
    /// The user's home folder, where a plan may be.
    pub home: Option<PathBuf>,
}

impl Focus {
    /// Returns whether `path` is part of the change that is under way.
    pub(super) fn is_at_hand(&self, path: &str) -> bool {
        self.is_uncommitted(path) || self.history.of(path).is_some_and(|past| past.is_on_branch)
    }

    pub(super) fn is_in_scope(&self, path: &str) -> bool {
        !self.scope.is_empty() && self.scope.contains(Path::new(path))
    }

    pub(super) fn is_uncommitted(&self, path: &str) -> bool {
        let mut folders = path.match_indices('/').map(|(slash, _)| &path[..=slash]);
        self.uncommitted.contains(path) || folders.any(|it| self.uncommitted.contains(it))
    }
}
