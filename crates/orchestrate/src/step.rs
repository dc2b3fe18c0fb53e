//! A subtask or a stage, and what its session is told.

use runecho_model::Tier;
use runecho_privacy::redact;

#[derive(Debug)]
pub(crate) struct Step {
    pub(crate) id: String,
    /// The step's task in the ledger. A stage has none.
    pub(crate) task_id: Option<String>,
    pub(crate) job: String,
    pub(crate) model: Tier,
    /// The globs that the step may write to. With none, it may write anywhere.
    pub(crate) scope: Vec<String>,
    pub(crate) verify: Option<String>,
    /// The steps that it waits for, and whose replies it is given.
    pub(crate) after: Vec<String>,
    /// The most that all of the step's attempts together may cost. The limit that follows is for all of
    /// them too.
    pub(crate) budget_usd: f64,
    pub(crate) token_budget: Option<u64>,
}

impl Step {
    pub(crate) fn instructions(&self) -> String {
        let mut rules = vec![
            "You are doing one step of a larger job, and nobody can answer a question. Do this \
             step only, and do not commit or push."
                .to_owned(),
        ];
        if !self.scope.is_empty() {
            let scope = self.scope.join(", ");
            rules.push(format!("A change to any file outside these fails the step: {scope}"));
        }
        rules.extend(self.verify.as_deref().map(|command| {
            format!("When you stop, this is run for you and has to pass: {}", redact(command))
        }));
        rules.push(
            "Later steps get your last message and nothing else of this session, so end with what \
             you found, decided and changed."
                .to_owned(),
        );
        rules.join("\n")
    }

    /// `replies` are those of the steps in `after`, and `setback` is how the last attempt ended.
    pub(crate) fn prompt(&self, replies: &[String], setback: Option<&str>) -> String {
        let mut parts = vec![self.job.clone()];
        for (id, reply) in self.after.iter().zip(replies).filter(|(_, reply)| !reply.is_empty()) {
            parts.push(format!("The earlier step `{id}` reported (quoted):\n{}", quoted(reply)));
        }
        parts.extend(setback.map(|why| {
            format!(
                "An earlier attempt has left its changes. It ended so (quoted):\n{}",
                quoted(why)
            )
        }));
        parts.join("\n\n")
    }
}

pub(crate) fn quoted(text: &str) -> String {
    redact(text).lines().map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
}
