//! Whether a sentence speaks of a name as existing. The cues are English.

use runecho_workspace::text::is_among;

use crate::claims::prose::Mention;

/// Just before a name, these deny it or put it in the past.
const DENYING: &str = "no not without neither nor missing nonexistent unknown undefined lacks old \
    former formerly previous previously was were hypothetical";
/// The verbs that, with "not", deny what is done with a name and take the name for granted.
const AUXILIARIES: &str = "do should must may can";
const PASSING_OVER: [[&str; 2]; 2] = [["instead", "of"], ["rather", "than"]];
/// The verbs that say that a name is gone, from anywhere earlier in the sentence.
const REMOVING: &str = "removed deleted dropped renamed replaced inlined replaces removing \
    deleting renaming searched grepped looked sorry mistakenly incorrectly wrongly";
/// The words after which such a verb tells how the code behaves: "when an item is dropped".
const HABITUAL: &str = "is are be being gets";
const UNFOUND: &str = "find see have define contain";
/// The object of these is not there yet.
const CREATING: &str = "add adding create creating define defining introduce introducing \
    implement implementing write writing extract extracting build generate need needs";
/// The words before "implement" that describe a contract and not a plan.
const CONFORMING: &str = "must all both they that which";
/// What these lead to, with `to`, `into` or `as`, is a new name.
const RESHAPING: &str = "rename move moving split splitting extract extracting pull wrap turn";
/// The words that end a verb's object: in "add a route with `route`", only the route is new.
const LINKING: &str = "using use with via by in to from on of for through when before after that \
    which if so then calling call where because while onto";
const PROPOSING: &str = "could would might maybe perhaps propose proposed proposal suggest \
    suggested suggestion suggestions recommend recommendation recommendations consider plan todo \
    i'll we'll i'd we'd let's shall ideas";
/// Just before a name, these offer it as one way among others.
const OFFERING: [[&str; 2]; 4] =
    [["better", "name"], ["clearer", "name"], ["option", "a"], ["option", "b"]];
/// Just before a name, these show that it is one in git.
const GIT_NAMES: &str = "branch worktree stash remote";
/// Just after a name, these say that it is not there.
const DISOWNING_AFTER: &[&str] = &[
    "not exist",
    "n't exist",
    "not appear",
    "n't appear",
    "not present",
    "n't present",
    "is not in ",
    "isn't in ",
    "no longer",
    "never existed",
    "not defined",
    "n't defined",
    "not found",
    "n't found",
    "not implemented",
    "n't implemented",
    "is missing",
    "are missing",
    "is undefined",
    "is gone",
    "are gone",
    "is now",
    "became",
    "removed",
    "deleted",
    "renamed",
    "replaced",
    "a typo",
    "nowhere",
    "zero matches",
    "no matches",
    "no results",
    "be added",
    "be created",
    " yet",
    "→",
    "->",
];
const ILLUSTRATING: &str = "e.g say suppose imagine your own";
const NAMING: &str = "called named new";
const OF_OTHERS: &str = "library libraries stdlib standard builtin built-in third-party external \
    dependency upstream";
/// The words after a name that show that it comes from a tool or a protocol.
const NO_SYMBOLS: &str = "error warning flag header lint rule environment env feature";
const DONE: &str = "added created implemented wrote introduced extracted updated changed fixed \
    modified edited refactored moved";
const LOCATING: &str = "defined declared lives";
const KINDS: &str = "function method class struct helper type interface constant trait enum";

/// How firmly a sentence says that a name exists, from the most doubt to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stance {
    /// The name is denied, a library's, in the past or a new name for something.
    Disowned,
    /// The name is still to be made, or was passed over for another.
    Unmade,
    /// The name is in a question or a proposal.
    Tentative,
    /// The name may be an example, or someone else's.
    Hedged,
    Plain,
    /// The sentence says what kind of declaration it is.
    Asserted,
    /// The sentence says that it was worked on, or where it is.
    Done,
}

/// The words around a name, in lower case.
struct Surroundings<'a> {
    before: Vec<&'a str>,
    after: Vec<&'a str>,
    lead: Vec<&'a str>,
    follows_colon: bool,
}

impl Stance {
    pub(crate) fn of(mention: &Mention) -> Self {
        let texts = [&*mention.before, &mention.after, &mention.lead].map(plain);
        let [before, after, lead] = texts.each_ref().map(|text| tokens(text));
        let around = Surroundings { before, after, lead, follows_colon: texts[0].contains(':') };
        if around.is_denied()
            || around.is_past()
            || around.is_new_name()
            || around.is_imported()
            || has(around.last(1), GIT_NAMES)
        {
            Self::Disowned
        } else if around.is_to_be_made() || around.is_passed_over() {
            Self::Unmade
        } else if around.is_proposal() || mention.after.ends_with('?') {
            Self::Tentative
        } else if around.is_illustration() {
            Self::Hedged
        } else if around.is_done() {
            Self::Done
        } else if has(around.last(1), KINDS) || has(around.next(1), KINDS) {
            Self::Asserted
        } else {
            Self::Plain
        }
    }
}

