//! `.ai/pipelines/NAME.yaml`, and what the agent is told of it.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use runecho_model::Tier;
use runecho_privacy::excerpt;
use runecho_workspace::{Project, layout, yaml};
use serde::{Deserialize, Serialize};

use crate::route::{Decision, ModelRequests};

pub const DEFAULT: &str = "default";

const KEYS: [&str; 3] = ["name", "description", "stages"];
const STAGE_KEYS: [&str; 6] = ["id", "model", "description", "token_budget", "scope", "verify"];
const MAX_STAGES: usize = 12;
const MAX_ID_BYTES: usize = 40;
const MAX_NOTE_BYTES: usize = 200;
/// A subagent says which stage it is by starting its description with this and the id.
const TAG: &str = "stage ";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pipeline {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub stages: Vec<Stage>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stage {
    pub id: String,
    pub model: Tier,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_budget: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected globs, as a list or separated by commas")]
pub enum Scope {
    Text(String),
    List(Vec<String>),
}

impl Default for Pipeline {
    fn default() -> Self {
        let stage = |id: &str, model, description: &str| Stage {
            id: id.to_owned(),
            model,
            description: Some(description.to_owned()),
            token_budget: None,
            scope: None,
            verify: None,
        };
        let stages = vec![
            stage(
                "explore",
                Tier::Haiku,
                "Find the files, conventions and tests that bear on the job.",
            ),
            stage("reason", Tier::Opus, "Design the change from those findings, as ordered steps."),
            stage("implement", Tier::Sonnet, "Make the change as designed, and test it."),
        ];
        Self { name: DEFAULT.to_owned(), description: None, stages }
    }
}

impl Pipeline {
    /// Reads the pipeline `name`. Only `default` exists without a file.
    pub fn load(project: &Project, name: &str) -> Result<Self> {
        ensure!(
            !name.contains('/'),
            "`{name}` is no pipeline's name; give the file's, without `.yaml`"
        );
        let ai_dir = project.ai_dir();
        let files =
            ["yaml", "yml"].map(|extension| format!("{}/{name}.{extension}", layout::PIPELINES));
        for file in &files {
            if let Some(text) = ai_dir.read_text(file)? {
                return Self::parse(&text).with_context(|| ai_dir.path(file).display().to_string());
            }
        }
        ensure!(
            name == DEFAULT,
            "there is no pipeline `{name}`; write it to {}",
            ai_dir.path(&files[0]).display()
        );
        Ok(Self::default())
    }

    /// Reads every pipeline that the project has a file for.
    pub fn all(project: &Project) -> Vec<Result<Self>> {
        let load = |file: &String| {
            Self::load(project, &Path::new(file).file_stem().unwrap_or_default().to_string_lossy())
        };
        match project.ai_dir().yaml_files(layout::PIPELINES) {
            Ok(files) => files.iter().map(load).collect(),
            Err(error) => vec![Err(error)],
        }
    }

    /// Returns the pipeline with no stage on a dearer model than the built-in pipeline's, unless the user
    /// has approved it.
    pub fn within(mut self, approvals: &mut ModelRequests<'_>) -> Self {
        let built_in = Self::default();
        for stage in &mut self.stages {
            let usual =
                built_in.stage(&stage.id).map_or(Tier::Sonnet, |it| it.model).max(Tier::Sonnet);
            stage.model =
                approvals.limit(&format!("pipeline stage {}", stage.id), stage.model, usual);
        }
        self
    }

    /// The stage that a subagent's description announces.
    pub fn stage_announced_by(&self, description: &str) -> Option<&Stage> {
        let description = description.trim_start().to_lowercase();
        let rest = description.strip_prefix(TAG)?;
        let is_named = |stage: &&Stage| {
            rest.strip_prefix(&stage.id.to_lowercase())
                .is_some_and(|after| !after.starts_with(char::is_alphanumeric))
        };
        self.stages.iter().filter(is_named).max_by_key(|stage| stage.id.len())
    }

    /// The first stage for `model`. It serves where a persona is started without being announced.
    pub fn stage_for(&self, model: Tier) -> Option<&Stage> {
        self.stages.iter().find(|stage| stage.model == model)
    }

    pub fn instructions(&self) -> String {
        let mut lines = vec![format!(
            "{}: pipeline `{}`. Run these stages in order, each as a foreground agent whose description \
             starts as shown, and give each the results so far.",
            Decision::HEADING,
            excerpt(&self.name, MAX_ID_BYTES)
        )];
        for (number, stage) in (1..).zip(&self.stages) {
            lines.push(format!("{number}. \"{TAG}{}\", model {}", stage.id, stage.model));
            lines.extend(
                stage.notes().map(|notes| format!("> {}", excerpt(&notes, 2 * MAX_NOTE_BYTES))),
            );
        }
        lines.join("\n")
    }

    fn stage(&self, id: &str) -> Option<&Stage> {
        self.stages.iter().find(|stage| stage.id.to_lowercase() == id.to_lowercase())
    }

    /// Reads a pipeline from the text of its file.
    pub fn parse(text: &str) -> Result<Self> {
        let pipeline: Self = yaml::parse_loosely(text, &[("", &KEYS), ("stages/*", &STAGE_KEYS)])?;
        ensure!(!pipeline.name.trim().is_empty(), "a pipeline needs a `name`");
        ensure!(
            (1..=MAX_STAGES).contains(&pipeline.stages.len()),
            "a pipeline has 1 to {MAX_STAGES} `stages`"
        );
        let mut seen = HashSet::new();
        for Stage { id, .. } in &pipeline.stages {
            let is_plain =
                (1..=MAX_ID_BYTES).contains(&id.len()) && id.chars().all(is_id_character);
            ensure!(
                is_plain,
                "the stage id `{id}` is not up to {MAX_ID_BYTES} letters, digits, spaces and `-_.:/`"
            );
            ensure!(seen.insert(id.to_lowercase()), "two stages have the id `{id}`; rename one");
        }
        Ok(pipeline)
    }
}

impl Scope {
    pub fn globs(&self) -> Vec<String> {
        let entries = match self {
            Self::Text(globs) => std::slice::from_ref(globs),
            Self::List(globs) => globs,
        };
        entries
            .iter()
            .flat_map(|it| runecho_workspace::glob::split_globs(it))
            .map(str::to_owned)
            .collect()
    }
}

impl Stage {
    pub fn verify_command(&self) -> Option<&str> {
        self.verify.as_deref().map(str::trim).filter(|command| !command.is_empty())
    }

    fn notes(&self) -> Option<String> {
        let scope = self.scope.as_ref().map(|scope| match scope {
            Scope::Text(globs) => globs.clone(),
            Scope::List(globs) => globs.join(", "),
        });
        let notes = [
            self.description.as_ref().map(|text| excerpt(text, MAX_NOTE_BYTES)),
            scope.map(|scope| format!("Scope: {scope}")),
            self.verify.as_ref().map(|command| format!("Verify: {command}")),
            self.token_budget.map(|tokens| format!("About {tokens} tokens")),
        ];
        let notes: Vec<_> = notes.into_iter().flatten().collect();
        (!notes.is_empty()).then(|| notes.join(" | "))
    }
}

fn is_id_character(character: char) -> bool {
    character.is_alphanumeric() || " -_.:/".contains(character)
}
