//! What a person or a model writes, and how that becomes a decision.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use runecho_privacy::redact;
use runecho_workspace::{Project, glob, keys, layout, markdown};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::change::Origin;
use crate::decision::{
    Decision, KEYS, RELATION_KEYS, Relations, Reminders, SCHEMA_VERSION, Status, file_name,
};
use crate::query;

const MAX_SLUG_BYTES: usize = 48;
/// The fields that RunEcho fills in, whatever a draft says.
const ASSIGNED: [&str; 5] = ["schema_version", "id", "created_at", "status", "source"];

#[derive(Debug, Deserialize)]
#[serde(expecting = "an object with `problem` and `decision`")]
pub(crate) struct Draft {
    #[serde(default)]
    slug: String,
    pub(crate) problem: String,
    pub(crate) decision: String,
    #[serde(default)]
    alternatives: Vec<String>,
    #[serde(default)]
    constraints: Vec<String>,
    #[serde(default)]
    failures: Vec<String>,
    #[serde(default)]
    expiry_conditions: Vec<String>,
    #[serde(default)]
    affected_files: Vec<String>,
    #[serde(default)]
    affected_modules: Vec<String>,
    #[serde(default)]
    pub(crate) relations: Relations,
    #[serde(default)]
    future_reminders: Reminders,
    #[serde(default)]
    pub(crate) supersedes: Vec<String>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

/// The drafts in a JSON array, which may be in a code fence. Their secrets are redacted.
pub(crate) fn parse(text: &str) -> Result<Vec<Draft>> {
    let blocks = markdown::fenced_blocks(text);
    // A model may put the closing fence on the array's last line.
    let json = blocks.first().map_or(text, |block| block.content.trim_end().trim_end_matches('`'));
    let drafts: Vec<Value> = serde_json::from_str(json).context(
        r#"expected a JSON array of drafts, such as [{"slug": "…", "problem": "…", "decision": "…"}]"#,
    )?;
    let read = |(at, mut draft): (usize, Value)| {
        keys::respell(&mut draft, &[("", &KEYS), ("relations", &RELATION_KEYS)]);
        if let Some(one @ Value::String(_)) = draft.get_mut("supersedes") {
            *one = Value::Array(vec![one.take()]);
        }
        tidy(&mut draft);
        let name = || format!("draft {}", at + 1);
        let draft: Draft = serde_json::from_value(draft).with_context(name)?;
        // One that is left stands beside its usual spelling.
        keys::refuse_respelt(&draft.unknown, &KEYS).with_context(name).map(|()| draft)
    };
    drafts.into_iter().enumerate().map(read).collect()
}

impl Draft {
    /// Turns the draft into a decision, with the first id that `is_free` and with defaults for what is
    /// missing.
    pub(crate) fn complete(
        mut self,
        project: &Project,
        origin: &Origin,
        is_free: impl Fn(&str) -> bool,
    ) -> Decision {
        let slug = [&self.slug, &self.problem].into_iter().find_map(|text| slug(text));
        let slug = slug.as_deref().unwrap_or("decision");
        let mut ids = (1..=u32::MAX).map(|number| format!("d-{}-{slug}-{number:03}", origin.date));
        let id = ids.find(|id| is_free(id)).unwrap_or_default();

        let mut globs: Vec<_> =
            self.affected_files.iter().map(|it| as_glob(project.root(), it)).collect();
        if globs.is_empty() {
            globs.clone_from(&origin.files);
        }
        if self.affected_modules.is_empty() {
            let modules: BTreeSet<_> = globs.iter().filter_map(|it| module_of(it)).collect();
            self.affected_modules.extend(modules.into_iter().map(str::to_owned));
        }
        let or =
            |text: String, default: &str| if text.is_empty() { default.to_owned() } else { text };
        let Reminders { who_might_repeat, revisit_when } = self.future_reminders;
        self.unknown.retain(|key, _| !ASSIGNED.iter().any(|it| keys::is_same_name(it, key)));
        Decision {
            schema_version: SCHEMA_VERSION.to_owned(),
            path: project.ai_dir().path(layout::DECISIONS).join(file_name(&id)),
            id,
            created_at: origin.date,
            status: Status::Active,
            problem: self.problem,
            decision: self.decision,
            alternatives: self.alternatives,
            constraints: self.constraints,
            failures: self.failures,
            expiry_conditions: self.expiry_conditions,
            affected_files: globs,
            affected_modules: self.affected_modules,
            relations: Relations { superseded_by: None, ..self.relations },
            future_reminders: Reminders {
                who_might_repeat: or(who_might_repeat, "Anyone who changes this code"),
                revisit_when: or(revisit_when, "The problem or its constraints change"),
            },
            source: origin.source.clone(),
            unknown: self.unknown,
        }
    }
}

/// Trims and redacts every text, and drops what is `null` and the empty entries of lists.
fn tidy(value: &mut Value) {
    match value {
        Value::String(text) => *text = redact(text.trim()).into_owned(),
        Value::Array(items) => {
            items.iter_mut().for_each(tidy);
            items.retain(|item| item != "");
        }
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(tidy);
        }
        _ => {}
    }
}

fn slug(text: &str) -> Option<String> {
    Some(runecho_workspace::text::slug(text, MAX_SLUG_BYTES)).filter(|it| !it.is_empty())
}

/// Agents write absolute paths, and people write a folder for all that is in it.
fn as_glob(root: &Path, entry: &str) -> String {
    let entry = entry.replace('\\', "/");
    let path = root.join(&entry);
    let relative = query::below(root, &path).unwrap_or_else(|| entry.trim_matches('/').to_owned());
    if entry.ends_with('/') || path.is_dir() { format!("{relative}/**") } else { relative }
}

/// The last folder that a glob spells out.
fn module_of(pattern: &str) -> Option<&str> {
    pattern.rsplit('/').skip(1).find(|name| !glob::is_pattern(name) && !matches!(*name, "" | "."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_in_another_spelling_is_read_unless_it_stands_twice() {
        let drafts =
            parse(r#"[{"Problem": "a", "decision": "b", "affectedFiles": ["src/"]}]"#).unwrap();
        assert_eq!((&*drafts[0].problem, &*drafts[0].affected_files[0]), ("a", "src/"));
        assert!(parse(r#"[{"problem": "a", "Problem": "c", "decision": "b"}]"#).is_err());
    }
}
