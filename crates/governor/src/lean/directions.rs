//! Lean mode in a running session. The host's module reports on the main thread, and is told what to do.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use runecho_model::{Pricing, Tariff, Usage};
use runecho_session::facts::makes_commit;
use runecho_session::spend::{InterventionKind, Moment};
use runecho_session::{OpenSession, dollars, tokens};
use runecho_task::{Binding, Involvement};
use runecho_workspace::state::{SessionFile, StateFile, UserFile};
use runecho_workspace::tool_call::CommandRun;
use runecho_workspace::{LeanSupport, Messages, State, Workspace};
use serde::{Deserialize, Serialize};

use super::{forecast, policy};
use crate::Budget;
use crate::metering::Metered;
use crate::subscription::{self, Payer};

/// What the host's module says of the main thread.
#[derive(Debug)]
pub struct Report {
    pub occasion: Occasion,
    pub model: String,
    /// The size of the last request. There is none before the first, or after a compaction.
    pub context_tokens: Option<u64>,
    /// The part of every request that no compaction removes, such as the instructions and the tools.
    pub starting_tokens: u64,
    /// The size at which the host compacts without lean mode.
    pub usual_limit: u64,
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
    /// The size from which the context is to be compacted before the next request.
    pub compact_from: Option<u64>,
    /// How long to wait for the user before reporting that they are away.
    pub idle_delay: Option<SignedDuration>,
    /// The notice for the user, if the context is to be compacted now.
    pub idle_compaction: Option<String>,
    pub wants_long_cache: bool,
    pub cold_context: Option<ColdContext>,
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
    /// The size at which the host would compact otherwise, if lean mode's setting is what makes it compact.
    pub replaced_limit: Option<u64>,
}

/// What lean mode remembers of one session.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Memory {
    starting_tokens: u64,
    /// The size of the first request after the last compaction.
    tokens_after_compaction: Option<u64>,
    has_compacted: bool,
    /// What goes on the receipt if the host compacts before the next report.
    directed_compaction: Option<InterventionKind>,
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
    memory.starting_tokens = report.starting_tokens;
    if memory.has_compacted && memory.tokens_after_compaction.is_none() {
        memory.tokens_after_compaction = report.context_tokens;
    }
    let threshold = |moment| policy::threshold(settings, moment, memory.floor_tokens());
    let early_threshold = |moment| {
        let tokens = threshold(moment);
        if settings.early_compaction && tokens < report.usual_limit { Some(tokens) } else { None }
    };
    let context_tokens = report.context_tokens.unwrap_or(0);
    let is_large = context_tokens >= threshold(Moment::StartOfTurn);
    let warm_for = report.cache.map(|cache| cache.expires_at.duration_since(now));
    let may_compact_when_idle =
        is_large && settings.idle_compaction && warm_for.is_some_and(|it| it.is_positive());

    let mut directions =
        Directions { wants_long_cache: wants_long_cache(workspace, report), ..Default::default() };
    match &report.occasion {
        Occasion::Prompt { is_typed } => {
            directions.compact_from = early_threshold(Moment::StartOfTurn);
            if *is_typed && context_tokens >= settings.break_tokens.0 {
                let will_compact = is_large && directions.compact_from.is_some();
                directions.cold_context = cold_context(workspace, report, will_compact, messages)?;
            }
        }
        Occasion::AfterTools(commands) => {
            let is_break = has_reached_milestone(workspace, commands, memory.last_report_at)?;
            directions.compact_from =
                early_threshold(if is_break { Moment::AfterMilestone } else { Moment::MidWork });
        }
        Occasion::EndOfTurn if may_compact_when_idle => {
            directions.idle_delay = warm_for.map(|it| policy::idle_delay(settings, it));
        }
        Occasion::Idle if may_compact_when_idle && Budget::of(workspace).exhausted()?.is_none() => {
            directions.idle_compaction = Some(format!(
                "RunEcho: lean mode compacted {} tokens during this pause, before their cache expired.",
                tokens(context_tokens)
            ));
        }
        Occasion::EndOfTurn | Occasion::Idle => {}
    }

    if directions.wants_long_cache && !std::mem::replace(&mut memory.has_noted_long_cache, true) {
        InterventionKind::LongCache.record(workspace)?;
    }
    let is_idle = directions.idle_compaction.is_some();
    memory.directed_compaction = None;
    if is_idle || directions.compact_from.is_some() {
        let usual_limit = report.usual_limit;
        memory.directed_compaction = Some(InterventionKind::Compaction { is_idle, usual_limit });
    }
    memory.last_report_at = Some(now);
    memory_file(workspace).overwrite(&memory)?;
    Ok(directions)
}

