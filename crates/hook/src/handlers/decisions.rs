//! Decision memory: recall at an edit, extraction after a stop, and requests at the next prompt.

use anyhow::Result;
use runecho_store::UserState;

use crate::call::Call;
use crate::event::{Edit, Outcome};

pub(super) fn recall(_call: &Call, _edit: &Edit, _outcome: &mut Outcome) {}

pub(super) fn start_extraction(_call: &Call, _user: &UserState, _outcome: &mut Outcome) {}

pub(super) fn mention_requests(_call: &Call, _user: &UserState, _outcome: &mut Outcome) {}

pub(super) fn forget_shown(_call: &Call, _user: &UserState) -> Result<()> {
    Ok(())
}
