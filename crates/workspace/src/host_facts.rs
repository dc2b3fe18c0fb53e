//! What the crates below `host` may know of a host. The `host` crate supplies it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use runecho_model::Tier;

use crate::limit::Limit;
use crate::transcript::TranscriptFormat;
use crate::{Environment, Project, SessionId};

/// The questions about a host that only read. The `Host` trait adds answering hooks and installing.
pub trait HostFacts: Sync {
    fn profile(&self) -> &'static HostProfile;

    /// Returns whether the environment shows that this host has started the process.
    fn is_parent(&self, env: &Environment) -> bool;

    /// Fills in what the host's variables say.
    fn read_variables(&self, _env: &mut Environment) {}

    /// Returns whether the session has no screen, so that nobody may see a notice.
    fn is_headless(&self, _env: &Environment) -> bool {
        false
    }

    /// Returns whether RunEcho is installed in this host.
    fn is_installed(&self, env: &Environment) -> bool;

    /// Returns whether the user has added RunEcho to this host as a plugin.
    fn has_plugin(&self, _env: &Environment) -> bool {
        false
    }

    /// Returns whether this host has RunEcho, installed or as a plugin.
    fn has_runecho(&self, env: &Environment) -> bool {
        self.is_installed(env) || self.has_plugin(env)
    }

    /// Returns the folder of the user's settings for this host.
    fn config_dir(&self, env: &Environment) -> Option<PathBuf>;

    fn transcript_format(&self) -> &'static dyn TranscriptFormat;

    /// Returns whether the transcript at `path` is in this host's format.
    fn writes_transcript_at(&self, path: &Path) -> bool;

    /// Returns the transcript of `session`, if this host has one.
    fn find_transcript(&self, env: &Environment, session: &SessionId) -> Option<PathBuf>;

    /// Returns every session that this host still has a transcript of, with the transcript's path.
    ///
    /// A folder that cannot be listed is an error among them.
    fn all_transcripts(&self, env: &Environment) -> Vec<Result<(SessionId, PathBuf)>>;

    /// Returns the session that was last active in `project`, if the host keeps track of that.
    fn latest_session(&self, _env: &Environment, _project: &Project) -> Option<SessionId> {
        None
    }

    /// Returns a subscription's limits as they last stood in `transcript` or, with none, in the newest one.
    ///
    /// There is no answer if the host does not write them down, and an empty one if the API reported none.
    fn recorded_limits(
        &self,
        _env: &Environment,
        _transcript: Option<&Path>,
    ) -> Option<Vec<Limit>> {
        None
    }

    /// Returns whether the settings of a host that is started in `folder` turn its sandbox on.
    fn is_sandbox_configured(&self, _env: &Environment, _folder: &Path) -> bool {
        false
    }

    /// Returns what the user or their organisation has the host set the variable `name` to.
    fn configured_variable(&self, _env: &Environment, _name: &str) -> Option<String> {
        None
    }

    /// Returns the model that the user has told the host to use for `tier`.
    fn model_for_tier<'a>(&self, _env: &'a Environment, _tier: Tier) -> Option<&'a str> {
        None
    }
}

/// A host's names and limits, as plain data.
#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct HostProfile {
    /// What `--host` calls it, which is also the name of its program.
    pub name: &'static str,
    /// What people call it.
    pub title: &'static str,
    /// The arguments that start it without hooks or permission prompts, or the ends of such arguments.
    pub unguarded_arguments: &'static [&'static str],
    /// Its subcommands that get past the hooks.
    pub unguarded_commands: &'static [&'static str],
    /// The name of its folder in a project.
    pub project_folder: &'static str,
    /// The variable that moves its configuration folder.
    pub config_dir_variable: Option<&'static str>,
    /// What decides the agent's rights, inside the project's folder or the configuration folder.
    pub protected_in_folder: &'static [&'static str],
    /// The words by which a project's own settings can turn the hooks off. It is absent if any change could.
    pub guard_switches: Option<&'static [&'static str]>,
    /// The names of files that decide the agent's rights wherever they are.
    pub protected_files: &'static [&'static str],
    /// The folders in which an organisation puts its settings.
    pub managed_folders: &'static [&'static str],
    /// The folders in the configuration folder where the agent keeps plans and notes.
    pub note_folders: &'static [&'static str],
    /// The files and folders of a project that hold its rules for the agent, relative to the root.
    pub project_rules: &'static [&'static str],
    /// The Markdown files that it reads as instructions, without their extension.
    pub instruction_files: &'static [&'static str],
    /// The files by which other tools mark a running loop, relative to the root.
    pub other_loop_markers: &'static [&'static str],
    /// Whether a session may stay open for a while after the user has left it.
    pub reports_end_late: bool,
    /// Whether the agent can type into a running program without a hook seeing it.
    pub has_unseen_input: bool,
    /// Whether it can run commands in a sandbox.
    pub has_sandbox: bool,
    pub lean_support: LeanSupport,
    /// Whether it has RunEcho's personas, to which a prompt's route can send the work.
    pub has_personas: bool,
    /// How many bytes of a hook's text reach the model whole.
    pub max_context_bytes: usize,
}

/// How much of lean mode a host allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LeanSupport {
    None,
    /// It can be given one size at which it compacts.
    Threshold,
    /// It loads a module, through which each compaction and the cache's lifetime can be chosen.
    Module,
}
