//! Reading and writing the loop's memory in `.ai/loop/`.

use std::collections::BTreeSet;

use anyhow::Result;
use runecho_workspace::digest::fingerprint;
use runecho_workspace::file::if_present;
use runecho_workspace::{Durability, Project, layout};
use serde::Serialize;

use crate::grammar::{
    ARCHIVE, Artifact, BACKLOG, Backlog, EVALUATOR, JOURNAL, Journal, Kind, METRICS, PLAN, Plan,
    Problem, Status,
};
use crate::pace::Marks;
use crate::run::Run;

/// Names are relative to the folder.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Folder<'a>(pub(crate) &'a Project);

/// The three files, as one run sees them.
#[derive(Debug, Default)]
pub(crate) struct Memory {
    pub(crate) plan: Plan,
    pub(crate) backlog: Backlog,
    pub(crate) journal: Journal,
    /// The files that are missing or unreadable, and so count as empty.
    pub(crate) absent: Vec<Problem>,
}

impl Memory {
    pub(crate) fn marks(&self, product: Option<String>) -> Marks {
        let tasks =
            self.backlog.tasks.iter().map(|task| (task.section, task.is_blocked, &task.text));
        let rows = self.plan.rows().iter().map(|row| (&row.surface, &row.sweep, &row.detail));
        Marks {
            product,
            tasks: fingerprint(format!("{:?}", tasks.collect::<Vec<_>>())),
            rows: fingerprint(format!("{:?}", rows.collect::<Vec<_>>())),
        }
    }

    pub(crate) fn task_ids(&self) -> BTreeSet<String> {
        self.backlog.tasks.iter().map(|task| task.id.clone()).collect()
    }
}

impl Folder<'_> {
    pub(crate) fn memory(self, run: &Run) -> Memory {
        let mut absent = Vec::new();
        let mut read = |name| {
            let text = self.read(name).map_err(|error| format!("{error:#}"));
            let text = text.and_then(|text| text.ok_or("the file is missing".to_owned()));
            text.map_err(|why| absent.push(Problem::in_file(name, why))).ok()
        };
        let plan = read(PLAN).map(|text| Plan::parse(&text)).unwrap_or_default();
        let backlog = read(BACKLOG).map(|text| Backlog::parse(&text)).unwrap_or_default();
        let mut journal = Journal::parse(&read(JOURNAL).unwrap_or_default(), &run.id);
        if run.has_rotated {
            let archived = Journal::parse(&read(ARCHIVE).unwrap_or_default(), &run.id);
            journal.entries.splice(..0, archived.entries);
        }
        Memory { plan, backlog, journal, absent }
    }

    pub(crate) fn read(self, name: &str) -> Result<Option<String>> {
        self.0.ai_dir().read_text(&below_ai_dir(name))
    }

    /// The file keeps its kind of line ends.
    pub(crate) fn write(self, name: &str, text: &str) -> Result<()> {
        let (ai_dir, name) = (self.0.ai_dir(), below_ai_dir(name));
        let old = if_present(fs_err::read(ai_dir.readable(&name)?))?.unwrap_or_default();
        let has_crlf = old.windows(2).any(|pair| pair == b"\r\n");
        let text = if has_crlf { &text.replace('\n', "\r\n") } else { text };
        ai_dir.write(&name, Durability::Synced, text.as_bytes())
    }

    pub(crate) fn edit(self, name: &str, change: impl FnOnce(&str) -> String) -> Result<()> {
        let old = self.read(name)?.unwrap_or_default();
        let new = change(&old);
        if new == old { Ok(()) } else { self.write(name, &new) }
    }

    /// Copies in a file whose folder may not exist yet.
    pub(crate) fn copy_in(self, from: &std::path::Path, name: &str) -> Result<()> {
        let to = self.0.ai_dir().readable(&below_ai_dir(name))?;
        if let Some(folder) = to.parent()
            && !to.exists()
        {
            fs_err::create_dir_all(folder)?;
            fs_err::copy(from, &to)?;
        }
        Ok(())
    }

    pub(crate) fn metadata(self, name: &str) -> Option<std::fs::Metadata> {
        self.0.ai_dir().path(&below_ai_dir(name)).symlink_metadata().ok()
    }

    pub(crate) fn size(self, name: &str) -> u64 {
        self.metadata(name).map_or(0, |file| file.len())
    }

    /// The names in the folder `name`, sorted.
    pub(crate) fn list(self, name: &str) -> Vec<String> {
        let entries =
            self.0.ai_dir().readable(&below_ai_dir(name)).ok().and_then(|it| it.read_dir().ok());
        let entries = entries.into_iter().flatten().flatten();
        let mut names: Vec<_> =
            entries.filter_map(|it| it.file_name().into_string().ok()).collect();
        names.sort();
        names
    }

    /// The highest ordinal among a run's artifacts, or 0.
    pub(crate) fn last_artifact(self, run: &Run) -> u32 {
        let names = self.list(EVALUATOR);
        names.iter().filter_map(|name| Artifact::ordinal(&run.id, name)).max().unwrap_or_default()
    }

    pub(crate) fn log_metric(self, run: &Run, record: &impl Serialize) -> Result<()> {
        // A folder is made one level at a time.
        self.0.ai_dir().writable(&below_ai_dir(METRICS))?;
        self.0.ai_dir().append(&below_ai_dir(&format!("{METRICS}/{}.jsonl", run.id)), record)
    }

    /// Adds one of RunEcho's own entries to the journal.
    pub(crate) fn note(self, run: &Run, kind: &Kind, status: Status, fields: &str) -> Result<()> {
        let heading = run.heading(kind, status);
        self.edit(JOURNAL, |text| format!("{}\n\n{heading}\n{fields}\n", text.trim_end()))
    }

    /// Moves the older entries of a long journal to the archive.
    pub(crate) fn rotate(self, run: &mut Run) -> Result<()> {
        let text = self.read(JOURNAL)?.unwrap_or_default();
        let Some((kept, moved)) = Journal::rotate(&text) else { return Ok(()) };
        // The archive comes first, so that a crash can repeat entries but not lose them.
        self.edit(ARCHIVE, |old| {
            if old.is_empty() { moved.to_owned() } else { format!("{}\n\n{moved}", old.trim_end()) }
        })?;
        self.write(JOURNAL, &kept)?;
        run.has_rotated = true;
        let fields = format!("Task: move all but the last ten entries to {ARCHIVE}");
        self.note(run, &Kind::Rotation, Status::Rotation, &fields)
    }
}

fn below_ai_dir(name: &str) -> String {
    format!("{}/{name}", layout::LOOP)
}
