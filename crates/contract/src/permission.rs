//! Whether a tool call may happen: the guard's verdict, and then that of the project's domains.
//!
//! Hooks, `ai-governor explain` and the commands that RunEcho runs itself all ask here, so none of
//! them can apply one set of rules and forget the other.

use std::path::{Path, PathBuf};

use anyhow::{Error, Result, bail};
use runecho_domain::{Board, Invocation, Ruling, SHELL_TOOL, WRITE_TOOL};
use runecho_guard::audit_log::Judged;
use runecho_guard::{Access, FileUse, Finding, Guard, Step, Sweep, Verdict};
use runecho_privacy::excerpt;
use runecho_task::{Ledger, Task};
use runecho_workspace::tool_call::{Edit, Reach, ToolCall, ToolUse};
use runecho_workspace::{Workspace, layout};
use serde_json::{Value, json};

use crate::{approval, private_work, session_tasks};

/// What the rules say to one tool call.
#[derive(Debug, Default)]
pub struct Judgement {
    /// The strictest finding, and what it is about. It may be one that the settings let pass.
    pub finding: Option<(Finding, Judged)>,
    /// What a command does with files.
    pub file_use: FileUse,
}

/// Why a call is being judged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// The agent is about to make it, so an approval is requested or used up.
    Real,
    /// Someone only asks what would happen, so nothing is recorded.
    Rehearsal,
}

/// A call in the form in which the domains' patterns are matched against it.
struct DomainCall<'a> {
    tool: &'a str,
    input: &'a Value,
    invocations: Vec<Invocation>,
}

/// Judges `call` by every rule that holds in the workspace.
pub fn judge(workspace: &Workspace, call: &ToolCall, occasion: Occasion) -> Result<Judgement> {
    let mut judgement = match call {
        ToolCall::Command(command) => {
            judge_command(workspace, &guard_for(workspace, command)?, command)
        }
        ToolCall::Write(edits) => {
            let mut strictest = Judgement::default();
            for edit in edits {
                let judgement = judge_write(workspace, edit)?;
                if judgement.rank() >= strictest.rank() {
                    strictest = judgement;
                }
            }
            strictest
        }
        ToolCall::Other(tool_use) => judge_tool_use(workspace, tool_use)?,
    };
    if occasion == Occasion::Real {
        approval::redeem_or_offer(workspace, call, &mut judgement);
    }
    Ok(judgement)
}

/// Returns whether the agent could print the file at `path` without being asked about or denied.
pub fn may_print(workspace: &Workspace, path: &Path) -> Result<bool> {
    let finding = Guard::new(workspace)?.access(Access::Print(path));
    Ok(finding.is_none_or(|finding| finding.verdict == Verdict::Pass))
}

/// Fails unless the agent could write each of `paths` itself, without being asked about or denied.
pub fn check_writes(workspace: &Workspace, paths: impl Iterator<Item = PathBuf>) -> Result<()> {
    let call = ToolCall::Write(paths.map(|path| Edit { path, replacements: Vec::new() }).collect());
    match judge(workspace, &call, Occasion::Rehearsal)?.finding {
        Some((finding, _)) if finding.verdict > Verdict::Pass => {
            bail!("{} The user can run this in their own terminal.", finding.message())
        }
        _ => Ok(()),
    }
}

/// Returns the reason to ask about or deny a `command` that RunEcho is about to run in the project's root.
pub fn objection_to(workspace: &Workspace, command: &str) -> Result<Option<Finding>> {
    Ok(objection_by(workspace, &Guard::in_folder(workspace, workspace.project().root())?, command))
}

/// Returns the same under the further rules that hold while an audit loop runs.
pub fn objection_during_audit_loop(
    workspace: &Workspace,
    command: &str,
) -> Result<Option<Finding>> {
    let project = workspace.project();
    let guard = Guard::in_folder(workspace, project.root())?.during_audit_loop(project);
    Ok(objection_by(workspace, &guard, command))
}

impl Judgement {
    /// Returns the judgement of a call that could not be judged because of `error`.
    pub fn undecided(error: &Error, verdict: Verdict) -> Self {
        let cause = format!("{error:#}");
        Self::of(Some(Finding { verdict, ..Finding::not_understood(&cause) }), Judged::Error(cause))
    }

    pub fn verdict(&self) -> Verdict {
        self.finding.as_ref().map_or(Verdict::Pass, |(finding, _)| finding.verdict)
    }

    pub fn of(finding: Option<Finding>, judged: Judged) -> Self {
        Self { finding: finding.map(|finding| (finding, judged)), file_use: FileUse::default() }
    }

    fn can_be_approved(&self) -> bool {
        self.finding.as_ref().is_none_or(|(finding, _)| finding.can_be_approved())
    }

