//! `ai-task github`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use runecho_github::{GitHub, Options, ProblemKind, Report, Repository, Side};
use runecho_privacy::printable;
use runecho_workspace::Workspace;
use serde_json::json;

use crate::input;
use crate::terminal::{note, say, say_json, table, warn};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Turn sync on, create the labels that are missing and fix their colours
    Setup {
        /// The repository [default: the remote `origin`]
        #[arg(long, value_name = "[HOST/]OWNER/NAME")]
        repo: Option<Repository>,
    },
    /// Take what changed on GitHub and send what changed here; exit 1 if anything is left to you
    Sync {
        /// Show what would change, and change nothing
        #[arg(long)]
        dry_run: bool,
        /// The side that wins where both have changed
        #[arg(long, value_name = "SIDE")]
        prefer: Option<Winner>,
        /// Apply --prefer to these tasks only
        #[arg(long, value_name = "1,2", value_delimiter = ',', requires = "prefer")]
        only: Vec<String>,
    },
    /// Print the comment that counts for a sentinel on a task's issue; exit 1 if there is none
    Show {
        /// The task's id
        id: String,
        /// design, test-plan, evidence, verdict, checkpoint, gate, risk, effort or learnings
        sentinel: String,
        /// For a gate, its kind
        #[arg(required_if_eq("sentinel", "gate"))]
        kind: Option<String>,
    },
    /// Post a comment on a task's issue, in place of the last one with its sentinel
    Post {
        /// The task's id
        id: String,
        /// verdict, risk, effort or learnings
        sentinel: String,
        /// Markdown, or `-` to read it from stdin
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// The verdict in its envelope
        #[arg(long, default_value = "none", value_parser = ["pass", "fail", "none"])]
        verdict: String,
    },
    /// Print the title, branches and body of the pull request for a task or a story
    Pr {
        /// The id of the task or story
        id: String,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Winner {
    Ledger,
    Github,
}

pub(super) fn run(workspace: &Workspace, command: Command, json: bool) -> Result<ExitCode> {
    let open = || GitHub::open(workspace, &announce_wait);
    match command {
        Command::Setup { repo } => return set_up(workspace, repo, json),
        Command::Sync { dry_run, prefer, only } => {
            let options = Options { prefer: prefer.map(Side::from), only };
            return sync(&open()?, &options, dry_run, json);
        }
        Command::Show { id, sentinel, kind } => {
            let comment = open()?.read_comment(&id, &sentinel, &kind.unwrap_or_default())?;
            let lines: Vec<_> = comment.lines().map(printable).collect();
            if json { say_json(&json!({"comment": comment})) } else { say(lines.join("\n")) }?;
        }
        Command::Post { id, sentinel, text, verdict } => {
            let text = if text == "-" { input::stdin_text()? } else { text };
            let issue = open()?.write_comment(&id, &sentinel, &verdict, &text)?;
            if json {
                say_json(&json!({"issue": issue}))
            } else {
                say(format_args!("Posted on #{issue}."))
            }?;
        }
        Command::Pr { id } => show_pull_request(&open()?, &id, json)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn set_up(workspace: &Workspace, named: Option<Repository>, json: bool) -> Result<ExitCode> {
    let mut report = Report::default();
    let repository = GitHub::set_up(workspace, named, &announce_wait, &mut report);
    show(&report, json)?;
    note(format_args!(
        "Sync is on for {}. `ai-task github sync --dry-run` shows what it would do.",
        repository?
    ));
    Ok(ExitCode::SUCCESS)
}

fn sync(github: &GitHub<'_>, options: &Options, is_dry_run: bool, json: bool) -> Result<ExitCode> {
    let mut report = Report { is_dry_run, ..Report::default() };
    let outcome = github.sync(options, &mut report);
    show(&report, json)?;
    outcome?;
    if is_dry_run {
        note("This was a dry run: nothing was changed.");
    } else if report.actions.is_empty() && report.problems.is_empty() {
        note("The ledger and GitHub are in step.");
    }
    Ok(if report.problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn show(report: &Report, json: bool) -> Result<()> {
    if json {
        return say_json(report);
    }
    if !report.actions.is_empty() {
        say(table(report.actions.iter().map(|it| {
            let side = if it.side == Side::GitHub { "GitHub" } else { "ledger" };
            [side.to_owned(), subject(it.task.as_deref(), it.issue), it.what.clone()]
        })))?;
    }
    for problem in &report.problems {
        let subject = subject(problem.task.as_deref(), problem.issue);
        let state = if problem.kind == ProblemKind::Corruption { " is corrupt" } else { "" };
        warn(format!("{subject}{state}: {}", problem.message).trim_start_matches(": "));
    }
    if report.problems.iter().any(|it| it.kind == ProblemKind::Conflict) {
        note(
            "hint: `--prefer ledger` or `--prefer github` settles a conflict, for all tasks or `--only` some",
        );
    }
    Ok(())
}

fn show_pull_request(github: &GitHub<'_>, id: &str, json: bool) -> Result<()> {
    let request = github.pull_request(id)?;
    if json {
        return say_json(&request);
    }
    let draft = if request.is_draft { ", as a draft" } else { "" };
    note(printable(&format!("From {} into {}{draft}:", request.head, request.base)));
    say(format_args!("{}\n\n{}", request.title, request.body))
}

fn subject(task: Option<&str>, issue: Option<u64>) -> String {
    match (task, issue) {
        (Some(task), Some(issue)) => format!("task {task} (#{issue})"),
        (Some(task), None) => format!("task {task}"),
        (None, Some(issue)) => format!("#{issue}"),
        (None, None) => String::new(),
    }
}

fn announce_wait(wait: Duration) {
    note(format_args!("GitHub's rate limit was reached; waiting {} s.", wait.as_secs()));
}

impl From<Winner> for Side {
    fn from(winner: Winner) -> Self {
        match winner {
            Winner::Ledger => Self::Ledger,
            Winner::Github => Self::GitHub,
        }
    }
}
