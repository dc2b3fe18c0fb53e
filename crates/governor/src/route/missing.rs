//! The models that the API has said do not exist, to which nothing is routed.
//!
//! A provider or an account may lack a model. Access can be granted later, so a report expires.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use runecho_model::Tier;
use runecho_workspace::UserState;
use serde::{Deserialize, Serialize};

const FILE: &str = "missing-models.json";

/// How many days pass before a missing model is tried again.
pub const RETRY_AFTER_DAYS: i64 = 7;

/// Each missing model's tier, with the time of the last report.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct MissingModels(Vec<(Tier, Timestamp)>);

impl MissingModels {
    pub fn read(user: &UserState) -> Self {
        user.read_note(FILE)
    }

    /// Records the API's report on `tier`, and returns whether routes avoid it only from now on.
    pub fn record(user: &UserState, tier: Tier, reported_at: Timestamp) -> Result<bool> {
        user.update_note(FILE, |missing: &mut Self| {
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
