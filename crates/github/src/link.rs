//! `.ai/github.json`: which repository, and what it and the ledger last agreed on.
//!
//! It is committed with the ledger, so that checking out an older one does not look like an edit.
//! It may therefore have come with a clone, and the repository that it names is not taken on trust.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use runecho_exec::{Deadline, git};
use runecho_workspace::state::Approvals;
use runecho_workspace::{Durability, Lock, Project, Workspace, digest, layout};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::api::Repository;
use crate::fields::Field;

const TRUST_SUBJECT: &str = "github";
pub(crate) const GIT_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Link {
    pub(crate) repository: Repository,
    #[serde(default)]
    pub(crate) issues: BTreeMap<u64, Agreed>,
    /// Fingerprints of the titles of the planned milestones that have been seen to.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) milestones: BTreeSet<String>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

/// Fingerprints, so that the file holds nobody's text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Agreed {
    /// A field that is not here was empty.
    fields: BTreeMap<Field, String>,
    /// The comments that have been posted, by sentinel.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) comments: BTreeMap<String, String>,
}

/// Whether the project syncs with GitHub. It only looks for one file.
pub fn is_on(project: &Project) -> bool {
    project.records().path(layout::GITHUB).is_file()
}

impl Link {
    pub(crate) fn require(project: &Project) -> Result<Self> {
        Self::read(project)?.context("GitHub sync is off; `ai-task github setup` turns it on")
    }

    /// The link to the repository that is `named`, or else linked already, or else the remote.
    pub(crate) fn choose(workspace: &Workspace, named: Option<Repository>) -> Result<Self> {
        let is_users_word = named.is_some() && workspace.env().is_person();
        let old = Self::read(workspace.project())?;
        let repository = named
            .or_else(|| old.as_ref().map(|old| old.repository.clone()))
            .or_else(|| remotes(workspace.project()).into_iter().next())
            .context("no git remote names a repository; give one with `--repo OWNER/NAME`")?;
        if !is_users_word {
            check_allowed(workspace, &repository)?;
        }
        let Some(old) = old else {
            let (issues, milestones, unknown) = Default::default();
            return Ok(Self { repository, issues, milestones, unknown });
        };
        ensure!(
            old.repository == repository || old.issues.is_empty(),
            "the ledger's issue numbers are those of {}; if it has only moved, change its name in {}",
            old.repository,
            workspace.project().records().path(layout::GITHUB).display()
        );
        Ok(Self { repository, ..old })
    }

    /// Leaves the file alone unless it would change.
    pub(crate) fn save(&self, project: &Project) -> Result<()> {
        let (records, text) = (project.records(), serde_json::to_string_pretty(self)? + "\n");
        if records.read_text(layout::GITHUB)?.as_ref() == Some(&text) {
            return Ok(());
        }
        records.write(layout::GITHUB, Durability::Synced, text.as_bytes())
    }

    pub(crate) fn agreed(&mut self, issue: u64) -> &mut Agreed {
        self.issues.entry(issue).or_default()
    }

    fn read(project: &Project) -> Result<Option<Self>> {
        let text = project.records().read_text(layout::GITHUB)?;
        text.map(|text| serde_json::from_str(&text)).transpose().with_context(|| {
            let path = project.records().path(layout::GITHUB);
            format!(
                "{} is damaged and was left alone; correct it or restore it from git",
                path.display()
            )
        })
    }
}

impl Agreed {
    pub(crate) fn was(&self, field: Field, value: &str) -> bool {
        self.fields.get(&field).map_or(value.is_empty(), |known| *known == fingerprint(value))
    }

    pub(crate) fn set(&mut self, field: Field, value: &str) {
        if value.is_empty() {
            self.fields.remove(&field);
        } else {
            self.fields.insert(field, fingerprint(value));
        }
    }
}

pub(crate) fn fingerprint(text: &str) -> String {
    format!("{:016x}", digest::fingerprint(text))
}

/// Two commands at once would both create what neither has found.
pub(crate) fn lock(project: &Project) -> Result<Lock> {
    project.records().lock(layout::GITHUB)
}

/// A cloned file could otherwise send the ledger, and a token, to a host of its choosing.
pub(crate) fn check_allowed(workspace: &Workspace, repository: &Repository) -> Result<()> {
    let is_same = |remote: &Repository| {
        remote.host == repository.host && remote.path.eq_ignore_ascii_case(&repository.path)
    };
    ensure!(
        has_consent(workspace, repository)? || remotes(workspace.project()).iter().any(is_same),
        "{repository} is none of this project's git remotes; to use it all the same, run \
         `ai-task github setup --repo {repository}` in your own terminal"
    );
    Ok(())
}

/// Whether the user has run `setup` or `sync` themselves, which background calls wait for.
pub(crate) fn has_consent(workspace: &Workspace, repository: &Repository) -> Result<bool> {
    let state = workspace.state();
    Approvals::new(state, workspace.project()).covers(TRUST_SUBJECT, &repository.to_string())
}

pub(crate) fn note_consent(workspace: &Workspace, repository: &Repository) -> Result<()> {
    if !workspace.env().is_person() || has_consent(workspace, repository)? {
        return Ok(());
    }
    let state = workspace.state();
    Approvals::new(state, workspace.project()).grant(TRUST_SUBJECT, &repository.to_string())
}

/// `origin` is first.
fn remotes(project: &Project) -> Vec<Repository> {
    let listing = git::run(project.root(), &["remote", "-v"], Deadline::after(GIT_PATIENCE));
    let listing = listing.unwrap_or_default();
    let mut remotes: Vec<_> = listing.lines().filter_map(|line| line.split_once('\t')).collect();
    remotes.sort_by_key(|(name, _)| *name != "origin");
    let mut urls: Vec<_> = remotes.iter().filter_map(|(_, url)| url.split(' ').next()).collect();
    urls.dedup();
    let mut repositories = Vec::new();
    for url in urls {
        let Some(repository) = Repository::of_remote(url) else { continue };
        if !url.starts_with("http") {
            repositories.extend(repository.behind_ssh_alias());
        }
        repositories.push(repository);
    }
    repositories
}
