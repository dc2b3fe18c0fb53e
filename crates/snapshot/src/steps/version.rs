//! The state of one path at one moment, and a change between two such states.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::objects::ObjectId;

/// The largest file that is saved.
pub(super) const MAX_FILE_BYTES: u64 = 32 << 20;

/// What is at a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    /// The permission bits.
    pub(super) mode: u32,
    pub(super) content: Content,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Content {
    File(ObjectId),
    /// A symbolic link. The object holds its target.
    Link(ObjectId),
    Folder,
    /// A file of which only the size and the time are known.
    Unsaved {
        reason: Unsaved,
        bytes: u64,
        modified: i64,
    },
}

/// Why a file's contents were not saved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unsaved {
    Ignored,
    TooLarge,
    Unreadable,
    StoreFull,
    /// It is still waiting to be saved.
    NoTime,
}

/// A path's version before and after. A side on which nothing is there has none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub before: Option<Version>,
    pub after: Option<Version>,
}

/// Changes by their paths, which are relative to the root.
pub(super) type Changes = BTreeMap<PathBuf, Change>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Created,
    Modified,
    Deleted,
    /// Only the permissions have changed.
    Mode,
}

impl Version {
    pub fn is_folder(self) -> bool {
        self.content == Content::Folder
    }

    /// Returns why the contents are missing, if they are.
    pub fn unsaved(self) -> Option<Unsaved> {
        if let Content::Unsaved { reason, .. } = self.content { Some(reason) } else { None }
    }

    /// Returns whether it stands for an ignored folder, of which nothing is known.
    pub(super) fn is_unsaved_folder(self) -> bool {
        matches!(self.content, Content::Unsaved { bytes: 0, modified: 0, .. })
    }

    /// Returns the id of a regular file's contents.
    pub(super) fn file(self) -> Option<ObjectId> {
        if let Content::File(id) = self.content { Some(id) } else { None }
    }

    pub(super) fn object(self) -> Option<ObjectId> {
        if let Content::File(id) | Content::Link(id) = self.content { Some(id) } else { None }
    }
}

impl Unsaved {
    pub fn description(self) -> String {
        match self {
            Self::Ignored => "git ignores it".to_owned(),
            Self::TooLarge => format!("it is over {} MiB", MAX_FILE_BYTES >> 20),
            Self::Unreadable => "it could not be read".to_owned(),
            Self::StoreFull => "the store was full".to_owned(),
            Self::NoTime => "there had been no time to save it".to_owned(),
        }
    }
}

impl Change {
    pub fn kind(self) -> ChangeKind {
        match (self.before, self.after) {
            (None, _) => ChangeKind::Created,
            (_, None) => ChangeKind::Deleted,
            (Some(before), Some(after)) if before.content == after.content => ChangeKind::Mode,
            _ => ChangeKind::Modified,
        }
    }

    /// Returns whether no side is a file or a link.
    pub fn is_of_folder(self) -> bool {
        self.versions().all(Version::is_folder)
    }

    /// Returns whether the path is one that git ignores.
    pub fn is_of_ignored(self) -> bool {
        self.versions().any(|version| version.unsaved() == Some(Unsaved::Ignored))
    }

    pub(super) fn versions(self) -> impl Iterator<Item = Version> {
        self.before.into_iter().chain(self.after)
    }
}

impl ChangeKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Modified => "modified",
            Self::Deleted => "deleted",
            Self::Mode => "mode",
        }
    }
}

/// Adds `later` changes to `changes`. A path that is back where it started is left out.
pub(super) fn append(changes: &mut Changes, later: Changes) {
    for (path, Change { before, after }) in later {
        let before = changes.remove(&path).map_or(before, |earlier| earlier.before);
        if before != after {
            changes.insert(path, Change { before, after });
        }
    }
}

/// The stored form of a map by paths, which need not be UTF-8.
pub(super) mod by_path {
    use std::collections::BTreeMap;
    use std::path::PathBuf;

    use runecho_workspace::StoredPath;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(in crate::steps) fn serialize<T: Serialize, S: Serializer>(
        map: &BTreeMap<PathBuf, T>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.collect_seq(map.iter().map(|(path, value)| (StoredPath::new(path), value)))
    }

    pub(in crate::steps) fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
        from: D,
    ) -> Result<BTreeMap<PathBuf, T>, D::Error> {
        let pairs = Vec::<(StoredPath, T)>::deserialize(from)?;
        Ok(pairs.into_iter().map(|(path, value)| (path.get().to_owned(), value)).collect())
    }
}
