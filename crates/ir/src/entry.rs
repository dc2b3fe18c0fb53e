//! What the index says about one file.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbol {
    pub name: String,
    pub kind: Kind,
    /// The type, class or module that holds it, with `.` between levels.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// Counted from 1.
    pub line: usize,
    pub end_line: usize,
    pub visibility: Visibility,
    /// A hash of the declaration's text, which holds when the declaration only moves.
    pub hash: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub test: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Function,
    Method,
    Class,
    /// A struct, enum, record, union or alias.
    Type,
    /// An interface, trait or annotation type.
    Interface,
    Constant,
    Variable,
    Macro,
    Import,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Visibility {
    Public,
    /// Wider than private and less than public: protected, package-private, `pub(crate)`.
    Restricted,
    Private,
}

impl Symbol {
    /// Returns the symbol's name with all of its parents.
    pub fn full_name(&self) -> String {
        self.parent.as_ref().map_or(self.name.clone(), |parent| format!("{parent}.{}", self.name))
    }

    /// Returns the symbol's name with its nearest parent, as in `Cart.total`.
    pub fn short_name(&self) -> String {
        match self.parent.as_deref().and_then(|parent| parent.rsplit('.').next()) {
            Some(parent) => format!("{parent}.{}", self.name),
            None => self.name.clone(),
        }
    }
}

impl Kind {
    pub fn is_callable(self) -> bool {
        matches!(self, Self::Function | Self::Method)
    }

    pub fn is_type(self) -> bool {
        matches!(self, Self::Class | Self::Type | Self::Interface)
    }
}

impl Visibility {
    pub fn public_if(is_public: bool) -> Self {
        if is_public { Self::Public } else { Self::Private }
    }
}

/// One value of `files` in `ir.json`. The four lists of names are the Go release's.
#[derive(Serialize)]
pub(crate) struct FileEntry<'a> {
    hash: &'a str,
    imports: BTreeSet<&'a str>,
    functions: BTreeSet<&'a str>,
    classes: BTreeSet<&'a str>,
    exports: BTreeSet<&'a str>,
    language: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    syntax_errors: bool,
    symbols: &'a [Symbol],
}

/// What was found in a file.
#[derive(Debug, Default)]
pub struct Parsed {
    /// The file's symbols, in source order.
    pub symbols: Vec<Symbol>,
    /// Names that the file exports without declaring them.
    pub reexports: Vec<String>,
    pub has_errors: bool,
}

impl<'a> FileEntry<'a> {
    pub(crate) fn new(hash: &'a str, language: &'a str, parsed: &'a Parsed) -> Self {
        let names = |select: fn(&Symbol) -> bool| -> BTreeSet<&str> {
            parsed.symbols.iter().filter(|symbol| select(symbol)).map(|s| s.name.as_str()).collect()
        };
        let mut exports = names(|symbol| {
            symbol.visibility == Visibility::Public
                && symbol.parent.is_none()
                && symbol.kind != Kind::Import
        });
        exports.extend(parsed.reexports.iter().map(String::as_str));
        Self {
            hash,
            imports: names(|symbol| symbol.kind == Kind::Import),
            functions: names(|symbol| symbol.kind.is_callable()),
            classes: names(|symbol| symbol.kind.is_type()),
            exports,
            language,
            syntax_errors: parsed.has_errors,
            symbols: &parsed.symbols,
        }
    }
}
