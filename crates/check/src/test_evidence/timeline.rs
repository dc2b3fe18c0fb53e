//! A session's prompts, commands and edits in the order of their times.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use runecho_guard::Guard;
use runecho_snapshot::steps::{self, Cause, Step, StepStore};
use runecho_workspace::Workspace;
use runecho_workspace::tool_call::Replacement;
use runecho_workspace::transcript::{self, Action, Call, CallOutcome};

use super::edit::Edit;
use super::output::{self, TestResult};
use super::runners::{self, Testing};
use super::source;

/// The most files of one step that are read. A change of branch can bring thousands.
const MAX_FILES_OF_STEP: usize = 200;

/// How far a transcript's last line may be behind the record, if both go by the same clock.
const MAX_TRANSCRIPT_LAG: SignedDuration = SignedDuration::from_mins(10);

/// What a session has done. Commands are parsed, and files read, only when they are asked for.
pub(super) struct Timeline<'a> {
    workspace: &'a Workspace,
    guard: Guard<'a>,
    /// The user's prompts, each with the reply that came last before it.
    pub(super) prompts: Vec<Prompt>,
    pub(super) last_reply: String,
    /// The time at which the agent last handed work to something that may run tests out of sight.
    pub(super) last_delegation: Option<Timestamp>,
    commands: Vec<Command>,
    /// The edit tools' changes to the files of which the work tree's record has none.
    transcribed_edits: Vec<(Timestamp, Edit)>,
    /// The recorded steps since the transcript's start, whoever made them, oldest first.
    steps: Vec<Step>,
}

pub(super) struct Prompt {
    pub(super) at: Timestamp,
    pub(super) text: String,
    pub(super) reply_before: String,
}

struct Command {
    ended_at: Timestamp,
    text: String,
    outcome: CallOutcome,
    output: String,
}

/// A command that has run tests, or may have.
pub(super) struct Run<'a> {
    /// The time at which it ended.
    pub(super) at: Timestamp,
    pub(super) command: String,
    pub(super) result: TestResult,
    pub(super) output: &'a str,
    pub(super) exclusions: Vec<String>,
}

impl<'a> Timeline<'a> {
    /// Reads the recent part of the session's transcript, and its steps in the work tree's record.
    pub(super) fn read(workspace: &'a Workspace) -> Result<Self> {
        let mut timeline = Self {
            workspace,
            guard: Guard::new(workspace)?,
            prompts: Vec::new(),
            last_reply: String::new(),
            last_delegation: None,
            commands: Vec::new(),
            transcribed_edits: Vec::new(),
            steps: Vec::new(),
        };
        let Some(transcript) = workspace.transcript().filter(|it| it.path.is_file()) else {
            return Ok(timeline);
        };
        let (mut running, mut first, mut now) = (HashMap::new(), None, Timestamp::UNIX_EPOCH);
        runecho_session::visit_recent_steps(
            transcript,
            |transcript::Step { at, action }, is_main| {
                // The main thread's order is that of its lines, whatever their times say.
                if is_main {
                    let next = now.checked_add(SignedDuration::from_nanos(1)).unwrap_or(now);
                    now = at.map_or(next, |at| at.max(next));
                    first.get_or_insert(now);
                }
                timeline.add(
                    action,
                    if is_main { now } else { at.unwrap_or(now) },
                    is_main,
                    &mut running,
                );
            },
        )?;
        // A call that has no result yet may be running the tests.
        for call in running.into_values() {
            timeline.add_call(call, CallOutcome::Unknown, String::new(), now);
        }
        timeline.commands.sort_by_key(|command| command.ended_at);
        timeline.read_steps(first.unwrap_or(now), now)?;
        Ok(timeline)
    }

