//! What the hooks module, `hooks/module`, sends before a prompt's own hook runs.

use runecho_governor::route::steer::Thread;
use serde::Deserialize;

/// The event name with which the steering module calls the prompt hook.
pub(super) const EVENT: &str = "prompt.submit";

/// The result of the host's `session.usage()`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SessionUsage {
    context: Context,
    prompt_cache: PromptCache,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Context {
    tokens: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PromptCache {
    is_warm: bool,
}

impl SessionUsage {
    pub(super) fn thread(&self, chosen: String) -> Thread {
        Thread {
            chosen,
            context_tokens: self.context.tokens,
            is_cache_warm: self.prompt_cache.is_warm,
        }
    }
}
