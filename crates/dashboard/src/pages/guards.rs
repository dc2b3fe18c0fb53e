//! What the guards have stopped in this project, and how long the hooks take.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use maud::{Markup, Render, html};
use runecho_workspace::Project;
use runecho_workspace::config::Verdict;
use runecho_workspace::state::UserFile;
use serde::Deserialize;

use super::Page;
use crate::charts::{self, Bar, COLOURS, Columns, Stack};
use crate::view::View;
use crate::widgets::{Tone, Width, badge, date, empty, prose, table};

pub(super) const PAGE: Page = Page {
    path: "/guards",
    title: "Guards",
    subtitle: "What the guards have stopped lately, and how long the hooks take.",
    icon: "M12 3l8 3v6c0 5-4 8-8 9-4-1-8-4-8-9V6zM9 12l2 2 4-4",
    index,
    detail: |_, _| None,
};

const CHARTED_DAYS: usize = 30;
const CHARTED_RULES: usize = 5;
/// How much of a command shows until it is unfolded.
const FOLDED_BYTES: usize = 240;
/// More than the audit log keeps of any text.
const MAX_TEXT_BYTES: usize = 32 << 10;

/// A line of the user's audit log, which all their projects share.
#[derive(Deserialize)]
struct Objection {
    ts: Timestamp,
    decision: Verdict,
    #[serde(rename = "pattern")]
    rule: String,
    #[serde(default)]
    reason: String,
    #[serde(default, alias = "command", alias = "file_path", alias = "error")]
    subject: String,
    cwd: PathBuf,
    #[serde(default)]
    session: String,
}

fn index(view: &View<'_>) -> Markup {
    let latency = view.panel(Width::Full, "Hook latency", latency(view));
    match objections(view) {
        Ok(objections) if !objections.is_empty() => html! {
            (view.panel(Width::TwoThirds, "Verdicts by day", Ok(by_day(view, &objections))))
            (view.panel(Width::Third, "Busiest rules", Ok(by_rule(view, &objections))))
            (latency)
            (view.panel(Width::Full, "Verdicts", Ok(list(view, &objections))))
        },
        none => {
            let how = "A command or edit that a guard asks about or denies shows here. What passes is not logged.";
            html! { (view.panel(Width::Full, "Verdicts", none.map(|_| empty("Nothing was stopped", how)))) (latency) }
        }
    }
}

/// Returns the guards' objections, newest first.
fn objections(view: &View<'_>) -> Result<Vec<Objection>> {
    let mut objections: Vec<Objection> =
        view.workspace.state().user_file(UserFile::AuditLog).recent()?;
    let mut known = HashMap::new();
    objections.retain(|it| {
        *known.entry(it.cwd.clone()).or_insert_with(|| is_in(view.workspace.project(), &it.cwd))
    });
    objections.reverse();
    Ok(objections)
}

/// A folder that is gone is judged by the nearest one that is left.
fn is_in(project: &Project, folder: &Path) -> bool {
    let existing = folder.ancestors().find(|it| it.is_absolute() && it.exists());
    existing.and_then(|it| project.work_tree_of(it)).is_some()
}

fn look(verdict: Verdict) -> (Tone, &'static str) {
    if verdict == Verdict::Deny { (Tone::Bad, "denied") } else { (Tone::Notable, "asked") }
}

fn by_day(view: &View<'_>, objections: &[Objection]) -> Markup {
    let days = view.days(CHARTED_DAYS);
    let stack = |verdict| {
        let mut values = vec![0.0; days.len()];
        let given = objections.iter().filter(|it| it.decision == verdict);
        given
            .filter_map(|it| days.binary_search(&view.day_of(it.ts)).ok())
            .for_each(|at| values[at] += 1.0);
        let (tone, name) = look(verdict);
        Stack { name: name.to_owned(), colour: tone.class(), values }
    };
    let chart = Columns {
        description: "Guard verdicts by day",
        labels: days.iter().map(|day| day.strftime("%b %-d").to_string()).collect(),
        stacks: [Verdict::Ask, Verdict::Deny].map(stack).into(),
        show: |count| count.to_string(),
        unit: 1.0,
        marks: Vec::new(),
    };
    html! { (chart.draw()) (chart.figures("Day", days.into_iter().map(date))) }
}

fn by_rule(view: &View<'_>, objections: &[Objection]) -> Markup {
    let mut counts = BTreeMap::<_, u32>::new();
    for objection in objections {
        *counts.entry(&objection.rule).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| Reverse(*count));
    charts::bars(counts.into_iter().take(CHARTED_RULES).map(|(rule, count)| Bar {
        label: view.text(rule, 60).render(),
        value: count.into(),
        figure: count.to_string(),
        colour: COLOURS[0],
    }))
}

fn list(view: &View<'_>, objections: &[Objection]) -> Markup {
    let row = |it: &Objection| {
        let (tone, label) = look(it.decision);
        [
            badge(tone, label),
            html! { (subject(view, it)) p.quiet { (prose(&view.text_from(&it.session, &it.reason, MAX_TEXT_BYTES))) } },
            html! { span.id { (view.text(&it.rule, 40)) } },
            view.time(&it.ts.to_string()),
        ]
    };
    let (shown, pager) = view.paged(objections);
    html! { (table(["Verdict", "Command or file", "?Rule", "?When"], shown.iter().map(row))) (pager) }
}

/// Renders the command or the file. A long one unfolds.
fn subject(view: &View<'_>, objection: &Objection) -> Markup {
    let [start, whole] = [FOLDED_BYTES, MAX_TEXT_BYTES]
        .map(|bytes| view.text_from(&objection.session, &objection.subject, bytes));
    if start == whole {
        return html! { code { (whole) } };
    }
    html! { details.folded { summary { code { (start) } } pre { (whole) } } }
}

fn latency(view: &View<'_>) -> Result<Markup> {
    let mut runs = view.workspace.project().recent_hook_runs()?;
    runs.sort_by_key(|run| run.latency_ms);
    if runs.is_empty() {
        return Ok(empty(
            "No hook has run here",
            "`ai-governor doctor` checks that they are installed.",
        ));
    }
    let mut hooks = BTreeMap::<_, Vec<_>>::new();
    for run in &runs {
        hooks.entry(&run.hook_name).or_default().push(run);
    }

    let percentiles = |runs: &[&runecho_workspace::HookRun]| {
        [50, 95, 100]
            .map(|percent| runs[(runs.len() * percent / 100).min(runs.len() - 1)].latency_ms)
    };
    let widest = hooks.values().map(|runs| percentiles(runs)[1]).max().unwrap_or(0) as f64;
    let rows = hooks.iter().map(|(name, runs)| {
        let [median, high, slowest] = percentiles(runs);
        let failed = runs.iter().filter(|run| run.exit_code != 0).count();
        let in_ms = |ms| if ms == 0 { html! { "<1 ms" } } else { html! { (ms) " ms" } };
        [
            html! { (view.text(name, 40)) @if failed > 0 { " " (badge(Tone::Bad, &format!("{failed} failed"))) } },
            runs.len().render(),
            in_ms(median),
            in_ms(high),
            in_ms(slowest),
            charts::track(&[("c1 faint", high as f64), ("c1", median as f64)], widest),
        ]
    });
    Ok(table(["Hook", "?>Calls", ">Median", ">95%", "?>Slowest", "?Median and 95%"], rows))
}
