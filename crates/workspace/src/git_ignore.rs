//! Which paths git ignores. A file of rules is read only when a path is first held against it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::gitignore::{self, Gitignore, GitignoreBuilder};
use runecho_exec::{Deadline, git};

use crate::regenerated;

pub const FILE_NAME: &str = ".gitignore";

/// The rules that hold in one folder.
#[derive(Clone)]
pub struct IgnoreRules {
    repository: Arc<Repository>,
    /// The innermost file of rules.
    nearest: Option<Arc<RuleFile>>,
}

/// The repository that a folder belongs to or, outside git, the root.
struct Repository {
    top: PathBuf,
    is_git: bool,
    deadline: Deadline,
    /// The repository's own rules and the user's global ones.
    general_rules: OnceLock<Gitignore>,
    /// The files that git tracks, in bytewise order.
    tracked: OnceLock<Vec<String>>,
}

struct RuleFile {
    path: PathBuf,
    rules: OnceLock<Gitignore>,
    outer: Option<Arc<RuleFile>>,
}

impl IgnoreRules {
    /// Returns the rules that `root` inherits from the repository around it.
    pub fn above(root: &Path, deadline: Deadline) -> Self {
        Self::down_to(root, deadline, |_, _| ())
    }

    /// Returns the rules for `root`, which somebody works in even if the repository around it ignores it.
    /// Then it stands alone, like a folder outside git.
    pub fn above_unless_ignored(root: &Path, deadline: Deadline) -> Self {
        let mut is_named = false;
        let rules = Self::down_to(root, deadline, |rules, folder| {
            is_named = is_named || rules.names(folder, true);
        });
        if is_named && !rules.is_tracked_anyway(root) {
            Self::at_top(root, false, deadline)
        } else {
            rules
        }
    }

    /// Returns the rules of a repository whose `top` lies in this one's work tree.
    pub fn of_nested_repository(&self, top: &Path) -> Self {
        Self::at_top(top, true, self.repository.deadline)
    }

    /// Returns these rules and those in `folder`.
    pub fn with_file_in(&self, folder: &Path) -> Self {
        let file = RuleFile {
            path: folder.join(FILE_NAME),
            rules: OnceLock::new(),
            outer: self.nearest.clone(),
        };
        Self { repository: Arc::clone(&self.repository), nearest: Some(Arc::new(file)) }
    }

    /// Returns whether a rule names `path` itself. Outside git, what a tool can make again counts too.
    pub fn names(&self, path: &Path, is_folder: bool) -> bool {
        let files = std::iter::successors(self.nearest.as_deref(), |file| file.outer.as_deref());
        let all = files.map(|file| file.rules.get_or_init(|| Gitignore::new(&file.path).0));
        for rules in all.chain(std::iter::once_with(|| self.repository.general_rules())) {
            let found = rules.matched(path, is_folder);
            if !found.is_none() {
                return found.is_ignore();
            }
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        !self.repository.is_git
            && (regenerated::is_name(&name) || is_folder && regenerated::is_folder(path))
    }

    /// Returns whether git tracks `path`, or something below it, which no rule can undo.
    pub fn is_tracked_anyway(&self, path: &Path) -> bool {
        let Repository { top, is_git, deadline, tracked, .. } = &*self.repository;
        if !is_git {
            return false;
        }
        let Ok(path) = path.strip_prefix(top) else { return false };
        // If git cannot say, the rules hold.
        let tracked = tracked.get_or_init(|| git::tracked(top, *deadline).unwrap_or_default());
        let first_from = |start: &str| tracked.get(tracked.partition_point(|it| **it < *start));
        let (file, folder) = (path.to_string_lossy(), format!("{}/", path.display()));
        first_from(&file).is_some_and(|it| *it == file)
            || first_from(&folder).is_some_and(|it| it.starts_with(&folder))
    }

    /// Gathers the rules from the repository's top down to `root`. `visit` gets each folder below the top,
    /// with the rules that hold for it.
    fn down_to(root: &Path, deadline: Deadline, mut visit: impl FnMut(&Self, &Path)) -> Self {
        let top = git::top_of(root);
        let mut outer = top.unwrap_or(root);
        let mut rules = Self::at_top(outer, top.is_some(), deadline);
        let inner: Vec<_> = root.ancestors().take_while(|folder| *folder != outer).collect();
        for folder in inner.into_iter().rev() {
            rules = rules.with_file_in(outer);
            visit(&rules, folder);
            outer = folder;
        }
        rules
    }

    fn at_top(top: &Path, is_git: bool, deadline: Deadline) -> Self {
        let (general_rules, tracked) = Default::default();
        let repository =
            Repository { top: top.to_owned(), is_git, deadline, general_rules, tracked };
        Self { repository: Arc::new(repository), nearest: None }
    }
}

impl Repository {
    fn general_rules(&self) -> &Gitignore {
        self.general_rules.get_or_init(|| {
            let own = git::layout::git_exclude_file(&self.top);
            let mut builder = GitignoreBuilder::new(&self.top);
            let configured = self.is_git.then(|| git::excludes_file(&self.top, self.deadline));
            let global = configured.flatten().or_else(gitignore::gitconfig_excludes_path);
            for path in global.into_iter().chain(own) {
                builder.add(path);
            }
            builder.build().unwrap_or_else(|_| Gitignore::empty())
        })
    }
}
