//! A handoff as RunEcho alone would write it. Every text that enters is redacted here.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use runecho_privacy::{excerpt, printable};
use runecho_snapshot::steps::ChangeKind;
use runecho_workspace::transcript::CallOutcome;
use runecho_workspace::{Project, SessionId, digest, layout};
use serde_json::Value;

use super::document::{Handoff, PLACEHOLDER, key, section};
use super::story::{FINISHED, Relation, without_permissions};
use super::{Story, archive_name};
use crate::facts::{Command, Facts};
use crate::{Checkpoint, Cost, LastTestRun, tokens};

const MAX_LISTED: usize = 40;
/// A change of branch can bring thousands.
const MAX_RECORDED_FILES: usize = 200;
const MAX_LINE_BYTES: usize = 600;
const MAX_COMMAND_BYTES: usize = 160;

/// Where and when a session ended, and what it had started from.
#[derive(Debug, Clone, Copy)]
pub struct Occasion<'a> {
    pub session_id: &'a SessionId,
    pub ended_at: Timestamp,
    /// The branch that the session last worked on.
    pub branch: Option<&'a str>,
    /// The handoff that the session was briefed with.
    pub handed_over: Option<&'a Handoff>,
}

/// A handoff before it is merged with what others wrote.
#[derive(Debug, Clone)]
pub struct Draft {
    pub(super) session_id: SessionId,
    pub(super) started_at: Option<Timestamp>,
    pub(super) ended_at: Timestamp,
    /// Whether the session did nothing. Such a draft is kept, but replaces no other handoff.
    pub(super) is_empty: bool,
    /// Whether the session only answered questions. Such a draft replaces no unfinished job.
    pub(super) is_aside: bool,
    pub(super) agent_wrote_handoff: bool,
    /// The intent, if it also stands in for next steps because none are known.
    pub(super) filler: Option<String>,
    pub(super) handoff: Handoff,
}

impl Draft {
    pub fn from_facts(
        project: &Project,
        occasion: Occasion<'_>,
        facts: &Facts,
        cost: &Cost,
    ) -> Self {
        let Occasion { session_id, ended_at, branch, handed_over } = occasion;
        let mut draft = Self::new(session_id, ended_at);
        if let Some(branch) = branch {
            draft.set(key::BRANCH, printable(branch).into());
        }
        draft.started_at = facts.started_at;
        draft.is_empty = facts.is_empty();
        draft.handoff.summary = summary(ended_at, facts, cost);

        let own_file = project.ai_dir().path(layout::HANDOFF);
        draft.agent_wrote_handoff = facts.files.keys().any(|path| Path::new(path) == own_file);
        draft.set_changed_files(project, facts, []);
        draft.list(section::COMMANDS_RUN, facts.commands.iter().map(command_line));
        draft.list(section::STRUCTURAL_CHANGES, [""; 0]);
        let prompts =
            facts.requests.iter().map(|prompt| excerpt(&without_permissions(prompt), 300));
        draft.list(section::LAST_PROMPTS, prompts.filter(|prompt| !prompt.is_empty()));

        let mut story = Story::from_facts(facts, handed_over);
        match (story.relation, handed_over) {
            (Relation::Aside, _) => draft.is_aside = true,
            (Relation::Continuation, Some(earlier)) => {
                if let Some(session) = earlier.generated_for() {
                    draft.set(key::CONTINUES, session.as_str().into());
                }
            }
            (Relation::Separate, Some(earlier)) => {
                story.job.extend(set_aside_line(earlier, branch));
            }
            (_, None) => {}
        }
        draft.list(section::JOB, &story.job);
        draft.list(section::CONSTRAINTS, &story.constraints);
        draft.list(section::FINDINGS, &story.findings);
        draft.list(section::COMMITS, &story.commits);
        draft.tell(&story);
        draft
    }

    /// What little can be said when there is no transcript.
    pub fn from_checkpoint(checkpoint: &Checkpoint, ended_at: Timestamp) -> Self {
        let Checkpoint { session_id, turn, ir_hash, last_assistant_message: reply, .. } =
            checkpoint;
        let mut draft = Self::new(session_id, ended_at);
        draft.started_at = Some(checkpoint.ts);
        draft.is_empty = reply.is_empty() && *turn == 0;
        draft.handoff.summary = vec![format!(
            "**Date:** {} | **Turns:** {turn} | From the checkpoint; there was no transcript",
            date(ended_at)
        )];
        draft.set_ir_hash(ir_hash);
        let reply = if reply.is_empty() { None } else { Some(reply) };
        draft.tell(&Story {
            intent: reply.map_or("Review the uncommitted changes".to_owned(), |reply| {
                format!("Continue from the last reply: {reply}")
            }),
            accomplished: reply.iter().map(|reply| format!("Last reply: {reply}")).collect(),
            next_steps: vec!["Review the uncommitted changes".to_owned()],
            ..Story::default()
        });
        draft
    }

