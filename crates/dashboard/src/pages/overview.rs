//! Spend, the budget, open tasks and recent faults.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use jiff::civil::Date;
use maud::{Markup, Render, html};
use runecho_governor::{Allowance, Budget, Scope};
use runecho_provenance::Progress;
use runecho_session::{Checkpoint, dollars, tokens};
use runecho_task::Status;
use runecho_workspace::config::Config;
use runecho_workspace::text::counted;

use super::Page;
use crate::charts::{self, Bar, COLOURS, Columns, Stack};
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

/// The sessions that ended on the last few days.
struct Period<'a> {
    days: Vec<Date>,
    /// The period's sessions, each with the position of its day.
    sessions: Vec<(usize, &'a Progress)>,
    /// The cost of the period of the same length before this one.
    earlier_usd: f64,
}

fn index(view: &View<'_>) -> Markup {
    let length = view.param("days").and_then(|it| it.parse().ok()).unwrap_or(30).clamp(1, 366);
    let lengths = [("7", "7 days"), ("30", "30 days"), ("90", "90 days")];
    let spending = match view.sessions() {
        Ok(sessions) => Period::of(view, sessions, length).panels(view),
        Err(error) => view.panel(Width::Full, "Spend", Err(error)),
    };
    html! {
        (view.switch("days", &length.to_string(), &lengths))
        (spending)
        (view.panel(Width::Third, "Budget", budget(view)))
        (view.panel(Width::Third, "Open tasks", open_tasks(view)))
        (view.panel(Width::Third, "Recent faults", recent_faults(view)))
    }
}

impl<'a> Period<'a> {
    fn of(view: &View<'_>, all: &'a [Progress], length: usize) -> Self {
        let both = view.days(2 * length);
        let mut period =
            Self { days: both[length..].to_vec(), sessions: Vec::new(), earlier_usd: 0.0 };
        for session in all {
            let day = session
                .timestamp
                .parse()
                .ok()
                .and_then(|it| both.binary_search(&view.day_of(it)).ok());
            match day {
                Some(at) if at >= length => period.sessions.push((at - length, session)),
                Some(_) => period.earlier_usd += session.cost_usd * session.own_share(),
                None => {}
            }
        }
        period
    }

    fn panels(&self, view: &View<'_>) -> Markup {
        let stacks = self.by_model(view);
        if stacks.is_empty() {
            let what = format!("Nothing spent in the last {}", counted(self.days.len(), "day"));
            let how =
                "A session's cost is recorded when it ends. `ai-governor doctor` checks the hooks.";
            return view.panel(Width::Full, "Spend", Ok(empty(&what, how)));
        }
        let by_model = charts::bars(stacks.iter().map(|stack| {
            let value = stack.values.iter().sum();
            Bar { label: stack.name.render(), value, figure: dollars(value), colour: stack.colour }
        }));
        let labels = self.days.iter().map(|day| day.strftime("%b %-d").to_string()).collect();
        let by_day = Columns {
            description: "Spend by day and model",
            labels,
            stacks,
            show: dollars,
            unit: 0.01,
        };
        let saved = self.sum(|it| it.routing_saved_usd);
        let own = self.sum(|it| it.runecho_cost_usd);
        let by_model = html! {
            (by_model)
            @if saved > 0.0 { p.note { "Routing saved about " (dollars(saved)) "." } }
            @if own > 0.0 { p.note { "RunEcho's own calls cost another " (dollars(own)) "." } }
        };
        html! {
            (tiles(self.tiles()))
            (view.panel(Width::TwoThirds, "Spend by day", Ok(by_day.draw())))
            (view.panel(Width::Third, "Spend by model", Ok(by_model)))
        }
    }

    /// The dearest first. Those for which no colour is left are added up.
    fn by_model(&self, view: &View<'_>) -> Vec<Stack> {
        let mut models = BTreeMap::new();
        for (day, session) in &self.sessions {
            for (model, usd) in session.model_costs() {
                models.entry(model).or_insert_with(|| vec![0.0; self.days.len()])[*day] +=
                    usd * session.own_share();
            }
        }
        let mut models = Vec::from_iter(models);
        models.sort_by(|a, b| b.1.iter().sum::<f64>().total_cmp(&a.1.iter().sum()));
        let mut models = models.into_iter();
        let stack = |(colour, (model, values)): (_, (&str, _))| Stack {
            name: view.text(model, 40),
            colour,
            values,
        };
        let mut stacks: Vec<_> = COLOURS.into_iter().zip(models.by_ref()).map(stack).collect();
        if let Some(last) = stacks.last_mut() {
            for (_, values) in models {
                "others".clone_into(&mut last.name);
                last.values.iter_mut().zip(values).for_each(|(sum, usd)| *sum += usd);
            }
        }
        stacks
    }

    fn tiles(&self) -> [Tile; 4] {
        let (spent, count) = (self.sum(|it| it.cost_usd * it.own_share()), self.sessions.len());
        let days = counted(self.days.len(), "day");
        let change = if self.earlier_usd > 0.0 {
            format!("{:+.0}% on the {days} before", (spent / self.earlier_usd - 1.0) * 100.0)
        } else {
            format!("in the last {days}")
        };
        let about = if self.sessions.iter().any(|it| it.1.cost_estimated) { "~" } else { "" };
        let usages = self.sessions.iter().flat_map(|it| it.1.usage_by_model.values().copied());
        let usage = usages.reduce(|mut sum, usage| {
            sum += usage;
            sum
        });
        let (used, cached) = usage.map_or(("–".to_owned(), "none on record".to_owned()), |it| {
            let cached = it.cache_read_tokens as f64 / it.total_tokens().max(1) as f64;
            (tokens(it.total_tokens()), format!("{:.0}% read from the cache", cached * 100.0))
        });
        let verdicts: Vec<_> = self.sessions.iter().filter_map(|it| it.1.verify_passed).collect();
        let passed = verdicts.iter().filter(|passed| **passed).count();
        let rate = (100 * passed)
            .checked_div(verdicts.len())
            .map_or("–".to_owned(), |it| format!("{it}%"));
        [
            ("Spend", format!("{about}{}", dollars(spent)), change),
            (
                "Sessions",
                count.to_string(),
                format!("{} on average", dollars(spent / count as f64)),
            ),
            ("Tokens", used, cached),
            (
                "Verify passed",
                rate,
                format!("{passed} of {}", counted(verdicts.len(), "verified session")),
            ),
        ]
    }

    fn sum(&self, amount: fn(&Progress) -> f64) -> f64 {
        self.sessions.iter().map(|it| amount(it.1)).sum()
    }
}

fn budget(view: &View<'_>) -> Result<Markup> {
    let Config { settings, problems, .. } = view.workspace.config();
    let running = Checkpoint::read(view.workspace.project()).ok().flatten().map(|it| it.session_id);
    let latest = running.or_else(|| view.sessions().ok()?.last()?.session_id.parse().ok());
    let workspace = view.workspace.clone().with_session(latest);
    let budget = Budget::of(&workspace);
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
