//! One run over a list of docs: reads each, has it revised, and writes what changed.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_exec::git::{self, Untracked};
use runecho_workspace::{Workspace, layout};
use similar::TextDiff;

use crate::changes::Changes;
use crate::coverage::Coverage;
use crate::doc_file::DocFile;
use crate::facts::Facts;
use crate::memory::{DocMemory, Memory};
use crate::outline::{Outline, short_hash};
use crate::page::{Basis, Page};
use crate::project_files::ProjectFiles;
use crate::purpose::Purpose;
use crate::reference;
use crate::sections::Revision;
use crate::writer::Writer;
use crate::{DocReport, Report, Status};

#[derive(Debug, Clone, Copy, Default)]
pub struct Options<'a> {
    /// What has changed, if the caller knows.
    pub ir_diff: &'a str,
    pub is_dry_run: bool,
    pub is_forced: bool,
    pub is_unattended: bool,
}

pub(crate) struct Run<'a> {
    workspace: &'a Workspace,
    pub(crate) options: Options<'a>,
    pub(crate) outline: &'a Outline,
    pub(crate) facts: &'a Facts<'a>,
    pub(crate) basis: Basis,
    pub(crate) writer: Option<Writer<'a>>,
    /// Whether a doc that people wrote gets its first section even if nothing has changed.
    pub(crate) marks_every_doc: bool,
    memory: Memory,
}

/// Writes or updates each of `docs`. A doc that fails does not stop the next.
pub fn update_docs(workspace: &Workspace, docs: &[String], options: Options<'_>) -> Result<Report> {
    let (project, settings) = (workspace.project(), workspace.settings());
    let _lock =
        (!options.is_dry_run).then(|| project.ai_dir().lock(layout::DOCUMENT)).transpose()?;
    let outline = &Outline::survey(workspace)?;
    let files = &ProjectFiles::new(workspace, &outline.code)?;
    let facts = &Facts::gather(files, outline);
    let is_told = !Changes::told(options.ir_diff).is_empty();
    let writer = Writer::new(workspace, outline, files, facts, docs, !options.is_forced);
    // A doc for which there is nothing to say would be missing in every run.
    let has_content = |doc: &String| match Purpose::of(doc) {
        Purpose::Changelog => true,
        _ if writer.is_some() => true,
        purpose => !reference::section(purpose, outline, facts, &Coverage::of("")).is_empty(),
    };
    let is_missing = |doc: &String| {
        DocFile::read(workspace, doc).is_ok_and(|it| it.bytes.is_none() && it.twin().is_none())
            && has_content(doc)
    };
    let marks_every_doc = options.is_forced || docs.iter().any(is_missing);
    let mut run = Run {
        workspace,
        options,
        outline,
        facts,
        basis: Basis {
            structure: outline.hash.clone(),
            diff: is_told.then(|| short_hash(options.ir_diff)),
        },
        writer,
        marks_every_doc,
        memory: Memory::read(project),
    };

    let mut seen = BTreeSet::new();
    let distinct = docs.iter().filter(|doc| seen.insert(Path::new(".").join(doc)));
    let report = |doc: &String| {
        let failure = |error| DocReport::left_alone(doc, Status::Failed, format!("{error:#}"));
        run.update(doc).unwrap_or_else(failure)
    };
    Ok(Report {
        docs: distinct.map(report).collect(),
        dry_run: options.is_dry_run,
        structure: outline.hash.clone(),
        model: run.writer.is_some().then(|| settings.api.model.clone()),
        cost_usd: run.spent_usd(),
        warnings: files.warnings(),
    })
}

