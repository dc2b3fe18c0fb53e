//! The one context that every command, hook, tool and job works in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_exec::platform::OsStringExt;
use runecho_model::http::{Answer, Post, Sender, is_loopback};
use runecho_model::{ApiAccess, PriceTable};
use runecho_privacy::Destination;

use crate::config::{Config, Settings};
use crate::state::{
    Approvals, FollowOnDrop, Job, Jobs, LastingCopy, Notices, SessionFile, StateFile,
};
use crate::transcript::Transcript;
use crate::{Environment, Fault, Project, SessionId, Signal, State, env};

/// The environment, project, settings, session and per-user state of one piece of work.
///
/// It is opened once, where the work enters RunEcho, and handed down from there.
#[derive(Clone)]
pub struct Workspace {
    env: Environment,
    project: Project,
    config: Config,
    session: Option<SessionId>,
    transcript: Option<PathBuf>,
    thread: AgentThread,
    deadline: Deadline,
    _follower: Option<Arc<FollowOnDrop>>,
}

/// The thread of a session that a hook is called for.
#[derive(Debug, Clone, Default)]
pub struct AgentThread {
    /// The thread's model. Hosts name it with only a few of their events.
    pub model: Option<String>,
    /// The subagent's id. The main thread has none.
    pub subagent: Option<String>,
}

impl Workspace {
    /// Opens the workspace of a command: at `root`, or else in the project around the working directory.
    ///
    /// A person's command treats the working directory as a project even if nothing marks it as one.
    pub fn for_command(env: &Environment, root: Option<&Path>) -> Result<Self> {
        let project = match root {
            Some(root) => Project::at(root)?,
            None => Project::find_or_start(env.root_search())?,
        };
        Ok(Self::in_project(env, project))
    }

    /// Opens the workspace as a hook finds it, which may be outside any project.
    ///
    /// It leaves the lasting copy alone, since a guard has no time for that.
    pub fn around(env: &Environment) -> Self {
        let project = Project::find_or_none(env.root_search());
        let config = Config::load(env, project.if_any());
        Self::new(env, project, config)
    }

    /// Opens the workspace as a hook finds it, with the default settings in place of the user's.
    ///
    /// This is for reporting a failure, which may have been a failure to read the settings in time.
    pub fn with_default_settings(env: &Environment) -> Self {
        Self::new(env, Project::find_or_none(env.root_search()), Config::default())
    }

    /// Opens the workspace of `project`, with its records brought back if they were wiped.
    ///
    /// When the work is over, the lasting copy takes in what it has written.
    pub fn in_project(env: &Environment, project: Project) -> Self {
        let config = Config::load(env, project.if_any());
        let copy = LastingCopy::of(&env.state, &project);
        if let Some(copy) = &copy {
            // The copy stays whole. The next hook tries again, and tells the user what fails.
            let _ = copy.restore();
        }
        Self {
            _follower: copy.map(|it| Arc::new(FollowOnDrop(it))),
            ..Self::new(env, project, config)
        }
    }

    fn new(env: &Environment, project: Project, config: Config) -> Self {
        Self {
            session: env.session_id.clone(),
            env: env.clone(),
            project,
            config,
            transcript: None,
            thread: AgentThread::default(),
            deadline: Deadline::NEVER,
            _follower: None,
        }
    }

    pub fn with_session(self, session: Option<SessionId>) -> Self {
        Self { session, ..self }
    }

    pub fn with_transcript(self, transcript: Option<PathBuf>) -> Self {
        Self { transcript, ..self }
    }

    pub fn with_thread(self, thread: AgentThread) -> Self {
        Self { thread, ..self }
    }

    pub fn with_deadline(self, deadline: Deadline) -> Self {
        Self { deadline, ..self }
    }

    /// Returns a copy that works in another work tree, under the same settings.
    pub fn moved_to(&self, project: Project) -> Self {
        Self { project, ..self.clone() }
    }

    /// Returns a copy for work that belongs to the user, and to no project or session.
    pub fn of_no_project(&self) -> Self {
        self.moved_to(Project::none(Path::new(""))).with_session(None)
    }

    /// Returns a copy with the settings as they are now.
    pub fn reopened(&self) -> Self {
        Self { config: Config::load(&self.env, self.project.if_any()), ..self.clone() }
    }

    /// Returns a copy whose settings `change` has adjusted.
    pub fn adjusted(&self, change: impl FnOnce(&mut Settings)) -> Self {
        let mut copy = self.clone();
        change(&mut copy.config.settings);
        copy
    }

    /// Returns a copy for work that is done on an agent's behalf, whoever has started it.
    pub fn for_agent(&self) -> Self {
        Self { env: self.env.for_agent(), ..self.clone() }
    }

    pub fn env(&self) -> &Environment {
        &self.env
    }

