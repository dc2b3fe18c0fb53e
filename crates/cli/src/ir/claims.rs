//! `ai-ir validate-claims`, and the worker that does the same after a stop.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use runecho_check::claims::{Background, Checker, Mailbox, Symbols};
use runecho_workspace::config::{Config, Environment};
use runecho_workspace::{Project, SessionId, layout};

use crate::input;
use crate::terminal::say_json;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The text to check, or - for standard input
    #[arg(long, value_name = "FILE")]
    text: Option<PathBuf>,
    /// The index [default: the project's .ai/ir.json]
    #[arg(long, value_name = "PATH")]
    ir: Option<PathBuf>,
}

pub(super) fn validate(env: &Environment, args: Args) -> Result<()> {
    // Not left to clap, which would exit with 2 where the Go release exits with 1.
    let text = input::lossy_text(&args.text.context("give the text to check with `--text=FILE`")?)?;
    let index = args.ir.map(std::path::absolute).transpose()?;
    // An index that lies in a project is checked with that project's files.
    let state =
        index.as_deref().and_then(Path::parent).filter(|it| it.ends_with(layout::STATE_DIR));
    let project = env.project(state.and_then(Path::parent))?;
    let index = index.map_or_else(|| project.state().readable(layout::INDEX), Ok)?;
    say_json(
        &Checker::new(project.root(), Symbols::read(&index)?)
            .check(&text, &Background::default())?,
    )
}

pub(super) fn review_stop(env: &Environment, project: &Project, session: &SessionId) -> Result<()> {
    let settings = Config::load(env, Some(project)).settings;
    let mailbox = Mailbox { user: &env.user_state()?, session };
    runecho_check::claims::review_stop(mailbox, project, &settings.index)
}
