//! Which model a subagent gets.

use runecho_model::Tier;

use crate::route::{Decision, MissingModels, Route, Source};

#[derive(Debug, Clone, Copy, Default)]
pub struct Situation<'a> {
    /// The model that the call names.
    pub requested: Option<Tier>,
    /// The model that it gets if nothing is done.
    pub natural: Option<Tier>,
    pub persona: Option<Tier>,
    /// The model of the pipeline's stage that it is. A question on the side does not lower that.
    pub stage: Option<Tier>,
    /// The decision on the prompt that the subagent serves.
    pub decision: Option<&'a Decision>,
    /// Whether the governor's last level has been reached.
    pub is_over_budget: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Why {
    Named,
    Stage,
    Persona,
    HaikuRoute,
    Budget,
    MissingModel,
}

/// The model to give it, unless it gets that one anyway.
pub fn rewrite(situation: Situation<'_>) -> Option<(Tier, Why)> {
    let Situation { requested, natural, persona, stage, decision, is_over_budget } = situation;
    let because = |why| move |tier| (tier, why);
    let usual = stage.map(because(Why::Stage)).or(persona.map(because(Why::Persona)));
    let wanted = match decision {
        Some(it) if it.source == Source::User => {
            // Asking for Opus's thoughts is not asking it to run the searches.
            let named = if persona == Some(Tier::Haiku) { None } else { it.named };
            requested.or(named).map(because(Why::Named)).or(usual)
        }
        Some(it) if it.route == Route::Haiku && stage.is_none() => {
            Some((Tier::Haiku, Why::HaikuRoute))
        }
        _ => usual,
    };
    let is_too_dear =
        is_over_budget && wanted.map(|(tier, _)| tier).or(natural) > Some(Tier::Sonnet);
    let wanted = if is_too_dear { Some((Tier::Sonnet, Why::Budget)) } else { wanted };
    wanted.filter(|(tier, _)| Some(*tier) != natural)
}

/// Corrects `rewrite` where it would leave the subagent on a model that does not exist.
///
/// The subagent then keeps its `natural` model or, if that is missing too, gets its parent's.
pub fn avoid_missing(
    rewrite: Option<(Tier, Why)>,
    natural: Option<Tier>,
    parent: Option<Tier>,
    missing: &MissingModels,
) -> Option<(Tier, Why)> {
    if rewrite.is_some_and(|(tier, _)| !missing.contains(tier)) {
        return rewrite;
    }
    if !natural.is_some_and(|tier| missing.contains(tier)) {
        return None;
    }
    parent.filter(|tier| !missing.contains(*tier)).map(|tier| (tier, Why::MissingModel))
}

impl Why {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Named => "the user named it",
            Self::Stage => "it is the stage's model",
            Self::Persona => "it is the persona's model",
            Self::HaikuRoute => "the prompt's route is haiku",
            Self::Budget => "the budget's last level has been reached",
            Self::MissingModel => "the API does not have its usual model",
        }
    }
}

#[cfg(test)]
mod tests {
    use Tier::{Fable, Haiku, Opus, Sonnet};

    use super::*;

    #[test]
    fn the_budget_beats_the_user_who_beats_the_stage_the_route_and_the_persona() {
        let look_up = Decision::sample(Route::Haiku, Source::Local);
        let named = Decision::sample(Route::Opus, Source::User);
        let several = Decision { named: None, ..Decision::sample(Route::Haiku, Source::User) };
        let plain = Situation { natural: Some(Fable), ..Situation::default() };
        let explorer = Situation { persona: Some(Haiku), ..plain };
        let architect = Situation { persona: Some(Opus), ..plain };
        for (situation, expected) in [
            (plain, None),
            (explorer, Some((Haiku, Why::Persona))),
            (Situation { natural: Some(Haiku), ..explorer }, None),
            (Situation { stage: Some(Sonnet), ..explorer }, Some((Sonnet, Why::Stage))),
            (Situation { decision: Some(&look_up), ..architect }, Some((Haiku, Why::HaikuRoute))),
            (
                Situation { decision: Some(&look_up), stage: Some(Opus), ..plain },
                Some((Opus, Why::Stage)),
            ),
            (Situation { decision: Some(&named), ..plain }, Some((Opus, Why::Named))),
            (Situation { decision: Some(&named), ..explorer }, Some((Haiku, Why::Persona))),
            (Situation { decision: Some(&several), ..architect }, Some((Opus, Why::Persona))),
            (Situation { decision: Some(&named), requested: Some(Fable), ..explorer }, None),
            (
                Situation { decision: Some(&named), is_over_budget: true, ..plain },
                Some((Sonnet, Why::Budget)),
            ),
            (Situation { is_over_budget: true, ..plain }, Some((Sonnet, Why::Budget))),
            (Situation { is_over_budget: true, ..explorer }, Some((Haiku, Why::Persona))),
            (Situation { is_over_budget: true, natural: Some(Haiku), ..plain }, None),
        ] {
            assert_eq!(rewrite(situation), expected, "{situation:?}");
        }
    }
}
