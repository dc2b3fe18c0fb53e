//! `ai-governor hook`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::anyhow;
use runecho_hook::{Caller, Hook};
use runecho_workspace::config::Environment;

use crate::terminal::report;

pub(super) fn run(name: &str, caller: Caller) -> ExitCode {
    if let Some(hook) = Hook::named(name.trim_end_matches(".sh")) {
        return answer(hook, caller);
    }
    report(&anyhow!(
        "there is no hook `{name}`; `ai-governor install --apply` renews the wrappers"
    ));
    ExitCode::FAILURE
}

pub(super) fn answer(hook: Hook, caller: Caller) -> ExitCode {
    runecho_hook::answer(hook, caller, &Environment::capture(), io::stdin(), |reply| {
        if !reply.is_empty() {
            // If the host has gone, nobody is left to tell.
            let _ = writeln!(io::stdout(), "{reply}");
        }
        std::process::exit(0)
    })
}
