//! When a verify command may run without a person asking for it.
//!
//! The command guard must pass it. A person at a terminal gives lasting trust. The host gives trust
//! by running exactly that command, for that session and while the scripts that it names stay the
//! same. So nothing runs that the host's own permissions would not let run.

use anyhow::{Result, bail, ensure};
use runecho_contract::Contract;
use runecho_domain::Domains;
use runecho_privacy::redact;
use runecho_task::{Ledger, Task};
use runecho_workspace::Trust;

use crate::{AwaitsHostRun, Worker, scripts};

const SUBJECT: &str = "command";

impl Worker<'_> {
    /// The verify commands of the open tasks, the contract and the rungs that would not run unattended.
    pub fn untrusted_commands(&self) -> Result<Vec<String>> {
        let ledger = Ledger::read(self.project)?;
        let mut commands: Vec<_> =
            ledger.open().filter_map(Task::verify_command).map(str::to_owned).collect();
        commands.extend(
            Contract::read(self.project).ok().flatten().and_then(|contract| contract.verify),
        );
        if self.settings.domains.enabled {
            let domains =
                Domains::load(self.project, &Trust::new(&self.env.user_state()?, self.project));
            commands.extend(domains.checks().map(str::to_owned));
        }
        self.untrusted_among(commands)
    }

    /// Those of `commands` that would not, each once.
    pub fn untrusted_among(&self, mut commands: Vec<String>) -> Result<Vec<String>> {
        let user = self.env.user_state()?;
        commands.sort();
        commands.dedup();
        Trust::new(&user, self.project).uncovered(SUBJECT, commands)
    }

    pub fn approve(&self, command: &str) -> Result<()> {
        Trust::new(&self.env.user_state()?, self.project).grant(SUBJECT, command.trim())
    }

    /// A command that a person types is approved by that.
    pub(crate) fn note_given(&self, command: Option<&str>) -> Result<()> {
        command
            .filter(|it| self.env.is_person() && !it.trim().is_empty())
            .map_or(Ok(()), |it| self.approve(it))
    }

    pub(crate) fn check_trust(&self, task: &Task) -> Result<()> {
        let what = format!("task {}'s verify command", task.id);
        task.verify_command().map_or(Ok(()), |command| self.check_for(task, &what, command))
    }

    /// An agent is never told to run a private task's command, since it would see the output.
    pub(crate) fn check_for(&self, task: &Task, what: &str, command: &str) -> Result<()> {
        if !self.is_private(&task.id)? {
            return self.check_command(what, command);
        }
        ensure!(
            !self.is_outside_hosts_sandbox(),
            "{what} was not run, since the task is private and the host confines commands; the user \
             can run it from their own terminal"
        );
        // The output goes to the private store and not to a model, so it may hold private files.
        let mut settings = self.settings.clone();
        settings.domains.model_is_on_device = true;
        Worker { transcript: None, settings: &settings, ..*self }.check_command(what, command)
    }

    /// Fails, with the way to approval, unless `command` may run unattended or the host's run of it
    /// will do. `what` names it.
    pub fn check_command(&self, what: &str, command: &str) -> Result<()> {
        if let Some(finding) = self.objection_to(command, None)? {
            bail!("{what} was not run. {}", finding.message());
        }
        if self.is_outside_hosts_sandbox() {
            return self.current_host_run(command).map(drop);
        }
        if Trust::new(&self.env.user_state()?, self.project).covers(SUBJECT, command)? {
            return Ok(());
        }
        let (root, mut changed_script) = (self.project.root(), None);
        let trusted = self.wait_for_host(command, |calls| {
            let run = calls.last_run(command, root)?;
            changed_script = scripts::changed_after(command, root, run.ended_at);
            changed_script.is_none().then_some(())
        });
        if trusted.is_some() {
            return Ok(());
        }
        if let Some(script) = changed_script {
            let script = script.strip_prefix(root).unwrap_or(&script).display();
            let reason = format!("{script} has changed since the host ran {what}");
            bail!(AwaitsHostRun { reason, command: command.to_owned() });
        }
        let way = if self.transcript.is_some() {
            "run exactly this yourself, from the project's root and in a Bash call of its own, or \
             have the user approve it with `ai-governor trust`, and then try again"
        } else {
            "approve it with `ai-governor trust`"
        };
        bail!("{what} is not trusted yet; {way}: {}", redact(command))
    }
}
