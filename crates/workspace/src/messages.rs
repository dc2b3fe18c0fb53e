//! What the steps of a hook have to say.

use anyhow::{Error, Result};

/// The text that one hook call has gathered for the agent and for the user.
#[derive(Debug, Default)]
pub struct Messages {
    /// Paragraphs that join the model's context.
    pub for_agent: Vec<String>,
    /// Lines that only the user sees.
    pub for_user: Vec<String>,
    pub failed_steps: Vec<FailedStep>,
}

/// A step that failed while the rest went on.
#[derive(Debug)]
pub struct FailedStep {
    /// The step's name. The user hears of each step's failure once in a session.
    pub name: &'static str,
    pub error: Error,
}

impl Messages {
    /// Returns the value of a step that worked, and notes the error of one that failed.
    pub fn attempt<T>(&mut self, step: &'static str, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.fail(step, error)).ok()
    }

    /// Notes that a step has failed.
    pub fn fail(&mut self, step: &'static str, error: Error) {
        self.failed_steps.push(FailedStep { name: step, error });
    }

    /// Returns how many bytes the paragraphs for the agent take, with the blank lines between them.
    pub fn agent_bytes(&self) -> usize {
        self.for_agent.iter().map(|paragraph| paragraph.len() + "\n\n".len()).sum()
    }
}