    /// Returns the judgement with `denial` added. The guard's own denial stays the one that is shown.
    fn with_denial(self, mut denial: Finding, judged: Judged) -> Self {
        match self.finding {
            Some((mut own, judged)) if own.verdict == Verdict::Deny => {
                own.others.push(denial);
                Self::of(Some(own), judged)
            }
            own => {
                denial.others.extend(own.iter().flat_map(|(own, _)| own.with_others()).cloned());
                Self::of(Some(denial), judged)
            }
        }
    }

    /// Returns the key by which the strictest of several judgements is the greatest.
    fn rank(&self) -> (Option<Verdict>, bool) {
        (self.finding.as_ref().map(|(finding, _)| finding.verdict), !self.can_be_approved())
    }
}

fn objection_by(workspace: &Workspace, guard: &Guard<'_>, command: &str) -> Option<Finding> {
    match judge_command(workspace, guard, command).finding {
        Some((finding, _)) if finding.verdict == Verdict::Pass => None,
        // No approval of a single call would let RunEcho run it again and again.
        Some((finding, Judged::Tool(_))) => Some(Finding {
            subject: excerpt(command, 300),
            instead: "Give a command that only checks.".to_owned(),
            ..finding
        }),
        other => other.map(|(finding, _)| finding),
    }
}

fn judge_command(workspace: &Workspace, guard: &Guard<'_>, command: &str) -> Judgement {
    let (finding, file_use) = guard.examine_command(command);
    let judgement = Judgement::of(finding, Judged::Command(command.to_owned()));
    if !do_domains_apply(workspace, &judgement) {
        return Judgement { file_use, ..judgement };
    }
    let to_invocation =
        |Step { words, is_repeated, branches }| Invocation { words, is_repeated, branches };
    let call = DomainCall {
        tool: SHELL_TOOL,
        input: &json!({"command": command}),
        invocations: guard.steps(command).into_iter().map(to_invocation).collect(),
    };
    Judgement { file_use, ..apply_domains(workspace, guard, &call, judgement) }
}

fn judge_write(workspace: &Workspace, Edit { path, replacements }: &Edit) -> Result<Judgement> {
    let text = path.to_string_lossy();
    let written: Vec<_> = replacements.iter().map(|it| it.new.as_str()).collect();
    let guard = guard_for(workspace, &text)?;
    let judgement =
        Judgement::of(guard.write(path, &written.join("\n")), Judged::FilePath(text.to_string()));
    if !do_domains_apply(workspace, &judgement) {
        return Ok(judgement);
    }
    let input = &json!({"file_path": text});
    let call = DomainCall { tool: WRITE_TOOL, input, invocations: Vec::new() };
    Ok(apply_domains(workspace, &guard, &call, judgement))
}

fn judge_tool_use(workspace: &Workspace, tool_use: &ToolUse) -> Result<Judgement> {
    let ToolUse { tool, input, reach } = tool_use;
    let sweep;
    let access = match reach {
        Reach::Path(path) => Access::Read(path, None),
        Reach::File(path) => Access::Print(path),
        Reach::Contents(path, globs) => {
            sweep = Sweep::of_host(globs.as_deref().unwrap_or_default());
            Access::Read(path, Some(&sweep))
        }
        Reach::Outside => Access::Send(input),
    };
    let guard = Guard::new(workspace)?;
    let judgement = Judgement::of(guard.access(access), Judged::Tool(tool.clone()));
    if !do_domains_apply(workspace, &judgement) {
        return Ok(judgement);
    }
    let call = DomainCall { tool, input, invocations: Vec::new() };
    Ok(apply_domains(workspace, &guard, &call, judgement))
}

/// Returns the guard for a call with this `text`. Only one that names a handoff asks whether work is private.
fn guard_for<'a>(workspace: &'a Workspace, text: &str) -> Result<Guard<'a>> {
    let guard = Guard::new(workspace)?;
    if text.contains("handoff") {
        return Ok(guard.with_private_handoff(private_work::private_handoff(workspace)));
    }
    Ok(guard)
}

fn do_domains_apply(workspace: &Workspace, by_guard: &Judgement) -> bool {
    workspace.settings().domains.enabled
        && workspace.is_in_project()
        && (by_guard.verdict() != Verdict::Deny || by_guard.can_be_approved())
}

