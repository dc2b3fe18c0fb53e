//! When a verify command may run without a person asking for it.
//!
//! The command guard must pass it. A person at a terminal gives lasting trust. The host gives trust
//! by running exactly that command, for that session and while the scripts that it names stay the
//! same. So nothing runs that the host's own permissions would not let run.

use anyhow::{Result, bail, ensure};
use runecho_domain::Domains;
use runecho_privacy::redact;
use runecho_task::{Ledger, Task};
use runecho_workspace::Workspace;

use crate::{AwaitsHostRun, Contract, execution, permission, private_work, scripts};

const SUBJECT: &str = "command";

/// The verify commands of the open tasks, the contract and the rungs that would not run unattended.
pub fn untrusted_commands(workspace: &Workspace) -> Result<Vec<String>> {
    let ledger = Ledger::read(workspace.project())?;
    let mut commands: Vec<_> =
        ledger.open().filter_map(Task::verify_command).map(str::to_owned).collect();
    commands.extend(
        Contract::read(workspace.project()).ok().flatten().and_then(|contract| contract.verify),
    );
    if workspace.settings().domains.enabled {
        let domains = Domains::load(workspace.project(), workspace.approvals());
        commands.extend(domains.checks().map(str::to_owned));
    }
    untrusted_among(workspace, commands)
}

/// Returns those of `commands` that are not trusted, each once.
pub fn untrusted_among(workspace: &Workspace, mut commands: Vec<String>) -> Result<Vec<String>> {
    commands.sort();
    commands.dedup();
    workspace.approvals().uncovered(SUBJECT, commands)
}

pub fn approve(workspace: &Workspace, command: &str) -> Result<()> {
    workspace.approvals().grant(SUBJECT, command.trim())
}

/// A command that a person types is approved by that.
pub fn note_given(workspace: &Workspace, command: Option<&str>) -> Result<()> {
    command
        .filter(|it| workspace.env().is_person() && !it.trim().is_empty())
        .map_or(Ok(()), |it| approve(workspace, it))
}

pub fn check_trust(workspace: &Workspace, task: &Task) -> Result<()> {
    let what = format!("task {}'s verify command", task.id);
    task.verify_command().map_or(Ok(()), |command| check_for(workspace, task, &what, command))
}

/// An agent is never told to run a private task's command, since it would see the output.
pub fn check_for(workspace: &Workspace, task: &Task, what: &str, command: &str) -> Result<()> {
    if !private_work::is_private_task(workspace, &task.id)? {
        return check_command(workspace, what, command);
    }
    ensure!(
        !execution::is_outside_hosts_sandbox(workspace),
        "{what} was not run, since the task is private and the host confines commands; the user \
         can run it from their own terminal"
    );
    // The output goes to the private store and not to a model, so it may hold private files.
    let on_device = workspace.adjusted(|settings| settings.domains.model_is_on_device = true);
    check_command(&on_device.with_transcript(None), what, command)
}

/// Fails, with the way to approval, unless `command` may run unattended or the host's run of it
/// will do. `what` names it.
pub fn check_command(workspace: &Workspace, what: &str, command: &str) -> Result<()> {
    if let Some(finding) = permission::objection_to(workspace, command)? {
        bail!("{what} was not run. {}", finding.message());
    }
    if execution::is_outside_hosts_sandbox(workspace) {
        return execution::current_host_run(workspace, command).map(drop);
    }
    if workspace.approvals().covers(SUBJECT, command)? {
        return Ok(());
    }
    let (root, mut changed_script) = (workspace.project().root(), None);
    let trusted = execution::wait_for_host(workspace, command, |calls| {
        let run = calls.last_run(command, root)?;
        changed_script = scripts::changed_after(command, root, run.ended_at);
        if changed_script.is_none() { Some(()) } else { None }
    });
    if trusted.is_some() {
        return Ok(());
    }
    if let Some(script) = changed_script {
        let script = script.strip_prefix(root).unwrap_or(&script).display();
        let reason = format!("{script} has changed since the host ran {what}");
        bail!(AwaitsHostRun { reason, command: command.to_owned() });
    }
    let way = if workspace.transcript().is_some() {
        "run exactly this yourself, from the project's root and in a shell call of its own, or \
         have the user approve it with `ai-governor trust`, and then try again"
    } else {
        "approve it with `ai-governor trust`"
    };
    bail!("{what} is not trusted yet; {way}: {}", redact(command))
}
