//! Writes the main modules, and how they depend on each other.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use runecho_ir::Family;
use runecho_workspace::text::counted;

use super::{labelled, list, paragraphs};
use crate::facts::{Component, Facts};
use crate::inline::{code, code_list, sentence};

const MAX_BRIEF_MODULES: usize = 12;
const MAX_MODULES: usize = 40;

/// The most important modules, with one sentence for each.
pub(super) fn brief(facts: &Facts<'_>) -> String {
    let item = |it: &Component| labelled(&code(shown_path(&it.path)), &[description(it)]);
    let items: Vec<_> = most_important(facts, MAX_BRIEF_MODULES).into_iter().map(item).collect();
    list(&items, facts.components.len(), "module")
}

/// The modules with their sizes and dependencies.
pub(super) fn detailed(facts: &Facts<'_>) -> String {
    let mut name_counts = BTreeMap::<_, usize>::new();
    for component in &facts.components {
        *name_counts.entry(last_name(&component.path)).or_default() += 1;
    }
    let mut items = Vec::new();
    for component in most_important(facts, MAX_MODULES) {
        let mut label = code(shown_path(&component.path));
        if component.file_count > 1 {
            label = format!("{label} ({})", counted(component.file_count, "file"));
        }
        let mut item = labelled(&label, &[description(component)]);
        let uses = component.uses.iter().map(|path| {
            let is_unique = name_counts.get(last_name(path)) == Some(&1);
            if is_unique { last_name(path) } else { shown_path(path) }
        });
        if let Some(uses) = code_list(uses) {
            item.extend(["\n  - Uses ", &uses]);
        }
        items.push(item);
    }
    let unresolved = facts.modules.iter().filter(|it| Family::of(&it.path).is_none()).count();
    let caveat = match unresolved {
        0 => String::new(),
        _ => format!(
            "Imports are traced in Go, Java, JavaScript, Python, Rust and TypeScript, which leaves out {}.",
            counted(unresolved, "file")
        ),
    };
    paragraphs(&[list(&items, facts.components.len(), "module"), caveat])
}

/// The `most` components that are largest and most connected, in the order of their paths.
fn most_important<'a>(facts: &'a Facts<'_>, most: usize) -> Vec<&'a Component> {
    let mut user_counts = BTreeMap::<_, usize>::new();
    for path in facts.components.iter().flat_map(|it| &it.uses) {
        *user_counts.entry(path).or_default() += 1;
    }
    let mut ranks = Vec::new();
    for (at, it) in facts.components.iter().enumerate() {
        let weight = it.file_count + it.uses.len() + user_counts.get(&it.path).unwrap_or(&0);
        ranks.push((Reverse(weight), at));
    }
    ranks.sort_unstable();
    let mut chosen: Vec<_> = ranks.into_iter().take(most).map(|(_, at)| at).collect();
    chosen.sort_unstable();
    chosen.into_iter().map(|at| &facts.components[at]).collect()
}

/// The component's own words or, failing that, what it holds.
fn description(component: &Component) -> String {
    if let Some(summary) = &component.summary {
        return sentence(summary);
    }
    if component.file_count > 1 {
        let names = code_list(component.main_names.iter()).unwrap_or_default();
        return format!("Its main files are {names}.");
    }
    if let Some((name, summary)) =
        component.main_names.first().zip(component.main_type_summary.as_ref())
    {
        return format!("Defines {}. {}", code(name), sentence(summary));
    }
    code_list(component.main_names.iter()).map(|it| format!("Defines {it}.")).unwrap_or_default()
}

fn shown_path(path: &str) -> &str {
    if path.is_empty() { "./" } else { path }
}

fn last_name(path: &str) -> &str {
    path.split_inclusive('/').next_back().unwrap_or("./")
}
