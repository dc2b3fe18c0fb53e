//! Claude Code.

mod activity;
mod agents;
mod call;
mod compaction;
mod headless;
pub(crate) mod install;
mod lean_module;
mod metering;
mod module;
pub mod profiles;
pub(crate) mod registration;
mod reply;
mod settings;
pub mod status_line;
mod transcripts;
pub(crate) mod variables;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use runecho_model::Tier;
use runecho_session::headless::Launcher;
use runecho_workspace::transcript::TranscriptFormat;
use runecho_workspace::{
    Environment, HostFacts, HostProfile, LeanSupport, Project, SessionId, Workspace, env, file,
};

pub use self::install::set_up_domains;
#[cfg(test)]
pub(crate) use self::install::{LEAN_MODULE, MODULE};
use crate::doctor::{Check, OffSwitch};
use crate::install::{Extras, Plan};
use crate::{Hook, HookCall, Host, hook_json, plugin};

/// How the host's own messages start when they come by the way of a prompt.
const BACKGROUND_RESULT: &str = "<task-notification>";

static PROFILE: HostProfile = HostProfile {
    name: "claude",
    title: "Claude Code",
    unguarded_arguments: &["--bare", "--dangerously-skip-permissions", "bypassPermissions"],
    unguarded_commands: &[],
    project_folder: ".claude",
    config_dir_variable: Some(variables::CONFIG_DIR),
    protected_in_folder: &["hooks", "settings.json", "settings.local.json", ".claude.json"],
    guard_switches: Some(&[
        "disableAllHooks",
        "CLAUDE_CONFIG_DIR",
        "CLAUDE_CODE_SIMPLE",
        "CLAUDE_CODE_SHELL",
    ]),
    protected_files: &[".claude.json"],
    managed_folders: &["/etc/claude-code", "/Library/Application Support/ClaudeCode"],
    note_folders: &["plans", "projects"],
    project_rules: &[".claude/settings.json", ".claude/settings.local.json", ".claude/hooks"],
    instruction_files: &["claude", "claude.local"],
    other_loop_markers: &[".claude/jeffy-loop.local.md", ".claude/ralph-loop.local.md"],
    reports_end_late: false,
    has_unseen_input: false,
    has_sandbox: true,
    lean_support: LeanSupport::Module,
    has_personas: true,
    // Past 10,000 UTF-16 units the model sees only a preview. No text has more units than bytes.
    max_context_bytes: 10_000,
};

/// The host Claude Code.
#[derive(Debug, Clone, Copy)]
pub struct ClaudeCode;

impl HostFacts for ClaudeCode {
    fn profile(&self) -> &'static HostProfile {
        &PROFILE
    }

    fn is_parent(&self, env: &Environment) -> bool {
        [variables::MARK, variables::SESSION_ID]
            .iter()
            .any(|name| env.variables.text(name).is_some())
    }

    fn read_variables(&self, env: &mut Environment) {
        for name in [variables::SESSION_ID, variables::SCRIPTS_SESSION_ID] {
            env.session_id = env.session_id.take().or_else(|| env.variables.parsed(name));
        }
        env.host_project_dir = env.variables.path(variables::PROJECT_DIR);
        env.host_pid = env.variables.parsed(variables::PID);
        env.has_sandbox_marker = env.variables.text(variables::SANDBOX_MARK).is_some();
    }

    fn is_headless(&self, env: &Environment) -> bool {
        env.variables.text(variables::ENTRY_POINT).is_some_and(|it| it.starts_with("sdk"))
    }

    fn is_installed(&self, env: &Environment) -> bool {
        install::is_installed(env)
    }

    fn has_plugin(&self, env: &Environment) -> bool {
        let pointer = format!("/enabledPlugins/{}", plugin::ID);
        settings::find(settings::files(env, &env.cwd), &pointer).is_some_and(|it| it == true)
    }

    fn config_dir(&self, env: &Environment) -> Option<PathBuf> {
        config_dir(env).ok()
    }

    fn transcript_format(&self) -> &'static dyn TranscriptFormat {
        &transcripts::Format
    }

    /// Claims whatever no other host has written, since this host's transcripts can be anywhere.
    fn writes_transcript_at(&self, path: &Path) -> bool {
        let mut others =
            crate::HOST_FACTS.into_iter().filter(|host| host.profile().name != PROFILE.name);
        !others.any(|host| host.writes_transcript_at(path))
    }

    fn find_transcript(&self, env: &Environment, session: &SessionId) -> Option<PathBuf> {
        transcripts::find(env, session)
    }

    fn all_transcripts(&self, env: &Environment) -> Vec<Result<(SessionId, PathBuf)>> {
        transcripts::all(env)
    }

    fn latest_session(&self, env: &Environment, project: &Project) -> Option<SessionId> {
        transcripts::latest_session(env, project)
    }

    fn is_sandbox_configured(&self, env: &Environment, folder: &Path) -> bool {
        settings::find(settings::files(env, folder), "/sandbox/enabled")
            .is_some_and(|it| it == true)
    }

    fn configured_variable(&self, env: &Environment, name: &str) -> Option<String> {
        settings::variable(env, name)
    }

    fn model_for_tier<'a>(&self, env: &'a Environment, tier: Tier) -> Option<&'a str> {
        match tier {
            Tier::Haiku => env.variables.text(variables::HAIKU_MODEL),
            Tier::Sonnet => env.variables.text(variables::SONNET_MODEL),
            Tier::Opus | Tier::Fable => None,
        }
    }
}

