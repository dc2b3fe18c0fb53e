//! The parts that pages are made of.

use anyhow::Result;
use jiff::civil::Date;
use maud::{Markup, Render, html};
use runecho_session::dollars;
use runecho_task::{Numbering, Status, Task};
use runecho_workspace::{Fault, digest};

use crate::charts::{self, Bar, COLOURS};
use crate::pages::{SESSIONS, TASKS};
use crate::view::View;

const ROWS_PER_PAGE: usize = 25;
const ROWS_IN_REPORT: usize = 50;

/// How much of a row a panel takes on a wide screen.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Width {
    Third,
    Half,
    TwoThirds,
    Full,
}

/// What a colour says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tone {
    Plain,
    Busy,
    Good,
    Notable,
    Bad,
}

impl Tone {
    pub(crate) fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Busy => "busy",
            Self::Good => "good",
            Self::Notable => "notable",
            Self::Bad => "bad",
        }
    }
}

/// A headline figure: its label, its value and a remark.
pub(crate) type Tile = (&'static str, String, String);

impl View<'_> {
    /// What cannot be read is said in its place, and the other panels stay.
    pub(crate) fn panel(&self, width: Width, title: &str, body: Result<Markup>) -> Markup {
        let width = match width {
            Width::Third => "third",
            Width::Half => "half",
            Width::TwoThirds => "two-thirds",
            Width::Full => "full",
        };
        html! { section.panel.(width) { h2 { (title) } (body.unwrap_or_else(|it| self.problem(&it))) } }
    }

    pub(crate) fn problem(&self, error: &anyhow::Error) -> Markup {
        html! { p.problem role="alert" { (prose(&self.text(&format!("{error:#}"), 500))) } }
    }

    /// The page of `items` that was asked for, and the way to the others.
    pub(crate) fn paged<'a, T>(&self, items: &'a [T]) -> (&'a [T], Markup) {
        let size = if self.is_report() { ROWS_IN_REPORT } else { ROWS_PER_PAGE };
        let last = items.len().div_ceil(size).max(1);
        let page = self.param("page").and_then(|it| it.parse().ok()).unwrap_or(1).clamp(1, last);
        let (start, end) = ((page - 1) * size, items.len().min(page * size));
        let step = |to: usize, relation, label| {
            let is_open = (1..=last).contains(&to) && !self.is_report();
            html! { @if is_open { a.button rel=(relation) href=(self.url_with("page", &to.to_string())) { (label) } } }
        };
        let pager = html! {
            @if last > 1 {
                div.pager {
                    span { (start + 1) "–" (end) " of " (items.len()) }
                    (step(page - 1, "prev", "Previous")) (step(page + 1, "next", "Next"))
                }
            }
        };
        (&items[start..end], pager)
    }

    /// Links that set the parameter `name`, each with its value and label.
    pub(crate) fn switch(&self, name: &str, chosen: &str, choices: &[(&str, &str)]) -> Markup {
        html! {
            @if !self.is_report() {
                div.switch {
                    @for (value, label) in choices {
                        a href=(self.url_with(name, value)) aria-current=[(*value == chosen).then_some("true")] { (label) }
                    }
                }
            }
        }
    }

    pub(crate) fn session_link(&self, id: &str) -> Markup {
        self.link(SESSIONS, id, html! { span.id { (digest::abbreviate(&self.text(id, 128), 8)) } })
    }

    pub(crate) fn task_link(&self, id: &str) -> Markup {
        self.link(TASKS, id, html! { span.id { "#" (self.text(id, 20)) } })
    }

    pub(crate) fn task_title(&self, task: &Task) -> Markup {
        let label =
            html! { span.id { "#" (self.text(&task.id, 20)) } " " (self.title_of(task, 160)) };
        self.link(TASKS, &task.id, label)
    }

    /// Amounts by name, the dearest first.
    pub(crate) fn costs<'a>(&self, costs: impl Iterator<Item = (&'a str, f64)>) -> Markup {
        let mut costs: Vec<_> = costs.collect();
        costs.sort_by(|a, b| b.1.total_cmp(&a.1));
        charts::bars(costs.into_iter().map(|(name, value)| Bar {
            label: self.text(name, 40).render(),
            value,
            figure: dollars(value),
            colour: COLOURS[0],
        }))
    }

    pub(crate) fn faults<'a>(&self, faults: impl Iterator<Item = &'a Fault>) -> Markup {
        html! {
            ul.rows {
                @for fault in faults {
                    li.fault {
                        b.signal { (self.text(&fault.signal, 40)) }
                        span.quiet { (self.time(fault.time().unwrap_or_default())) }
                        p.quiet { (prose(&self.text_from(fault.session_id().unwrap_or_default(), description(self, fault), 140))) }
                    }
                }
            }
        }
    }
}

