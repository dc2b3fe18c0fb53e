//! Spend, the budget, open tasks and recent faults.

use std::collections::HashSet;

use anyhow::Result;
use maud::{Markup, html};
use runecho_governor::{Allowance, Budget, Scope};
use runecho_provenance::Progress;
use runecho_provenance::spend::{Period, Spend};
use runecho_session::{Checkpoint, dollars};
use runecho_task::Status;
use runecho_workspace::config::Config;
use runecho_workspace::text::counted;

use super::Page;
use crate::charts::{self, Bar};
use crate::spending;
use crate::view::View;
use crate::widgets::{Tile, Tone, Width, badge, empty, prose, state_badge, tiles};

pub(super) const PAGE: Page = Page {
    path: "/",
    title: "Overview",
    subtitle: "What the agents have spent, and what is left to do.",
    icon: "M4 4h7v9H4zM15 4h5v5h-5zM15 13h5v7h-5zM4 17h7v3H4z",
    index,
    detail: |_, _| None,
};

const LISTED_TASKS: usize = 6;
const LISTED_FAULTS: usize = 3;
const NEARLY_SPENT: f64 = 0.8;

fn index(view: &View<'_>) -> Markup {
    let (period, switch) = view.period();
    html! {
        (switch)
        (spend_panels(view, period).unwrap_or_else(|error| view.panel(Width::Full, "Spend", Err(error))))
        (view.panel(Width::Third, "Budget", budget(view)))
        (view.panel(Width::Third, "Open tasks", open_tasks(view)))
        (view.panel(Width::Third, "Recent faults", recent_faults(view)))
    }
}

fn spend_panels(view: &View<'_>, period: Period) -> Result<Markup> {
    let (sessions, listed) = (view.sessions()?, view.listed_sessions()?);
    let spend = Spend::of_project(sessions, listed, period)?;
    if spend.rows.is_empty() {
        return Ok(view.panel(Width::Full, "Spend", Ok(spending::nothing_spent(period))));
    }
    let (earlier, times) = (Spend::of_project(sessions, listed, period.before())?, period.times());
    let has_ended_in_period =
        |it: &&Progress| it.timestamp.parse().is_ok_and(|at| times.contains(&at));
    let ended: Vec<_> = listed.iter().filter(has_ended_in_period).collect();
    Ok(html! {
        (tiles(spending::tiles(&spend, &earlier).into_iter().chain([verify_tile(&ended)])))
        (view.panel(Width::TwoThirds, "Spend by day", Ok(spending::by_day(view, &spend))))
        (view.panel(Width::Third, "Spend by model", Ok(spending::by_model(view, &spend))))
        @if spend.receipt.is_some() { (view.panel(Width::Full, "Receipt", Ok(spending::receipt(&spend)))) }
    })
}

fn verify_tile(sessions: &[&Progress]) -> Tile {
    let verdicts: Vec<_> = sessions.iter().filter_map(|it| it.verify_passed).collect();
    let passed = verdicts.iter().filter(|passed| **passed).count();
    let rate =
        (100 * passed).checked_div(verdicts.len()).map_or("–".to_owned(), |it| format!("{it}%"));
    ("Verify passed", rate, format!("{passed} of {}", counted(verdicts.len(), "verified session")))
}

fn budget(view: &View<'_>) -> Result<Markup> {
    let Config { settings, problems, .. } = view.workspace.config();
    let running = Checkpoint::read(view.workspace.project()).ok().flatten().map(|it| it.session_id);
    let latest = running.or_else(|| view.listed_sessions().ok()?.last()?.session_id.parse().ok());
    let workspace = view.workspace.clone().with_session(latest);
    let budget = Budget::of(&workspace);
    if workspace.state().is_writable() {
        runecho_governor::update_accounts(view.sessions()?.ledger())?;
    }
    Ok(html! {
        @for it in budget.allowances()? { (allowance(view, &it)) }
        @if !settings.budget.has_cap() {
            p.note { (prose("No cap is set. `budget.daily_cap_usd` stops work at a limit of yours.")) }
        }
        @if let Some(problem) = problems.first() { p.problem { (prose(&view.text(problem, 300))) } }
    })
}

fn allowance(view: &View<'_>, allowance: &Allowance) -> Markup {
    let Allowance { scope, spent_usd, cap_usd } = allowance;
    let label = match scope {
        Scope::Session => html! { "Latest session" },
        Scope::Day(_) => html! { "Today, all projects" },
        Scope::Task(id) => html! { "Task " (view.task_link(id)) },
    };
    let Some(cap) = *cap_usd else {
        return html! { div.bar { span { (label) } b { (dollars(*spent_usd)) } } };
    };
    let tone = match *spent_usd {
        _ if allowance.is_exhausted() => Tone::Bad,
        spent if spent >= cap * NEARLY_SPENT => Tone::Notable,
        _ => Tone::Good,
    };
    let figure = format!("{} of {}", dollars(*spent_usd), dollars(cap));
    charts::gauge(&Bar { label, value: *spent_usd, figure, colour: tone.class() }, cap)
}

fn open_tasks(view: &View<'_>) -> Result<Markup> {
    let ledger = view.ledger()?;
    let ready: HashSet<_> = ledger.ready().map(|task| &task.id).collect();
    let mut open: Vec<_> = ledger.open().collect();
    if open.is_empty() {
        return Ok(empty("No open task", "`ai-task add \"TITLE\"` adds one."));
    }
    open.sort_by_key(|task| (task.status != Status::InProgress, !ready.contains(&task.id)));
    Ok(html! {
        ul.rows {
            @for task in open.iter().take(LISTED_TASKS) {
                @let (tone, label) = state_badge(task, ready.contains(&task.id));
                li { span { (view.task_title(task)) } (badge(tone, label)) }
            }
        }
        @if open.len() > LISTED_TASKS { p.note { "And " (open.len() - LISTED_TASKS) " more." } }
    })
}

fn recent_faults(view: &View<'_>) -> Result<Markup> {
    let faults = view.workspace.project().recent_faults()?;
    Ok(if faults.is_empty() {
        empty("No faults", "Scope drift, failed verify runs and slow hooks would show here.")
    } else {
        view.faults(faults.iter().rev().take(LISTED_FAULTS))
    })
}
