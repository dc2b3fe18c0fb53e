//! Finds one session's handoff by its id.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use runecho_governor::lean::Receipt;
use runecho_privacy::redact;
use runecho_workspace::{file, layout};
use serde::Serialize;

use super::past::PastSession;
use super::sources::{self, Source};
use crate::ProjectSessions;
use crate::spend::Spend;

/// A session's handoff.
#[derive(Debug, Serialize)]
pub struct Replay {
    pub id: String,
    /// The handoff's file or, for a session that RunEcho never watched, the transcript that it is made from.
    pub path: String,
    pub text: String,
    /// What RunEcho has saved and cost in the session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt: Option<Receipt>,
}

/// Returns the handoff of the project's session whose id is, or starts with, `id`.
pub fn replay(sessions: &ProjectSessions<'_>, id: &str) -> Result<Replay> {
    let handoffs = sources::handoffs(sessions.project())?;
    let past = sources::past_sessions(sessions, |own_id| own_id.starts_with(id))?;
    replay_among(sessions, &handoffs, &past, id)
}

/// Replays the session `id` for a person, who may also read private work, and the past of any project.
pub fn replay_with_private(sessions: &ProjectSessions<'_>, id: &str) -> Result<Replay> {
    let project = sessions.project();
    let mut handoffs =
        sources::handoffs_in(&project.records().readable(layout::PRIVATE_HANDOFFS)?)?;
    handoffs.extend(sources::handoffs(project)?);
    let candidates = sessions.of_any_project().filter(|(own_id, _)| own_id.starts_with(id));
    let past = PastSession::among(sessions, candidates.map(|(_, session)| session))?;
    replay_among(sessions, &handoffs, &past, id)
}

/// Returns the one of `ids` that is `id` or, failing that, the only one that starts with it.
pub fn full_id<'a>(ids: impl IntoIterator<Item = &'a str>, id: &str) -> Result<Option<&'a str>> {
    let mut found: Vec<_> = ids.into_iter().filter(|it| it.starts_with(id)).collect();
    found.sort_unstable();
    found.dedup();
    match found[..] {
        [] => Ok(None),
        [first, ..] if first == id || found.len() == 1 => Ok(Some(first)),
        _ => bail!("`{id}` starts the ids of {} sessions; give more of it", found.len()),
    }
}

fn replay_among(
    sessions: &ProjectSessions<'_>,
    handoffs: &[Source<'_>],
    past: &[PastSession<'_>],
    id: &str,
) -> Result<Replay> {
    // The first of a session's handoffs wins.
    let paths: BTreeMap<_, _> =
        handoffs.iter().rev().map(|it| (it.session_id(), it.path())).collect();
    let ids = paths.keys().map(String::as_str).chain(past.iter().map(|it| it.id.as_str()));
    let Some(full_id) = full_id(ids, id)? else {
        if id.starts_with("d-") {
            bail!("`{id}` is no session; `ai-context decision show {id}` shows a decision");
        }
        bail!("this project has no session `{id}`; `ai-session search WORDS` finds one");
    };
    let (path, text) = if let Some(path) = paths.get(full_id) {
        (*path, file::read_text(path)?.with_context(|| format!("{} is gone", path.display()))?)
    } else {
        let session = past
            .iter()
            .find(|it| it.id.as_str() == full_id)
            .expect("the id is a handoff's or a past session's");
        (session.transcript, session.draft(sessions.ledger().workspace())?.0.text())
    };
    let mut receipt = None;
    if let Some(session) = sessions.in_ledger(full_id) {
        receipt = Spend::of_session(sessions.ledger(), session)?.receipt;
    }
    Ok(Replay {
        receipt,
        id: full_id.to_owned(),
        path: path.display().to_string(),
        text: redact(&text).into_owned(),
    })
}
