//! When lean mode compacts.

use jiff::SignedDuration;
use runecho_session::spend::Moment;
use runecho_workspace::config::LeanSettings;

/// What a compaction is taken to write as its summary.
pub(super) const SUMMARY_TOKENS: u64 = 5_000;
/// What a context is taken to keep beyond its start: the summary, and all that is restored or read again.
const KEPT_TOKENS: u64 = 15_000;
/// The part of that which the agent reads again by itself, in later requests.
pub(super) const READ_AGAIN_TOKENS: u64 = 9_000;
/// The requests that it makes for that.
pub(super) const READ_AGAIN_REQUESTS: u64 = 2;

/// The least that a compaction must remove to be worth its summary and the loss of detail.
const LEAST_GAIN_TOKENS: u64 = 40_000;
/// How long before the cache expires an idle context is compacted. The host only estimates that time.
const EXPIRY_MARGIN: SignedDuration = SignedDuration::from_mins(1);

/// Returns the size from which a context is compacted at `moment`.
///
/// `floor_tokens` is the size that a compaction would leave. So one that had no effect is not repeated.
pub(super) fn threshold(settings: &LeanSettings, moment: Moment, floor_tokens: u64) -> u64 {
    let (at_break, mid_work) = (settings.break_tokens.0, settings.turn_tokens.0);
    let chosen = if moment == Moment::MidWork { mid_work } else { at_break.min(mid_work) };
    chosen.max(floor_tokens.saturating_add(LEAST_GAIN_TOKENS))
}

/// Returns the size that a compaction is taken to leave of a context that has this many `starting_tokens`.
pub(super) fn floor_tokens(starting_tokens: u64) -> u64 {
    starting_tokens.saturating_add(KEPT_TOKENS)
}

/// Returns how long to wait for the user before compacting, if the cache lasts for `lifetime` from now.
pub(super) fn idle_delay(settings: &LeanSettings, lifetime: SignedDuration) -> SignedDuration {
    let latest = lifetime.saturating_sub(EXPIRY_MARGIN).max(SignedDuration::ZERO);
    match settings.idle_seconds {
        Some(seconds) => latest.min(SignedDuration::from_secs(seconds.into())),
        None => latest,
    }
}
