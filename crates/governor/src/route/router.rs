//! A prompt's route: the model that the user named, else Haiku's word, else the local classifier's.

use std::time::{Duration, Instant};

use runecho_exec::Deadline;
use runecho_model::Tier;
use runecho_workspace::state::UserFile;
use runecho_workspace::{Workspace, digest};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::classifier::{Basis, Caution, Route};
use crate::route::feedback;
use crate::route::remote::{Failure, Remote};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Decision {
    pub route: Route,
    pub source: Source,
    pub reason: String,
    /// Whether the classifier is sure. If it is not, the route is `sonnet` and changes nothing.
    pub sure: bool,
    /// The model that the user named, if they named only one.
    pub named: Option<Tier>,
    /// The cost of the model call, if there was one.
    pub cost_usd: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The prompt names a model.
    User,
    Haiku,
    Local,
}

/// Decides the route of `prompt`, by `deadline` at the latest. The failure is Haiku's, which changes only the source.
pub fn decide(
    workspace: &Workspace,
    prompt: &str,
    deadline: Deadline,
) -> (Decision, Option<Failure>) {
    let started = Instant::now();
    let failing = workspace.project().if_any().map(feedback::failing_routes).unwrap_or_default();
    let local = crate::classifier::classify(prompt, &Caution::about(failing.iter().copied()));
    let mut decision = Decision {
        route: local.route,
        source: if local.basis == Basis::Named { Source::User } else { Source::Local },
        reason: local.reason,
        sure: local.basis != Basis::Unsure,
        named: (local.basis == Basis::Named)
            .then(|| Tier::only_one_in(&crate::classifier::request_of(prompt)))
            .flatten(),
        cost_usd: 0.0,
    };

    let fingerprint = digest::fingerprint(prompt.trim());
    let mut record = json!({"ts": runecho_workspace::now(), "prompt": format!("{fingerprint:016x}"), "cache_hit": false});
    let mut trouble = None;
    if decision.source != Source::User && has_remote(workspace) {
        let timeout = Duration::from_millis(workspace.settings().classifier.timeout_ms);
        // Giving up takes a moment too.
        let deadline = Deadline::after(timeout.min(deadline.remaining())).share(0.98);
        match Remote(workspace).classify(prompt, fingerprint, deadline) {
            Ok(None) => {}
            Ok(Some(answer)) => {
                record["cache_hit"] = answer.is_cached.into();
                decision = decision.overruled_by(answer.route, &failing);
                decision.cost_usd = answer.cost_usd;
            }
            Err(failure) => {
                // Its causes are the API's words, which may quote the prompt.
                record["error"] = failure.error.to_string().into();
                trouble = Some(failure);
            }
        }
    }
    record["route"] = json!(decision.route);
    record["source"] = json!(decision.source);
    record["latency_ms"] = json!(started.elapsed().as_millis());
    // Without its log, routing works all the same.
    let _ = workspace.state().user_file(UserFile::ClassifierLog).append(&record);
    (decision, trouble)
}

fn has_remote(workspace: &Workspace) -> bool {
    workspace.settings().classifier.enabled && workspace.api().has_key()
}

impl Decision {
    /// The model for the route, unless it takes several.
    pub fn tier(&self) -> Option<Tier> {
        if self.source == Source::User { self.named } else { Tier::of(self.route.name()) }
    }

    /// Keeps the decision off Opus, for the governor's last level. Returns whether that changed it.
    pub fn economise(&mut self) -> bool {
        let is_dear =
            matches!(self.route, Route::Opus | Route::Pipeline) && self.source != Source::User;
        if is_dear {
            self.route = Route::Sonnet;
            "the budget's last level has been reached".clone_into(&mut self.reason);
        }
        is_dear
    }

    /// Returns the decision on a go-ahead such as "yes, do it", which continues the work of `earlier`.
    pub(super) fn for_go_ahead(earlier: Option<Self>) -> Self {
        let reason = "it continues the work of the prompt before".to_owned();
        match earlier {
            // What is agreed to after a question is seldom more reading.
            Some(it) if it.route != Route::Haiku || it.source == Source::User => {
                Self { reason, cost_usd: 0.0, ..it }
            }
            _ => Self {
                route: Route::Sonnet,
                source: Source::Local,
                reason,
                sure: false,
                named: None,
                cost_usd: 0.0,
            },
        }
    }

    /// `route` is absent if Haiku is unsure. One that keeps failing needs both classifiers' word.
    fn overruled_by(self, route: Option<Route>, failing: &[Route]) -> Self {
        let route = route.filter(|route| *route == self.route || !failing.contains(route));
        let reason = match route {
            Some(Route::Haiku) => "it asks to find, explain or document something",
            Some(Route::Sonnet) => "it asks for an ordinary change",
            Some(Route::Opus) => "it asks for design, review or a root cause",
            Some(Route::Pipeline) => "it asks for a whole feature",
            None => "it is not clear what it asks for",
        };
        let (reason, sure) = (reason.to_owned(), route.is_some());
        Self { route: route.unwrap_or(Route::Sonnet), source: Source::Haiku, reason, sure, ..self }
    }
}

#[cfg(test)]
impl Decision {
    pub(crate) fn sample(route: Route, source: Source) -> Self {
        let named = if source == Source::User { Tier::of(route.name()) } else { None };
        Self { route, source, reason: String::new(), sure: true, named, cost_usd: 0.0 }
    }
}
