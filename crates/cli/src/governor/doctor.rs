//! `ai-governor doctor`.

use std::process::ExitCode;

use anyhow::Result;
use runecho_host::doctor::{self, Check, Status};
use runecho_privacy::printable;
use runecho_workspace::{Environment, Workspace};

use crate::terminal::{BAD, GOOD, NOTABLE, say, say_json};

pub(super) fn run(
    env: &Environment,
    hosts: &[&dyn runecho_host::Host],
    json: bool,
) -> Result<ExitCode> {
    let checks = doctor::examine(&Workspace::around(env), hosts)?;
    if json {
        say_json(&checks)?;
    } else {
        let width = checks.iter().map(|check| check.name.len()).max().unwrap_or(0);
        // Neighbours with one fix give it once.
        for group in checks.chunk_by(|a, b| a.fix == b.fix) {
            group.iter().try_for_each(|check| print(check, width))?;
            if let Some(fix) = &group[0].fix {
                say(format_args!("{:4}  {:width$}  fix: {fix}", "", ""))?;
            }
        }
    }
    let has_failure = checks.iter().any(|check| check.status == Status::Failure);
    Ok(if has_failure { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn print(Check { name, status, detail, latency_ms, .. }: &Check, width: usize) -> Result<()> {
    let (style, word) = match status {
        Status::Ok => (GOOD, "ok"),
        Status::Warning => (NOTABLE, "warn"),
        Status::Failure => (BAD, "FAIL"),
    };
    let latency = latency_ms.map_or(String::new(), |ms| format!(" ({ms:.0} ms)"));
    say(format_args!("{style}{word:4}{style:#}  {name:width$}  {}{latency}", printable(detail)))
}
