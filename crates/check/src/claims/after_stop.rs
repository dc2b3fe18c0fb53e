//! The review of a turn. A stop hands the reply to a worker, and the next prompt says what it found.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use runecho_exec::git;
use runecho_ir::Sources;
use runecho_privacy::excerpt;
use runecho_session::{HostCalls, enter_session, words_never_met};
use runecho_workspace::state::{Job, SessionFile};
use runecho_workspace::text::{counted, first_few};
use runecho_workspace::{Messages, Project, Signal, Workspace, digest, file, layout};

use crate::claims::doubts::Doubts;
use crate::claims::drift::{Change, Drift, LastReview};
use crate::claims::{Background, Checker, Mismatch, Report, Symbols};

/// The most names that are remembered of those that earlier replies proposed or denied.
const MAX_REMEMBERED: usize = 500;
const MAX_LINES: usize = 5;
const MAX_LINE_BYTES: usize = 200;

/// How long a prompt that follows a stop at once waits for the worker.
const PATIENCE: Duration = Duration::from_secs(1);
/// How much of a reply is checked, which bounds the hook's cost. Few replies are a tenth as long.
const MAX_REPLY_BYTES: usize = 64 << 10;
/// How many findings wait for a prompt. Older ones give way.
const MAX_PARAGRAPHS: usize = 4;

/// Starts a worker that reviews the turn which has ended with `reply`.
pub fn start_review(workspace: &Workspace, reply: &str) -> Result<()> {
    if !is_on(workspace) {
        return Ok(());
    }
    let reply = runecho_privacy::redact(&reply[..reply.floor_char_boundary(MAX_REPLY_BYTES)]);
    workspace.jobs().submit_with_input(Job::ReviewReply, &reply)
}

/// Tells the agent what the review of its last turn has found.
pub fn tell_findings(workspace: &Workspace, messages: &mut Messages) {
    if !is_on(workspace) {
        return;
    }
    workspace.jobs().wait_for(Job::ReviewReply, PATIENCE);
    let findings = workspace.session_file(SessionFile::ClaimFindings);
    if findings.exists() {
        let paragraphs = messages.attempt("claims", findings.update(std::mem::take::<Vec<String>>));
        messages.for_agent.extend(paragraphs.into_iter().flatten());
    }
}

/// Compares the code's structure with the session's start, and checks `reply` against the index.
pub(crate) fn review_reply(
    workspace: &Workspace,
    root_hash: &str,
    sources: &Sources,
    reply: &str,
) -> Result<()> {
    let workspace = &enter_session(workspace.clone(), workspace.session().cloned());
    let review = Review { workspace, project: workspace.project(), root_hash, sources };
    let touched = review.structure()?.into_iter();
    review.claims(reply, touched.flat_map(|change| [change.path, change.symbol]).collect())
}

fn is_on(workspace: &Workspace) -> bool {
    let settings = workspace.settings();
    workspace.is_in_project() && settings.claims.enabled && settings.index.enabled
}

struct Review<'a> {
    workspace: &'a Workspace,
    project: &'a Project,
    /// The hash of the index, which is up to date.
    root_hash: &'a str,
    sources: &'a Sources,
}