impl Host for ClaudeCode {
    fn read_call(&self, hook: Hook, payload: &[u8]) -> Result<Box<dyn HookCall>> {
        Ok(Box::new(call::Call::parse(hook, payload)?))
    }

    fn unreadable_call(&self, hook: Hook) -> Box<dyn HookCall> {
        Box::new(call::Call::without_payload(hook))
    }

    fn reply_while_off(&self, notice: Option<&str>) -> String {
        hook_json::reply_with_notice(notice)
    }

    /// The folder goes at the end of PATH, where it cannot change which of the user's tools run.
    fn extend_agents_path(&self, env: &Environment) -> Result<()> {
        let Some(script) = &env.variables.path(variables::ENV_FILE) else { return Ok(()) };
        let dir = env.bin_dir.to_string_lossy();
        let dir = shlex::try_quote(&dir)?;
        let line =
            format!("case \":$PATH:\" in *:{dir}:*) ;; *) export PATH=\"$PATH\":{dir} ;; esac");
        if file::read_text(script)?.is_some_and(|text| text.contains(&line)) {
            return Ok(());
        }
        let mut script = fs_err::OpenOptions::new().create(true).append(true).open(script)?;
        // A wheel's binaries are found through links, and their own folder also has a Python.
        if env.find_own_binary("ai-governor", "ai-governor").is_some() {
            return Ok(());
        }
        Ok(script.write_all(format!("\n{line}\n").as_bytes())?)
    }

    fn calls_data_guard(&self, workspace: &Workspace) -> bool {
        let env = workspace.env();
        env.variables.is_on(env::PLUGIN)
            || install::has_data_guard(env.host_project_dir.as_deref().unwrap_or(&env.cwd))
    }

    fn runs_installed_hook(&self, env: &Environment, hook: Hook) -> bool {
        // An ordinary install registers the data guard only where it is needed.
        install::is_registered(env, if hook == Hook::DataGuard { Hook::WriteGuard } else { hook })
    }

    fn launcher<'a>(
        &self,
        env: &'a Environment,
        args: &'a [String],
    ) -> Option<Box<dyn Launcher + 'a>> {
        Some(Box::new(headless::Headless { env, args }))
    }

    fn plan_install(&self, env: &Environment, extras: Extras, plan: &mut Plan) -> Result<()> {
        install::plan_install(env, extras, plan)
    }

    fn plan_uninstall(&self, env: &Environment, plan: &mut Plan) -> Result<()> {
        install::plan_uninstall(env, plan)
    }

    fn examine(&self, env: &Environment) -> Result<Vec<Check>> {
        install::examine(env)
    }

    fn off_switches(&self, workspace: &Workspace) -> Vec<OffSwitch> {
        install::off_switches(workspace)
    }
}

/// Returns the host's configuration folder.
pub(crate) fn config_dir(env: &Environment) -> Result<PathBuf> {
    let usual = || Some(env.home.as_ref()?.join(PROFILE.project_folder));
    let folder = env.variables.path(variables::CONFIG_DIR).or_else(usual);
    folder
        .with_context(|| format!("there is no home folder; set HOME or {}", variables::CONFIG_DIR))
}

/// Returns `.claude.json`, which is beside the configuration folder unless that was named.
fn state_file(env: &Environment) -> Option<PathBuf> {
    Some(env.variables.path(variables::CONFIG_DIR).or(env.home.clone())?.join(".claude.json"))
}
