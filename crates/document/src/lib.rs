//! Keeps marked sections of a project's docs in step with its code.
//!
//! A section's marker says which structure it describes and what its text was, so any clone can
//! tell a stale section from a current one, and generated text from a person's.

mod changes;
mod coverage;
mod doc_file;
mod facts;
mod inline;
mod list;
mod manifests;
mod memory;
mod outline;
mod page;
mod project_files;
mod prompt;
mod purpose;
mod reference;
mod report;
mod run;
mod sections;
mod writer;

#[cfg(test)]
mod fuzz;

pub use list::DocList;
pub use memory::own_writes;
pub use report::{DocReport, Report, Status};
pub use run::{Options, update_docs};
pub use writer::cost_usd;
