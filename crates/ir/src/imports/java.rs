//! Java: a package is the end of a folder's path, below any source root.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::Family;
use super::layout::{Layout, closeness, name_of};

/// The folders, by their last name.
#[derive(Default)]
pub(super) struct Packages<'a>(OnceLock<FxHashMap<&'a str, Vec<&'a str>>>);

impl<'a> Packages<'a> {
    /// The file of `a.b.Class`, or the files of `a.b.*`.
    pub(super) fn module(&self, layout: &Layout<'a>, from: &str, name: &str) -> Vec<&'a str> {
        let Some((package, class)) = name.rsplit_once('.') else { return Vec::new() };
        let folders = self.folders(layout, package).into_iter();
        if class == "*" {
            return folders.flat_map(|folder| layout.files_in(folder, ".java")).collect();
        }
        let files = folders.filter_map(|folder| layout.file(folder, &format!("{class}.java")));
        Vec::from_iter(files.max_by_key(|file| closeness(from, file)))
    }

    /// Returns the folders that hold `package`. There are several where tests or other modules share the
    /// package.
    fn folders(&self, layout: &Layout<'a>, package: &str) -> Vec<&'a str> {
        let by_name = self.0.get_or_init(|| {
            let mut by_name = FxHashMap::<_, Vec<_>>::default();
            for folder in layout.folders(Family::Java) {
                by_name.entry(name_of(folder)).or_default().push(folder);
            }
            by_name
        });
        let ending = package.replace('.', "/");
        let holds_package = |folder: &&str| {
            folder.strip_suffix(&ending).is_some_and(|root| root.is_empty() || root.ends_with('/'))
        };
        by_name.get(name_of(&ending)).into_iter().flatten().copied().filter(holds_package).collect()
    }
}
