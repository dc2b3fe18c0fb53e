//! `.ai/CONTRACT.yaml`: what the job is, where it may go, and how it is proved done.

use anyhow::{Context, Result, anyhow, ensure};
use runecho_task::{Bindings, Change, Ledger, Pin, Task};
use runecho_workspace::glob::PathSet;
use runecho_workspace::{Durability, Project, digest, layout, yaml};
use serde::{Deserialize, Deserializer, Serialize};

const KEYS: [&str; 6] = ["title", "scope", "verify", "assumptions", "non_goals", "success"];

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
        let Some(text) = project.ai_dir().read_text(layout::CONTRACT)? else { return Ok(None) };
        let path = project.ai_dir().path(layout::CONTRACT);
        Self::parse(&text).map(Some).with_context(|| path.display().to_string())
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
        let ai_dir = project.ai_dir();
        let _lock = ai_dir.lock(layout::CONTRACT)?;
        let mut contract = Self::of(task);
        if contract.scope.is_empty() && contract.verify.is_none() {
            contract.scope.push("**".to_owned());
        }
        if let Some(text) = ai_dir.read_text(layout::CONTRACT)? {
            let kept = format!("{}/previous-{}", layout::SCRATCH, layout::CONTRACT);
            ai_dir.write(&kept, Durability::Synced, text.as_bytes())?;
            if let Some(earlier) = Self::parse(&text)
                .ok()
                .filter(|it| it.numbered_title().1 == task.title || it.title == task.title)
            {
                contract = Self {
                    title: contract.title,
                    scope: contract.scope,
                    verify: contract.verify,
                    ..earlier
                };
            }
        }
        ai_dir.write(layout::CONTRACT, Durability::Synced, yaml::to_string(&contract)?.as_bytes())
    }

    /// The task that this contract is for: the one that it was pinned to, or else one so titled.
    pub fn task<'a>(&self, ledger: &'a Ledger) -> Option<&'a Task> {
        if let Some(pin) = ledger.pin(&self.title) {
            return ledger.get(&pin.task_id).ok();
        }
        let (number, title) = self.numbered_title();
        let titled = ledger
            .tasks()
            .into_iter()
            .filter(|task| task.title == title || task.title == self.title);
        titled.min_by_key(|task| (task.id.parse().ok() != number, task.is_done()))
    }

    /// Sees to it that the ledger has this contract's task, once. A finished task stays finished.
    pub fn sync(&self, project: &Project) -> Result<Synced> {
        Ledger::update(project, |ledger| {
            if let Some(task) = self.task(ledger).cloned() {
                let task = if self.overrules(&task, ledger) {
                    self.settle(ledger, &task.id)?
                } else {
                    task
                };
                return Ok(Synced::Found(task));
            }
            let (number, title) = self.numbered_title();
            let is_removed =
                |id: u64| id <= ledger.highest_id() && ledger.get(&id.to_string()).is_err();
            if ledger.pin(&self.title).is_some() || number.is_some_and(is_removed) {
                return Ok(Synced::Gone);
            }
            let id = ledger.add(Change { title: Some(title.to_owned()), ..Change::default() })?.id;
            self.settle(ledger, &id).map(Synced::Added)
        })
    }

    /// Passes any new terms on to its task `id`, and pins it there: the task may then be edited or
    /// removed, and only a change to the contract overrules that.
    pub fn settle(&self, ledger: &mut Ledger, id: &str) -> Result<Task> {
        if self.overrules(ledger.get(id)?, ledger) {
            let scope = (!self.scope.is_empty()).then(|| self.scope.join(","));
            ledger.edit(id, Change { scope, verify: self.verify.clone(), ..Change::default() })?;
        }
        let task = ledger.get(id)?.clone();
        ledger.set_pin(&self.title, Pin { task_id: task.id.clone(), terms: self.terms() });
        Ok(task)
    }

    /// Returns the contract with its task's number as it is today, and with the scope and verify command
    /// that the task is held to.
    pub fn in_force(mut self, ledger: &Ledger) -> Self {
        let Some(task) = self.task(ledger) else { return self };
        if !self.overrules(task, ledger) {
            Self { scope: self.scope, verify: self.verify, .. } = Self::of(task);
        }
        if let (Some(number), title) = self.numbered_title()
            && task.all_ids().any(|id| id.parse() == Ok(number))
        {
            self.title = format!("Task #{}: {title}", task.id);
        }
        self
    }

    /// Whether it has news for `task`. What it leaves out, it leaves as it is.
    pub fn overrules(&self, task: &Task, ledger: &Ledger) -> bool {
        let differs = !self.scope.is_empty() && self.scope != task.scope_globs()
            || self.verify.is_some() && self.verify.as_deref() != task.verify_command();
        differs
            && !task.is_done()
            && ledger.pin(&self.title).is_none_or(|pin| pin.terms != self.terms())
    }

    fn terms(&self) -> String {
        let terms = [&self.scope.join(","), self.verify.as_deref().unwrap_or_default()].join("\n");
        digest::abbreviate(&digest::hex(terms), 12).to_owned()
    }

    /// The parts of `Task #N: TITLE`, or no number and the whole title.
    fn numbered_title(&self) -> (Option<u64>, &str) {
        let parts = || {
            let (number, title) = self.title.strip_prefix("Task #")?.split_once(": ")?;
            Some((Some(number.parse().ok()?), title))
        };
        parts().unwrap_or((None, &self.title))
    }

    fn parse(text: &str) -> Result<Self> {
        let explain = |error| {
            let has_bare_glob = yaml::line_at_fault(text, &error)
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
        let mut contract = yaml::parse_loosely::<Option<Self>>(text, &[("", &KEYS)])
            .map_err(explain)?
            .unwrap_or_default();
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
