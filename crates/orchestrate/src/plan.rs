//! `.ai/plans/TASK.yaml`: how a task is split.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use runecho_governor::pipeline::Scope;
use runecho_model::{Amount, Tier};
use runecho_task::Task;
use runecho_workspace::glob::PathSet;
use runecho_workspace::{Durability, Project, digest, layout, yaml};
use serde::{Deserialize, Serialize};

pub(crate) const MAX_SUBTASKS: usize = 20;
const MAX_ID_BYTES: usize = 40;

/// Valid, and in an order in which each subtask comes after its blockers.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub subtasks: Vec<Part>,
}

/// A misspelt key is an error, since it might have been a limit.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    pub id: String,
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default = "usual_model")]
    pub model: Tier,
    pub scope: Scope,
    pub verify: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocked_by: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget_usd: Option<Amount>,
}

/// A dearer one needs approval.
pub(crate) fn usual_model() -> Tier {
    Tier::Sonnet
}

impl Plan {
    pub fn load(project: &Project, task: &Task) -> Result<Option<Self>> {
        let Some(text) = project.ai_dir().read_text(&name(project, task)?)? else {
            return Ok(None);
        };
        let path = Self::path(project, task)?;
        Self::parse(&text).map(Some).with_context(|| path.display().to_string())
    }

    pub fn path(project: &Project, task: &Task) -> Result<PathBuf> {
        Ok(project.ai_dir().path(&name(project, task)?))
    }

    /// A plan that is replaced is kept, since a person may have written it.
    pub(crate) fn save(&self, project: &Project, task: &Task) -> Result<()> {
        let (state, name) = (project.ai_dir(), name(project, task)?);
        if let Some(old) = state.read_text(&name)? {
            let hash = digest::fingerprint(&old);
            let kept = format!("{}/plan-{}-{hash:016x}.yaml", layout::ORCHESTRATION, task.id);
            state.write(&kept, Durability::Synced, old.as_bytes())?;
        }
        state.write(&name, Durability::Synced, yaml::to_string(self)?.as_bytes())
    }

    /// JSON is YAML too.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let Self { mut subtasks } = yaml::parse(text)?;
        ensure!(
            (1..=MAX_SUBTASKS).contains(&subtasks.len()),
            "a plan has 1 to {MAX_SUBTASKS} `subtasks`"
        );
        for part in &mut subtasks {
            (part.title, part.verify) = (part.title.trim().into(), part.verify.trim().into());
        }
        for part in &subtasks {
            part.check(&subtasks).with_context(|| format!("subtask `{}`", part.id))?;
        }
        in_order(subtasks).map(|subtasks| Self { subtasks })
    }
}

impl Part {
    fn check(&self, all: &[Self]) -> Result<()> {
        ensure!(is_plain(&self.id), "an id is up to {MAX_ID_BYTES} letters, digits, `-` and `_`");
        // On macOS, ids that differ in case would share a branch and a folder.
        let namesakes = all.iter().filter(|other| other.id.eq_ignore_ascii_case(&self.id));
        ensure!(namesakes.count() == 1, "another has the same id; rename one");
        ensure!(!self.title.is_empty(), "it needs a `title`");
        ensure!(!self.verify.is_empty(), "it needs a `verify` command");
        ensure!(
            self.budget_usd.is_none_or(|usd| usd.0.is_normal()),
            "`budget_usd` is a number above 0"
        );
        let globs = self.scope.globs();
        ensure!(!globs.is_empty(), "it needs a `scope`; \"**\" is the whole project");
        check_scope(&globs)?;
        match self.blocked_by.iter().find(|id| all.iter().all(|other| other.id != **id)) {
            Some(id) => bail!("it is blocked by `{id}`, which is not in the plan"),
            None => Ok(()),
        }
    }
}

