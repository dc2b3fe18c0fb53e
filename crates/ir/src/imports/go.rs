//! Go: an import is a module's path and a folder below its `go.mod`.

use std::sync::OnceLock;

use super::Family;
use super::layout::{Layout, below, closeness, join};

/// Each module's path and folder.
#[derive(Default)]
pub(super) struct Modules<'a>(OnceLock<Vec<(String, &'a str)>>);

impl<'a> Modules<'a> {
    pub(super) fn package(&self, layout: &Layout<'a>, from: &str, import: &str) -> Vec<&'a str> {
        let modules = self.0.get_or_init(|| {
            let module = |folder| Some((module_path(&layout.read(folder, "go.mod")?)?, folder));
            layout.folders(Family::Go).into_iter().filter_map(module).collect()
        });
        let folders = modules.iter().filter_map(|(path, folder)| {
            Some(((path.len(), closeness(from, folder)), join(folder, below(import, path)?)?))
        });
        let folder = match folders.max() {
            Some((_, folder)) => folder,
            // In a GOPATH, the import is the folder.
            None if import.contains('.') || modules.is_empty() => import.to_owned(),
            None => return Vec::new(),
        };
        let mut files = layout.files_in(&folder, ".go");
        files.retain(|file| !file.ends_with("_test.go"));
        files
    }
}

fn module_path(go_mod: &str) -> Option<String> {
    let rest = go_mod.lines().find_map(|line| line.trim_start().strip_prefix("module"))?;
    let path = rest.split("//").next()?.trim().trim_matches(['"', '`']);
    // The standard library's packages are imported without their module's name.
    Some(if path == "std" { "" } else { path }.to_owned())
}
