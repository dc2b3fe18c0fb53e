//! The process's surroundings, and the environment variables that are RunEcho's own.
//!
//! A host's variables are named only in that host's folder of the `host` crate.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use runecho_exec::Cancellation;

use crate::transcript::Transcript;
use crate::{HostFacts, RootSearch, SessionId, State};

/// The variable that silences every hook when it is `1`.
pub const OFF: &str = "RUNECHO_OFF";
/// An Anthropic API key. With it, a model improves routing and prose.
pub const CLASSIFIER_KEY: &str = "RUNECHO_CLASSIFIER_KEY";
/// Another address for the Messages API. A repository can set it, so it must be loopback.
pub const API_URL: &str = "RUNECHO_API_URL";
/// The project that `ai-mcp-server` serves.
pub const WORKSPACE: &str = "RUNECHO_WORKSPACE";
/// The session that a shell call belongs to, for a host that has no variable of its own for that.
pub const SESSION_ID: &str = "RUNECHO_SESSION_ID";
/// The host that has started a hook or a server, for a host that leaves no mark of its own on them.
pub const HOST: &str = "RUNECHO_HOST";
/// The variable that is `1` for a hook that the host runs from the plugin.
pub const PLUGIN: &str = "RUNECHO_PLUGIN";
/// The process of `ai-pipeline loop drive` that has started the host.
pub const DRIVER_PID: &str = "RUNECHO_DRIVER_PID";
/// Credentials for the user's own collector, as `name=value,name=value`.
pub const OTLP_HEADERS: &str = "RUNECHO_OTLP_HEADERS";
/// The standard name for such credentials. A host may keep it from its hooks.
pub const OTEL_EXPORTER_OTLP_HEADERS: &str = "OTEL_EXPORTER_OTLP_HEADERS";
/// A file of extra certificate authorities, as users of Node.js programs already name it.
pub const NODE_EXTRA_CA_CERTS: &str = "NODE_EXTRA_CA_CERTS";
/// The staging area of the commit in hand, inside a git hook.
pub const GIT_INDEX_FILE: &str = "GIT_INDEX_FILE";
pub const HOME: &str = "HOME";
pub const PATH: &str = "PATH";
pub const TMPDIR: &str = "TMPDIR";
pub const XDG_CONFIG_HOME: &str = "XDG_CONFIG_HOME";

/// What a process knows of its surroundings. It has no `Debug`, since it holds a key.
#[derive(Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct Environment {
    pub variables: Variables,
    pub is_off: bool,
    pub home: Option<PathBuf>,
    /// The working directory. In a hook it is the agent's.
    pub cwd: PathBuf,
    /// The folder of the running binary, where its siblings are.
    pub bin_dir: PathBuf,
    /// The folder of the user's own settings for RunEcho.
    pub user_config_dir: Option<PathBuf>,
    pub has_terminal: bool,
    /// Ends the commands that are run for this caller.
    pub cancellation: Cancellation,
    pub state: State,
    /// Every host that RunEcho supports. The first is the one that this process runs under, or the default.
    pub hosts: Vec<&'static dyn HostFacts>,
    /// The folder in which the host was started, if it says.
    pub host_project_dir: Option<PathBuf>,
    /// The host's process id, by which a killed session is told from a running one.
    pub host_pid: Option<u32>,
    /// The session that has started this process.
    pub session_id: Option<SessionId>,
    /// Whether an agent has started this process, or it works on an agent's behalf.
    pub is_agent_session: bool,
    /// Whether the host says that this process is in its sandbox. Anyone can set that variable.
    pub has_sandbox_marker: bool,
}

/// The environment variables that a process was started with.
#[derive(Clone, Default)]
pub struct Variables(Arc<BTreeMap<OsString, OsString>>);

impl Environment {
    /// Reads what does not depend on a host. The `host` crate fills in the rest.
    pub fn of_process() -> Self {
        let variables = Variables(Arc::new(std::env::vars_os().collect()));
        let executable = runecho_exec::platform::running_program().unwrap_or_default();
        let mut env = Self {
            is_off: variables.is_on(OFF),
            home: variables.path(HOME).or_else(std::env::home_dir),
            cwd: std::env::current_dir().unwrap_or_default(),
            bin_dir: executable.parent().map(Path::to_owned).unwrap_or_default(),
            has_terminal: io::stdin().is_terminal(),
            session_id: variables.parsed(SESSION_ID),
            is_agent_session: variables.text(SESSION_ID).is_some(),
            variables,
            ..Self::default()
        };
        env.user_config_dir = env.xdg_config_home().map(|folder| folder.join("runecho"));
        env
    }