    /// Lists the files that the edit tools wrote, and those of which the work tree's record has `changes`.
    pub fn set_changed_files<'a>(
        &mut self,
        project: &Project,
        facts: &Facts,
        changes: impl IntoIterator<Item = (&'a Path, ChangeKind)>,
    ) {
        let mut files = BTreeMap::new();
        for (path, is_new) in &facts.files {
            files.insert(
                PathBuf::from(path),
                if *is_new { ChangeKind::Created } else { ChangeKind::Modified },
            );
        }
        files.remove(&project.ai_dir().path(layout::HANDOFF));
        for (path, kind) in changes.into_iter().take(MAX_RECORDED_FILES) {
            files.insert(project.root().join(path), kind);
        }
        self.set(
            key::FILES_CHANGED,
            files.keys().map(|path| printable(&path.to_string_lossy()).into_owned()).collect(),
        );
        let file_line = |(path, kind): (&PathBuf, &ChangeKind)| {
            let what = match kind {
                ChangeKind::Created | ChangeKind::Deleted => kind.label(),
                ChangeKind::Modified | ChangeKind::Mode => "edited",
            };
            format!("{} ({what})", path.strip_prefix(project.root()).unwrap_or(path).display())
        };
        self.list(section::FILES_CHANGED, files.iter().map(file_line));
    }

    pub fn set_last_test_run(&mut self, run: &LastTestRun) {
        self.list(section::LAST_TEST_RUN, [run.to_string()]);
    }

    pub fn set_tasks(&mut self, ids: &[&str]) {
        self.set(key::TASKS_TOUCHED, ids.into());
    }

    pub fn set_structural_changes(&mut self, summary: &str) {
        self.list(section::STRUCTURAL_CHANGES, [summary]);
    }

    pub fn set_ir_hash(&mut self, root_hash: &str) {
        self.set(key::IR_HASH, digest::abbreviate(root_hash, 8).into());
    }

    /// Replaces the prose with a model's, where it has any, which cost `cost_usd`.
    pub fn narrate(&mut self, story: &Story, cost_usd: f64) {
        self.tell(&story.clone().vetted());
        self.set(key::NARRATIVE_COST, ((cost_usd * 1e6).round() / 1e6).into());
    }

    pub fn agent_wrote_handoff(&self) -> bool {
        self.agent_wrote_handoff
    }

    /// Returns the draft without the front matter and the summary, whose times change whenever it is written again.
    pub fn sections(&self) -> String {
        let sections = self
            .handoff
            .sections
            .iter()
            .map(|it| format!("## {}\n{}\n", it.title, it.lines.join("\n")));
        sections.collect::<Vec<_>>().join("\n")
    }

    /// Returns the draft as it would be written.
    pub fn text(&self) -> String {
        self.handoff.to_string()
    }

    fn new(session_id: &SessionId, ended_at: Timestamp) -> Self {
        let ended_at = Timestamp::from_second(ended_at.as_second()).unwrap_or(ended_at);
        let handoff = Handoff { has_title: true, ..Handoff::default() };
        let mut draft = Self {
            session_id: session_id.clone(),
            started_at: None,
            ended_at,
            is_empty: false,
            is_aside: false,
            agent_wrote_handoff: false,
            filler: None,
            handoff,
        };
        draft.set(key::SESSION_ID, session_id.as_str().into());
        draft.set(key::IR_HASH, "".into());
        draft.set(key::STATUS, "clean".into());
        draft.set(key::TASKS_TOUCHED, Value::Array(Vec::new()));
        draft.set(key::FILES_CHANGED, Value::Array(Vec::new()));
        draft.set(key::INTENT, "".into());
        draft.set(key::ENDED_AT, ended_at.to_string().into());
        draft.list(section::JOB, [""; 0]);
        draft.list(section::FILES_CHANGED, [""; 0]);
        draft
    }