impl Review<'_> {
    /// Reports what others have changed since the last review, and returns every change of the session.
    fn structure(&self) -> Result<Vec<Change>> {
        // A session may move between worktrees.
        let tree = digest::fingerprint(&*self.project.root().to_string_lossy());
        let file = self.workspace.session_file(SessionFile::ReportedDrift(tree));
        let last = file
            .read_cache::<Option<LastReview>>()
            .unwrap_or_else(|| LastReview::at_start(self.workspace));
        let drift = if last.root_hash.as_deref() == Some(self.root_hash) {
            Some(last.drift.clone())
        } else {
            Drift::since_start(self.project, self.workspace.session_id(), self.root_hash)?
        };
        let Some(drift) = drift else { return Ok(Vec::new()) };
        let all_news = drift.news_since(&last.drift);
        let branch = git::layout::current_branch(self.project.root());
        let calls =
            self.workspace.written_transcript().map(|it| HostCalls::read(it, "")).transpose()?;
        let calls = calls.unwrap_or_default();
        let is_by_others = |change: &&Change| {
            let path = self.project.root().join(&change.path);
            let modified = file::modified_at(&path);
            !calls.may_have_changed(&path, modified, last.last_call_at.unwrap_or(Timestamp::MIN))
        };
        // To check out another branch changes nothing on either.
        let news: Vec<_> = if branch == last.branch {
            all_news.iter().filter(is_by_others).collect()
        } else {
            Vec::new()
        };
        if !news.is_empty() {
            let added = news.iter().filter(|it| it.is_added).count();
            let heading = format!(
                "someone else has changed the code's structure: {} added, {} removed",
                counted(added, "symbol"),
                news.len() - added
            );
            let line = |Change { is_added, path, symbol }: &Change| {
                format!("{} {symbol} ({path})", if *is_added { '+' } else { '-' })
            };
            self.report(
                Signal::IrDrift,
                &heading,
                &news.into_iter().map(line).collect::<Vec<_>>(),
            )?;
        }
        let changes = drift.changes().cloned().chain(all_news).collect();
        let (root_hash, last_call_at) = (Some(self.root_hash.to_owned()), calls.last_ended_at());
        file.overwrite(&LastReview { drift, root_hash, branch, last_call_at })?;
        Ok(changes)
    }

    fn claims(&self, reply: &str, removed: Vec<String>) -> Result<()> {
        let remembered = self.workspace.session_file(SessionFile::DisownedNames);
        let background =
            Background { removed, disowned: remembered.read_cache(), ignores_git: false };
        let remember = |mut disowned: Vec<String>| {
            disowned.extend(background.disowned.iter().cloned());
            disowned.truncate(MAX_REMEMBERED);
            remembered.replace(&disowned)
        };
        // To load all of a large project's names takes seconds, and few replies give cause for it.
        let Doubts { unseen, disowned } = Doubts::about(reply, self.project, self.sources)?;
        let unmet = self.never_met(unseen.iter().map(String::as_str).collect())?;
        if unmet.is_empty() {
            return remember(disowned);
        }

        let symbols = Symbols::read(&self.project.ai_dir().readable(layout::INDEX)?)?;
        let checker = Checker::new(self.project.root(), symbols);
        let line = |Mismatch { name, nearest, .. }| match nearest {
            None => format!("`{name}`"),
            Some(real) => {
                let home = checker.home_of(&real).map(|path| format!(" ({path})"));
                format!("`{name}`; the nearest is `{real}`{}", home.unwrap_or_default())
            }
        };
        let Report { mismatches: mut found, disowned, .. } = checker.check(reply, &background)?;
        remember(disowned)?;
        found.retain(|it| it.is_nearly_certain && unmet.contains(&it.name.as_str()));
        found.retain(|it| self.workspace.notices().is_new(&format!("claim of {}", it.name)));
        if found.is_empty() {
            return Ok(());
        }
        let heading = "your earlier reply named what this project's code does not have; \
                       check before you rely on it";
        self.report(
            Signal::Hallucination,
            heading,
            &found.into_iter().map(line).collect::<Vec<_>>(),
        )
    }

    /// Returns those of `names` that the agent has neither read nor written. The others are real
    /// somewhere, such as in a library or a log.
    fn never_met<'a>(&self, names: Vec<&'a str>) -> Result<Vec<&'a str>> {
        match self.workspace.written_transcript() {
            Some(transcript) if !names.is_empty() => words_never_met(transcript, names),
            _ => Ok(names),
        }
    }

    fn report(&self, signal: Signal, heading: &str, lines: &[String]) -> Result<()> {
        let shown = first_few(lines.iter().map(|line| excerpt(line, MAX_LINE_BYTES)), MAX_LINES);
        self.workspace.log_fault(signal, lines.len() as u64, &shown.join(", "))?;
        let findings = self.workspace.session_file(SessionFile::ClaimFindings);
        findings.update(|paragraphs: &mut Vec<String>| {
            paragraphs.push(format!("{}: {heading}.\n> {}", signal.name(), shown.join("\n> ")));
            paragraphs.drain(..paragraphs.len().saturating_sub(MAX_PARAGRAPHS));
        })
    }
}
