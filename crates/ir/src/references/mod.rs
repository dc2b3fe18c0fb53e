//! Who refers to a symbol.
//!
//! `usage` reads one file, `names` follows a name through imports and packages to its declaration,
//! and `search` picks the files to ask. Only files that hold a wanted word are parsed. Nothing is
//! stored, so the same code serves the work tree and what git has staged.

mod files;
mod members;
mod names;
mod search;
mod stand_ins;
#[cfg(test)]
mod tests;
mod usage;

use std::path::Path;

use serde::Serialize;

pub use self::search::references;
use crate::imports::{Family, read_manifest};
use crate::{Codebase, SourceFile};

/// One version of a project's code.
pub struct Texts<'a> {
    pub root: &'a Path,
    /// The source files.
    pub paths: Vec<&'a str>,
    /// Any file's text, manifests included.
    pub read: Box<Read<'a>>,
}

type Read<'a> = dyn Fn(&str) -> Option<Vec<u8>> + Send + Sync + 'a;

/// A symbol. It, and even its file, may be gone: then what still names it is found.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Target {
    pub path: String,
    /// With all of its parents.
    pub name: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Reference {
    pub path: String,
    pub line: usize,
    /// The enclosing symbol, with its nearest parent.
    pub within: Option<String>,
    pub kind: Link,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    Import,
    Use,
    /// A member of that name, on a value whose type the code does not spell out.
    Possible,
}

impl Codebase {
    pub fn texts<'a>(&'a self, root: &'a Path) -> Texts<'a> {
        let files = self.files();
        let text = |file: &SourceFile| Some(file.read().ok()?.text().into_owned());
        let read = move |path: &str| match files.binary_search_by(|file| (*file.path).cmp(path)) {
            Ok(at) => text(&files[at]),
            Err(_) if Family::of(path).is_some() => None,
            Err(_) => read_manifest(root, path).map(String::into_bytes),
        };
        Texts { root, paths: files.iter().map(|file| &*file.path).collect(), read: Box::new(read) }
    }
}

impl Target {
    /// Without its parents.
    pub fn own_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    fn parent(&self) -> Option<&str> {
        Some(self.name.rsplit_once('.')?.0)
    }
}
