//! Placeholder.

use std::process::ExitCode;

use anyhow::Result;
use runecho_work::Worker;

#[derive(clap::Subcommand)]
pub(super) enum Command {}

pub(super) fn run(_worker: &Worker<'_>, command: Command, _json: bool) -> Result<ExitCode> {
    match command {}
}
