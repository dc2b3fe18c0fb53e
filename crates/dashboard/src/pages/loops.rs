//! The audit loop's live run, and those that have ended.

use anyhow::Result;
use maud::{Markup, Render, html};
use runecho_audit_loop::{Ending, LiveRun, LoopRun, OpenTasks};
use runecho_provenance::duration;
use runecho_session::dollars;

use super::{Page, Screen};
use crate::charts::{self, Bar, COLOURS};
use crate::view::View;
use crate::widgets::{Tone, Width, badge, empty, facts, prose, table};

pub(super) const PAGE: Page = Page {
    path: "/loops",
    title: "Loop runs",
    subtitle: "What each audit loop closed, what it cost, and why it ended.",
    icon: "M4 11V9a3 3 0 0 1 3-3h12l-3-3M20 13v2a3 3 0 0 1-3 3H5l3 3",
    index,
    detail,
};

fn index(view: &View<'_>) -> Markup {
    let live = runecho_audit_loop::live_run(
        view.workspace.state(),
        view.workspace.project(),
        view.now.timestamp(),
    );
    html! {
        @if let Some(run) = live.transpose() {
            (view.panel(Width::Full, "Live run", run.map(|it| progress(view, &it))))
        }
        (view.panel(Width::Full, "Past runs", list(view)))
    }
}

fn progress(view: &View<'_>, run: &LiveRun) -> Markup {
    let OpenTasks { now, next, later, blocked } = run.tasks;
    let (tone, state) = if run.is_orphaned {
        (Tone::Notable, "its session has ended")
    } else {
        (Tone::Busy, "running")
    };
    let part = |label: &str, done: f64, all: f64, colour| {
        charts::gauge(
            &Bar { label: label.render(), value: done, figure: format!("{done} of {all}"), colour },
            all,
        )
    };
    html! {
        (facts([
            ("Run", html! { span.id { (view.text(&run.id, 60)) } " " (badge(tone, state)) }),
            ("Focus", view.unshared_text(run.focus.as_deref().unwrap_or_default(), 300).render()),
            ("Elapsed", duration(run.elapsed_seconds).render()),
            ("Open tasks", html! { (now) " now, " (next) " next, " (later) " later; " (blocked) " blocked" }),
            ("Last verify", view.unshared_text(run.last_verify.as_deref().unwrap_or_default(), 200).render()),
        ]))
        (part("Iterations", run.iteration.into(), run.budget.into(), COLOURS[0]))
        @if !run.is_hunt { (part("Rows swept", run.rows.swept as f64, run.rows.total as f64, COLOURS[1])) }
    }
}

fn list(view: &View<'_>) -> Result<Markup> {
    let mut runs = runecho_audit_loop::past_runs(view.workspace.project())?;
    if runs.is_empty() {
        return Ok(empty("No run has ended yet", "`/ai-loop` in a session starts one."));
    }
    runs.reverse();
    let row = |run: &LoopRun| {
        [
            html! {
                (view.link(PAGE.path, &run.id, name(view, run)))
                p.quiet { (view.time(&run.started_at)) " · " (duration(run.seconds)) }
            },
            outcome(run),
            run.closed.len().render(),
            dollars(run.cost_usd).render(),
            html! { (run.iterations) " of " (run.budget) },
            charts::track(&[(COLOURS[0], run.iterations.into())], run.budget.into()),
        ]
    };
    let (shown, pager) = view.paged(&runs);
    let headings = ["Run", "Ending", "?>Closed", ">Cost", "?>Iterations", "?"];
    Ok(html! { (table(headings, shown.iter().map(row))) (pager) })
}

fn name(view: &View<'_>, run: &LoopRun) -> String {
    let kind = if run.is_hunt { "Hunt" } else { "Audit" };
    match &run.focus {
        Some(focus) => format!("{kind}: {}", view.unshared_text(focus, 100)),
        None => format!("{kind}: the whole project"),
    }
}

fn outcome(run: &LoopRun) -> Markup {
    let tone = match run.ending {
        Some(Ending::Converged | Ending::Hunted) => Tone::Good,
        Some(Ending::Budget | Ending::Time) => Tone::Notable,
        Some(Ending::Stall | Ending::Blocked) => Tone::Bad,
        Some(Ending::Cancelled) | None => Tone::Plain,
    };
    badge(tone, &run.outcome())
}

fn detail(view: &View<'_>, id: &str) -> Option<Screen> {
    let run = runecho_audit_loop::past_runs(view.workspace.project())
        .ok()?
        .into_iter()
        .rfind(|it| it.id == id)?;
    let told = run.facts().into_iter().map(|[label, text]| (label, prose(&view.text(&text, 500))));
    let session = ("Session".to_owned(), view.session_link(&run.session_id));
    Some(Screen {
        title: name(view, &run),
        subtitle: html! { (outcome(&run)) " " (view.text(&run.reason, 300)) },
        body: html! {
            (view.panel(Width::Half, "Report", Ok(facts(told.chain([session])))))
            (view.panel(Width::Half, "Findings", Ok(findings(view, &run))))
        },
    })
}

fn findings(view: &View<'_>, run: &LoopRun) -> Markup {
    let groups = [
        (&run.open, Tone::Notable, "open"),
        (&run.blocked, Tone::Bad, "blocked"),
        (&run.closed, Tone::Good, "closed"),
        (&run.carried, Tone::Plain, "carried"),
        (&run.dropped, Tone::Plain, "dropped"),
    ];
    let all =
        groups.iter().flat_map(|(found, tone, state)| found.iter().map(|it| (it, *tone, *state)));
    let all: Vec<_> = all.collect();
    if all.is_empty() {
        return empty("No findings", "The backlog stayed empty during this run.");
    }
    let (shown, pager) = view.paged(&all);
    html! {
        ul.rows {
            @for (finding, tone, state) in shown {
                li {
                    div {
                        (prose(&view.text(&finding.text, 200)))
                        p.quiet { (view.text(&finding.id, 20)) " · " (view.text(&finding.severity, 20)) }
                    }
                    (badge(*tone, state))
                }
            }
        }
        (pager)
    }
}
