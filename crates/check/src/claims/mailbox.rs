//! How a reply gets from the Stop hook to a worker, and the findings from there to the next prompt.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_workspace::config::Environment;
use runecho_workspace::file::if_present;
use runecho_workspace::{Durability, Project, SessionId, UserState};

/// The files of one session, by their extensions.
const REPLY: &str = "reply";
const REPLY_IN_HAND: &str = "reply-in-hand";
const FINDINGS: &str = "findings";
const FINDINGS_LOCK: &str = "findings-lock";
const WAITING_LOCK: &str = "claims-waiting";
const WORKING_LOCK: &str = "claims-working";

/// A reply that has lain this long has a worker that died, or one that is not about to finish.
const WORTH_WAITING: Duration = Duration::from_secs(5);

/// Keeps the hook's cost bounded. Few replies are a tenth as long.
const MAX_REPLY_BYTES: usize = 64 << 10;

/// Findings that no prompt has fetched give way to newer ones.
const MAX_PARAGRAPHS: usize = 4;

#[derive(Debug, Clone, Copy)]
pub struct Mailbox<'a> {
    pub user: &'a UserState,
    pub session: &'a SessionId,
}

impl Mailbox<'_> {
    /// Leaves `reply` in place of any that is still waiting, and starts a worker.
    pub fn post(self, env: &Environment, project: &Project, reply: &str) -> Result<()> {
        let reply = runecho_privacy::redact(&reply[..reply.floor_char_boundary(MAX_REPLY_BYTES)]);
        self.user.write_json(&self.file(REPLY), Durability::Rebuildable, &reply)?;
        let mut worker = Command::new(env.bin_dir.join("ai-ir"));
        worker.arg("--background").arg(format!("--stop-of={}", self.session)).arg(project.root());
        runecho_exec::detach(&mut worker)
    }

    /// Takes the findings. If a worker is busy with a fresh reply, it gets until `patience`.
    pub fn collect(self, patience: Deadline) -> Result<Vec<String>> {
        let is_fresh = |extension| {
            let written =
                self.user.path(&self.file(extension)).metadata().and_then(|it| it.modified());
            written.is_ok_and(|at| at.elapsed().unwrap_or_default() < WORTH_WAITING)
        };
        patience.wait_until(|| !is_fresh(REPLY) && !is_fresh(REPLY_IN_HAND));
        let findings = self.file(FINDINGS);
        if !self.user.path(&findings).exists() {
            return Ok(Vec::new());
        }
        let _lock = self.user.lock(&self.file(FINDINGS_LOCK))?;
        let paragraphs = self.user.read_note(&findings);
        self.user.remove(&findings).map(|()| paragraphs)
    }

    /// Runs `work` on the waiting reply. One worker works and one waits. Any other leaves at once,
    /// since the one that waits has yet to pick up the reply.
    pub(crate) fn serve(self, work: impl FnOnce(&str) -> Result<()>) -> Result<()> {
        let Some(waiting) = self.user.try_lock(&self.file(WAITING_LOCK))? else { return Ok(()) };
        let _working = self.user.lock(&self.file(WORKING_LOCK))?;
        drop(waiting);
        let (reply, in_hand) = (self.file(REPLY), self.file(REPLY_IN_HAND));
        if if_present(fs_err::rename(self.user.path(&reply), self.user.path(&in_hand)))?.is_none() {
            return Ok(());
        }
        let worked = work(&self.user.read_note::<String>(&in_hand));
        self.user.remove(&in_hand).and(worked)
    }

    pub(crate) fn deliver(self, paragraph: String) -> Result<()> {
        let _lock = self.user.lock(&self.file(FINDINGS_LOCK))?;
        let mut paragraphs: Vec<String> = self.user.read_note(&self.file(FINDINGS));
        paragraphs.push(paragraph);
        let newest = &paragraphs[paragraphs.len().saturating_sub(MAX_PARAGRAPHS)..];
        self.user.write_json(&self.file(FINDINGS), Durability::Rebuildable, &newest)
    }

    pub(crate) fn file(self, extension: &str) -> String {
        UserState::session_file(self.session, extension)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_third_worker_leaves_the_reply_to_the_one_that_waits() {
        let dir = tempfile::tempdir().unwrap();
        let (user, session) = (&UserState::in_host_config(dir.path()), &SessionId::unknown());
        let mailbox = Mailbox { user, session };
        user.write_json(&mailbox.file(REPLY), Durability::Rebuildable, &"Done.").unwrap();
        let echo = |reply: &str| mailbox.deliver(reply.to_owned());
        let collect = || mailbox.collect(Deadline::after(Duration::ZERO)).unwrap();

        let waiting = user.lock(&mailbox.file(WAITING_LOCK)).unwrap();
        mailbox.serve(echo).unwrap();
        assert!(collect().is_empty());

        drop(waiting);
        // Another test's child may hold the lock between its fork and its exec.
        let is_served = || mailbox.serve(echo).is_ok() && collect() == ["Done."];
        assert!(Deadline::after(Duration::from_secs(30)).wait_until(is_served));
        mailbox.serve(echo).unwrap();
        assert!(collect().is_empty());
    }
}
