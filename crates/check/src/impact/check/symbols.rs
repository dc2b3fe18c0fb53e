//! What a staged change does to symbols.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use runecho_exec::Deadline;
use runecho_ir::{Grammars, Kind, Role, Symbol, Target, Visibility};

use super::staged::ChangedFile;

#[derive(Clone)]
pub(super) struct Located {
    pub(super) symbol: Target,
    pub(super) line: usize,
}

pub(super) struct StagedSymbols {
    /// Public now, and in none of the changed files before.
    pub(super) exported: Vec<Located>,
    /// The symbols that are in none of the changed files now. A class's members go with it, and are not
    /// counted.
    pub(super) deleted: Vec<Located>,
    /// The symbols that are no longer in their file. One that only moved is among them, since an import may
    /// not have.
    pub(super) gone: Vec<Located>,
}

/// A file's symbols by full name, so that overloads are one.
type Declared = BTreeMap<String, Symbol>;

impl StagedSymbols {
    pub(super) fn of(files: &[ChangedFile], grammars: &dyn Grammars) -> Self {
        let both = |it: &ChangedFile| {
            [&it.before, &it.after].map(|text| declared(grammars, &it.path, text))
        };
        let versions: Vec<_> = files.par_iter().map(both).collect();
        let (mut gone, mut arrived) = (Vec::new(), BTreeSet::new());
        let (mut exported, mut unexported) = (Vec::new(), BTreeSet::new());
        for (ChangedFile { path, .. }, [before, after]) in files.iter().zip(&versions) {
            let locate = |(name, symbol): (&String, &Symbol)| Located {
                symbol: Target { path: path.clone(), name: name.clone() },
                line: symbol.line,
            };
            let exports =
                |all: &Declared, name: &str| all.get(name).is_some_and(|it| is_export(path, it));
            gone.extend(before.iter().filter(|(name, _)| !after.contains_key(*name)).map(locate));
            arrived.extend(after.keys().filter(|name| !before.contains_key(*name)));
            exported.extend(
                after
                    .iter()
                    .filter(|(it, _)| exports(after, it) && !exports(before, it))
                    .map(locate),
            );
            unexported
                .extend(before.keys().filter(|it| exports(before, it) && !exports(after, it)));
        }
        exported.retain(|it| !unexported.contains(&it.symbol.name));

        let all_gone: BTreeSet<_> =
            gone.iter().map(|it| (&*it.symbol.path, &*it.symbol.name)).collect();
        let is_deleted = |Located { symbol: Target { path, name }, .. }: &&Located| {
            let parent = name.rsplit_once('.').map(|(parent, _)| (&**path, parent));
            !arrived.contains(name) && !parent.is_some_and(|parent| all_gone.contains(&parent))
        };
        Self { exported, deleted: gone.iter().filter(is_deleted).cloned().collect(), gone }
    }
}

fn declared(grammars: &dyn Grammars, path: &str, text: &[u8]) -> Declared {
    let parsed = grammars.parse(path, text, Deadline::NEVER);
    let symbols = parsed.into_iter().flat_map(|parsed| parsed.symbols).rev();
    symbols.filter(|it| it.kind != Kind::Import).map(|it| (it.full_name(), it)).collect()
}

fn is_export(path: &str, symbol: &Symbol) -> bool {
    let is_product = !symbol.test && Role::of(path) == Role::Product;
    is_product && symbol.visibility == Visibility::Public && symbol.parent.is_none()
}
