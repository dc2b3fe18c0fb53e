//! Finds the handoff of a branch. `handoff.md` is that of the session that worked last, on whichever branch.

use std::collections::HashSet;
use std::time::SystemTime;

use anyhow::Result;
use runecho_exec::git::runner::Runner;
use runecho_workspace::{Project, SessionId, file, layout};

use super::{Handoff, HandoffFile, key};

/// How many of the newest archived handoffs are looked through.
const MAX_SEARCHED: usize = 100;

impl Handoff {
    /// Returns whether this was written on another branch than `branch`, and that one still exists.
    pub fn is_of_other_branch(&self, project: &Project, branch: Option<&str>) -> bool {
        let (Some(own), Some(branch)) = (self.text(key::BRANCH), branch) else { return false };
        own != branch && Runner::new(project.root()).has_object(&format!("refs/heads/{own}"))
    }
}

impl HandoffFile {
    /// Returns the newest archived handoff of `branch` that is not `except`'s.
    ///
    /// There is none if a later session has carried its job on, on another branch.
    pub fn latest_of_branch(
        project: &Project,
        branch: &str,
        except: Option<&SessionId>,
    ) -> Result<Option<Self>> {
        let folder = project.ai_dir().readable(layout::HANDOFF_ARCHIVE)?;
        let entries = file::if_present(fs_err::read_dir(folder))?.into_iter().flatten().flatten();
        let mut paths: Vec<(SystemTime, _)> = entries
            .filter(|entry| entry.file_type().is_ok_and(|it| it.is_file()))
            .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
            .collect();
        paths.sort_by(|a, b| b.cmp(a));
        paths.truncate(MAX_SEARCHED);

        // One that cannot be read is some other session's, and `ai-session validate` reports it.
        let mut files: Vec<_> =
            paths.iter().filter_map(|(_, path)| Self::read(path).ok()?).collect();
        files.retain(|file| except.is_none() || file.handoff.generated_for().as_ref() != except);
        let continued = files.iter().filter_map(|file| file.handoff.text(key::CONTINUES));
        let continued: HashSet<_> = continued.map(str::to_owned).collect();
        files.retain(|file| file.handoff.text(key::BRANCH) == Some(branch));
        let latest = files.into_iter().max_by_key(|file| (file.handoff.ended_at(), file.modified));
        let is_continued = |file: &Self| {
            file.handoff.text(key::SESSION_ID).is_some_and(|id| continued.contains(id))
        };
        Ok(latest.filter(|file| !is_continued(file)))
    }
}
