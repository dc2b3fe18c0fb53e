//! The bindings in force in a project: the built-in ones, and those in `.ai/domains/`.

use std::path::Path;

use anyhow::{Context, Error, Result, ensure};
use runecho_task::{Label, Ledger, Task};
use runecho_workspace::state::Approvals;
use runecho_workspace::{Project, layout};

use crate::Binding;

const PACKS: [&str; 5] = [
    include_str!("../packs/dev.yaml"),
    include_str!("../packs/health.yaml"),
    include_str!("../packs/know.yaml"),
    include_str!("../packs/trade.yaml"),
    include_str!("../packs/wealth.yaml"),
];

const TRUST_SUBJECT: &str = "domain";

#[derive(Debug)]
pub struct Domains {
    bindings: Vec<Binding>,
    /// The overrides that are not trusted yet. Until one is, the built-in binding stays in force.
    pub waiting: Vec<Override>,
    /// One for each file that was refused.
    pub problems: Vec<Error>,
}

/// A file that replaces a built-in binding.
#[derive(Debug)]
pub struct Override {
    pub id: String,
    pub text: String,
    binding: Binding,
}

impl Domains {
    pub fn built_in() -> Self {
        let bindings = PACKS.map(|pack| Binding::parse(pack).expect("the packs are tested"));
        Self { bindings: bindings.into(), waiting: Vec::new(), problems: Vec::new() }
    }

    /// Worktrees use those of the main checkout, as they do its ledger.
    pub fn load(project: &Project, trust: Approvals<'_>) -> Self {
        let mut domains = Self::built_in();
        let files = project.records().yaml_files(layout::DOMAINS);
        for file in files.map_err(|error| domains.problems.push(error)).unwrap_or_default() {
            if let Err(error) = domains.add(project, trust, &file) {
                domains.problems.push(error.context(format!("{}/{file}", layout::AI_DIR)));
            }
        }
        domains
    }

    pub fn all(&self) -> &[Binding] {
        &self.bindings
    }

    pub fn get(&self, id: &str) -> Result<&Binding> {
        self.bindings.iter().find(|binding| binding.id == id).with_context(|| {
            let known: Vec<_> = self.bindings.iter().map(|binding| &*binding.id).collect();
            let hint = if self.problems.is_empty() {
                ""
            } else {
                "; `ai-task domain check` shows a file that was refused"
            };
            format!("there is no domain `{id}`, only {}{hint}", known.join(", "))
        })
    }

    /// The binding that `task` works under. A domain that has none is an error.
    pub fn of(&self, ledger: &Ledger, task: &Task) -> Result<Option<&Binding>> {
        ledger.domain_of(task).map(|id| self.get(id)).transpose()
    }

    /// Whether its title, body and output are PRIVATE. Work in an unknown domain is.
    pub fn is_private(&self, ledger: &Ledger, task: &Task) -> bool {
        [task].into_iter().chain(ledger.story_of(task)).any(|it| it.has_label(Label::Private))
            || self.of(ledger, task).map_or(true, |binding| binding.is_some_and(|it| it.private))
    }

    /// The rungs' commands, with those of the overrides that wait, so that one approval does for both.
    pub fn checks(&self) -> impl Iterator<Item = &str> {
        let bindings = self.bindings.iter().chain(self.waiting.iter().map(|it| &it.binding));
        bindings
            .flat_map(|it| &it.verify.rungs)
            .filter_map(|rung| rung.check.as_deref())
            .map(str::trim)
    }

    fn add(&mut self, project: &Project, trust: Approvals<'_>, file: &str) -> Result<()> {
        let text = project.records().read_text(file)?.unwrap_or_default();
        let binding = Binding::parse(&text)?;
        let id = binding.id.clone();
        ensure!(
            Path::new(file).file_stem() == Some(id.as_ref()),
            "id: the file for `{id}` must be named {id}.yaml"
        );
        match self.bindings.iter_mut().find(|known| known.id == id) {
            None => self.bindings.push(binding),
            Some(known) if trust.covers(TRUST_SUBJECT, &text)? => *known = binding,
            Some(_) => self.waiting.push(Override { id, text, binding }),
        }
        Ok(())
    }
}

impl Override {
    pub fn approve(&self, trust: Approvals<'_>) -> Result<()> {
        trust.grant(TRUST_SUBJECT, &self.text)
    }
}
