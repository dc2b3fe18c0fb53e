//! The section that needs no model: which facts suit each kind of doc.
//!
//! It is the same on every machine, and of bounded size.

mod commands;
mod entry_points;
mod modules;
mod symbols;

use runecho_workspace::text::counted;

use crate::coverage::Coverage;
use crate::facts::Facts;
use crate::inline::sentence;
use crate::manifests::Activity;
use crate::outline::Outline;
use crate::purpose::Purpose;

/// Returns the section's text, without what `coverage` says that the doc has already. It may be empty.
pub(crate) fn section(
    purpose: Purpose,
    outline: &Outline,
    facts: &Facts<'_>,
    coverage: &Coverage,
) -> String {
    let parts = match purpose {
        Purpose::Overview => {
            let description =
                if coverage.has_introduction { None } else { facts.description.as_deref() };
            let layout =
                if coverage.explains_layout() { String::new() } else { modules::brief(facts) };
            vec![
                description.map(sentence).unwrap_or_default(),
                titled(
                    "Working on the project",
                    &commands::main(facts, coverage, &commands::MAIN_ACTIVITIES),
                ),
                titled("Entry points", &entry_points::brief(facts, coverage)),
                titled("Layout", &layout),
            ]
        }
        Purpose::Technical => vec![
            titled("Entry points", &entry_points::sources(facts)),
            titled("Modules", &modules::detailed(facts)),
            titled("Commands", &commands::all(facts)),
            titled("Code reference", &symbols::most_imported(facts)),
        ],
        Purpose::Usage => {
            let can_be_started = !facts.programs.is_empty()
                || facts.commands.iter().any(|it| it.activity == Activity::Run);
            let activities: &[_] =
                if can_be_started { &[Activity::SetUp, Activity::Run] } else { &[] };
            vec![
                titled("Running from a checkout", &commands::main(facts, coverage, activities)),
                titled("Programs", &entry_points::programs(facts)),
                titled("Libraries", &entry_points::libraries(facts)),
                titled("Public interface", &symbols::public_interface(facts)),
            ]
        }
        Purpose::Changelog | Purpose::Other => {
            vec![titled("Code reference", &symbols::of_every_file(outline))]
        }
    };
    paragraphs(&parts)
}

/// The facts as the model gets them, with those that it could not work out from the code first.
pub(crate) fn for_prompt(facts: &Facts<'_>) -> String {
    paragraphs(&[
        titled(
            "Commands",
            &commands::main(facts, &Coverage::default(), &commands::MAIN_ACTIVITIES),
        ),
        titled("Programs", &entry_points::programs(facts)),
        titled("Libraries", &entry_points::libraries(facts)),
        titled("Modules", &modules::detailed(facts)),
    ])
}

fn titled(heading: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("## {heading}\n\n{body}") }
}

fn paragraphs(parts: &[String]) -> String {
    let parts: Vec<_> = parts.iter().map(String::as_str).filter(|it| !it.is_empty()).collect();
    parts.join("\n\n")
}

/// A list of `items`, which says how many of `total` it leaves out.
fn list(items: &[String], total: usize, noun: &str) -> String {
    let mut lines: Vec<_> = items.iter().map(|item| format!("- {item}")).collect();
    if total > items.len() {
        lines.push(format!("- And {}", counted(total - items.len(), &format!("more {noun}"))));
    }
    lines.join("\n")
}

/// A list of the first `most` of `items`.
fn short_list(items: &[String], most: usize, noun: &str) -> String {
    list(&items[..items.len().min(most)], items.len(), noun)
}

/// A list item's `label`, followed by those of `sentences` that are not empty.
fn labelled(label: &str, sentences: &[String]) -> String {
    let sentences: Vec<_> =
        sentences.iter().map(String::as_str).filter(|it| !it.is_empty()).collect();
    if sentences.is_empty() {
        label.to_owned()
    } else {
        format!("{label}: {}", sentences.join(" "))
    }
}
