//! `ai-session spend`.

use std::process::ExitCode;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::civil::Date;
use runecho_privacy::{excerpt, printable};
use runecho_provenance::spend::{Grouping, Period, Row, Spend};
use runecho_session::{dollars, tokens};
use runecho_workspace::text::counted;
use runecho_workspace::{Environment, Workspace};

use crate::terminal::{self, say, say_json, table, warn};

const MAX_TITLE_BYTES: usize = 50;

#[derive(clap::Args)]
#[group(id = "spend")]
pub(super) struct Args {
    /// The first day, as YYYY-MM-DD [default: 29 days before the last]
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    since: Option<Date>,
    /// The last day [default: today]
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    until: Option<Date>,
    /// What each row stands for
    #[arg(long, value_name = "WHAT", default_value = "day", value_parser = grouping_parser())]
    by: Grouping,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Print CSV, for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

pub(super) fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    let period = Period::between(args.since, args.until)?;
    // The answer is the same in every folder, so it does not depend on this one's project.
    let workspace = &Workspace::around(env).of_no_project().reopened();
    terminal::warn_of_settings(workspace);
    let spend = Spend::of_all_projects(&terminal::open_ledger(workspace)?, period, args.by)?;
    spend.caveats.iter().for_each(warn);
    if args.json {
        say_json(&spend)?;
    } else if args.csv {
        say(spend.csv())?;
    } else {
        say(text(&spend, env))?;
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) fn parse_date(text: &str) -> Result<Date, &'static str> {
    text.trim().parse().map_err(|_| "expected a date such as 2026-03-31")
}

fn grouping_parser() -> impl TypedValueParser<Value = Grouping> {
    let named = |name: String| {
        Grouping::ALL.into_iter().find(|it| it.name() == name).ok_or("no such grouping")
    };
    PossibleValuesParser::new(Grouping::ALL.map(Grouping::name)).try_map(named)
}

fn text(spend: &Spend, env: &Environment) -> String {
    let Spend { since, until, .. } = spend;
    let mut parts = Vec::new();
    if spend.rows.is_empty() {
        parts.push(format!(
            "No request is on record from {since} to {until}. `--since DATE` looks further back."
        ));
    } else {
        let mark = if spend.api_equivalent { " (API-equivalent)" } else { "" };
        let sessions = counted(spend.sessions, "session");
        parts.push(rows(spend, env));
        parts
            .push(format!("Total: {}{mark} in {sessions}, from {since} to {until}", spend.total()));
    }
    if !spend.causes.is_empty() {
        parts.push(causes(spend));
    }
    if let Some(receipt) = spend.receipt {
        parts.push(format!("Receipt:\n  {}", receipt.sentences().join("\n  ")));
    }
    let notes: Vec<_> = spend.notes().iter().map(|it| printable(it).into_owned()).collect();
    if !notes.is_empty() {
        parts.push(notes.join("\n"));
    }
    parts.join("\n\n")
}

fn rows(spend: &Spend, env: &Environment) -> String {
    let short = |path: &str| terminal::short_path(env, path.as_ref());
    let cells = |row: &Row| {
        let name = match &row.title {
            Some(title) => format!("#{} {}", row.key, excerpt(title, MAX_TITLE_BYTES)),
            None => short(&row.key),
        };
        let used = row.tokens;
        let [input, output, read, written] = [
            used.input_tokens,
            used.output_tokens,
            used.cache_read_tokens,
            used.cache_write_tokens,
        ]
        .map(tokens);
        [
            name,
            row.cost(),
            input,
            output,
            read,
            written,
            row.project.as_deref().map_or(String::new(), short),
            row.receipt.map_or(String::new(), |receipt| receipt.summary()),
        ]
    };
    let project = if spend.rows.iter().any(|row| row.project.is_some()) { "PROJECT" } else { "" };
    let receipt = if spend.rows.iter().any(|row| row.receipt.is_some()) { "RECEIPT" } else { "" };
    let header = [
        &spend.by.name().to_uppercase(),
        "COST",
        "INPUT",
        "OUTPUT",
        "CACHE READ",
        "CACHE WRITE",
        project,
        receipt,
    ];
    table([header.map(str::to_owned)].into_iter().chain(spend.rows.iter().map(cells)))
}

fn causes(spend: &Spend) -> String {
    let mut lines = vec!["What it went on (these overlap):".to_owned()];
    for cause in &spend.causes {
        let (amount, share) = (dollars(cause.cost_usd), spend.share_of(cause));
        lines.push(format!("{amount:>10} {share:>4}  {}", cause.description));
        lines.push(format!("{:17}{}", "", cause.remedy));
    }
    lines.join("\n")
}
