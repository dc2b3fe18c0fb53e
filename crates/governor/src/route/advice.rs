//! What the agent is told of a route.

use runecho_model::Tier;

use crate::route::{Decision, Route, Source};

impl Decision {
    pub const HEADING: &str = "MODEL ROUTER";

    /// Returns the advice for the agent. There is none if the model that is `answering` already suits, and
    /// a pipeline has its own words.
    pub fn advice(&self, answering: Option<Tier>) -> Option<String> {
        let advice = match self.route {
            // The agent has read the user's own words.
            _ if self.source == Source::User => return None,
            Route::Haiku if answering != Some(Tier::Haiku) => {
                "haiku. This prompt is reading work. Answer it yourself if you know enough. Where such work \
                 needs a search through several files, give that to the `explorer` agent."
            }
            Route::Opus if answering < Some(Tier::Opus) => {
                "opus. This prompt needs deep reasoning. Unless you are Opus yourself, give such work to the \
                 `architect` agent, with the facts that you have."
            }
            _ => return None,
        };
        Some(format!("{}: {advice}", Self::HEADING))
    }
}
