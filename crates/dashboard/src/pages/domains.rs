//! The work of each domain, by state and by rung.

use maud::{Markup, Render, html};
use runecho_domain::{Binding, Board, DomainWork, ItemView};
use runecho_task::{Label, State};

use super::{Page, Screen, TASKS};
use crate::charts::{self, Bar, COLOURS};
use crate::private::WITHHELD;
use crate::view::View;
use crate::widgets::{Tone, Width, badge, empty, facts, table};

pub(super) const PAGE: Page = Page {
    path: "/domains",
    title: "Domains",
    subtitle: "How far each kind of work has climbed, and what waits at a gate.",
    icon: "M7 3v18M17 3v18M7 7h10M7 12h10M7 17h10",
    index,
    detail,
};

fn index(view: &View<'_>) -> Markup {
    let board = match view.board() {
        Ok(board) => board,
        Err(error) => return view.panel(Width::Full, "Domains", Err(error)),
    };
    let overview = board.overview();
    html! {
        @for binding in board.domains.all() {
            @let work = work_of(&overview.domains, binding);
            (view.panel(if view.is_report() { Width::Full } else { Width::Third }, &view.text(&binding.id, 40), Ok(html! {
                (ladder(view, binding, work))
                @if view.is_report() { @if !work.is_empty() { (items(view, binding, work)) } }
                @else { p.note { (view.link(PAGE.path, &binding.id, runecho_workspace::text::counted(work.len(), "item"))) } }
            })))
        }
        @for problem in &board.domains.problems { section.panel.full { (view.problem(problem)) } }
    }
}

fn detail(view: &View<'_>, id: &str) -> Option<Screen> {
    let board: Board<'_> = view.board().ok()?;
    let (binding, overview) = (board.domains.get(id).ok()?, board.overview());
    let work = work_of(&overview.domains, binding);
    let gate = facts([
        ("Cannot be undone", view.text(&binding.gate.irreversible_action, 200).render()),
        ("Who decides", view.text(&binding.gate.authoriser, 200).render()),
        ("Passing means", view.text(&binding.verify.passing, 300).render()),
    ]);
    Some(Screen {
        title: view.text(&binding.id, 40),
        subtitle: view.text(&binding.unit_of_work.description, 200).render(),
        body: html! {
            (view.panel(Width::Half, "Rungs", Ok(ladder(view, binding, work))))
            (view.panel(Width::Half, "Gate", Ok(gate)))
            (view.panel(Width::Full, "Work", Ok(items(view, binding, work))))
        },
    })
}

fn work_of<'a>(all: &'a [DomainWork], binding: &Binding) -> &'a [ItemView] {
    all.iter().find(|it| it.id.as_ref() == Some(&binding.id)).map_or(&[], |it| &it.items)
}

fn ladder(view: &View<'_>, binding: &Binding, work: &[ItemView]) -> Markup {
    charts::bars(binding.verify.rungs.iter().map(|rung| {
        let count = work.iter().filter(|item| item.rung.as_ref() == Some(&rung.id)).count();
        Bar {
            label: html! { (view.text(&rung.name, 40)) " " span.quiet { (rung.verifier.name()) @if !rung.reversible { ", irreversible" } } },
            value: count as f64,
            figure: count.to_string(),
            colour: COLOURS[if rung.reversible { 0 } else { 2 }],
        }
    }))
}

fn items(view: &View<'_>, binding: &Binding, work: &[ItemView]) -> Markup {
    if work.is_empty() {
        return empty(
            "No work here yet",
            "`ai-task place ID --domain NAME` puts a task in a domain.",
        );
    }
    let row = |item: &ItemView| {
        let id = item.rung.as_deref().unwrap_or_default();
        let rung =
            binding.verify.rungs.iter().find(|rung| rung.id == id).map_or(id, |rung| &rung.name);
        [
            work_title(view, &item.id, item.title.as_deref()),
            html! { (item.kind.name()) @if let Some(number) = item.issue { ", issue " (number) } },
            view.text(rung, 40).render(),
            html! { (state_badges(item.state, &item.labels)) @for gate in &item.gates { " " (badge(Tone::Notable, gate.name())) } },
        ]
    };
    let (shown, pager) = view.paged(work);
    html! { (table(["Work", "?Type", "Rung", "State"], shown.iter().map(row))) (pager) }
}

pub(super) fn work_title(view: &View<'_>, id: &str, title: Option<&str>) -> Markup {
    view.link(TASKS, id, html! { span.id { "#" (view.text(id, 20)) } " " (view.text(title.unwrap_or(WITHHELD), 160)) })
}

pub(super) fn state_badges(state: State, labels: &[Label]) -> Markup {
    let tone = match state {
        State::Open => Tone::Plain,
        State::InProgress | State::Reopened => Tone::Busy,
        State::Blocked => Tone::Bad,
        State::Resolved | State::Closed => Tone::Good,
    };
    let label_tone = |label| match label {
        Label::Vetoed => Tone::Bad,
        Label::GatePending => Tone::Notable,
        _ => Tone::Plain,
    };
    html! { (badge(tone, state.name())) @for label in labels { " " (badge(label_tone(*label), label.name())) } }
}
