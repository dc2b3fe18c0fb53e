//! Which project and which session a call is for.

use std::path::Path;

use anyhow::{Context, Result};
use runecho_exec::Cancellation;
use runecho_session::{OpenSession, locate_transcript};
use runecho_workspace::{Environment, Project, Workspace};

pub(crate) struct Served {
    env: Environment,
    /// The project that is served. There is none in the home folder, where a host starts the server all the
    /// same.
    project: Option<Project>,
}

impl Served {
    pub(crate) fn new(env: &Environment, root: Option<&Path>) -> Result<Self> {
        let is_too_wide = |it: &Project| {
            let home = env.home.as_ref().and_then(|home| home.canonicalize().ok());
            root.is_none() && (it.root().parent().is_none() || Some(it.root()) == home.as_deref())
        };
        let project = Some(Workspace::for_command(env, root)?.project().clone())
            .filter(|it| !is_too_wide(it));
        // Whoever calls a tool is an agent, so no command is approved by being given here.
        Ok(Self { env: env.for_agent(), project })
    }

    /// Does `work` as the host's current session, in `workspace` or else where that session is.
    pub(crate) fn with_workspace<T>(
        &self,
        workspace: Option<&Path>,
        cancellation: Cancellation,
        work: impl FnOnce(&Workspace) -> Result<T>,
    ) -> Result<T> {
        let env = &Environment { cancellation, ..self.env.clone() };
        let served = self
            .project
            .as_ref()
            .context("the server was not started in a project; name one with `--workspace`")?;
        // The server outlives `/clear`, so the id in its environment may be a past session's.
        let host_pid = runecho_exec::platform::parent_id();
        let running = OpenSession::running_in(&env.state, host_pid, served);

        let project = match workspace.filter(|path| !path.as_os_str().is_empty()) {
            Some(path) => served.work_tree_of(&served.root().join(path)).with_context(|| {
                format!(
                    "this server serves only {} and its worktrees",
                    served.main_root().display()
                )
            })?,
            // It is opened anew, since `.ai/` may have been wiped or stashed while the server ran.
            None => running
                .as_ref()
                .and_then(OpenSession::project)
                .map_or_else(|| Project::at(served.root()), Ok)?,
        };
        let session = running.as_ref().map(|it| &it.id).or(env.session_id.as_ref());
        let transcript = session.and_then(|id| locate_transcript(env, id));
        let transcript = transcript.or_else(|| running.as_ref()?.transcript.clone());
        work(
            &Workspace::in_project(env, project)
                .with_session(session.cloned())
                .with_transcript(transcript),
        )
    }
}