/// Returns the size at which lean mode's module has the main thread compacted in the middle of the work.
pub fn mid_work_threshold(workspace: &Workspace) -> Option<u64> {
    let settings = &workspace.settings().lean;
    if !settings.compacts_early() {
        return None;
    }
    let memory: Memory = memory_file(workspace).read_cache();
    memory.last_report_at?;
    Some(policy::threshold(settings, Moment::MidWork, memory.floor_tokens()))
}

/// Puts the compaction that is about to begin on the receipt, if lean mode is its cause.
pub fn note_cause_of_compaction(workspace: &Workspace, compacting: Compacting) -> Result<()> {
    if workspace.is_subagent() {
        return Ok(());
    }
    let memory: Memory = memory_file(workspace).read_cache();
    let cause = match compacting.replaced_limit {
        Some(usual_limit) if memory.last_report_at.is_none() => {
            Some(InterventionKind::Compaction { is_idle: false, usual_limit })
        }
        _ => memory.directed_compaction,
    };
    match cause {
        Some(InterventionKind::Compaction { is_idle: false, .. }) if !compacting.is_automatic => {
            Ok(())
        }
        Some(compaction) => compaction.record(workspace),
        None => Ok(()),
    }
}

/// Notes that the main thread has been compacted, so that the next request shows with what effect.
pub fn note_compacted(workspace: &Workspace) -> Result<()> {
    if !is_in_force(workspace) || workspace.is_subagent() {
        return Ok(());
    }
    memory_file(workspace).update(|memory: &mut Memory| {
        memory.has_compacted = true;
        (memory.tokens_after_compaction, memory.directed_compaction) = (None, None);
    })
}

/// Notes for `doctor` whether the host's module has reported ahead of a session's first prompt.
pub fn note_whether_module_works(workspace: &Workspace) -> Result<()> {
    if !is_in_force(workspace) {
        return Ok(());
    }
    let works = memory_file(workspace).read_cache::<Memory>().last_report_at.is_some();
    workspace.state().user_file(UserFile::LeanModuleWorks).overwrite(&works)
}

/// Returns whether the host's module works, as the latest session in lean mode found it.
pub fn module_works(state: &State) -> Option<bool> {
    state.user_file(UserFile::LeanModuleWorks).read_cache()
}

impl Memory {
    /// Returns the size that a compaction would leave.
    fn floor_tokens(&self) -> u64 {
        self.tokens_after_compaction.unwrap_or(policy::floor_tokens(self.starting_tokens))
    }
}

fn is_in_force(workspace: &Workspace) -> bool {
    workspace.settings().lean.enabled
        && workspace
            .env()
            .host()
            .is_some_and(|host| host.profile().lean_support == LeanSupport::Module)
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
    will_compact: bool,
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
    let rates = workspace.prices().rates(&Tariff::standard(&report.model, usage));
    let usd = dollars(rates.cost_usd(usage));
    let price = if rates.pricing == Pricing::Unknown {
        "at the full price".to_owned()
    } else if report.has_limits || subscription::payer(workspace) == Payer::Subscription {
        format!("which counts against your limits like {usd} on the API")
    } else {
        format!("for about {usd}")
    };
    let sequel = if will_compact { " They are then compacted." } else { "" };
    Ok(Some(ColdContext {
        notice: format!(
            "RunEcho: the cache has expired, so this prompt sends {} tokens again, {price}.{sequel}",
            tokens(count)
        ),
        has_handoff: OpenSession::of(workspace).is_some(),
    }))
}

fn memory_file(workspace: &Workspace) -> StateFile {
    workspace.session_file(SessionFile::LeanMode)
}
