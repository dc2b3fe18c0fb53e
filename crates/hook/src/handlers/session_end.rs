//! A session ends: hand it to a worker, since the host kills a hook that lingers.

use anyhow::Result;

use crate::call::Call;
use crate::closing::Job;
use crate::event::Outcome;

pub(super) fn handle(call: &Call) -> Result<Outcome> {
    if call.mark_ended()? {
        Job::Finish.start(&call.env, std::slice::from_ref(call.session_id()))?;
    } else {
        runecho_workspace::sweep(&call.user_state()?, call.project.as_ref())?;
    }
    Ok(Outcome::default())
}
