//! What may answer to a name once its declaration is removed, although the project declares nothing.

use runecho_ir::Family;

use super::files::Files;
use super::names::{Meaning, Names};
use super::usage::EVERYTHING;

/// Whether the bare `name` in the file at `path` could mean a built-in or a library's symbol.
pub(super) fn may_come_from_outside<'a>(
    files: &Files<'a>,
    family: Family,
    path: &'a str,
    name: &str,
) -> bool {
    let bindings = &files.usage(path).bindings;
    if bindings.iter().any(|it| it.name == name) {
        return false;
    }
    let is_own = |meaning: &Meaning<'_>| match meaning {
        Meaning::Module { from, name } if family == Family::Java => {
            !files.module(from, &format!("{name}.*")).is_empty()
        }
        Meaning::Module { from, name } => !files.module(from, name).is_empty(),
        Meaning::Symbol { .. } | Meaning::Value => true,
    };
    let mut globs = bindings.iter().filter(|it| it.name == EVERYTHING);
    shadowed_built_ins(family).split(' ').any(|it| it == name)
        || globs.any(|glob| !Names::new(files, family).bound(path, glob).iter().any(is_own))
}

/// Returns the built-in names that projects declare for themselves, until the language's own will do.
fn shadowed_built_ins(family: Family) -> &'static str {
    match family {
        Family::Ecmascript => {
            "AbortController AggregateError Awaited Buffer Error Event Map Omit Partial Promise Record \
             Request Response Set URL __dirname __filename crypto fetch performance require structuredClone"
        }
        Family::Go => "any clear comparable max min",
        Family::Java => "Error Exception Module Process Record Runnable",
        Family::Python => {
            "ConnectionError ExceptionGroup FileNotFoundError ModuleNotFoundError PermissionError \
             TimeoutError aiter all anext any bytes callable filter input map next open range str zip"
        }
        Family::Rust => "Box Err Ok Option Result String Vec align_of drop matches size_of todo",
    }
}
