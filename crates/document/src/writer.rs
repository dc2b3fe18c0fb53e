//! Has the model write a section, and accepts only a whole reply whose names exist.

use std::cell::OnceCell;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use runecho_check::claims::{Background, Checker, Mismatch, Symbols};
use runecho_exec::Deadline;
use runecho_model::{Client, Request};
use runecho_privacy::redact;
use runecho_workspace::Workspace;
use runecho_workspace::cache::{Cache, Key};
use runecho_workspace::state::SessionFile;

use crate::facts::Facts;
use crate::outline::Outline;
use crate::page::{self, is_marker};
use crate::project_files::ProjectFiles;
use crate::prompt::{Assignment, UNCHANGED, describe_project};
use crate::purpose::Purpose;
use crate::{inline, reference};

const TIMEOUT: Duration = Duration::from_secs(90);
const KEY_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_TOKENS: u32 = 4000;
/// Long enough to read a dry run's diff, and then get what it showed.
const CACHE_TIME: Duration = Duration::from_hours(24);

/// Builds nothing until the first section is asked for.
pub(crate) struct Writer<'a> {
    workspace: &'a Workspace,
    outline: &'a Outline,
    files: &'a ProjectFiles<'a>,
    facts: &'a Facts<'a>,
    /// The listed docs may name each other before they exist.
    docs: String,
    may_reuse: bool,
    tools: OnceCell<Tools<'a>>,
}

struct Tools<'a> {
    client: Client<'a>,
    checker: Checker,
    project: String,
    /// The facts that the model is told, and so may repeat.
    stated: String,
}

/// Returns what updating the docs has cost on behalf of the workspace's session.
pub fn cost_usd(workspace: &Workspace) -> Result<f64> {
    Ok(workspace.session_file(SessionFile::DocumentingCost).read()?.unwrap_or(0.0))
}

impl<'a> Writer<'a> {
    /// Returns a writer, if there is a key.
    pub(crate) fn new(
        workspace: &'a Workspace,
        outline: &'a Outline,
        files: &'a ProjectFiles<'a>,
        facts: &'a Facts<'a>,
        docs: &[String],
        may_reuse: bool,
    ) -> Option<Self> {
        let writer = Self {
            workspace,
            outline,
            files,
            facts,
            docs: docs.join("\n"),
            may_reuse,
            tools: OnceCell::new(),
        };
        if workspace.api().has_key() { Some(writer) } else { None }
    }

    pub(crate) fn spent_usd(&self) -> f64 {
        self.tools.get().map_or(0.0, |tools| tools.client.spent_usd())
    }

    /// The section's text. For a changelog that is the new entry, which may be empty.
    pub(crate) fn write(&self, assignment: Assignment<'_>) -> Result<String> {
        let settings = self.workspace.settings();
        let prompt = &assignment.prompt(&self.tools()?.project);
        let key = Key {
            ir_hash: &self.outline.hash,
            prompt,
            model: &settings.api.model,
            task_id: "",
            other_inputs: &assignment.instructions(),
        };
        let cache = if settings.cache.enabled { Some(Cache(self.workspace.state())) } else { None };
        if self.may_reuse
            && let Some(text) = cache.and_then(|it| it.get(key, CACHE_TIME))
        {
            return Ok(text);
        }

        let mut text = self.ask(assignment, prompt)?;
        if let Some(wrong) = self.wrong_names(assignment, &text)? {
            let correction = format!(
                "{prompt}<draft>\n{text}\n</draft>\n<names_that_do_not_exist>\n{wrong}\n\
                 </names_that_do_not_exist>\nWrite the section again, without those names."
            );
            text = self.ask(assignment, &correction)?;
            let wrong = self.wrong_names(assignment, &text)?.unwrap_or_default();
            ensure!(wrong.is_empty(), "the model twice named what the code does not have: {wrong}");
        }
        if let Some(cache) = cache {
            cache.put(key, &text);
        }
        Ok(text)
    }

    fn ask(&self, assignment: Assignment<'_>, prompt: &str) -> Result<String> {
        let (client, system) = (&self.tools()?.client, &assignment.instructions());
        let before_usd = client.spent_usd();
        let reply =
            client.complete(Request { system, prompt, max_tokens: MAX_TOKENS, timeout: TIMEOUT });
        self.charge(client.spent_usd() - before_usd)?;

        let text = tidy(&reply?.text);
        let is_unchanged = text.trim_matches(['`', '*', '.']) == UNCHANGED;
        let text = if is_unchanged { assignment.current.to_owned() } else { text };
        let may_be_empty = is_unchanged && assignment.purpose == Purpose::Changelog;
        ensure!(may_be_empty || !text.is_empty(), "the model's reply has no text");
        ensure!(page::can_hold(&text), "the model's reply has a code block that is not closed");
        Ok(text)
    }

    fn wrong_names(&self, assignment: Assignment<'_>, text: &str) -> Result<Option<String>> {
        // Only a changelog has reason to name what is gone.
        let gone = if assignment.purpose == Purpose::Changelog { assignment.changes } else { "" };
        let background = Background::of_docs(&[&self.docs, &self.tools()?.stated, gone].join("\n"));
        let describe = |Mismatch { name, nearest, .. }: &Mismatch| match nearest {
            Some(real) => format!("{} (the nearest is `{real}`)", inline::code(name)),
            None => inline::code(name),
        };
        let found = self.tools()?.checker.check(text, &background)?.mismatches;
        Ok((!found.is_empty()).then(|| found.iter().map(describe).collect::<Vec<_>>().join(", ")))
    }

    /// Records a cost at once, so that a run which is cut off is paid for all the same.
    fn charge(&self, cost_usd: f64) -> Result<()> {
        if self.workspace.session().is_none() {
            return Ok(());
        }
        self.workspace
            .session_file(SessionFile::DocumentingCost)
            .update(|total: &mut f64| *total += cost_usd)
    }

    fn tools(&self) -> Result<&Tools<'a>> {
        if let Some(tools) = self.tools.get() {
            return Ok(tools);
        }
        let project = self.workspace.project();
        let client = self.workspace.api().connect(Deadline::after(KEY_TIMEOUT))?;
        let tools = Tools {
            client: client.context("there is no key")?,
            checker: Checker::new(project.root(), Symbols::of_files(self.outline.everything())),
            project: describe_project(self.files, self.outline, self.facts),
            stated: reference::for_prompt(self.facts),
        };
        Ok(self.tools.get_or_init(|| tools))
    }
}

/// Models put a fence around their answer and copy markers into it, however they are asked.
fn tidy(reply: &str) -> String {
    let reply = reply.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "");
    let mut lines: Vec<_> = reply.trim().lines().filter(|line| !is_marker(line)).collect();
    if let [first, inside @ .., last] = &lines[..]
        && last.starts_with("```")
        && matches!(first.strip_prefix(last), Some("markdown" | "md"))
    {
        lines = inside.to_vec();
    }
    redact(lines.join("\n").trim()).into_owned()
}
