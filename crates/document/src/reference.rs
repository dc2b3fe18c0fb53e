//! The section that the index alone gives. It is the same on every machine, and of bounded size.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use runecho_ir::Symbol;
use runecho_privacy::excerpt;
use runecho_workspace::text::counted;

use crate::outline::{Module, Outline};
use crate::purpose::Purpose;

const MAX_LIST_BYTES: usize = 12_000;
const MAX_FOLDERS: usize = 30;
const MAX_NAMES: usize = 12;
const MAX_CODE_BYTES: usize = 200;

pub(crate) fn section(purpose: Purpose, outline: &Outline) -> String {
    let item = |module: &Module, names: Option<String>| {
        Some(format!("- {}: {}\n", code(&module.path), names?))
    };
    let (heading, (list, left_out)) = match purpose {
        Purpose::Overview => return format!("## Layout\n\n{}", layout(outline)),
        Purpose::Usage => (
            "Public interface",
            outline.describe(MAX_LIST_BYTES, |it| item(it, code_list(it.interface().map(label)))),
        ),
        _ => (
            "Code reference",
            outline.describe(MAX_LIST_BYTES, |it| item(it, code_list(it.offers().map(label)))),
        ),
    };
    let rest = match left_out {
        0 if list.is_empty() => "The index lists none.".to_owned(),
        0 => String::new(),
        _ => format!("- And {}", counted(left_out, "more file")),
    };
    format!("## {heading}\n\n{list}{rest}").trim_end().to_owned()
}

/// The source folders, to the greatest depth at which they are few enough.
pub(crate) fn layout(outline: &Outline) -> String {
    let at_depth = |depth: usize| {
        let mut folders = BTreeMap::<String, Vec<&str>>::new();
        for Module { path, .. } in &outline.modules {
            let steps = path.split_inclusive('/').take_while(|step| step.ends_with('/'));
            folders.entry(steps.take(depth).collect()).or_default().push(path);
        }
        folders
    };
    let fitting = [3, 2].into_iter().map(at_depth).find(|folders| folders.len() <= MAX_FOLDERS);
    let folders = fitting.unwrap_or_else(|| at_depth(1));
    let line = |(folder, paths): (&String, &Vec<&str>)| {
        let extensions: BTreeSet<_> =
            paths.iter().filter_map(|path| Path::new(path).extension()?.to_str()).collect();
        let kinds = code_list(extensions.iter().map(|it| format!(".{it}"))).unwrap_or_default();
        let folder = code(if folder.is_empty() { "./" } else { folder });
        format!("- {folder}: {} ({kinds})", counted(paths.len(), "source file"))
    };
    let rest = folders.len().saturating_sub(MAX_FOLDERS);
    let rest = (rest > 0).then(|| format!("- And {}", counted(rest, "more folder")));
    folders.iter().take(MAX_FOLDERS).map(line).chain(rest).collect::<Vec<_>>().join("\n")
}

/// The first few of `names`, if there are any.
pub(crate) fn code_list(mut names: impl Iterator<Item = impl AsRef<str>>) -> Option<String> {
    let shown: Vec<_> = names.by_ref().take(MAX_NAMES).map(|name| code(name.as_ref())).collect();
    match names.count() {
        _ if shown.is_empty() => None,
        0 => Some(shown.join(", ")),
        rest => Some(format!("{} and {rest} more", shown.join(", "))),
    }
}

/// A span of code that nothing in `text` can end.
pub(crate) fn code(text: &str) -> String {
    format!("`{}`", excerpt(text, MAX_CODE_BYTES).replace('`', "'"))
}

fn label(symbol: &Symbol) -> String {
    symbol.full_name() + if symbol.kind.is_callable() { "()" } else { "" }
}
