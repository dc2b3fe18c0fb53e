//! The folders that a command's targets are measured against.

use std::path::{Path, PathBuf};

use anyhow::Result;
use runecho_workspace::config::{DomainSettings, Environment};
use runecho_workspace::{Project, SessionId};

use crate::sensitive::Sensitive;
use crate::target::Target;

const SYSTEM_TEMP: [&str; 5] = ["/tmp", "/var/tmp", "/dev/shm", "/private/tmp", "/private/var/tmp"];

#[derive(Debug, Clone)]
pub struct Surroundings {
    pub(crate) cwd: PathBuf,
    pub(crate) project: Option<Project>,
    pub(crate) home: Option<PathBuf>,
    /// Where `mktemp` puts things.
    pub(crate) temp: PathBuf,
    pub(crate) host_config: Option<PathBuf>,
    pub(crate) user_settings: Option<PathBuf>,
    pub(crate) bin_dir: PathBuf,
    /// Only where domains are on.
    pub(crate) sensitive: Option<Sensitive>,
    /// It may have a scope lock of its own.
    pub(crate) session: Option<SessionId>,
}

impl Surroundings {
    /// It fails if one of the globs for private files in `domains` is not valid.
    pub fn new(
        env: &Environment,
        project: Option<&Project>,
        cwd: &Path,
        domains: &DomainSettings,
    ) -> Result<Self> {
        let around = Self {
            cwd: cwd.to_owned(),
            project: project.cloned(),
            home: env.home.clone(),
            temp: env.temp_dir.clone().unwrap_or_else(|| SYSTEM_TEMP[0].into()),
            host_config: env.host_config_dir.clone(),
            user_settings: env.user_config_dir.clone(),
            bin_dir: env.bin_dir.clone(),
            sensitive: None,
            session: env.session_id.clone(),
        };
        around.with_domains(domains)
    }

    /// With the project's private files, if it has domains.
    pub(crate) fn with_domains(self, settings: &DomainSettings) -> Result<Self> {
        let project = self.project.as_ref().filter(|_| settings.enabled);
        Ok(Self { sensitive: project.map(|it| Sensitive::new(it, settings)).transpose()?, ..self })
    }

    pub(crate) fn root(&self) -> Option<&Path> {
        self.project.as_ref().map(Project::root)
    }

    /// The home folder as it is named and as it is on disk.
    pub(crate) fn homes(&self) -> impl Iterator<Item = PathBuf> {
        self.home.iter().flat_map(|home| both_names(home))
    }

    /// Whether `path` is beneath a temporary folder. A project or home that lives there is not
    /// temporary, and nor is the folder that it is kept in.
    pub(crate) fn is_temporary(&self, path: &Path) -> bool {
        let kept: Vec<_> = self.homes().chain(self.root().map(Path::to_owned)).collect();
        let own = both_names(&self.temp)
            .into_iter()
            .filter(|temp| !kept.contains(temp) && temp.parent().is_some());
        SYSTEM_TEMP.into_iter().map(PathBuf::from).chain(own).any(|temp| {
            let top = |path: &Path| {
                Some(path.strip_prefix(&temp).ok()?.iter().next()?.to_string_lossy().into_owned())
            };
            top(path).is_some_and(|name| {
                !kept
                    .iter()
                    .filter_map(|kept| top(kept))
                    .any(|kept| runecho_workspace::glob::NamePattern::new(&name).matches(&kept))
            })
        })
    }
}

pub(crate) fn both_names(path: &Path) -> [PathBuf; 2] {
    [path.to_owned(), Target::at(path.to_owned()).resolved()]
}
