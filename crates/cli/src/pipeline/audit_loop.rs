//! Placeholder.

use std::process::ExitCode;

use anyhow::Result;
use runecho_config::Environment;

#[derive(clap::Subcommand)]
pub(super) enum Command {}

pub(super) fn run(_env: &Environment, command: Command, _json: bool) -> Result<ExitCode> {
    match command {}
}
