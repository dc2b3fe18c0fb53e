//! Which project and which session a call is for.

use std::path::Path;

use anyhow::{Context, Result};
use runecho_exec::Cancellation;
use runecho_hook::Transcripts;
use runecho_session::{OpenSession, Transcript};
use runecho_workflow::Worker;
use runecho_workspace::Project;
use runecho_workspace::config::{Config, Environment};

pub(crate) struct Served {
    env: Environment,
    /// Absent in the home folder, where a host starts the server all the same.
    project: Option<Project>,
}

impl Served {
    pub(crate) fn new(env: &Environment, root: Option<&Path>) -> Result<Self> {
        let is_too_wide = |it: &Project| {
            let home = env.home.as_ref().and_then(|home| home.canonicalize().ok());
            root.is_none() && (it.root().parent().is_none() || Some(it.root()) == home.as_deref())
        };
        let project = Some(env.project(root)?).filter(|it| !is_too_wide(it));
        // Whoever calls a tool is an agent, so no command is approved by being given here.
        Ok(Self { env: env.for_agent(), project })
    }

    /// Does `work` as the host's current session, in `workspace` or else where that session is.
    pub(crate) fn with_worker<T>(
        &self,
        workspace: Option<&Path>,
        cancellation: Cancellation,
        work: impl FnOnce(&Worker<'_>) -> Result<T>,
    ) -> Result<T> {
        let env = &Environment { cancellation, ..self.env.clone() };
        let served = self
            .project
            .as_ref()
            .context("the server was not started in a project; name one with `--workspace`")?;
        // The server outlives `/clear`, so the id in its environment may be a past session's.
        let host_pid = runecho_exec::platform::parent_id();
        let running =
            env.user_state().ok().and_then(|user| OpenSession::running_in(&user, host_pid));
        let running = running.filter(|session| session.belongs_to(served));

        let project = &match workspace.filter(|path| !path.as_os_str().is_empty()) {
            Some(path) => served.work_tree_of(&served.root().join(path)).with_context(|| {
                format!(
                    "this server serves only {} and its worktrees",
                    served.main_root().display()
                )
            })?,
            None => {
                running.as_ref().and_then(OpenSession::project).unwrap_or_else(|| served.clone())
            }
        };
        let session = running.as_ref().map(|it| &it.id).or(env.session_id.as_ref());
        let path = session.and_then(|id| Transcripts::locate(env, id));
        let path = path.or_else(|| running.as_ref()?.transcript.clone());
        let transcript = path.as_deref().map(|path| Transcript { path, format: &Transcripts });
        let settings = &Config::load(env, Some(project)).settings;
        work(&Worker { env, project, settings, session, transcript })
    }
}
