//! What stands in for a settings file that an edit has broken, so that its rules and caps hold.

use std::path::Path;

use anyhow::Result;

use crate::config::sections::Sections;
use crate::{Durability, Project, UserState, digest, layout, yaml};

/// Each line of a section is tried, so the work grows with the square of its length.
const MAX_SALVAGED_BYTES: usize = 32 << 10;
const MAX_SALVAGED_SECTION_LINES: usize = 200;

/// The copy, in the per-user state, of the last text of one settings file that was in order.
pub(crate) struct LastGood<'a> {
    user: Option<&'a UserState>,
    name: String,
}

impl<'a> LastGood<'a> {
    pub(crate) fn of(user: Option<&'a UserState>, file: &Path) -> Self {
        let id = digest::fingerprint(file.as_os_str().as_encoded_bytes());
        Self { user, name: format!("settings/{id:016x}.yaml") }
    }

    pub(crate) fn read(&self) -> Option<String> {
        String::from_utf8(self.user?.read(&self.name).ok()??).ok()
    }

    /// Makes `text` the copy. If that fails, a later call tries again.
    pub(crate) fn keep(&self, text: &str) {
        if let Some(user) = self.user
            && self.read().as_deref() != Some(text)
        {
            let _ = user
                .stream(&self.name, Durability::Rebuildable, |out| out.write_all(text.as_bytes()));
        }
    }
}

/// Has the last good copy stand in if the git command that comes next takes the project's file away.
pub fn hold_project_settings(user: &UserState, project: &Project) -> Result<()> {
    if project.state().path(layout::CONFIG).exists() {
        user.stream(&held_name(project), Durability::Rebuildable, |_| Ok(()))?;
    }
    Ok(())
}

/// Ends that if the file is there. From then on, only the user can have removed it.
pub fn settle_project_settings(user: &UserState, project: &Project) -> Result<()> {
    if is_held(user, project) && project.state().path(layout::CONFIG).exists() {
        user.remove(&held_name(project))?;
    }
    Ok(())
}

pub(crate) fn is_held(user: &UserState, project: &Project) -> bool {
    user.path(&held_name(project)).exists()
}

fn held_name(project: &Project) -> String {
    UserState::project_file(project, "settings-held")
}

/// Returns what can still be read of each top-level section of a file that is not valid YAML.
pub(crate) fn salvage(text: &str) -> Vec<Sections> {
    if text.len() > MAX_SALVAGED_BYTES {
        return Vec::new();
    }
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let sections = lines.chunk_by(|_, next| !next.starts_with(char::is_alphabetic));
    sections.filter_map(salvage_section).collect()
}

/// Tries the whole section, then the section without one line, and then ever less of its start.
fn salvage_section(lines: &[&str]) -> Option<Sections> {
    let parse = |text: String| yaml::parse::<Sections>(&text).ok();
    let cuts = || (1..lines.len().min(MAX_SALVAGED_SECTION_LINES)).rev();
    parse(lines.concat())
        .or_else(|| cuts().find_map(|at| parse(lines[..at].concat() + &lines[at + 1..].concat())))
        .or_else(|| cuts().find_map(|at| parse(lines[..at].concat())))
}
