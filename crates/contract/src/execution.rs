//! Where a command runs, which is never with more rights than the host would give it.
//!
//! Hooks, the MCP server and the orchestrator are outside the host's sandbox. So where the host
//! confines commands they run none: they take the result of its own run, or have the agent run it.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use runecho_exec::{Deadline, git};
use runecho_privacy::redact;
use runecho_session::{HostCalls, HostRun};
use runecho_workspace::state::SessionMark;
use runecho_workspace::{Workspace, file, layout, programs};

/// The host writes its transcript a moment after a call ends.
const TRANSCRIPT_LAG: Duration = Duration::from_secs(1);

/// A file that is deleted from the root leaves no time behind: the sandbox itself changes that folder.
const DELETING_WORDS: [&str; 9] =
    ["rm", "mv", "unlink", "delete", "clean", "stash", "checkout", "switch", "reset"];

/// The exit code of a killed command, as shells report it.
const KILLED: i32 = 128;

/// A command's result, whoever ran it.
#[derive(Debug)]
pub struct Executed {
    /// The command's exit code. There is none if it ran out of time.
    pub exit_code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub duration: Duration,
}

/// The error of a step that can go on once the agent has run a command itself.
#[derive(Debug)]
pub struct AwaitsHostRun {
    pub(crate) reason: String,
    pub command: String,
}

/// Runs `command`, or takes the host's run of it. The caller has checked that it may run.
pub fn execute(workspace: &Workspace, command: &str, deadline: Deadline) -> Result<Executed> {
    if !is_outside_hosts_sandbox(workspace) {
        return run_shell(workspace, command, deadline);
    }
    let run = current_host_run(workspace, command)?;
    Ok(Executed {
        exit_code: run.exit_code,
        stdout: run.output.into_bytes(),
        stderr: Vec::new(),
        duration: run.ended_at.duration_since(run.started_at).unsigned_abs(),
    })
}

/// Whether this works for an agent whose commands the host confines, and is not confined itself.
pub fn is_outside_hosts_sandbox(workspace: &Workspace) -> bool {
    let is_for_agent = workspace.env().is_agent_session || workspace.transcript().is_some();
    let Some(host) = workspace.env().host() else { return false };
    if !is_for_agent || !host.profile().has_sandbox || workspace.env().is_in_sandbox() {
        return false;
    }
    let folder = workspace.env().host_project_dir.as_deref();
    if host
        .is_sandbox_configured(workspace.env(), folder.unwrap_or(workspace.project().main_root()))
    {
        return true;
    }
    // A flag can turn the sandbox on too, so a transcript that cannot be read leaves it in doubt.
    workspace
        .transcript()
        .is_some_and(|it| HostCalls::read(it, "").map_or(true, |it| it.is_confined))
}

/// The host's last run of `command`, if nothing has changed since.
pub(crate) fn current_host_run(workspace: &Workspace, command: &str) -> Result<HostRun> {
    let found = wait_for_host(workspace, command, |calls| {
        let run = calls.last_run(command, workspace.project().root())?;
        let mut later = calls.runs.iter().filter(|it| it.ended_at > run.ended_at);
        let is_current = later.all(|it| deletes_nothing(workspace, &it.command))
            && !has_changed_after(workspace, run);
        is_current.then(|| run.clone())
    });
    if let Some(run) = found {
        return Ok(run);
    }
    ensure!(
        workspace.transcript().is_none_or(|it| it.path.is_file()),
        "`{}` was not run: the host keeps no transcript, so it may be confining commands; run it in your own terminal",
        redact(command)
    );
    if let Some(session) = workspace.session() {
        workspace.state().set_mark(session, SessionMark::RunRequested(command))?;
    }
    let reason = "the host confines commands, so RunEcho takes the result of its run".to_owned();
    bail!(AwaitsHostRun { reason, command: command.to_owned() })
}

/// Asks `find` about the session's calls until it answers, or the transcript must be up to date.
pub fn wait_for_host<T>(
    workspace: &Workspace,
    command: &str,
    mut find: impl FnMut(&HostCalls) -> Option<T>,
) -> Option<T> {
    let transcript = workspace.transcript()?;
    let (mut found, mut read_length) = (None, None);
    Deadline::after(TRANSCRIPT_LAG).wait_until(|| {
        let length = transcript.path.metadata().map(|it| it.len()).ok();
        if std::mem::replace(&mut read_length, length) != length {
            found = HostCalls::read(transcript, command).ok().and_then(|calls| find(&calls));
        }
        found.is_some()
    });
    found
}

/// Whether `command` can have made no change but those that `has_changed_after` finds.
fn deletes_nothing(workspace: &Workspace, command: &str) -> bool {
    let mut words = command.split(|c: char| !c.is_ascii_alphanumeric());
    if workspace.project().is_in_git() && !words.any(|word| DELETING_WORDS.contains(&word)) {
        return true;
    }
    workspace.state().has_mark(workspace.session_id(), SessionMark::RunRequested(command))
        || (command.starts_with("ai-") || command.split(' ').next() == Some(programs::LINK))
            && !command.contains([';', '&', '|', '\n', '$', '`', '>'])
}

/// Returns whether the project has changed since the host made `run`. Outside git the project's files are
/// not known, and only later commands count.
fn has_changed_after(workspace: &Workspace, run: &HostRun) -> bool {
    if !workspace.project().is_in_git() {
        return false;
    }
    let root = workspace.project().root();
    let Ok(paths) = git::files_below(root, "**", git::Listing::NotIgnored, Deadline::NEVER) else {
        return true;
    };
    let work = paths.iter().filter(|path| layout::is_work(path));
    // A folder's time shows a deletion in it. The root's counts only for a file that is missing.
    let mut places = BTreeSet::new();
    for path in work.map(|path| root.join(path)) {
        let is_missing = path.symlink_metadata().is_err();
        let above = path.ancestors().take_while(|it| *it != root).map(Path::to_owned);
        places.extend(above.chain(is_missing.then(|| root.to_owned())));
    }
    places.iter().filter_map(|place| file::changed_at(place)).any(|at| at > run.ended_at)
}

/// Runs `command` in the project's root with this process's own rights.
pub fn run_shell(workspace: &Workspace, command: &str, deadline: Deadline) -> Result<Executed> {
    let mut shell = Command::new("bash");
    shell.args(["-c", command]).current_dir(workspace.project().root());
    let started = Instant::now();
    let ran = runecho_exec::run_tethered(&mut shell, deadline, &workspace.env().cancellation)?;
    Ok(Executed {
        exit_code: ran.status.map(|status| status.code().unwrap_or(KILLED)),
        stdout: ran.stdout,
        stderr: ran.stderr,
        duration: started.elapsed(),
    })
}

impl fmt::Display for AwaitsHostRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}; run exactly this yourself, from the project's root and in a shell call of its own, \
             and then try again: {}",
            self.reason,
            redact(&self.command)
        )
    }
}

impl std::error::Error for AwaitsHostRun {}
