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
    Shortcut::to("ai-session", "spend"),
    Shortcut::to("ai-session", "savings"),
    Shortcut::to("ai-governor", "budget"),
    Shortcut { name: "dashboard", binary: "ai-provenance", subcommand: Some("serve") },
    Shortcut { name: "task", binary: "ai-task", subcommand: None },
    Shortcut::to("ai-session", "search"),
    Shortcut::to("ai-session", "changes"),
    Shortcut::to("ai-session", "undo"),
    Shortcut::to("ai-governor", "explain"),
    Shortcut::to("ai-governor", "approve"),
    Shortcut::to("ai-governor", "trust"),
    Shortcut::to("ai-governor", "config"),
    Shortcut::to("ai-governor", "doctor"),
    Shortcut::to("ai-governor", "status"),
];

/// A command of [`LINK`], which stands for a binary or for one of its subcommands.
#[derive(Debug, Clone, Copy)]
pub struct Shortcut {
    pub name: &'static str,
    pub binary: &'static str,
    pub subcommand: Option<&'static str>,
}

impl Shortcut {
    pub fn named(name: &str) -> Option<Self> {
        SHORTCUTS.into_iter().find(|shortcut| shortcut.name == name)
    }

    /// Returns the words that it stands for.
    pub fn words(self) -> impl Iterator<Item = &'static str> {
        [self.binary].into_iter().chain(self.subcommand)
    }

    const fn to(binary: &'static str, subcommand: &'static str) -> Self {
        Self { name: subcommand, binary, subcommand: Some(subcommand) }
    }
}
