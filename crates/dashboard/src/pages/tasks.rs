//! The ledger, what waits for what, and each task's provenance.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use maud::{Markup, Render, html};
use runecho_provenance::{Export, SessionEntry, Summary};
use runecho_session::priced_dollars;
use runecho_task::{Ledger, Task, VerifyResult};
use runecho_workspace::text::counted;

use super::{Page, Screen};
use crate::charts::{self, Edge, MAX_NODES, Node};
use crate::view::View;
use crate::widgets::{Tone, Width, badge, empty, facts, state_badge, table, verify_badge};

pub(super) const PAGE: Page = Page {
    path: "/tasks",
    title: "Tasks",
    subtitle: "What waits for what, and what each task has taken.",
    icon: "M4 7l2 2 3-4M4 17l2 2 3-4M13 7h7M13 17h7",
    index,
    detail,
};

const TIMELINES_IN_REPORT: usize = 10;
const LISTED_RUNS: usize = 10;

fn index(view: &View<'_>) -> Markup {
    let ledger = match view.ledger() {
        Ok(ledger) if !ledger.tasks().is_empty() => ledger,
        unusable => {
            let how = "`ai-task add \"TITLE\" --verify COMMAND` adds one, and so does a contract.";
            return view.panel(Width::Full, "Ledger", unusable.map(|_| empty("No tasks yet", how)));
        }
    };
    let timelines =
        view.is_report().then(|| view.panel(Width::Full, "Provenance", timelines(view)));
    html! {
        (view.panel(Width::Full, "Dependencies", Ok(dependencies(view, ledger, |_, _| true))))
        (view.panel(Width::Full, "Ledger", list(view, ledger)))
        (timelines.unwrap_or_default())
    }
}

fn list(view: &View<'_>, ledger: &Ledger) -> Result<Markup> {
    let chosen = view.param("show").unwrap_or("all");
    let mut summaries = runecho_provenance::list(view.sessions()?)?;
    summaries.retain(|it| chosen != if it.task.is_done() { "open" } else { "done" });
    summaries.sort_by_key(|it| it.task.is_done());
    let ready = ready(ledger);
    let dearest = summaries.iter().map(|it| it.total_cost).fold(0.0, f64::max);
    let row = |Summary { task, session_count, total_cost, unpriced_tokens }: &Summary| {
        let (tone, label) = state_badge(task, ready.contains(&*task.id));
        [
            view.task_title(task),
            badge(tone, label),
            html! { @for id in task.blocked_by.iter().take(8) { (view.task_link(id)) " " } },
            session_count.render(),
            priced_dollars(*total_cost, *unpriced_tokens).render(),
            charts::track(&[("c1", *total_cost)], dearest),
        ]
    };
    let (shown, pager) = view.paged(&summaries);
    Ok(html! {
        (view.switch("show", chosen, &[("all", "All"), ("open", "Open"), ("done", "Done")]))
        (table(["Task", "Status", "?After", "?>Sessions", ">Cost", "?"], shown.iter().map(row)))
        (pager)
    })
}

/// The pairs of a blocker and its task that are `wanted`, those of open tasks first.
fn dependencies(view: &View<'_>, ledger: &Ledger, wanted: impl Fn(&str, &str) -> bool) -> Markup {
    let mut tasks = ledger.tasks();
    tasks.sort_by_key(|task| task.is_done());
    let pairs =
        tasks.iter().flat_map(|task| task.blocked_by.iter().map(|id| [id.as_str(), &task.id]));
    let pairs: Vec<_> = pairs.filter(|[blocker, task]| wanted(blocker, task)).collect();
    if pairs.is_empty() {
        return empty(
            "Nothing waits",
            "`ai-task edit ID --blocked-by ID` puts one task after another.",
        );
    }
    let (mut seen, ready) = (HashSet::new(), ready(ledger));
    let ids: Vec<_> = pairs.iter().flatten().filter(|id| seen.insert(**id)).collect();
    let node = |task| node(view, task, &ready);
    let nodes: Vec<_> =
        ids.iter().take(MAX_NODES).filter_map(|id| ledger.get(id).ok()).map(node).collect();
    let edges =
        pairs.iter().map(|[from, to]| Edge { from, to, label: String::new(), tone: Tone::Plain });
    html! {
        (charts::graph("Each arrow leads to a task that waits", &nodes, edges))
        @if ids.len() > MAX_NODES {
            p.note { (MAX_NODES) " of " (ids.len()) " linked tasks. A task's own page has its neighbours." }
        }
    }
}

fn node<'a>(view: &View<'_>, task: &'a Task, ready: &HashSet<&str>) -> Node<'a> {
    let (tone, label) = state_badge(task, ready.contains(&*task.id));
    Node {
        id: &task.id,
        caption: format!("#{} · {label}", view.text(&task.id, 20)),
        text: view.title_of(task, 200),
        tone,
        url: view.url_of(PAGE.path, &task.id),
    }
}

