//! `ai-governor hook`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::anyhow;
use runecho_hook::Caller;
use runecho_host::{HOSTS, Hook};

use crate::terminal::report;

/// Returns the hook and its caller, if `args` are exactly what an installed wrapper or plugin passes.
///
/// Hooks run before every tool call, so theirs is the one command line that clap is not built for.
pub(super) fn recognise(args: &[OsString]) -> Option<(Hook, Caller)> {
    let (name, host) = match args {
        [command, name] if command == "hook" => (name, HOSTS[0]),
        [command, name, flag] if command == "hook" => {
            (name, runecho_host::host_named(flag.to_str()?.strip_prefix("--host=")?)?)
        }
        _ => return None,
    };
    Some((Hook::named(name.to_str()?)?, Caller::Host(host)))
}

pub(super) fn run(name: &str, host: &str) -> ExitCode {
    if let Some(hook) = Hook::named(name.trim_end_matches(".sh"))
        && let Some(host) = runecho_host::host_named(host)
    {
        return answer(hook, Caller::Host(host));
    }
    report(&anyhow!(
        "there is no hook `{name}`; `ai-governor install --apply` renews the wrappers"
    ));
    ExitCode::FAILURE
}

pub(super) fn answer(hook: Hook, caller: Caller) -> ExitCode {
    runecho_hook::answer(hook, caller, &runecho_host::environment(), io::stdin(), |reply| {
        if !reply.is_empty() {
            // If the host has gone, nobody is left to tell.
            let _ = writeln!(io::stdout(), "{reply}");
        }
        std::process::exit(0)
    })
}
