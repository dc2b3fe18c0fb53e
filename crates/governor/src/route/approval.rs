//! A repository may ask for cheaper models freely, and for dearer ones only once the user agrees.

use anyhow::Result;
use runecho_model::Tier;
use runecho_workspace::state::Approvals;

const SUBJECT: &str = "model";

/// The models that a repository has asked for, and which of them wait for the user's approval.
#[derive(Debug)]
pub struct ModelRequests<'a> {
    trust: Approvals<'a>,
    /// What was asked for and has not been approved.
    pub waiting: Vec<String>,
}

impl<'a> ModelRequests<'a> {
    pub fn new(trust: Approvals<'a>) -> Self {
        Self { trust, waiting: Vec::new() }
    }

    /// The model for `who`: the `wanted` one if it is no dearer than `usual`, or approved.
    pub fn limit(&mut self, who: &str, wanted: Tier, usual: Tier) -> Tier {
        let request = format!("{who}: {wanted}");
        if wanted <= usual || self.trust.covers(SUBJECT, &request).unwrap_or(false) {
            return wanted;
        }
        self.waiting.push(request);
        usual
    }

    pub fn approve_waiting(&self) -> Result<()> {
        self.waiting.iter().try_for_each(|request| self.trust.grant(SUBJECT, request))
    }
}
