//! `.ai/evidence/`: one file for each verification, written once.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::fmt::strtime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use runecho_task::Task;
use runecho_workspace::{Durability, Project, digest, file, layout, yaml};
use serde::{Deserialize, Serialize};

use crate::Verifier;

/// The folder in which the iAI layout keeps evidence. It is only read.
const IAI_FOLDER: &str = "docs/evidence";
const STAMP: &str = "%Y%m%dT%H%M%SZ";

#[derive(Debug, Clone, Serialize)]
pub struct Evidence {
    /// The evidence's file, relative to the root.
    pub path: String,
    #[serde(flatten)]
    pub front: Front,
    /// The whole file. It never holds private output.
    #[serde(skip)]
    pub text: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Front {
    pub issue: String,
    pub story: String,
    pub commit: String,
    pub branch: String,
    pub run: String,
    pub verdict: Verdict,
    /// The ledger's id, which stays when an issue is made for the task.
    pub task: String,
    pub domain: String,
    pub rung: String,
    pub verifier: Option<Verifier>,
    /// The hash of what is in `.ai/private/`, if the evidence is private.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", from = "String")]
pub enum Verdict {
    Pass,
    #[default]
    Fail,
}

impl Evidence {
    /// `task`'s artifacts, oldest first. A later one supersedes an earlier one for its rung.
    pub fn of(project: &Project, task: &Task) -> Result<Vec<Self>> {
        let own = format!("{}/{}", layout::AI_DIR, layout::EVIDENCE);
        let folders = [
            (IAI_FOLDER, project.root().join(IAI_FOLDER)),
            (&own, project.records().readable(layout::EVIDENCE)?),
            (&own, project.ai_dir().readable(layout::EVIDENCE)?),
        ];
        let number = task.number();
        let mut found = BTreeMap::new();
        for (shown, folder) in folders {
            for entry in file::if_present(fs_err::read_dir(folder))?.into_iter().flatten().flatten()
            {
                let name = entry.file_name().to_string_lossy().into_owned();
                let Some((owner, stamp)) =
                    name.strip_suffix(".md").and_then(|it| it.split_once('-'))
                else {
                    continue;
                };
                let Some(id) = task.id_in_file(&format!("{}/{name}", layout::EVIDENCE)) else {
                    continue;
                };
                if owner != number && owner != id || !entry.file_type()?.is_file() {
                    continue;
                }
                let evidence = Self::read(&entry.path(), format!("{shown}/{name}"))?;
                if evidence.front.task == id || evidence.front.task.is_empty() && owner == number {
                    found.insert(stamp.to_owned(), evidence);
                }
            }
        }
        Ok(found.into_values().collect())
    }

    pub fn latest(project: &Project, task: &Task) -> Result<Option<Self>> {
        Ok(Self::of(project, task)?.pop())
    }

    /// Writes a new artifact. A private `body` goes to the private store, and its hash here.
    pub fn record(
        project: &Project,
        task: &Task,
        mut front: Front,
        body: &str,
        is_private: bool,
    ) -> Result<Self> {
        let _lock = project.records().lock(layout::EVIDENCE)?;
        let file = free_name(project, task)?;
        let mut body = body.to_owned();
        if is_private {
            // With the time in nanoseconds, the hash of a short output cannot be guessed.
            body = format!("Run: {}\n\n{body}", Timestamp::now());
            let name = format!("{}/{file}", layout::PRIVATE);
            keep_private(project, &name, &body)?;
            front.sha256 = Some(digest::hex(&body));
            body = format!("The rest is private, and stays in `{}/{name}`.\n", layout::AI_DIR);
        }
        let text = front.above(&body)?;
        let name = format!("{}/{file}", layout::EVIDENCE);
        project.ai_dir().write(&name, Durability::Synced, text.as_bytes())?;
        Ok(Self { path: format!("{}/{name}", layout::AI_DIR), front, text })
    }

    pub fn passed(&self) -> bool {
        self.front.verdict == Verdict::Pass
    }

    pub fn is_private(&self) -> bool {
        self.front.sha256.is_some()
    }

    /// A file without front matter proves nothing.
    pub(crate) fn read(file: &Path, path: String) -> Result<Self> {
        let text = file::read_text(file)?.unwrap_or_default();
        let parts = runecho_workspace::markdown::split_front_matter(&text);
        let front = parts.map(|(front, _)| yaml::parse(front)).transpose();
        let front = front.with_context(|| format!("{path} is damaged; restore it from git"))?;
        Ok(Self { path, front: front.unwrap_or_default(), text })
    }

    fn stamp(&self) -> Option<Timestamp> {
        let stamp = self.path.strip_suffix(".md")?.rsplit('-').next()?;
        Offset::UTC.to_timestamp(strtime::parse(STAMP, stamp).ok()?.to_datetime().ok()?).ok()
    }
}

impl Front {
    /// The text of a file with `body`.
    pub(crate) fn above(&self, body: &str) -> Result<String> {
        Ok(format!("---\n{}---\n\n{body}", yaml::to_string(self)?))
    }
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
        }
    }
}

impl From<String> for Verdict {
    fn from(name: String) -> Self {
        if name.eq_ignore_ascii_case(Self::Pass.name()) { Self::Pass } else { Self::Fail }
    }
}

/// Writes `name`, which is in the private store, for its owner alone to read.
pub fn keep_private(project: &Project, name: &str, text: &str) -> Result<()> {
    let (path, staging) =
        (project.records().writable(name)?, &project.records().path(layout::SCRATCH));
    file::Replacement { staging, mode: file::PRIVATE_MODE, durability: Durability::Synced }
        .write(&path, text.as_bytes())
}

/// Names give the order, so a run in the same second as the last takes the next one.
fn free_name(project: &Project, task: &Task) -> Result<String> {
    let second = SignedDuration::from_secs(1);
    let last = Evidence::of(project, task)?.iter().filter_map(Evidence::stamp).max();
    let mut time =
        runecho_workspace::now().max(last.unwrap_or(Timestamp::MIN).checked_add(second)?);
    loop {
        let name = format!("{}-{}.md", task.number(), time.strftime(STAMP));
        let is_taken = project.ai_dir().path(layout::EVIDENCE).join(&name).exists()
            || project.records().path(layout::PRIVATE).join(&name).exists();
        if !is_taken {
            return Ok(name);
        }
        time = time.checked_add(second)?;
    }
}
