//! Where planning documents are, and which of them may be read.
//!
//! They are committed with the code, so each work tree has its own. Those in iAI's layout are
//! read and never written.

use std::path::Path;

use anyhow::{Result, ensure};
use runecho_workspace::config::Settings;
use runecho_workspace::glob::PathSet;
use runecho_workspace::{Durability, Project, file, layout};

const PRIVATE_STORE: &str = "USER";
const PRIVATE_GOALS: &str = "GOALS/GOALS.md";

/// A project's goals, milestones, designs and test plans.
pub struct Documents<'a> {
    pub(crate) project: &'a Project,
    private: PathSet,
}

#[derive(Debug, Clone)]
pub(crate) struct Source {
    /// The file, relative to the project's root.
    pub(crate) file: String,
    pub(crate) text: String,
    pub(crate) is_private: bool,
}

impl<'a> Documents<'a> {
    /// Reads nothing yet.
    pub fn of(project: &'a Project, settings: &Settings) -> Result<Self> {
        Ok(Self { project, private: PathSet::new(&settings.domains.private)? })
    }

    pub(crate) fn goal_sources(&self) -> Result<Vec<Source>> {
        let own = self.read_even_if_private(&in_state(layout::GOALS))?;
        // The one link that is followed, since that is how a private store is attached.
        let stored = read_below(&self.project.root().join(PRIVATE_STORE), PRIVATE_GOALS)?;
        let file = format!("{PRIVATE_STORE}/{PRIVATE_GOALS}");
        Ok(own
            .into_iter()
            .chain(stored.map(|text| Source { file, text, is_private: true }))
            .collect())
    }

    pub(crate) fn read(&self, file: &str) -> Result<Option<Source>> {
        let source = self.read_even_if_private(file)?;
        ensure!(
            source.as_ref().is_none_or(|it| !it.is_private),
            "{file} is private by `domains.private`, so RunEcho takes nothing from it; move it out of the private paths"
        );
        Ok(source)
    }

    pub(crate) fn read_first(&self, files: &[String]) -> Result<Option<Source>> {
        files.iter().find_map(|file| self.read(file).transpose()).transpose()
    }

    /// The names in `folder`, sorted, without links and private paths.
    pub(crate) fn list(&self, folder: &str) -> Result<Vec<String>> {
        let root = self.project.root();
        refuse_links(root, folder)?;
        if !root.join(folder).is_dir() {
            return Ok(Vec::new());
        }
        let mut names = Vec::new();
        for entry in fs_err::read_dir(root.join(folder))? {
            let entry = entry?;
            if !entry.file_type()?.is_symlink() {
                names.extend(entry.file_name().into_string());
            }
        }
        names.retain(|name| !self.private.contains(&Path::new(folder).join(name)));
        names.sort();
        Ok(names)
    }

    /// Writes `name` in `.ai/`, unless it is there.
    pub(crate) fn create(&self, name: &str, text: &str) -> Result<Created> {
        let ai_dir = self.project.ai_dir();
        let _lock = ai_dir.lock(layout::GOALS)?;
        let is_new = !ai_dir.readable(name)?.exists();
        if is_new {
            ai_dir.write(name, Durability::Synced, text.as_bytes())?;
        }
        Ok(Created { file: in_state(name), is_new })
    }

    fn read_even_if_private(&self, file: &str) -> Result<Option<Source>> {
        let text = read_below(self.project.root(), file)?;
        Ok(text.map(|text| Source {
            file: file.to_owned(),
            text,
            is_private: self.private.contains(Path::new(file)),
        }))
    }
}

/// A document that was asked for.
#[derive(Debug, serde::Serialize)]
pub struct Created {
    pub file: String,
    /// Whether the file was made. If not, it was there already and is untouched.
    pub is_new: bool,
}

pub(crate) fn in_state(name: &str) -> String {
    format!("{}/{name}", layout::AI_DIR)
}

fn read_below(top: &Path, name: &str) -> Result<Option<String>> {
    refuse_links(top, name)?;
    let path = top.join(name);
    if path.exists() { file::read_text(&path) } else { Ok(None) }
}

/// A cloned link could lead to any of the user's files, the private store included.
fn refuse_links(top: &Path, name: &str) -> Result<()> {
    for step in top.join(name).ancestors().take_while(|step| *step != top) {
        ensure!(
            !step.is_symlink(),
            "{} is a symbolic link, which RunEcho does not follow; put the real file or folder there",
            step.display()
        );
    }
    Ok(())
}

#[cfg(test)]
impl Source {
    pub(crate) fn sample(text: &str) -> Self {
        Self { file: "sample.md".into(), text: text.into(), is_private: false }
    }
}
