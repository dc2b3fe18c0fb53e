//! What keeps changing from one snapshot to the next.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use runecho_workspace::glob::PathSet;
use runecho_workspace::text::counted;
use runecho_workspace::{Durability, Project, layout};
use serde::Serialize;

use crate::{Diff, History, Tree};

const NAMED_HOTSPOTS: usize = 8;
const UNSTABLE_CHANGES: usize = 5;
/// Twenty sessions.
const UNSTABLE_SNAPSHOTS: usize = 40;
/// The most files that one change may touch and still count. More is a checkout or a formatter, which says
/// nothing of any one symbol.
const MAX_EDITED_FILES: usize = 100;

#[derive(Debug, Serialize)]
pub struct Churn {
    pub diffs: usize,
    /// The most changed first.
    pub hotspots: Vec<Hotspot>,
}

#[derive(Debug, Serialize)]
pub struct Hotspot {
    pub path: String,
    /// The symbol that keeps changing. There is none for the file as a whole.
    pub symbol: Option<String>,
    pub changes: usize,
}

impl Churn {
    pub const SNAPSHOTS: usize = 20;
    pub const MIN_CHANGES: usize = 2;

    /// One line with the worst hotspots, if there are any. It is kept until the next snapshot.
    pub fn headline(project: &Project, private: &PathSet) -> Result<Option<String>> {
        let ai_dir = project.ai_dir();
        // The kept line may name a path that has become private since.
        let is_due = !private.is_empty()
            || ai_dir.modified(layout::CHURN) < ai_dir.modified(layout::HISTORY);
        if is_due && let Some(history) = History::open_existing(project)? {
            let churn = Self::of(&history.without(private), Self::SNAPSHOTS, Self::MIN_CHANGES)?;
            let name = |it: &Hotspot| {
                format!("{} ({}×)", it.symbol.as_ref().unwrap_or(&it.path), it.changes)
            };
            let worst: Vec<_> = churn.hotspots.iter().take(NAMED_HOTSPOTS).map(name).collect();
            let line = if worst.is_empty() {
                String::new()
            } else {
                format!("{}: {}\n", churn.compact(), worst.join(", "))
            };
            ai_dir.write(layout::CHURN, Durability::Rebuildable, line.as_bytes())?;
        }
        Ok(ai_dir.read_text(layout::CHURN)?.filter(|line| !line.trim().is_empty()))
    }

    /// Over the last `snapshots`, whatever changed at least `min_changes` times.
    pub fn of(history: &History, snapshots: usize, min_changes: usize) -> Result<Self> {
        Self::count(history, snapshots, min_changes, |_| ())
    }

    /// The symbols in `scope` that have changed five times or more lately, the most changed first.
    pub fn unstable(history: &History, scope: &PathSet) -> Result<Vec<Hotspot>> {
        let narrow = |tree: &mut Tree<'_>| {
            let is_sweeping = tree.files.len() > MAX_EDITED_FILES;
            tree.files.retain(|path, _| !is_sweeping && scope.contains(path.as_ref()));
        };
        let mut hotspots =
            Self::count(history, UNSTABLE_SNAPSHOTS, UNSTABLE_CHANGES, narrow)?.hotspots;
        // A class's text changes with each of its members.
        let parent = |it: &Hotspot| {
            Some((it.path.clone(), it.symbol.as_ref()?.rsplit_once('.')?.0.to_owned()))
        };
        let explained: Vec<_> = hotspots.iter().filter_map(parent).collect();
        hotspots.retain(|it| {
            it.symbol.clone().is_some_and(|name| !explained.contains(&(it.path.clone(), name)))
        });
        Ok(hotspots)
    }

    fn count(
        history: &History,
        snapshots: usize,
        min_changes: usize,
        narrow: impl Fn(&mut Tree<'_>),
    ) -> Result<Self> {
        let (mut counts, snapshots) = (BTreeMap::<_, usize>::new(), history.log(snapshots)?);
        let diffs = snapshots.len().saturating_sub(1);
        for [newer, older] in snapshots.array_windows().filter(|[a, b]| a.root_hash != b.root_hash)
        {
            let mut trees = history.differing_parts(older, newer)?;
            trees.iter_mut().for_each(&narrow);
            for file in Diff::between(&trees[0], &trees[1])?.files {
                for symbol in file.symbols().map(|(_, name)| Some(name.clone())).chain([None]) {
                    *counts.entry((file.path.clone(), symbol)).or_default() += 1;
                }
            }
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
