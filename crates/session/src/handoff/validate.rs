//! Whether a handoff is complete and still true.

use super::document::{Handoff, TITLE, key, section};

const REQUIRED_KEYS: [&str; 4] = [key::SESSION_ID, key::IR_HASH, key::STATUS, key::INTENT];

pub(super) const REQUIRED_SECTIONS: [&str; 3] =
    [section::FILES_CHANGED, section::ACCOMPLISHED, section::NEXT_STEPS];

/// What is wrong with `handoff`, given the project's index and ledger where it has them.
pub fn validate(
    handoff: &Handoff,
    root_hash: Option<&str>,
    task_ids: Option<&[String]>,
) -> Vec<String> {
    let mut problems = Vec::new();
    problems.extend(
        handoff.yaml_error.iter().map(|error| format!("the front matter is not YAML: {error}")),
    );
    for key in REQUIRED_KEYS.iter().filter(|key| handoff.value(key).is_none()) {
        problems.push(format!("the front matter has no `{key}`"));
    }
    if !handoff.has_title {
        problems.push(format!("the title `{TITLE}` is missing"));
    }
    for title in REQUIRED_SECTIONS.iter().filter(|title| handoff.section(title).is_none()) {
        problems.push(format!("the section `## {title}` is missing"));
    }
    if let Some(hash) = root_hash.filter(|hash| handoff.is_stale(hash)) {
        let now = runecho_workspace::digest::abbreviate(hash, 8);
        problems.push(format!(
            "`ir_hash` is stale: the index is now at {now}; `ai-session` writes a fresh handoff"
        ));
    }
    for id in handoff.task_ids() {
        if task_ids.is_some_and(|known| !known.contains(&id)) {
            problems.push(format!("`tasks_touched` names task {id}, which is not in the ledger"));
        }
    }
    problems
}
