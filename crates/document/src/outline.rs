//! The code's structure: the product's files and what they declare.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_ir::{Codebase, Kind, Parser, Role, Symbol, Visibility};
use runecho_workspace::{Workspace, digest};

const HASH_DIGITS: usize = 12;

/// The full names in each of the product's files.
pub(crate) type Names = BTreeMap<String, BTreeSet<String>>;

pub(crate) struct Outline {
    pub(crate) code: Codebase,
    /// The symbols of each of the code's files.
    symbols: Vec<Vec<Symbol>>,
    /// The modules in the order of their paths, without tests and examples.
    pub(crate) modules: Vec<Module>,
    /// Bodies, comments, line ends and the order of declarations have no part in it.
    pub(crate) hash: String,
}

pub(crate) struct Module {
    pub(crate) path: String,
    pub(crate) symbols: Vec<Symbol>,
}

impl Outline {
    /// Reads the index where it still holds, and the files where it does not. Writes nothing.
    pub(crate) fn survey(workspace: &Workspace) -> Result<Self> {
        let code =
            Codebase::survey(workspace.project(), &workspace.settings().index, Deadline::NEVER)?;
        let symbols = code.symbols(
            &Vec::from_iter(code.files()),
            &Parser::worker(workspace),
            Deadline::NEVER,
        )?;
        let files = code.files().iter().zip(&symbols);
        let modules: Vec<_> = files
            .filter(|(file, _)| Role::of(&file.path) == Role::Product)
            .map(|(file, symbols)| Module::new(&file.path, symbols))
            .collect();
        let shape = |it: &Module| {
            let shapes = it.symbols.iter().map(|it| (it.full_name(), it.kind, it.visibility));
            serde_json::to_vec(&(&it.path, shapes.collect::<Vec<_>>()))
        };
        let shapes = modules.iter().map(shape).collect::<Result<Vec<_>, _>>()?;
        Ok(Self { hash: short_hash(shapes.concat()), code, symbols, modules })
    }

    pub(crate) fn names(&self) -> Names {
        let names = |it: &Module| it.symbols.iter().map(Symbol::full_name).collect();
        self.modules.iter().map(|module| (module.path.clone(), names(module))).collect()
    }

    /// Tests and imports too.
    pub(crate) fn everything(&self) -> impl Iterator<Item = (&str, &[Symbol])> {
        self.code.files().iter().zip(&self.symbols).map(|(file, it)| (&*file.path, &**it))
    }

    /// The text of as many modules as fit in `max_bytes`, and how many did not. Those near the root
    /// and those that offer most are chosen first. A module with no text is not counted.
    pub(crate) fn describe(
        &self,
        max_bytes: usize,
        text_of: impl Fn(&Module) -> Option<String>,
    ) -> (String, usize) {
        let mut modules = Vec::from_iter(&self.modules);
        modules
            .sort_by_cached_key(|it| (it.path.matches('/').count(), Reverse(it.offers().count())));
        let (mut chosen, mut used) = (BTreeMap::new(), 0);
        for (at, module) in modules.iter().enumerate() {
            let Some(text) = text_of(module) else { continue };
            used += text.len();
            if used > max_bytes {
                return (chosen.into_values().collect(), modules.len() - at);
            }
            chosen.insert(&module.path, text);
        }
        (chosen.into_values().collect(), 0)
    }
}

impl Module {
    fn new(path: &str, all: &[Symbol]) -> Self {
        let mut symbols: Vec<_> =
            all.iter().filter(|it| !it.test && it.kind != Kind::Import).cloned().collect();
        symbols.sort_by_cached_key(|it| (it.full_name(), it.kind as u8, it.visibility));
        symbols.dedup_by_key(|it| it.full_name());
        Self { path: path.to_owned(), symbols }
    }

    /// Returns the module's most visible symbols. These are the public ones, unless it is a script or a
    /// program's inside.
    pub(crate) fn offers(&self) -> impl Iterator<Item = &Symbol> {
        let widest = self.symbols.iter().map(|it| it.visibility).min();
        self.symbols.iter().filter(move |it| Some(it.visibility) == widest)
    }

    /// What other programs can use, and `main`.
    pub(crate) fn interface(&self) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().filter(|it| {
            it.parent.is_none() && (it.visibility == Visibility::Public || it.name == "main")
        })
    }
}

pub(crate) fn short_hash(bytes: impl AsRef<[u8]>) -> String {
    digest::abbreviate(&digest::hex(bytes), HASH_DIGITS).to_owned()
}
