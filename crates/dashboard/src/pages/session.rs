//! One session: its requests, its handoff, its record and its faults.

use anyhow::Result;
use maud::{Markup, Render, html};
use runecho_provenance::Progress;
use runecho_provenance::search::{full_id, replay};
use runecho_session::handoff::{Handoff, Section, key};
use runecho_session::tokens;
use runecho_workspace::{Fault, layout};

use super::sessions::{cost, short_name};
use super::{Screen, requests};
use crate::view::View;
use crate::widgets::{Width, empty, facts, prose, verify_badge};

const LISTED_FAULTS: usize = 20;
const MAX_SECTION_LINES: usize = 200;

/// Returns the page of the session whose id is, or starts with, `id`.
pub(super) fn screen(view: &View<'_>, id: &str) -> Option<Screen> {
    let titled = |id: &str, body| Screen {
        title: short_name(view, id),
        subtitle: html! { span.id { (view.text(id, 128)) } },
        body,
    };
    let found = || match find(view, id)? {
        Some(id) => Ok(Some(titled(&id, panels(view, &id)?))),
        None => Ok(None),
    };
    found().unwrap_or_else(|error| Some(titled(id, view.panel(Width::Full, "Session", Err(error)))))
}

/// Returns the whole id of the session that `id` means.
fn find(view: &View<'_>, id: &str) -> Result<Option<String>> {
    let sessions = view.sessions()?;
    let records = Progress::mentioning(view.workspace.project(), &[id.to_owned()])?;
    let recorded = records.iter().map(|it| it.session_id.as_str());
    let found = full_id(recorded.chain(sessions.of_any_project().map(|(id, _)| id)), id)?;
    Ok(found.map(str::to_owned).or_else(|| Some(replay(sessions, id).ok()?.id)))
}

fn panels(view: &View<'_>, id: &str) -> Result<Markup> {
    let sessions = view.sessions()?;
    let record = sessions.matching(&[id], &[])?.into_iter().rfind(|it| it.session_id == id);
    let handoff = if view.is_private_session(id) {
        empty("Private work", "`ai-session show ID` prints its handoff in your terminal.")
    } else if let Ok(replay) = replay(sessions, id) {
        account(view, &Handoff::parse(&replay.text))
    } else {
        empty(
            "No handoff here",
            "A session gets one when it ends, and it is shown in that session's own project.",
        )
    };
    Ok(html! {
        @if let Some(session) = sessions.in_ledger(id) { (requests::panels(view, sessions.ledger(), session)?) }
        (view.panel(Width::TwoThirds, "Handoff", Ok(handoff)))
        div.stack.third {
            @if let Some(record) = record { (view.panel(Width::Full, "Record", Ok(figures(view, &record)))) }
            (view.panel(Width::Full, "Faults", faults(view, id)))
        }
    })
}

fn faults(view: &View<'_>, id: &str) -> Result<Markup> {
    let mut faults: Vec<Fault> =
        view.workspace.project().records().mentioning(layout::FAULTS, &[id.to_owned()])?;
    faults.retain(|it| it.session_id() == Some(id));
    Ok(html! {
        @if faults.is_empty() { p.quiet { "None in this project." } }
        (view.faults(faults.iter().rev().take(LISTED_FAULTS)))
        @if faults.len() > LISTED_FAULTS { p.note { "These are the last " (LISTED_FAULTS) " of " (faults.len()) "." } }
    })
}

fn figures(view: &View<'_>, session: &Progress) -> Markup {
    let used =
        session.usage_by_model.values().map(|it| it.total_tokens()).reduce(u64::saturating_add);
    let outside = session.scope_drift.files.as_deref().unwrap_or_default().join(", ");
    let known = facts([
        (if session.is_running() { "Last active" } else { "Ended" }, view.time(&session.timestamp)),
        ("Cost", cost(session).render()),
        ("Tokens", used.map(tokens).unwrap_or_default().render()),
        ("Turns", session.turns.render()),
        ("Files changed", html! { @if session.is_record() { (session.files_changed) } }),
        ("Tasks", html! { @for id in session.task_ids() { (view.task_link(id)) " " } }),
        ("Verify", verify_badge(session.verify_passed)),
        (
            "Not verified",
            prose(&view.text_from(
                &session.session_id,
                session.verify_skipped.as_deref().unwrap_or_default(),
                200,
            )),
        ),
        ("Outside the scope", view.text_from(&session.session_id, &outside, 300).render()),
    ]);
    html! { (known) (view.costs(session.model_costs())) }
}

/// Renders a session's handoff. Its Markdown stays text, but for lists and code. It was redacted whole, as
/// a key may span lines.
fn account(view: &View<'_>, handoff: &Handoff) -> Markup {
    let section = |Section { title, lines }: &Section| {
        html! {
            h3 { (view.text(title, 100)) }
            @for line in lines.iter().take(MAX_SECTION_LINES) {
                @let item = line.strip_prefix("- ");
                p.line.item[item.is_some()] { (prose(&view.without_folders(item.unwrap_or(line)))) }
            }
            @if lines.len() > MAX_SECTION_LINES { p.note { (prose("`ai-session show ID` has the rest.")) } }
        }
    };
    html! {
        @if let Some(intent) = handoff.text(key::INTENT) { p.callout { b { "Next: " } (prose(&view.text(intent, 600))) } }
        @for it in handoff.sections.iter().filter(|it| it.has_news()) { (section(it)) }
    }
}
