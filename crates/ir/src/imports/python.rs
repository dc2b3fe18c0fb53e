//! Python: a dotted name is a path from the importing package, or from a likely entry of `sys.path`.

use std::sync::OnceLock;

use super::Family;
use super::layout::{Layout, folder_of, folders_above, join};

const MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];
const SOURCE_FOLDERS: [&str; 3] = ["", "src", "lib"];

/// The folders that can be installed. In a monorepo they import each other.
#[derive(Default)]
pub(super) struct Roots<'a>(OnceLock<Vec<&'a str>>);

impl<'a> Roots<'a> {
    /// The module's source, its stub, or both.
    pub(super) fn module(&self, layout: &Layout<'a>, from: &str, name: &str) -> Vec<&'a str> {
        let dotted = name.trim_start_matches('.');
        let path = dotted.replace('.', "/");
        if let Some(levels) = (name.len() - dotted.len()).checked_sub(1) {
            let package = join(folder_of(from), &"../".repeat(levels));
            return package.and_then(|it| files(layout, &it, &path)).unwrap_or_default();
        }
        let from_root = |root: &str| {
            let folders = SOURCE_FOLDERS.iter().filter_map(|folder| join(root, folder));
            // Inside a package, `import json` does not mean the `json.py` beside it.
            folders.filter(|it| !is_package(layout, it)).find_map(|it| files(layout, &it, &path))
        };
        let within_root_package = || {
            let rest = super::layout::below(&path, layout.root_name)?;
            if is_package(layout, "") { files(layout, "", rest) } else { None }
        };
        let installable = || {
            let has_manifest =
                |it: &&str| MANIFESTS.iter().any(|name| layout.read(it, name).is_some());
            let is_outside_packages = |it: &&str| !is_package(layout, it);
            let find = || {
                let folders = layout.folders(Family::Python).into_iter();
                folders.filter(is_outside_packages).filter(has_manifest).collect()
            };
            self.0.get_or_init(find).iter().copied().find_map(from_root)
        };
        let found = folders_above(from).find_map(from_root);
        found.or_else(within_root_package).or_else(installable).unwrap_or_default()
    }
}

fn is_package(layout: &Layout<'_>, folder: &str) -> bool {
    layout.file(folder, "__init__.py").is_some()
}

fn files<'a>(layout: &Layout<'a>, folder: &str, path: &str) -> Option<Vec<&'a str>> {
    let module = Some(path.to_owned()).filter(|path| !path.is_empty());
    std::iter::once(format!("./{path}/__init__")).chain(module).find_map(|stem| {
        let found = ["py", "pyi"].map(|ending| layout.file(folder, &format!("{stem}.{ending}")));
        Some(found.into_iter().flatten().collect::<Vec<_>>()).filter(|files| !files.is_empty())
    })
}
