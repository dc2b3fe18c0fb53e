//! What the guards say to a command that RunEcho is about to run itself.

use anyhow::Result;
use runecho_domain::{Call, Invocation, Ruling};
use runecho_guard::{Finding, Guard, RunRules, Step, Surroundings, Verdict};
use runecho_privacy::excerpt;
use runecho_task::Ledger;
use serde_json::json;

use crate::Worker;

impl Worker<'_> {
    /// Returns the reason to ask about or deny `command`, if the guards have one.
    ///
    /// `loop_rules` are the further rules that hold while an audit loop runs.
    pub fn objection_to(
        &self,
        command: &str,
        loop_rules: Option<RunRules>,
    ) -> Result<Option<Finding>> {
        let Self { env, project, settings, .. } = *self;
        let around = Surroundings::new(env, Some(project), project.root(), &settings.domains)?;
        let is_unattended = loop_rules.is_some() || self.is_orchestrated();
        let guard = Guard::new(around, &settings.guard).during_run(loop_rules);
        let finding = guard.command(command).filter(|finding| finding.verdict > Verdict::Pass);
        if finding.is_some() || !settings.domains.enabled {
            return Ok(finding);
        }
        let (input, invocations) =
            (&json!({"command": command}), &invocations(guard.steps(command)));
        let (rule, reason) =
            match self.ruling_on(&Call { tool: "Bash", input, invocations, is_unattended }) {
                (Ruling::Deny(why), _) => ("domain", why),
                (Ruling::Gated(why), _) => ("gate", why),
                (Ruling::Pass, damage) => return damage.map(|()| None),
            };
        Ok(Some(Finding {
            verdict: Verdict::Deny,
            rule: rule.to_owned(),
            subject: excerpt(command, 300),
            reason: excerpt(&reason, 600),
            instead: "Give a command that only checks.".to_owned(),
        }))
    }

    /// Returns what the domains say to `call`, and the damage that has left any of them out.
    pub fn ruling_on(&self, call: &Call<'_>) -> (Ruling, Result<()>) {
        let work = Ledger::read(self.project).and_then(|it| Ok((it, self.session_task()?)));
        let (ledger, task, damage) = match work {
            Ok((ledger, task)) => (ledger, task.filter(|it| !it.is_done()), Ok(())),
            Err(error) => (Ledger::default(), None, Err(error)),
        };
        let threshold = self.settings.domains.spend_threshold;
        match self.board(&ledger).and_then(|it| it.judge(task.as_ref(), call, threshold)) {
            Ok(ruling) => (ruling, damage),
            Err(error) => (Ruling::Pass, damage.and(Err(error))),
        }
    }
}

/// Returns a command's steps as the domains' patterns take them.
pub fn invocations(steps: Vec<Step>) -> Vec<Invocation> {
    let invocation =
        |Step { words, is_repeated, branches }| Invocation { words, is_repeated, branches };
    steps.into_iter().map(invocation).collect()
}
