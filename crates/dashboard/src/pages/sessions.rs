//! Past sessions, their handoffs, and the search of them.

use anyhow::Result;
use maud::{Markup, Render, html};
use runecho_provenance::Progress;
use runecho_provenance::search::{Hit, Kind, MIN_ID_START};
use runecho_session::handoff::{self, HandoffFile, key, section};
use runecho_session::priced_dollars;
use runecho_workspace::digest;

use super::{Page, decisions, session};
use crate::private::WITHHELD;
use crate::view::View;
use crate::widgets::{Tone, Width, badge, empty, marked, prose, table, verify_badge};

pub(super) const PAGE: Page = Page {
    path: "/sessions",
    title: "Sessions",
    subtitle: "What each session did and cost, and what it left for the next.",
    icon: "M4 5h16v11H9l-5 4zM8 9h8M8 12h5",
    index,
    detail: session::screen,
};

const MAX_HITS: usize = 25;

fn index(view: &View<'_>) -> Markup {
    let query = view.param("q");
    html! {
        @if !view.is_report() {
            form.search role="search" action={ "." (PAGE.path) } {
                input type="search" name="q" value=[query] aria-label="Words to find"
                    placeholder="Search sessions and decisions";
                button.button { "Search" }
            }
        }
        @match query {
            Some(query) => (view.panel(Width::Full, "Best matches", matches(view, query))),
            None => (view.panel(Width::Full, "Newest first", list(view))),
        }
    }
}

fn list(view: &View<'_>) -> Result<Markup> {
    let sessions: Vec<_> = view.listed_sessions()?.iter().rev().collect();
    if sessions.is_empty() {
        return Ok(empty("No sessions yet", "Each one shows here from its first request on."));
    }
    let (shown, pager) = view.paged(&sessions);
    Ok(html! { (rows(view, shown)?) (pager) })
}

fn rows(view: &View<'_>, sessions: &[&Progress]) -> Result<Markup> {
    let sessions = view.sessions()?.with_figures(sessions.iter().copied().cloned().collect())?;
    let row = |session: &Progress| {
        let id = &session.session_id;
        let about = subject(view, id).unwrap_or_else(|| short_name(view, id));
        [
            html! { (view.link(PAGE.path, id, prose(&about))) p.quiet { (view.time(&session.timestamp)) } },
            html! { @for id in session.task_ids().take(4) { (view.task_link(id)) " " } },
            html! {
                @if session.is_running() { (badge(Tone::Busy, "running")) }
                (verify_badge(session.verify_passed))
                @if session.scope_drift.drifted { " " (badge(Tone::Notable, "drift")) }
            },
            session.turns.render(),
            html! { @if session.is_record() { (session.files_changed) } },
            cost(session).render(),
        ]
    };
    Ok(table(
        ["Session", "?Tasks", "Outcome", "?>Turns", "?>Files", ">Cost"],
        sessions.iter().map(row),
    ))
}

pub(super) fn short_name(view: &View<'_>, id: &str) -> String {
    format!("Session {}", digest::abbreviate(&view.text(id, 128), 8))
}

/// What the session's handoff says that it did, or else what it was asked.
fn subject(view: &View<'_>, id: &str) -> Option<String> {
    if view.hides_sessions_text() {
        return None;
    }
    if view.is_private_session(id) {
        return Some(WITHHELD.to_owned());
    }
    let name = handoff::archive_name(&id.parse().ok()?);
    let read =
        |state: &runecho_workspace::AiDir| HandoffFile::read(&state.readable(&name).ok()?).ok()?;
    let handoff = read(view.workspace.project().ai_dir())
        .or_else(|| read(view.workspace.project().records()))?
        .handoff;
    let first_of = |title| handoff.section(title).filter(|it| it.has_news())?.lines.first();
    let line = first_of(section::ACCOMPLISHED).or_else(|| first_of(section::LAST_PROMPTS));
    let line = line
        .map(|it| it.trim_start_matches("- ").trim_start_matches("Last reply: "))
        .or_else(|| handoff.text(key::INTENT))?;
    Some(view.text(line, 120))
}

pub(super) fn cost(session: &Progress) -> String {
    let about = if session.cost_estimated { "~" } else { "" };
    format!("{about}{}", priced_dollars(session.cost_usd, session.unpriced_total()))
}

fn matches(view: &View<'_>, query: &str) -> Result<Markup> {
    let mut hits = runecho_provenance::search::search(
        view.sessions()?,
        runecho_decision::SEARCHABLE,
        query,
        MAX_HITS,
    )?;
    hits.retain(|hit| hit.kind == Kind::Decision || !view.is_private_session(&hit.id));
    // A running session, or a private one, has no text to be found by.
    let mut by_id = Vec::new();
    if query.len() >= MIN_ID_START && !query.contains(char::is_whitespace) {
        let is_missed = |it: &&Progress| {
            it.session_id.starts_with(query) && hits.iter().all(|hit| hit.id != it.session_id)
        };
        by_id.extend(view.listed_sessions()?.iter().rev().filter(is_missed).take(MAX_HITS));
    }
    if hits.is_empty() && by_id.is_empty() {
        return Ok(empty("No match", "No session or decision of this project has these words."));
    }
    Ok(html! {
        @if !by_id.is_empty() { (rows(view, &by_id)?) }
        ul.rows { @for it in &hits { (hit(view, it)) } }
    })
}

fn hit(
    view: &View<'_>,
    Hit { kind, id, date, title, snippet, tasks, outcome, .. }: &Hit,
) -> Markup {
    let (path, kind) = match kind {
        Kind::Handoff => (PAGE.path, "Session"),
        Kind::Decision => (decisions::PAGE.path, "Decision"),
    };
    let title = view.text(if title.is_empty() { id } else { title }, 200);
    html! {
        li { div {
            b { (view.link(path, id, title)) }
            p { (marked(&view.text(snippet, 400), "**", |words| html! { mark { (words) } })) }
            p.quiet {
                (kind) " · " (date) " · " (outcome)
                @for task in tasks.iter().take(4) { " · " (view.task_link(&task.id)) }
            }
        } }
    }
}
