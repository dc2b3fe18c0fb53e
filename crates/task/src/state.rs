//! The states of a work item and the moves between them, the same offline and on GitHub.

use runecho_workspace::keys;
use serde::{Deserialize, Serialize};

use crate::Status;

/// The stage that a work item has reached.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", try_from = "String")]
pub enum State {
    #[default]
    Open,
    InProgress,
    Blocked,
    Resolved,
    Closed,
    Reopened,
}

impl TryFrom<String> for State {
    type Error = anyhow::Error;

    fn try_from(word: String) -> anyhow::Result<Self> {
        keys::choice(
            &word,
            &[
                (Self::Open, "open pending todo"),
                (Self::InProgress, "in-progress doing started"),
                (Self::Blocked, "blocked"),
                (Self::Resolved, "resolved done completed"),
                (Self::Closed, "closed"),
                (Self::Reopened, "reopened"),
            ],
        )
    }
}

/// What moves a work item from one state to another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event {
    /// Design or work starts, or the blocker clears.
    Start,
    /// A hard failure, a refused gate or a veto.
    Block,
    /// A task has passing evidence, or a story's last task is resolved.
    Resolve,
    Close,
    /// A failing verdict or a regression.
    Reopen,
}

impl State {
    pub const ALL: [Self; 6] =
        [Self::Open, Self::InProgress, Self::Blocked, Self::Resolved, Self::Closed, Self::Reopened];

    /// The state after `event`, if that may happen. What is already true changes nothing.
    pub fn after(self, event: Event) -> Option<Self> {
        use State::{Blocked, Closed, InProgress, Open, Reopened, Resolved};
        match (self, event) {
            (Open | Reopened | Blocked | InProgress, Event::Start) => Some(InProgress),
            (InProgress | Blocked, Event::Block) => Some(Blocked),
            (InProgress | Reopened | Resolved, Event::Resolve) => Some(Resolved),
            (Resolved | Closed, Event::Close) | (Closed, Event::Resolve) => Some(Closed),
            (Resolved | Closed | Reopened, Event::Reopen) => Some(Reopened),
            _ => None,
        }
    }

    /// A milestone's state, from those of its stories.
    pub fn of_milestone(stories: &[Self]) -> Self {
        let all = |states: &[Self]| stories.iter().all(|state| states.contains(state));
        if all(&[Self::Open]) {
            Self::Open
        } else if all(&[Self::Closed]) {
            Self::Closed
        } else if all(&[Self::Resolved, Self::Closed]) {
            Self::Resolved
        } else if all(&[Self::Blocked, Self::Resolved, Self::Closed]) {
            Self::Blocked
        } else {
            Self::InProgress
        }
    }

    /// The plain status that this state counts as.
    pub fn status(self) -> Status {
        match self {
            Self::Open | Self::Blocked | Self::Reopened => Status::Pending,
            Self::InProgress => Status::InProgress,
            Self::Resolved | Self::Closed => Status::Done,
        }
    }

    /// The nearest state that agrees with `status`.
    pub(crate) fn agreeing_with(self, status: &Status) -> Self {
        match status {
            _ if self.status() == *status => self,
            Status::InProgress => Self::InProgress,
            Status::Done => Self::Resolved,
            _ if status.name() == Self::Blocked.name() => Self::Blocked,
            _ => self.after(Event::Reopen).unwrap_or(Self::Open),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::InProgress => "in-progress",
            Self::Blocked => "blocked",
            Self::Resolved => "resolved",
            Self::Closed => "closed",
            Self::Reopened => "reopened",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|state| state.name() == name)
    }
}

#[cfg(test)]
mod tests {
    use super::Event::{Block, Close, Reopen, Resolve, Start};
    use super::State::{self, Blocked, Closed, InProgress, Open, Reopened, Resolved};

    #[test]
    fn only_the_listed_moves_change_a_state() {
        let mut moves = Vec::new();
        for from in State::ALL {
            let next = [Start, Block, Resolve, Close, Reopen].map(|event| from.after(event));
            moves.extend(next.into_iter().flatten().filter(|to| *to != from).map(|to| (from, to)));
        }
        let listed = [
            (Open, InProgress),
            (InProgress, Blocked),
            (InProgress, Resolved),
            (Blocked, InProgress),
            (Resolved, Closed),
            (Resolved, Reopened),
            (Closed, Reopened),
            (Reopened, InProgress),
            (Reopened, Resolved),
        ];
        assert_eq!(moves, listed);
    }

    #[test]
    fn a_milestone_follows_its_stories() {
        assert_eq!(State::of_milestone(&[]), Open);
        assert_eq!(State::of_milestone(&[Open, Closed]), InProgress);
        assert_eq!(State::of_milestone(&[Blocked, Closed]), Blocked);
        assert_eq!(State::of_milestone(&[Resolved, Closed]), Resolved);
        assert_eq!(State::of_milestone(&[Closed, Closed]), Closed);
    }
}
