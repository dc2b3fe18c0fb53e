//! A session starts: put the binaries within the agent's reach, and close what was left open.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use fs_err::OpenOptions;
use runecho_session::Session;
use runecho_workspace::file;

use super::{audit_loop, compaction, decisions};
use crate::call::Call;
use crate::closing::Recovery;
use crate::event::{Outcome, Start};

pub(super) fn handle(call: &Call, start: Start) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    if let Some(script) = &call.env.host_env_file {
        outcome.attempt("PATH", extend_path(script, &call.env.bin_dir));
    }
    let user = call.user_state()?;
    let mut session = Session::open(&user, call.session_id())?;
    session.set_model(call.origin.model.as_deref());
    if matches!(start, Start::Resumed | Start::Forked) {
        // The conversation holds its brief already.
        session.take_brief();
    }
    session.pressure().rearm();
    if start == Start::Forked {
        session.disown_the_past();
    }
    session.save()?;
    if matches!(start, Start::Compacted | Start::Resumed) {
        audit_loop::remind(call, &mut outcome);
    }
    if start == Start::Compacted {
        outcome.attempt("decisions", decisions::forget_shown(call, &user));
        let restored = compaction::restore(call, &user, &mut outcome);
        outcome.attempt("compaction", restored);
    }
    if let Some(worker) = call.worker().filter(|_| start == Start::Resumed) {
        outcome.attempt("records", worker.resume(call.deadline.share(0.5)));
    }
    if let Some(project) = call.handoff_project().filter(|_| start != Start::Compacted) {
        outcome.attempt("handoff", Recovery::start(&call.env, &user, project, call.session_id()));
    }
    Ok(outcome)
}

pub(super) fn note_model(call: &Call) -> Result<Outcome> {
    let user = call.user_state()?;
    let mut session = Session::open(&user, call.session_id())?;
    session.set_model(call.origin.model.as_deref());
    session.save().map(|()| Outcome::default())
}

/// Adds `bin_dir` at the end of PATH, where it cannot change which of the user's tools run.
fn extend_path(script: &Path, bin_dir: &Path) -> Result<()> {
    let dir = bin_dir.to_string_lossy();
    let dir = shlex::try_quote(&dir)?;
    let line = format!("case \":$PATH:\" in *:{dir}:*) ;; *) export PATH=\"$PATH\":{dir} ;; esac");
    if file::read_text(script)?.is_some_and(|text| text.contains(&line)) {
        return Ok(());
    }
    let mut script = OpenOptions::new().create(true).append(true).open(script)?;
    Ok(script.write_all(format!("\n{line}\n").as_bytes())?)
}
