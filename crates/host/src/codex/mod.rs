//! Codex.

mod call;
mod config;
pub(crate) mod install;
mod models;
mod reply;
mod rollout;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use runecho_workspace::limit::Limit;
use runecho_workspace::transcript::TranscriptFormat;
use runecho_workspace::{Environment, HostFacts, HostProfile, LeanSupport, SessionId};

use self::config::Config;
use crate::doctor::Check;
use crate::install::{Extras, Plan};
use crate::{Hook, HookCall, Host, hook_json};

/// The variable that moves the host's folder.
const HOME: &str = "CODEX_HOME";
/// The thread that a shell call belongs to. Hooks and MCP servers get no variable from the host.
const THREAD_ID: &str = "CODEX_THREAD_ID";
/// The user's session, which for a subagent's shell call is not its thread.
const SESSION_ID: &str = "CODEX_SESSION_ID";
/// The host's process id, as the wrapper passes it on.
const PID: &str = "RUNECHO_CODEX_PID";
/// The session's folder, in which the wrapper is started. A payload names the folder of its command.
const FOLDER: &str = "RUNECHO_CODEX_FOLDER";

static PROFILE: HostProfile = HostProfile {
    name: "codex",
    title: "Codex",
    unguarded_arguments: &[
        "--dangerously-bypass-approvals-and-sandbox",
        "--yolo",
        "danger-full-access",
        "features.hooks=false",
    ],
    unguarded_commands: &[],
    project_folder: ".codex",
    config_dir_variable: Some(HOME),
    protected_in_folder: &["config.toml", "hooks", "hooks.json", "plugins", "rules"],
    guard_switches: None,
    protected_files: &[],
    managed_folders: &["/etc/codex"],
    note_folders: &["memories"],
    project_rules: &[".codex/config.toml", ".codex/hooks.json", ".codex/rules"],
    instruction_files: &["agents.override"],
    other_loop_markers: &[],
    reports_end_late: true,
    has_unseen_input: true,
    has_sandbox: true,
    lean_support: LeanSupport::Threshold,
    has_personas: false,
    max_context_bytes: 10_000,
};

/// The host Codex.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Codex;

impl HostFacts for Codex {
    fn profile(&self) -> &'static HostProfile {
        &PROFILE
    }

    fn is_parent(&self, env: &Environment) -> bool {
        env.variables.text(THREAD_ID).is_some()
    }

    /// What another host has left in the environment does not count under this one.
    fn read_variables(&self, env: &mut Environment) {
        if env.host().is_none_or(|host| host.profile().name != PROFILE.name) {
            return;
        }
        env.session_id = env.variables.parsed(SESSION_ID).or(env.variables.parsed(THREAD_ID));
        env.host_pid = env.variables.parsed(PID);
        env.host_project_dir = env.variables.path(FOLDER);
        // Nothing marks every kind of sandbox, so a shell call that cannot write the state is in one.
        env.has_sandbox_marker = self.is_parent(env);
    }

    fn is_installed(&self, env: &Environment) -> bool {
        install::is_installed(env)
    }

    fn has_plugin(&self, env: &Environment) -> bool {
        Config::read(env).has_plugin()
    }

    fn config_dir(&self, env: &Environment) -> Option<PathBuf> {
        home(env).ok()
    }

    fn transcript_format(&self) -> &'static dyn TranscriptFormat {
        &rollout::Format
    }

    fn writes_transcript_at(&self, path: &Path) -> bool {
        rollout::thread_of(path).is_some()
    }

    fn find_transcript(&self, env: &Environment, session: &SessionId) -> Option<PathBuf> {
        rollout::find(&home(env).ok()?, session.as_str())
    }

    fn all_transcripts(&self, env: &Environment) -> Vec<Result<(SessionId, PathBuf)>> {
        home(env).map_or(Vec::new(), |home| rollout::all(&home))
    }

    fn recorded_limits(&self, env: &Environment, transcript: Option<&Path>) -> Option<Vec<Limit>> {
        let path = transcript.map(Path::to_owned).or_else(|| rollout::newest(&home(env).ok()?))?;
        rollout::Tail::of(&path).limits()
    }

    /// The sandbox is on unless the user turns it off. A shell call has the rights that the host gave it.
    fn is_sandbox_configured(&self, env: &Environment, _: &Path) -> bool {
        !self.is_parent(env) && !Config::read(env).has_sandbox_off()
    }
}

impl Host for Codex {
    fn read_call(&self, hook: Hook, payload: &[u8]) -> Result<Box<dyn HookCall>> {
        Ok(Box::new(call::Call::parse(hook, payload)?))
    }

    fn unreadable_call(&self, hook: Hook) -> Box<dyn HookCall> {
        Box::new(call::Call::without_payload(hook))
    }

    fn reply_while_off(&self, notice: Option<&str>) -> String {
        hook_json::reply_with_notice(notice)
    }

    fn runs_installed_hook(&self, env: &Environment, hook: Hook) -> bool {
        install::is_trusted(env, hook)
    }

    fn skills_home(&self, env: &Environment) -> Result<PathBuf> {
        home(env)
    }

    fn plan_install(&self, env: &Environment, _: Extras, plan: &mut Plan) -> Result<()> {
        install::plan_install(env, plan)
    }

    fn plan_uninstall(&self, env: &Environment, plan: &mut Plan) -> Result<()> {
        install::plan_uninstall(env, plan)
    }

    fn examine(&self, env: &Environment) -> Result<Vec<Check>> {
        install::examine(env)
    }
}

/// Returns the host's folder.
fn home(env: &Environment) -> Result<PathBuf> {
    let usual = || Some(env.home.as_ref()?.join(PROFILE.project_folder));
    let folder = env.variables.path(HOME).or_else(usual);
    folder.with_context(|| format!("there is no home folder; set HOME or {HOME}"))
}
