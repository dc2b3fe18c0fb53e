//! `ai-session cost`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use runecho_governor::subscription::{self, Payer};
use runecho_model::Usage;
use runecho_session::{Cost, CostSource, locate_transcript, tokens};
use runecho_workspace::Environment;

use crate::locate;
use crate::terminal::{self, say, say_json, table, warn};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A transcript file [default: the current session's, else the project's latest]
    transcript: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    let workspace = &terminal::open_workspace(env, None)?;
    let located = || locate_transcript(env, &locate::session(workspace)?);
    let path = args
        .transcript
        .clone()
        .or_else(located)
        .context("this project has no transcript; name one")?;
    ensure!(path.is_file(), "{} is not a file; name a session's .jsonl transcript", path.display());

    let transcript = env.transcript_at(&path).context("no host writes such a transcript")?;
    let session = path.file_stem().and_then(|name| name.to_str()?.parse().ok());
    let workspace = &workspace.clone().with_session(session);
    let cost = runecho_session::whole_cost(workspace, transcript)?;
    if args.json {
        say_json(&cost)?;
    } else {
        say(breakdown(&cost))?;
        if cost.inherited_usd > 0.0 {
            say(format_args!(
                "\nThis is a fork. The ${:.4} that it began with belongs to its origin.",
                cost.inherited_usd
            ))?;
        }
        if subscription::payer(workspace) == Payer::Subscription {
            say("\nYou have a subscription, so the dollars are the API's equivalent.")?;
        }
        cost.caveats.iter().for_each(warn);
    }
    if cost.by_model.is_empty() && cost.inherited_usd == 0.0 {
        warn(format_args!("{} records no API usage", path.display()));
    }
    Ok(ExitCode::SUCCESS)
}

fn breakdown(cost: &Cost) -> String {
    let row = |name: String, cost_usd: f64, usage: Usage| {
        let [a, b, c, d] = [
            usage.input_tokens,
            usage.output_tokens,
            usage.cache_read_tokens,
            usage.cache_write_tokens(),
        ]
        .map(tokens);
        [name, format!("${cost_usd:.4}"), a, b, c, d]
    };
    let header =
        |name| [name, "COST", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE"].map(str::to_owned);
    let mut rows = vec![header("MODEL")];
    rows.extend(cost.by_model.iter().map(|it| row(it.model.clone(), it.cost_usd, it.usage)));
    if !cost.by_subagent.is_empty() {
        rows.extend([Default::default(), header("OF WHICH SUBAGENT")]);
    }
    rows.extend(cost.by_subagent.iter().map(|it| {
        row(
            format!("{} {}", it.agent_type.as_deref().unwrap_or("agent"), it.agent_id),
            it.cost_usd,
            it.usage,
        )
    }));

    let source = match cost.source {
        CostSource::Transcript => "summed from the transcript",
        CostSource::Host => "the host's own total",
        CostSource::HostAndTranscript => "the host's total plus the transcript since",
    };
    let (about, mark) = if cost.estimated { ("~", "an estimate, ") } else { ("", "") };
    format!("Total: {about}${:.4} ({mark}{source})\n\n{}", cost.total_cost_usd, table(rows))
}
