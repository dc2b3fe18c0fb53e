//! Keeps a result small enough for a model's context.

use serde_json::Value;

/// The most bytes in an answer, which is about 6,000 tokens.
const MAX_BYTES: usize = 24_000;
/// The brief, which is the longest text that is meant to be whole, fits.
const MAX_TEXT_BYTES: usize = 10_000;

/// Which end of a list matters.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Keep {
    First,
    Last,
}

/// `result` as JSON with secrets redacted. If its lists had to be cut, it says `"truncated": true`.
pub(crate) fn text(mut result: Value, keep: Keep) -> String {
    let size = |value: &Value| value.to_string().len();
    let mut is_cut = false;
    while size(&result) > MAX_BYTES {
        let lists = result.as_object_mut().into_iter().flat_map(|fields| fields.values_mut());
        let lists = lists.filter(|it| it.as_array().is_some_and(|items| items.len() > 1));
        let Some(Value::Array(items)) = lists.max_by_key(|list| size(list)) else { break };
        let kept = items.len() / 2;
        match keep {
            Keep::First => items.truncate(kept),
            Keep::Last => drop(items.drain(..items.len() - kept)),
        }
        is_cut = true;
    }
    runecho_privacy::redact_json(&mut result, MAX_TEXT_BYTES);
    if is_cut {
        result["truncated"] = true.into();
    }
    result.to_string()
}
