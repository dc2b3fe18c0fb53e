//! What lean mode's module, `hooks/lean-module`, sends to the prompt hook, and what it is answered.

use jiff::Timestamp;
use runecho_governor::lean::{Cache, Directions, Occasion, Report};
use runecho_workspace::Environment;
use runecho_workspace::tool_call::CommandRun;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::{compaction, settings, variables};

/// The main thread, as the module has found it.
#[derive(Deserialize)]
pub(super) struct LeanPayload {
    occasion: ModuleOccasion,
    model: String,
    usage: SessionUsage,
    breakdown: Breakdown,
    has_lengthened_cache: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum ModuleOccasion {
    TypedPrompt,
    OtherPrompt,
    Tools,
    EndOfTurn,
    Idle,
}

/// The result of the host's `session.usage()`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SessionUsage {
    context: Context,
    prompt_cache: Option<PromptCache>,
    rate_limits: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct Context {
    tokens: Option<u64>,
    window: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PromptCache {
    /// Milliseconds since 1970.
    expires_at: Option<i64>,
    ttl: String,
}

/// The host's own estimate of the context's parts.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Breakdown {
    /// The compaction window that holds without the module, wherever it was set.
    window: Option<u64>,
    categories: Vec<Category>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Category {
    id: String,
    kind: String,
    tokens: u64,
}

impl LeanPayload {
    /// Returns the report for lean mode. `commands` are those that have just ended.
    pub(super) fn report(&self, env: &Environment, commands: Vec<CommandRun>) -> Report {
        let is_fixed = |it: &&Category| it.kind == "used" && it.id != "messages";
        let model_window = self.usage.context.window;
        let usual_window =
            self.lifted_window(env).or(self.breakdown.window).unwrap_or(model_window);
        Report {
            occasion: match self.occasion {
                ModuleOccasion::TypedPrompt => Occasion::Prompt { is_typed: true },
                ModuleOccasion::OtherPrompt => Occasion::Prompt { is_typed: false },
                ModuleOccasion::Tools => Occasion::AfterTools(commands),
                ModuleOccasion::EndOfTurn => Occasion::EndOfTurn,
                ModuleOccasion::Idle => Occasion::Idle,
            },
            model: self.model.clone(),
            context_tokens: self.usage.context.tokens,
            starting_tokens: self
                .breakdown
                .categories
                .iter()
                .filter(is_fixed)
                .map(|it| it.tokens)
                .sum(),
            usual_limit: compaction::limit_of(usual_window.min(model_window)),
            cache: self.cache(env),
            has_limits: !self.usage.rate_limits.is_empty(),
        }
    }

    /// Returns `directions` in the form that `lean.js` reads.
    pub(super) fn reply(&self, env: &Environment, directions: &Directions) -> Value {
        let mut reply = Map::new();
        if let Some(tokens) = directions.compact_from {
            reply.insert("nextWindow".to_owned(), compaction::window_for(env, tokens).into());
        }
        if let Some(window) = self.lifted_window(env) {
            reply.insert("laterWindow".to_owned(), window.into());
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

    /// Returns the window that replaces lean mode's setting, which is only for sessions without the module.
    fn lifted_window(&self, env: &Environment) -> Option<u64> {
        compaction::window_without_lean_mode(env, &self.model, self.breakdown.window?)
    }

    fn cache(&self, env: &Environment) -> Option<Cache> {
        let cache = self.usage.prompt_cache.as_ref()?;
        Some(Cache {
            expires_at: Timestamp::from_millisecond(cache.expires_at?).ok()?,
            is_long: cache.ttl == "1h",
            is_users_choice: !self.has_lengthened_cache && has_chosen_cache_lifetime(env),
            is_lengthened: self.has_lengthened_cache,
        })
    }
}

fn has_chosen_cache_lifetime(env: &Environment) -> bool {
    let files = settings::files(env, env.host_project_dir.as_deref().unwrap_or(&env.cwd));
    env.variables.text(variables::CACHE_LIFETIME).is_some()
        || env.variables.is_on(variables::FORCE_SHORT_CACHE)
        || settings::find(files, "/promptCacheTtl").is_some()
}
