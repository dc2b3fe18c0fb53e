//! Everything that a repository asks for and that has no effect until the user approves it.

use anyhow::{Error, Result};
use runecho_contract::trust;
use runecho_document::DocList;
use runecho_domain::Domains;
use runecho_governor::pipeline::Pipeline;
use runecho_governor::route::{ModelRequests, Personas};
use runecho_workspace::{Workspace, layout};

/// What waits for approval in one project, exactly as it was read.
pub struct PendingConsent<'a> {
    workspace: &'a Workspace,
    commands: Vec<String>,
    domains: Domains,
    models: ModelRequests<'a>,
    docs: Option<DocList>,
    wants_extraction: bool,
    /// What could not be read, and so is not offered for approval.
    pub problems: Vec<Error>,
}

/// One kind of request, as the user is shown it.
#[derive(Debug)]
pub struct RequestGroup {
    pub heading: String,
    pub items: Vec<String>,
}

impl<'a> PendingConsent<'a> {
    /// Reads what the workspace's project asks for.
    pub fn of(workspace: &'a Workspace) -> Self {
        let (project, approvals) = (workspace.project(), workspace.approvals());
        let (personas, mut models) = (Personas::of(project), ModelRequests::new(approvals));
        personas.request_all(&mut models);
        let mut problems = personas.problems;
        for pipeline in Pipeline::all(project) {
            match pipeline {
                Ok(pipeline) => drop(pipeline.within(&mut models)),
                Err(error) => problems.push(error),
            }
        }
        Self {
            workspace,
            commands: or_note(trust::untrusted_commands(workspace), &mut problems),
            domains: Domains::load(project, approvals),
            models,
            docs: or_note(DocList::waiting(project, approvals), &mut problems),
            wants_extraction: or_note(
                runecho_decision::is_consent_missing(workspace),
                &mut problems,
            ),
            problems,
        }
    }

    /// Returns the requests by kind. It is empty if nothing waits.
    pub fn groups(&self) -> Vec<RequestGroup> {
        let settings_file = self.workspace.project().ai_dir().path(layout::CONFIG);
        let settings = self.workspace.config().untrusted.iter();
        let overrides = self.domains.waiting.iter().flat_map(|binding| binding.text.lines());
        let extraction = if self.wants_extraction {
            vec!["to have each new commit read for them".to_owned()]
        } else {
            Vec::new()
        };
        let groups = [
            (
                &*format!("{} asks for:", settings_file.display()),
                settings.map(|entry| format!("{}  {}", entry.key, entry.shown_value())).collect(),
            ),
            ("Its tasks want to run, as verify commands:", self.commands.clone()),
            (
                "It replaces the rules of built-in domains with these:",
                overrides.map(str::to_owned).collect(),
            ),
            (
                "It wants these models, even where they are dearer than usual:",
                self.models.waiting.clone(),
            ),
            (
                "It wants these docs updated when a session ends, with your key if you have one:",
                self.docs.iter().flat_map(|list| list.docs.clone()).collect(),
            ),
            ("It keeps decisions, and wants with your key:", extraction),
        ]
        .map(|(heading, items)| RequestGroup { heading: heading.to_owned(), items });
        groups.into_iter().filter(|group| !group.items.is_empty()).collect()
    }

    /// Approves exactly what was read. The caller has made sure that a person asks for this.
    pub fn approve(&self) -> Result<()> {
        let approvals = self.workspace.approvals();
        if self.wants_extraction {
            runecho_decision::give_consent(self.workspace)?;
        }
        self.workspace.config().approve(approvals)?;
        self.models.approve_waiting()?;
        self.docs.iter().try_for_each(|list| list.approve(approvals))?;
        self.domains.waiting.iter().try_for_each(|binding| binding.approve(approvals))?;
        self.commands.iter().try_for_each(|command| trust::approve(self.workspace, command))
    }
}

/// Returns the value of `result`. If it is an error, that is noted and nothing is asked for.
fn or_note<T: Default>(result: Result<T>, problems: &mut Vec<Error>) -> T {
    result.map_err(|error| problems.push(error)).unwrap_or_default()
}
