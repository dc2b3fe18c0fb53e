//! The code at one point: a snapshot, `ir.json`, or the files as they are.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use runecho_exec::Deadline;
use runecho_ir::{Codebase, Kind, Parser, Symbol};
use runecho_workspace::{Project, digest, layout};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// Symbols are looked up only for the files that turn out to differ.
pub struct Tree<'a> {
    pub(crate) root_hash: String,
    /// Each file's content hash, by path.
    pub(crate) files: BTreeMap<String, String>,
    pub(crate) symbols: Box<SymbolsOf<'a>>,
}

type SymbolsOf<'a> = dyn Fn(&str) -> Result<Vec<Declared>> + 'a;

/// A symbol's name with its parents, its kind and its hash. The Go release knew no parents or hashes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Declared(pub(crate) String, pub(crate) String, pub(crate) String);

#[derive(Deserialize)]
struct Index {
    root_hash: String,
    files: Option<HashMap<String, IndexedFile>>,
}

#[derive(Deserialize)]
struct IndexedFile {
    hash: String,
    symbols: Option<Box<RawValue>>,
    functions: Option<Box<RawValue>>,
    classes: Option<Box<RawValue>>,
}

impl<'a> Tree<'a> {
    pub fn of_index(project: &Project) -> Result<Self> {
        let path = project.ai_dir().readable(layout::INDEX)?;
        let read = || Ok::<Index, anyhow::Error>(serde_json::from_slice(&std::fs::read(&path)?)?);
        let Index { root_hash, files } =
            read().with_context(|| format!("cannot read {}; `ai-ir` writes it", path.display()))?;
        let entries = files.unwrap_or_default();
        let files =
            entries.iter().map(|(path, entry)| (path.clone(), entry.hash.clone())).collect();
        Ok(Self { root_hash, files, symbols: Box::new(move |path| entries[path].declared()) })
    }

    /// Returns the tree of the files as they are, unless the deadline comes first.
    pub fn of_code(code: &'a Codebase, parser: &'a Parser<'_>, deadline: Deadline) -> Option<Self> {
        let hashes = code.file_hashes(deadline)?;
        let symbols = move |path: &str| {
            let file = code.files().iter().find(|file| file.path == path);
            anyhow::ensure!(!deadline.has_passed(), runecho_exec::Unfinished::TimedOut);
            Ok(declared(&code.symbols(&Vec::from_iter(file), parser, deadline)?.concat()))
        };
        Some(Self {
            root_hash: runecho_ir::root_hash(hashes.iter().map(|(path, hash)| (*path, &**hash))),
            files: hashes
                .into_iter()
                .map(|(path, hash)| (path.to_owned(), hash.into_owned()))
                .collect(),
            symbols: Box::new(symbols),
        })
    }
}

impl IndexedFile {
    fn declared(&self) -> Result<Vec<Declared>> {
        if let Some(symbols) = &self.symbols {
            return Ok(declared(&serde_json::from_str::<Vec<Symbol>>(symbols.get())?));
        }
        let mut found = Vec::new();
        for (kind, names) in [("function", &self.functions), ("class", &self.classes)] {
            let names: Vec<String> =
                names.as_ref().map_or(Ok(Vec::new()), |names| serde_json::from_str(names.get()))?;
            found.extend(
                names.into_iter().map(|name| Declared(name, kind.to_owned(), String::new())),
            );
        }
        Ok(found)
    }
}

fn declared(symbols: &[Symbol]) -> Vec<Declared> {
    let compact = |symbol: &Symbol| {
        let kind = match symbol.kind {
            kind if kind.is_callable() => "function",
            kind if kind.is_type() => "class",
            _ => "value",
        };
        Declared(
            symbol.full_name(),
            kind.to_owned(),
            digest::abbreviate(&symbol.hash, 10).to_owned(),
        )
    };
    symbols.iter().filter(|symbol| symbol.kind != Kind::Import).map(compact).collect()
}
