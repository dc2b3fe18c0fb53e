//! opencode, in versions 1 and 2. The other half of this adapter is the plugin, in `hooks/opencode`.

pub(crate) mod call;
mod doctor;
mod driver;
mod install;
mod models;
mod reply;
mod tools;
mod transcript;
mod version;

use std::path::{Path, PathBuf};

use anyhow::Result;
use runecho_workspace::state::SessionFile;
use runecho_workspace::transcript::TranscriptFormat;
use runecho_workspace::{Environment, HostFacts, HostProfile, LeanSupport, SessionId};
use serde_json::json;

pub use self::driver::drive;
use crate::doctor::Check;
use crate::install::{Extras, Plan, shipped};
use crate::{Hook, HookCall, Host};

/// The variable that is set for everything that opencode starts.
const MARK: &str = "OPENCODE";

static PROFILE: HostProfile = HostProfile {
    name: "opencode",
    title: "opencode",
    unguarded_arguments: &["--pure", "--dangerously-skip-permissions", "--auto", "--yolo"],
    // It can have the server of version 2 run a command, which passes no tool hook.
    unguarded_commands: &["api"],
    project_folder: ".opencode",
    config_dir_variable: None,
    protected_in_folder: &[
        "agent",
        "agents",
        "cli.json",
        "config.json",
        "mode",
        "modes",
        "node_modules",
        "package.json",
        "plugin",
        "plugins",
        "service.json",
        "tool",
        "tools",
    ],
    // A project's plugins run inside the host, beside RunEcho's.
    guard_switches: None,
    protected_files: &["opencode.json", "opencode.jsonc"],
    managed_folders: &["/etc/opencode", "/Library/Application Support/opencode"],
    note_folders: &[],
    project_rules: &[],
    instruction_files: &[],
    other_loop_markers: &[],
    reports_end_late: true,
    has_unseen_input: false,
    has_sandbox: false,
    lean_support: LeanSupport::None,
    has_personas: true,
    // The host has no limit. A session costs the same in either host with this one.
    max_context_bytes: 10_000,
};

/// The host opencode.
#[derive(Debug, Clone, Copy)]
pub struct Opencode;

impl HostFacts for Opencode {
    fn profile(&self) -> &'static HostProfile {
        &PROFILE
    }

    fn is_parent(&self, env: &Environment) -> bool {
        env.variables.text(MARK).is_some()
    }

    fn is_installed(&self, env: &Environment) -> bool {
        install::plugin_path(env).is_ok_and(|path| path.is_file())
    }

    fn config_dir(&self, env: &Environment) -> Option<PathBuf> {
        install::dir(env).ok()
    }

    fn transcript_format(&self) -> &'static dyn TranscriptFormat {
        &transcript::Format
    }

    fn writes_transcript_at(&self, path: &Path) -> bool {
        path.as_os_str().as_encoded_bytes().ends_with(transcript::FILE_NAME.as_bytes())
    }

    fn find_transcript(&self, env: &Environment, session: &SessionId) -> Option<PathBuf> {
        Some(transcript::path(env, session)).filter(|path| path.is_file())
    }

    fn all_transcripts(&self, env: &Environment) -> Vec<Result<(SessionId, PathBuf)>> {
        match env.state.sessions_with(SessionFile::OfHost(transcript::FILE_NAME)) {
            Ok(ids) => ids.iter().map(|id| Ok((id.clone(), transcript::path(env, id)))).collect(),
            Err(error) => vec![Err(error)],
        }
    }
}

impl Host for Opencode {
    fn read_call(&self, hook: Hook, payload: &[u8]) -> Result<Box<dyn HookCall>> {
        Ok(Box::new(call::Call { hook, payload: Some(call::Payload::parse(payload)?) }))
    }

    fn unreadable_call(&self, hook: Hook) -> Box<dyn HookCall> {
        Box::new(call::Call { hook, payload: None })
    }

    /// The plugin always expects a JSON object.
    fn reply_while_off(&self, notice: Option<&str>) -> String {
        notice.map_or(json!({}), |notice| json!({"notice": notice})).to_string()
    }

    fn plan_install(&self, env: &Environment, _: Extras, plan: &mut Plan) -> Result<()> {
        let files = install::files(env, &shipped::wanted_skills(env))?;
        shipped::plan_files(&install::dir(env)?, files, plan);
        Ok(())
    }

    fn plan_uninstall(&self, env: &Environment, plan: &mut Plan) -> Result<()> {
        shipped::plan_removal(&install::dir(env)?, install::files(env, &shipped::skills())?, plan);
        Ok(())
    }

    fn examine(&self, env: &Environment) -> Result<Vec<Check>> {
        doctor::checks(env)
    }
}
