//! Other projects that are searched together with this one: those that the settings link, and the
//! members of its workspace that its own walk does not reach. They are only ever read.

pub(crate) mod manifests;
mod members;

use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, ensure};
use rayon::prelude::*;
use runecho_exec::Deadline;
use runecho_workspace::Project;
use runecho_workspace::config::IndexSettings;

use crate::Codebase;

pub use manifests::{declared_members, parse_toml};

#[derive(Debug, Default)]
pub struct Federation {
    /// The linked projects, each of which has a namespace.
    pub projects: Vec<Codebase>,
    /// A link that leads nowhere costs only itself.
    pub problems: Vec<Error>,
}

struct Link {
    namespace: String,
    project: Project,
}

impl Federation {
    pub(crate) fn survey(own: &Codebase, deadline: Deadline) -> Self {
        let (mut links, mut problems) = (Vec::new(), Vec::new());
        for (namespace, folder) in &own.settings.linked {
            match Link::named(namespace, &own.project.main_root().join(folder)) {
                // The user's own settings link the same projects to each of them.
                Ok(link) if link.project.main_root() == own.project.main_root() => {}
                Ok(link) => links.push(link),
                Err(error) => problems.push(error),
            }
        }
        if own.settings.workspace {
            // Inner members first, so that a file goes to the nearest.
            for folder in members::out_of_reach(own).into_iter().rev() {
                links.extend(Link::member(&folder, &links));
            }
        }

        // This project's exclusions say nothing about another's folders.
        let settings = IndexSettings { exclude: Vec::new(), ..own.settings.clone() };
        let survey = |link: &Link| Codebase::survey(&link.project, &settings, deadline);
        let surveyed: Vec<_> = links.par_iter().map(survey).collect();
        let mut projects = Vec::<Codebase>::new();
        for (link, code) in links.into_iter().zip(surveyed) {
            match code {
                Ok(code) => {
                    let earlier = std::iter::once(own).chain(&projects);
                    projects.push(code.linked_as(link.namespace, earlier));
                }
                Err(error) => problems.push(error),
            }
        }
        projects.retain(|code| code.text_files().next().is_some());
        Self { projects, problems }
    }
}

impl Link {
    fn named(namespace: &str, folder: &Path) -> Result<Self> {
        let ignored = || format!("the setting `index.linked.{namespace}` is ignored");
        let is_name = !namespace.is_empty() && !namespace.contains([':', '/', ' ']);
        ensure!(is_name, "{}: a namespace has no colon, slash or space", ignored());
        Ok(Self {
            namespace: namespace.into(),
            project: Project::at(folder).with_context(ignored)?,
        })
    }

    /// Named after its folder, and after the folders above if that name is taken.
    fn member(folder: &Path, others: &[Self]) -> Option<Self> {
        if others.iter().any(|other| other.project.root() == folder) {
            return None;
        }
        let names: Vec<_> = folder.iter().skip(1).map(|name| name.to_string_lossy()).collect();
        let mut longer_and_longer = (0..names.len()).rev().map(|at| names[at..].join("-"));
        let namespace = longer_and_longer.find(|it| others.iter().all(|o| o.namespace != *it))?;
        Some(Self { namespace, project: Project::at(folder).ok()? })
    }
}

/// The way to a linked project, which is shown with each of its files.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Origin {
    pub namespace: String,
    pub root: PathBuf,
}
