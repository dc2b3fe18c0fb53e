//! One prompt of the user's, and what the agent did about it.

use std::collections::VecDeque;

use jiff::Timestamp;

use super::Commit;
use crate::PromptKind;
use crate::prose::Words;

const MAX_REMARKS: usize = 30;
/// A prompt of no more words that only led to a commit is a chore, whatever its language or spelling.
const MAX_CHORE_WORDS: usize = 8;
/// A chore may edit a changelog or a handoff.
const MAX_CHORE_WRITES: usize = 2;

/// One prompt, and what the agent did about it.
#[derive(Debug, Default)]
pub(crate) struct Turn {
    pub(crate) prompt: String,
    pub(crate) started_at: Option<Timestamp>,
    /// What the user said as they refused a call.
    pub(crate) objections: Vec<String>,
    /// The last things that the agent said, oldest first.
    pub(crate) remarks: VecDeque<String>,
    /// Whether the last remark ended the turn. If not, the turn was cut off.
    pub(crate) has_ended: bool,
    pub(crate) calls: usize,
    pub(crate) writes: usize,
    /// The plan that the agent proposed, unless it was approved or the work went on.
    pub(crate) waiting_plan: Option<String>,
    pub(crate) has_changed_todos: bool,
    /// Whether the agent set about a commit after its last edit.
    pub(crate) has_tried_to_commit: bool,
    pub(crate) commits: Vec<Commit>,
    /// The commands that it ran, as [`super::Facts::commands`] has them.
    pub(crate) commands: Vec<String>,
}

impl Turn {
    /// Returns what the prompt was for. What the agent then did says more than its words.
    pub(crate) fn kind(&self) -> PromptKind {
        let has_committed = self.has_tried_to_commit || !self.commits.is_empty();
        match PromptKind::of(&self.prompt) {
            PromptKind::Chore if self.writes > MAX_CHORE_WRITES && !has_committed => {
                PromptKind::Request
            }
            _ if has_committed
                && self.writes == 0
                && Words::of(&self.prompt).len() <= MAX_CHORE_WORDS =>
            {
                PromptKind::Chore
            }
            kind => kind,
        }
    }

    /// Returns what the agent answered, if the turn came to its end.
    pub(crate) fn reply(&self) -> Option<&str> {
        if self.has_ended { self.remarks.back().map(String::as_str) } else { None }
    }

    pub(super) fn add_remark(&mut self, remark: String) {
        if self.remarks.len() == MAX_REMARKS {
            self.remarks.pop_front();
        }
        // "Now let me commit:" leads into the call that does it.
        let last_line = remark.trim_end().rsplit(['\n', '.']).next().unwrap_or_default();
        let leads_into_call = last_line.ends_with(':');
        self.has_tried_to_commit |=
            leads_into_call && Words::of(last_line).has("commit, committing");
        self.remarks.push_back(remark);
        self.has_ended = !leads_into_call;
    }
}