    /// Returns the runs, oldest first.
    pub(super) fn runs(&self) -> impl DoubleEndedIterator<Item = Run<'_>> {
        self.commands.iter().filter_map(|command| self.run_of(command))
    }

    /// Returns the changes to code that the session's own calls have made after `time`. A formatter's are left out.
    pub(super) fn edits_after(&self, time: Timestamp) -> Vec<Edit> {
        self.edits_of(time, |step| self.is_own(step))
    }

    /// Returns the changes to code that anyone has made after `time`.
    pub(super) fn anyones_edits_after(&self, time: Timestamp) -> Vec<Edit> {
        self.edits_of(time, |_| true)
    }

    /// Returns whether git has put other code into the work tree after `time`.
    pub(super) fn has_switched_code_after(&self, time: Timestamp) -> bool {
        let mut later = self.commands.iter().filter(|command| command.ended_at > time);
        later.any(|command| Testing::of(&self.guard.steps(&command.text)).switches_code)
    }

    fn edits_of(&self, time: Timestamp, is_wanted: impl Fn(&Step) -> bool) -> Vec<Edit> {
        let transcribed = self.transcribed_edits.iter().filter(|(at, _)| *at > time);
        let mut edits: Vec<_> = transcribed.map(|(_, edit)| edit.clone()).collect();
        let Some(store) = StepStore::if_on(self.workspace) else { return edits };
        for step in self.steps.iter().filter(|step| step.started_at > time && is_wanted(step)) {
            let mut changes = step.changes();
            changes.retain(|(path, change)| {
                source::is_code(path) && !change.is_of_ignored() && !step.has_built(path)
            });
            for (path, change) in changes.into_iter().take(MAX_FILES_OF_STEP) {
                let is_formatting = |edit: &Edit| {
                    step.command().is_some()
                        && steps::have_same_words(edit.before.as_bytes(), edit.after.as_bytes())
                };
                edits.extend(
                    Edit::of_record(&store, path, change).ok().filter(|it| !is_formatting(it)),
                );
            }
        }
        edits
    }

    /// Reads the steps of the time in which the transcript's lines lie, which is from `first` to `last`.
    fn read_steps(&mut self, first: Timestamp, last: Timestamp) -> Result<()> {
        let Some(store) = StepStore::if_on(self.workspace) else { return Ok(()) };
        let steps = store.steps_since(0)?.filter_map(Result::ok);
        let mut steps: Vec<_> = steps.take_while(|step| step.ended_at >= first).collect();
        let newest =
            steps.iter().find(|step| self.is_own(step) && !matches!(step.cause, Cause::Undo(_)));
        if newest.is_some_and(|step| step.started_at.duration_since(last) > MAX_TRANSCRIPT_LAG) {
            return Ok(());
        }
        steps.reverse();
        let edit_steps = steps.iter().filter(|step| self.is_own(step) && step.cause == Cause::Edit);
        let recorded: HashSet<_> =
            edit_steps.flat_map(Step::changes).map(|(path, _)| path).collect();
        self.transcribed_edits.retain(|(_, edit)| !recorded.contains(edit.path.as_path()));
        self.steps = steps;
        Ok(())
    }

    fn is_own(&self, step: &Step) -> bool {
        step.session.is_some() && step.session.as_ref() == self.workspace.session()
    }

    fn run_of<'b>(&self, command: &'b Command) -> Option<Run<'b>> {
        let Command { ended_at, text, outcome, output } = command;
        let testing = Testing::of(&self.guard.steps(text));
        let result = if testing.runner.is_some() {
            if output::has_not_started(output) {
                return None;
            }
            TestResult::of(&testing, outcome, output)
        } else {
            // A git hook or a script has shown that it ran tests, or `cat` has shown an old log.
            match TestResult::shown_in(output, false) {
                shown if testing.may_run_tests => shown,
                TestResult::Unknown => return None,
                _ => TestResult::Unknown,
            }
        };
        let command = testing.runner.unwrap_or_else(|| text.clone());
        Some(Run { at: *ended_at, command, result, output, exclusions: testing.exclusions })
    }

    fn add(
        &mut self,
        action: Action,
        at: Timestamp,
        is_main: bool,
        running: &mut HashMap<String, Call>,
    ) {
        match action {
            Action::Prompt(text) if is_main => {
                let reply_before = std::mem::take(&mut self.last_reply);
                self.prompts.push(Prompt { at, text, reply_before });
            }
            Action::Reply(reply) if is_main => self.last_reply = reply,
            Action::Call { call: Call::Delegate, .. } => {
                self.last_delegation = self.last_delegation.max(Some(at));
            }
            Action::Call { id, call: call @ (Call::Command(..) | Call::Write { .. }) } => {
                running.insert(id, call);
            }
            Action::Result { id, outcome, output } => {
                if let Some(call) = running.remove(&id) {
                    self.add_call(call, outcome, output, at);
                }
            }
            _ => {}
        }
    }

    fn add_call(&mut self, call: Call, outcome: CallOutcome, output: String, at: Timestamp) {
        match (call, outcome) {
            (_, CallOutcome::NotRun) => {}
            (Call::Command(text, _), outcome) if runners::may_concern_tests(&text) => {
                self.commands.push(Command { ended_at: at, text, outcome, output });
            }
            (
                Call::Write { path, replacements },
                outcome @ (CallOutcome::Succeeded | CallOutcome::Created(_)),
            ) => {
                let Some(path) = self.workspace.project().relative(Path::new(&path)) else {
                    return;
                };
                if source::is_code(&path) {
                    let is_new = outcome != CallOutcome::Succeeded;
                    let edit = |Replacement { old, new }| {
                        (
                            at,
                            Edit {
                                path: path.clone(),
                                before: old.unwrap_or_default(),
                                after: new,
                                is_new,
                            },
                        )
                    };
                    self.transcribed_edits.extend(replacements.into_iter().map(edit));
                }
            }
            _ => {}
        }
    }
}
