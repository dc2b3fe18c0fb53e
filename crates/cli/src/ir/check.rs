//! `ai-ir check`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use runecho_check::impact::git_hook::{self, OVER_LIMIT, Outcome};
use runecho_check::impact::{Finding, Judgement, Rule};
use runecho_ir::Grammars;
use runecho_privacy::printable;
use runecho_workspace::{Environment, Workspace};
use serde_json::json;

use super::impact::reference_lines;
use crate::terminal::{note, say, say_json, warn, warn_of_settings};

/// The most symbols that are shown for a rule, and the most references for a symbol. `--json` has them all.
const MAX_SHOWN: usize = 10;

#[derive(Args)]
pub(super) struct Check {
    /// Run the check before each commit, after any pre-commit hook that is there
    #[arg(long, group = "action")]
    install: bool,
    /// Undo --install
    #[arg(long, group = "action")]
    uninstall: bool,
    /// Run as git's hook, which only a limit may fail
    #[arg(long, hide = true, group = "action")]
    hook: bool,
    /// The project [default: the one around the working directory]
    root: Option<PathBuf>,
}

pub(super) fn run(
    env: &Environment,
    grammars: &dyn Grammars,
    args: &Check,
    json: bool,
) -> Result<ExitCode> {
    let workspace = Workspace::for_command(env, args.root.as_deref());
    if args.hook {
        let passed = env.is_off
            || workspace.and_then(|workspace| judge(&workspace, grammars, json)).unwrap_or_else(
                |error| {
                    warn(error.context("RunEcho did not check this commit"));
                    true
                },
            );
        return Ok(if passed { ExitCode::SUCCESS } else { OVER_LIMIT.into() });
    }
    let workspace = &workspace?;
    let (outcome, describe): (_, fn(&Outcome) -> String) = if args.install {
        (git_hook::install(workspace.project(), &env.bin_dir.join("ai-ir"))?, installed)
    } else if args.uninstall {
        (git_hook::uninstall(workspace.project())?, uninstalled)
    } else {
        return Ok(if judge(workspace, grammars, json)? {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        });
    };
    if json { say_json(&outcome) } else { say(describe(&outcome)) }.map(|()| ExitCode::SUCCESS)
}

fn installed(Outcome { hook, kept, .. }: &Outcome) -> String {
    let kept = kept
        .as_ref()
        .map(|it| format!("\nThe hook that was there runs first, from {}", it.display()));
    format!("Installed {}{}", hook.display(), kept.unwrap_or_default())
}

fn uninstalled(Outcome { hook, was_installed, kept }: &Outcome) -> String {
    match kept {
        Some(_) => format!("Put the earlier hook back as {}", hook.display()),
        None if *was_installed => format!("Removed {}", hook.display()),
        None => format!("The check is not installed as {}", hook.display()),
    }
}

/// Silent if the change passes.
fn judge(workspace: &Workspace, grammars: &dyn Grammars, json: bool) -> Result<bool> {
    warn_of_settings(workspace);
    let judgements = runecho_check::impact::check(workspace, grammars)?;
    let passed = judgements.iter().all(|it| it.passed);
    if json {
        say_json(&json!({"passed": passed, "rules": judgements}))?;
    } else if !passed {
        judgements.iter().filter(|it| !it.passed).try_for_each(explain)?;
        note("hint: `RUNECHO_OFF=1 git commit` skips this check, and no other hook");
    }
    Ok(passed)
}

fn explain(Judgement { rule, limit, findings, .. }: &Judgement) -> Result<()> {
    let (what, setting, advice) = match rule {
        Rule::ExportsWithoutTask => (
            "New exports with no task",
            "max_exports_without_task",
            "start a task for them with `ai-task add` and `ai-task claim`, or keep them private",
        ),
        Rule::DeletedOutsideScope => (
            "Symbols deleted outside the scope",
            "max_deleted_outside_scope",
            "unstage these files, or widen the scope with `ai-task edit ID --scope`",
        ),
        Rule::DeletedInUse => (
            "Deleted symbols still in use",
            "max_deleted_in_use",
            "change these uses and stage them too, or keep the symbols",
        ),
    };
    say(format_args!(
        "{what}: {}, and `check.{setting}` is {}",
        findings.len(),
        limit.unwrap_or_default()
    ))?;
    for Finding { symbol, line, references } in findings.iter().take(MAX_SHOWN) {
        say(printable(&format!("  {} ({}:{line})", symbol.name, symbol.path)))?;
        let shown = &references[..references.len().min(MAX_SHOWN)];
        reference_lines(shown).iter().try_for_each(|line| say(format_args!("    {line}")))?;
    }
    if findings.len() > MAX_SHOWN || findings.iter().any(|it| it.references.len() > MAX_SHOWN) {
        say("  and more, which `ai-ir check --json` lists")?;
    }
    note(format_args!("hint: {advice}"));
    Ok(())
}
