//! `ai-governor status`.

use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_host::doctor::OffSwitch;
use runecho_ir::Codebase;
use runecho_privacy::excerpt;
use runecho_session::handoff::{HandoffFile, key};
use runecho_session::{Cost, Session, enter_session, tokens};
use runecho_workspace::text::counted;
use runecho_workspace::{Environment, Fault, Project, SessionId, Workspace, digest};
use serde::Serialize;

use crate::locate;
use crate::terminal::{self, say, say_json, table, warn};

const RECENT_FAULTS: usize = 5;

#[derive(Serialize)]
struct Status {
    project: String,
    switched_off_by: Vec<OffSwitch>,
    untrusted_settings: usize,
    index: Option<IndexStatus>,
    session: Option<SessionStatus>,
    handoff: Option<HandoffStatus>,
    hooks: Option<HookStatus>,
    /// The number of faults of each signal, over the recent part of the log.
    fault_counts: BTreeMap<String, usize>,
    recent_faults: Vec<Fault>,
}

#[derive(Serialize)]
struct IndexStatus {
    root_hash: String,
    current: bool,
}

#[derive(Serialize)]
struct SessionStatus {
    session_id: SessionId,
    turns: u32,
    level: usize,
    cost: Cost,
}

#[derive(Serialize)]
struct HandoffStatus {
    session_id: Option<String>,
    next_session_intent: Option<String>,
    stale: bool,
}

#[derive(Serialize)]
struct HookStatus {
    calls: usize,
    failed: usize,
    median_ms: u64,
    slowest_ms: u64,
}

pub(super) fn run(env: &Environment, json: bool) -> Result<ExitCode> {
    let status = Status::gather(&terminal::open_workspace(env, None)?);
    if json { say_json(&status) } else { say(status.text()) }.map(|()| ExitCode::SUCCESS)
}

impl Status {
    /// A part that cannot be read gets a warning, and the rest is shown.
    fn gather(workspace: &Workspace) -> Self {
        let (project, config) = (workspace.project(), workspace.config());
        let code =
            Codebase::survey(project, &config.settings.index, Deadline::NEVER).map_err(warn).ok();
        let code_hash = code.and_then(|code| code.root_hash(Deadline::NEVER));
        let handoff =
            HandoffFile::current(project).map_err(warn).ok().flatten().map(|file| file.handoff);
        let mut faults = project.recent_faults().map_err(warn).unwrap_or_default();

        Self {
            project: project.root().display().to_string(),
            switched_off_by: runecho_host::doctor::off_switches(workspace),
            untrusted_settings: config.untrusted.len(),
            index: runecho_ir::stored_root_hash(project).map(|root_hash| IndexStatus {
                current: code_hash.as_ref() == Some(&root_hash),
                root_hash,
            }),
            session: locate::session(workspace)
                .and_then(|id| session(workspace, id).map_err(warn).ok()),
            handoff: handoff.map(|handoff| HandoffStatus {
                session_id: handoff.text(key::SESSION_ID).map(str::to_owned),
                next_session_intent: handoff.text(key::INTENT).map(|intent| excerpt(intent, 200)),
                stale: code_hash.is_some_and(|hash| handoff.is_stale(&hash)),
            }),
            hooks: hooks(project).map_err(warn).ok().flatten(),
            fault_counts: Fault::tally(&faults),
            recent_faults: faults.split_off(faults.len().saturating_sub(RECENT_FAULTS)),
        }
    }

    fn text(&self) -> String {
        let or = |text: Option<String>, absent: &str| text.unwrap_or_else(|| absent.to_owned());
        let index = self.index.as_ref().map(|index| {
            let state = if index.current {
                "current"
            } else {
                "behind the code; the next session updates it"
            };
            format!("{} ({state})", digest::abbreviate(&index.root_hash, 12))
        });
        let session =
            self.session.as_ref().map(|SessionStatus { session_id, turns, level, cost }| {
                let (turns, tokens) =
                    (counted(*turns as usize, "turn"), tokens(cost.usage.total_tokens()));
                format!("{turns}, {cost}, {tokens} tokens, level {level} of 3 ({session_id})")
            });
        let handoff = self.handoff.as_ref().map(|handoff| {
            let intent = handoff.next_session_intent.as_deref().unwrap_or("no intent");
            format!("{intent}{}", if handoff.stale { " (stale)" } else { "" })
        });
        let hooks =
            self.hooks.as_ref().map(|HookStatus { calls, failed, median_ms, slowest_ms }| {
                format!(
                    "{}, {failed} failed, median {median_ms} ms, slowest {slowest_ms} ms",
                    counted(*calls, "call")
                )
            });
        let counts: Vec<_> =
            self.fault_counts.iter().map(|(signal, count)| format!("{count} {signal}")).collect();

        let mut rows = vec![("Project", self.project.clone())];
        rows.extend(self.switched_off_by.iter().map(|OffSwitch { name, place }| {
            ("Off", format!("{name} is set in {place}, so every hook is silent"))
        }));
        rows.extend((self.untrusted_settings > 0).then(|| {
            (
                "Trust",
                format!(
                    "{} waiting for `ai-governor trust`",
                    counted(self.untrusted_settings, "setting")
                ),
            )
        }));
        rows.extend([
            ("Index", or(index, "none yet; the first prompt starts one")),
            ("Session", or(session, "none yet")),
            ("Handoff", or(handoff, "none yet")),
            ("Hooks", or(hooks, "no calls logged here; `ai-governor doctor` checks them")),
            ("Faults", or((!counts.is_empty()).then(|| counts.join(", ")), "none")),
        ]);
        rows.extend(self.recent_faults.iter().map(|fault| {
            let description = excerpt(fault.description().unwrap_or_default(), 100);
            ("", format!("{} {} {description}", fault.time().unwrap_or("-"), fault.signal))
        }));
        table(rows.into_iter().map(|(label, text)| [label.to_owned(), text]))
    }
}

fn session(workspace: &Workspace, session_id: SessionId) -> Result<SessionStatus> {
    let workspace = enter_session(workspace.clone(), Some(session_id.clone()));
    let mut session = Session::open(workspace.state(), workspace.session_id())?;
    if let Some(transcript) = workspace.transcript() {
        session.catch_up(transcript, Deadline::NEVER)?;
    }
    let (turns, cost) = (session.turns(), session.cost(workspace.prices()));
    let level = runecho_governor::reached_level(&workspace, turns, &cost)
        .map_or(0, |it| it.level.min(runecho_governor::LAST_LEVEL));
    Ok(SessionStatus { session_id, turns, level, cost })
}

fn hooks(project: &Project) -> Result<Option<HookStatus>> {
    let mut runs = project.recent_hook_runs()?;
    runs.sort_by_key(|run| run.latency_ms);
    Ok(runs.last().map(|slowest| HookStatus {
        calls: runs.len(),
        failed: runs.iter().filter(|run| run.exit_code != 0).count(),
        median_ms: runs[runs.len() / 2].latency_ms,
        slowest_ms: slowest.latency_ms,
    }))
}
