//! The line that the host shows below its prompt. Whatever cannot be read is left out, since there is nowhere to complain.

use std::time::Duration;

use runecho_contract::session_tasks;
use runecho_exec::Deadline;
use runecho_privacy::excerpt;
use runecho_session::{Cost, Session, dollars};
use runecho_workspace::Workspace;
use runecho_workspace::limit::Limit;

use crate::Budget;
use crate::route::Journal;
use crate::subscription::{self, Payer};

const MAX_TITLE_BYTES: usize = 40;
/// How long the line may read a transcript that no hook has read before.
const READING_TIME: Duration = Duration::from_millis(500);

/// What the host itself says of the session.
#[derive(Debug, Clone)]
pub struct HostFigures {
    pub cost_usd: Option<f64>,
    pub context_percent: Option<f64>,
    /// A subscription's limits. There are none with an API key, or before the first reply.
    pub limits: Vec<Limit>,
}

/// Takes note of the limits, and returns the line: the cost, the limits, the context, the route and the task.
pub fn describe(workspace: &Workspace, figures: &HostFigures) -> String {
    let _ = subscription::note(workspace, &figures.limits, figures.cost_usd.unwrap_or(0.0));
    let payer = if figures.limits.is_empty() {
        subscription::payer(workspace)
    } else {
        Payer::Subscription
    };
    let mut limits = figures.limits.clone();
    if limits.is_empty() && payer == Payer::Subscription {
        limits = subscription::current_limits(workspace);
    }
    let hosts_cost = || Some(Cost { total_cost_usd: figures.cost_usd?, ..Cost::default() });

    let mut parts = Vec::new();
    parts.extend(
        metered_cost(workspace)
            .or_else(hosts_cost)
            .map(|cost| describe_spending(workspace, &cost, payer)),
    );
    parts.extend(limits.iter().filter(|it| it.is_current()).map(Limit::to_string));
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

/// Returns what the session's requests have cost, if its transcript has any.
///
/// The host's own figure would be too high for a fork, and too low for a session that was once killed.
fn metered_cost(workspace: &Workspace) -> Option<Cost> {
    let (transcript, deadline) = (workspace.written_transcript()?, Deadline::after(READING_TIME));
    // It is not saved, since the hooks act on what they find in new lines.
    let mut session = Session::open(workspace.state(), workspace.session()?).ok()?;
    session.catch_up(transcript, deadline).ok()?;
    let cost = session.cost(workspace.prices());
    let has_requests = !cost.by_model.is_empty() || cost.inherited_usd > 0.0;
    if has_requests && !deadline.has_passed() { Some(cost) } else { None }
}

/// Describes `cost` against what the tightest cap leaves for this session or, with none, the governor's next level.
fn describe_spending(workspace: &Workspace, cost: &Cost, payer: Payer) -> String {
    let allowances = Budget::of(workspace).allowances().unwrap_or_default();
    let charged_usd = allowances.first().map_or(0.0, |session| session.spent_usd);
    let caps = allowances.iter().filter_map(|it| Some(it.cap_usd? - it.spent_usd + charged_usd));
    let governor = &workspace.settings().governor;
    let level = if governor.enabled && !governor.tokens.is_set() && payer == Payer::Api {
        governor.cost_usd.next_after(cost.total_cost_usd)
    } else {
        None
    };
    let about = if cost.estimated { "~" } else { "" };
    let mark = if payer == Payer::Subscription { " API-equivalent" } else { "" };
    let spent = format!("{about}{}{mark}", dollars(cost.total_cost_usd));
    match (caps.reduce(f64::min), level) {
        (Some(cap), _) => format!("{spent} of {} cap", dollars(cap.max(0.0))),
        (None, Some(level)) => format!("{spent} of {}", dollars(level)),
        (None, None) => spent,
    }
}
