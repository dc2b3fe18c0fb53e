//! `.ai/CONTRACT.yaml`: what the job is, where it may go, and how it is proved done.

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;
use runecho_store::glob::PathSet;
use runecho_store::{Durability, Project, layout};
use runecho_task::{Bindings, Change, Ledger, Task};
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Contract {
    pub title: String,
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub scope: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<String>,
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<String>,
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub non_goals: Vec<String>,
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub success: Vec<String>,
    #[serde(skip)]
    modified: Timestamp,
}

/// What [`Contract::sync`] did.
#[derive(Debug)]
pub enum Synced {
    Added(Task),
    /// The task was there. If it is open, it has the contract's scope and verify command.
    Found(Task),
    /// The contract is for a task that has been removed.
    Gone,
}

impl Contract {
    pub fn read(project: &Project) -> Result<Option<Self>> {
        let Some(text) = project.state().read_text(layout::CONTRACT)? else { return Ok(None) };
        let path = project.state().path(layout::CONTRACT);
        let contract = Self::parse(&text).with_context(|| path.display().to_string())?;
        Ok(Some(Self {
            modified: project.state().modified(layout::CONTRACT).unwrap_or_default(),
            ..contract
        }))
    }

    /// What `task` alone says.
    pub fn of(task: &Task) -> Self {
        Self {
            title: format!("Task #{}: {}", task.id, task.title),
            scope: task.scope_globs().into_iter().map(str::to_owned).collect(),
            verify: task.verify_command().map(str::to_owned),
            ..Self::default()
        }
    }

    /// Makes `task` the project's contract. What a person added to its earlier one stays, and a
    /// file that is replaced is kept beside the caches.
    pub fn write(project: &Project, task: &Task) -> Result<()> {
        let state = project.state();
        let _lock = state.lock(layout::CONTRACT)?;
        let mut contract = Self::of(task);
        if contract.scope.is_empty() && contract.verify.is_none() {
            contract.scope.push("**".to_owned());
        }
        if let Some(text) = state.read_text(layout::CONTRACT)? {
            let kept = format!("{}/previous-{}", layout::SCRATCH, layout::CONTRACT);
            state.write(&kept, Durability::Synced, text.as_bytes())?;
            if let Some(earlier) = Self::parse(&text)
                .ok()
                .filter(|it| it.title == contract.title || it.title == task.title)
            {
                contract = Self {
                    title: contract.title,
                    scope: contract.scope,
                    verify: contract.verify,
                    ..earlier
                };
            }
        }
        state.write(
            layout::CONTRACT,
            Durability::Synced,
            serde_yaml::to_string(&contract)?.as_bytes(),
        )
    }

    /// The task that this contract is for: the one that its title numbers, else the one so titled.
    pub fn task<'a>(&self, ledger: &'a Ledger) -> Option<&'a Task> {
        let numbered = self.number().and_then(|number| ledger.get(&number.to_string()).ok());
        numbered.or_else(|| {
            ledger
                .tasks()
                .into_iter()
                .filter(|task| task.title == self.title)
                .min_by_key(|task| task.is_done())
        })
    }

    /// Sees to it that the ledger has this contract's task, once. A finished task stays finished.
    pub fn sync(&self, project: &Project) -> Result<Synced> {
        let change = |title| Change {
            title,
            scope: Some(self.scope.join(",")),
            verify: Some(self.verify.clone().unwrap_or_default()),
            blocked_by: None,
        };
        Ledger::update(project, |ledger| match self.task(ledger).cloned() {
            Some(task) if self.overrules(&task) => {
                ledger.edit(&task.id, change(None)).map(Synced::Found)
            }
            Some(task) => Ok(Synced::Found(task)),
            None if self.number().is_some_and(|number| number <= ledger.highest_id()) => {
                Ok(Synced::Gone)
            }
            None => ledger.add(change(Some(self.title.clone()))).map(Synced::Added),
        })
    }

    /// Whether it says something else than `task`, and was written later.
    fn overrules(&self, task: &Task) -> bool {
        let differs =
            self.scope != task.scope_globs() || self.verify.as_deref() != task.verify_command();
        differs
            && !task.is_done()
            && task.updated.parse().ok().is_none_or(|updated: Timestamp| updated < self.modified)
    }

    fn number(&self) -> Option<u64> {
        self.title.strip_prefix("Task #")?.split_once(':')?.0.parse().ok()
    }

    fn parse(text: &str) -> Result<Self> {
        let explain = |error: serde_yaml::Error| {
            let line = error.location().and_then(|at| text.lines().nth(at.line().checked_sub(1)?));
            let has_bare_glob = line
                .is_some_and(|line| [" *", "[*", ",*"].iter().any(|start| line.contains(start)));
            anyhow!(
                "{error}{}",
                if has_bare_glob {
                    "; a glob that starts with `*` needs quotes, as in \"**/*.rs\""
                } else {
                    ""
                }
            )
        };
        let mut contract =
            serde_yaml::from_str::<Option<Self>>(text).map_err(explain)?.unwrap_or_default();
        contract.title = contract.title.trim().to_owned();
        contract.verify = contract
            .verify
            .map(|command| command.trim().to_owned())
            .filter(|command| !command.is_empty());
        ensure!(!contract.title.is_empty(), "a contract needs a `title`");
        ensure!(
            !contract.scope.is_empty() || contract.verify.is_some(),
            "a contract needs a `scope` or a `verify` command"
        );
        PathSet::new(&contract.scope)?;
        Ok(contract)
    }
}

/// The open task that a session claimed or started last, else the contract's.
pub fn active_task<'a>(
    ledger: &'a Ledger,
    bindings: &Bindings,
    contract: Option<&Contract>,
) -> Option<&'a Task> {
    let started = bindings.started().filter_map(|id| ledger.get(id).ok());
    started.chain(contract.and_then(|contract| contract.task(ledger))).find(|task| !task.is_done())
}

fn one_or_many<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a list of texts; a text with `: ` in it needs quotes")]
    enum Texts {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Option::deserialize(from)? {
        None => Vec::new(),
        Some(Texts::One(text)) => vec![text],
        Some(Texts::Many(texts)) => texts,
    })
}