/// Adds what the domains say to the guard's `judgement`.
///
/// Where a binding or the ledger is broken and nothing else objects, the user is asked, so that the
/// work of mending it can go on.
fn apply_domains(
    workspace: &Workspace,
    guard: &Guard<'_>,
    call: &DomainCall<'_>,
    judgement: Judgement,
) -> Judgement {
    let is_unattended = guard.is_during_audit_loop() || workspace.is_orchestrated();
    let (ruling, damage) = ruling_on(workspace, call, is_unattended);
    let by_domains = match (ruling, commit_prefix_problem(workspace, call)) {
        (Ruling::Deny(why), _) => {
            Some(denial(call, "domain", &why, "Tell the user, and do not look for another way."))
        }
        (_, Some(problem)) => {
            Some(denial(call, "commit-prefix", problem, "Start the subject with the task's issue."))
        }
        (Ruling::Gated(why), None) => {
            let finding = denial(call, "gate", &why, "Wait for the user's approval.");
            Some(Finding { is_approvable: true, ..finding })
        }
        (Ruling::Pass, None) => None,
    };
    if let Some(finding) = by_domains {
        return judgement.with_denial(finding, Judged::Tool(call.tool.to_owned()));
    }
    if let Err(error) = damage
        && judgement.verdict() == Verdict::Pass
    {
        let cause = format!("{error:#}");
        let finding = Finding {
            reason: "The rules of this project's domains could not all be applied.".to_owned(),
            instead:
                "Mend that file, or ask the user to; `ai-task domain check` tells when it is sound."
                    .to_owned(),
            ..Finding::not_understood(&cause)
        };
        return Judgement::of(Some(finding), Judged::Error(cause));
    }
    judgement
}

/// Returns what the domains say to `call`, and the damage that has left any of them out.
fn ruling_on(
    workspace: &Workspace,
    call: &DomainCall<'_>,
    is_unattended: bool,
) -> (Ruling, Result<()>) {
    let read_work = || -> Result<_> {
        Ok((Ledger::read(workspace.project())?, session_tasks::current_task(workspace)?))
    };
    let (ledger, task, damage) = match read_work() {
        Ok((ledger, task)) => (ledger, task.filter(|task| !task.is_done()), Ok(())),
        Err(error) => (Ledger::default(), None, Err(error)),
    };
    let DomainCall { tool, input, invocations } = call;
    let call = runecho_domain::Call { tool, input, invocations, is_unattended };
    let threshold = workspace.settings().domains.spend_threshold;
    match Board::open(workspace, &ledger).and_then(|it| it.judge(task.as_ref(), &call, threshold)) {
        Ok(ruling) => (ruling, damage),
        Err(error) => (Ruling::Pass, damage.and(Err(error))),
    }
}

/// Returns a denial by the domains. The call's input may be private, so it is neither quoted nor logged.
fn denial(call: &DomainCall<'_>, rule: &str, reason: &str, instead: &str) -> Finding {
    Finding {
        verdict: Verdict::Deny,
        rule: rule.to_owned(),
        subject: excerpt(call.tool, 100),
        reason: excerpt(reason, 600),
        instead: instead.to_owned(),
        is_approvable: false,
        others: Vec::new(),
    }
}

/// Returns what is wrong with a commit's subject, in a project that is linked to GitHub.
fn commit_prefix_problem(workspace: &Workspace, call: &DomainCall<'_>) -> Option<&'static str> {
    let mut messages = call.invocations.iter().filter_map(|it| commit_message(&it.words));
    let problem = messages.find_map(runecho_domain::commit_prefix_problem)?;
    if workspace.project().records().path(layout::GITHUB).is_file() { Some(problem) } else { None }
}

/// Returns the message of `git commit`, if its words give it and its start is known.
fn commit_message(words: &[String]) -> Option<&str> {
    let (_, args) = words.split_first().filter(|(program, _)| *program == "git")?;
    let mut args = args.iter().skip_while(|arg| *arg != "commit").map(String::as_str);
    let is_flag = |arg: &str| {
        arg.starts_with("--message")
            || arg.starts_with('-') && !arg.starts_with("--") && arg.contains('m')
    };
    let flag = args.find(|arg| is_flag(arg))?;
    let attached = flag
        .strip_prefix("--message")
        .map_or_else(|| flag.split_once('m').map(|it| it.1), |rest| rest.strip_prefix('='));
    attached
        .filter(|text| !text.is_empty())
        .or_else(|| args.next())
        .filter(|text| runecho_guard::is_known(text.lines().next().unwrap_or_default()))
}

/// Fails unless `task` may be worked on with nobody there.
pub fn check_unattended(workspace: &Workspace, task: &Task) -> Result<()> {
    if !is_governed(workspace, task) {
        return Ok(());
    }
    Board::open(workspace, &Ledger::read(workspace.project())?)?.check_unattended(task)
}

/// Returns whether gates, vetoes and rungs can apply to `task`. For any other, they cost nothing.
pub fn is_governed(workspace: &Workspace, task: &Task) -> bool {
    workspace.settings().domains.enabled || task.item.is_some()
}
