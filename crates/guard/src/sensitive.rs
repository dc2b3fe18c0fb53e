//! Which files are PRIVATE or SECRET, in a project that has domains.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ignore::WalkBuilder;
use runecho_config::DomainSettings;
use runecho_privacy::{Class, Destination};
use runecho_store::Project;
use runecho_store::glob::{NamePattern, PathSet, is_pattern};

use crate::rules::secrets;
use crate::target::Target;

/// Few private files lie deep in a tree that is larger, and a guard has a second.
const MAX_WALKED: usize = 30_000;
const NOT_WALKED: [&str; 4] = [".git", "node_modules", "target", ".venv"];

#[derive(Debug, Clone)]
pub(crate) struct Sensitive {
    roots: [PathBuf; 2],
    private: PathSet,
    /// Where the private folders really are, since `USER/` is a link.
    stores: Vec<PathBuf>,
    /// Where what a tool prints goes.
    pub(crate) model: Destination,
}

/// How a search treats the files below a folder.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sweep<'a> {
    pub skips_ignored: bool,
    pub skips_hidden: bool,
    /// A glob for the names that it reads.
    pub only: Option<&'a str>,
}

impl Sensitive {
    pub(crate) fn new(project: &Project, settings: &DomainSettings) -> Result<Self> {
        let roots = [project.root(), project.main_root()].map(Path::to_owned);
        let folders = settings.private_paths().filter(|path| !is_pattern(path));
        let folders = folders
            .flat_map(|path| roots.iter().map(move |root| root.join(path.trim_start_matches('/'))));
        Ok(Self {
            stores: folders.filter_map(|folder| folder.canonicalize().ok()).collect(),
            private: PathSet::new(settings.private_paths())?,
            model: if settings.model_is_on_device {
                Destination::OnDevice
            } else {
                Destination::Elsewhere
            },
            roots,
        })
    }

    pub(crate) fn class(&self, target: &Target) -> Class {
        if secrets::is_secret(target) {
            Class::Secret
        } else if [target.lexical(), target.resolved()].iter().any(|path| self.is_private(path)) {
            Class::Private
        } else {
            Class::Internal
        }
    }

    /// The most sensitive file that a search of `folder` would read, if any is.
    pub(crate) fn below(&self, folder: &Target, sweep: Sweep<'_>) -> Option<Target> {
        let mut walk = WalkBuilder::new(folder.resolved());
        walk.standard_filters(sweep.skips_ignored).hidden(sweep.skips_hidden);
        walk.filter_entry(|entry| NOT_WALKED.iter().all(|name| entry.file_name() != *name));
        let only = sweep.only.filter(|glob| !glob.starts_with('!'));
        let only = only.map(|glob| NamePattern::new(glob.rsplit('/').next().unwrap_or(glob)));
        let files = walk
            .build()
            .flatten()
            .take(MAX_WALKED)
            .filter(|it| it.file_type().is_some_and(|it| it.is_file()));
        let files = files.filter(|file| {
            only.as_ref().is_none_or(|it| it.matches(&file.file_name().to_string_lossy()))
        });
        let paths = files.map(ignore::DirEntry::into_path);
        let found = paths.filter(|path| secrets::is_env_or_key(path) || self.is_private(path));
        found.map(Target::at).take(100).max_by_key(|file| self.class(file))
    }

    fn is_private(&self, path: &Path) -> bool {
        self.stores.iter().any(|store| path.starts_with(store))
            || self
                .roots
                .iter()
                .filter_map(|root| path.strip_prefix(root).ok())
                .any(|it| self.private.contains(it))
    }
}
