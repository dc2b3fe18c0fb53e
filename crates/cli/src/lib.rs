//! The command lines: one module for each binary. Flags are resolved here, and rules live elsewhere.

pub mod context;
pub mod document;
pub mod governor;
pub mod ir;
pub mod mcp_server;
pub mod pipeline;
pub mod provenance;
pub mod session;
pub mod session_end;
pub mod task;

mod flags;
mod help;
mod input;
mod locate;
mod runecho;
mod terminal;
mod worker;

use clap::{Command, CommandFactory};

/// Returns what each binary accepts, for the completions, the man pages and the reference.
pub fn commands() -> [Command; 10] {
    definitions().map(help::laid_out)
}

/// Returns the same for `runecho`, with all that its commands accept.
pub fn link_command() -> Command {
    runecho::command(|shortcut| {
        let binary = definitions().into_iter().find(|it| it.get_name() == shortcut.binary);
        help::of_shortcut(shortcut, binary.expect("a shortcut leads to one of the binaries"))
    })
}

fn definitions() -> [Command; 10] {
    [
        context::Cli::command(),
        document::Args::command(),
        governor::Cli::command(),
        ir::Args::command(),
        mcp_server::Args::command(),
        pipeline::Cli::command(),
        provenance::Cli::command(),
        session::Cli::command(),
        session_end::Args::command(),
        task::Cli::command(),
    ]
}
