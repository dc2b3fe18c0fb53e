//! Which paths can be deleted with nothing lost that a build or a download cannot bring back.

use std::path::{Path, PathBuf};
use std::time::Duration;

use runecho_exec::Deadline;
use runecho_exec::git::{self, Listing};
use runecho_workspace::glob::{self, PathSet};
use runecho_workspace::{Project, regenerated};

use crate::options::is_among;
use crate::target::emptied_folder;
use crate::{Guard, mark};

/// The names that may as well be code, so git must ignore what is in them. The same holds for any name
/// below a source folder.
const PERHAPS_OUTPUT: &str = "out bin obj tmp temp .tmp cache logs vendor";
const SOURCE_FOLDERS: &str = "src lib app internal pkg";

const GIT_PATIENCE: Duration = Duration::from_millis(400);

impl Guard<'_> {
    pub(crate) fn is_disposable(&self, path: &Path) -> bool {
        let around = &self.around;
        if around.is_temporary(path) {
            return true;
        }
        // A project may itself live in a folder such as `.cache`.
        if around.root().is_some_and(|root| root.starts_with(emptied_folder(path))) {
            return false;
        }
        let has = |part: &Path, test: &dyn Fn(&str) -> bool| {
            part.iter().any(|name| test(&name.to_string_lossy()))
        };
        let Some(inside) = around.root().and_then(|root| path.strip_prefix(root).ok()) else {
            let below_home = around.homes().find_map(|home| path.strip_prefix(home).ok());
            return has(below_home.unwrap_or(path), &|name| {
                regenerated::is_name(name) || name == "Caches"
            });
        };
        if has(inside, &regenerated::is_name)
            || PathSet::new(&self.settings.disposable).is_ok_and(|set| set.contains(inside))
        {
            return true;
        }
        let is_output = has(inside, &regenerated::is_output_name);
        if is_output && !has(inside, &|name| is_among(name, SOURCE_FOLDERS)) {
            let is_in_git = around.project.as_ref().is_some_and(Project::is_in_git);
            let mut folders = path.ancestors().take(inside.iter().count());
            // Anything else that git neither tracks nor ignores may be somebody's work.
            if !is_in_git || folders.any(regenerated::is_folder) {
                return !self.git_lists(inside, Listing::Tracked);
            }
        }
        let is_perhaps_output = |name: &str| {
            is_among(name, PERHAPS_OUTPUT) || name.split('-').any(|word| word == "build")
        };
        (is_output || has(inside, &is_perhaps_output))
            && !self.git_lists(inside, Listing::NotIgnored)
    }

    /// Whether git has such files at or below `inside`. If git cannot say, it may have.
    pub(crate) fn git_lists(&self, inside: &Path, listing: Listing) -> bool {
        let Some(project) = &self.around.project else { return true };
        let is_literal = |name: &str| !glob::is_pattern(name) && mark::is_known(name);
        let literal: PathBuf =
            inside.iter().take_while(|name| is_literal(&name.to_string_lossy())).collect();
        if !project.root().join(literal).exists() {
            return false;
        }
        if !project.is_in_git() {
            return listing == Listing::NotIgnored;
        }
        let pattern = inside.to_string_lossy().replace(mark::FOUND, "**").replace(mark::ALL, "*");
        *self.listed.borrow_mut().entry((pattern, listing)).or_insert_with_key(|(pattern, _)| {
            let files =
                git::files_below(project.root(), pattern, listing, Deadline::after(GIT_PATIENCE));
            !files.is_ok_and(|files| {
                files.iter().all(|file| has_ending(file, "gitkeep gitignore keep"))
            })
        })
    }
}

pub(crate) fn has_ending(name: &str, endings: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, ending)| is_among(ending, endings))
}
