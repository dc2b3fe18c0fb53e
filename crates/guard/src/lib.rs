//! Judges a shell command or a file write before it happens.
//!
//! A command is parsed (`shell`), followed as it would run (`trace`) to a list of acts, and each act
//! is held against the rules. The strictest finding wins. This stops accidents; it is no sandbox.

mod act;
pub mod audit_log;
mod disposable;
mod earlier_steps;
pub mod held_rules;
mod loopback;
mod loss;
mod mark;
mod options;
mod policy;
mod reading;
mod rules;
mod scope_lock;
mod sensitive;
mod shell;
mod steps;
mod surroundings;
mod sweep;
mod target;
mod trace;

#[cfg(test)]
mod fuzz;
#[cfg(test)]
mod tests;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use runecho_exec::Deadline;
use runecho_exec::git::Listing;
use runecho_ir::Parser;
use runecho_workspace::config::GuardSettings;
use runecho_workspace::glob::NamePattern;
use runecho_workspace::{Project, Workspace};
use serde::Serialize;

use crate::act::Act;
use crate::earlier_steps::EarlierSteps;
use crate::rules::Rule;
use crate::rules::audit_run::RunRules;
use crate::scope_lock::ScopeLock;
use crate::shell::Unreadable;
use crate::surroundings::Surroundings;
use crate::target::Target;
pub use runecho_workspace::config::Verdict;

pub use crate::mark::is_known;
pub use crate::policy::{RuleInForce, all_settings_problems, objection_to_setting, rules_in_force};
pub use crate::reading::FileUse;
pub use crate::rules::egress::Access;
pub use crate::scope_lock::describe_scope_lock;
pub use crate::steps::Step;
pub use crate::sweep::Sweep;

/// The judge of one session's commands and file accesses. It can only be made from a [`Workspace`].
pub struct Guard<'a> {
    around: Surroundings,
    settings: &'a GuardSettings,
    /// The parser for the rare command that brush rejects.
    parser: Parser<'a>,
    deadline: Deadline,
    /// Present while the session has an audit loop running.
    run: Option<RunRules>,
    /// The file to which a session that does private work writes its handoff.
    private_handoff: Option<PathBuf>,
    /// Read only when something is written.
    lock: OnceCell<anyhow::Result<Option<ScopeLock>>>,
    /// What git has answered so far.
    listed: RefCell<HashMap<(String, Listing), bool>>,
    /// What the parts of the command that have been judged may do to the repository.
    earlier_steps: RefCell<EarlierSteps>,
    /// The time until which git is asked what would be lost. It starts with the first question.
    patience_with_git: OnceCell<Deadline>,
}

/// A rule that applies, and to what.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub verdict: Verdict,
    pub rule: String,
    /// The command or path at fault.
    pub subject: String,
    pub reason: String,
    pub instead: String,
    /// Whether the user can lift this finding for one call. What could switch the guard off cannot be.
    #[serde(skip)]
    pub is_approvable: bool,
    /// The other findings on the same call.
    #[serde(skip)]
    pub others: Vec<Self>,
}

impl<'a> Guard<'a> {
    /// Returns the guard for calls that the agent makes in its working directory.
    pub fn new(workspace: &'a Workspace) -> anyhow::Result<Self> {
        Self::in_folder(workspace, &workspace.env().cwd)
    }

    /// Returns the guard for calls that are made in `cwd`.
    pub fn in_folder(workspace: &'a Workspace, cwd: &Path) -> anyhow::Result<Self> {
        Ok(Self {
            around: Surroundings::new(workspace, cwd)?,
            settings: &workspace.settings().guard,
            parser: Parser::worker(workspace),
            deadline: workspace.deadline(),
            run: workspace.audit_loop_project().as_ref().map(RunRules::of),
            private_handoff: None,
            lock: OnceCell::new(),
            listed: RefCell::default(),
            earlier_steps: RefCell::default(),
            patience_with_git: OnceCell::new(),
        })
    }

    /// Adds the rules of an audit loop in `project`, even if this session does not run one yet.
    pub fn during_audit_loop(self, project: &Project) -> Self {
        Self { run: Some(RunRules::of(project)), ..self }
    }

    /// Tells the guard where a session that does private work writes its handoff.
    pub fn with_private_handoff(self, private_handoff: Option<PathBuf>) -> Self {
        Self { private_handoff, ..self }
    }

    /// Returns whether the rules of an audit loop hold.
    pub fn is_during_audit_loop(&self) -> bool {
        self.run.is_some()
    }

    /// The strictest finding on a shell command. It may be one that the settings let pass.
    pub fn command(&self, command: &str) -> Option<Finding> {
        self.examine_command(command).0
    }

