//! Reading and writing `.ai/tasks.json`.

use anyhow::{Context, Result, ensure};
use runecho_workspace::file::MAX_TEXT_BYTES;
use runecho_workspace::{AiDir, Durability, Project, digest, keys, layout};

use super::conflict::{self, Conflict};
use super::merge::{MergeReport, merge};
use crate::numbering::{FileVersion, Numbering};
use crate::{Ledger, Task};

const KEYS: [&str; 4] = ["updated", "last_id", "tasks", "contracts"];
const SCHEMA: &keys::Schema<'_> =
    &[("", &KEYS), ("tasks/*", &crate::task::KEYS), ("tasks/*/item", &crate::item::KEYS)];

impl Ledger {
    /// Reads the ledger, with both sides of a conflict merged and every number distinct.
    ///
    /// The file is left as it is. What the user should hear of waits for [`crate::take_news`].
    pub fn read(project: &Project) -> Result<Self> {
        let version = FileVersion::of_ledger(project);
        let ledger = Self::load(project)?;
        if ledger.report.conflict.is_some() || ledger.tasks.iter().any(Task::was_renumbered) {
            Numbering::catch_up(project, &ledger, version);
        }
        Ok(ledger)
    }

    /// Applies `change` to the ledger as it is now, and saves it only if that worked and changed it.
    pub fn update<T>(project: &Project, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let records = project.records();
        let _lock = records.lock(layout::TASKS)?;
        // This is asked before reading, since another process may restore the ledger meanwhile.
        let restored = records.ensure_ledger_is_restored();
        let mut ledger = Self::read(project)?;
        // Records are not committed, so an id that another branch's ledger has used is taken too.
        let used =
            records.read_text(layout::LAST_TASK_ID).ok().flatten().and_then(|id| id.parse().ok());
        let used = used.unwrap_or(0);
        ledger.last_id = ledger.highest_id().max(used);
        let value = change(&mut ledger)?;
        if !ledger.is_changed {
            return Ok(value);
        }
        restored?;
        ledger.updated = runecho_workspace::now().to_string();
        let text = serde_json::to_string_pretty(&ledger)? + "\n";
        ensure!(
            text.len() as u64 <= MAX_TEXT_BYTES,
            "{} would be over {} MiB, so nothing was changed; remove finished tasks",
            records.path(layout::TASKS).display(),
            MAX_TEXT_BYTES >> 20
        );
        records.write(layout::TASKS, Durability::Synced, text.as_bytes())?;
        // The change is stored. A caller who heard of a later failure would make it again.
        Numbering::note_saved(project, &ledger);
        if ledger.last_id > used {
            let last_id = ledger.last_id.to_string();
            let _ =
                records.write(layout::LAST_TASK_ID, Durability::Rebuildable, last_id.as_bytes());
        }
        Ok(value)
    }

    /// Saves the ledger if reading it took a merge or a renumbering.
    pub fn save_if_merged(project: &Project) -> Result<()> {
        let is_merged = |MergeReport { conflict, renumbered, .. }: &MergeReport| {
            conflict.is_some() || !renumbered.is_empty()
        };
        if !is_merged(&Self::read(project)?.report) {
            return Ok(());
        }
        Self::update(project, |ledger| {
            ledger.is_changed = is_merged(&ledger.report);
            Ok(())
        })
    }

    /// Reads the ledger without taking note of anything.
    pub(crate) fn load(project: &Project) -> Result<Self> {
        let records = project.records();
        let text = records.read_text(layout::TASKS)?.unwrap_or_default();
        let mut ledger = Self::from_text(&text, Some(records)).with_context(|| {
            format!(
                "{} is damaged and was left alone; correct it or restore it from git",
                records.path(layout::TASKS).display()
            )
        })?;
        ledger.mark_files_of_former_holders();
        Ok(ledger)
    }

