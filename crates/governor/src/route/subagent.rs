//! Which model a subagent gets.

use runecho_model::Tier;

use crate::classifier::DelegatedWork;
use crate::route::MissingModels;

/// All that decides a subagent's model.
#[derive(Debug, Clone, Copy, Default)]
pub struct Situation {
    /// The model that the user's prompt asks for.
    pub named_by_user: Option<Tier>,
    /// Whether the agent's own definition chooses its model.
    pub is_defined: bool,
    /// The model that it gets if nothing is done.
    pub natural: Option<Tier>,
    pub persona: Option<Persona>,
    /// The model of the pipeline's stage that it is.
    pub stage: Option<Tier>,
    pub work: DelegatedWork,
    /// Whether it is the host's agent for any work, and so has no role that would say more than its task.
    pub is_general: bool,
    /// Whether the governor's last level has been reached.
    pub is_over_budget: bool,
}

/// The model that goes with a kind of agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Persona {
    /// A file names it for this agent.
    Named(Tier),
    /// Nobody has named one, and the agent's role suggests it.
    Usual(Tier),
}

/// Why a subagent gets another model than it would have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Why {
    Named,
    Stage,
    Persona,
    PlainSearch,
    Budget,
    MissingModel,
}

/// Returns the model to give a subagent whose call names none, unless it gets that one anyway.
pub fn rewrite(situation: Situation) -> Option<(Tier, Why)> {
    let (tier, why) = wanted(situation)?;
    if Some(tier) == situation.natural { None } else { Some((tier, why)) }
}

fn wanted(situation: Situation) -> Option<(Tier, Why)> {
    let Situation { named_by_user, is_defined, natural, persona, stage, work, .. } = situation;
    let defined = match persona {
        _ if is_defined => natural,
        Some(Persona::Named(tier)) => Some(tier),
        _ => None,
    };
    // Where a definition names a model too, the dearer one serves both. But an agent that was made
    // for cheap searches is still to run them.
    let is_searcher = defined == Some(Tier::Haiku) && work != DelegatedWork::NeedsThought;
    if let Some(tier) = named_by_user
        && Some(tier) >= defined
        && !is_searcher
    {
        return Some((tier, Why::Named));
    }
    let chosen = match (stage, persona) {
        _ if is_defined => return None,
        (Some(tier), _) => Some((tier, Why::Stage)),
        (None, Some(Persona::Named(tier))) => return Some((tier, Why::Persona)),
        (None, Some(Persona::Usual(Tier::Haiku))) if work == DelegatedWork::NeedsThought => None,
        (None, Some(Persona::Usual(tier))) => Some((tier, Why::Persona)),
        (None, None) if situation.is_general && work == DelegatedWork::PlainSearch => {
            Some((Tier::Haiku, Why::PlainSearch))
        }
        // Its definition is a plugin's or cannot be found, and may name a model.
        (None, None) if !situation.is_general => return None,
        (None, None) => None,
    };
    if situation.is_over_budget && chosen.map(|(tier, _)| tier).or(natural) > Some(Tier::Sonnet) {
        return Some((Tier::Sonnet, Why::Budget));
    }
    chosen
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
            Self::PlainSearch => "its task is a plain search",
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
    fn a_model_follows_the_agents_own_type_and_task_unless_someone_named_one() {
        let (search, thought) = (DelegatedWork::PlainSearch, DelegatedWork::NeedsThought);
        let plugins = Situation { natural: Some(Fable), ..Situation::default() };
        let general = Situation { is_general: true, ..plugins };
        let explore = Situation { persona: Some(Persona::Usual(Haiku)), ..plugins };
        let architect = Situation { persona: Some(Persona::Named(Opus)), ..plugins };
        let defined = Situation { is_defined: true, ..explore };
        for (situation, expected) in [
            (general, None),
            (Situation { work: search, ..general }, Some((Haiku, Why::PlainSearch))),
            (Situation { work: search, ..plugins }, None),
            (explore, Some((Haiku, Why::Persona))),
            (Situation { work: thought, ..explore }, None),
            (Situation { natural: Some(Haiku), ..explore }, None),
            (Situation { stage: Some(Sonnet), ..explore }, Some((Sonnet, Why::Stage))),
            (Situation { work: search, stage: Some(Haiku), ..defined }, None),
            (Situation { named_by_user: Some(Opus), ..general }, Some((Opus, Why::Named))),
            (Situation { named_by_user: Some(Opus), ..explore }, Some((Opus, Why::Named))),
            (Situation { named_by_user: Some(Haiku), ..defined }, None),
            (Situation { is_over_budget: true, ..general }, Some((Sonnet, Why::Budget))),
            (Situation { is_over_budget: true, ..explore }, Some((Haiku, Why::Persona))),
            (Situation { is_over_budget: true, ..architect }, Some((Opus, Why::Persona))),
            (Situation { is_over_budget: true, ..defined }, None),
            (
                Situation { is_over_budget: true, named_by_user: Some(Opus), ..general },
                Some((Opus, Why::Named)),
            ),
        ] {
            assert_eq!(rewrite(situation), expected, "{situation:?}");
        }
    }
}