    /// Returns the project. Outside any, it is a stand-in in which nothing can be saved.
    pub fn project(&self) -> &Project {
        &self.project
    }

    /// Returns false in the home folder, and in other places that are no project.
    pub fn is_in_project(&self) -> bool {
        self.project.if_any().is_some()
    }

    /// Returns the settings with their sources and problems.
    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn settings(&self) -> &Settings {
        &self.config.settings
    }

    pub fn state(&self) -> &State {
        &self.env.state
    }

    pub fn session(&self) -> Option<&SessionId> {
        self.session.as_ref()
    }

    /// Returns the session's id, or the id that stands in where there is no session.
    pub fn session_id(&self) -> &SessionId {
        self.session.as_ref().unwrap_or(SessionId::unknown())
    }

    /// Returns the transcript that shows what the host has done. The file need not exist yet.
    pub fn transcript(&self) -> Option<Transcript<'_>> {
        self.env.transcript_at(self.transcript.as_deref()?)
    }

    /// Returns the transcript, if its file exists.
    pub fn written_transcript(&self) -> Option<Transcript<'_>> {
        self.transcript().filter(|transcript| transcript.path.is_file())
    }

    pub fn thread(&self) -> &AgentThread {
        &self.thread
    }

    pub fn is_subagent(&self) -> bool {
        self.thread.subagent.is_some()
    }

    /// Returns the time by which the work should be done. Only a hook has one.
    pub fn deadline(&self) -> Deadline {
        self.deadline
    }

    /// Returns one of this session's files in the per-user state.
    pub fn session_file(&self, kind: SessionFile) -> StateFile {
        self.state().session_file(self.session_id(), kind)
    }

    /// Returns the lasting copy of the project's records. Outside a project there is none.
    pub fn lasting_copy(&self) -> Option<LastingCopy> {
        LastingCopy::of(self.state(), &self.project)
    }

    /// Brings the lasting copy up to date with every file, here and now.
    pub fn keep_records(&self) -> Result<()> {
        self.lasting_copy().map_or(Ok(()), |copy| copy.synchronize())
    }

    pub fn approvals(&self) -> Approvals<'_> {
        Approvals::new(self.state(), &self.project)
    }

    pub fn notices(&self) -> Notices<'_> {
        Notices::new(self)
    }

    pub fn jobs(&self) -> Jobs<'_> {
        Jobs::new(self)
    }

    pub fn prices(&self) -> PriceTable<'_> {
        PriceTable::new(&self.settings().prices)
    }

    /// Returns what RunEcho's own calls to a model need.
    pub fn api(&self) -> ApiAccess<'_> {
        let Settings { api, classifier, domains, .. } = self.settings();
        let destination = if !domains.enabled {
            None
        } else if domains.model_is_on_device && is_loopback(&api.url) {
            // An address on this machine is not enough, since it may be a gateway to the cloud.
            Some(Destination::OnDevice)
        } else {
            Some(Destination::Elsewhere)
        };
        ApiAccess {
            sender: self,
            url: &api.url,
            model: &api.model,
            key: self.env.variables.text(env::CLASSIFIER_KEY).map(|key| (key, env::CLASSIFIER_KEY)),
            key_command: classifier.key_command(),
            extra_ca_certs: self.env.variables.text(env::NODE_EXTRA_CA_CERTS).map(Path::new),
            prices: self.prices(),
            destination,
        }
    }

    /// Returns how many bytes of a hook's text the host passes to the model whole.
    pub fn max_context_bytes(&self) -> usize {
        self.env.host().map_or(usize::MAX, |host| host.profile().max_context_bytes)
    }

    /// Returns whether the orchestrator started this session, and so chose its model and its scope.
    pub fn is_orchestrated(&self) -> bool {
        self.session.is_some() && self.session_file(SessionFile::ScopeLock).exists()
    }

    /// Returns the project in which this session runs an audit loop, wherever the agent has gone since.
    pub fn audit_loop_project(&self) -> Option<Project> {
        let marker = self.state().session_file(self.session()?, SessionFile::AuditLoop);
        let root = std::ffi::OsString::from_vec(marker.read_bytes().ok()??);
        Project::at(root.as_ref()).ok()
    }

    /// Logs a fault of this session. Outside a project there is no log, and nothing happens.
    pub fn log_fault(&self, signal: Signal, value: u64, context: &str) -> Result<()> {
        if !self.is_in_project() {
            return Ok(());
        }
        self.project.log_fault(&Fault::new(signal, self.session_id().as_str(), value, context))
    }
}

impl Sender for Workspace {
    fn send(&self, post: &Post) -> Result<Answer> {
        // A question goes through a pipe, so the key in it is never on disk.
        self.jobs().questions(Job::SendRequest).ask(post, Deadline::after(post.timeout))
    }
}
