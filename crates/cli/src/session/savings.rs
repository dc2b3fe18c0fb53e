//! `ai-session savings`.

use std::process::ExitCode;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use runecho_governor::lean::{self, Lever, LeverSaving, Savings, SettingsChange};
use runecho_host::install::Plan;
use runecho_provenance::spend::Period;
use runecho_session::dollars;
use runecho_workspace::text::counted;
use runecho_workspace::{Environment, LeanSupport, Workspace};

use super::spend::parse_date;
use crate::flags;
use crate::terminal::{self, note, say, say_json, table, warn};

#[derive(clap::Args)]
#[group(id = "savings")]
pub(super) struct Args {
    /// The first day to count, as YYYY-MM-DD [default: all of your history]
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    since: Option<Date>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Turn on the levers that pay for you
    #[arg(long)]
    apply: bool,
    /// Put back what --apply has changed
    #[arg(long, conflicts_with_all = ["since", "json", "apply"])]
    undo: bool,
}

pub(super) fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    let workspace = &Workspace::around(env).of_no_project().reopened();
    terminal::warn_of_settings(workspace);
    if args.undo {
        say(undo(workspace)?)?;
        return Ok(ExitCode::SUCCESS);
    }

    let start = match args.since {
        Some(since) => Period::ending_on(since, 1).start(),
        None => Timestamp::MIN,
    };
    let savings = Savings::since(&terminal::open_ledger(workspace)?, start)?;
    savings.caveats.iter().for_each(warn);
    if args.json {
        say_json(&savings)?;
    } else {
        say(text(&savings))?;
    }
    if args.apply && args.json {
        note(apply(workspace, &savings)?);
    } else if args.apply {
        say(format_args!("\n{}", apply(workspace, &savings)?))?;
    } else if !args.json && savings.does_any_lever_pay() && !workspace.settings().lean.enabled {
        say(format_args!(
            "\n`{} savings --apply` turns on the levers that pay, and `--undo` puts all back.",
            flags::typed_name("ai-session")
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn text(savings: &Savings) -> String {
    let Some(since) = savings.since else {
        return "No request of that time is on record, so there is nothing to replay.".to_owned();
    };
    let mark = if savings.api_equivalent { " at API prices" } else { "" };
    let amount = |usd: f64| {
        let sign = if usd <= -0.005 { "-" } else { "" };
        format!("{sign}${:.2} ({sign}{:.1}%)", usd.abs(), savings.percent(usd.abs()))
    };
    let row = |it: &LeverSaving| {
        let verdict = match it.lever {
            _ if it.pays => "yes",
            Lever::LongCache if savings.api_equivalent => "not used with a subscription",
            _ => "no",
        };
        let description = it.lever.description().to_owned();
        [description, amount(it.saved_alone_usd), amount(it.saved_usd), verdict.to_owned()]
    };
    let header = ["LEVER", "SAVES ALONE", "ON TOP OF THOSE ABOVE", "PAYS"].map(str::to_owned);
    let effect = if savings.saved_usd < 0.0 {
        format!("cost {} more", amount(-savings.saved_usd))
    } else {
        format!("saved {}", amount(savings.saved_usd))
    };
    [
        format!(
            "Since {since}, {} cost {}{mark}. Replayed with no lever on, they cost {}.",
            counted(savings.sessions, "session"),
            dollars(savings.total_cost_usd),
            dollars(savings.baseline_usd),
        ),
        table([header].into_iter().chain(savings.levers.iter().map(row))),
        format!(
            "Lean mode would have {effect}, with {}.\n{}",
            counted(savings.added_compactions, "added compaction"),
            savings.assumption
        ),
    ]
    .join("\n\n")
}

/// Turns on the levers that pay, and returns what has changed.
fn apply(workspace: &Workspace, savings: &Savings) -> Result<String> {
    let Some(change) = lean::turn_on(workspace, savings)? else {
        return Ok("No lever pays on this history, so nothing was changed.".to_owned());
    };
    let mut lines = describe(&change);
    let Some(installed) = reinstall(workspace.env())? else {
        lines.push("Lean mode starts once `ai-governor install --apply` has installed RunEcho in Claude Code.".to_owned());
        return Ok(lines.join("\n"));
    };
    lines.extend(installed);
    lines.push(if lines.is_empty() {
        "Lean mode is on already, with these levers.".to_owned()
    } else {
        let name = flags::typed_name("ai-session");
        format!("Lean mode is on from the next session. `{name} savings --undo` puts all back.")
    });
    Ok(lines.join("\n"))
}

fn undo(workspace: &Workspace) -> Result<String> {
    let Some(change) = lean::undo(workspace)? else {
        let name = flags::typed_name("ai-session");
        return Ok(format!("`{name} savings --apply` has changed nothing that could be put back."));
    };
    let mut lines = describe(&change);
    lines.extend(reinstall(workspace.env())?.into_iter().flatten());
    lines.push("Done. This takes effect in the next session.".to_owned());
    Ok(lines.join("\n"))
}

fn describe(SettingsChange { path, switches }: &SettingsChange) -> Vec<String> {
    if switches.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![format!("edit     {}", path.display())];
    for (name, value) in switches {
        lines.push(match value {
            Some(value) => format!("           + {name}: {value}"),
            None => format!("           - {name}"),
        });
    }
    lines
}

/// Brings the hosts in line with the settings. Returns the changes, if one of them has RunEcho and a lean mode.
fn reinstall(env: &Environment) -> Result<Option<Vec<String>>> {
    let has_lean_mode = |host: &&dyn runecho_host::Host| {
        host.profile().lean_support != LeanSupport::None && host.is_installed(env)
    };
    if !runecho_host::HOSTS.iter().any(has_lean_mode) {
        return Ok(None);
    }
    let plan = Plan::renewal(env)?;
    plan.apply()?;
    plan.passed_over.iter().for_each(warn);
    Ok(Some(plan.actions.iter().map(ToString::to_string).collect()))
}
