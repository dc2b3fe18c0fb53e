//! Past sessions, their handoffs, and the search of them.

use anyhow::Result;
use maud::{Markup, Render, html};
use runecho_provenance::Progress;
use runecho_provenance::search::{Hit, Kind};
use runecho_session::handoff::{self, Handoff, HandoffFile, Section, key, section};
use runecho_session::{dollars, tokens};
use runecho_workspace::{Fault, digest, layout};

use super::{Page, Screen, decisions};
use crate::private::WITHHELD;
use crate::view::View;
use crate::widgets::{Tone, Width, badge, empty, facts, marked, prose, table, verify_badge};

pub(super) const PAGE: Page = Page {
    path: "/sessions",
    title: "Sessions",
    subtitle: "What each session did and cost, and what it left for the next.",
    icon: "M4 5h16v11H9l-5 4zM8 9h8M8 12h5",
    index,
    detail,
};

const MAX_HITS: usize = 25;
const LISTED_FAULTS: usize = 20;
const MAX_SECTION_LINES: usize = 200;

fn index(view: &View<'_>) -> Markup {
    let query = view.param("q");
    html! {
        @if !view.is_report() {
            form.search role="search" action={ "." (PAGE.path) } {
                input type="search" name="q" value=[query] aria-label="Words to find"
                    placeholder="Search handoffs and decisions";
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
    let sessions: Vec<_> = view.sessions()?.iter().rev().collect();
    if sessions.is_empty() {
        let how = "Each one is recorded when it ends. `ai-governor doctor` checks the hooks.";
        return Ok(empty("No sessions yet", how));
    }
    let row = |session: &&Progress| {
        let id = &session.session_id;
        let about = subject(view, id).unwrap_or_else(|| "No handoff".to_owned());
        [
            html! { (view.link(PAGE.path, id, prose(&about))) p.quiet { (view.time(&session.timestamp)) } },
            html! { @for id in session.task_ids().take(4) { (view.task_link(id)) " " } },
            html! {
                (verify_badge(session.verify_passed))
                @if session.scope_drift.drifted { " " (badge(Tone::Notable, "drift")) }
            },
            session.turns.render(),
            session.files_changed.render(),
            cost(session).render(),
        ]
    };
    let (shown, pager) = view.paged(&sessions);
    let headings = ["Session", "?Tasks", "Outcome", "?>Turns", "?>Files", ">Cost"];
    Ok(html! { (table(headings, shown.iter().map(row))) (pager) })
}

/// What the session's handoff says that it did, or else what it was asked.
fn subject(view: &View<'_>, id: &str) -> Option<String> {
    if view.hides_sessions_text() {
        return Some(format!("Session {}", digest::abbreviate(&view.text(id, 128), 8)));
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

fn cost(session: &Progress) -> String {
    format!("{}{}", if session.cost_estimated { "~" } else { "" }, dollars(session.cost_usd))
}

fn matches(view: &View<'_>, query: &str) -> Result<Markup> {
    let mut hits = runecho_provenance::search::search(
        view.workspace,
        runecho_decision::SEARCHABLE,
        query,
        MAX_HITS,
    )?;
    hits.retain(|hit| hit.kind == Kind::Decision || !view.is_private_session(&hit.id));
    if hits.is_empty() {
        return Ok(empty("No match", "No handoff or decision of this project has these words."));
    }
    Ok(html! { ul.rows { @for it in &hits { (hit(view, it)) } } })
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

fn detail(view: &View<'_>, id: &str) -> Option<Screen> {
    let words = [id.to_owned()];
    let records = Progress::mentioning(view.workspace.project(), &words);
    let record = records.map(|all| all.into_iter().rfind(|it| it.session_id == id)).transpose();
    let replay = runecho_provenance::search::replay(view.workspace.project(), id);
    if record.is_none() && replay.is_err() {
        return None;
    }
    let handoff = if view.is_private_session(replay.as_ref().map_or(id, |it| &it.id)) {
        Ok(empty("Private work", "`ai-session show ID` prints its handoff in your terminal."))
    } else {
        replay.map(|it| account(view, &Handoff::parse(&it.text)))
    };
    let faults =
        view.workspace.project().records().mentioning::<Fault>(layout::FAULTS, &words).map(
            |mut faults| {
                faults.retain(|it| it.session_id() == Some(id));
                let listed = view.faults(faults.iter().rev().take(LISTED_FAULTS));
                if faults.is_empty() {
                    html! { p.quiet { "None." } }
                } else {
                    listed
                }
            },
        );
    let id = view.text(id, 128);
    Some(Screen {
        title: format!("Session {}", digest::abbreviate(&id, 8)),
        subtitle: html! { span.id { (id) } },
        body: html! {
            (view.panel(Width::TwoThirds, "Handoff", handoff))
            div.stack.third {
                @if let Some(record) = record {
                    (view.panel(Width::Full, "Record", record.map(|it| figures(view, &it))))
                }
                (view.panel(Width::Full, "Faults", faults))
            }
        },
    })
}

fn figures(view: &View<'_>, session: &Progress) -> Markup {
    let used =
        session.usage_by_model.values().map(|it| it.total_tokens()).reduce(u64::saturating_add);
    let outside = session.scope_drift.files.as_deref().unwrap_or_default().join(", ");
    let known = facts([
        ("Ended", view.time(&session.timestamp)),
        ("Cost", cost(session).render()),
        ("Tokens", used.map(tokens).unwrap_or_default().render()),
        ("Turns", session.turns.render()),
        ("Files changed", session.files_changed.render()),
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
