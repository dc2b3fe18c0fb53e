//! Turns verify runs and stated verdicts into artifacts.

use anyhow::{Result, bail};
use runecho_domain::{Binding, Evidence, Front, Rung, Verdict, Verifier};
use runecho_exec::git::runner::Runner;
use runecho_privacy::{Class, Destination, redact};
use runecho_task::{Event, Ledger, Task, Tie};
use runecho_workspace::markdown::fence_for;

use crate::verify::Run;
use crate::{Judgement, Worker};

/// What an artifact has besides its runs. With neither, it records a task's own verify command.
#[derive(Clone, Copy, Default)]
pub(crate) struct Basis<'a> {
    pub(crate) rung: Option<(&'a Binding, &'a Rung)>,
    pub(crate) judgement: Option<&'a Judgement>,
}

impl Worker<'_> {
    /// Runs `commands` until one fails, and records that. Only passing evidence is returned.
    pub(crate) fn gather(
        &self,
        task: &Task,
        commands: &[&str],
        basis: Basis<'_>,
    ) -> Result<Evidence> {
        let what = format!("task {}'s check", task.id);
        commands.iter().try_for_each(|command| self.check_for(task, &what, command))?;
        let mut runs = Vec::<Run>::new();
        for command in commands {
            if runs.iter().all(|run| run.result.passed) {
                runs.push(self.run_and_record(&task.id, command)?);
                self.bound(task.clone(), Tie::Verified)?;
            }
        }
        let evidence = self.keep_evidence(task, &runs, basis)?;
        if evidence.passed() {
            return Ok(evidence);
        }
        self.mirror_rung(&task.id)?;
        let why = match runs.iter().find(|run| !run.result.passed) {
            Some(run) => self.describe_failure(&run.result),
            None => "that is the stated verdict".to_owned(),
        };
        bail!(
            "task {} failed the rung `{}`, as {} records: {why}",
            task.id,
            evidence.front.rung,
            evidence.path
        )
    }

    /// A failure reopens work that was finished.
    pub(crate) fn keep_evidence(
        &self,
        task: &Task,
        runs: &[Run],
        basis: Basis<'_>,
    ) -> Result<Evidence> {
        let (ledger, root) = (Ledger::read(self.project)?, self.project.root());
        let passed = runs.iter().all(|run| run.result.passed)
            && basis.judgement.is_none_or(|it| it.verdict == Verdict::Pass);
        let verifier = basis.rung.map_or(Verifier::ToolChecked, |(_, rung)| rung.verifier);
        let front = Front {
            issue: task.number(),
            story: ledger.story_of(task).map(Task::number).unwrap_or_default(),
            commit: Runner::new(root).head().unwrap_or_default(),
            branch: runecho_exec::git::layout::current_branch(root).unwrap_or_default(),
            run: runecho_workspace::now().to_string(),
            verdict: if passed { Verdict::Pass } else { Verdict::Fail },
            task: task.id.clone(),
            domain: basis.rung.map(|(binding, _)| binding.id.clone()).unwrap_or_default(),
            rung: basis.rung.map(|(_, rung)| rung.id.clone()).unwrap_or_default(),
            verifier: Some(verifier),
            sha256: None,
        };
        let mut sections: Vec<_> = runs.iter().map(describe_run).collect();
        sections.extend(basis.judgement.map(|it| describe_judgement(it, verifier)));
        let body = sections.join("\n");
        let is_private = self.is_private(&task.id)?
            || runs.iter().any(|run| run.is_private)
            || basis.judgement.is_some_and(|it| self.must_stay_here(&redact(&it.notes)));
        let evidence = Evidence::record(self.project, task, front, &body, is_private)?;
        if !passed && task.is_done() {
            Ledger::update(self.project, |ledger| {
                ledger.advance(&task.id, Event::Reopen, Some("Its verification failed."))
            })?;
        }
        Ok(evidence)
    }

    /// Whether `text` is private by what it holds, whichever task it comes from.
    pub(crate) fn must_stay_here(&self, text: &str) -> bool {
        self.settings.domains.enabled && !Class::of_text(text).may_go(Destination::Elsewhere)
    }
}

fn describe_run(Run { result, output, .. }: &Run) -> String {
    let end = if result.timed_out {
        "timed out".to_owned()
    } else {
        format!("exited with {}", result.exit_code)
    };
    format!(
        "## Command\n\n{}\nAt {}, after {} ms, it {end}. Its stdout, then its stderr:\n\n{}",
        fenced(&result.cmd),
        result.timestamp,
        result.duration_ms,
        fenced(output)
    )
}

fn describe_judgement(judgement: &Judgement, verifier: Verifier) -> String {
    let source = if verifier == Verifier::HumanAttested {
        "A person attested this at a terminal"
    } else {
        "This was stated"
    };
    format!(
        "## Verdict: {} ({})\n\n{source}, and no command proves it.\n\n{}",
        judgement.verdict.name(),
        verifier.name(),
        fenced(&redact(&judgement.notes))
    )
}

fn fenced(text: &str) -> String {
    let fence = fence_for(text, 3);
    format!("{fence}\n{}\n{fence}\n", text.strip_suffix('\n').unwrap_or(text))
}
