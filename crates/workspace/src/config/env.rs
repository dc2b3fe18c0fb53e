//! Every environment variable that RunEcho reads.

use std::env;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use runecho_exec::Cancellation;

use crate::{Project, RootSearch, SessionId, UserState};

/// `1` silences every hook.
pub const OFF: &str = "RUNECHO_OFF";
/// An Anthropic API key. With it, a model improves routing and prose.
pub const CLASSIFIER_KEY: &str = "RUNECHO_CLASSIFIER_KEY";
/// Another address for the Messages API. A repository can set it, so it must be loopback.
pub const API_URL: &str = "RUNECHO_API_URL";

/// The project that `ai-mcp-server` serves.
pub const WORKSPACE: &str = "RUNECHO_WORKSPACE";
/// The session of an opencode shell call. The plugin sets it.
pub const SESSION_ID: &str = "RUNECHO_SESSION_ID";
/// The process of `ai-pipeline loop drive` that has started opencode.
pub const DRIVER_PID: &str = "RUNECHO_DRIVER_PID";
/// Set for everything that opencode starts.
pub const OPENCODE: &str = "OPENCODE";

/// Claude Code's configuration folder.
pub const CLAUDE_CONFIG_DIR: &str = "CLAUDE_CONFIG_DIR";
/// Where Claude Code was started. Hooks get it; Bash calls do not.
pub const CLAUDE_PROJECT_DIR: &str = "CLAUDE_PROJECT_DIR";
/// The session that a hook or Bash call belongs to.
pub const CLAUDE_CODE_SESSION_ID: &str = "CLAUDE_CODE_SESSION_ID";
/// The Go release's name for the same.
pub const CLAUDE_SESSION_ID: &str = "CLAUDE_SESSION_ID";
/// Set for everything that Claude Code starts.
pub const CLAUDECODE: &str = "CLAUDECODE";
/// The host's process id, by which a killed session is told from a running one.
pub const CLAUDE_PID: &str = "CLAUDE_PID";
/// At session start, a script whose exports reach the agent's Bash calls.
pub const CLAUDE_ENV_FILE: &str = "CLAUDE_ENV_FILE";

/// Set for the commands that Claude Code runs inside its sandbox.
pub const SANDBOX_RUNTIME: &str = "SANDBOX_RUNTIME";
/// What other agents set for their commands, some of which they run on a pseudo-terminal.
pub const OTHER_AGENTS: [&str; 5] =
    ["AI_AGENT", "CODEX_SANDBOX", "CODEX_THREAD_ID", "CURSOR_AGENT", "GEMINI_CLI"];

/// The model of a subagent for which neither the call nor its definition names one.
pub const CLAUDE_CODE_SUBAGENT_MODEL: &str = "CLAUDE_CODE_SUBAGENT_MODEL";
/// Where the host compacts: a smaller window, a percentage of it, or not by itself at all.
pub const CLAUDE_CODE_AUTO_COMPACT_WINDOW: &str = "CLAUDE_CODE_AUTO_COMPACT_WINDOW";
pub const CLAUDE_AUTOCOMPACT_PCT_OVERRIDE: &str = "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE";
pub const DISABLE_AUTO_COMPACT: &str = "DISABLE_AUTO_COMPACT";
/// What the host means by `haiku` and `sonnet`, if not the newest.
pub const ANTHROPIC_DEFAULT_HAIKU_MODEL: &str = "ANTHROPIC_DEFAULT_HAIKU_MODEL";
pub const ANTHROPIC_DEFAULT_SONNET_MODEL: &str = "ANTHROPIC_DEFAULT_SONNET_MODEL";
/// A profile sets these two for the host. RunEcho's own calls never use them.
pub const ANTHROPIC_API_KEY: &str = "ANTHROPIC_API_KEY";
pub const ANTHROPIC_BASE_URL: &str = "ANTHROPIC_BASE_URL";
/// In a git hook, the staging area of the commit in hand.
pub const GIT_INDEX_FILE: &str = "GIT_INDEX_FILE";
pub const HOME: &str = "HOME";
pub const PATH: &str = "PATH";
pub const TMPDIR: &str = "TMPDIR";
pub const XDG_CONFIG_HOME: &str = "XDG_CONFIG_HOME";
/// Extra certificate authorities, as Claude Code's users already name them.
pub const NODE_EXTRA_CA_CERTS: &str = "NODE_EXTRA_CA_CERTS";
/// Credentials for the user's own collector, as `name=value,name=value`.
pub const OTLP_HEADERS: &str = "RUNECHO_OTLP_HEADERS";
/// The standard name for the same, which Claude Code keeps from its hooks.
pub const OTEL_EXPORTER_OTLP_HEADERS: &str = "OTEL_EXPORTER_OTLP_HEADERS";

