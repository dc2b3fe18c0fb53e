//! `document.yaml`: which docs to keep, and whether that may happen unattended.

use std::path::Path;

use anyhow::{Context, Result};
use runecho_workspace::state::Approvals;
use runecho_workspace::{Environment, Project, file, layout, yaml};
use serde::Deserialize;

const USUAL_DOCS: [&str; 3] = ["README.md", "TECHNICAL.md", "USAGE.md"];

#[derive(Debug)]
pub struct DocList {
    pub docs: Vec<String>,
    /// What an approval covers.
    source: String,
}

#[derive(Deserialize)]
struct Fields {
    docs: Option<Vec<String>>,
}

impl DocList {
    /// The project's list, else the user's, else the usual docs.
    pub fn in_effect(env: &Environment, project: &Project) -> Result<Vec<String>> {
        match Self::of_project(project)? {
            Some(list) => Ok(list.docs),
            None => Ok(Self::of_user(env)?.map_or_else(usual_docs, |list| list.docs)),
        }
    }

    /// The docs that a session's end may update. Without approval, a project's list can only
    /// shorten the user's.
    pub fn unattended(env: &Environment, project: &Project) -> Result<Vec<String>> {
        // A damaged list cannot have been approved. `ai-document` and `trust` report it.
        let asked = Self::of_project(project).ok().flatten();
        if let Some(list) = &asked
            && list.is_approved(Approvals::new(&env.state, project))?
        {
            return Ok(list.docs.clone());
        }
        let mut own = Self::of_user(env)?.map(|list| list.docs).unwrap_or_default();
        own.retain(|doc| asked.as_ref().is_none_or(|list| list.docs.contains(doc)));
        Ok(own)
    }

    /// The project's list, if it has docs and no approval.
    pub fn waiting(project: &Project, trust: Approvals<'_>) -> Result<Option<Self>> {
        match Self::of_project(project)? {
            Some(list) if !list.docs.is_empty() && !list.is_approved(trust)? => Ok(Some(list)),
            _ => Ok(None),
        }
    }

    pub fn approve(&self, trust: Approvals<'_>) -> Result<()> {
        trust.grant(layout::DOCUMENT, &self.source)
    }

    fn is_approved(&self, trust: Approvals<'_>) -> Result<bool> {
        trust.covers(layout::DOCUMENT, &self.source)
    }

    fn of_project(project: &Project) -> Result<Option<Self>> {
        Self::read(&project.ai_dir().readable(layout::DOCUMENT)?)
    }

    fn of_user(env: &Environment) -> Result<Option<Self>> {
        env.user_config_dir.as_ref().map_or(Ok(None), |dir| Self::read(&dir.join(layout::DOCUMENT)))
    }

    fn read(path: &Path) -> Result<Option<Self>> {
        let Some(source) = file::read_text(path)? else { return Ok(None) };
        let context = || format!("{} should read like `docs: [README.md]`", path.display());
        let fields: Option<Fields> = yaml::parse(&source).with_context(context)?;
        // An empty file only switches the feature on, but one with other keys has a slip in it.
        let docs = match fields {
            Some(fields) => fields.docs.with_context(context)?,
            None => usual_docs(),
        };
        Ok(Some(Self { docs, source }))
    }
}

fn usual_docs() -> Vec<String> {
    USUAL_DOCS.map(str::to_owned).into()
}