impl Run<'_> {
    /// Whether a section that was written from `known` is behind.
    pub(crate) fn is_news_to(&self, known: &Basis) -> bool {
        known.structure != self.basis.structure
            || self.basis.diff.is_some() && self.basis.diff != known.diff
    }

    /// Returns the changes to describe: the caller's, else those since `known` if this work tree saw that,
    /// else the session's.
    pub(crate) fn changes_since(&self, known: Option<&Basis>) -> Result<Changes> {
        match known.map(|it| (&it.structure, self.memory.structures.get(&it.structure))) {
            _ if self.basis.diff.is_some() => Ok(Changes::told(self.options.ir_diff)),
            Some((hash, _)) if *hash == self.outline.hash => Ok(Changes::default()),
            Some((_, Some(before))) => Ok(Changes::between(before, &self.outline.names())),
            _ => Changes::of_session(self.workspace, self.outline),
        }
    }

    fn update(&mut self, listed: &str) -> Result<DocReport> {
        let project = self.workspace.project();
        let file = DocFile::read(self.workspace, listed)?;
        let mut memory = self.memory.docs.get(&file.path).cloned().unwrap_or_default();
        if let Some(why) = self.obstacle(&file, &memory)? {
            return Ok(DocReport::left_alone(&file.path, Status::Skipped, why));
        }
        let report = self.rewrite(&file, &mut memory);
        if !self.options.is_dry_run {
            self.memory.update(project, self.outline, &file.path, memory)?;
        }
        report
    }

    /// Changes `memory` only by what came to pass.
    fn rewrite(&self, file: &DocFile, memory: &mut DocMemory) -> Result<DocReport> {
        let (path, old) = (&*file.path, file.text()?);
        let title = || format!("# {}\n", Purpose::of(path).title(path));
        let mut revision = Revision {
            run: self,
            path,
            is_new: old.is_none(),
            page: Page::parse(old.clone().unwrap_or_else(title))?,
            memory: memory.clone(),
            notes: Vec::new(),
            is_held_back: false,
        };
        let before_usd = self.spent_usd();
        revision.revise().inspect_err(|_| {
            if self.spent_usd() > before_usd {
                memory.rejected = Some(self.basis.clone());
            }
        })?;

        let Revision { page, notes, .. } = revision;
        let status = match &old {
            Some(old) if *old != page.text => Status::Updated,
            None if page.is_marked() => Status::Created,
            _ if revision.is_held_back => Status::Skipped,
            _ => Status::Unchanged,
        };
        let changes = matches!(status, Status::Created | Status::Updated);
        if changes && !self.options.is_dry_run {
            let bytes = file.encode(&page.text);
            file.replace(self.workspace, &bytes)?;
            revision.memory.note_write(&bytes);
        }
        *memory = revision.memory;
        let diff = changes.then(|| unified_diff(path, old.as_deref(), &page.text));
        Ok(DocReport { path: path.to_owned(), status, notes, diff })
    }

    fn obstacle(&self, file: &DocFile, memory: &DocMemory) -> Result<Option<String>> {
        if let Some(twin) = file.bytes.is_none().then(|| file.twin()).flatten() {
            return Ok(Some(format!("it would hide {twin}")));
        }
        let why = if self.outline.modules.is_empty() {
            "the project has no source files that can be indexed"
        } else if file.is_read_only() {
            "it is read-only"
        } else if !memory.wrote(file) && self.is_uncommitted(&file.path)? {
            "it has uncommitted edits; commit or stash them first"
        } else {
            return Ok(None);
        };
        Ok(Some(why.to_owned()))
    }

    /// Asked for each doc in its turn, since the one before may have taken a minute.
    fn is_uncommitted(&self, path: &str) -> Result<bool> {
        let project = self.workspace.project();
        if !project.is_in_git() {
            return Ok(false);
        }
        let status = git::status(project.root(), Untracked::Files, Deadline::NEVER)?;
        // A file system may ignore case.
        Ok(status.changes.iter().any(|change| change.path.eq_ignore_ascii_case(path)))
    }

    fn spent_usd(&self) -> f64 {
        self.writer.as_ref().map_or(0.0, Writer::spent_usd)
    }
}

fn unified_diff(path: &str, old: Option<&str>, new: &str) -> String {
    let from = old.map_or("/dev/null".to_owned(), |_| format!("a/{path}"));
    let diff = TextDiff::from_lines(old.unwrap_or_default(), new);
    diff.unified_diff().header(&from, &format!("b/{path}")).to_string()
}