/// What a process knows of its surroundings. It has no `Debug`, since it holds a key.
#[derive(Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct Environment {
    pub is_off: bool,
    pub classifier_key: Option<String>,
    pub api_url: Option<String>,
    pub extra_ca_certs: Option<PathBuf>,

    pub otlp_headers: Option<String>,
    pub otel_headers: Option<String>,
    pub home: Option<PathBuf>,
    pub temp_dir: Option<PathBuf>,
    pub cwd: PathBuf,
    pub workspace: Option<PathBuf>,
    pub git_index_file: Option<PathBuf>,
    pub search_path: Vec<PathBuf>,
    /// The folder of the running binary, where its siblings are.
    pub bin_dir: PathBuf,
    pub user_config_dir: Option<PathBuf>,

    pub opencode_config_dir: Option<PathBuf>,
    pub driver_pid: Option<u32>,
    pub host_config_dir: Option<PathBuf>,
    /// `.claude.json`, which is beside the configuration folder unless that was named.
    pub host_state_file: Option<PathBuf>,
    pub host_project_dir: Option<PathBuf>,
    pub host_env_file: Option<PathBuf>,
    pub host_pid: Option<u32>,
    pub host_subagent_model: Option<String>,
    pub host_compaction: CompactionPoint,
    pub host_haiku_model: Option<String>,
    pub host_sonnet_model: Option<String>,
    pub session_id: Option<SessionId>,
    pub is_agent_session: bool,
    pub is_opencode: bool,
    pub has_terminal: bool,
    /// Anyone can set the variable, so it is no proof of being confined.
    pub has_sandbox_marker: bool,
    /// Ends the commands that are run for this caller.
    pub cancellation: Cancellation,
}

/// What the user has told the host about compacting.
#[derive(Debug, Clone, Copy, Default)]
pub struct CompactionPoint {
    pub window: Option<u64>,
    pub percent: Option<f64>,
    pub is_disabled: bool,
}

impl Environment {
    pub fn capture() -> Self {
        let text = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let path = |name| std::path::absolute(env::var_os(name)?).ok();
        let home = path(HOME).or_else(env::home_dir);
        let in_home = |name: &str| Some(home.as_ref()?.join(name));
        let xdg = env::var_os(XDG_CONFIG_HOME).map(PathBuf::from).filter(|dir| dir.is_absolute());
        let xdg = xdg.or_else(|| in_home(".config"));
        let session_id =
            [SESSION_ID, CLAUDE_CODE_SESSION_ID, CLAUDE_SESSION_ID].into_iter().find_map(text);
        let executable = env::current_exe().unwrap_or_default();
        Self {
            is_off: text(OFF).is_some_and(|value| is_on(&value)),
            classifier_key: text(CLASSIFIER_KEY),
            api_url: text(API_URL),
            extra_ca_certs: path(NODE_EXTRA_CA_CERTS),
            otlp_headers: text(OTLP_HEADERS),
            otel_headers: text(OTEL_EXPORTER_OTLP_HEADERS),
            temp_dir: path(TMPDIR),
            workspace: path(WORKSPACE),
            git_index_file: path(GIT_INDEX_FILE),
            cwd: env::current_dir().unwrap_or_default(),
            search_path: env::split_paths(&env::var_os(PATH).unwrap_or_default()).collect(),
            bin_dir: executable.parent().map(Path::to_owned).unwrap_or_default(),
            user_config_dir: xdg.as_ref().map(|dir| dir.join("runecho")),
            opencode_config_dir: xdg.map(|dir| dir.join("opencode")),
            driver_pid: text(DRIVER_PID).and_then(|pid| pid.parse().ok()),
            host_config_dir: None,
            host_state_file: None,
            host_project_dir: path(CLAUDE_PROJECT_DIR),
            host_env_file: path(CLAUDE_ENV_FILE),
            host_pid: text(CLAUDE_PID).and_then(|pid| pid.parse().ok()),
            host_subagent_model: text(CLAUDE_CODE_SUBAGENT_MODEL),
            host_compaction: CompactionPoint {
                window: text(CLAUDE_CODE_AUTO_COMPACT_WINDOW).and_then(|it| it.parse().ok()),
                percent: text(CLAUDE_AUTOCOMPACT_PCT_OVERRIDE).and_then(|it| it.parse().ok()),
                is_disabled: text(DISABLE_AUTO_COMPACT).is_some_and(|it| is_on(&it)),
            },
            host_haiku_model: text(ANTHROPIC_DEFAULT_HAIKU_MODEL),
            host_sonnet_model: text(ANTHROPIC_DEFAULT_SONNET_MODEL),
            session_id: session_id.and_then(|id| id.parse().ok()),
            is_agent_session: [CLAUDECODE, CLAUDE_CODE_SESSION_ID, OPENCODE, SESSION_ID]
                .into_iter()
                .chain(OTHER_AGENTS)
                .any(|name| text(name).is_some()),
            // One host may have been started from the other.
            is_opencode: text(OPENCODE).is_some()
                && text(CLAUDECODE).or_else(|| text(CLAUDE_CODE_SESSION_ID)).is_none(),
            has_terminal: io::stdin().is_terminal(),
            has_sandbox_marker: text(SANDBOX_RUNTIME).is_some(),
            cancellation: Cancellation::default(),
            home,
        }
        .with_host_config(path(CLAUDE_CONFIG_DIR).as_deref())
    }

