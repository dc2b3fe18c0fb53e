//! The cache beside `ir.json` that makes indexing incremental.
//!
//! It holds each file's stamp and the place of its entry in `ir.json`. So an unchanged file is not
//! read, its entry is copied without being parsed, and `ir.json` itself stays free of anything
//! that differs between machines. A manifest that does not match is ignored and rebuilt.

use std::ops::Range;

use anyhow::Result;
use fs_err::File;
use runecho_exec::platform::FileExt;
use runecho_workspace::{AiDir, Durability, digest, layout};
use serde::{Deserialize, Serialize};

use crate::source::{SkipReason, SourceFile, Stamp};

/// Raise the number whenever the same source would give another entry.
pub(crate) const EXTRACTOR: &str = concat!(env!("CARGO_PKG_VERSION"), "/2");

#[derive(Debug, Serialize, Deserialize)]
struct Manifest {
    extractor: String,
    index_stamp: Stamp,
    /// The files' records, in the order of their paths.
    records: Vec<Record>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) path: String,
    /// The file's stamp. There is none if the file was written so recently that its stamp proves nothing.
    pub(crate) stamp: Option<Stamp>,
    pub(crate) outcome: Result<Indexed, SkipReason>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Indexed {
    pub(crate) hash: String,
    pub(crate) has_errors: bool,
    /// The bytes of `ir.json` that hold the entry.
    pub(crate) span: Range<u64>,
}

/// `ir.json`, open, with a manifest that is known to describe it.
#[derive(Debug)]
pub(crate) struct StoredIndex {
    index: File,
    pub(crate) records: Vec<Record>,
}

impl StoredIndex {
    pub(crate) fn open(ai_dir: &AiDir) -> Option<Self> {
        let index = File::open(ai_dir.readable(layout::INDEX).ok()?).ok()?;
        let bytes = fs_err::read(ai_dir.readable(&name()).ok()?).ok()?;
        let manifest: Manifest = postcard::from_bytes(&bytes).ok()?;
        let stamp = Stamp::of(&index.metadata().ok()?);
        let mut entries = manifest.records.iter().filter_map(|record| record.outcome.as_ref().ok());
        let is_sound = entries.all(|entry| !entry.span.is_empty() && entry.span.end <= stamp.size);
        if manifest.extractor == EXTRACTOR && manifest.index_stamp == stamp && is_sound {
            Some(Self { index, records: manifest.records })
        } else {
            None
        }
    }

    /// Whether `files` are just those that were indexed, and none has changed.
    pub(crate) fn describes(&self, files: &[SourceFile]) -> bool {
        let recorded = self.records.iter().map(|record| (record.stamp, &record.path));
        recorded.eq(files.iter().map(|file| (Some(file.stamp), &file.path)))
    }

    pub(crate) fn record(&self, path: &str) -> Option<&Record> {
        let at = self.records.binary_search_by(|record| record.path.as_str().cmp(path)).ok()?;
        Some(&self.records[at])
    }

    /// The outcome for `file`, if its stamp shows that it has not changed.
    pub(crate) fn unchanged(&self, file: &SourceFile) -> Option<&Result<Indexed, SkipReason>> {
        let record = self.record(&file.path).filter(|record| record.stamp == Some(file.stamp))?;
        Some(&record.outcome)
    }

    pub(crate) fn entry_json(&self, indexed: &Indexed) -> std::io::Result<Vec<u8>> {
        let length = usize::try_from(indexed.span.end - indexed.span.start).unwrap_or(0);
        let mut json = vec![0; length];
        self.index.file().read_exact_at(&mut json, indexed.span.start)?;
        Ok(json)
    }
}

/// Saves the manifest of the `ir.json` that is now in place.
pub(crate) fn save(ai_dir: &AiDir, records: Vec<Record>) -> Result<()> {
    let index_stamp = Stamp::of(&fs_err::metadata(ai_dir.readable(layout::INDEX)?)?);
    let manifest = Manifest { extractor: EXTRACTOR.to_owned(), index_stamp, records };
    ai_dir.write(&name(), Durability::Rebuildable, &postcard::to_allocvec(&manifest)?)
}

/// The hash of a whole tree, from each file's path and hash in the order of the paths.
pub fn root_hash<'a>(files: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let lines: String = files.flat_map(|(path, hash)| [path, ":", hash, "\n"]).collect();
    digest::hex(lines.strip_suffix('\n').unwrap_or_default())
}

pub(crate) fn name() -> String {
    format!("{}/ir-manifest", layout::SCRATCH)
}
