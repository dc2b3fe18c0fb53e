//! A change as a patch.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use runecho_privacy::redact;
use similar::TextDiff;

use super::{Change, StepStore, Version};

/// How long the shortest difference is looked for. After that, a longer one has to do.
const PATIENCE: Duration = Duration::from_secs(2);

impl StepStore<'_> {
    /// Returns `change` as a unified diff with its secrets redacted, or a line on why there is none.
    pub fn patch(&self, path: &Path, change: Change) -> Result<String> {
        let (path, mut patch) = (path.display(), String::new());
        if let (Some(before), Some(after)) = (change.before, change.after)
            && before.mode != after.mode
        {
            patch = format!("{path}: mode {:o} became {:o}\n", before.mode, after.mode);
        }
        if let Some(reason) = change.versions().find_map(Version::unsaved) {
            return Ok(format!("{patch}{path}: not saved, since {}\n", reason.description()));
        }
        let read = |version: Option<Version>| match version.and_then(Version::object) {
            Some(id) => self.read_object(id),
            None => Ok(Vec::new()),
        };
        let (before, after) = (read(change.before)?, read(change.after)?);
        if before.contains(&0) || after.contains(&0) {
            return Ok(format!("{patch}{path}: a binary file, {}\n", change.kind().label()));
        }
        // A secret may span lines, so each side is redacted whole.
        let [before, after] =
            [before, after].map(|it| redact(&String::from_utf8_lossy(&it)).into_owned());
        let name = |version: Option<Version>, side| {
            version.map_or("/dev/null".to_owned(), |_| format!("{side}/{path}"))
        };
        let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(&before, &after);
        Ok(patch
            + &diff
                .unified_diff()
                .header(&name(change.before, 'a'), &name(change.after, 'b'))
                .to_string())
    }
}
