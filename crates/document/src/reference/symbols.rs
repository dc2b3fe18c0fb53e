//! Writes lists of files with the names that they declare.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use runecho_ir::{Family, Symbol, Visibility};
use runecho_workspace::text::counted;

use super::{list, paragraphs};
use crate::facts::Facts;
use crate::inline::{code, code_list};
use crate::manifests::{Library, Program};
use crate::outline::{Module, Outline, label};
use crate::project_files::folder_and_name;

const MAX_LIST_BYTES: usize = 12_000;
const MAX_KEY_FILES: usize = 12;
const MAX_INTERFACE_FILES: usize = 20;

/// Each file's symbols, for as many files as fit.
pub(super) fn of_every_file(outline: &Outline) -> String {
    let item = |it: &Module| {
        Some(format!("- {}: {}\n", code(&it.path), code_list(it.offers().map(label))?))
    };
    match outline.describe(MAX_LIST_BYTES, item) {
        (list, 0) => list.trim_end().to_owned(),
        (list, left_out) => format!("{list}- And {}", counted(left_out, "more file")),
    }
}

/// A file's line in a list. Lower ranks are shown first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RankedFile<'a> {
    rank: (usize, Reverse<usize>),
    path: &'a str,
    names: String,
}

/// The files that most other files import, with their symbols.
pub(super) fn most_imported(facts: &Facts<'_>) -> String {
    let mut files = Vec::new();
    for module in &facts.modules {
        let is_member =
            |it: &&Symbol| it.parent.is_some() && !it.kind.is_type() && !it.name.starts_with("__");
        let symbols = module.main_symbols().into_iter().chain(module.offers().filter(is_member));
        if let Some(names) = code_list(symbols.map(label)) {
            let importers = facts.imports.importer_count(&module.path);
            let rank = (usize::MAX - importers, Reverse(module.offers().count()));
            files.push(RankedFile { rank, path: &module.path, names });
        }
    }
    let total = files.len();
    if total <= MAX_KEY_FILES {
        return best_files(files, MAX_KEY_FILES, total);
    }
    // The files of a Go package are imported together, so the fullest stands for them all.
    files.sort_unstable();
    let mut packages = BTreeSet::new();
    files.retain(|it| {
        Family::of(it.path) != Some(Family::Go) || packages.insert(folder_and_name(it.path).0)
    });
    let introduction = if facts.imports.is_empty() {
        "These files declare the most names."
    } else {
        "These are the files that the rest of the code imports most."
    };
    paragraphs(&[introduction.to_owned(), best_files(files, MAX_KEY_FILES, total)])
}

/// The public names of the project's libraries, from their entry files outwards.
pub(super) fn public_interface(facts: &Facts<'_>) -> String {
    let is_declared = |it: &Program| it.name.is_some() || it.command.is_some();
    if facts.libraries.is_empty() && facts.programs.iter().any(is_declared) {
        return String::new();
    }
    let mut files = Vec::new();
    for module in &facts.modules {
        let path = &*module.path;
        let distance = if facts.libraries.is_empty() {
            if is_internal(facts, path) { None } else { Some(0) }
        } else {
            facts.libraries.iter().filter_map(|it| distance_from_entry(facts, it, path)).min()
        };
        let Some(distance) = distance else { continue };
        let mut symbols = module.main_symbols();
        symbols.retain(|it| it.visibility == Visibility::Public || it.name == "main");
        let rank = (distance, Reverse(symbols.len()));
        if let Some(names) = code_list(symbols.into_iter().map(label)) {
            files.push(RankedFile { rank, path, names });
        }
    }
    let total = files.len();
    let caveat = if total > 0 && facts.libraries.iter().any(|it| it.entry.is_some()) {
        "Each file declares these names as public. A library may pass on only some of them."
    } else {
        ""
    };
    paragraphs(&[caveat.to_owned(), best_files(files, MAX_INTERFACE_FILES, total)])
}

/// How far `path` is from the entry file of `library`, if the library's users can reach it.
fn distance_from_entry(facts: &Facts<'_>, library: &Library, path: &str) -> Option<usize> {
    if !path.starts_with(&library.folder) {
        return None;
    }
    match library.entry.as_deref() {
        Some(entry) if entry == path => Some(0),
        Some(entry) if facts.imports.imported_by(entry).binary_search(&path).is_ok() => Some(1),
        // A JavaScript package offers only what its entry file exports.
        Some(entry) if Family::of(entry) == Some(Family::Ecmascript) => None,
        _ if is_internal(facts, path) => None,
        _ => Some(2),
    }
}

/// Whether its language's customs keep other projects from importing `path`.
fn is_internal(facts: &Facts<'_>, path: &str) -> bool {
    let is_private_name =
        |it: &str| it == "internal" || it.starts_with('_') && !it.starts_with("__");
    let mut programs = facts.programs.iter().filter_map(|it| it.path.as_deref());
    path.split('/').any(is_private_name)
        || Family::of(path) == Some(Family::Go)
            && programs.any(|it| folder_and_name(it).0 == folder_and_name(path).0)
}

/// A list of the `most` best of `files`, in the order of their paths.
fn best_files(mut files: Vec<RankedFile<'_>>, most: usize, total: usize) -> String {
    files.sort_unstable();
    let best = files.iter().take(most);
    let mut items: Vec<_> = best.map(|it| format!("{}: {}", code(it.path), it.names)).collect();
    items.sort();
    list(&items, total, "file")
}
