//! Approvals of one action, once. They are kept where the agent cannot write.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Durability, UserState, digest};

const ID_DIGITS: usize = 10;
const LIFETIME: SignedDuration = SignedDuration::from_hours(24);

#[derive(Debug, Clone, Copy)]
pub struct Permits<'a>(pub &'a UserState);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Permit {
    pub id: String,
    /// With secrets redacted.
    pub action: String,
    pub folder: String,
    /// Why it was stopped.
    pub reason: String,
    pub requested_at: Timestamp,
    pub is_approved: bool,
    /// Of the exact action and folder. The id is short enough to type, and so to collide.
    hash: String,
}

impl Permits<'_> {
    /// Uses up the approval of `action` in `folder`. With none, returns the id that would give it.
    pub fn redeem_or_request(
        self,
        folder: &Path,
        action: &str,
        reason: &str,
    ) -> Result<Option<String>> {
        let hash =
            digest::hex([folder.as_os_str().as_encoded_bytes(), b"\0", action.as_bytes()].concat());
        let id = digest::abbreviate(&hash, ID_DIGITS).to_owned();
        let shown = runecho_privacy::redact(action);
        let syntax = |text: &str| {
            text.matches(|c: char| c.is_whitespace() || ";&|<>()`$".contains(c)).count()
        };
        ensure!(
            syntax(&shown) == syntax(action),
            "this call cannot be approved, since hiding the secret in it would hide more from the user; put the secret in a variable"
        );
        let _lock = self.lock()?;
        if self.get(&id).is_ok_and(|it| it.is_approved && it.hash == hash) {
            return self.0.remove(&name(&id)).map(|()| None);
        }
        self.save(&Permit {
            id: id.clone(),
            action: shown.into_owned(),
            folder: folder.display().to_string(),
            reason: reason.to_owned(),
            requested_at: crate::now(),
            is_approved: false,
            hash,
        })?;
        Ok(Some(id))
    }

    pub fn get(self, id: &str) -> Result<Permit> {
        let read = || serde_json::from_slice::<Permit>(&self.0.read(&name(id)).ok()??).ok();
        let permit = id.bytes().all(|byte| byte.is_ascii_hexdigit()).then(read).flatten();
        let permit =
            permit.filter(|it| Timestamp::now().duration_since(it.requested_at).abs() < LIFETIME);
        permit.with_context(|| {
            format!("nothing waits for approval as `{id}`; `ai-governor approve` lists what does")
        })
    }

    /// Oldest first.
    pub fn waiting(self) -> Vec<Permit> {
        let files =
            fs_err::read_dir(self.0.path(UserState::PERMITS)).into_iter().flatten().flatten();
        let permits = files.filter_map(|file| self.get(file.path().file_stem()?.to_str()?).ok());
        let mut permits: Vec<_> = permits.filter(|it| !it.is_approved).collect();
        permits.sort_by_key(|it| it.requested_at);
        permits
    }

    /// `permit` is what the user was shown.
    pub fn approve(self, permit: &Permit) -> Result<()> {
        let _lock = self.lock()?;
        ensure!(
            self.get(&permit.id)?.hash == permit.hash,
            "the request has just changed; look at it again"
        );
        self.save(&Permit { is_approved: true, ..permit.clone() })
    }

    fn save(self, permit: &Permit) -> Result<()> {
        self.0.write_json(&name(&permit.id), Durability::Rebuildable, permit)
    }

    fn lock(self) -> Result<crate::Lock> {
        self.0.lock("permits.lock")
    }
}

fn name(id: &str) -> String {
    format!("{}/{id}.json", UserState::PERMITS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_approval_from_a_clock_that_was_ahead_has_expired() {
        let dir = tempfile::tempdir().unwrap();
        let permits = Permits(&UserState::in_host_config(dir.path()));
        let request = || permits.redeem_or_request(dir.path(), "make clean", "why").unwrap();
        let permit = permits.get(&request().unwrap()).unwrap();
        permits.approve(&Permit { requested_at: crate::now() + 2 * LIFETIME, ..permit }).unwrap();
        assert!(request().is_some());
    }
}
