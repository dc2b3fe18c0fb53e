//! What the bindings say to a tool call.
//!
//! Every binding's patterns hold whichever task is active, or putting a task down would lift them.

use anyhow::{Result, anyhow, bail};
use runecho_exec::git::layout::Branches;
use runecho_task::Task;

use crate::{Binding, Board, Call};

/// The strictest is the greatest.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ruling {
    Pass,
    /// Denied, unless the user has approved this very call.
    Gated(String),
    Deny(String),
}

impl Board<'_> {
    /// An error is a binding that was refused, whose rules cannot be known.
    pub fn judge(
        &self,
        task: Option<&Task>,
        call: &Call<'_>,
        spend_threshold: i64,
    ) -> Result<Ruling> {
        let branches = &Branches::around(self.project.root());
        let mut rulings = Vec::new();
        // The parts of the call that need an approval, whichever binding says so.
        let mut gated = Vec::new();
        if call.is_unattended
            && let Some(task) = task
            && let Err(why) = self.check_unattended(task)
        {
            rulings.push(Ruling::Deny(format!("Unattended work has to stop: {why:#}.")));
        }
        for binding @ Binding { id, gate, .. } in self.domains.all() {
            let broken =
                gate.auto_deny.iter().filter(|it| !call.matches(&it.patterns, branches).is_empty());
            rulings.extend(
                broken
                    .map(|it| Ruling::Deny(format!("The domain `{id}` denies this. {}", it.rule))),
            );
            for spending in &gate.spending {
                let found = call.matches(&spending.patterns, branches);
                if let Some(first) = found.first() {
                    let amounts: Option<Vec<_>> =
                        found.iter().map(|it| call.amount(*it, &spending.amount)).collect();
                    let ruling = if found.iter().any(|it| call.is_repeated(*it)) {
                        Ruling::Deny(
                            "Spending is denied: in a loop, its sum is not known.".to_owned(),
                        )
                    } else {
                        spend(amounts.as_deref(), spend_threshold)
                    };
                    // What is spent is approved as one sum.
                    if matches!(ruling, Ruling::Gated(_)) {
                        gated.push(*first);
                    }
                    rulings.push(ruling);
                    let held = task.and_then(|it| self.check_holds(it).err());
                    rulings.extend(
                        held.map(|why| Ruling::Deny(format!("Spending is denied: {why:#}."))),
                    );
                }
            }
            let (action, found) =
                (&gate.irreversible_action, call.matches(&gate.actions, branches));
            gated.extend(&found);
            rulings.extend((!found.is_empty()).then(|| match self.check_action(binding, task) {
                Ok(()) => Ruling::Gated(format!(
                    "{action} cannot be undone, so it waits at the {} gate. Who decides: {}.",
                    gate.kind.name(),
                    gate.authoriser
                )),
                Err(why) => Ruling::Deny(format!("{action} is denied: {why:#}.")),
            }));
        }
        if gated.iter().any(|it| *it != gated[0] || call.is_repeated(*it)) {
            let why = "An approval covers one action, so make a call for each, without a loop.";
            rulings.push(Ruling::Deny(why.to_owned()));
        }
        match (rulings.into_iter().max().unwrap_or(Ruling::Pass), self.domains.problems.first()) {
            (Ruling::Pass, Some(problem)) => Err(anyhow!("{problem:#}")),
            (ruling, _) => Ok(ruling),
        }
    }

    /// Fails if not even an approval lets `binding`'s irreversible action through.
    fn check_action(&self, binding: &Binding, task: Option<&Task>) -> Result<()> {
        task.map_or(Ok(()), |it| self.check_holds(it))?;
        let task = task.filter(|it| self.ledger.domain_of(it) == Some(&binding.id));
        let vetoed =
            self.record.vetoes.iter().find(|veto| veto.domain.as_ref() == Some(&binding.id));
        if let Some(veto) = vetoed
            && task.is_none()
        {
            bail!("task {} is vetoed, and no other task of its domain is active", veto.task);
        }
        let Some(id) = &binding.gate.only_on_rung else { return Ok(()) };
        let standing = task.map(|it| self.ladder_position(it)).transpose()?.flatten();
        let Some(rung) = standing.map(|it| it.rung()).filter(|rung| rung.id == *id) else {
            bail!(
                "it needs an active task that has climbed to the rung `{id}` of `{}`",
                binding.id
            );
        };
        rung.check_requirements(self.project.root())
    }
}

/// The amounts of one call, in minor units, if they could all be read. No message quotes one.
pub fn spend(amounts: Option<&[i64]>, threshold: i64) -> Ruling {
    let deny = |why| Ruling::Deny(format!("Spending is denied: {why}."));
    let Some(amounts) = amounts else {
        return deny("the amount is not one whole number of minor units");
    };
    if threshold < 0 {
        deny("`domains.spend_threshold` is negative")
    } else if amounts.iter().any(|amount| *amount < 0) {
        deny("the amount is negative")
    } else if amounts.iter().copied().map(i128::from).sum::<i128>() > threshold.into() {
        Ruling::Gated("This spends more than `domains.spend_threshold`.".to_owned())
    } else {
        Ruling::Pass
    }
}