impl Surroundings<'_> {
    fn is_denied(&self) -> bool {
        let is_unfound = |pair: &[&str]| {
            (pair[0].ends_with("n't") || is_among(pair[0], "not cannot")) && has(pair, UNFOUND)
        };
        let sequel = format!(" {}", self.next(6).join(" "));
        let is_verb_denied =
            matches!(self.last(3), [verb, "not", _] if is_among(verb, AUXILIARIES));
        has(self.last(2), DENYING) && !is_verb_denied
            || has(self.last(3), "no")
            || self.last(8).windows(2).any(is_unfound)
            || DISOWNING_AFTER.iter().any(|cue| sequel.contains(cue))
    }

    fn is_passed_over(&self) -> bool {
        self.last(3).windows(2).any(|pair| PASSING_OVER.iter().any(|cue| cue == pair))
    }

    fn is_new_name(&self) -> bool {
        has(&self.before, RESHAPING) && has(self.last(3), "to into as")
            || self.last(4).windows(2).any(|pair| OFFERING.iter().any(|cue| cue == pair))
    }

    fn is_past(&self) -> bool {
        // In "renamed `a` to `b`", only `a` is gone.
        let is_successor = has(self.last(1), "to with") && self.before.contains(&"`");
        // "These are removed: `a`" does list what is gone.
        let is_habit =
            |at: usize| at > 0 && is_among(self.before[at - 1], HABITUAL) && !self.follows_colon;
        let mut verbs = self.before.iter().enumerate().filter(|(_, it)| is_among(it, REMOVING));
        verbs.any(|(at, _)| !is_habit(at)) && !is_successor || has(&self.lead, REMOVING)
    }

    fn is_to_be_made(&self) -> bool {
        // "Types implement the `Job` trait" is no plan, though "Add the `Job` trait" is.
        let is_order = self.before.first().is_some_and(|first| is_among(first, CREATING));
        let is_known = has(self.last(1), "the its") && !is_order && !self.is_proposal();
        let is_contract = |pair: &[&str]| is_among(pair[0], CONFORMING) && pair[1] == "implement";
        // To have an instance or an implementation, a type has to be there.
        let is_used =
            has(self.next(1), "instance instances") || self.last(4).windows(2).any(is_contract);
        self.is_object_of(CREATING) && !is_known && !is_used
            || self.is_proposal()
                && (self.before.is_empty() || self.is_object_of("a an new called named it"))
            || has(self.next(2), "would could")
    }

    fn is_imported(&self) -> bool {
        has(self.next(3), "from") && has(self.next(6), OF_OTHERS)
    }

    fn is_illustration(&self) -> bool {
        has(self.last(3), ILLUSTRATING)
            || has(self.last(2), "like such") && has(self.last(6), "a an something")
            || has(self.last(2), NAMING) && !self.is_done()
            || has(self.last(4), OF_OTHERS)
            || has(self.next(5), OF_OTHERS)
            || has(self.next(1), NO_SYMBOLS)
    }

    fn is_proposal(&self) -> bool {
        let announces_steps = has(&self.lead, PROPOSING) || has(&self.lead, "next steps");
        has(&self.before, PROPOSING) || announces_steps && !has(&self.before, DONE)
    }

    fn is_done(&self) -> bool {
        self.is_object_of(DONE)
            || has(&self.lead, DONE) && self.before.is_empty()
            || has(self.next(3), LOCATING)
            || has(self.last(2), LOCATING)
    }

    fn is_object_of(&self, verbs: &str) -> bool {
        self.last(7).rsplit(|word| is_among(word, LINKING)).next().is_some_and(|it| has(it, verbs))
    }

    fn last(&self, count: usize) -> &[&str] {
        &self.before[self.before.len().saturating_sub(count)..]
    }

    fn next(&self, count: usize) -> &[&str] {
        &self.after[..count.min(self.after.len())]
    }
}

/// Returns `text` in lower case, with each span of code reduced to a backtick, so that no name is taken for
/// a cue.
fn plain(text: &str) -> String {
    let outside: Vec<_> = text.split('`').step_by(2).collect();
    outside.join(" ` ").to_lowercase().replace('’', "'")
}

fn tokens(text: &str) -> Vec<&str> {
    let words = text.split_whitespace().map(|it| it.trim_matches(|c| "()[],.:;!?\"".contains(c)));
    words.filter(|word| !word.is_empty()).collect()
}

fn has(tokens: &[&str], cues: &str) -> bool {
    tokens.iter().any(|token| is_among(token, cues))
}