fn ready(ledger: &Ledger) -> HashSet<&str> {
    ledger.ready().map(|task| task.id.as_str()).collect()
}

fn detail(view: &View<'_>, id: &str) -> Option<Screen> {
    let Ok(ledger) = view.ledger() else {
        return Some(Screen {
            title: PAGE.title.to_owned(),
            subtitle: html! {},
            body: index(view),
        });
    };
    let task = ledger.get(id).ok()?;
    let (tone, label) = state_badge(task, ready(ledger).contains(&*task.id));
    let provenance = match view.sessions().and_then(|it| runecho_provenance::export(it, id)) {
        Ok(export) => html! {
            (view.panel(Width::Half, "Provenance", Ok(timeline(view, &export))))
            div.stack.half {
                (view.panel(Width::Full, "Summary", Ok(summary(view, &export))))
                (view.panel(Width::Full, "Verify runs", Ok(runs(view, &export))))
            }
        },
        Err(error) => view.panel(Width::Full, "Provenance", Err(error)),
    };
    let neighbours = dependencies(view, ledger, |a, b| a == task.id || b == task.id);
    Some(Screen {
        title: view.title_of(task, 300),
        subtitle: html! { "Task #" (view.text(&task.id, 20)) " " (badge(tone, label)) },
        body: html! { (provenance) (view.panel(Width::Full, "Dependencies", Ok(neighbours))) },
    })
}

/// A report has no page for a task, so the dearest unfold in place.
fn timelines(view: &View<'_>) -> Result<Markup> {
    let mut summaries = runecho_provenance::list(view.sessions()?)?;
    summaries.sort_by(|a, b| b.total_cost.total_cmp(&a.total_cost));
    Ok(html! {
        @for Summary { task, .. } in summaries.iter().take(TIMELINES_IN_REPORT) {
            @let export = runecho_provenance::export(view.sessions()?, &task.id)?;
            details { summary { (view.task_title(task)) } (summary(view, &export)) (timeline(view, &export)) }
        }
    })
}

fn summary(view: &View<'_>, export: &Export) -> Markup {
    let is_drawn = |label: &str| label == "Models" || label == "Runs" && !view.is_report();
    let is_withheld = |label: &str| match label {
        "Verify" if view.hides_sessions_text() => true,
        "Scope" | "Verify" => view.is_private_task(&export.task_id),
        _ => false,
    };
    let told =
        export.facts().into_iter().filter(|[label, _]| !is_drawn(label) && !is_withheld(label));
    html! {
        (facts(told.map(|[label, text]| (label, view.text(&text, 500).render()))))
        (view.costs(export.cost_by_model.iter().map(|(model, usd)| (model.as_str(), *usd))))
    }
}

fn timeline(view: &View<'_>, export: &Export) -> Markup {
    if export.sessions.is_empty() {
        return empty("No session yet", "A session that claims or starts this task shows here.");
    }
    let newest_first: Vec<_> = export.sessions.iter().rev().collect();
    let (shown, pager) = view.paged(&newest_first);
    html! { ol.timeline { @for session in shown { (step(view, session)) } } (pager) }
}

fn step(view: &View<'_>, session: &SessionEntry) -> Markup {
    let tone =
        session.verify_ok.map_or(Tone::Plain, |passed| if passed { Tone::Good } else { Tone::Bad });
    html! {
        li class=(tone.class()) {
            div {
                b { (view.text(&session.date, 20)) } " " (view.session_link(&session.session_id)) " "
                (verify_badge(session.verify_ok))
            }
            p.quiet {
                (priced_dollars(session.cost_usd, session.unpriced_tokens)) " · " (counted(session.turns as usize, "turn"))
                @for signal in BTreeSet::from_iter(&session.faults) { " · " (view.text(signal, 40)) }
            }
            @if session.drifted {
                p { "Outside the scope: " code { (view.text_from(&session.session_id, &session.drifted_files.join(", "), 200)) } }
            }
        }
    }
}

fn runs(view: &View<'_>, export: &Export) -> Markup {
    let runs = &export.verify_runs;
    let Some(last) = runs.last() else {
        return empty("Not verified yet", "`ai-task verify ID` runs its command.");
    };
    let row = |run: &VerifyResult| {
        let took = format!("{:.2} s", run.duration_ms as f64 / 1e3);
        [view.time(&run.timestamp), verify_badge(Some(run.passed)), took.render()]
    };
    html! {
        (table(["When", "Result", ">Took"], runs.iter().rev().take(LISTED_RUNS).map(row)))
        p.note {
            (export.count_runs()) "."
            @if runs.len() > LISTED_RUNS { " These are the last " (LISTED_RUNS) "." }
        }
        @if !last.passed && !view.is_private_task(&last.task_id) { pre { (view.without_folders(&last.last_lines(view.workspace.project(), 10).join("\n"))) } }
    }
}
