//! Lean mode in a running session. The host's module reports on the main thread, and is told what to do.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use runecho_model::{Pricing, Tariff, Usage};
use runecho_session::facts::makes_commit;
use runecho_session::spend::{InterventionKind, Moment};
use runecho_session::{OpenSession, dollars, tokens};
use runecho_task::{Binding, Involvement};
use runecho_workspace::config::LeanSettings;
use runecho_workspace::state::{SessionFile, StateFile, UserFile};
use runecho_workspace::tool_call::CommandRun;
use runecho_workspace::{Messages, State, Workspace};
use serde::{Deserialize, Serialize};

use super::forecast;
use super::policy::{self, KEPT_TOKENS};
use crate::Budget;
use crate::metering::Metered;
use crate::subscription::{self, Payer};

/// What the host's module says of the main thread.
#[derive(Debug)]
pub struct Report {
    pub occasion: Occasion,
    /// The size of the last request. There is none before the first, or after a compaction.
    pub context_tokens: Option<u64>,
    /// The prompt cache, once this run of the host has used one.
    pub cache: Option<Cache>,
    /// Whether the API has reported limits, as it does for a subscription.
    pub has_limits: bool,
}

/// Why the module reports.
#[derive(Debug)]
pub enum Occasion {
    /// A prompt is about to be sent.
    Prompt {
        is_typed: bool,
    },
    /// Tool calls have ended, among them these commands.
    AfterTools(Vec<CommandRun>),
    EndOfTurn,
    /// The user has been away for as long as the last directions said.
    Idle,
}

#[derive(Debug, Clone, Copy)]
pub struct Cache {
    pub expires_at: Timestamp,
    pub is_long: bool,
    /// Whether its lifetime is the user's own choice, which lean mode leaves alone.
    pub is_users_choice: bool,
    /// Whether lean mode has chosen its lifetime.
    pub is_lengthened: bool,
}

/// What the module is to do.
#[derive(Debug, Default)]
pub struct Directions {
    pub compaction_points: Option<CompactionPoints>,
    /// How long to wait for the user before reporting that they are away.
    pub idle_delay: Option<SignedDuration>,
    /// The notice for the user, if the context is to be compacted now.
    pub idle_compaction: Option<String>,
    pub wants_long_cache: bool,
    pub cold_context: Option<ColdContext>,
}

/// The sizes of context from which the host is to compact.
#[derive(Debug, Clone, Copy)]
pub struct CompactionPoints {
    pub before_next_request: u64,
    pub afterwards: u64,
}

/// The news that a prompt is about to go to a large context whose cache has expired.
#[derive(Debug)]
pub struct ColdContext {
    pub notice: String,
    /// Whether a fresh session would be briefed with this one's handoff.
    pub has_handoff: bool,
}

/// A compaction that is about to begin.
#[derive(Debug, Clone, Copy, Default)]
pub struct Compacting {
    /// Whether the context's size has set it off, and not a command.
    pub is_automatic: bool,
    /// The size at which the user's own setting would have the host compact.
    pub users_limit: Option<u64>,
}

/// What lean mode remembers of one session.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Memory {
    /// The size that a compaction would leave. After one, that is the size of the next request.
    floor_tokens: Option<u64>,
    has_compacted: bool,
    is_idle_compaction_pending: bool,
    has_noted_long_cache: bool,
    last_report_at: Option<Timestamp>,
}

/// Returns what the host's module is to do after `report`.
pub fn direct(
    workspace: &Workspace,
    report: &Report,
    messages: &mut Messages,
) -> Result<Directions> {
    let settings = &workspace.settings().lean;
    if !settings.enabled {
        return Ok(Directions::default());
    }
    let (now, mut memory) = (Timestamp::now(), memory_file(workspace).read_cache::<Memory>());
    if let (None, Some(tokens)) = (memory.floor_tokens, report.context_tokens) {
        memory.floor_tokens = Some(memory.floor_after(tokens, settings));
    }
    let threshold = |moment| policy::threshold(settings, moment, memory.floor_tokens.unwrap_or(0));
    let context_tokens = report.context_tokens.unwrap_or(0);
    let is_large = context_tokens >= threshold(Moment::StartOfTurn);
    let warm_for = report.cache.map(|cache| cache.expires_at.duration_since(now));
    let may_compact_when_idle =
        is_large && settings.idle_compaction && warm_for.is_some_and(|it| it.is_positive());

    let mut directions =
        Directions { wants_long_cache: wants_long_cache(workspace, report), ..Default::default() };
    let mut moment = Moment::MidWork;
    match &report.occasion {
        Occasion::Prompt { is_typed } => {
            moment = Moment::StartOfTurn;
            if *is_typed && context_tokens >= settings.break_tokens.0 {
                directions.cold_context = cold_context(workspace, report, messages)?;
            }
        }
        Occasion::AfterTools(commands) => {
            if has_reached_milestone(workspace, commands, memory.last_report_at)? {
                moment = Moment::AfterMilestone;
            }
        }
        Occasion::EndOfTurn if may_compact_when_idle => {
            directions.idle_delay = warm_for.map(|it| policy::idle_delay(settings, it));
        }
        Occasion::Idle if may_compact_when_idle && Budget::of(workspace).exhausted()?.is_none() => {
            directions.idle_compaction = Some(format!(
                "RunEcho: lean mode compacted {} tokens while you were away, before their cache expired.",
                tokens(context_tokens)
            ));
        }
        Occasion::EndOfTurn | Occasion::Idle => {}
    }
    if settings.early_compaction {
        directions.compaction_points = Some(CompactionPoints {
            before_next_request: threshold(moment),
            afterwards: threshold(Moment::MidWork),
        });
    }

    if directions.wants_long_cache && !std::mem::replace(&mut memory.has_noted_long_cache, true) {
        InterventionKind::LongCache.record(workspace)?;
    }
    memory.is_idle_compaction_pending = directions.idle_compaction.is_some();
    memory.last_report_at = Some(now);
    memory_file(workspace).overwrite(&memory)?;
    Ok(directions)
}

