//! Sessions that RunEcho starts itself, with nobody to answer a prompt.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use runecho_model::{Tier, Usage};
use runecho_workspace::state::SessionFile;
use runecho_workspace::{Project, SessionId, State};
use serde_json::json;

/// A host that can run a session to its end, with the user's permissions and no more.
pub trait Launcher: Sync {
    /// Fails, with the fix, if no session can or should be started in `project`. It costs nothing.
    fn check(&self, project: &Project) -> Result<()>;

    fn new_session_id(&self) -> SessionId;

    /// Neither the session nor anything that it starts outlives this process. `on_call` hears of
    /// each tool call as it is made.
    fn run(&self, assignment: &Assignment<'_>, on_call: &dyn Fn(&ObservedCall))
    -> Result<Finished>;

    /// How the user lets such a session make the calls that were `refused`.
    fn how_to_permit(&self, refused: &[ObservedCall]) -> String;
}

#[derive(Debug, Clone, Copy)]
pub struct Assignment<'a> {
    pub session: &'a SessionId,
    pub folder: &'a Path,
    pub model: Tier,
    /// The rules of the session. Apart from the prompt, they do not blur the brief's ranking.
    pub instructions: &'a str,
    pub prompt: &'a str,
    pub is_read_only: bool,
    pub limits: Limits,
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub usd: f64,
    /// The most tokens, as [`budgeted_tokens`] counts them.
    pub tokens: Option<u64>,
    pub time: Duration,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ObservedCall {
    pub tool: String,
    /// The call's file or command.
    pub subject: String,
    pub is_edit: bool,
}

#[derive(Debug)]
pub struct Finished {
    pub ending: Ending,
    /// The agent's last words.
    pub reply: String,
    /// The cost as the host reported it, which it does not if it was stopped.
    pub cost_usd: f64,
    pub tokens: u64,
    /// The calls that were refused for want of the user's permission. What a guard denied is not among
    /// them.
    pub refused: Vec<ObservedCall>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    Completed,
    OutOfMoney,
    OutOfTokens,
    OutOfTime,
    /// The host or its API failed, or a hook stopped it.
    Broken(String),
}

/// Cache reads are left out, since they repeat the whole context with every request.
pub fn budgeted_tokens(usage: Usage) -> u64 {
    usage.total_tokens() - usage.cache_read_tokens
}

/// Marks `session` as orchestrated, and locks it to `scope`, which if empty permits everything.
/// The guard reads this file as it does a project's lock.
pub fn confine(state: &State, session: &SessionId, scope: &[String]) -> Result<()> {
    state.session_file(session, SessionFile::ScopeLock).replace(&json!({"allowed_paths": scope}))
}

/// Makes it an ordinary session, for a person who resumes it.
pub fn release(state: &State, session: &SessionId) -> Result<()> {
    state.session_file(session, SessionFile::ScopeLock).remove()
}