    fn tell(&mut self, story: &Story) {
        let intent = excerpt(&story.intent, MAX_LINE_BYTES);
        if !intent.is_empty() {
            self.set(key::INTENT, intent.clone().into());
        }
        let parts = [
            (section::ACCOMPLISHED, &story.accomplished),
            (section::DECISIONS, &story.decisions),
            (section::IN_PROGRESS, &story.in_progress),
            (section::NEXT_STEPS, &story.next_steps),
        ];
        let is_first_telling = self.handoff.section(section::NEXT_STEPS).is_none();
        for (title, items) in
            parts.into_iter().filter(|(_, items)| is_first_telling || !items.is_empty())
        {
            self.list(title, items);
        }
        if is_first_telling && story.in_progress.is_empty() && story.next_steps.is_empty() {
            if intent != FINISHED {
                self.list(section::NEXT_STEPS, [&intent]);
            }
            self.filler = Some(intent);
        }
    }

    fn set(&mut self, key: &str, value: Value) {
        self.handoff.front_matter.get_or_insert_default().insert(key.to_owned(), value);
    }

    /// Sets a section to the last of `items`, one line each.
    fn list(&mut self, title: &str, items: impl IntoIterator<Item = impl AsRef<str>>) {
        let items: Vec<_> = items.into_iter().collect();
        let omitted = items.len().saturating_sub(MAX_LISTED);
        let lines = self.handoff.lines_mut(title);
        lines.clear();
        lines.extend((omitted > 0).then(|| format!("- ({omitted} more are not listed)")));
        lines.extend(
            items[omitted..].iter().map(|it| format!("- {}", excerpt(it.as_ref(), MAX_LINE_BYTES))),
        );
        if lines.is_empty() && super::validate::REQUIRED_SECTIONS.contains(&title) {
            lines.push(PLACEHOLDER.to_owned());
        }
    }
}

/// Returns a line on the `earlier` job of `branch`, if that was left unfinished for another.
fn set_aside_line(earlier: &Handoff, branch: Option<&str>) -> Option<String> {
    if earlier.is_finished() || earlier.text(key::BRANCH) != branch {
        return None;
    }
    let file = archive_name(&earlier.generated_for()?);
    Some(format!(
        "The session before this one left other work unfinished; see {}/{file}",
        layout::AI_DIR
    ))
}

fn summary(ended_at: Timestamp, facts: &Facts, cost: &Cost) -> Vec<String> {
    let length = facts.started_at.zip(facts.ended_at).map(|(start, end)| end.duration_since(start));
    let models: Vec<_> = cost.by_model.iter().map(|it| excerpt(&it.model, 60)).collect();
    vec![
        format!(
            "**Date:** {} | **Turns:** {} | **Duration:** {} | **Cost:** {cost}",
            date(ended_at),
            facts.turns,
            length.map_or("unknown".to_owned(), duration),
        ),
        format!(
            "**Model:** {} | **Tokens:** {} in / {} out / {} cache",
            if models.is_empty() { "unknown".to_owned() } else { models.join(", ") },
            tokens(cost.usage.input_tokens),
            tokens(cost.usage.output_tokens),
            tokens(cost.usage.cache_tokens()),
        ),
    ]
}

fn command_line(command: &Command) -> String {
    let outcome = match &command.outcome {
        CallOutcome::Succeeded | CallOutcome::Created(_) => None,
        CallOutcome::Failed(how) => Some(format!("failed: {how}")),
        CallOutcome::NotRun => Some("failed: did not complete".to_owned()),
        CallOutcome::Unknown => Some("result unknown".to_owned()),
    };
    let text = excerpt(&command.text, MAX_COMMAND_BYTES);
    match (command.runs, outcome) {
        (1, None) => text,
        (1, Some(outcome)) => format!("{text} ({outcome})"),
        (runs, None) => format!("{text} ({runs} runs, the last passed)"),
        (runs, Some(outcome)) => format!("{text} ({runs} runs, the last {outcome})"),
    }
}

fn date(time: Timestamp) -> String {
    runecho_workspace::local_date(time).to_string()
}

fn duration(length: SignedDuration) -> String {
    match (length.as_hours(), length.as_mins() % 60) {
        (0, 0) => format!("{}s", length.as_secs()),
        (0, minutes) => format!("{minutes}m"),
        (hours, minutes) => format!("{hours}h {minutes}m"),
    }
}
