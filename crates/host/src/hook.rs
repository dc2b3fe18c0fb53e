//! The hooks, by the names that their wrappers and logs use.

use std::time::Duration;

/// One of the entry points that a host calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hook {
    SessionStart,
    Prompt,
    CommandGuard,
    WriteGuard,
    /// Registered only in projects that have domains.
    DataGuard,
    ModelEnforcer,
    ToolBatch,
    PreCompact,
    Stop,
    SessionEnd,
}

impl Hook {
    /// Every hook, in the order in which a session meets them.
    pub const ALL: [Self; 10] = [
        Self::SessionStart,
        Self::Prompt,
        Self::CommandGuard,
        Self::WriteGuard,
        Self::DataGuard,
        Self::ModelEnforcer,
        Self::ToolBatch,
        Self::PreCompact,
        Self::Stop,
        Self::SessionEnd,
    ];

    /// Returns the hooks that are registered for every project.
    pub fn everywhere() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|hook| *hook != Self::DataGuard)
    }

    pub fn is_guard(self) -> bool {
        matches!(self, Self::CommandGuard | Self::WriteGuard | Self::DataGuard)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|hook| hook.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::SessionStart => "constraint-reinjector",
            Self::Prompt => "session-governor",
            Self::CommandGuard => "destructive-bash-guard",
            Self::WriteGuard => "scope-guard",
            Self::DataGuard => "data-guard",
            Self::ModelEnforcer => "model-enforcer",
            Self::ToolBatch => "context-pressure",
            Self::PreCompact => "pre-compact-snapshot",
            Self::Stop => "stop-checkpoint",
            Self::SessionEnd => "session-end",
        }
    }

    /// Returns how long the hook may take. A host reads its own timeout as consent, so this is well below that.
    pub fn time_limit(self) -> Duration {
        Duration::from_secs(match self {
            Self::Prompt => 3,
            Self::SessionStart | Self::ToolBatch | Self::PreCompact => 2,
            Self::CommandGuard
            | Self::WriteGuard
            | Self::DataGuard
            | Self::ModelEnforcer
            | Self::Stop
            | Self::SessionEnd => 1,
        })
    }
}