/// Notes that the main thread is about to be compacted, and puts that on the receipt if lean mode is the cause.
pub fn note_compaction(workspace: &Workspace, compacting: Compacting) -> Result<()> {
    if !is_in_force(workspace) || workspace.is_subagent() {
        return Ok(());
    }
    let is_idle = memory_file(workspace).update(|memory: &mut Memory| {
        (memory.floor_tokens, memory.has_compacted) = (None, true);
        std::mem::take(&mut memory.is_idle_compaction_pending)
    })?;
    if is_idle || compacting.is_automatic && workspace.settings().lean.early_compaction {
        InterventionKind::Compaction { is_idle, users_limit: compacting.users_limit }
            .record(workspace)?;
    }
    Ok(())
}

/// Notes for `doctor` whether the host's module has reported ahead of a session's first prompt.
pub fn note_whether_module_works(workspace: &Workspace) -> Result<()> {
    if !is_in_force(workspace) {
        return Ok(());
    }
    let works = memory_file(workspace).exists();
    workspace.state().user_file(UserFile::LeanModuleWorks).overwrite(&works)
}

/// Returns whether the host's module works, as the latest session in lean mode found it.
pub fn module_works(state: &State) -> Option<bool> {
    state.user_file(UserFile::LeanModuleWorks).read_cache()
}

impl Memory {
    /// Returns the size that a compaction would leave, given that of the first request since the start or the last one.
    fn floor_after(&self, first_tokens: u64, settings: &LeanSettings) -> u64 {
        if self.has_compacted {
            first_tokens
        } else if first_tokens >= settings.break_tokens.0 {
            // So large a start is a paste or a resumed conversation, which a compaction does shorten.
            0
        } else {
            first_tokens + KEPT_TOKENS
        }
    }
}

fn is_in_force(workspace: &Workspace) -> bool {
    workspace.settings().lean.enabled
        && workspace.env().host().is_some_and(|host| host.profile().has_lean_mode)
}

/// Returns whether one of `commands` has made a commit, or the session has finished a task `since` then.
fn has_reached_milestone(
    workspace: &Workspace,
    commands: &[CommandRun],
    since: Option<Timestamp>,
) -> Result<bool> {
    if commands.iter().any(|run| run.failure.is_none() && makes_commit(&run.command)) {
        return Ok(true);
    }
    let bindings = Binding::stored(workspace.state(), workspace.session_id())?;
    Ok(bindings.iter().any(|it| it.involvement == Involvement::Finished && Some(it.at) > since))
}

/// Only a reply shows who pays, so the first request never has the long cache.
fn wants_long_cache(workspace: &Workspace, report: &Report) -> bool {
    let Some(cache) = report.cache else { return false };
    (cache.is_lengthened || !cache.is_long && !cache.is_users_choice)
        && !report.has_limits
        && subscription::payer(workspace) == Payer::Api
        && forecast::wants_long_cache(workspace)
}

/// Returns what the next request will cost, if the cache has expired.
fn cold_context(
    workspace: &Workspace,
    report: &Report,
    messages: &mut Messages,
) -> Result<Option<ColdContext>> {
    let cache = match report.cache {
        Some(cache) => Some((cache.expires_at, cache.is_long)),
        // The host knows nothing of the cache of a session that it has just resumed.
        None => Metered::open(workspace, messages)?.session.cache_expiry(),
    };
    let Some((expires_at, is_long)) = cache else { return Ok(None) };
    if expires_at > Timestamp::now() {
        return Ok(None);
    }
    let count = report.context_tokens.unwrap_or(0);
    let usage = if is_long {
        Usage { cache_write_1h_tokens: count, ..Usage::default() }
    } else {
        Usage { cache_write_5m_tokens: count, ..Usage::default() }
    };
    let model = workspace.thread().model.as_deref().unwrap_or_default();
    let rates = workspace.prices().rates(&Tariff::standard(model, usage));
    let usd = dollars(rates.cost_usd(usage));
    let price = if rates.pricing == Pricing::Unknown {
        "at the full price".to_owned()
    } else if report.has_limits || subscription::payer(workspace) == Payer::Subscription {
        format!("which counts against your limits like {usd} on the API")
    } else {
        format!("for about {usd}")
    };
    Ok(Some(ColdContext {
        notice: format!(
            "RunEcho: the cache has expired, so this prompt sends {} tokens again, {price}.",
            tokens(count)
        ),
        has_handoff: OpenSession::of(workspace).is_some(),
    }))
}

fn memory_file(workspace: &Workspace) -> StateFile {
    workspace.session_file(SessionFile::LeanMode)
}
