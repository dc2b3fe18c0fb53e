//! `ai-session review`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use runecho_governor::route::Route;
use runecho_governor::route::feedback::Score;
use runecho_privacy::printable;
use runecho_provenance::{Progress, Review};
use runecho_session::{dollars, priced_dollars};
use runecho_task::Ledger;
use runecho_workspace::digest::abbreviate;
use runecho_workspace::text::counted;
use runecho_workspace::{Environment, Workspace};

use crate::terminal::{say, say_json, table, warn};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The project [default: the one around the working directory]
    root: Option<PathBuf>,
    /// How many sessions to look at
    #[arg(long, default_value_t = 5)]
    n: usize,
    /// Group the sessions by task
    #[arg(long)]
    trace: bool,
    /// Print the review even if nothing stands out
    #[arg(long)]
    force: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    let workspace = Workspace::for_command(env, args.root.as_deref())?;
    let project = workspace.project();
    let ledger = Ledger::read(project).map_err(warn).unwrap_or_default();
    let review = Review::of(project, &ledger, args.n)?;
    review.raise_alerts(project).unwrap_or_else(warn);
    if args.json {
        say_json(&review)?;
    } else if args.force || args.trace || !review.findings().is_empty() {
        say(text(&review, args.trace))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn text(review: &Review, by_task: bool) -> String {
    let lines =
        |lines: Vec<String>| lines.iter().map(|it| printable(it)).collect::<Vec<_>>().join("\n");
    let on_record = counted(review.sessions_on_record, "session");
    let mut parts = vec![
        format!("SESSION REVIEW: the last {} of {on_record}", review.sessions.len()),
        lines(review.findings()),
        lines(review.trends.iter().map(ToString::to_string).collect()),
    ];
    if by_task {
        for history in &review.tasks {
            let own =
                review.sessions.iter().filter(|it| it.task_ids().any(|id| *id == history.task.id));
            parts.push(format!("{}: {}\n{}", history.task, history.effort(), sessions(own)));
        }
        let loose = sessions(review.sessions.iter().filter(|it| it.task_ids().next().is_none()));
        parts.extend((!loose.is_empty()).then(|| format!("With no task\n{loose}")));
    } else {
        parts.push(sessions(review.sessions.iter()));
    }
    parts.push(routing(review));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

fn routing(review: &Review) -> String {
    let row = |(route, score): (&Route, &Score)| {
        let [prompts, passed, failed, overridden] =
            [score.prompts, score.passed, score.failed, score.overridden]
                .map(|count| count.to_string());
        [
            route.to_string(),
            prompts,
            passed,
            failed,
            overridden,
            format!("{:.0}%", score.accuracy() * 100.0),
        ]
    };
    let header =
        ["ROUTE", "PROMPTS", "PASSED", "FAILED", "OVERRIDDEN", "ACCURACY"].map(str::to_owned);
    let scores = (!review.routes.is_empty())
        .then(|| table([header].into_iter().chain(review.routes.iter().map(row))));
    let usd = review.routing_saved_usd;
    let saving = (usd != 0.0).then(|| {
        let verb = if usd > 0.0 { "saved" } else { "added" };
        format!(
            "Routing {verb} ~{} (estimate: the same tokens at the displaced models' prices)",
            dollars(usd.abs())
        )
    });
    scores.into_iter().chain(saving).collect::<Vec<_>>().join("\n")
}

fn sessions<'a>(sessions: impl Iterator<Item = &'a Progress>) -> String {
    let row = |it: &Progress| {
        [
            it.date(),
            abbreviate(&it.session_id, 8).to_owned(),
            it.turns.to_string(),
            priced_dollars(it.cost_usd, it.unpriced_total()),
            it.files_changed.to_string(),
            it.task_ids().cloned().collect::<Vec<_>>().join(","),
            it.verify_passed
                .map_or("", |passed| if passed { "passed" } else { "failed" })
                .to_owned(),
        ]
    };
    let header =
        ["DATE", "SESSION", "TURNS", "COST", "FILES", "TASKS", "VERIFY"].map(str::to_owned);
    let rows: Vec<_> = sessions.map(row).collect();
    if rows.is_empty() { String::new() } else { table([header].into_iter().chain(rows)) }
}
