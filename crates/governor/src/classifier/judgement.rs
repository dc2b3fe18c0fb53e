//! Turns a prompt into a route, and decides how much confidence is enough.

use crate::classifier::clauses::clauses_of;
use crate::classifier::features::features_in;
use crate::classifier::mixed::may_lead_to_edits;
use crate::classifier::named::model_named_in;
use crate::classifier::weights::{Scores, Weights, probabilities};
use crate::classifier::{Route, request_of};

/// What a route that keeps failing needs, whichever it is.
const CAUTIOUS_CONFIDENCE: f32 = 0.98;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Judgement {
    pub route: Route,
    pub basis: Basis,
    /// One of a few fixed sentences for people. It never quotes the prompt.
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The user asked for this model.
    Named,
    /// The trained model is confident.
    Learned,
    /// The classifier is not sure, so nothing is said and the route is sonnet.
    Unsure,
}

/// The routes that keep failing, and so need a clearly higher confidence.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Caution([bool; Route::ALL.len()]);

impl Caution {
    pub fn about(routes: impl IntoIterator<Item = Route>) -> Self {
        let mut caution = Self::default();
        for route in routes {
            caution.0[route as usize] = true;
        }
        caution
    }
}

/// Judges what `prompt` asks for. A model that the user names wins, whatever the `caution`.
pub fn classify(prompt: &str, caution: &Caution) -> Judgement {
    classify_with(Weights::EMBEDDED, prompt, caution)
}

/// The model that the user asks for in `prompt`. A mere mention does not count.
pub fn named_model(prompt: &str) -> Option<Route> {
    if is_slash_command(prompt) {
        return None;
    }
    model_named_in(&clauses_of(&request_of(prompt)))
}

pub fn classify_with(weights: Weights<'_>, prompt: &str, caution: &Caution) -> Judgement {
    if is_slash_command(prompt) {
        return unsure("a slash command is the host's to handle");
    }
    let clauses = clauses_of(&request_of(prompt));
    if clauses.is_empty() {
        return unsure("the prompt has no request in words");
    }
    if let Some(route) = model_named_in(&clauses) {
        return Judgement {
            route,
            basis: Basis::Named,
            reason: "the prompt asks for this model".into(),
        };
    }
    let judgement = decide(probabilities(weights.score(&features_in(&clauses))), caution);
    if judgement.route == Route::Haiku && may_lead_to_edits(&clauses) {
        return unsure("the prompt asks something, but may well lead to edits");
    }
    judgement
}

fn decide(probabilities: Scores, caution: &Caution) -> Judgement {
    // Every bar is at least a half, so no two routes can clear theirs.
    let confident = Route::ALL
        .into_iter()
        .find(|&route| probabilities[route as usize] > confidence_needed(route));
    let Some(route) = confident else {
        return unsure("no route is clearly right");
    };
    if caution.0[route as usize] && probabilities[route as usize] <= CAUTIOUS_CONFIDENCE {
        return unsure(
            "the likeliest route has been failing, and the prompt is not clear enough for it",
        );
    }
    Judgement { route, basis: Basis::Learned, reason: work_of(route).into() }
}

/// Staying on sonnet by mistake costs little, going up costs money, and going down costs the work itself.
fn confidence_needed(route: Route) -> f32 {
    match route {
        Route::Sonnet => 0.5,
        Route::Haiku | Route::Opus | Route::Pipeline => 0.7,
    }
}

fn work_of(route: Route) -> &'static str {
    match route {
        Route::Haiku => "the prompt asks to find, explain, summarise or document",
        Route::Sonnet => "the prompt asks for everyday work",
        Route::Opus => "the prompt asks for design, review or deep analysis",
        Route::Pipeline => "the prompt asks for a whole feature or project",
    }
}

fn unsure(reason: &str) -> Judgement {
    Judgement { route: Route::Sonnet, basis: Basis::Unsure, reason: reason.into() }
}

/// Tells `/model opus` from a prompt that opens with a path, such as `/etc/hosts`.
fn is_slash_command(prompt: &str) -> bool {
    let opening = prompt[..prompt.floor_char_boundary(128)].split_whitespace().next();
    opening.and_then(|word| word.strip_prefix('/')).is_some_and(|name| {
        name.chars().all(|letter| letter.is_alphanumeric() || "-_:".contains(letter))
    })
}
