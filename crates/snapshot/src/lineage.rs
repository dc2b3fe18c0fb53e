//! When a symbol came, changed and went, and in which session.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use crate::tree::Declared;
use crate::{History, SESSION_END, SESSION_START, Snapshot};

#[derive(Debug, Clone, Serialize)]
pub struct SymbolEvent {
    pub change: SymbolChange,
    pub path: String,
    pub symbol: String,
    /// The snapshot that first shows it, and that one's time.
    pub snapshot_id: i64,
    pub timestamp: String,
    /// Returns the history of every symbol called `name`, oldest first. The name may be `Parent.name` or
    /// `Parent::name`.
    pub session_id: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SymbolChange {
    /// The symbol was there when the history begins.
    Present,
    Introduced,
    Changed,
    Removed,
}

/// The hashes of what is declared under each path and name. The Go release stored empty ones.
type Declarations<'a> = BTreeMap<(&'a str, &'a str), String>;

impl History {
    /// Of every symbol called `name`, which may be `Parent.name` or `Parent::name`. Oldest first.
    pub fn lineage(&self, name: &str) -> Result<Vec<SymbolEvent>> {
        let name = &name.trim().trim_end_matches("()").replace("::", ".");
        let mut versions = self.versions_mentioning(bare(name))?;
        let is_wanted = |Declared(full, kind, hash): &Declared| {
            let is_named = full == name
                || full.ends_with(&format!(".{name}"))
                || hash.is_empty() && full == bare(name);
            is_named && !matches!(&**kind, "import" | "export")
        };
        for (_, symbols) in versions.values_mut() {
            symbols.retain(is_wanted);
        }

        let mut snapshots = self.log(usize::MAX)?;
        snapshots.reverse();
        let (mut events, mut before) = (Vec::new(), Declarations::new());
        for (at, snapshot) in snapshots.iter().enumerate() {
            let mut now = Declarations::new();
            for (path, symbols) in
                self.version_ids(snapshot)?.iter().filter_map(|id| versions.get(id))
            {
                for Declared(full, _, hash) in symbols {
                    *now.entry((path, full)).or_default() += hash;
                }
            }
            events.extend(changes(&before, &now).into_iter().map(|((path, symbol), change)| {
                SymbolEvent {
                    change: if at == 0 { SymbolChange::Present } else { change },
                    path: path.to_owned(),
                    symbol: symbol.to_owned(),
                    snapshot_id: snapshot.id,
                    timestamp: snapshot.timestamp.clone(),
                    session_id: if at > 0 {
                        author(&snapshots, at).map(str::to_owned)
                    } else {
                        None
                    },
                }
            }));
            before = now;
        }
        Ok(events)
    }
}

impl SymbolChange {
    pub fn label(self) -> &'static str {
        match self {
            Self::Present => "present",
            Self::Introduced => "introduced",
            Self::Changed => "changed",
            Self::Removed => "removed",
        }
    }
}

fn changes<'a>(
    before: &Declarations<'a>,
    now: &Declarations<'a>,
) -> Vec<((&'a str, &'a str), SymbolChange)> {
    // The Go release knew a method by its bare name only.
    let was_coarse = |(path, name)| before.get(&(path, bare(name))).is_some_and(String::is_empty);
    let is_still_there =
        |(path, name)| now.keys().any(|other| (other.0, bare(other.1)) == (path, name));
    let keys: BTreeSet<_> = before.keys().chain(now.keys()).copied().collect();
    let change = |key| match (before.get(&key), now.get(&key)) {
        (None, _) => {
            if was_coarse(key) {
                None
            } else {
                Some(SymbolChange::Introduced)
            }
        }
        (Some(old), None) => {
            if !old.is_empty() || !is_still_there(key) {
                Some(SymbolChange::Removed)
            } else {
                None
            }
        }
        (Some(old), Some(new)) => {
            if old != new && !old.is_empty() && !new.is_empty() {
                Some(SymbolChange::Changed)
            } else {
                None
            }
        }
    };
    keys.into_iter().filter_map(|key| Some((key, change(key)?))).collect()
}

/// Whose work the snapshot `at` is the first to show: its own session's, unless that is only
/// starting. Then it is one that started before and ended later.
fn author(snapshots: &[Snapshot], at: usize) -> Option<&str> {
    let own =
        Some(&snapshots[at]).filter(|it| it.label != SESSION_START && !it.session_id.is_empty());
    let was_open = |end: &&Snapshot| {
        let last = snapshots[..at].iter().rfind(|it| it.session_id == end.session_id);
        end.label == SESSION_END && last.is_some_and(|it| it.label == SESSION_START)
    };
    own.or_else(|| snapshots[at..].iter().find(was_open)).map(|snapshot| &*snapshot.session_id)
}

fn bare(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}
