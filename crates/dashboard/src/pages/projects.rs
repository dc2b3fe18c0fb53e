//! What has been spent in all of the user's projects, and why.

use anyhow::Result;
use maud::{Markup, Render, html};
use runecho_provenance::spend::{Grouping, Period, Row, Spend};
use runecho_session::tokens;

use super::{Page, SESSIONS};
use crate::charts::{self, COLOURS};
use crate::spending;
use crate::view::View;
use crate::widgets::{Width, scrolling, table, tiles};

pub(super) const PAGE: Page = Page {
    path: "/projects",
    title: "All projects",
    subtitle: "Where the money went, over every project on this machine.",
    icon: "M12 3a9 9 0 1 0 9 9h-9zM15 3.5V9h5.5A9 9 0 0 0 15 3.5z",
    index,
    detail: |_, _| None,
};

const LISTED_SESSIONS: usize = 10;

fn index(view: &View<'_>) -> Markup {
    let (period, switch) = view.period();
    html! { (switch) (panels(view, period).unwrap_or_else(|error| view.panel(Width::Full, "Spend", Err(error)))) }
}

fn panels(view: &View<'_>, period: Period) -> Result<Markup> {
    let ledger = view.sessions()?.ledger();
    let spend = Spend::of_all_projects(ledger, period, Grouping::Day)?;
    if spend.rows.is_empty() {
        return Ok(view.panel(Width::Full, "Spend", Ok(spending::nothing_spent(period))));
    }
    let earlier = Spend::of_all_projects(ledger, period.before(), Grouping::Day)?;
    let projects = Spend::of_all_projects(ledger, period, Grouping::Project)?;
    let sessions = Spend::of_all_projects(ledger, period, Grouping::Session)?;
    Ok(html! {
        (tiles(spending::tiles(&spend, &earlier)))
        (view.panel(Width::TwoThirds, "Spend by day", Ok(spending::by_day(view, &spend))))
        (view.panel(Width::Third, "Spend by model", Ok(spending::by_model(view, &spend))))
        (view.panel(Width::Half, "What it went on", Ok(spending::causes(&spend))))
        (view.panel(Width::Half, "Projects", Ok(by_project(view, &projects))))
        (view.panel(Width::Full, "Receipt", Ok(spending::receipt(&spend))))
        (view.panel(Width::Full, "Dearest sessions", Ok(dearest_sessions(view, &sessions))))
    })
}

fn by_project(view: &View<'_>, spend: &Spend) -> Markup {
    let row = |row: &Row| {
        let share =
            charts::track(&[(COLOURS[0], row.cost_usd.unwrap_or(0.0))], spend.total_cost_usd);
        [view.text(&row.key, 200).render(), row.cost().render(), share]
    };
    scrolling("Spend by project", &table(["Project", ">Cost", "?"], spend.rows.iter().map(row)))
}

fn dearest_sessions(view: &View<'_>, spend: &Spend) -> Markup {
    let row = |row: &Row| {
        // Sessions without a name have no project, and no page.
        let name = match row.project {
            Some(_) => {
                view.link(SESSIONS, &row.key, html! { span.id { (view.text(&row.key, 128)) } })
            }
            None => row.key.render(),
        };
        let project = view.text(row.project.as_deref().unwrap_or_default(), 200);
        let receipt = row.receipt.map(|receipt| receipt.summary()).unwrap_or_default();
        let used = tokens(row.tokens.total_tokens);
        [name, project.render(), receipt.render(), used.render(), row.cost().render()]
    };
    table(
        ["Session", "Project", "?Receipt", "?>Tokens", ">Cost"],
        spend.rows.iter().take(LISTED_SESSIONS).map(row),
    )
}
