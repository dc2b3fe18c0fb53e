//! Tells a request about code from the talk around it: greetings, steering and errands for git.

/// Words that say nothing about which code is meant: grammar, courtesy and the steering of a chat.
pub(super) const STOP_WORDS: &str = "a about after again ahead all also am an and any are as at be \
    because been before being but by bye can continue cool could did do does doing don done each \
    for from go good goodbye got great had has have he hello help her here hey hi him his how i if \
    in into is it its just let like ll look looks may me might more morning most much my need nice \
    no nope not now of ok okay on once one only or other our out please proceed re she should so \
    some such sure than thank thanks that the their them then there these they this those through \
    thx to too up us ve very want was we were what when where which while who why will with would \
    yeah yep yes you your";

/// Words that may well name code, but make no request about it by themselves.
pub(super) const ERRAND_WORDS: &str = "afternoon agreed alright amend anything approved awesome back branch \
    carry change changes cheers checkout claude commit commits committed correct create current \
    develop diff draft evening everything excellent far fetch fine finish first force git github \
    going hang hmm hold keep last later latest left lgtm main make master merge mind never \
    nevermind new next nothing off onto open origin perfect pick pr previous pull push pushed ready \
    rebase remote request resume retry revert right run same save ship show sorry sounds squash \
    stage staged start stash status still stop summarise summarize switch tag thing things today \
    try undo upstream wait way well work working works";

/// What follows one of these is a name in git, not in the code.
const BEFORE_A_REF: &[&str] = &["branch", "onto", "origin", "upstream"];
/// The words that may come before a git ref. They name parts of products too, so what follows must also
/// look like a name in git.
const MAYBE_BEFORE_A_REF: &[&str] = &["checkout", "pr", "tag"];

pub(super) fn is_about_code(prompt: &str) -> bool {
    has_substance(prompt, |_| false)
}

/// Returns whether `prompt` has a word that is neither talk, nor part of an errand, nor `is_empty`.
pub(super) fn has_substance(prompt: &str, is_empty: impl Fn(&str) -> bool) -> bool {
    let prompt = prompt.to_lowercase();
    let mut words =
        prompt.split_whitespace().map(|it| it.trim_matches(|c: char| !c.is_alphanumeric()));
    if starts_with_command(&prompt) {
        words.next();
    }
    let (mut previous, mut is_commit) = ("", false);
    for word in words {
        is_commit |= word == "commit" && previous != "the";
        // The rest is the commit's message.
        if is_commit && matches!(word, "message" | "msg" | "m") && !prompt.trim().contains('\n') {
            return false;
        }
        let looks_like_ref = word.contains(|c: char| c.is_ascii_digit() || "/-".contains(c));
        let is_ref = BEFORE_A_REF.contains(&previous)
            || MAYBE_BEFORE_A_REF.contains(&previous) && looks_like_ref;
        if !is_ref && !word.split(['\'', '’', '-', ',', ':']).all(|it| is_idle(it) || is_empty(it))
        {
            return true;
        }
        previous = word;
    }
    false
}

fn starts_with_command(prompt: &str) -> bool {
    let name = prompt.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
    name.is_some_and(|name| !name.contains(['/', '.']))
}

fn is_idle(word: &str) -> bool {
    word.len() < 2
        || !word.contains(char::is_alphabetic)
        || [STOP_WORDS, ERRAND_WORDS].iter().any(|list| list.split(' ').any(|it| it == word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn talk_and_errands_are_not_about_code() {
        for prompt in [
            "",
            "hello",
            "Good morning, Claude!",
            "commit this",
            "push it",
            "LGTM, ship it 🚀",
            "commit and push everything, then open a PR",
            "commit with the message \"fix the cart\"",
            "git commit -m 'fix the cart'",
            "rebase onto release/2.1 and force-push",
            "merge PR #412",
            "checkout feature/tax and tag v1.2",
            "let's pick up where we left off",
            "/review",
        ] {
            assert!(!is_about_code(prompt), "{prompt}");
        }
    }

    #[test]
    fn one_word_of_substance_is_enough() {
        for prompt in [
            "coupon",
            "commit this, then fix the login",
            "why does push() panic?",
            "Transaction.commit hangs",
            "the merge sort is slow",
            "why is checkout slow?",
            "tag rendering",
            "the commit message parser drops the coupon",
            "/review src/cart.py",
            "/srv/app/cart.py",
            "修复购物车",
        ] {
            assert!(is_about_code(prompt), "{prompt}");
        }
    }
}
