//! Domains as data. A binding says what a task is, what proves it and what cannot be undone;
//! no code knows one domain from another.

pub mod binding;
mod board;
mod call;
mod domains;
mod evidence;
#[cfg(test)]
mod fuzz;
mod gates;
mod names;
mod overview;
mod required;
mod ruling;
#[cfg(test)]
mod tests;
mod validate;

pub use binding::{Binding, Rung, Verifier};
pub use board::{Board, LadderPosition};
pub use call::{Call, Invocation};
pub use domains::{Domains, Override};
pub use evidence::{Evidence, Front, Verdict, keep_private};
pub use gates::{Gate, GateKind, Gates, Mark, Veto};
pub use names::{branch_name, commit_prefix_problem};
pub use overview::{DomainWork, ItemView, Overview};
pub use ruling::{Ruling, spend};

/// The name by which a binding refers to the tool that runs shell commands, in any host.
pub const SHELL_TOOL: &str = "Bash";
/// The name by which a binding refers to the tools that write files, in any host.
pub const WRITE_TOOL: &str = "Write";
