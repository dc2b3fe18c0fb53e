//! The names that `ir.json` lists, whichever release wrote it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use runecho_ir::{Kind, Role, Symbol};
use serde::Deserialize;

use crate::claims::spelling::identifiers;

#[derive(Debug, Default)]
pub struct Symbols {
    /// Each declared name, with a file that has it: the product's before a test's.
    pub declared: BTreeMap<String, String>,
    pub(crate) paths: Vec<String>,
    pub(crate) types: BTreeSet<String>,
    /// Nested types as people write them: `AgentOptions` for `Agent.Options`.
    pub(crate) flattened: BTreeSet<String>,
    /// The parts of what is imported.
    pub(crate) imported: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Index {
    files: Option<BTreeMap<String, IndexedFile>>,
}

/// The Go release writes `null` for an empty list, and has no `symbols`.
#[derive(Deserialize)]
struct IndexedFile {
    imports: Option<Vec<String>>,
    functions: Option<Vec<String>>,
    classes: Option<Vec<String>>,
    exports: Option<Vec<String>>,
    symbols: Option<Vec<Named>>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
    kind: Kind,
    parent: Option<String>,
}

impl Symbols {
    pub fn read(index: &Path) -> Result<Self> {
        let read = || Ok::<Index, anyhow::Error>(serde_json::from_slice(&std::fs::read(index)?)?);
        let Index { files } = read()
            .with_context(|| format!("cannot read {}; `ai-ir` writes it", index.display()))?;
        Ok(Self::of_entries(files.into_iter().flatten()))
    }

    /// Collects the names from each file's path and symbols, with no index on disk.
    pub fn of_files<'a>(files: impl Iterator<Item = (&'a str, &'a [Symbol])>) -> Self {
        Self::of_entries(files.map(|(path, symbols)| (path.to_owned(), IndexedFile::of(symbols))))
    }

    fn of_entries(entries: impl Iterator<Item = (String, IndexedFile)>) -> Self {
        let mut all = Self::default();
        for (path, entry) in entries {
            let is_product = Role::of(&path) == Role::Product;
            let imports = entry.imports.iter().flatten().flat_map(|it| identifiers(it));
            all.imported.extend(imports.map(str::to_owned));
            all.types.extend(entry.classes.iter().flatten().cloned());
            let types = entry.symbols.iter().flatten().filter(|it| it.kind.is_type());
            all.flattened.extend(types.filter_map(|it| Some(it.parent.clone()? + &it.name)));
            let symbols = entry.symbols.into_iter().flatten().filter(|it| it.kind != Kind::Import);
            let listed = [entry.functions, entry.classes, entry.exports].into_iter().flatten();
            for name in listed.flatten().chain(symbols.map(|it| it.name)) {
                let home = all.declared.entry(name).or_insert_with(|| path.clone());
                if is_product && *home != path && Role::of(home) != Role::Product {
                    home.clone_from(&path);
                }
            }
            all.paths.push(path);
        }
        all
    }
}

impl IndexedFile {
    fn of(symbols: &[Symbol]) -> Self {
        let names = |select: fn(Kind) -> bool| {
            Some(symbols.iter().filter(|it| select(it.kind)).map(|it| it.name.clone()).collect())
        };
        let named =
            |it: &Symbol| Named { name: it.name.clone(), kind: it.kind, parent: it.parent.clone() };
        Self {
            imports: names(|kind| kind == Kind::Import),
            functions: None,
            classes: names(Kind::is_type),
            exports: None,
            symbols: Some(symbols.iter().map(named).collect()),
        }
    }
}
