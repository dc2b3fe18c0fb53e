//! `ai-governor approve`.

use std::process::ExitCode;

use anyhow::Result;
use runecho_privacy::excerpt;
use runecho_workspace::state::ApprovalRequest;
use runecho_workspace::{Environment, Workspace};

use crate::terminal::{self, note, say, say_json, table};

#[derive(clap::Args)]
#[group(id = "approve")]
pub(super) struct Args {
    /// The id that the refusal named [default: list what waits]
    id: Option<String>,
    /// Print the list as JSON
    #[arg(long, conflicts_with = "id")]
    json: bool,
}

pub(super) fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    let workspace = Workspace::around(env);
    let approvals = workspace.approvals();
    let Some(id) = &args.id else {
        return list(&approvals.waiting_requests()?, args.json).map(|()| ExitCode::SUCCESS);
    };
    terminal::require_person(env, "ai-governor approve")?;
    let request = approvals.request(id)?;
    // Shown whole and escaped, so that nothing in it can hide.
    let rows = [
        ("What:", request.action.escape_debug().to_string()),
        ("In:", request.folder.clone()),
        ("Stopped:", request.reason.clone()),
    ];
    say(table(rows.map(|(label, text)| [label.to_owned(), text])))?;
    terminal::confirm("Let this through, once?")?;
    approvals.approve_once(&request)?;
    say("Approved. Tell the agent to try it again.").map(|()| ExitCode::SUCCESS)
}

fn list(waiting: &[ApprovalRequest], json: bool) -> Result<()> {
    if json {
        return say_json(&waiting);
    }
    if waiting.is_empty() {
        note("Nothing waits for approval.");
        return Ok(());
    }
    say(table(
        waiting.iter().map(|it| [it.id.clone(), it.folder.clone(), excerpt(&it.action, 100)]),
    ))
}
