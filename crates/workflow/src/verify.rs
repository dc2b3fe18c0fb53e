//! Runs a verify command and keeps the evidence.

use std::slice;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use runecho_exec::Deadline;
use runecho_privacy::{clip, redact};
use runecho_task::{Ledger, Task, Tie, VerifyResult};
use runecho_workspace::{Durability, SessionId, digest, layout};

use crate::evidence::Basis;
use crate::{WorkTree, Worker};

const LOGGED_BYTES: usize = 500;
/// Of each stream. The end is kept, since that is where the verdict is.
const SAVED_BYTES: usize = 1 << 20;
const SHOWN_LINES: usize = 20;
const LOGGED_FILES: usize = 10;

/// As `timeout` reports it.
const TIMED_OUT: i32 = 124;

/// The result has no output that is private, by its task or by what it holds.
pub(crate) struct Run {
    pub(crate) result: VerifyResult,
    pub(crate) output: String,
    pub(crate) is_private: bool,
}

impl Worker<'_> {
    /// As [`Self::run_verify`], with an artifact for a work item. Hooks make none: it is committed.
    pub(crate) fn verify_with_evidence(&self, task: &Task) -> Result<VerifyResult> {
        let run = self.run_verify(task)?;
        if task.item.is_some() {
            self.keep_evidence(task, slice::from_ref(&run), Basis::default())?;
        }
        Ok(run.result)
    }

    /// Fails unless `task`'s verify command, if it has one, passes now.
    pub(crate) fn require_verify(&self, task: &Task) -> Result<()> {
        if task.verify_command().is_none() {
            return Ok(());
        }
        self.check_trust(task)?;
        let result = self.verify_with_evidence(task)?;
        ensure!(result.passed, "task {} is not done: {}", task.id, self.describe_failure(&result));
        Ok(())
    }

    pub(crate) fn run_verify(&self, task: &Task) -> Result<Run> {
        let command = task
            .verify_command()
            .with_context(|| format!("task {} has no verify command", task.id))?;
        let run = self.run_and_record(&task.id, command)?;
        self.bound(task.clone(), Tie::Verified).map(|_| run)
    }

    /// Runs `command` if it may run unattended, and logs it under `id`, which need not be a task's.
    pub fn verify_as(&self, id: &str, command: &str) -> Result<VerifyResult> {
        self.check_command("the verify command", command)?;
        self.run_and_record(id, command).map(|run| run.result)
    }

    pub(crate) fn run_and_record(&self, id: &str, command: &str) -> Result<Run> {
        let is_private_task = self.is_private(id)?;
        // A pipeline's stage is no task, and must not fail because the ledger is damaged.
        let task_uid = Ledger::read(self.project).and_then(|ledger| ledger.get(id).map(Task::uid));
        // Taken first: what changes during the run has not been verified.
        let tree = self.work_tree();
        let deadline = Deadline::after(Duration::from_secs(self.settings.verify.timeout_seconds));
        let ran = self.execute(command, deadline)?;

        let [stdout, stderr] = [&ran.stdout, &ran.stderr].map(|bytes| {
            redact(
                &String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(SAVED_BYTES)..])
                    .replace('\0', ""),
            )
            .into_owned()
        });
        let output = [&*stdout, &stderr].concat();
        let is_private = is_private_task || self.must_stay_here(&output);
        let session_id = self.session.cloned().unwrap_or_else(SessionId::unknown).to_string();
        let output_hash = digest::hex(&output);
        let name =
            self.save_output(&format!("{id}-{session_id}"), &output, &output_hash, is_private)?;
        let logged =
            |text| if is_private { String::new() } else { clip(text, LOGGED_BYTES).into_owned() };
        let passed = ran.exit_code == Some(0);

        let result = VerifyResult {
            task_id: id.to_owned(),
            task_uid: task_uid.unwrap_or_default(),
            session_id,
            timestamp: runecho_workspace::now().to_string(),
            cmd: redact(command).into_owned(),
            passed,
            exit_code: ran.exit_code.unwrap_or(TIMED_OUT),
            output: logged(&output),
            stdout: logged(&stdout),
            stderr: logged(&stderr),
            output_hash,
            output_path: format!("{}/{name}", layout::STATE_DIR),
            duration_ms: ran.duration.as_millis().try_into().unwrap_or(u64::MAX),
            tree: tree.as_ref().map(WorkTree::id).unwrap_or_default(),
            changed: tree
                .filter(|_| !passed && !is_private)
                .map(|tree| self.suspects(&tree))
                .unwrap_or_default(),
            timed_out: ran.exit_code.is_none(),
        };
        result.log(self.project).map(|()| Run { result, output, is_private })
    }

    /// How a run failed, and the end of what it printed.
    pub fn describe_failure(&self, result: &VerifyResult) -> String {
        let how = if result.timed_out {
            format!(
                "was stopped after {} s (the setting `verify.timeout_seconds`)",
                self.settings.verify.timeout_seconds
            )
        } else {
            format!("exited with {}", result.exit_code)
        };
        let headline = format!("its verify command {how}; the output is in {}", result.output_path);
        [vec![headline], result.last_lines(self.project, SHOWN_LINES)].concat().join("\n")
    }

    fn suspects(&self, now: &WorkTree) -> Vec<String> {
        let own = self.start().and_then(|start| now.changed_since(&start, self.project).ok());
        let files = own.unwrap_or_else(|| now.uncommitted().cloned().collect());
        files.into_iter().take(LOGGED_FILES).collect()
    }

    /// A later run with other output gets a file of its own, so that every logged hash stays true.
    fn save_output(&self, run: &str, output: &str, hash: &str, is_private: bool) -> Result<String> {
        let records = self.project.records();
        let _lock = records.lock(layout::VERIFY_OUTPUT)?;
        // An id comes from a ledger, which may have come with the repository.
        let run = run.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        if is_private {
            let name = format!("{}/{run}-{}.log", layout::PRIVATE, digest::abbreviate(hash, 12));
            return runecho_domain::keep_private(self.project, &name, output).map(|()| name);
        }
        let mut name = format!("{}/{run}.txt", layout::VERIFY_OUTPUT);
        let logged = || records.mentioning::<VerifyResult>(layout::RESULTS, slice::from_ref(&name));
        // Old output is swept, and its record still names it.
        if records.path(&name).exists() || !logged()?.is_empty() {
            name = format!("{}/{run}-{}.txt", layout::VERIFY_OUTPUT, digest::abbreviate(hash, 12));
        }
        records.write(&name, Durability::Synced, output.as_bytes()).map(|()| name)
    }
}
