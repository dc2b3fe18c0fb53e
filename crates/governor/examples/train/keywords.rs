//! The baseline that the model has to beat: the first rule with a matching keyword wins.
//!
//! It is given a fair chance: pasted text is taken out, refusals are dropped, an opening verb of editing
//! comes first, and it knows the commonest words of other languages.

use runecho_governor::classifier::{Route, request_of};

const REFUSALS: &str = "don't|do not|no need|skip|stop|not ";
const EDITING_VERBS: &str =
    "fix|rename|refactor|change|update|remove|delete|replace|bump|move|run|revert|commit";
const RULES: [(Route, &str); 3] = [
    (
        Route::Opus,
        "architect|review|trade-off|tradeoff|root cause|feasib|pros and cons|should we|assess|evaluate|critique|audit|\
         design the|design a|strategy|risks|right approach|arquitect|arquitet|architekt|архитектур|ревью|架构|评审|权衡|\
         レビュー|設計|검토|아키텍처|mimari|समीक्षा",
    ),
    (
        Route::Pipeline,
        "from scratch|scaffold|end to end|build a|build the|a complete|a full|the whole|the entire|brand new|bootstrap|\
         desde cero|do zero|de zéro|da zero|von grund auf|с нуля|从零|ゼロから|처음부터|sıfırdan|शुरू से",
    ),
    (
        Route::Haiku,
        "summar|explain|where |find |search |list |show me|what does|what is|which |how many|how does|document|\
         describe|handoff|grep|overview|explica|explique|erklär|resume|résume|объясни|найди|где |解释|总结|説明|要約|\
         설명|요약|açıkla|özetle|समझा",
    ),
];

pub(crate) fn route_of(prompt: &str) -> Route {
    let request = request_of(prompt).to_lowercase();
    let opens_with =
        |text: &str, words: &str| words.split('|').any(|word| text.trim_start().starts_with(word));
    let wanted: String = request
        .split_inclusive([',', '.', ';'])
        .filter(|clause| !opens_with(clause, REFUSALS))
        .collect();
    if wanted.starts_with('/') || opens_with(&wanted, EDITING_VERBS) {
        return Route::Sonnet;
    }
    let rule = RULES
        .into_iter()
        .find(|(_, keywords)| keywords.split('|').any(|keyword| wanted.contains(keyword)));
    rule.map_or(Route::Sonnet, |(route, _)| route)
}
