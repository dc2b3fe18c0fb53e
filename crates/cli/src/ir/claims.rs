//! `ai-ir validate-claims`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use runecho_check::claims::{Background, Checker, Symbols};
use runecho_workspace::{Environment, Workspace, layout};

use crate::input;
use crate::terminal::say_json;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The text to check, or - for standard input
    #[arg(long, value_name = "FILE")]
    text: PathBuf,
    /// The index [default: the project's .ai/ir.json]
    #[arg(long, value_name = "PATH")]
    ir: Option<PathBuf>,
}

pub(super) fn validate(env: &Environment, args: &Args) -> Result<()> {
    let text = input::lossy_text(&args.text)?;
    let index = args.ir.as_ref().map(std::path::absolute).transpose()?;
    // An index that lies in a project is checked with that project's files.
    let state = index.as_deref().and_then(Path::parent).filter(|it| it.ends_with(layout::AI_DIR));
    let workspace = Workspace::for_command(env, state.and_then(Path::parent))?;
    let project = workspace.project();
    let index = index.map_or_else(|| project.ai_dir().readable(layout::INDEX), Ok)?;
    say_json(
        &Checker::new(project.root(), Symbols::read(&index)?)
            .check(&text, &Background::default())?,
    )
}
