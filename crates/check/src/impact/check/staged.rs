//! The source code as the next commit would have it, whatever the work tree holds.

use std::collections::HashMap;

use anyhow::Result;
use runecho_exec::git::staging::Staging;
use runecho_ir::{Texts, source_filter, source_text};
use runecho_workspace::config::IndexSettings;

/// Besides sources, only these tell where an import leads.
const MANIFEST_ENDINGS: [&str; 5] = [".json", ".toml", "go.mod", "setup.cfg", "setup.py"];

pub(super) struct StagedCode<'a> {
    staging: Staging<'a>,
    is_source: Box<dyn Fn(&str) -> bool + 'a>,
    max_bytes: u64,
}

/// A file that is new or gone has an empty text on that side.
pub(super) struct ChangedFile {
    pub(super) path: String,
    pub(super) before: Vec<u8>,
    pub(super) after: Vec<u8>,
}

impl<'a> StagedCode<'a> {
    pub(super) fn new(staging: Staging<'a>, settings: &'a IndexSettings) -> Result<Self> {
        let is_source = Box::new(source_filter(staging.dir, settings)?);
        Ok(Self { staging, is_source, max_bytes: settings.max_file_kb.saturating_mul(1024) })
    }

    /// Returns the staged changes, without the files that the index would leave out before the change or
    /// after it.
    pub(super) fn changes(&self) -> Result<Vec<ChangedFile>> {
        let mut changes = self.staging.changes()?;
        changes.retain(|change| (self.is_source)(&change.path));
        let ids = changes.iter().flat_map(|it| [&it.before, &it.after]).flatten();
        let blobs = self.staging.blobs(ids.map(String::as_str), self.max_bytes)?;
        let changed = changes.iter().filter_map(|change| {
            let text = |id: &Option<String>| match id {
                Some(id) => source_text(&change.path, blobs.get(id)?.clone()),
                None => Some(Vec::new()),
            };
            Some(ChangedFile {
                path: change.path.clone(),
                before: text(&change.before)?,
                after: text(&change.after)?,
            })
        });
        Ok(changed.collect())
    }

    /// Files are read from disk where git knows them to be the same there, which is faster.
    pub(super) fn with_texts<T>(&self, search: impl FnOnce(&Texts<'_>) -> T) -> Result<T> {
        let mut files = self.staging.files()?;
        files.retain(|file| {
            (self.is_source)(&file.path)
                || MANIFEST_ENDINGS.iter().any(|it| file.path.ends_with(it))
        });
        let differing = files.iter().filter(|file| !file.is_same_on_disk);
        let blobs = self.staging.blobs(differing.map(|file| &*file.id), self.max_bytes)?;
        let by_path: HashMap<_, _> = files.iter().map(|file| (&*file.path, file)).collect();
        let (root, max_bytes) = (self.staging.dir, self.max_bytes);
        let read = |path: &str| {
            let (file, location) = (by_path.get(path)?, root.join(path));
            let bytes = if file.is_same_on_disk {
                location.metadata().ok().filter(|it| it.len() <= max_bytes)?;
                fs_err::read(location).ok()?
            } else {
                blobs.get(&file.id)?.clone()
            };
            source_text(path, bytes)
        };
        let paths =
            files.iter().map(|file| &*file.path).filter(|path| (self.is_source)(path)).collect();
        Ok(search(&Texts { root, paths, read: Box::new(read) }))
    }
}