    /// The ledger as it was before git's last pull, merge or rebase, if git can tell.
    pub(crate) fn before_last_pull(project: &Project) -> Option<Self> {
        let text = conflict::ledger_at(&project.records().path(""), "ORIG_HEAD")?;
        Self::from_text(&text, None).ok()
    }

    /// The ledger that `text` holds. With the `records` that it is from, git is asked about a conflict.
    pub fn from_text(text: &str, records: Option<&AiDir>) -> Result<Self> {
        let mut ledger = Self::with_sides_merged(text, records)?;
        let has_markers = ledger.report.conflict.is_some();
        ledger.separate_duplicates()?;
        if let Some(records) = records
            && !has_markers
            && !ledger.report.renumbered.is_empty()
            && let Some(sides) = Conflict::behind_clean_merge(records, text)
        {
            return Self::from_sides(&sides, Some(records));
        }
        Ok(ledger)
    }

    fn with_sides_merged(text: &str, records: Option<&AiDir>) -> Result<Self> {
        let error = match Self::parse(text) {
            Ok(ledger) => return Ok(ledger),
            Err(error) => error,
        };
        let conflict = match records {
            Some(records) => Conflict::in_file(records, text)?,
            None => Conflict::in_text(text)?,
        };
        let Some(conflict) = conflict else { return Err(error) };
        let mut ledger = Self::from_sides(&conflict, records)?;
        ledger.report.conflict = Some(digest::fingerprint(text));
        Ok(ledger)
    }

    fn from_sides(conflict: &Conflict, records: Option<&AiDir>) -> Result<Self> {
        let side = |text| {
            Self::with_sides_merged(text, None)
                .context("one side of its merge conflict cannot be read")
        };
        let (published, local) = conflict.published_and_local();
        // The sides can be merged without a base, so one that is damaged does not stop that.
        let mut base = conflict.base.as_deref().and_then(|text| Self::from_text(text, None).ok());
        let (mut published, mut local) = (side(published)?, side(local)?);
        let strays =
            [published.remove_strays_from(&local), local.remove_strays_from(&published)].concat();
        // A base that was put together from the file has the strays too, which would pass for removed.
        // With `zdiff3` it also has what two new tasks share, which looks like a task without a title.
        if let Some(base) = &mut base {
            base.tasks.retain(|task| !task.title.is_empty() && !strays.contains(&task.uid()));
            base.places.take();
        }
        published.separate_duplicates()?;
        local.separate_duplicates()?;
        let mut ledger = merge(base.as_ref(), &published, &local)?;
        ledger.report.is_from_this_clone = conflict.is_from_this_clone;
        if let Some(records) = records
            && !ledger.report.renumbered.is_empty()
        {
            let files = conflict.local_files(records);
            for task in ledger.tasks.iter_mut().filter(|task| task.was_renumbered()) {
                if ledger.report.renumbered.contains(&task.uid) {
                    task.keep_files_of_last_number(&files);
                }
            }
        }
        Ok(ledger)
    }

    fn parse(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let ledger: Self = serde_json::from_str(text)?;
        if keys::first_respelt(&ledger.unknown, &KEYS).is_none()
            && !ledger.tasks.iter().any(Task::has_respelt_key)
        {
            return Ok(ledger);
        }
        let mut document = serde_json::from_str(text)?;
        keys::respell(&mut document, SCHEMA);
        // A value of another type shows that the key is somebody's own.
        Ok(serde_json::from_value(document).unwrap_or(ledger))
    }

    /// Tells each task which files under its number belong to a task that had the number before.
    fn mark_files_of_former_holders(&mut self) {
        let former = self.tasks.iter().flat_map(|task| &task.formerly);
        let former: Vec<_> = former.filter(|it| !it.files.is_empty()).cloned().collect();
        for number in former {
            if let Ok(at) = self.position(&number.id) {
                self.tasks[at].files_of_others.extend(number.files);
            }
        }
    }
}
