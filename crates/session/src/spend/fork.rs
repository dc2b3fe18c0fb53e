//! When a session was forked. Its transcript starts as a copy of what another session has paid for.
//!
//! Today's host marks the copied lines. For the others, the time comes from the hook that saw the
//! fork begin, or from the ledger, which has seen the same requests elsewhere.

use anyhow::Result;
use jiff::Timestamp;
use runecho_workspace::state::SessionFile;
use runecho_workspace::{SessionId, State};

/// Notes that the requests in the transcript of `session` that are older than `time` are copies.
pub fn note_fork(state: &State, session: &SessionId, time: Timestamp) -> Result<()> {
    state.session_file(session, SessionFile::ForkTime).overwrite(&time)
}

pub(crate) fn forked_at(state: &State, session: &SessionId) -> Option<Timestamp> {
    state.session_file(session, SessionFile::ForkTime).read_cache()
}
