//! The folders that a command's targets are measured against.

use std::path::{Path, PathBuf};

use anyhow::Result;
use runecho_workspace::glob::NamePattern;
use runecho_workspace::spelling::{self, comparable, folded, without_private};
use runecho_workspace::{HostProfile, Project, SessionId, State, Workspace, env};

use crate::sensitive::Sensitive;
use crate::target::Target;

const SYSTEM_TEMP: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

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
        // A host may also be installed under a name with its major version.
        let name = program.trim_end_matches(|it: char| it.is_ascii_digit());
        self.hosts.iter().map(|host| host.profile).find(|profile| profile.name == name)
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
        let path = without_private(path);
        let kept = self.homes().chain(self.root().map(Path::to_owned));
        let kept: Vec<_> = kept.map(|folder| comparable(&folder)).collect();
        let own = both_names(&self.temp)
            .map(|temp| without_private(&temp))
            .into_iter()
            .filter(|temp| !kept.contains(&comparable(temp)) && temp.parent().is_some());
        let system = SYSTEM_TEMP.into_iter().map(PathBuf::from).chain(macos_user_temp(&path));
        system.chain(own).any(|temp| {
            let Some(name) = first_name_below(&temp, &path) else { return false };
            let (pattern, temp) = (NamePattern::new(&name), comparable(&temp));
            !kept.iter().filter_map(|it| first_name_below(&temp, it)).any(|it| pattern.matches(&it))
        })
    }

    /// Returns the part of `path` below the project's root, however it spells the root.
    pub(crate) fn below_root<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        spelling::below(self.root()?, path)
    }
}

/// Returns the folder `/var/folders/*/*/T` that `path` is in. macOS makes one for each user, and some
/// programs use it whatever `TMPDIR` says.
fn macos_user_temp(path: &Path) -> Option<PathBuf> {
    let is_user_temp = |folder: &&Path| {
        folder.ends_with("T") && folder.ancestors().nth(3) == Some(Path::new("/var/folders"))
    };
    path.ancestors().find(is_user_temp).map(Path::to_owned)
}

/// Returns the name of the entry of `folder` that `path` is in, in lower case.
fn first_name_below(folder: &Path, path: &Path) -> Option<String> {
    Some(folded(&path.strip_prefix(folder).ok()?.iter().next()?.to_string_lossy()))
}

pub(crate) fn both_names(path: &Path) -> [PathBuf; 2] {
    [path.to_owned(), Target::at(path.to_owned()).resolved()]
}
