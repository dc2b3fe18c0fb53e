//! The panels that follow one session from request to request.

use anyhow::Result;
use jiff::SignedDuration;
use maud::{Markup, Render, html};
use runecho_model::PriceTable;
use runecho_provenance::duration;
use runecho_provenance::spend::Spend;
use runecho_session::spend::{
    ChargeKind, LedgerSession, PricedRequest, SHORT_CACHE_LIFETIME, SpendLedger,
};
use runecho_session::{dollars, tokens};
use runecho_workspace::rounded;

use crate::charts::{COLOURS, Columns, Marks, Stack};
use crate::spending;
use crate::view::View;
use crate::widgets::{Tone, Width, badge, scrolling, table};

/// The most columns in a chart. Beyond that, neighbouring requests share one.
const MAX_COLUMNS: usize = 400;

/// A request in its place in the session.
struct Step<'a> {
    /// Its number, from 1.
    number: usize,
    priced: &'a PricedRequest,
    /// The time since the main thread's last request, if the cache may have expired in it.
    pause: Option<SignedDuration>,
}

pub(super) fn panels(
    view: &View<'_>,
    ledger: &SpendLedger<'_>,
    session: &LedgerSession,
) -> Result<Markup> {
    let (requests, spend) = (ledger.requests(session)?, Spend::of_session(ledger, session)?);
    let steps = steps(&requests);
    let causes = html! { (spending::causes(&spend)) (spending::notes(view, &spend)) };
    Ok(html! {
        (view.panel(Width::Half, "Context by request", Ok(context_chart(&steps))))
        (view.panel(Width::Half, "Cost by request", Ok(cost_chart(&steps))))
        (view.panel(Width::TwoThirds, "Requests", Ok(list(view, &steps))))
        div.stack.third {
            (view.panel(Width::Full, "Receipt", Ok(spending::receipt(&spend))))
            (view.panel(Width::Full, "What it went on", Ok(causes)))
        }
    })
}

fn steps(requests: &[PricedRequest]) -> Vec<Step<'_>> {
    let (mut steps, mut last_at) = (Vec::new(), None);
    for (number, priced) in (1..).zip(requests) {
        let mut pause = None;
        if priced.request.agent_type.is_none() {
            let at = priced.request.at;
            pause = last_at
                .replace(at)
                .map(|last_at| at.duration_since(last_at))
                .filter(|it| *it > SHORT_CACHE_LIFETIME);
        }
        steps.push(Step { number, priced, pause });
    }
    steps
}

fn context_chart(steps: &[Step<'_>]) -> Markup {
    let largest = |column: &[Step<'_>]| {
        column.iter().map(|it| it.priced.request.carried.total).max().unwrap_or(0) as f64
    };
    let stack = Stack {
        name: "main thread".to_owned(),
        colour: COLOURS[0],
        values: columns(steps).map(largest).collect(),
    };
    let chart = Columns {
        show: |count| tokens(rounded(count)),
        unit: 1.0,
        ..chart_of(steps, "Tokens of context by request", vec![stack])
    };
    html! { (chart.draw()) (grouping_note(steps, "the largest")) }
}

fn cost_chart(steps: &[Step<'_>]) -> Markup {
    let stack = |name: &str, colour, is_subagent| {
        let cost = |column: &[Step<'_>]| {
            let own =
                column.iter().filter(|it| it.priced.request.agent_type.is_some() == is_subagent);
            own.filter_map(|it| it.priced.cost_usd()).sum()
        };
        Stack { name: name.to_owned(), colour, values: columns(steps).map(cost).collect() }
    };
    let mut stacks = vec![stack("main thread", COLOURS[0], false)];
    if steps.iter().any(|it| it.priced.request.agent_type.is_some()) {
        stacks.push(stack("subagents", COLOURS[1], true));
    }
    html! { (chart_of(steps, "Cost by request", stacks).draw()) (grouping_note(steps, "the sum")) }
}

/// Returns a chart of dollars over `steps`, with the compactions and the pauses marked.
fn chart_of<'a>(steps: &[Step<'_>], description: &'a str, stacks: Vec<Stack>) -> Columns<'a> {
    let marks = |name, colour, is_marked: fn(&Step<'_>) -> bool| {
        let marked = columns(steps).enumerate().filter(|(_, column)| column.iter().any(is_marked));
        Marks { name, colour, positions: marked.map(|(at, _)| at).collect() }
    };
    Columns {
        description,
        labels: columns(steps).map(|column| format!("#{}", column[0].number)).collect(),
        stacks,
        show: dollars,
        unit: 0.01,
        marks: vec![
            marks("pause of over 5 minutes", COLOURS[2], |it| it.pause.is_some()),
            marks("compaction", COLOURS[3], |it| it.priced.request.charge.kind.is_compaction()),
        ],
    }
}

fn columns<'a, 'b>(steps: &'a [Step<'b>]) -> impl Iterator<Item = &'a [Step<'b>]> {
    steps.chunks(steps_in_column(steps))
}

fn steps_in_column(steps: &[Step<'_>]) -> usize {
    steps.len().div_ceil(MAX_COLUMNS).max(1)
}

fn grouping_note(steps: &[Step<'_>], figure: &str) -> Markup {
    let count = steps_in_column(steps);
    html! { @if count > 1 { p.note { "Each column is " (figure) " of " (count) " requests." } } }
}

fn list(view: &View<'_>, steps: &[Step<'_>]) -> Markup {
    let row = |Step { number, priced, pause }: &Step<'_>| {
        let request = &priced.request;
        let about = if request.charge.is_estimate() { "~" } else { "" };
        [
            number.render(),
            view.time(&request.at.to_string()),
            html! {
                (view.text(PriceTable::family(&request.charge.tariff.model), 40)) " "
                @if let Some(agent_type) = &request.agent_type { (badge(Tone::Plain, &view.text(agent_type, 40))) " " }
                @match request.charge.kind {
                    ChargeKind::Reply => {}
                    ChargeKind::Advice => (badge(Tone::Plain, "advisor")),
                    ChargeKind::Compaction | ChargeKind::RecordedCompaction => (badge(Tone::Busy, "compaction")),
                    ChargeKind::Unlisted => (badge(Tone::Plain, "only in the host's total")),
                }
                @if let Some(pause) = pause { " " (badge(Tone::Notable, &format!("after a pause of {}", duration(pause.as_secs().unsigned_abs())))) }
            },
            html! { @if request.carried.total > 0 { (tokens(request.carried.total)) } },
            priced
                .cost_usd()
                .map_or("unpriced".to_owned(), |usd| format!("{about}{}", dollars(usd)))
                .render(),
        ]
    };
    let (shown, pager) = view.paged(steps);
    let rows = table([">#", "?When", "Request", ">Context", ">Cost"], shown.iter().map(row));
    html! { (scrolling("Context and cost by request", &rows)) (pager) }
}
