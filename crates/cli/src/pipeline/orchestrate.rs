//! Placeholder.

use std::process::ExitCode;

use anyhow::Result;
use runecho_config::Environment;

#[derive(clap::Subcommand)]
pub(super) enum Command {}

pub(super) fn run(_env: &Environment, command: Command, _json: bool) -> Result<ExitCode> {
    match command {}
}

#[derive(clap::Args)]
pub(super) struct Exec {}

pub(super) fn exec(
    _env: &Environment,
    _pipeline: &str,
    _args: &Exec,
    _json: bool,
) -> Result<ExitCode> {
    Ok(ExitCode::FAILURE)
}
