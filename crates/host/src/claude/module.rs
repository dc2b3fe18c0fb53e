//! What the hooks modules in `hooks/module` and `hooks/lean-module` send, and what they are answered.

use jiff::Timestamp;
use runecho_governor::lean::{Cache, Directions, Occasion, Report};
use runecho_governor::route::steer::Thread;
use runecho_workspace::Environment;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::{compaction, settings, variables};

/// The event name with which the steering module calls the prompt hook.
pub(super) const EVENT: &str = "prompt.submit";
/// The event name with which lean mode's module calls it.
pub(super) const LEAN_EVENT: &str = "lean.report";

/// The result of the host's `session.usage()`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SessionUsage {
    context: Context,
    prompt_cache: PromptCache,
    rate_limits: Vec<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Context {
    tokens: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PromptCache {
    is_warm: bool,
    /// Milliseconds since 1970.
    expires_at: Option<i64>,
    ttl: String,
}

impl SessionUsage {
    pub(super) fn thread(&self, chosen: String) -> Thread {
        Thread {
            chosen,
            context_tokens: self.context.tokens.unwrap_or(0),
            is_cache_warm: self.prompt_cache.is_warm,
        }
    }

    /// Returns the report for lean mode. The module says whether the cache `is_lengthened` on its orders.
    pub(super) fn report(
        &self,
        env: &Environment,
        occasion: Occasion,
        is_lengthened: bool,
    ) -> Report {
        let expires_at =
            self.prompt_cache.expires_at.and_then(|it| Timestamp::from_millisecond(it).ok());
        let cache = expires_at.map(|expires_at| Cache {
            expires_at,
            is_long: self.prompt_cache.ttl == "1h",
            is_users_choice: !is_lengthened && has_chosen_cache_lifetime(env),
            is_lengthened,
        });
        let has_limits = !self.rate_limits.is_empty();
        Report { occasion, context_tokens: self.context.tokens, cache, has_limits }
    }
}

/// Returns `directions` in the form that `lean.js` reads.
pub(super) fn lean_reply(env: &Environment, directions: &Directions) -> Value {
    let mut reply = Map::new();
    if let Some(points) = directions.compaction_points {
        let users = compaction::users_window(env).unwrap_or(u64::MAX);
        let [next, afterwards] = [points.before_next_request, points.afterwards]
            .map(|point| compaction::window_for(env, point).min(users));
        reply.insert("windows".to_owned(), json!({"next": next, "afterwards": afterwards}));
    }
    if let Some(delay) = directions.idle_delay {
        reply.insert("idleDelayMs".to_owned(), (delay.as_secs() * 1000).into());
    }
    if let Some(notice) = &directions.idle_compaction {
        reply.insert("idleCompaction".to_owned(), notice.as_str().into());
    }
    if directions.wants_long_cache {
        reply.insert("longCache".to_owned(), true.into());
    }
    if let Some(cold) = &directions.cold_context {
        let cold = json!({"notice": cold.notice, "hasHandoff": cold.has_handoff});
        reply.insert("coldContext".to_owned(), cold);
    }
    reply.into()
}

fn has_chosen_cache_lifetime(env: &Environment) -> bool {
    let files = settings::files(env, env.host_project_dir.as_deref().unwrap_or(&env.cwd));
    env.variables.text(variables::CACHE_LIFETIME).is_some()
        || env.variables.is_on(variables::FORCE_SHORT_CACHE)
        || settings::find(files, "/promptCacheTtl").is_some()
}
