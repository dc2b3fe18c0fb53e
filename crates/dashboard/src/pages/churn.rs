//! What keeps changing.

use anyhow::Result;
use maud::{Markup, html};
use runecho_snapshot::{Churn, History, Hotspot};
use runecho_workspace::text::counted;

use super::Page;
use crate::charts::{self, Bar, COLOURS, Columns, Stack};
use crate::view::View;
use crate::widgets::{Width, empty};

pub(super) const PAGE: Page = Page {
    path: "/churn",
    title: "Churn",
    subtitle: "The code that keeps changing from one snapshot to the next.",
    icon: "M3 12h4l3-8 4 16 3-8h4",
    index,
    detail: |_, _| None,
};

const CHARTED_SESSIONS: usize = 40;
const CHARTED_HOTSPOTS: usize = 12;

fn index(view: &View<'_>) -> Markup {
    let of = |history: History| {
        let history = history.without(&view.settings().domains.private_set()?);
        Churn::of(&history, Churn::SNAPSHOTS, Churn::MIN_CHANGES)
    };
    let hotspots = match History::open_read_only(view.workspace.project())
        .and_then(|it| it.map(of).transpose())
    {
        Ok(Some(churn)) if !churn.hotspots.is_empty() => html! {
            (view.panel(Width::Half, "Hot files", Ok(hottest(view, &churn, |it| it.symbol.is_none()))))
            (view.panel(Width::Half, "Hot symbols", Ok(hottest(view, &churn, |it| it.symbol.is_some()))))
        },
        none => {
            let how = "Each session takes a snapshot as it starts and ends. What changes twice shows here.";
            view.panel(Width::Full, "Hotspots", none.map(|_| empty("Nothing keeps changing", how)))
        }
    };
    html! { (hotspots) (view.panel(Width::Full, "Files changed by each session", by_session(view))) }
}

fn hottest(view: &View<'_>, churn: &Churn, wanted: fn(&&Hotspot) -> bool) -> Markup {
    let bar = |it: &Hotspot| {
        let path = view.text(&it.path, 120);
        let label = html! {
            @if let Some(symbol) = &it.symbol { (view.text(symbol, 80)) " " span.quiet { (path) } }
            @else { (path) }
        };
        let colour = COLOURS[usize::from(it.symbol.is_some())];
        Bar { label, value: it.changes as f64, figure: format!("{}×", it.changes), colour }
    };
    let hot = churn.hotspots.iter().filter(wanted);
    html! {
        (charts::bars(hot.clone().take(CHARTED_HOTSPOTS).map(bar)))
        p.note { (hot.count()) " changed more than once across the last " (counted(churn.diffs, "diff")) "." }
    }
}

fn by_session(view: &View<'_>) -> Result<Markup> {
    let sessions: Vec<_> = view.listed_sessions()?.iter().filter(|it| it.is_record()).collect();
    let sessions = &sessions[sessions.len().saturating_sub(CHARTED_SESSIONS)..];
    if sessions.is_empty() {
        return Ok(empty("No sessions yet", "Each one is recorded when it ends."));
    }
    let counts = sessions.iter().map(|it| {
        let outside = it.scope_drift.files.as_ref().map_or(0, Vec::len);
        (it.files_changed.saturating_sub(outside) as f64, outside as f64)
    });
    let (inside, outside) = counts.unzip();
    let day =
        |stored: &str| stored.parse().map(|it| view.day_of(it).strftime("%b %-d").to_string());
    let chart = Columns {
        description: "Files changed by each of the latest sessions",
        labels: sessions.iter().map(|it| day(&it.timestamp).unwrap_or_default()).collect(),
        stacks: vec![
            Stack { name: "in scope".to_owned(), colour: COLOURS[0], values: inside },
            Stack {
                name: "outside the task's scope".to_owned(),
                colour: COLOURS[2],
                values: outside,
            },
        ],
        show: |count| count.to_string(),
        unit: 1.0,
        marks: Vec::new(),
    };
    let names = sessions
        .iter()
        .map(|it| html! { (view.session_link(&it.session_id)) " " (view.time(&it.timestamp)) });
    Ok(html! { (chart.draw()) (chart.figures("Session", names)) })
}
