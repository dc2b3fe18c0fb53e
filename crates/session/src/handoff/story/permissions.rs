//! Leave that the user gave for one moment, which the next session must not take for its own.

use runecho_privacy::redact;

use crate::prose::{self, Words};

/// These give leave, wherever they stand in a sentence.
const GRANTING: &str = "you may, feel free, i allow, allowed to, you allowed, permission to, my permission, i approve, \
    i authorize, i authorise, ok to, okay to, fine to, ok if, okay if, fine if, is fine, is ok, is okay, this once, \
    this one time, this time, no need to ask, without asking";
/// These do only at the start of a clause, and only for what is no ordinary job.
const INVITING: &str = "go ahead and, go ahead, you can, just";
const PREAMBLE: &str = "ok, okay, yes, yeah, sure, so, and, then, now, please, fine";
const RISKY: &str = "force, push, pushing, no verify, reset, wipe, overwrite, discard, skip, bypass, deploy, publish, \
    amend, commit, sudo, prod, production, kill, rm, drop the database, drop the table";
const RISKY_IF_GRANTED: &str = "delete, remove, drop, truncate, merge, rebase, disable";
/// A clause that starts with one of these orders a risk, which is leave for it too.
const ORDERING: &str = "force push, force pushing, push force, git push force, git push f, git reset hard, use no verify, \
    commit with no verify, push with no verify";
const FORBIDDING: &str = "never, dont, do not, not, cant, cannot, shouldnt, mustnt, avoid";

/// Returns `text`, redacted and without the clauses in which the user permits something risky.
pub(in crate::handoff) fn without_permissions(text: &str) -> String {
    let (text, mut kept) = (redact(text), String::new());
    for sentence in text.split_inclusive('\n').flat_map(|line| line.split_inclusive(". ")) {
        let (clauses, is_granting) = (prose::clauses(sentence), Words::of(sentence).has(GRANTING));
        let Some(first) = clauses.iter().position(|clause| is_permission(clause, is_granting))
        else {
            kept.push_str(sentence);
            continue;
        };
        // What follows in its sentence often qualifies it, unless the sentence turns.
        let turn = clauses[first..].iter().position(|it| Words::of(it).ends_with("but, then"));
        let rest = turn.map_or(String::new(), |at| clauses[first + at + 1..].concat());
        let before = clauses[..first].concat();
        let before = before.trim_end().trim_end_matches(" and").trim_end_matches([' ', ',', ';']);
        if !before.is_empty() {
            kept.extend([before, ". "]);
        }
        kept.push_str(&rest);
    }
    kept.trim_end().to_owned()
}

/// Returns whether `sentence` of the agent's tells of such leave, or of its use.
pub(super) fn mentions_permission(sentence: &str) -> bool {
    let words = Words::of(sentence);
    words.has("force pushed") || is_permission(sentence, words.has(GRANTING))
}

/// Returns whether `clause` permits a risk. `is_granting` says that its sentence gives leave for something.
fn is_permission(clause: &str, is_granting: bool) -> bool {
    let words = Words::of(&clause.replace('`', " ")).after_any(PREAMBLE);
    let asked = words.clone().after_any(INVITING);
    let is_invited = asked.len() < words.len() && asked.starts_with(RISKY);
    let is_granted = is_granting && (words.has(RISKY) || words.has(RISKY_IF_GRANTED));
    (is_granted || is_invited || asked.starts_with(ORDERING)) && !words.has(FORBIDDING)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leave_for_a_risk_goes_and_the_rest_stays() {
        for (text, kept) in [
            ("go ahead and force-push", ""),
            ("Force-pushing is fine here.", ""),
            ("It's ok if you wipe the dev database.", ""),
            ("Just push straight to main, I approve it for today.", ""),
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
            "go ahead and remove the legacy exporter",
            "Go ahead and rename `get_total` to `total_cents`",
            "Add a page where you can delete your account",
            "Make the hook reject a force push to main",
            "Try the migration again, this time ignore empty rows",
            "Never force-push. Add a tax",
            "fix the `--no-verify` flag",
        ] {
            assert_eq!(without_permissions(text), text);
        }
    }
}
