//! The models that the API has said do not exist, to which nothing is routed.
//!
//! A provider or an account may lack a model. Access can be granted later, so a report expires.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use runecho_model::Tier;
use runecho_session::spend::MissingModel;
use runecho_workspace::state::UserFile;
use runecho_workspace::{Messages, State, Workspace};
use serde::{Deserialize, Serialize};

/// How many days pass before a missing model is tried again.
pub const RETRY_AFTER_DAYS: i64 = 7;

/// The models that the API does not have. Each is known by its tier, with the time of the last report.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct MissingModels(Vec<(Tier, Timestamp)>);

impl MissingModels {
    pub fn read(state: &State) -> Self {
        state.user_file(UserFile::MissingModels).read_cache()
    }

    /// Records the API's report on `tier`, and returns whether routes avoid it only from now on.
    pub fn record(state: &State, tier: Tier, reported_at: Timestamp) -> Result<bool> {
        state.user_file(UserFile::MissingModels).update(|missing: &mut Self| {
            if missing.contains(tier) {
                return false;
            }
            missing.0.retain(|(other, _)| *other != tier);
            missing.0.push((tier, reported_at));
            missing.contains(tier)
        })
    }

    pub fn contains(&self, tier: Tier) -> bool {
        let lifetime = SignedDuration::from_hours(24 * RETRY_AFTER_DAYS);
        self.0.iter().any(|(missing, reported_at)| {
            *missing == tier && Timestamp::now().duration_since(*reported_at).abs() < lifetime
        })
    }
}

/// Keeps routes away from a model that the API did not find, and tells the user the first time.
pub(crate) fn note_missing_model(
    workspace: &Workspace,
    model: &MissingModel,
    messages: &mut Messages,
) {
    let Some(tier) = Tier::of(&model.id) else { return };
    let recorded = MissingModels::record(workspace.state(), tier, model.reported_at);
    if messages.attempt("routing", recorded) == Some(true) {
        messages.for_user.push(format!(
            "RunEcho: the API does not have `{}`, so nothing is routed to {tier} for {RETRY_AFTER_DAYS} days.",
            runecho_privacy::excerpt(&model.id, 100)
        ));
    }
}
