//! The code's structure: the product's files and what they declare.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_ir::{Codebase, Kind, Language, Parser, Role, Symbol};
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
    /// The imports outside its tests. They have no part in the structure's hash.
    pub(crate) imports: Vec<Symbol>,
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
        let (imports, mut symbols): (Vec<_>, Vec<_>) =
            all.iter().filter(|it| !it.test).cloned().partition(|it| it.kind == Kind::Import);
        symbols.sort_by_cached_key(|it| (it.full_name(), it.kind as u8, it.visibility));
        symbols.dedup_by_key(|it| it.full_name());
        Self { path: path.to_owned(), symbols, imports }
    }

    pub(crate) fn language(&self) -> Option<Language> {
        Language::of(self.path.as_ref())
    }

    /// Returns the module's most visible symbols. These are the public ones, unless it is a script or a
    /// program's inside.
    pub(crate) fn offers(&self) -> impl Iterator<Item = &Symbol> {
        let widest = self.symbols.iter().map(|it| it.visibility).min();
        self.symbols.iter().filter(move |it| Some(it.visibility) == widest)
    }

    /// Returns the top-level symbols that it offers: types by their number of members, then functions.
    pub(crate) fn main_symbols(&self) -> Vec<&Symbol> {
        let (mut member_counts, mut type_holders) =
            (BTreeMap::<&str, usize>::new(), BTreeSet::new());
        for symbol in &self.symbols {
            match symbol.parent.as_deref() {
                Some(parent) if symbol.kind.is_type() => _ = type_holders.insert(parent),
                Some(parent) => *member_counts.entry(parent).or_default() += 1,
                None => {}
            }
        }
        let is_ruby = self.language() == Some(Language::Ruby);
        let mut ranked = BTreeMap::new();
        for symbol in self.offers() {
            let name = symbol.full_name();
            let members = member_counts.get(&*name).copied().unwrap_or(0);
            let (is_type, is_callable) = (symbol.kind.is_type(), symbol.kind.is_callable());
            // Ruby wraps its classes in modules that only serve as namespaces.
            let is_main = if is_ruby && is_type {
                members > 0 || !type_holders.contains(&*name)
            } else {
                symbol.parent.is_none() && !name.starts_with("__")
            };
            if is_main {
                ranked.insert((Reverse((members, is_type, is_callable)), name), symbol);
            }
        }
        ranked.into_values().collect()
    }
}

/// A symbol's full name, with `()` if it can be called.
pub(crate) fn label(symbol: &Symbol) -> String {
    symbol.full_name() + if symbol.kind.is_callable() { "()" } else { "" }
}

pub(crate) fn short_hash(bytes: impl AsRef<[u8]>) -> String {
    digest::abbreviate(&digest::hex(bytes), HASH_DIGITS).to_owned()
}