/// Drift in one task's scope is logged by the session of another, with that task's title.
fn description<'a>(view: &View<'_>, fault: &'a Fault) -> &'a str {
    let is_private = fault.task_id().is_some_and(|id| {
        let (uid, time) =
            (fault.task_uid().unwrap_or_default(), fault.time().and_then(|it| it.parse().ok()));
        view.is_private_task(&Numbering::read(view.workspace.project()).today(id, uid, time))
    });
    if is_private { crate::private::WITHHELD } else { fault.description().unwrap_or_default() }
}

/// A panel on the same page says why there are none.
pub(crate) fn tiles(tiles: impl IntoIterator<Item = Tile>) -> Markup {
    html! {
        dl.tiles {
            @for (label, value, remark) in tiles {
                div { dt { (label) } dd.figure { (value) } dd.quiet { (remark) } }
            }
        }
    }
}

/// A heading that starts with `>` is over numbers, and one with `?` is left out on a narrow screen.
pub(crate) fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [Markup; N]>,
) -> Markup {
    let classes = headings.map(|heading| match (heading.contains('>'), heading.contains('?')) {
        (true, true) => Some("number optional"),
        (true, false) => Some("number"),
        (false, true) => Some("optional"),
        (false, false) => None,
    });
    html! {
        div.scroll {
            table {
                thead { tr {
                    @for (heading, class) in headings.iter().zip(classes) {
                        th scope="col" class=[class] { (heading.trim_start_matches(['>', '?'])) }
                    }
                } }
                tbody {
                    @for row in rows {
                        tr { @for (cell, class) in row.iter().zip(classes) { td class=[class] { (cell) } } }
                    }
                }
            }
        }
    }
}

/// Puts a long table in a box of its own, which the keyboard can scroll.
pub(crate) fn scrolling(description: &str, table: &Markup) -> Markup {
    html! { div.figures tabindex="0" role="group" aria-label=(description) { (table) } }
}

pub(crate) fn date(day: Date) -> Markup {
    html! { time datetime=(day) { (day) } }
}

/// Labels and their values. One with nothing to say is left out.
pub(crate) fn facts(facts: impl IntoIterator<Item = (impl Render, Markup)>) -> Markup {
    let known = facts.into_iter().filter(|(_, value)| !value.0.is_empty());
    html! { dl.facts { @for (label, value) in known { dt { (label) } dd { (value) } } } }
}

pub(crate) fn badge(tone: Tone, label: &str) -> Markup {
    html! { span.badge.(tone.class()) { (label) } }
}

pub(crate) fn verify_badge(passed: Option<bool>) -> Markup {
    match passed {
        Some(true) => badge(Tone::Good, "passed"),
        Some(false) => badge(Tone::Bad, "failed"),
        None => html! {},
    }
}

/// How a task stands, given whether it waits for nothing.
pub(crate) fn state_badge(task: &Task, is_ready: bool) -> (Tone, &'static str) {
    match task.status {
        Status::Done if task.unverified => (Tone::Notable, "unverified"),
        Status::Done => (Tone::Good, "done"),
        Status::InProgress => (Tone::Busy, "in progress"),
        _ if !task.is_unclaimed() => (Tone::Plain, "set aside"),
        _ if is_ready => (Tone::Plain, "ready"),
        _ => (Tone::Notable, "waiting"),
    }
}

/// Says what would be here, and how it gets here.
pub(crate) fn empty(what: &str, how: &str) -> Markup {
    html! { div.empty { b { (what) } p { (prose(how)) } } }
}

/// Text with `code` between backticks.
pub(crate) fn prose(text: &str) -> Markup {
    marked(text, "`", |part| html! { code { (part) } })
}

/// Text in which `mark` sets apart whatever stands between a pair of `sign`s.
pub(crate) fn marked(text: &str, sign: &str, mark: fn(&str) -> Markup) -> Markup {
    if text.matches(sign).count() % 2 == 1 {
        return text.render();
    }
    html! { @for (at, part) in text.split(sign).enumerate() { @if at % 2 == 1 { (mark(part)) } @else { (part) } } }
}
