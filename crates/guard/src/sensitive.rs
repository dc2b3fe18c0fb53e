//! Which files are PRIVATE or SECRET, in a project that has domains.

use std::path::{Path, PathBuf};

use anyhow::Result;
use runecho_privacy::{Class, Destination};
use runecho_workspace::config::DomainSettings;
use runecho_workspace::glob::{PathSet, is_pattern};
use runecho_workspace::secret_files::is_env_or_key;
use runecho_workspace::spelling::comparable;
use runecho_workspace::{Project, layout};

use crate::rules::secrets;
use crate::sweep::Sweep;
use crate::target::Target;

#[derive(Debug, Clone)]
pub(crate) struct Sensitive {
    /// The roots of the work tree and of the main checkout. Like the stores, they are in comparable form.
    roots: [PathBuf; 2],
    private: PathSet,
    /// The real places of the private folders, since `USER/` is a link.
    stores: Vec<PathBuf>,
    /// The place of the model, to which all that a tool prints goes.
    pub(crate) model: Destination,
}

impl Sensitive {
    pub(crate) fn new(project: &Project, settings: &DomainSettings) -> Result<Self> {
        let roots = [project.root(), project.main_root()].map(Path::to_owned);
        let folders = settings.private_paths().filter(|path| !is_pattern(path));
        let folders = folders
            .flat_map(|path| roots.iter().map(move |root| root.join(path.trim_start_matches('/'))));
        Ok(Self {
            stores: folders
                .filter_map(|folder| Some(comparable(&folder.canonicalize().ok()?)))
                .collect(),
            private: settings.private_set()?,
            model: if settings.model_is_on_device {
                Destination::OnDevice
            } else {
                Destination::Elsewhere
            },
            roots: roots.each_ref().map(|root| comparable(root)),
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

    /// The most sensitive file that a search of `folder` from `cwd` would read, if any is.
    pub(crate) fn below(&self, folder: &Target, cwd: &Target, sweep: &Sweep) -> Option<Target> {
        let (folder, cwd) = (folder.resolved(), cwd.resolved());
        let paths = sweep.files(&folder, &cwd);
        let found = paths.filter(|path| is_env_or_key(path) || self.is_private(path));
        found.map(Target::at).take(100).max_by_key(|file| self.class(file))
    }

    fn is_private(&self, path: &Path) -> bool {
        let path = comparable(path);
        // The lasting copy, and the stand-in during a stash, have such a folder outside the work tree.
        let private_folder = Path::new(layout::AI_DIR).join(layout::PRIVATE);
        path.ancestors().any(|folder| folder.ends_with(&private_folder))
            || self.stores.iter().any(|store| path.starts_with(store))
            || self
                .roots
                .iter()
                .filter_map(|root| path.strip_prefix(root).ok())
                .any(|it| self.private.contains(it))
    }
}