    /// Returns the folder in which programs keep the user's settings.
    pub fn xdg_config_home(&self) -> Option<PathBuf> {
        match self.variables.text(XDG_CONFIG_HOME).map(Path::new) {
            Some(folder) if folder.is_absolute() => Some(folder.to_owned()),
            _ => Some(self.home.as_ref()?.join(".config")),
        }
    }

    /// Returns the folders on PATH, in order.
    pub fn search_path(&self) -> Vec<PathBuf> {
        self.variables.raw(PATH).map_or(Vec::new(), |path| std::env::split_paths(path).collect())
    }

    /// Finds a program on PATH. A relative folder there is skipped, since a repository could fill it.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        let folders = self.search_path().into_iter().filter(|folder| folder.is_absolute());
        folders.map(|folder| folder.join(name)).find(|path| path.is_file())
    }

    /// Returns where PATH has `name`, if that leads to this installation's `binary`.
    pub fn find_own_binary(&self, name: &str, binary: &str) -> Option<PathBuf> {
        let found = self.find_program(name)?;
        if found.canonicalize().ok()? == self.bin_dir.join(binary) { Some(found) } else { None }
    }

    /// Returns whether any host has RunEcho's hooks or its plugin.
    pub fn any_host_has_runecho(&self) -> bool {
        self.hosts.iter().any(|host| host.has_runecho(self))
    }

    /// Returns whether the caller is a person: it has a terminal, and no agent has started it.
    pub fn is_person(&self) -> bool {
        self.has_terminal && !self.is_agent_session
    }

    /// Returns these surroundings for work that is done on an agent's behalf, whoever has started it.
    pub fn for_agent(&self) -> Self {
        Self { is_agent_session: true, ..self.clone() }
    }

    /// Returns whether this process runs inside the host's sandbox, where the per-user state is read-only.
    pub fn is_in_sandbox(&self) -> bool {
        self.has_sandbox_marker && !self.state.is_writable()
    }

    /// Returns the host that this process runs under, or the default one.
    pub fn host(&self) -> Option<&'static dyn HostFacts> {
        self.hosts.first().copied()
    }

    /// Returns the host that wrote the transcript at `path`.
    pub fn host_of_transcript(&self, path: &Path) -> Option<&'static dyn HostFacts> {
        self.hosts.iter().copied().find(|host| host.writes_transcript_at(path))
    }

    /// Returns the transcript at `path`, with the format of the host that wrote it.
    pub fn transcript_at<'a>(&self, path: &'a Path) -> Option<Transcript<'a>> {
        Some(Transcript { path, format: self.host_of_transcript(path)?.transcript_format() })
    }

    /// Returns `path` with the home folder for a leading `~`, as a host's tools read it.
    pub fn with_home(&self, path: &str) -> PathBuf {
        match (&self.home, Path::new(path).strip_prefix("~")) {
            (Some(home), Ok(rest)) => home.join(rest),
            _ => path.into(),
        }
    }

    pub(crate) fn root_search(&self) -> RootSearch<'_> {
        let start = self.host_project_dir.as_deref().unwrap_or(&self.cwd);
        RootSearch { start, cwd: &self.cwd, home: self.home.as_deref() }
    }
}

impl Variables {
    /// Returns a variable's text, unless it is unset or empty.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.raw(name)?.to_str().filter(|value| !value.is_empty())
    }

    /// Returns a variable as an absolute path.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        std::path::absolute(self.raw(name)?).ok()
    }

    /// Returns a variable's value, if it is a valid `T`.
    pub fn parsed<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.text(name)?.parse().ok()
    }

    /// Returns whether a variable that is a switch is on.
    pub fn is_on(&self, name: &str) -> bool {
        self.text(name).is_some_and(is_on)
    }

    /// Sets or removes a variable in this copy, and not in the process.
    pub fn set(&mut self, name: &str, value: Option<OsString>) {
        let variables = Arc::make_mut(&mut self.0);
        match value {
            Some(value) => variables.insert(name.into(), value),
            None => variables.remove(std::ffi::OsStr::new(name)),
        };
    }

    fn raw(&self, name: &str) -> Option<&OsString> {
        self.0.get(std::ffi::OsStr::new(name))
    }
}

/// Returns whether `value` turns a switch on.
pub fn is_on(value: &str) -> bool {
    !["", "0", "false", "no"].iter().any(|off| value.eq_ignore_ascii_case(off))
}
