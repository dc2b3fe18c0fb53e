//! Offers decisions to the search of past work.

use std::path::Path;

use runecho_provenance::search::{DecisionSource, Document};

use crate::{Decision, Decisions};

/// The way by which a search finds and reads a project's decisions.
pub const SEARCHABLE: DecisionSource = DecisionSource { files: Decisions::files, read };

fn read(path: &Path) -> Option<Document> {
    let decision = Decision::read(path).ok()?;
    let lists = [
        decision.alternatives,
        decision.constraints,
        decision.failures,
        decision.expiry_conditions,
        decision.affected_files,
        decision.affected_modules,
    ];
    Some(Document {
        id: decision.id,
        date: decision.created_at.to_string(),
        body: format!("{}\n{}\n{}", decision.problem, decision.decision, lists.concat().join("\n")),
        title: decision.decision,
        tasks: Vec::new(),
        outcome: decision.status.name().to_owned(),
    })
}
