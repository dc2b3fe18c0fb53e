//! The programs that an installation consists of, and the one name that leads to them.

/// The binaries that an installation consists of.
pub const BINARIES: [&str; 10] = [
    "ai-context",
    "ai-document",
    "ai-governor",
    "ai-ir",
    "ai-mcp-server",
    "ai-pipeline",
    "ai-provenance",
    "ai-session",
    "ai-session-end",
    "ai-task",
];

/// The name that people type. It is a link to [`LINKED_BINARY`], which looks at the name it was started by.
pub const LINK: &str = "runecho";
/// The binary to which [`LINK`] points.
pub const LINKED_BINARY: &str = "ai-governor";

/// The commands of [`LINK`].
pub const SHORTCUTS: [Shortcut; 14] = [
    Shortcut::to(
        "ai-session",
        "spend",
        "Show what you have spent in all projects, on what, and why",
    ),
    Shortcut::to(
        "ai-session",
        "savings",
        "Estimate what lean mode would have saved you, and turn it on",
    ),
    Shortcut::to(
        "ai-governor",
        "budget",
        "Show what the session, the day and the task have cost against their caps",
    ),
    Shortcut {
        name: "dashboard",
        binary: "ai-provenance",
        subcommand: Some("serve"),
        description: "Serve a read-only dashboard to this machine",
    },
    Shortcut {
        name: "task",
        binary: "ai-task",
        subcommand: None,
        description: "Keep the project's tasks, with the command that proves each done",
    },
    Shortcut::to("ai-session", "search", "Find past sessions and decisions by their words"),
    Shortcut::to("ai-session", "changes", "List what each of the agent's calls has changed"),
    Shortcut::to("ai-session", "undo", "Reverse one of those calls"),
    Shortcut::to(
        "ai-governor",
        "explain",
        "Show what the guards would say of a command, without running it",
    ),
    Shortcut::to("ai-governor", "approve", "Let one refused action through, once"),
    Shortcut::to("ai-governor", "trust", "Review and approve what this project's files ask for"),
    Shortcut::to("ai-governor", "config", "Show and change the settings"),
    Shortcut::to("ai-governor", "doctor", "Try every hook, and say how to fix what is wrong"),
    Shortcut::to(
        "ai-governor",
        "status",
        "Show this project's index, hook calls and recent faults",
    ),
];

/// A command of [`LINK`], which stands for a binary or for one of its subcommands.
#[derive(Debug, Clone, Copy)]
pub struct Shortcut {
    pub name: &'static str,
    pub binary: &'static str,
    pub subcommand: Option<&'static str>,
    /// Its line in the help. The binary that prints that has no other binary's help.
    pub description: &'static str,
}

impl Shortcut {
    pub fn named(name: &str) -> Option<Self> {
        SHORTCUTS.into_iter().find(|shortcut| shortcut.name == name)
    }

    /// Returns the words that it stands for.
    pub fn words(self) -> impl Iterator<Item = &'static str> {
        [self.binary].into_iter().chain(self.subcommand)
    }

    const fn to(binary: &'static str, subcommand: &'static str, description: &'static str) -> Self {
        Self { name: subcommand, binary, subcommand: Some(subcommand), description }
    }
}
