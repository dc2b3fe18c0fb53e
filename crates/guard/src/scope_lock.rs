//! `.ai/scope-lock.json`: where in a project the agent may write.
//!
//! An orchestrated session has a second lock in the per-user state, and both hold.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use regex_lite::{Regex, RegexBuilder};
use runecho_workspace::glob::PathSet;
use runecho_workspace::state::{ProjectFile, SessionFile, StateFile};
use runecho_workspace::{Project, SessionId, Workspace, file, layout, spelling};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::surroundings::Surroundings;

const KEYS: [&str; 3] = ["allowed_paths", "denied_paths", "denied_patterns"];

#[derive(Debug, Default)]
pub(crate) struct ScopeLock {
    allowed: PathSet,
    denied: PathSet,
    denied_patterns: Vec<Regex>,
    /// The allowed paths as they were written, for telling the agent.
    pub(crate) summary: String,
    denials: String,
    /// Git has taken the file away, so this is its copy.
    pub(crate) is_held: bool,
    pub(crate) of_session: Option<(SessionId, Box<Self>)>,
}

#[derive(Deserialize)]
struct File {
    allowed_paths: Option<Vec<String>>,
    denied_paths: Option<Vec<String>>,
    denied_patterns: Option<Vec<String>>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

/// Returns a line for each list of the locks that are in force.
pub fn describe_scope_lock(workspace: &Workspace) -> Result<Vec<String>> {
    let around = &Surroundings::new(workspace, &workspace.env().cwd)?;
    let lists = ScopeLock::in_force(around)?.into_iter().flat_map(|it| {
        let own = it.of_session.map(|(_, lock)| lock.summary).unwrap_or_default();
        [("Allowed", it.summary), ("Denied", it.denials), ("Allowed in this session", own)]
    });
    Ok(lists
        .filter(|(_, list)| !list.is_empty())
        .map(|(label, list)| format!("{label}: {list}"))
        .collect())
}

/// Returns the lock's path and text. A worktree without a lock of its own is under the main checkout's.
pub(crate) fn read_file(project: &Project) -> Result<Option<(PathBuf, String)>> {
    for state in [project.ai_dir(), project.records()] {
        if let Some(text) = state.read_text(layout::SCOPE_LOCK)? {
            return Ok(Some((state.path(layout::SCOPE_LOCK), text)));
        }
    }
    Ok(None)
}

fn read_from_state(stored: &StateFile) -> Result<Option<(PathBuf, String)>> {
    if !stored.exists() {
        return Ok(None);
    }
    Ok(file::read_text(stored.path())?.map(|text| (stored.path().to_owned(), text)))
}

impl ScopeLock {
    pub(crate) fn in_force(around: &Surroundings) -> Result<Option<Self>> {
        let Some(project) = &around.project else { return Ok(None) };
        let of_project = Self::read(around, project)?;
        Ok(match Self::read_of_session(around, project)? {
            None => of_project,
            of_session => Some(Self { of_session, ..of_project.unwrap_or_default() }),
        })
    }

    fn read_of_session(
        around: &Surroundings,
        project: &Project,
    ) -> Result<Option<(SessionId, Box<Self>)>> {
        let Some(session) = &around.session else { return Ok(None) };
        let Some((path, text)) =
            read_from_state(&around.state.session_file(session, SessionFile::ScopeLock))?
        else {
            return Ok(None);
        };
        let lock =
            Self::parse(&text, project.root()).with_context(|| path.display().to_string())?;
        Ok(Some((session.clone(), lock.into())))
    }

    fn read(around: &Surroundings, project: &Project) -> Result<Option<Self>> {
        let parse = |path: &Path, text: &str| {
            Self::parse(text, project.root()).with_context(|| path.display().to_string())
        };
        if let Some((path, text)) = read_file(project)? {
            return parse(&path, &text).map(Some);
        }
        let held = around.state.project_file(project, ProjectFile::HeldScopeLock);
        let Some((path, text)) = read_from_state(&held)? else { return Ok(None) };
        Ok(Some(Self { is_held: true, ..parse(&path, &text)? }))
    }

    fn parse(text: &str, root: &Path) -> Result<Self> {
        ensure!(
            text.trim_start().starts_with('{'),
            r#"expected an object such as {{"allowed_paths": ["src/"]}}"#
        );
        let file: File = serde_json::from_str(text)?;
        // Other keys may be notes, but a misspelt one would lock nothing.
        for key in file.others.keys() {
            let is_meant = |known: &&str| {
                strsim::damerau_levenshtein(&key.to_lowercase(), known) <= 3
                    || key.len() > 4 && known.starts_with(key)
            };
            if let Some(meant) = KEYS.into_iter().find(is_meant) {
                bail!("unknown key `{key}`; did you mean `{meant}`?");
            }
        }
        let has_no_list = file.allowed_paths.is_none()
            && file.denied_paths.is_none()
            && file.denied_patterns.is_none();
        ensure!(
            file.others.is_empty() || !has_no_list,
            "it locks nothing; its keys can be {}",
            KEYS.join(", ")
        );
        let set = |paths: &Option<Vec<String>>| {
            let relative = |path: &String| {
                let real = spelling::as_on_disk(path.as_ref());
                let inside = spelling::below(root, path.as_ref()).or(real.strip_prefix(root).ok());
                inside.map_or(path.clone(), |it| format!("./{}", it.display()))
            };
            PathSet::new(paths.iter().flatten().map(relative))
        };
        let compile = |pattern: &String| {
            RegexBuilder::new(pattern)
                .case_insensitive(true)
                .build()
                .with_context(|| format!("`{pattern}` is not a regular expression"))
        };
        Ok(Self {
            allowed: set(&file.allowed_paths)?,
            denied: set(&file.denied_paths)?,
            denied_patterns: file
                .denied_patterns
                .iter()
                .flatten()
                .filter(|it| !it.is_empty())
                .map(compile)
                .collect::<Result<_>>()?,
            denials: [file.denied_paths, file.denied_patterns]
                .map(Option::unwrap_or_default)
                .concat()
                .join(", "),
            summary: file.allowed_paths.unwrap_or_default().join(", "),
            is_held: false,
            of_session: None,
        })
    }

    /// `path` is relative to the root. If `takes_folder`, so does what is denied below it.
    pub(crate) fn denies(&self, path: &Path, takes_folder: bool) -> bool {
        let text = path.to_string_lossy();
        let texts = [text.to_lowercase(), spelling::folded(&text)];
        self.denied.contains(path)
            || takes_folder && self.denied.names_anything_below(path)
            || self
                .denied_patterns
                .iter()
                .any(|pattern| texts.iter().any(|it| pattern.is_match(it)))
    }

    /// `None` is a path outside the project.
    pub(crate) fn allows(&self, path: Option<&Path>) -> bool {
        self.allowed.is_empty() || path.is_some_and(|path| self.allowed.contains(path))
    }
}
