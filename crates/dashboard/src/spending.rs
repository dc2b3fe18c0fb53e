//! The panels that show a [`Spend`], for one project or for all.

use jiff::civil::Date;
use maud::{Markup, Render, html};
use runecho_provenance::spend::{Period, Spend};
use runecho_session::{dollars, tokens};
use runecho_workspace::text::counted;

use crate::charts::{self, Bar, COLOURS, Columns, Stack};
use crate::view::View;
use crate::widgets::{Tile, date, empty, prose};

const DEFAULT_DAYS: u16 = 30;
const MAX_DAYS: u32 = 366;

impl View<'_> {
    /// Returns the period that the reader has chosen, and the links that choose another.
    pub(crate) fn period(&self) -> (Period, Markup) {
        let asked = self.param("days").and_then(|it| it.parse::<u32>().ok());
        let days =
            asked.and_then(|it| it.clamp(1, MAX_DAYS).try_into().ok()).unwrap_or(DEFAULT_DAYS);
        let lengths = [("7", "7 days"), ("30", "30 days"), ("90", "90 days")];
        (Period::ending_on(self.now.date(), days), self.switch("days", &days.to_string(), &lengths))
    }
}

pub(crate) fn nothing_spent(period: Period) -> Markup {
    let what = format!("Nothing spent in the last {}", counted(period.days().count(), "day"));
    empty(&what, "Each request shows here as soon as the host has written it to a transcript.")
}

/// Returns the total, the sessions and the tokens. `earlier` is the period of the same length before.
pub(crate) fn tiles(spend: &Spend, earlier: &Spend) -> [Tile; 3] {
    let days = counted(days_of(spend).len(), "day");
    let change = if earlier.total_cost_usd > 0.0 {
        format!(
            "{:+.0}% on the {days} before",
            (spend.total_cost_usd / earlier.total_cost_usd - 1.0) * 100.0
        )
    } else {
        format!("in the last {days}")
    };
    let average = dollars(spend.total_cost_usd / spend.sessions.max(1) as f64);
    let (used, cached) = match spend.tokens.total_tokens {
        0 => ("–".to_owned(), "none on record".to_owned()),
        total => {
            let share = spend.tokens.cache_read_tokens as f64 / total as f64;
            (tokens(total), format!("{:.0}% read from the cache", share * 100.0))
        }
    };
    [
        (
            if spend.api_equivalent { "Spend, API-equivalent" } else { "Spend" },
            spend.total(),
            change,
        ),
        ("Sessions", spend.sessions.to_string(), format!("{average} on average")),
        ("Tokens", used, cached),
    ]
}

/// Renders a spend whose rows are days, as a chart and as text.
pub(crate) fn by_day(view: &View<'_>, spend: &Spend) -> Markup {
    let days = days_of(spend);
    let chart = Columns {
        description: "Spend by day and model",
        labels: days.iter().map(|day| day.strftime("%b %-d").to_string()).collect(),
        stacks: stacks(view, spend),
        show: dollars,
        unit: 0.01,
        marks: Vec::new(),
    };
    html! { (chart.draw()) (chart.figures("Day", days.into_iter().map(date))) }
}

/// Renders each model's cost in the colours of [`by_day`], and what the reader must know of the total.
pub(crate) fn by_model(view: &View<'_>, spend: &Spend) -> Markup {
    let bars = stacks(view, spend).into_iter().map(|stack| {
        let value = stack.values.iter().sum();
        Bar { label: stack.name.render(), value, figure: dollars(value), colour: stack.colour }
    });
    html! { (charts::bars(bars)) (notes(view, spend)) }
}

pub(crate) fn notes(view: &View<'_>, spend: &Spend) -> Markup {
    html! {
        @for note in spend.notes() { p.note { (prose(&view.text(&note, 400))) } }
        @for caveat in &spend.caveats { p.note { "Note: " (prose(&view.text(caveat, 600))) "." } }
    }
}

pub(crate) fn causes(spend: &Spend) -> Markup {
    if spend.causes.is_empty() {
        return html! { p.quiet { "No cause stands out." } };
    }
    html! {
        @for cause in &spend.causes {
            div.bar {
                span { (cause.description) } b { (dollars(cause.cost_usd)) " · " (spend.share_of(cause)) }
                (charts::track(&[(COLOURS[0], cause.cost_usd)], spend.total_cost_usd))
                p.quiet { (prose(&cause.remedy)) }
            }
        }
        p.note { "The causes overlap, so they do not add up to the total." }
    }
}

/// Renders what RunEcho has saved and cost.
pub(crate) fn receipt(spend: &Spend) -> Markup {
    let Some(receipt) = spend.receipt else {
        return html! { p.quiet { "RunEcho has done nothing here that costs or saves money." } };
    };
    html! { @for sentence in receipt.sentences() { p.line { (sentence) } } }
}

fn days_of(spend: &Spend) -> Vec<Date> {
    Period { since: spend.since, until: spend.until }.days().collect()
}

/// Returns each model's cost by day, the dearest first. Those for which no colour is left are added up.
fn stacks(view: &View<'_>, spend: &Spend) -> Vec<Stack> {
    let days: Vec<_> = days_of(spend).iter().map(Date::to_string).collect();
    let mut models = Vec::from_iter(spend.cost_by_model());
    models.sort_by(|a, b| b.1.total_cmp(&a.1));
    let stack = |(colour, (model, _)): (_, &(&str, _))| Stack {
        name: view.text(model, 40),
        colour,
        values: vec![0.0; days.len()],
    };
    let mut stacks: Vec<_> = COLOURS.into_iter().zip(&models).map(stack).collect();
    if models.len() > COLOURS.len() {
        "others".clone_into(&mut stacks[COLOURS.len() - 1].name);
    }
    for row in &spend.rows {
        let Ok(day) = days.binary_search(&row.key) else { continue };
        for (rank, (model, _)) in models.iter().enumerate() {
            stacks[rank.min(COLOURS.len() - 1)].values[day] +=
                row.cost_by_model.get(*model).unwrap_or(&0.0);
        }
    }
    stacks
}
