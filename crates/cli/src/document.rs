//! `ai-document`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::Parser;
use runecho_document::{DocList, DocReport, Options, Report, Status};
use runecho_privacy::printable;
use runecho_workspace::{Environment, env};

use crate::flags;
use crate::terminal::{self, note, say, say_json};

/// Write and update marked sections of the docs, from the code's structure
#[derive(Parser)]
#[command(name = "ai-document", version)]
pub(crate) struct Args {
    /// The project [default: the one around the working directory]
    root: Option<PathBuf>,
    /// What has changed, as `ai-ir diff` prints it [default: worked out for each doc]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    ir_diff: Option<String>,
    /// Markdown files, relative to the root [default: those of document.yaml, else README.md,
    /// TECHNICAL.md and USAGE.md]
    #[arg(long, value_name = "A.md,B.md", value_delimiter = ',')]
    docs: Vec<String>,
    /// Show the changes as a diff, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Add missing sections and ask the model again, even if the structure is unchanged
    #[arg(long)]
    force: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn main() -> ExitCode {
    let args: Args = flags::parse();
    terminal::run(|env| run(env, &args))
}

fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    let workspace = &terminal::open_workspace(env, args.root.as_deref())?;
    let named = args.docs.iter().map(|doc| doc.trim().to_owned()).filter(|doc| !doc.is_empty());
    let mut docs: Vec<_> = named.collect();
    if docs.is_empty() {
        docs = DocList::in_effect(env, workspace.project())?;
    }
    let options = Options {
        ir_diff: args.ir_diff.as_deref().unwrap_or_default(),
        is_dry_run: args.dry_run,
        is_forced: args.force,
        is_unattended: false,
    };
    let report = runecho_document::update_docs(workspace, &docs, options)?;
    if args.json { say_json(&report) } else { show(&report) }?;
    let has_failed = report.docs.iter().any(|doc| doc.status == Status::Failed);
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn show(report: &Report) -> Result<()> {
    report.warnings.iter().for_each(terminal::warn);
    report.docs.iter().try_for_each(|doc| show_doc(doc, report.dry_run))?;
    if report.docs.is_empty() {
        note("`document.yaml` lists no docs.");
    }
    if report.model.is_none() && report.docs.iter().any(|doc| doc.diff.is_some()) {
        note(format_args!(
            "There is no key, so this is only what the project's files state. Set {} for prose.",
            env::CLASSIFIER_KEY
        ));
    }
    if let Some(model) = report.model.as_ref()
        && report.cost_usd > 0.0
    {
        note(format_args!("{model} cost ${:.4}.", report.cost_usd));
    }
    Ok(())
}

fn show_doc(doc: &DocReport, is_dry_run: bool) -> Result<()> {
    let (path, notes) = (printable(&doc.path), doc.notes.join("; "));
    let outcome = match doc.status {
        Status::Created if is_dry_run => "would be created",
        Status::Updated if is_dry_run => "would be updated",
        Status::Created => "created",
        Status::Updated => "updated",
        Status::Unchanged => "unchanged",
        Status::Skipped => "skipped",
        Status::Failed => {
            terminal::report(&anyhow!("{path} was left alone: {notes}"));
            return Ok(());
        }
    };
    let separator = if notes.is_empty() { "" } else { ": " };
    let line = format!("{path} {outcome}{separator}{}", printable(&notes));
    if !is_dry_run {
        return say(line);
    }
    // Stdout has the diff alone, so that it can be applied.
    note(line);
    doc.diff.iter().try_for_each(|diff| say(diff.strip_suffix('\n').unwrap_or(diff)))
}
