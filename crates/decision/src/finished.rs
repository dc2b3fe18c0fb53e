//! The log of extractions: which changes are finished, and what reading them has cost.

use anyhow::Result;
use jiff::Timestamp;
use runecho_workspace::{Project, file, layout};
use serde::{Deserialize, Serialize};

use crate::add::Added;
use crate::change::Origin;
use crate::decision::Source;
use crate::folder::ECHODEV;

/// A line of `extracted.jsonl`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    ts: Timestamp,
    #[serde(rename = "ref")]
    key: String,
    source: Source,
    /// Whether the change has been dealt with. This is false for a reply that was paid for and of no use.
    finished: bool,
    decisions: Vec<String>,
    /// The model that answered. There is none if the agent or a person answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    cost_usd: f64,
}

impl Record {
    pub(crate) fn unanswered(origin: &Origin) -> Self {
        Self {
            ts: runecho_workspace::now(),
            key: origin.key.clone(),
            source: origin.source.clone(),
            finished: false,
            decisions: Vec::new(),
            model: None,
            cost_usd: 0.0,
        }
    }

    pub(crate) fn answered(origin: &Origin, added: &Added) -> Self {
        let decisions = added.decisions.iter().map(|it| it.id.clone()).collect();
        Self { finished: true, decisions, ..Self::unanswered(origin) }
    }

    pub(crate) fn by_model(self, model: &str, cost_usd: f64) -> Self {
        Self { model: Some(model.to_owned()), cost_usd, ..self }
    }
}

pub(crate) fn log(project: &Project, record: &Record) -> Result<()> {
    project.records().append(layout::EXTRACTED, record)
}

pub(crate) fn contains(project: &Project, key: &str) -> Result<bool> {
    let records: Vec<Record> =
        project.records().mentioning(layout::EXTRACTED, &[key.to_owned()])?;
    let is_marked = |name| {
        let marker = project.root().join(ECHODEV).join(name);
        marker.is_file()
            && file::read_text(&marker).ok().flatten().is_some_and(|it| it.trim() == key)
    };
    Ok(records.iter().any(|it| it.finished && it.key == key)
        || ["index/.last-extracted", ".last-extracted"].into_iter().any(is_marked))
}
