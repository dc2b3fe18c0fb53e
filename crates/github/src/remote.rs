//! GitHub's side of a sync, read whole before anything is changed on either side.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use runecho_task::Kind;

use crate::api::{Client, Issue, Label, Milestone};
use crate::labels::TYPE;

pub(crate) struct Remote {
    pub(crate) labels: Vec<Label>,
    pub(crate) milestones: Vec<Milestone>,
    pub(crate) issues: BTreeMap<u64, Issue>,
    /// The story of each sub-issue.
    pub(crate) parents: HashMap<u64, u64>,
}

impl Remote {
    /// `stories` are those that the ledger knows, whatever has become of their labels.
    pub(crate) fn read(client: &Client<'_>, stories: &BTreeSet<u64>) -> Result<Self> {
        // Oldest first, so that an issue which is opened meanwhile shifts no page.
        let issues: Vec<Issue> = client.list("issues", "state=all&sort=created&direction=asc")?;
        let issues = issues.into_iter().filter(|issue| !issue.is_pull_request());
        let mut remote = Self {
            labels: client.list("labels", "")?,
            milestones: client.list("milestones", "state=all")?,
            issues: issues.map(|issue| (issue.number, issue)).collect(),
            parents: HashMap::new(),
        };
        for (number, issue) in &remote.issues {
            let is_story = stories.contains(number) || kind_of(issue) == Some(Kind::Story);
            if is_story && issue.has_sub_issues() {
                let tasks = remote.sub_issues(client, *number)?;
                remote.parents.extend(tasks.into_iter().map(|task| (task, *number)));
            }
        }
        Ok(remote)
    }

    /// Returns the sub-issues of `story` that are in this repository. Another's may have the same number.
    fn sub_issues(&self, client: &Client<'_>, story: u64) -> Result<Vec<u64>> {
        let all: Vec<Issue> = client.list(&format!("issues/{story}/sub_issues"), "")?;
        let is_here = |it: &&Issue| self.issues.get(&it.number).is_some_and(|own| own.id == it.id);
        Ok(all.iter().filter(is_here).map(|issue| issue.number).collect())
    }

    /// What it would be in the ledger. An issue that is no part of the workflow is nothing.
    pub(crate) fn kind(&self, issue: &Issue) -> Option<Kind> {
        match kind_of(issue) {
            None if self.parents.contains_key(&issue.number) => Some(Kind::Task),
            kind => kind,
        }
    }
}

fn kind_of(issue: &Issue) -> Option<Kind> {
    issue.label_names().iter().find_map(|label| Kind::named(label.strip_prefix(TYPE)?))
}
