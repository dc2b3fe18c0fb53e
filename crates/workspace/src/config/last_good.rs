//! What stands in for a settings file that an edit has broken, so that its rules and caps hold.

use std::path::Path;

use crate::config::sections::Sections;
use crate::state::{StateFile, UserFile};
use crate::{State, yaml};

/// The largest file from which settings are salvaged. Each line of a section is tried, so the work grows
/// with the square of its length.
const MAX_SALVAGED_BYTES: usize = 32 << 10;
const MAX_SALVAGED_SECTION_LINES: usize = 200;

/// The copy, in the per-user state, of the last text of one settings file that was in order.
pub(crate) struct LastGood(StateFile);

impl LastGood {
    pub(crate) fn of(state: &State, settings_file: &Path) -> Self {
        Self(state.user_file(UserFile::LastGoodSettings(settings_file)))
    }

    pub(crate) fn read(&self) -> Option<String> {
        String::from_utf8(self.0.read_bytes().ok()??).ok()
    }

    /// Removes the copy, once the user has taken all of its settings out of the file.
    pub(crate) fn forget(&self) -> anyhow::Result<()> {
        self.0.remove()?;
        Ok(())
    }

    /// Makes `text` the copy. If that fails, a later call tries again.
    ///
    /// A file that is saved in place is empty for a moment, so that is never the copy.
    pub(crate) fn keep(&self, text: &str) {
        if !text.is_empty() && self.read().as_deref() != Some(text) {
            let _ = self.0.replace_bytes(text.as_bytes());
        }
    }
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
