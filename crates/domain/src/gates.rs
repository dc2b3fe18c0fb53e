//! Open gates and vetoes. They are kept per user, where the agent cannot write; labels only mirror them.

use anyhow::{Context, Result};
use jiff::Timestamp;
use runecho_store::{Project, UserState, digest};
use serde::{Deserialize, Serialize};

/// One project's gates. Its worktrees share them.
#[derive(Debug, Clone, Copy)]
pub struct Gates<'a> {
    user: &'a UserState,
    project: &'a Project,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Gate {
    /// The ledger's id.
    pub task: String,
    pub kind: GateKind,
    /// Empty for private work.
    pub reason: String,
    pub opened_at: Timestamp,
    /// What `ai-governor approve` takes.
    pub permit: String,
    /// The step that it holds back may be taken, once.
    #[serde(skip_deserializing)]
    pub is_approved: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GateKind {
    Design,
    Review,
    Closure,
    #[default]
    IrreversibleRung,
    LiveOrder,
    Spend,
    Clinician,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Veto {
    pub task: String,
    pub domain: Option<String>,
    /// Empty for private work.
    pub reason: String,
    pub at: Timestamp,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    gates: Vec<Gate>,
    vetoes: Vec<Veto>,
}

impl<'a> Gates<'a> {
    pub fn new(user: &'a UserState, project: &'a Project) -> Self {
        Self { user, project }
    }

    /// Oldest first. It writes nothing.
    pub fn list(self) -> Result<Vec<Gate>> {
        Ok(self.read()?.gates)
    }

    pub fn vetoes(self) -> Result<Vec<Veto>> {
        Ok(self.read()?.vetoes)
    }

    fn read(self) -> Result<Record> {
        let name = self.name("json");
        let Some(bytes) = self.user.read(&name)? else { return Ok(Record::default()) };
        serde_json::from_slice(&bytes).with_context(|| {
            format!(
                "{} is damaged; correct it, or remove it to drop its gates",
                self.user.path(&name).display()
            )
        })
    }

    fn name(self, extension: &str) -> String {
        let root = self.project.main_root().as_os_str().as_encoded_bytes();
        format!("gates/{}.{extension}", digest::hex(root))
    }
}

impl GateKind {
    pub const ALL: [Self; 7] = [
        Self::Design,
        Self::Review,
        Self::Closure,
        Self::IrreversibleRung,
        Self::LiveOrder,
        Self::Spend,
        Self::Clinician,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Design => "design",
            Self::Review => "review",
            Self::Closure => "closure",
            Self::IrreversibleRung => "irreversible-rung",
            Self::LiveOrder => "live-order",
            Self::Spend => "spend",
            Self::Clinician => "clinician",
        }
    }
}