pub(crate) fn check_scope(globs: &[String]) -> Result<()> {
    for glob in globs {
        ensure!(
            !glob.starts_with(['/', '~']) && glob.split('/').all(|name| name != ".."),
            "the scope `{glob}` leaves the project; write it relative to the root"
        );
    }
    PathSet::new(globs).map(drop)
}

fn in_order(mut left: Vec<Part>) -> Result<Vec<Part>> {
    let mut ordered: Vec<Part> = Vec::new();
    while !left.is_empty() {
        let is_placed = |id: &String| ordered.iter().any(|part| part.id == *id);
        let Some(at) = left.iter().position(|part| part.blocked_by.iter().all(is_placed)) else {
            let ids: Vec<_> = left.iter().map(|part| &*part.id).collect();
            bail!("`blocked_by` goes in a circle, so these can never start: {}", ids.join(", "));
        };
        ordered.push(left.remove(at));
    }
    Ok(ordered)
}

/// The file of `task`'s plan. One that was renumbered keeps the file that it had.
fn name(project: &Project, task: &Task) -> Result<String> {
    let file = |stem: &str| {
        // The id comes from a ledger, which may have come with the repository.
        ensure!(is_plain(stem), "`{stem}` cannot name a plan; add the task anew");
        Ok(format!("{}/{stem}.yaml", layout::PLANS))
    };
    for id in task.all_ids() {
        let name = file(id)?;
        if task.id_in_file(&name) == Some(id) && project.ai_dir().path(&name).exists() {
            return Ok(name);
        }
    }
    let usual = file(&task.id)?;
    if task.id_in_file(&usual).is_some() {
        Ok(usual)
    } else {
        file(&format!("{}-{}", task.id, task.uid()))
    }
}

fn is_plain(id: &str) -> bool {
    (1..=MAX_ID_BYTES).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIELDS: &str = "title: T, scope: src, verify: make";

    fn parse(parts: &[&str]) -> Result<Plan> {
        let parts: Vec<_> =
            parts.iter().map(|it| format!("{{{}}}", it.replace('…', FIELDS))).collect();
        Plan::parse(&format!("subtasks: [{}]", parts.join(", ")))
    }

    #[test]
    fn blockers_come_first_and_numbers_serve_as_ids() {
        let plan = parse(&["id: 1, blocked_by: [3], …", "id: 2, …", "id: 3, …"]).unwrap();
        assert_eq!(plan.subtasks.iter().map(|it| &*it.id).collect::<Vec<_>>(), ["2", "3", "1"]);
    }

    #[test]
    fn each_flaw_is_named() {
        let cases: &[(&[&str], &str)] = &[
            (&[], "1 to 20"),
            (&["id: ../a, …"], "an id is"),
            (&["id: a, …", "id: A, …"], "same id"),
            (&["id: a, model: gpt, …"], "unknown variant `gpt`"),
            (&["id: a, blocked_by: [b], …"], "`b`, which is not in the plan"),
            (&["id: a, blocked_by: [a], …"], "circle"),
            (&["id: a, blocked_by: [b], …", "id: b, blocked_by: [a], …"], "never start: a, b"),
            (&["id: a, blockedby: [b], …"], "unknown field `blockedby`"),
            (&["id: a, budget_usd: 0, …"], "above 0"),
            (&["id: a, budget_usd: .inf, …"], "above 0"),
            (&["id: a, title: T, scope: src"], "missing field `verify`"),
            (&["id: a, title: T, scope: src, verify: ' '"], "needs a `verify`"),
            (&["id: a, title: '', scope: src, verify: make"], "needs a `title`"),
            (&["id: a, title: T, scope: [], verify: make"], "needs a `scope`"),
            (&["id: a, title: T, scope: src/../.., verify: make"], "leaves the project"),
            (&["id: a, title: T, scope: 'src/[', verify: make"], "not a valid glob"),
        ];
        for (parts, expected) in cases {
            let error = format!("{:#}", parse(parts).unwrap_err());
            assert!(error.contains(expected), "{parts:?}: {error}");
        }
    }
}
