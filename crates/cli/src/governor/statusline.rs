//! `ai-governor statusline`. Whatever cannot be read is left out, since there is nowhere to complain.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use runecho_governor::Budget;
use runecho_governor::route::{Journal, Turn};
use runecho_privacy::excerpt;
use runecho_session::dollars;
use runecho_workflow::Worker;
use runecho_workspace::config::{Config, Environment, Settings};
use runecho_workspace::{Project, SessionId, UserState};
use serde_json::Value;

use crate::terminal::say;

const MAX_TITLE_BYTES: usize = 40;

pub(super) fn run(env: &Environment) -> Result<ExitCode> {
    ensure!(
        !io::stdin().is_terminal(),
        "Claude Code runs this; `ai-governor install --statusline --apply` sets that up"
    );
    let input: Value =
        serde_json::from_slice(&crate::input::stdin().unwrap_or_default()).unwrap_or_default();
    if env.is_off {
        return Ok(ExitCode::SUCCESS);
    }
    let cwd = input["cwd"].as_str().map_or(env.cwd.clone(), PathBuf::from);
    let project = Project::find(env.root_search(&cwd));
    let settings = &Config::load(env, project.as_ref()).settings;
    let session = input["session_id"].as_str().and_then(|id| id.parse().ok());
    let (session, user) = (&session.unwrap_or_else(SessionId::unknown), &env.user_state()?);

    let budget = Budget { user, settings: &settings.budget, project: project.as_ref(), session };
    let task = project.as_ref().and_then(|project| {
        let worker = Worker { env, project, settings, session: Some(session), transcript: None };
        worker.session_task().ok()?.filter(|task| !task.is_done())
    });
    let parts = [
        input["cost"]["total_cost_usd"].as_f64().map(|usd| spending(usd, budget, settings)),
        input["context_window"]["used_percentage"]
            .as_f64()
            .map(|percent| format!("context {percent:.0}%")),
        route(user, session),
        task.map(|task| excerpt(&format!("#{} {}", task.id, task.title), MAX_TITLE_BYTES)),
    ];
    say(parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")).map(|()| ExitCode::SUCCESS)
}

/// Against what the tightest cap leaves for this session or, with none, the governor's last level.
fn spending(usd: f64, budget: Budget<'_>, settings: &Settings) -> String {
    let allowances = budget.allowances().unwrap_or_default();
    let charged_usd = allowances.first().map_or(0.0, |session| session.spent_usd);
    let caps = allowances.iter().filter_map(|it| Some(it.cap_usd? - it.spent_usd + charged_usd));
    let governor = &settings.governor;
    let level = governor.cost_usd.last().filter(|_| governor.enabled && !governor.tokens.is_set());
    match (caps.reduce(f64::min), level) {
        (Some(cap), _) => format!("{} of {} cap", dollars(usd), dollars(cap.max(0.0))),
        (None, Some(level)) => format!("{} of {}", dollars(usd), dollars(level)),
        (None, None) => dollars(usd),
    }
}

fn route(user: &UserState, session: &SessionId) -> Option<String> {
    let Turn { decision, steered_to, .. } = Journal { user, session }.routing().turn?;
    Some(format!(
        "route {}{}",
        decision.route,
        if steered_to.is_some() { " (answering)" } else { "" }
    ))
}
