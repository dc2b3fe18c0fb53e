//! `ai-governor explain`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use runecho_contract::permission::{self, Occasion};
use runecho_guard::{Finding, Verdict};
use runecho_workspace::config::GuardSettings;
use runecho_workspace::tool_call::{Edit, ToolCall};
use runecho_workspace::{Environment, Workspace, env};
use serde_json::json;

use crate::terminal::{self, say, say_json, table, warn};

#[derive(clap::Args)]
#[group(id = "explain")]
pub(super) struct Args {
    /// The shell command, best as one quoted argument
    #[arg(trailing_var_arg = true, required_unless_present_any = ["path", "rules"], conflicts_with_all = ["path", "rules"])]
    command: Vec<String>,
    /// Judge a write to this file instead
    #[arg(long, value_name = "FILE", conflicts_with = "rules")]
    path: Option<PathBuf>,
    /// List every rule with its verdict here
    #[arg(long)]
    rules: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    // The hooks' project, so that the verdict is theirs.
    let workspace = &Workspace::around(env);
    terminal::warn_of_settings(workspace);
    let config = workspace.config();
    for entry in config.untrusted.iter().filter(|entry| entry.key.starts_with("guard.")) {
        warn(format_args!("the project's `{}` has no effect until `ai-governor trust`", entry.key));
    }
    if env.is_off {
        warn(format_args!("{} is set, so the hooks pass everything", env::OFF));
    }
    // `explain 'ls' --json` is meant that way, though every word after a command is the command's.
    let (words, json) = match &args.command[..] {
        [command, last] if last == "--json" => (std::slice::from_ref(command), true),
        words => (words, args.json),
    };
    let call = match (&args.path, words) {
        _ if args.rules => {
            return list_rules(&config.settings.guard, json).map(|()| ExitCode::SUCCESS);
        }
        (Some(path), _) => {
            ToolCall::Write(vec![Edit { path: path.clone(), replacements: Vec::new() }])
        }
        (None, [command]) => ToolCall::Command(command.clone()),
        (None, words) => ToolCall::Command(shlex::try_join(words.iter().map(String::as_str))?),
    };
    let judgement = permission::judge(workspace, &call, Occasion::Rehearsal)?;
    show(judgement.finding.map(|(finding, _)| finding), json)?;
    Ok(ExitCode::SUCCESS)
}

fn show(finding: Option<Finding>, json: bool) -> Result<()> {
    match finding {
        Some(finding) if json => say_json(&finding),
        None if json => say_json(
            &json!({"verdict": Verdict::Pass, "rule": null, "subject": null, "reason": null, "instead": null}),
        ),
        None => say("pass: no rule objects, so the host's own permissions decide"),
        Some(Finding { verdict, rule, subject, reason, instead, .. }) => {
            let relaxed = if verdict == Verdict::Pass { " (relaxed in the settings)" } else { "" };
            let rows = [
                ["  What:".to_owned(), subject],
                ["  Why:".to_owned(), reason],
                ["  Instead:".to_owned(), instead],
            ];
            say(format_args!("{verdict}: {rule}{relaxed}\n{}", table(rows)))
        }
    }
}

fn list_rules(settings: &GuardSettings, json: bool) -> Result<()> {
    let rules = runecho_guard::rules_in_force(settings);
    if json {
        say_json(&rules)
    } else {
        say(table(rules.into_iter().map(|it| [it.id, it.verdict.to_string(), it.reason])))
    }
}
