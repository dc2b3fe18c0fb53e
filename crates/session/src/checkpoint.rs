//! `.ai/checkpoint.json`: where the latest session stood at its last stop.

use anyhow::{Context, Result};
use jiff::Timestamp;
use runecho_workspace::{Durability, Project, SessionId, digest, layout};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const MAX_MESSAGE_BYTES: usize = 200;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Checkpoint {
    pub ts: Timestamp,
    pub session_id: SessionId,
    #[serde(default)]
    pub turn: u32,
    /// Twelve digits, or empty with no index.
    #[serde(default)]
    pub ir_hash: String,
    #[serde(default)]
    pub last_assistant_message: String,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

impl Checkpoint {
    pub fn read(project: &Project) -> Result<Option<Self>> {
        let ai_dir = project.ai_dir();
        let Some(text) = ai_dir.read_text(layout::CHECKPOINT)? else { return Ok(None) };
        serde_json::from_str(&text).with_context(|| {
            format!(
                "{} is damaged; the next stop rebuilds it",
                ai_dir.path(layout::CHECKPOINT).display()
            )
        })
    }

    pub fn write(
        project: &Project,
        session_id: &SessionId,
        turn: u32,
        message: &str,
    ) -> Result<()> {
        let ir_hash = runecho_ir::stored_root_hash(project).unwrap_or_default();
        let checkpoint = Self {
            ts: runecho_workspace::now(),
            session_id: session_id.clone(),
            turn,
            ir_hash: digest::abbreviate(&ir_hash, 12).to_owned(),
            last_assistant_message: runecho_privacy::excerpt(message, MAX_MESSAGE_BYTES),
            unknown: Self::read(project).ok().flatten().map(|old| old.unknown).unwrap_or_default(),
        };
        let json = serde_json::to_string_pretty(&checkpoint)? + "\n";
        project.ai_dir().write(layout::CHECKPOINT, Durability::Rebuildable, json.as_bytes())
    }
}
