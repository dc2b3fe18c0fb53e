//! Approvals of one action, once.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::catalog::Folder;
use super::{Approvals, StateFile, UserFile};
use crate::{SessionId, digest};

const ID_DIGITS: usize = 10;
const LIFETIME: SignedDuration = SignedDuration::from_hours(24);

/// An action that was refused, and that the user can let through once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApprovalRequest {
    pub id: String,
    /// The action as the user is shown it, with secrets redacted.
    pub action: String,
    pub folder: String,
    /// Why the action was refused.
    pub reason: String,
    pub requested_at: Timestamp,
    pub is_approved: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    session_id: Option<SessionId>,
    /// The hash of the exact action and folder. The id is short enough to type, and so to collide.
    hash: String,
}

/// An action that a rule has refused.
#[derive(Debug, Clone, Copy)]
pub struct Refused<'a> {
    pub folder: &'a Path,
    /// The exact action, which is never stored.
    pub action: &'a str,
    /// The action as the user is to see it, apart from the secrets that can be recognised.
    pub shown: &'a str,
    pub reason: &'a str,
    /// The session that tried it. Forgetting that session removes the request.
    pub session: Option<&'a SessionId>,
}

impl Approvals<'_> {
    /// Uses up the approval of a `refused` action. If it has none, returns the id that would give it.
    pub fn redeem_or_request(self, refused: Refused<'_>) -> Result<Option<String>> {
        let Refused { folder, action, shown, reason, session } = refused;
        let hash =
            digest::hex([folder.as_os_str().as_encoded_bytes(), b"\0", action.as_bytes()].concat());
        let id = digest::abbreviate(&hash, ID_DIGITS).to_owned();
        let redacted = runecho_privacy::redact(shown);
        ensure!(
            count_shell_syntax(&redacted) == count_shell_syntax(shown),
            "this call cannot be approved, since hiding the secret in it would hide more from the user; put the secret in a variable"
        );
        let file = self.request_file(&id);
        let _lock = file.lock()?;
        if self.request(&id).is_ok_and(|request| request.is_approved && request.hash == hash) {
            file.remove()?;
            return Ok(None);
        }
        file.replace(&ApprovalRequest {
            id: id.clone(),
            action: redacted.into_owned(),
            folder: folder.display().to_string(),
            reason: reason.to_owned(),
            requested_at: crate::now(),
            is_approved: false,
            session_id: session.cloned(),
            hash,
        })?;
        Ok(Some(id))
    }

    /// Returns the request with this `id`, unless it has expired.
    pub fn request(self, id: &str) -> Result<ApprovalRequest> {
        let is_id = id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let stored: Option<ApprovalRequest> =
            if is_id { self.request_file(id).read_cache() } else { None };
        let is_current = |request: &ApprovalRequest| {
            Timestamp::now().duration_since(request.requested_at).abs() < LIFETIME
        };
        stored.filter(is_current).with_context(|| {
            format!("nothing waits for approval as `{id}`; `ai-governor approve` lists what does")
        })
    }

    /// Returns the requests that the user has not approved, oldest first.
    pub fn waiting_requests(self) -> Result<Vec<ApprovalRequest>> {
        let names = self.state.names_in(Folder::ApprovalRequests)?;
        let mut requests: Vec<_> = names
            .iter()
            .filter_map(|name| self.request(name.strip_suffix(".json")?).ok())
            .collect();
        requests.retain(|request| !request.is_approved);
        requests.sort_by_key(|request| request.requested_at);
        Ok(requests)
    }

    /// Approves the request that the user was `shown`, unless it has changed since.
    pub fn approve_once(self, shown: &ApprovalRequest) -> Result<()> {
        let file = self.request_file(&shown.id);
        let _lock = file.lock()?;
        ensure!(
            self.request(&shown.id)?.hash == shown.hash,
            "the request has just changed; look at it again"
        );
        file.replace(&ApprovalRequest { is_approved: true, ..shown.clone() })
    }

    fn request_file(self, id: &str) -> StateFile {
        self.state.user_file(UserFile::ApprovalRequest(id))
    }
}

fn count_shell_syntax(text: &str) -> usize {
    text.matches(|c: char| c.is_whitespace() || ";&|<>()`$".contains(c)).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Project, State};

    #[test]
    fn an_approval_from_a_clock_that_was_ahead_has_expired() {
        let dir = tempfile::tempdir().unwrap();
        let (state, project) = (State::at(dir.path().to_owned()), Project::at(dir.path()).unwrap());
        let approvals = Approvals::new(&state, &project);
        let (folder, action) = (dir.path(), "make clean");
        let refused = Refused { folder, action, shown: action, reason: "why", session: None };
        let ask = || approvals.redeem_or_request(refused).unwrap();
        let request = approvals.request(&ask().unwrap()).unwrap();
        let requested_at = crate::now() + 2 * LIFETIME;
        approvals.approve_once(&ApprovalRequest { requested_at, ..request }).unwrap();
        assert!(ask().is_some());
    }
}
