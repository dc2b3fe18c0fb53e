//! Personas: kinds of subagent that have a model of their own.

use std::collections::BTreeMap;

use anyhow::{Context, Error, Result};
use runecho_model::Tier;
use runecho_workspace::{Project, layout, yaml};
use serde::Deserialize;

use crate::route::ModelRequests;

/// The agents that RunEcho installs, and the host's own `Explore`.
const BUILT_IN: [(&str, Tier); 4] = [
    ("explore", Tier::Haiku),
    ("explorer", Tier::Haiku),
    ("implementer", Tier::Sonnet),
    ("architect", Tier::Opus),
];

/// A project's own, from `.ai/agents/*.yaml`.
#[derive(Debug, Default)]
pub struct Personas {
    /// Each persona's model, by the persona's name in lower case.
    models: BTreeMap<String, Tier>,
    /// A file that cannot be read costs only its persona.
    pub problems: Vec<Error>,
}

#[derive(Deserialize)]
struct Definition {
    name: String,
    model: String,
}

impl Personas {
    pub fn built_in(name: &str) -> Option<Tier> {
        BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, tier)| *tier)
    }

    pub fn of(project: &Project) -> Self {
        let mut personas = Self::default();
        let files = project.ai_dir().yaml_files(layout::PERSONAS);
        for file in files.map_err(|error| personas.problems.push(error)).unwrap_or_default() {
            match read(project, &file)
                .with_context(|| project.ai_dir().path(&file).display().to_string())
            {
                Ok((name, model)) => drop(personas.models.insert(name, model)),
                Err(error) => personas.problems.push(error),
            }
        }
        personas
    }

    /// A model dearer than the `usual` one, which that agent would get otherwise, needs approval.
    pub fn model(
        &self,
        name: &str,
        usual: Tier,
        approvals: &mut ModelRequests<'_>,
    ) -> Option<Tier> {
        let (name, wanted) = self.models.get_key_value(&name.to_lowercase())?;
        Some(approvals.limit(&format!("persona {name}"), *wanted, usual))
    }

    /// Asks for each that could be dearer than usual in some session.
    pub fn request_all(&self, approvals: &mut ModelRequests<'_>) {
        for name in self.models.keys() {
            self.model(name, Tier::Haiku, approvals);
        }
    }
}

fn read(project: &Project, file: &str) -> Result<(String, Tier)> {
    let Definition { name, model } =
        yaml::parse(&project.ai_dir().read_text(file)?.unwrap_or_default())?;
    let tier = Tier::of(&model).context("`model` is `haiku`, `sonnet` or `opus`")?;
    Ok((name.trim().to_lowercase(), tier))
}
