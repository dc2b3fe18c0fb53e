//! What has been added to the structure, or removed from it, as the items of a Markdown list.

use std::collections::BTreeSet;

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_ir::{Parser, Role};
use runecho_snapshot::{Diff, History, SESSION_START, Tree};
use runecho_workspace::{SessionId, Workspace};

use crate::inline::{code, code_list};
use crate::outline::{Names, Outline};

const MAX_ITEMS: usize = 40;

#[derive(Debug, Default)]
pub(crate) struct Changes {
    items: Vec<String>,
}

impl Changes {
    pub(crate) fn between(old: &Names, new: &Names) -> Self {
        let (mut changes, none) = (Self::default(), BTreeSet::new());
        for path in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let [before, after] = [old, new].map(|names| names.get(path).unwrap_or(&none));
            changes.add(path, before.difference(after), after.difference(before));
        }
        changes
    }

    /// Returns the changes since the session started, or else since the latest one did. There are none
    /// if no start was stored.
    pub(crate) fn of_session(workspace: &Workspace, outline: &Outline) -> Result<Self> {
        let mut changes = Self::default();
        let Some(history) = History::open_existing(workspace.project())? else {
            return Ok(changes);
        };
        let start = history.latest(SESSION_START, workspace.session().map(SessionId::as_str))?;
        let parser = Parser::worker(workspace);
        let Some((start, now)) = start.zip(Tree::of_code(&outline.code, &parser, Deadline::NEVER))
        else {
            return Ok(changes);
        };
        let names = outline.names();
        for file in Diff::between(&history.tree(&start)?, &now)?.files {
            if Role::of(&file.path) == Role::Product {
                // A snapshot has the tests that stand beside the code too.
                let is_listed =
                    |name: &&String| names.get(&file.path).is_some_and(|it| it.contains(*name));
                changes.add(&file.path, file.removed.iter(), file.added.iter().filter(is_listed));
            }
        }
        Ok(changes)
    }

    /// Returns the changes that `--ir-diff` gives, which may be any text.
    pub(crate) fn told(text: &str) -> Self {
        let text = text.trim();
        // The two ways in which `ai-ir diff` says that there are none.
        if text.ends_with("No changes.") || text.ends_with(" across 0 files") {
            return Self::default();
        }
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        Self { items: lines.map(code).collect() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub(crate) fn markdown(&self) -> String {
        let rest = self.items.len().saturating_sub(MAX_ITEMS);
        let shown = self.items.iter().take(MAX_ITEMS).map(|item| format!("- {item}"));
        let lines = shown.chain((rest > 0).then(|| format!("- And {rest} more")));
        lines.collect::<Vec<_>>().join("\n")
    }

    fn add<'a>(
        &mut self,
        path: &str,
        removed: impl Iterator<Item = &'a String>,
        added: impl Iterator<Item = &'a String>,
    ) {
        let path = code(path);
        self.items.extend(code_list(added).map(|names| format!("Added {names} to {path}")));
        self.items.extend(code_list(removed).map(|names| format!("Removed {names} from {path}")));
    }
}
