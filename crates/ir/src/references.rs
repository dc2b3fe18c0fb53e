//! The terms of a search for references: the code to search, the symbols sought and the places found.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::find::parent_and_name;
use crate::imports::{Family, read_manifest};
use crate::{Codebase, SourceFile, TextMatch, Unread};

/// One version of a project's code.
pub struct Texts<'a> {
    pub root: &'a Path,
    /// The source files.
    pub paths: Vec<&'a str>,
    /// The function that reads any file's text, manifests included.
    pub read: Box<Read<'a>>,
}

type Read<'a> = dyn Fn(&str) -> Option<Vec<u8>> + Send + Sync + 'a;

/// A symbol whose references are sought. It may have been removed, even with its file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Target {
    pub path: String,
    /// The symbol's name with all of its parents.
    pub name: String,
}

/// A line that refers to a symbol.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    pub path: String,
    pub line: usize,
    /// The enclosing symbol, with its nearest parent.
    pub within: Option<String>,
    pub kind: Link,
}

/// The way in which a line refers to a symbol.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    Import,
    Use,
    /// A member of that name, on a value whose type the code does not spell out.
    Possible,
    /// The name as a whole word, in a file whose references are not followed.
    Text,
}

impl Codebase {
    /// Returns the lines that have the name of each of `targets`, in the files whose references to it are
    /// not followed. A target with no path has no known definition.
    pub fn text_references(&self, targets: &[Target]) -> Result<(Vec<Vec<Reference>>, Unread)> {
        let names: Vec<_> = targets.iter().map(|it| parent_and_name(&it.name).1).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let is_followed = |path: &str| Family::of(path).is_some();
        // Any file may use what is defined in a language that is not followed.
        let is_searched_everywhere = |it: &Target| !it.path.is_empty() && !is_followed(&it.path);
        let needs_all_files = targets.iter().any(is_searched_everywhere);
        let mut unread = Unread::default();
        let matches =
            self.search_text(&names, |path| !needs_all_files && is_followed(path), &mut unread)?;
        let references = |(target, mut matches): (&Target, Vec<TextMatch>)| {
            matches.retain(|it| is_searched_everywhere(target) || !is_followed(&it.path));
            let reference =
                |TextMatch { path, line }| Reference { path, line, within: None, kind: Link::Text };
            matches.into_iter().map(reference).collect()
        };
        Ok((targets.iter().zip(matches).map(references).collect(), unread))
    }

    /// Returns the code as it is in the work tree.
    pub(crate) fn texts(&self) -> Texts<'_> {
        let (root, files) = (self.project.root(), self.files());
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
    /// Returns the name without its parents.
    pub fn own_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// Returns the full name of the symbol that holds this one.
    pub fn parent(&self) -> Option<&str> {
        Some(self.name.rsplit_once('.')?.0)
    }
}
