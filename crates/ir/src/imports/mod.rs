//! Which files of the project an import means.
//!
//! Resolution works from the list of paths. It reads only manifests, such as `go.mod` and
//! `tsconfig.json`, each when it is first needed.

mod ecmascript;
mod go;
mod java;
mod layout;
mod python;
mod rust;
#[cfg(test)]
mod tests;
mod tsconfig;

use std::path::Path;

use runecho_workspace::file;

use self::layout::Layout;
use crate::{Kind, Language, SourceFile, Symbol};

pub use self::rust::outside_inline_modules;

pub struct Imports<'a> {
    layout: Layout<'a>,
    ecmascript: ecmascript::Packages<'a>,
    go: go::Modules<'a>,
    java: java::Packages<'a>,
    python: python::Roots<'a>,
    rust: rust::Crates<'a>,
}

/// Languages whose files can import each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Ecmascript,
    Go,
    Java,
    Python,
    Rust,
}

impl<'a> Imports<'a> {
    /// Among `files`, which lie below `root`.
    pub fn on_disk(root: &'a Path, files: &'a [SourceFile]) -> Self {
        let paths = files.iter().map(|file| &*file.path);
        Self::new(root, paths, |path| read_manifest(root, path))
    }

    /// Among `paths`. `read` gives the text of any file, by its path from `root`.
    pub fn new(
        root: &'a Path,
        paths: impl IntoIterator<Item = &'a str>,
        read: impl Fn(&str) -> Option<String> + Send + Sync + 'a,
    ) -> Self {
        let name = root.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        Self {
            layout: Layout::new(name, paths, Box::new(read)),
            ecmascript: ecmascript::Packages::default(),
            go: go::Modules::default(),
            java: java::Packages::default(),
            python: python::Roots::default(),
            rust: rust::Crates::default(),
        }
    }

    /// The other files that the file at `path`, which has these `symbols`, imports. Sorted.
    pub fn of_file(&self, path: &str, symbols: &[Symbol]) -> Vec<&'a str> {
        let imports = symbols.iter().filter(|symbol| symbol.kind == Kind::Import);
        let resolve = |import: &Symbol| {
            let depth = import.parent.as_ref().map_or(0, |parent| parent.split('.').count());
            self.resolve(path, &outside_inline_modules(&import.name, depth))
        };
        let mut files: Vec<_> = imports.flat_map(resolve).filter(|file| *file != path).collect();
        files.sort_unstable();
        files.dedup();
        files
    }

    /// The files that `import`, as the index spells it, means in the file `from`: several for a Go
    /// or Java package, and none for a dependency.
    pub fn resolve(&self, from: &str, import: &str) -> Vec<&'a str> {
        // These two go on past the module, to name something inside it.
        let separator = match Family::of(from) {
            Some(Family::Rust) => "::",
            Some(Family::Java) => ".",
            _ => return self.module(from, import),
        };
        let shorter = |path: &&str| path.rfind(separator).map(|end| &import[..end]);
        let mut found =
            std::iter::successors(Some(import), shorter).map(|it| self.module(from, it));
        found.find(|files| !files.is_empty()).unwrap_or_default()
    }

    /// The files of the Go or Java `package` that the file at `path` is in.
    pub fn neighbours(&self, path: &str, package: &str) -> Vec<&'a str> {
        let beside = |ending| self.layout.files_in(layout::folder_of(path), ending);
        match Family::of(path) {
            Some(Family::Go) => beside(".go"),
            Some(Family::Java) => {
                [beside(".java"), self.module(path, &format!("{package}.*"))].concat()
            }
            _ => Vec::new(),
        }
    }

    /// Resolves `name` like [`Self::resolve`], but only if all of it is the name of a module.
    pub fn module(&self, from: &str, name: &str) -> Vec<&'a str> {
        let layout = &self.layout;
        match Family::of(from) {
            Some(Family::Ecmascript) => Vec::from_iter(self.ecmascript.module(layout, from, name)),
            Some(Family::Go) => self.go.package(layout, from, name),
            Some(Family::Java) => self.java.module(layout, from, name),
            Some(Family::Python) => self.python.module(layout, from, name),
            Some(Family::Rust) => Vec::from_iter(self.rust.module(layout, from, name)),
            None => Vec::new(),
        }
    }
}

impl Family {
    pub fn of(path: &str) -> Option<Self> {
        Some(match Language::of(Path::new(path))? {
            Language::Go => Self::Go,
            Language::Java => Self::Java,
            Language::Python => Self::Python,
            Language::Rust => Self::Rust,
            Language::JavaScript | Language::Tsx | Language::TypeScript => Self::Ecmascript,
            _ => return None,
        })
    }
}

/// A repository's link could lead to a device, which never ends.
pub(crate) fn read_manifest(root: &Path, path: &str) -> Option<String> {
    let location = root.join(path);
    location.metadata().ok().filter(std::fs::Metadata::is_file)?;
    file::read_text(&location).ok()?
}
