//! Changes a field of a decision, and leaves the rest of its file as it is.
//!
//! The result always goes to the project's own folder, so one from `.echodev/` is copied there.

use anyhow::{Context, Result, ensure};
use runecho_workspace::{Project, file, layout};
use serde_json::{Map, Value};

use crate::decision::{Decision, SCHEMA_VERSION, Status};
use crate::folder::{self, Decisions};

const VERSION_FIELD: &str = "schema_version";

pub fn supersede(project: &Project, old: &str, new: &str) -> Result<()> {
    let _lock = project.ai_dir().lock(layout::DECISIONS)?;
    let all = Decisions::read(project)?;
    let (old, new) = (all.get(old)?, all.get(new)?);
    ensure!(
        old.id != new.id,
        "a decision cannot supersede itself; name the old one and then the new one"
    );
    ensure!(new.is_active(), "{} is {}; name an active successor", new.id, new.status.name());
    mark_superseded(project, old, &new.id)
}

pub fn expire(project: &Project, id: &str) -> Result<()> {
    let _lock = project.ai_dir().lock(layout::DECISIONS)?;
    let mut fields = fields_of(Decisions::read(project)?.get(id)?)?;
    fields.insert("status".to_owned(), Status::Expired.name().into());
    folder::write(project, id, &fields)
}

/// Stamps those of the project's own files that have no version, and returns their ids.
pub fn migrate(project: &Project) -> Result<Vec<String>> {
    let [own, _] = folder::folders(project);
    let _lock = own.is_dir().then(|| project.ai_dir().lock(layout::DECISIONS)).transpose()?;
    let mut stamped = Vec::new();
    for decision in Decisions::read(project)?.valid.iter().filter(|it| it.path.starts_with(&own)) {
        let mut fields = fields_of(decision)?;
        if !fields.contains_key(VERSION_FIELD) {
            fields.shift_insert(0, VERSION_FIELD.to_owned(), SCHEMA_VERSION.into());
            folder::write(project, &decision.id, &fields)?;
            stamped.push(decision.id.clone());
        }
    }
    Ok(stamped)
}

/// Marks `old` as superseded by `new`. The caller holds the lock.
pub(crate) fn mark_superseded(project: &Project, old: &Decision, new: &str) -> Result<()> {
    let mut fields = fields_of(old)?;
    fields.insert("status".to_owned(), Status::Superseded.name().into());
    let relations = fields.entry("relations").or_insert(Value::Null);
    if !relations.is_object() {
        *relations = serde_json::to_value(&old.relations)?;
    }
    relations["superseded_by"] = new.into();
    folder::write(project, &old.id, &fields)
}

fn fields_of(decision: &Decision) -> Result<Map<String, Value>> {
    let text = file::read_text(&decision.path)?.unwrap_or_default();
    serde_json::from_str(&text)
        .with_context(|| format!("{} is not a JSON object", decision.path.display()))
}
