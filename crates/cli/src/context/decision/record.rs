//! The subcommands that record decisions, and turn the feature on and off.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use runecho_decision::{Added, Change, Extraction};
use runecho_privacy::printable;
use runecho_workspace::layout;
use serde_json::{Value, json};

use super::args::{DraftFlags, Extract, Kind};
use super::{Invocation, read_input};
use crate::terminal::{self, note, warn};

impl Invocation<'_> {
    pub(super) fn init(self) -> Result<()> {
        let (env, project) = (self.workspace.env(), self.workspace.project());
        runecho_decision::enable(project)?;
        let folder = project.ai_dir().path(layout::DECISIONS).display().to_string();
        self.report(
            &json!({"folder": folder}),
            &format!("Decisions are kept in {folder}. Commit that folder."),
        )?;
        if !runecho_decision::is_consent_missing(self.workspace)? {
            return Ok(());
        }
        if env.is_person() {
            runecho_decision::give_consent(self.workspace)?;
            note(
                "From now on, a model reads each session's commits in the background, with your key.",
            );
        } else {
            note(
                "The agent reads new commits. To have a model do it with your key, run `ai-governor trust` in your own terminal.",
            );
        }
        Ok(())
    }

    pub(super) fn purge(self) -> Result<()> {
        let (env, project) = (self.workspace.env(), self.workspace.project());
        terminal::require_person(env, "ai-context decision init --purge")?;
        let folder = project.ai_dir().path(layout::DECISIONS).display().to_string();
        terminal::confirm(&format!("Delete {folder} and every decision in it?"))
            .context("nothing was deleted")?;
        runecho_decision::purge(project)?;
        if runecho_decision::is_enabled(project) {
            note(
                "`.echodev/` is another tool's, so it stays, and its decisions are still recalled.",
            );
        }
        self.report(&json!({"deleted": folder}), "Deleted.")
    }

    pub(super) fn add(self, flags: &DraftFlags, reference: &str) -> Result<()> {
        let drafts = if flags.decision.is_some() {
            let mut draft = flags.clone();
            let (cwd, root) = (&self.workspace.env().cwd, self.workspace.project().root());
            // A person names files from where they stand, unless only the root has them.
            for path in &mut draft.affected_files {
                let (here, is_in_root) = (cwd.join(&path), root.join(&path).exists());
                if cwd.starts_with(root) && (here.exists() || !is_in_root) {
                    *path = here.canonicalize().unwrap_or(here).display().to_string();
                }
            }
            serde_json::to_string(&[draft])?
        } else {
            read_input(None, "--problem, --decision and --file, or a JSON array of drafts")?
        };
        self.report_added(
            &runecho_decision::add(self.workspace.project(), &drafts, reference)?,
            json!({}),
        )
    }

    pub(super) fn extract(self, args: &Extract) -> Result<()> {
        let settings = self.workspace.settings();
        let backend = args.llm.map_or(settings.decisions.llm, Into::into);
        match runecho_decision::extract(self.workspace, &self.change(args)?, backend, args.force)? {
            Extraction::AlreadyFinished => Ok(()),
            Extraction::DryRun(change) => {
                note("This is a dry run. A model would be given:");
                let text = change.lines().map(printable).collect::<Vec<_>>().join("\n");
                self.report(&json!({"outcome": "dry_run", "change": change}), &text)
            }
            Extraction::Requested { reference, path } => {
                runecho_decision::announce_request(
                    self.workspace,
                    &reference,
                    self.workspace.session(),
                )?;
                let path = path.display().to_string();
                self.report(
                    &json!({"outcome": "requested", "ref": reference, "request": path}),
                    &format!("The request is in {path}.\nThe agent answers it with `ai-context decision add --stdin --ref {reference}`."),
                )
            }
            Extraction::Answered { added, cost_usd } => {
                self.report_added(&added, json!({"outcome": "answered", "cost_usd": cost_usd}))
            }
        }
    }

    fn change(self, args: &Extract) -> Result<Change> {
        let (project, given) = (self.workspace.project(), args.reference.as_deref());
        ensure!(
            given.is_none_or(|it| !it.starts_with('-')),
            "REF cannot start with `-`; leave it out to read a diff or text from stdin"
        );
        match args.kind {
            Kind::Commit => Change::commit(project, given.unwrap_or("HEAD")),
            Kind::Pr => {
                Change::pull_request(project, given.context("give the pull request's number")?)
            }
            Kind::Diff => {
                let file = given.map(Path::new);
                let label = file
                    .and_then(Path::file_name)
                    .map_or("stdin".into(), |it| it.to_string_lossy());
                Change::diff(&label, read_input(file, "a unified diff")?)
            }
            Kind::Manual => Change::text(
                given.map_or_else(|| read_input(None, "the text"), |it| Ok(it.to_owned()))?,
            ),
        }
    }

    fn report_added(
        self,
        Added { decisions, duplicates }: &Added,
        mut fields: Value,
    ) -> Result<()> {
        for it in decisions.iter().filter(|it| it.affected_files.is_empty()) {
            warn(format_args!("{} has no `affected_files`, so no edit recalls it", it.id));
        }
        (fields["added"], fields["duplicates"]) = (json!(decisions), json!(duplicates));
        let lines = decisions.iter().map(|it| format!("Added {}", it.id));
        let lines: Vec<_> =
            lines.chain(duplicates.iter().map(|id| format!("Already recorded as {id}"))).collect();
        self.report(
            &fields,
            &if lines.is_empty() { "Nothing was added.".to_owned() } else { lines.join("\n") },
        )
    }
}
