//! The symbols that have come and gone during a session, and which of those changes are news.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;
use runecho_session::Session;
use runecho_snapshot::{History, SESSION_START};
use runecho_workspace::{Project, SessionId, Workspace};
use serde::{Deserialize, Serialize};

/// How the code's structure differs from the session's start.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Drift(BTreeSet<Change>);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Change {
    /// Removals sort first, since they are what breaks other code.
    pub(crate) is_added: bool,
    pub(crate) path: String,
    pub(crate) symbol: String,
}

/// How things stood when a session's work was last reviewed.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct LastReview {
    pub(crate) drift: Drift,
    /// The hash of the code that had drifted so.
    pub(crate) root_hash: Option<String>,
    pub(crate) branch: Option<String>,
    /// When the agent's last edit or command before the review ended.
    pub(crate) last_call_at: Option<Timestamp>,
}

impl LastReview {
    /// Returns how things stood at the session's first prompt.
    pub(crate) fn at_start(workspace: &Workspace) -> Self {
        let session = Session::open(workspace.state(), workspace.session_id()).ok();
        Self {
            branch: session.and_then(|it| it.first_branch().map(str::to_owned)),
            ..Self::default()
        }
    }
}

impl Drift {
    /// Returns how the code, whose index has `root_hash`, has drifted since the session's start, if that
    /// start was stored.
    pub(crate) fn since_start(
        project: &Project,
        session: &SessionId,
        root_hash: &str,
    ) -> Result<Option<Self>> {
        let Some(history) = History::open_existing(project)? else { return Ok(None) };
        let Some(start) = history.latest(SESSION_START, Some(session.as_str()))? else {
            return Ok(None);
        };
        if start.root_hash == root_hash {
            return Ok(Some(Self::default()));
        }
        let mut changes = BTreeSet::new();
        for file in history.diff_to_index(&start, project)?.files {
            for (is_added, symbols) in [(true, file.added), (false, file.removed)] {
                let change = |symbol| Change { is_added, path: file.path.clone(), symbol };
                changes.extend(symbols.into_iter().map(change));
            }
        }
        Ok(Some(Self(changes)))
    }

    /// What has happened since `earlier`. To undo a change is a change too.
    pub(crate) fn news_since(&self, earlier: &Self) -> BTreeSet<Change> {
        let undone = earlier.0.difference(&self.0);
        let undone = undone.map(|it| Change { is_added: !it.is_added, ..it.clone() });
        self.0.difference(&earlier.0).cloned().chain(undone).collect()
    }

    pub(crate) fn changes(&self) -> impl Iterator<Item = &Change> {
        self.0.iter()
    }
}
