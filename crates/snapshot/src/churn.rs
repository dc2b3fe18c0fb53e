//! What keeps changing from one snapshot to the next.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use runecho_store::text::counted;
use runecho_store::{Durability, Project, layout};
use serde::Serialize;

use crate::{Diff, History};

const NAMED_HOTSPOTS: usize = 8;

#[derive(Debug, Serialize)]
pub struct Churn {
    pub diffs: usize,
    /// The most changed first.
    pub hotspots: Vec<Hotspot>,
}

#[derive(Debug, Serialize)]
pub struct Hotspot {
    pub path: String,
    /// Absent for the file as a whole.
    pub symbol: Option<String>,
    pub changes: usize,
}

impl Churn {
    pub const SNAPSHOTS: usize = 20;
    pub const MIN_CHANGES: usize = 2;

    /// One line with the worst hotspots, if there are any. It is kept until the next snapshot.
    pub fn headline(project: &Project) -> Result<Option<String>> {
        let state = project.state();
        if state.modified(layout::CHURN) < state.modified(layout::HISTORY) {
            let churn = Self::of(&History::open(project)?, Self::SNAPSHOTS, Self::MIN_CHANGES)?;
            let name = |it: &Hotspot| {
                format!("{} ({}×)", it.symbol.as_ref().unwrap_or(&it.path), it.changes)
            };
            let worst: Vec<_> = churn.hotspots.iter().take(NAMED_HOTSPOTS).map(name).collect();
            let line = if worst.is_empty() {
                String::new()
            } else {
                format!("{}: {}\n", churn.compact(), worst.join(", "))
            };
            state.write(layout::CHURN, Durability::Rebuildable, line.as_bytes())?;
        }
        Ok(state.read_text(layout::CHURN)?.filter(|line| !line.trim().is_empty()))
    }

    /// Over the last `snapshots`, whatever changed at least `min_changes` times.
    pub fn of(history: &History, snapshots: usize, min_changes: usize) -> Result<Self> {
        let (mut counts, mut diffs) = (BTreeMap::<_, usize>::new(), 0);
        let mut newer = None;
        for snapshot in history.log(snapshots)? {
            let older = history.tree(&snapshot)?;
            if let Some(newer) = &newer {
                diffs += 1;
                for file in Diff::between(&older, newer)?.files {
                    for symbol in file.symbols().map(|(_, name)| Some(name.clone())).chain([None]) {
                        *counts.entry((file.path.clone(), symbol)).or_default() += 1;
                    }
                }
            }
            newer = Some(older);
        }
        let hot = counts.into_iter().filter(|(_, changes)| *changes >= min_changes);
        let mut hotspots: Vec<_> =
            hot.map(|((path, symbol), changes)| Hotspot { path, symbol, changes }).collect();
        hotspots.sort_by_key(|hotspot| Reverse(hotspot.changes));
        Ok(Self { diffs, hotspots })
    }

    pub fn compact(&self) -> String {
        let symbols = self.hotspots.iter().filter(|hotspot| hotspot.symbol.is_some()).count();
        let files = counted(self.hotspots.len() - symbols, "hot file");
        format!(
            "CHURN: {files}, {} across {}",
            counted(symbols, "hot symbol"),
            counted(self.diffs, "diff")
        )
    }
}
