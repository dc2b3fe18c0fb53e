//! The parts of GitHub's answers that RunEcho reads.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

/// A repository, as the signed-in user sees it.
#[derive(Debug, Deserialize)]
pub(crate) struct About {
    pub(crate) default_branch: String,
    #[serde(default)]
    pub(crate) permissions: Permissions,
}

#[derive(Debug, Default, Deserialize)]
pub(crate) struct Permissions {
    pub(crate) push: bool,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Issue {
    /// Sub-issues are linked by this, and everything else by the number.
    pub(crate) id: u64,
    pub(crate) number: u64,
    pub(crate) title: String,
    body: Option<String>,
    state: String,
    pub(crate) labels: Vec<Label>,
    pub(crate) milestone: Option<Milestone>,
    /// The issue's author. There is none once the account is deleted.
    pub(crate) user: Option<User>,
    /// The count of sub-issues, where GitHub has that feature.
    sub_issues_summary: Option<SubIssues>,
    pull_request: Option<IgnoredAny>,
}

#[derive(Debug, Clone, Deserialize)]
struct SubIssues {
    total: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Label {
    pub(crate) name: String,
    pub(crate) color: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) description: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub(crate) struct Milestone {
    pub(crate) number: u64,
    pub(crate) title: String,
    pub(crate) state: String,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Comment {
    pub(crate) id: u64,
    pub(crate) body: String,
    pub(crate) user: Option<User>,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct User {
    pub(crate) login: String,
}

impl Issue {
    pub(crate) fn body(&self) -> &str {
        self.body.as_deref().unwrap_or_default()
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.state == "closed"
    }

    /// The list of issues has pull requests in it too.
    pub(crate) fn is_pull_request(&self) -> bool {
        self.pull_request.is_some()
    }

    pub(crate) fn has_sub_issues(&self) -> bool {
        self.sub_issues_summary.as_ref().is_some_and(|it| it.total > 0)
    }

    /// Returns the labels' names in lower case, since GitHub ignores the case of a label.
    pub(crate) fn label_names(&self) -> Vec<String> {
        self.labels.iter().map(|label| label.name.to_lowercase()).collect()
    }
}

impl Milestone {
    pub(crate) fn is_closed(&self) -> bool {
        self.state == "closed"
    }
}
