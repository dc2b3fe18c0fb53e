//! Claude Code's environment variables.

/// The configuration folder.
pub(crate) const CONFIG_DIR: &str = "CLAUDE_CONFIG_DIR";
/// The folder in which the host was started. Hooks get it, and shell calls do not.
pub(crate) const PROJECT_DIR: &str = "CLAUDE_PROJECT_DIR";
/// The session that a hook or a shell call belongs to.
pub(crate) const SESSION_ID: &str = "CLAUDE_CODE_SESSION_ID";
/// Another name for the session's variable, which scripts may set.
pub(crate) const SCRIPTS_SESSION_ID: &str = "CLAUDE_SESSION_ID";
/// The mark on everything that the host starts.
pub(crate) const MARK: &str = "CLAUDECODE";
/// How the host was started. It begins with `sdk` under `-p`.
pub(crate) const ENTRY_POINT: &str = "CLAUDE_CODE_ENTRYPOINT";
/// The host's process id.
pub(crate) const PID: &str = "CLAUDE_PID";
/// A script whose exports reach the agent's shell calls. Only a session's start gets it.
pub(crate) const ENV_FILE: &str = "CLAUDE_ENV_FILE";
/// The mark on the commands that the host runs inside its sandbox.
pub(crate) const SANDBOX_MARK: &str = "SANDBOX_RUNTIME";
/// The model of a subagent for which neither the call nor its definition names one.
pub(crate) const SUBAGENT_MODEL: &str = "CLAUDE_CODE_SUBAGENT_MODEL";
/// A smaller window at which the host compacts.
pub(crate) const COMPACT_WINDOW: &str = "CLAUDE_CODE_AUTO_COMPACT_WINDOW";
/// The lifetime of the main thread's prompt cache.
pub(crate) const CACHE_LIFETIME: &str = "CLAUDE_CODE_PROMPT_CACHE_TTL";
/// The switch that keeps the prompt cache at five minutes, whatever else is set.
pub(crate) const FORCE_SHORT_CACHE: &str = "FORCE_PROMPT_CACHING_5M";
/// The percentage of the window at which the host compacts.
pub(crate) const COMPACT_PERCENT: &str = "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE";
/// The switch that keeps the host from compacting by itself.
pub(crate) const NO_AUTO_COMPACT: &str = "DISABLE_AUTO_COMPACT";
/// The model that the host means by `haiku`, if not the newest.
pub(crate) const HAIKU_MODEL: &str = "ANTHROPIC_DEFAULT_HAIKU_MODEL";
/// The model that the host means by `sonnet`, if not the newest.
pub(crate) const SONNET_MODEL: &str = "ANTHROPIC_DEFAULT_SONNET_MODEL";
/// The host's key, which a profile sets. RunEcho's own calls never use it.
pub(crate) const API_KEY: &str = "ANTHROPIC_API_KEY";
/// The host's gateway, which a profile sets. RunEcho's own calls never use it.
pub(crate) const BASE_URL: &str = "ANTHROPIC_BASE_URL";