    /// Returns the strictest finding on a shell command, and what the command does with files.
    pub fn examine_command(&self, command: &str) -> (Option<Finding>, FileUse) {
        let (acts, doubt) = self.trace(command);
        let file_use = FileUse::of(&acts, doubt.is_some());
        if !self.settings.commands && self.around.sensitive.is_none() {
            return (None, file_use);
        }
        self.earlier_steps.take();
        let mut findings = Vec::new();
        for act in &acts {
            findings.extend(self.findings(act, command));
            self.earlier_steps.borrow_mut().note(act);
        }
        (self.strictest(findings.into_iter().chain(doubt)), file_use)
    }

    /// Returns each program that `command` would run.
    pub fn steps(&self, command: &str) -> Vec<Step> {
        let (acts, _) = self.trace(command);
        steps::of(&acts, self.around.root().unwrap_or(&self.around.cwd))
    }

    /// The strictest finding on a write of `text` to `path`.
    pub fn write(&self, path: &Path, text: &str) -> Option<Finding> {
        if !self.settings.writes {
            return None;
        }
        let act = Act::Write(Target::at(self.around.cwd.join(path)));
        self.earlier_steps.take();
        self.strictest(self.findings(&act, text).into_iter())
    }

    /// Returns what `command` would do, with a finding if some of it could not be followed.
    fn trace(&self, command: &str) -> (Vec<Act>, Option<Finding>) {
        let failure = OnceCell::new();
        let fallback = |script: &str| match self.parser.shell_tree(script, self.deadline) {
            Ok(tree) => tree,
            Err(error) => {
                failure.get_or_init(|| format!("{error:#}"));
                None
            }
        };
        let (acts, unreadable) = trace::trace(command, &self.around, &fallback);
        let cause = |why: Unreadable| failure.get().map_or(why.describe(), String::as_str);
        (acts, unreadable.map(|why| Finding::not_understood(cause(why))))
    }

    /// Returns the findings on `act`. What it would write is somewhere in `text`, as far as that is known.
    fn findings(&self, act: &Act, text: &str) -> Vec<Finding> {
        let mut findings = Vec::new();
        for act in act.with_matches() {
            findings.extend(rules::judge(self, &act));
            findings.extend(rules::oversight::judge_host_config(self, &act, text));
            findings.extend(policy::judge_custom(self, &act));
        }
        findings
    }

    /// Returns the strictest of `findings` under the settings, and of equally strict ones the first.
    fn strictest(&self, findings: impl Iterator<Item = Finding>) -> Option<Finding> {
        let in_force = |finding: Finding| Finding {
            verdict: policy::verdict(self.settings, &finding.rule, finding.verdict),
            ..finding
        };
        let mut findings: Vec<_> = findings.map(in_force).collect();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.verdict));
        let mut findings = findings.into_iter();
        let strictest = findings.next()?;
        Some(Finding { others: findings.collect(), ..strictest })
    }

    fn is_protected_branch(&self, name: &str) -> bool {
        self.settings.protected_branches.iter().any(|it| NamePattern::new(it).matches(name))
    }

    fn lock(&self) -> &anyhow::Result<Option<ScopeLock>> {
        self.lock.get_or_init(|| ScopeLock::in_force(&self.around))
    }
}

impl Finding {
    /// What a guard answers when it cannot judge, whatever the `cause`.
    pub fn not_understood(cause: &str) -> Self {
        rules::NOT_UNDERSTOOD.finding(cause)
    }

    /// Returns this finding and the others on the same call.
    pub fn with_others(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.others)
    }

    /// Returns whether the user can let the whole call through once.
    pub fn can_be_approved(&self) -> bool {
        self.with_others().all(|finding| finding.is_approvable)
    }

    /// Returns the finding by which the call handles secrets. Its text may then hold one, and is not kept.
    pub fn about_secrets(&self) -> Option<&Self> {
        self.with_others()
            .find(|it| it.rule == rules::secrets::WRITE.id || it.rule.starts_with("egress"))
    }

    /// Returns whether the call changes a host's settings or hooks.
    pub fn is_about_host_config(&self) -> bool {
        self.with_others().any(|finding| finding.rule == rules::oversight::HOST_CONFIG.id)
    }

    /// Returns the finding in words, for the agent and for the user who is asked.
    pub fn message(&self) -> String {
        let Self { rule, subject, reason, instead, .. } = self;
        format!("RunEcho [{rule}] {subject}: {reason} Instead: {instead}")
    }
}

impl Rule {
    fn finding(&self, subject: &str) -> Finding {
        Finding {
            verdict: self.verdict,
            rule: self.id.to_owned(),
            subject: runecho_privacy::excerpt(subject, 300),
            reason: self.reason.to_owned(),
            instead: self.instead.to_owned(),
            others: Vec::new(),
            is_approvable: self.verdict != Verdict::Deny
                || rules::FIXED.iter().all(|it| it.id != self.id),
        }
    }
}
