//! The decisions, and how they bear on each other.

use std::collections::HashSet;

use maud::{Markup, Render, html};
use runecho_decision::{Decision, Decisions, Status};

use super::{Page, Screen};
use crate::charts::{self, Edge, MAX_NODES, Node};
use crate::view::View;
use crate::widgets::{Tone, Width, badge, empty, facts, prose, table};

pub(super) const PAGE: Page = Page {
    path: "/decisions",
    title: "Decisions",
    subtitle: "Why the code is the way it is.",
    icon: "M3 10h5v4H3zM16 4h5v4h-5zM16 16h5v4h-5zM8 12h4M16 6h-4v12h4",
    index,
    detail,
};

const LISTED_PROBLEMS: usize = 5;

fn index(view: &View<'_>) -> Markup {
    let decisions = match Decisions::read(view.workspace.project()) {
        Ok(it) if !it.valid.is_empty() || !it.invalid.is_empty() => it,
        none => {
            let how = "`ai-context decision init` starts the record. An agent is then reminded as it edits.";
            return view.panel(
                Width::Full,
                "Decision graph",
                none.map(|_| empty("No decisions yet", how)),
            );
        }
    };
    let newest_first: Vec<_> = decisions.valid.iter().rev().collect();
    let row = |it: &&Decision| {
        [
            html! {
                (view.link(PAGE.path, &it.id, prose(&view.text(&it.decision, 160))))
                p.quiet { (view.text(&it.affected_files.join(", "), 100)) }
            },
            badge(tone(it), it.status.name()),
            html! { time { (it.created_at) } },
        ]
    };
    let (shown, pager) = view.paged(&newest_first);
    let list = html! {
        @for invalid in decisions.invalid.iter().take(LISTED_PROBLEMS) { (view.problem(&invalid.error)) }
        (table(["Decision", "Status", "?Made"], shown.iter().map(row)))
        (pager)
    };
    html! {
        (view.panel(Width::Full, "Decision graph", Ok(graph(view, &decisions, |_, _| true))))
        (view.panel(Width::Full, "Newest first", Ok(list)))
    }
}

/// The relations that are `wanted`, those of the newest decisions first.
fn graph(view: &View<'_>, decisions: &Decisions, wanted: impl Fn(&str, &str) -> bool) -> Markup {
    let related = decisions.valid.iter().rev().flat_map(|from| {
        from.relations.all().filter_map(move |(kind, to)| Some((from, kind, decisions.find(to)?)))
    });
    let related: Vec<_> = related.filter(|(from, _, to)| wanted(&from.id, &to.id)).collect();
    if related.is_empty() {
        return empty(
            "No relations",
            "A decision that inherits from, conflicts with or replaces another shows here.",
        );
    }
    let mut seen = HashSet::new();
    let linked = related.iter().flat_map(|&(from, _, to)| [from, to]);
    let linked: Vec<_> = linked.filter(|it| seen.insert(&it.id)).collect();
    let nodes = linked.iter().take(MAX_NODES).map(|it| Node {
        id: &it.id,
        caption: format!("{} · {}", it.created_at, it.status.name()),
        text: view.text(&it.decision, 200),
        tone: tone(it),
        url: view.url_of(PAGE.path, &it.id),
    });
    let edges = related.iter().map(|(from, kind, to)| Edge {
        from: &from.id,
        to: &to.id,
        label: kind.replace('_', " "),
        tone: if *kind == "conflicts_with" { Tone::Bad } else { Tone::Plain },
    });
    html! {
        (charts::graph("Decisions and their relations", &nodes.collect::<Vec<_>>(), edges))
        @if linked.len() > MAX_NODES {
            p.note { (MAX_NODES) " of " (linked.len()) " related decisions. A decision's own page has its neighbours." }
        }
    }
}

fn tone(decision: &Decision) -> Tone {
    match decision.status {
        Status::Active => Tone::Good,
        Status::Superseded => Tone::Plain,
        Status::Expired => Tone::Notable,
    }
}

fn detail(view: &View<'_>, id: &str) -> Option<Screen> {
    let decisions = Decisions::read(view.workspace.project()).ok()?;
    let it = decisions.find(id)?;
    let text = |text: &str| prose(&view.text(text, 2000));
    let list = |items: &[String]| html! { @for item in items { p.line.item { (text(item)) } } };
    let record = facts([
        ("Problem", text(&it.problem)),
        ("Decision", text(&it.decision)),
        ("Alternatives", list(&it.alternatives)),
        ("Constraints", list(&it.constraints)),
        ("What failed", list(&it.failures)),
        ("Expires when", list(&it.expiry_conditions)),
        ("Revisit when", text(&it.future_reminders.revisit_when)),
        ("Who might repeat it", text(&it.future_reminders.who_might_repeat)),
        (
            "Files",
            html! { @for glob in &it.affected_files { code { (view.text(glob, 200)) } " " } },
        ),
        ("Modules", text(&it.affected_modules.join(", "))),
        ("Source", view.text(&it.source.reference, 100).render()),
    ]);
    Some(Screen {
        title: view.text(&it.decision, 120),
        subtitle: html! { span.id { (it.id) } " " (badge(tone(it), it.status.name())) },
        body: html! {
            (view.panel(Width::Full, "Record", Ok(record)))
            (view.panel(Width::Full, "Relations", Ok(graph(view, &decisions, |a, b| a == id || b == id))))
        },
    })
}
