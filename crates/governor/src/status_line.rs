//! The line that the host shows below its prompt. Whatever cannot be read is left out, since there is nowhere to complain.

use runecho_contract::session_tasks;
use runecho_privacy::excerpt;
use runecho_session::dollars;
use runecho_workspace::Workspace;

use crate::Budget;
use crate::route::Journal;

const MAX_TITLE_BYTES: usize = 40;

/// What the host itself says of the session.
#[derive(Debug, Clone, Copy)]
pub struct HostFigures {
    pub cost_usd: Option<f64>,
    pub context_percent: Option<f64>,
}

/// Returns the line: the cost against its limit, the context, the route and the task.
pub fn describe(workspace: &Workspace, figures: HostFigures) -> String {
    let mut parts = Vec::new();
    parts.extend(figures.cost_usd.map(|usd| describe_spending(workspace, usd)));
    parts.extend(figures.context_percent.map(|percent| format!("context {percent:.0}%")));
    if let Some(turn) = Journal::of(workspace).routing().turn {
        let remark = if turn.steered_to.is_some() { " (answering)" } else { "" };
        parts.push(format!("route {}{remark}", turn.decision.route));
    }
    if workspace.is_in_project()
        && let Ok(Some(task)) = session_tasks::current_task(workspace)
        && !task.is_done()
    {
        parts.push(excerpt(&format!("#{} {}", task.id, task.title), MAX_TITLE_BYTES));
    }
    parts.join(" · ")
}

/// Describes `usd` against what the tightest cap leaves for this session or, with none, the governor's next level.
fn describe_spending(workspace: &Workspace, usd: f64) -> String {
    let allowances = Budget::of(workspace).allowances().unwrap_or_default();
    let charged_usd = allowances.first().map_or(0.0, |session| session.spent_usd);
    let caps = allowances.iter().filter_map(|it| Some(it.cap_usd? - it.spent_usd + charged_usd));
    let governor = &workspace.settings().governor;
    let level = if governor.enabled && !governor.tokens.is_set() {
        governor.cost_usd.next_after(usd)
    } else {
        None
    };
    match (caps.reduce(f64::min), level) {
        (Some(cap), _) => format!("{} of {} cap", dollars(usd), dollars(cap.max(0.0))),
        (None, Some(level)) => format!("{} of {}", dollars(usd), dollars(level)),
        (None, None) => dollars(usd),
    }
}
