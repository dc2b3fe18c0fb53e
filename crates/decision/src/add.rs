//! Turns a batch of drafts into files: all of them, or none if one is wrong.

use anyhow::{Context, Result};
use runecho_workspace::{Project, layout};

use crate::change::{Change, Origin};
use crate::decision::Decision;
use crate::draft::{self, Draft};
use crate::finished::{self, Record};
use crate::folder::{self, Decisions};
use crate::{bridge, rewrite};

#[derive(Debug, Default)]
pub struct Added {
    pub decisions: Vec<Decision>,
    /// The ids of the active decisions that drafts merely repeated.
    pub duplicates: Vec<String>,
}

/// Adds the JSON array `drafts`. If `reference` names a waiting request or a commit, they are the
/// answer for that change, which is then finished. Otherwise it is only a label.
pub fn add(project: &Project, drafts: &str, reference: &str) -> Result<Added> {
    let drafts = draft::parse(drafts)?;
    let is_commit_like = reference == "HEAD"
        || reference.len() >= 7 && reference.bytes().all(|it| it.is_ascii_hexdigit());
    let commit = || is_commit_like.then(|| Change::commit(project, reference).ok())?;
    let Some(origin) = bridge::find(project, reference)?.or_else(|| Some(commit()?.origin)) else {
        return store(project, drafts, &Origin::manual(reference, ""));
    };
    let added = store(project, drafts, &origin)?;
    finished::log(project, &Record::answered(&origin, &added))?;
    bridge::withdraw(project, &origin).map(|()| added)
}

pub(crate) fn store(project: &Project, drafts: Vec<Draft>, origin: &Origin) -> Result<Added> {
    let mut added = Added::default();
    if drafts.is_empty() {
        return Ok(added);
    }
    let _lock = project.ai_dir().lock(layout::DECISIONS)?;
    let all = Decisions::read(project)?;
    let mut successions = Vec::new();
    for (at, draft) in drafts.into_iter().enumerate() {
        let context = || format!("nothing was added: draft {}", at + 1);
        for (_, id) in draft.relations.all() {
            all.get(id).with_context(context)?;
        }
        let retired: Result<Vec<_>> = draft.supersedes.iter().map(|id| all.get(id)).collect();
        let retired = retired.with_context(context)?;

        let is_same = |it: &&Decision| {
            it.is_active()
                && it.problem.trim() == draft.problem
                && it.decision.trim() == draft.decision
        };
        let id = if let Some(same) = all.valid.iter().chain(&added.decisions).find(is_same) {
            added.duplicates.push(same.id.clone());
            same.id.clone()
        } else {
            let decision = draft.complete(project, origin, |id| {
                all.find(id).is_none()
                    && all.invalid_file_of(id).is_none()
                    && added.decisions.iter().all(|it| it.id != id)
            });
            decision.validate().with_context(context)?;
            let id = decision.id.clone();
            added.decisions.push(decision);
            id
        };
        // Also for a repeat, so that a batch that was cut short can be sent again.
        successions
            .extend(retired.into_iter().filter(|old| old.id != id).map(|old| (old, id.clone())));
    }

    for decision in &added.decisions {
        folder::write(project, &decision.id, decision)?;
    }
    for (old, new) in successions {
        rewrite::mark_superseded(project, old, &new)?;
    }
    Ok(added)
}
