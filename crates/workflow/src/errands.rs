//! Changes to the per-user state, which wait for the next hook if they are made inside a sandbox.

use anyhow::Result;
use runecho_domain::{Gate, Gates};
use runecho_task::{Binding, Bindings};
use runecho_workspace::Errands;
use serde::{Deserialize, Serialize};

use crate::Worker;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Errand {
    Bind(Binding),
    PassGate(Gate),
}

impl Worker<'_> {
    /// Makes the changes that this session's commands could not make from inside the sandbox.
    pub fn run_errands(&self) -> Result<()> {
        let Some(errands) = self.errands() else { return Ok(()) };
        let results: Vec<_> = errands.take()?.iter().map(|it| self.carry_out(it)).collect();
        results.into_iter().collect()
    }

    /// The session's bindings, with those that wait for the next hook.
    pub fn bindings(&self) -> Result<Bindings> {
        let (Some(session), Some(errands)) = (self.session, self.errands()) else {
            return Ok(Bindings::default());
        };
        let mut unsaved = Vec::new();
        for errand in errands.read()? {
            if let Errand::Bind(binding) = errand {
                unsaved.push(binding);
            }
        }
        Bindings::read_with(&self.env.user_state()?, self.project, session, unsaved)
    }

    pub(crate) fn carry_out_or_leave(&self, errand: &Errand) -> Result<()> {
        match self.errands() {
            Some(errands) if self.env.is_in_sandbox() => errands.leave(errand),
            _ => self.carry_out(errand),
        }
    }

    fn carry_out(&self, errand: &Errand) -> Result<()> {
        let user = &self.env.user_state()?;
        match (errand, self.session) {
            (Errand::Bind(binding), Some(session)) => binding.save(user, session),
            (Errand::Bind(_), None) => Ok(()),
            (Errand::PassGate(gate), _) => Gates::new(user, self.project).pass(gate),
        }
    }

    fn errands(&self) -> Option<Errands<'_>> {
        Some(Errands::new(self.project, self.session?, "tasks"))
    }
}