    /// Whether the caller is a person: it has a terminal, and no agent has started it.
    pub fn is_person(&self) -> bool {
        self.has_terminal && !self.is_agent_session
    }

    /// The same surroundings for work that is done on an agent's behalf, whoever has started it.
    pub fn for_agent(&self) -> Self {
        Self { is_agent_session: true, ..self.clone() }
    }

    /// Whether this process runs inside the host's sandbox, where the per-user state is read-only.
    pub fn is_in_sandbox(&self) -> bool {
        self.has_sandbox_marker && self.user_state().is_ok_and(|user| !user.is_writable())
    }

    pub fn host_config_dir(&self) -> Result<&Path> {
        let dir = self.host_config_dir.as_deref();
        dir.with_context(|| format!("there is no home folder; set {HOME} or {CLAUDE_CONFIG_DIR}"))
    }

    /// The same surroundings with the host's configuration in `dir`, or else in its usual place.
    pub fn with_host_config(&self, dir: Option<&Path>) -> Self {
        let dir = dir.map(Path::to_owned);
        Self {
            host_state_file: dir.clone().or(self.home.clone()).map(|dir| dir.join(".claude.json")),
            host_config_dir: dir.or_else(|| Some(self.home.as_ref()?.join(".claude"))),
            ..self.clone()
        }
    }

    /// `path` with the home folder for a leading `~`, as a host's tools read it.
    pub fn with_home(&self, path: &str) -> PathBuf {
        let rest = Path::new(path).strip_prefix("~").ok();
        self.home.as_ref().zip(rest).map_or_else(|| path.into(), |(home, rest)| home.join(rest))
    }

    pub fn user_state(&self) -> Result<UserState> {
        self.host_config_dir().map(UserState::in_host_config)
    }

    /// Where to look for the project of an agent or person who is in `cwd`.
    pub fn root_search<'a>(&'a self, cwd: &'a Path) -> RootSearch<'a> {
        let start = self.host_project_dir.as_deref().unwrap_or(cwd);
        RootSearch { start, cwd, home: self.home.as_deref() }
    }

    /// The project of a command: `root` as given, or else the one around the working directory.
    pub fn project(&self, root: Option<&Path>) -> Result<Project> {
        root.map_or_else(|| Project::find_or_start(self.root_search(&self.cwd)), Project::at)
    }
}

/// How a switch in the environment is read.
pub fn is_on(value: &str) -> bool {
    !["", "0", "false", "no"].iter().any(|off| value.eq_ignore_ascii_case(off))
}
