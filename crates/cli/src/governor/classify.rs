//! `ai-governor classify`.

use std::process::ExitCode;

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_governor::route;
use runecho_workspace::{Environment, Workspace};
use serde_json::json;

use crate::input;
use crate::terminal::{self, say, say_json, table, warn};

#[derive(clap::Args)]
#[group(id = "classify")]
pub(super) struct Args {
    /// The prompt, or - to read it from stdin
    #[arg(required = true)]
    prompt: Vec<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    let prompt =
        if args.prompt == ["-"] { input::lossy_text("-".as_ref())? } else { args.prompt.join(" ") };
    let workspace = &Workspace::around(env);
    terminal::warn_of_settings(workspace);
    let (decision, failure) = route::decide(workspace, &prompt, Deadline::NEVER);
    if let Some(failure) = failure {
        warn(failure.error);
    }
    let result = json!({"route": decision.route, "source": decision.source, "reason": decision.reason, "sure": decision.sure});
    let row =
        |field: &str| [format!("{field}:"), result[field].as_str().unwrap_or_default().to_owned()];
    if args.json { say_json(&result) } else { say(table(["route", "source", "reason"].map(row))) }?;
    Ok(ExitCode::SUCCESS)
}
