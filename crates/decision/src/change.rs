//! What decisions are extracted from: a commit, a pull request, a diff or some text.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use runecho_exec::git::commits;
use runecho_exec::{Deadline, gh};
use runecho_privacy::{clip, excerpt, redact};
use runecho_workspace::config::DomainSettings;
use runecho_workspace::glob::PathSet;
use runecho_workspace::{Project, digest};
use serde::{Deserialize, Serialize};

use crate::decision::{Source, SourceKind};
use crate::{diff, folder};

const MAX_DIFF_CHARS: usize = 12_000;
/// Read past the cut, so that a secret which straddles it is still recognised.
const MAX_REDACTED_BYTES: usize = 256 << 10;
const MAX_BODY_BYTES: usize = 24_000;
const MAX_PATHS_BYTES: usize = 8_000;
pub(crate) const PATIENCE: Duration = Duration::from_mins(1);

#[derive(Debug)]
pub struct Change {
    pub(crate) origin: Origin,
    body: String,
    diff: String,
}

/// What drafts inherit from the change that they are about.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// Tells this change from any other: a commit's hash, a pull request's head, or a text's hash.
    #[serde(rename = "ref")]
    pub(crate) key: String,
    pub(crate) subject: String,
    pub(crate) source: Source,
    pub(crate) date: Date,
    pub(crate) files: Vec<String>,
}

#[derive(Deserialize)]
struct PullRequest {
    title: String,
    body: String,
    #[serde(rename = "headRefOid")]
    head: String,
}

impl Change {
    pub fn commit(project: &Project, revision: &str) -> Result<Self> {
        let mut commit = commits::read(project.root(), revision, Deadline::after(PATIENCE))?;
        commit.files.retain(|path| !folder::is_record(path));
        let origin = Origin {
            key: commit.hash.clone(),
            subject: excerpt(&commit.subject, 200),
            source: Source { kind: SourceKind::Commit, reference: commit.hash },
            date: commit.date.parse().unwrap_or_else(|_| today()),
            files: commit.files,
        };
        Ok(Self { origin, body: commit.body, diff: commit.patch })
    }

    /// Fetched with `gh`.
    pub fn pull_request(project: &Project, number: &str) -> Result<Self> {
        let parsed = number.trim_start_matches('#').parse::<u64>().ok();
        let number = parsed.with_context(|| {
            format!("`{number}` is not a pull request's number; give digits only")
        })?;
        let gh = |verb: &str, flag: &str| {
            let args = ["pr", verb, &number.to_string(), flag];
            let output = gh::run(project.root(), &args, "", Deadline::after(PATIENCE))?;
            let complaint = String::from_utf8_lossy(&output.stderr);
            ensure!(output.status.success(), "`gh pr {verb}` failed: {}", excerpt(&complaint, 400));
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        };
        let view = gh("view", "--json=title,body,headRefOid")?;
        let view: PullRequest =
            serde_json::from_str(&view).context("`gh pr view` gave no pull request")?;
        let diff = gh("diff", "--color=never")?;
        let origin = Origin {
            // Its last commit is another change, with the same hash.
            key: format!("pr-{}", view.head),
            subject: excerpt(&view.title, 200),
            source: Source { kind: SourceKind::Pr, reference: format!("#{number}") },
            date: today(),
            files: files_in(&diff),
        };
        Ok(Self { origin, body: view.body, diff })
    }

    pub fn diff(label: &str, diff: String) -> Result<Self> {
        ensure!(
            !diff::parse(&diff).is_empty(),
            "{label} is not a unified diff; `git diff --no-color` prints one"
        );
        let origin = Origin { files: files_in(&diff), ..Origin::manual(label, &diff) };
        Ok(Self { origin, body: String::new(), diff })
    }

    pub fn text(text: String) -> Result<Self> {
        ensure!(!text.trim().is_empty(), "there is no text to extract from; give it on stdin");
        Ok(Self { origin: Origin::manual("manual", text.trim()), body: text, diff: String::new() })
    }

    /// Returns the change without the files that no model is to see. Decisions are among them: they are
    /// committed with the code, and would sort first and fill the excerpt.
    pub(crate) fn screened(&self, domains: &DomainSettings) -> Result<Self> {
        let env_files = if domains.enabled { Some(".env*") } else { None };
        let private = PathSet::new(domains.private_paths().chain(env_files))?;
        let is_shown = |path: &str| !folder::is_record(path) && !private.contains(path.as_ref());
        let mut is_kept = true;
        let is_shown_line = |line: &&str| {
            if let Some(paths) = line.strip_prefix("diff --git ") {
                // Each side of a rename counts. Git quotes a path that has odd characters.
                let paths = paths.trim_end().replace('"', "");
                is_kept = paths.strip_prefix("a/").unwrap_or(&paths).split(" b/").all(is_shown);
            }
            is_kept
        };
        let diff = self.diff.split_inclusive('\n').filter(is_shown_line).collect();
        let mut origin = self.origin.clone();
        origin.files.retain(|path| is_shown(path));
        Ok(Self { origin, diff, body: self.body.clone() })
    }

    /// What a model is given, redacted.
    pub(crate) fn describe(&self) -> String {
        let redacted =
            |text: &str| redact(&text[..text.floor_char_boundary(MAX_REDACTED_BYTES)]).into_owned();
        let mut diff = redacted(&self.diff);
        if let Some((cut, _)) = diff.char_indices().nth(MAX_DIFF_CHARS) {
            diff.replace_range(cut.., "\n[The diff is cut here.]");
        }
        let sections = [
            ("Subject", self.origin.subject.clone()),
            ("Body", clip(&redacted(&self.body), MAX_BODY_BYTES).into_owned()),
            (
                "Changed paths",
                clip(&redacted(&self.origin.files.join("\n")), MAX_PATHS_BYTES).into_owned(),
            ),
            ("Diff", diff),
        ];
        let filled = sections.iter().filter(|(_, text)| !text.is_empty());
        filled.map(|(title, text)| format!("## {title}\n{text}")).collect::<Vec<_>>().join("\n\n")
    }
}

impl Origin {
    pub(crate) fn manual(label: &str, content: &str) -> Self {
        let label = excerpt(label, 200);
        Self {
            key: digest::hex(content),
            subject: label.clone(),
            source: Source { kind: SourceKind::Manual, reference: label },
            date: today(),
            files: Vec::new(),
        }
    }
}

fn files_in(diff: &str) -> Vec<String> {
    let files = diff::parse(diff);
    let paths = files.iter().filter_map(|file| file.paths().next());
    paths.filter(|path| !folder::is_record(path)).map(str::to_owned).collect()
}

fn today() -> Date {
    TimeZone::UTC.to_datetime(runecho_workspace::now()).date()
}
