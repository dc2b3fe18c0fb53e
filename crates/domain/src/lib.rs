//! Domains as data. A binding says what a task is, what proves it and what cannot be undone;
//! no code knows one domain from another.

pub mod binding;
mod domains;
mod evidence;
mod gates;
mod names;
mod validate;

pub use binding::{Binding, Rung, Verifier};
pub use domains::{Domains, Override};
pub use evidence::{Evidence, Front, Verdict};
pub use gates::{Gate, GateKind, Gates, Veto};
pub use names::{branch_name, commit_prefix_problem};
