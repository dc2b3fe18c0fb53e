//! `ai-mcp-server`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::{flags, terminal};

/// Serve a project's tasks, records and code index over MCP, on stdin and stdout
#[derive(Parser)]
#[command(name = "ai-mcp-server", version)]
#[expect(clippy::doc_markdown, reason = "this is help text")]
pub(crate) struct Args {
    /// The project [default: RUNECHO_WORKSPACE, else the one around the working directory]
    #[arg(long, value_name = "PATH")]
    workspace: Option<PathBuf>,
}

pub fn main() -> ExitCode {
    let args: Args = flags::parse();
    terminal::run(|env| {
        let root = args.workspace.or_else(|| env.variables.path(runecho_workspace::env::WORKSPACE));
        runecho_mcp::serve(env, root.as_deref()).map(|()| ExitCode::SUCCESS)
    })
}
