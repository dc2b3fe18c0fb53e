//! The places where a prompt can be sent.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Who should do the work, from the cheapest to the dearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    /// Search, summarise, explain, document.
    Haiku,
    /// Fix, refactor, test, edit, and whatever is unclear.
    Sonnet,
    /// Architecture, review, trade-offs, root cause, feasibility.
    Opus,
    /// A whole feature or project.
    Pipeline,
}

impl Route {
    pub const ALL: [Self; 4] = [Self::Haiku, Self::Sonnet, Self::Opus, Self::Pipeline];

    pub fn name(self) -> &'static str {
        match self {
            Self::Haiku => "haiku",
            Self::Sonnet => "sonnet",
            Self::Opus => "opus",
            Self::Pipeline => "pipeline",
        }
    }

    /// The route with exactly this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|route| route.name() == name)
    }
}

impl fmt::Display for Route {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
