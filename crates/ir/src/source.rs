//! One source file on disk, and the reasons for leaving one out.

use std::borrow::Cow;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use runecho_exec::platform::MetadataExt;
use runecho_workspace::{digest, text};
use serde::{Deserialize, Serialize};

use crate::Language;

/// Code whose lines are longer than this on average was not written by hand.
const MINIFIED_LINE_BYTES: usize = 500;
const SNIFFED_BYTES: usize = 8192;

#[derive(Debug, Clone)]
pub struct SourceFile {
    /// The file's path, relative to the root, with forward slashes and in Unicode NFC.
    pub path: String,
    pub(crate) location: PathBuf,
    pub(crate) language: Language,
    pub(crate) stamp: Stamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SkipReason {
    DependencyFolder,
    NestedWorktree,
    Binary,
    Minified,
    Huge,
    Unreadable,
}

impl SkipReason {
    pub fn noun(self) -> &'static str {
        match self {
            Self::DependencyFolder => "dependency or build folder",
            Self::NestedWorktree => "nested worktree",
            Self::Binary => "binary file",
            Self::Minified => "minified file",
            Self::Huge => "huge file",
            Self::Unreadable => "unreadable file",
        }
    }
}

/// A source file's bytes, known to be worth parsing.
pub(crate) struct Contents(Vec<u8>);

impl SourceFile {
    /// Returns the file's folder, which is empty at the root.
    pub(crate) fn folder(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    pub(crate) fn path_without_extension(&self) -> &str {
        self.path.rsplit_once('.').map_or(&self.path, |(path, _)| path)
    }

    /// The name by which other code knows it. A file such as `mod.rs` has its folder's.
    pub(crate) fn module_name(&self) -> &str {
        let mut names = self.path_without_extension().rsplit('/');
        names.find(|name| !matches!(*name, "__init__" | "mod" | "index")).unwrap_or_default()
    }

    pub(crate) fn read(&self) -> Result<Contents, SkipReason> {
        Contents::read(&self.path, &self.location)
    }
}

/// The text of a file that need not be on disk, unless the index would leave it out.
pub fn source_text(path: &str, bytes: Vec<u8>) -> Option<Vec<u8>> {
    Some(Contents::checked(path, bytes).ok()?.text().into_owned())
}

impl Contents {
    /// Reads the file at `location`, whose path from the root is `path`.
    pub(crate) fn read(path: &str, location: &Path) -> Result<Self, SkipReason> {
        Self::checked(path, std::fs::read(location).or(Err(SkipReason::Unreadable))?)
    }

    fn checked(path: &str, bytes: Vec<u8>) -> Result<Self, SkipReason> {
        let contents = Self(bytes);
        let text = contents.text();
        if memchr::memchr(0, &text[..text.len().min(SNIFFED_BYTES)]).is_some() {
            return Err(SkipReason::Binary);
        }
        let lines = memchr::memchr_iter(b'\n', &text).count() + 1;
        // A short file may well be a single long line.
        if path.contains(".min.") || text.len() > lines.max(4) * MINIFIED_LINE_BYTES {
            return Err(SkipReason::Minified);
        }
        Ok(contents)
    }

    pub(crate) fn hash(&self) -> String {
        digest::hex(&self.0)
    }

    pub(crate) fn text(&self) -> Cow<'_, [u8]> {
        text::to_utf8(&self.0)
    }
}

/// What the file system says about a file. While it holds, the file need not be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub(crate) size: u64,
    inode: u64,
    modified: (i64, i64),
    /// The time at which the file's status changed. Unlike the modification time, this cannot be set back.
    changed: (i64, i64),
}

impl Stamp {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self {
            size: metadata.len(),
            inode: metadata.ino(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// Whether any write after `time` is sure to change this stamp. A second write within one tick
    /// of the file system's clock would not.
    pub(crate) fn is_settled_by(self, time: SystemTime) -> bool {
        let (seconds, nanoseconds) = self.changed;
        let tick = Duration::from_millis(if nanoseconds == 0 { 2000 } else { 10 });
        let changed = Duration::from_secs(seconds.unsigned_abs())
            + Duration::from_nanos(nanoseconds.unsigned_abs());
        time.duration_since(UNIX_EPOCH).is_ok_and(|time| changed + tick < time)
    }
}
