//! Where a name is defined.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;
use memchr::memmem::Finder;
use rayon::prelude::*;
use runecho_exec::Deadline;
use serde::Serialize;

use crate::{Codebase, Kind, Origin, Parser, Role, SourceFile, Symbol, TextMatch, Unread};

/// What a search for a name has found.
#[derive(Debug, Default)]
pub struct Findings {
    pub definitions: Vec<Definition>,
    /// The lines of unparsed code that have the name. There are none if a definition has exactly that name.
    pub text_matches: Vec<TextMatch>,
    pub unread: Unread,
}

#[derive(Debug, Clone, Serialize)]
pub struct Definition {
    /// The file's path. A linked project's comes after its namespace and a colon.
    pub path: String,
    #[serde(flatten)]
    pub origin: Option<Origin>,
    pub line: usize,
    /// The name with its nearest parent.
    pub name: String,
    /// The name with all of its parents.
    #[serde(skip)]
    pub full_name: String,
    pub kind: Kind,
    /// Whether it has exactly the name that was asked for.
    pub exact: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    Same,
    OtherCase,
    Start,
    Part,
}

impl Codebase {
    /// The definitions of `name`, which may be `Parent.name`, `module.name` or `module::name`, and then those of
    /// names that contain it. This project's come before linked ones', and the product's before
    /// the tests'.
    pub fn find(&self, name: &str, parser: &Parser<'_>) -> Result<Findings> {
        let mut found = Findings::default();
        let (_, own_name) = parent_and_name(name);
        for code in self.with_linked(Deadline::NEVER) {
            found.definitions.extend(code.find_own(name, parser)?);
            let matches = code.search_text(&[&own_name], |_| true, &mut found.unread)?;
            found.text_matches.extend(matches.concat());
        }
        found.definitions.sort_by_key(|definition| !definition.exact);
        if found.definitions.iter().any(|definition| definition.exact) {
            found.text_matches.clear();
        }
        Ok(found)
    }

    /// Returns the definitions that [`Self::find`] does, without looking in the linked projects.
    pub fn find_own(&self, name: &str, parser: &Parser<'_>) -> Result<Vec<Definition>> {
        let (parent, name) = parent_and_name(name);
        let folded = name.to_ascii_lowercase();
        let finder = Finder::new(&folded);
        let may_define = |file: &&SourceFile| {
            file.read().is_ok_and(|it| finder.find(&it.text().to_ascii_lowercase()).is_some())
        };
        let files: Vec<_> = if name.is_empty() {
            Vec::new()
        } else {
            self.files().par_iter().filter(may_define).collect()
        };

        let likeness = |symbol: &Symbol| match symbol.name.to_ascii_lowercase().find(&folded)? {
            _ if symbol.kind == Kind::Import => None,
            _ if symbol.name == name => Some(Likeness::Same),
            _ if symbol.name.len() == name.len() => Some(Likeness::OtherCase),
            0 => Some(Likeness::Start),
            _ => Some(Likeness::Part),
        };
        let mut found = Vec::new();
        for (file, symbols) in files.iter().zip(self.symbols(&files, parser, Deadline::NEVER)?) {
            let inside = symbols.iter().filter(|it| is_within(it, &file.path, &parent));
            for (symbol, likeness) in inside.filter_map(|it| Some((it, likeness(it)?))) {
                let is_aside = symbol.test || Role::of(&file.path) != Role::Product;
                let definition = Definition {
                    path: self.qualified(&file.path),
                    origin: self.origin().cloned(),
                    line: symbol.line,
                    name: symbol.short_name(),
                    full_name: symbol.full_name(),
                    kind: symbol.kind,
                    exact: likeness == Likeness::Same,
                };
                found
                    .push(((likeness, is_aside, symbol.name.len(), symbol.visibility), definition));
            }
        }
        found.sort_by_key(|(order, _)| *order);
        Ok(found.into_iter().map(|(_, definition)| definition).collect())
    }
}

/// Splits a name as people write it, such as `Cart::total()` or `Cart#total`.
pub(crate) fn parent_and_name(written: &str) -> (String, String) {
    let plain = written.trim().trim_end_matches("()").replace("::", ".").replace('\\', ".");
    let member_mark = plain.rfind('#').filter(|&at| at > 0 && !plain[..at].ends_with('.'));
    match member_mark.or_else(|| plain.rfind('.')) {
        Some(at) => (plain[..at].to_owned(), plain[at + 1..].to_owned()),
        None => (String::new(), plain),
    }
}

/// A symbol with no parent is in its file's module, and in its folder's package.
fn is_within(symbol: &Symbol, path: &str, parent: &str) -> bool {
    let (wanted, path) = (parent.rsplit('.').next(), Path::new(path));
    let modules = [path.file_stem(), path.parent().and_then(Path::file_name)];
    match &symbol.parent {
        _ if parent.is_empty() => true,
        Some(own) => own.rsplit('.').next() == wanted,
        None => modules.contains(&wanted.map(OsStr::new)),
    }
}
