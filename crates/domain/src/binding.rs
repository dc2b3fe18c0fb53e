//! The shape of a binding's YAML file.

use anyhow::{Context, Result};
use runecho_workspace::yaml;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::GateKind;

/// The names that may follow `## runecho-`. The first three have files.
pub const SENTINELS: [&str; 9] = [
    "design",
    "test-plan",
    "evidence",
    "verdict",
    "checkpoint",
    "gate",
    "risk",
    "effort",
    "learnings",
];
pub const MAX_BUDGET_CHARS: usize = 60_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Binding {
    pub id: String,
    /// Whether the domain's titles and the output of its checks are PRIVATE.
    #[serde(default)]
    pub private: bool,
    pub unit_of_work: UnitOfWork,
    pub verify: Verify,
    pub gate: GateRules,
    pub evidence: EvidenceRules,
    pub labels: Labels,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct UnitOfWork {
    pub noun: String,
    pub description: String,
    pub min_size: String,
    pub max_size: String,
    pub leaf_skill: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Verify {
    pub passing: String,
    pub evidence_required: bool,
    /// How high a task has to climb before it can be called done.
    pub default_rung: String,
    pub rungs: Vec<Rung>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Rung {
    pub id: String,
    pub name: String,
    pub entry_criteria: Vec<String>,
    pub verifier: Verifier,
    pub reversible: bool,
    pub check: Option<String>,
    /// What has to be there before work enters it.
    #[serde(default)]
    pub requires: Vec<RequiredFile>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verifier {
    ToolChecked,
    ModelJudged,
    HumanAttested,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GateRules {
    pub irreversible_action: String,
    pub authoriser: String,
    #[serde(default)]
    pub kind: GateKind,
    /// The calls that are the irreversible action.
    #[serde(default)]
    pub actions: Vec<Pattern>,
    /// The rung that the active task must have climbed to. Below it, the gated calls are denied outright.
    pub only_on_rung: Option<String>,
    #[serde(deserialize_with = "prose_or_rules")]
    pub auto_deny: Vec<DenyRule>,
    /// The calls that spend money.
    #[serde(default)]
    pub spending: Vec<Spending>,
    pub kill_switch: Option<String>,
    pub veto_agent: Option<String>,
    /// Fixed words that go with every veto.
    pub veto_notice: Option<String>,
}

/// A rule that denies the calls which match its pattern. Without a pattern it is advice.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DenyRule {
    pub rule: String,
    #[serde(default, rename = "match")]
    pub patterns: Vec<Pattern>,
}

/// Either a tool's name or a command.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pattern {
    pub tool: Option<String>,
    pub command: Option<String>,
    /// The branch that must be checked out for the pattern to match.
    pub branch: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spending {
    #[serde(rename = "match")]
    pub patterns: Vec<Pattern>,
    /// The command's option or the tool's field that has the amount, in minor units.
    pub amount: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RequiredFile {
    pub file: String,
    /// The fields that the file must have, each as a line `name: value`.
    #[serde(default)]
    pub fields: Vec<String>,
    /// The field that has its last valid day.
    pub expiry_field: Option<String>,
    pub max_age_seconds: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EvidenceRules {
    pub kind: String,
    pub sentinel: String,
    pub path_template: String,
    pub budget_chars: usize,
    pub pinned: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Labels {
    pub namespace: String,
    #[serde(default)]
    pub extra: Vec<ExtraLabel>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExtraLabel {
    pub name: String,
    pub color: String,
    pub description: Option<String>,
}

impl Binding {
    /// An error names the field at fault.
    pub fn parse(text: &str) -> Result<Self> {
        let binding = yaml::parse(text)?;
        crate::validate::binding(&binding).map(|()| binding)
    }

    pub fn first_rung(&self) -> &Rung {
        &self.verify.rungs[0]
    }

    /// Returns the position of `rung` on the ladder. No rung means the first.
    pub fn height(&self, rung: Option<&str>) -> Result<usize> {
        let Some(id) = rung else { return Ok(0) };
        self.verify.rungs.iter().position(|rung| rung.id == id).with_context(|| {
            let known: Vec<_> = self.verify.rungs.iter().map(|rung| &*rung.id).collect();
            format!("`{id}` is not a rung of {}, which has {}", self.id, known.join(", "))
        })
    }
}

impl Verifier {
    pub fn name(self) -> &'static str {
        match self {
            Self::ToolChecked => "tool-checked",
            Self::ModelJudged => "model-judged",
            Self::HumanAttested => "human-attested",
        }
    }
}

/// An untagged enum would lose the name of a misspelt field.
fn prose_or_rules<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<DenyRule>, D::Error> {
    struct Entry(DenyRule);
    struct EntryVisitor;

    impl<'de> Deserialize<'de> for Entry {
        fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
            from.deserialize_any(EntryVisitor).map(Self)
        }
    }

    impl<'de> Visitor<'de> for EntryVisitor {
        type Value = DenyRule;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a sentence, or `rule` and `match`")
        }

        fn visit_str<E>(self, rule: &str) -> Result<DenyRule, E> {
            Ok(DenyRule { rule: rule.to_owned(), patterns: Vec::new() })
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<DenyRule, A::Error> {
            DenyRule::deserialize(MapAccessDeserializer::new(map))
        }
    }

    Ok(Vec::<Entry>::deserialize(from)?.into_iter().map(|entry| entry.0).collect())
}
