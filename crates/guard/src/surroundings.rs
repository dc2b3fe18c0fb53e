//! The folders that a command's targets are measured against.

use std::path::{Path, PathBuf};

use anyhow::Result;
use runecho_workspace::{HostProfile, Project, SessionId, State, Workspace, env};

use crate::sensitive::Sensitive;
use crate::target::Target;

const SYSTEM_TEMP: [&str; 5] = ["/tmp", "/var/tmp", "/dev/shm", "/private/tmp", "/private/var/tmp"];

/// The places that matter to a guard's rules.
#[derive(Debug)]
pub(crate) struct Surroundings {
    pub(crate) cwd: PathBuf,
    pub(crate) project: Option<Project>,
    pub(crate) home: Option<PathBuf>,
    /// The folder in which `mktemp` puts things.
    pub(crate) temp: PathBuf,
    /// Every host, since an agent in one can reach another's files.
    pub(crate) hosts: Vec<KnownHost>,
    pub(crate) state: State,
    pub(crate) user_settings: Option<PathBuf>,
    pub(crate) bin_dir: PathBuf,
    /// The project's private files, if it has domains.
    pub(crate) sensitive: Option<Sensitive>,
    /// The session that has started this process. It may have a scope lock of its own.
    pub(crate) session: Option<SessionId>,
}

/// A host, with its configuration folder on this machine.
#[derive(Debug)]
pub(crate) struct KnownHost {
    pub(crate) profile: &'static HostProfile,
    pub(crate) config_dir: Option<PathBuf>,
}

impl Surroundings {
    /// Gathers the places around `cwd`. It fails if a glob for private files is not valid.
    pub(crate) fn new(workspace: &Workspace, cwd: &Path) -> Result<Self> {
        let (env, domains) = (workspace.env(), &workspace.settings().domains);
        let project = workspace.project().if_any();
        let sensitive = match project {
            Some(project) if domains.enabled => Some(Sensitive::new(project, domains)?),
            _ => None,
        };
        let hosts = env
            .hosts
            .iter()
            .map(|host| KnownHost { profile: host.profile(), config_dir: host.config_dir(env) });
        Ok(Self {
            cwd: cwd.to_owned(),
            project: project.cloned(),
            home: env.home.clone(),
            temp: env.variables.path(env::TMPDIR).unwrap_or_else(|| SYSTEM_TEMP[0].into()),
            hosts: hosts.collect(),
            state: workspace.state().clone(),
            user_settings: env.user_config_dir.clone(),
            bin_dir: env.bin_dir.clone(),
            sensitive,
            session: env.session_id.clone(),
        })
    }

    /// Returns the profile of the host whose program is called `program`.
    pub(crate) fn host_named(&self, program: &str) -> Option<&'static HostProfile> {
        self.hosts.iter().map(|host| host.profile).find(|profile| profile.name == program)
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
