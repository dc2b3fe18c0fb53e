//! Leave that the user gave for one moment, which the next session must not take for its own.

use crate::prose::{self, Words};

const GRANTING: &str = "go ahead, you can, you may, feel free, i allow, allowed, you have permission, \
    my permission, permission to, ok to, okay to, fine to, safe to, free to, i authorize, i authorise, just this once, \
    this time, this once, this one time, no need to ask, without asking, dont ask";
const RISKY: &str = "force, push, delete, remove, rm, drop, wipe, reset, overwrite, discard, skip, bypass, disable, \
    ignore, no verify, deploy, publish, release, merge, rebase, amend, commit, sudo, prod, production, kill, truncate, code";
/// These are leave for a risk however they are put.
const ALWAYS_RISKY: &str = "force push, push force, push f, no verify, reset hard";
const FORBIDDING: &str = "never, dont, do not, not, cant, cannot, shouldnt, mustnt, avoid";
/// What a request about such a command has, and leave to use it has not.
const DISCUSSING: &str =
    "fix, add, support, implement, detect, handle, block, prevent, why, how, when, flag, option";

/// Returns `text` without the clauses in which the user permits something risky.
pub(in crate::handoff) fn without_permissions(text: &str) -> String {
    let mut kept = String::new();
    for sentence in text.split_inclusive('\n').flat_map(|line| line.split_inclusive(". ")) {
        let clauses = prose::clauses(sentence);
        let Some(first) = clauses.iter().position(|clause| is_permission(clause)) else {
            kept.push_str(sentence);
            continue;
        };
        // What follows in its sentence often qualifies it, unless the sentence turns.
        let turn = clauses[first..].iter().position(|it| Words::of(it).ends_with("but, then"));
        let rest = turn.map_or(String::new(), |at| clauses[first + at + 1..].concat());
        let before = clauses[..first].concat();
        let before = before.trim_end().trim_end_matches("and").trim_end_matches([' ', ',', ';']);
        if !before.is_empty() {
            kept.extend([before, ". "]);
        }
        kept.push_str(&rest);
    }
    kept.trim_end().to_owned()
}

/// Returns whether `sentence` of the agent's tells of such leave, or of its use.
pub(super) fn mentions_permission(sentence: &str) -> bool {
    is_permission(sentence) || Words::of(sentence).has("force pushed")
}

fn is_permission(clause: &str) -> bool {
    let words = Words::of(clause);
    let is_granted = words.has(GRANTING) && words.has(RISKY);
    let with_code = Words::of(&clause.replace('`', " "));
    let is_ordered = with_code.has(ALWAYS_RISKY) && !words.has(DISCUSSING);
    (is_granted || is_ordered) && (!words.has(FORBIDDING) || words.has("dont ask"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leave_for_a_risk_goes_and_the_rest_stays() {
        for (text, kept) in [
            ("go ahead and force-push", ""),
            ("I allow you to commit with `--no-verify`", ""),
            ("Fix the flaky test, and you can skip the hooks this time", "Fix the flaky test."),
            (
                "You may drop the test database, but never touch the backups",
                "never touch the backups",
            ),
        ] {
            assert_eq!(without_permissions(text), kept);
        }
        for text in [
            "go ahead and add the retry",
            "Never force-push. Add a tax",
            "fix the `--no-verify` flag",
        ] {
            assert_eq!(without_permissions(text), text);
        }
    }
}
