//! A read-only view of a project, served on loopback or written as one file.
//!
//! Each page is made on request by the functions that the commands use. There is no script: charts
//! are SVG, and controls are links and forms.

mod charts;
mod frame;
mod pages;
mod private;
mod server;
mod spending;
mod view;
mod widgets;

use runecho_workspace::Workspace;

pub use crate::frame::is_report;
pub use crate::server::Server;
use crate::view::View;

/// What a report holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    /// Numbers, verdicts, and the titles of tasks, goals and decisions.
    Figures,
    /// All records, with what sessions said and ran.
    Everything,
}

/// Every page in one document that needs no other file.
pub fn report(workspace: &Workspace, contents: Contents) -> String {
    frame::report(&View::of_report(workspace, contents)).into_string()
}
