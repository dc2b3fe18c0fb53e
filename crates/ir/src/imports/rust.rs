//! Rust: modules by Cargo's conventions for files, and crates by their manifests.

use std::borrow::Cow;
use std::sync::OnceLock;

use toml::{Table, Value};

use super::Family;
use super::layout::{Layout, Memo, below, closeness, folder_of, name_of};

#[derive(Default)]
pub(super) struct Crates<'a> {
    manifests: OnceLock<Vec<Manifest<'a>>>,
    parents: Memo<Option<&'a str>>,
}

struct Manifest<'a> {
    folder: &'a str,
    package: String,
    /// The name that code knows the library by, and its root file.
    library: Option<(String, &'a str)>,
    /// Dependencies under another name: that name, and the package's.
    renamed: Vec<(String, String)>,
}

impl<'a> Crates<'a> {
    pub(super) fn module(&self, layout: &Layout<'a>, from: &str, path: &str) -> Option<&'a str> {
        let from = layout.file("", from)?;
        let mut names = path.trim_start_matches("::").split("::");
        let first = names.next()?;
        let start = if path.starts_with("::") { None } else { self.step(layout, from, first) };
        let start = start.or_else(|| self.library(layout, from, first))?;
        names.try_fold(start, |module, name| self.step(layout, module, name))
    }

    fn step(&self, layout: &Layout<'a>, module: &'a str, name: &str) -> Option<&'a str> {
        match name {
            "self" => Some(module),
            "super" => self.parent(layout, module),
            "crate" => std::iter::successors(Some(module), |it| self.parent(layout, it)).last(),
            name => {
                let has_folder =
                    name_of(module) != "mod.rs" && self.parent(layout, module).is_some();
                let folder =
                    if has_folder { module.trim_end_matches(".rs") } else { folder_of(module) };
                let name = name.trim_start_matches("r#");
                let files = [format!("{name}.rs"), format!("{name}/mod.rs")];
                files.iter().find_map(|file| layout.file(folder, file)).filter(|it| *it != module)
            }
        }
    }

    /// Returns the parent of `module`. The root of a crate has none.
    fn parent(&self, layout: &Layout<'a>, module: &'a str) -> Option<&'a str> {
        *self.parents.get(module, || {
            let mut libraries =
                self.manifests(layout).iter().filter_map(|it| Some(it.library.as_ref()?.1));
            let own = match name_of(module) {
                "lib.rs" | "main.rs" => return None,
                _ if libraries.clone().any(|root| root == module) => return None,
                "mod.rs" => folder_of(module),
                _ => module.trim_end_matches(".rs"),
            };
            if own.is_empty() {
                return None;
            }
            let folder = folder_of(own);
            let beside = format!("../{}.rs", name_of(folder));
            let names = ["mod.rs", &beside, "lib.rs", "main.rs"];
            let mut candidates: Vec<_> =
                names.iter().filter_map(|it| layout.file(folder, it)).collect();
            candidates.extend(libraries.find(|root| folder_of(root) == folder));
            candidates.dedup();
            // A library and a binary can share a folder.
            let declaration = format!("mod {};", name_of(own));
            let declares =
                |it: &&&str| layout.read("", it).is_some_and(|it| it.contains(&declaration));
            let declaring =
                if candidates.len() > 1 { candidates.iter().find(declares) } else { None };
            declaring.or(candidates.first()).copied()
        })
    }

    fn library(&self, layout: &Layout<'a>, from: &str, name: &str) -> Option<&'a str> {
        let manifests = self.manifests(layout);
        let above = manifests.iter().rev().filter(|it| below(from, it.folder).is_some());
        let renamed = above.flat_map(|it| &it.renamed).find(|(alias, _)| alias == name);
        let roots = manifests.iter().filter_map(|manifest| {
            let (own_name, root) = manifest.library.as_ref()?;
            if renamed.map_or(own_name == name, |it| it.1 == manifest.package) {
                Some(*root)
            } else {
                None
            }
        });
        roots.max_by_key(|root| closeness(from, root))
    }

    fn manifests(&self, layout: &Layout<'a>) -> &[Manifest<'a>] {
        let read = |folder| Manifest::read(layout, folder);
        self.manifests
            .get_or_init(|| layout.folders(Family::Rust).into_iter().filter_map(read).collect())
    }
}

impl<'a> Manifest<'a> {
    fn read(layout: &Layout<'a>, folder: &'a str) -> Option<Self> {
        let table: Table = layout.read(folder, "Cargo.toml")?.parse().ok()?;
        let text = |section, key| table.get(section)?.get(key)?.as_str();
        let package = text("package", "name").unwrap_or_default();
        let name = text("lib", "name").unwrap_or(package).replace('-', "_");
        let root = layout.file(folder, text("lib", "path").unwrap_or("src/lib.rs"));
        let shared = table.get("workspace").and_then(|it| it.get("dependencies"));
        let lists = [table.get("dependencies"), table.get("dev-dependencies"), shared];
        let dependencies = lists.into_iter().flatten().filter_map(Value::as_table).flatten();
        let renamed = dependencies.filter_map(|(alias, details)| {
            Some((alias.replace('-', "_"), details.get("package")?.as_str()?.to_owned()))
        });
        Some(Self {
            folder,
            package: package.to_owned(),
            library: root.map(|root| (name, root)),
            renamed: renamed.collect(),
        })
    }
}

/// A path that stands `depth` inline modules deep, as the top of its file would write it.
pub fn outside_inline_modules(path: &str, depth: usize) -> Cow<'_, str> {
    let rest = (0..depth).fold(path, |path, _| path.strip_prefix("super::").unwrap_or(path));
    if rest == path { path.into() } else { format!("self::{rest}").into() }
}
