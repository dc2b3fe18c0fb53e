//! Finds the real name that a wrong one was most likely meant to be.

use std::collections::BTreeSet;

use runecho_ir::Role;
use runecho_privacy::identifier::words;

/// How alike two names are, from the least to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Likeness {
    /// The names share a word.
    Remote,
    /// One word is left out or exchanged, and only one stays.
    Variant,
    /// A word is added to a name of one.
    Extension,
    /// One word is added, left out or exchanged, and several stay.
    Close,
    /// One letter is wrong, or only the case, the underscores or the order of the words.
    Slip,
    /// A letter is doubled, dropped or swapped with the next, which nobody does on purpose.
    Misspelling,
}

#[derive(Debug)]
pub(crate) struct Spelling {
    pub(crate) name: String,
    words: Vec<String>,
    letters: String,
    case: Case,
    /// Tests and examples use every word, so one in common means nothing.
    is_aside: bool,
}

/// The case in which a name is written. In most languages this tells functions, types and constants apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Case {
    Lower,
    Capitalised,
    Upper,
}

impl Spelling {
    pub(crate) fn of(name: &str) -> Self {
        let words = words(name);
        let case = match name.chars().find(|c| c.is_alphabetic()) {
            _ if !name.contains(char::is_lowercase) => Case::Upper,
            Some(first) if first.is_uppercase() => Case::Capitalised,
            _ => Case::Lower,
        };
        Self { name: name.to_owned(), letters: words.concat(), words, case, is_aside: false }
    }

    pub(crate) fn found_in(self, path: &str) -> Self {
        Self { is_aside: Role::of(path) != Role::Product, ..self }
    }

    pub(crate) fn is_compound(&self) -> bool {
        self.words.len() > 1
    }

    /// Returns whether the name is spelt like a brand, as `gRPC` and `iPhone` are.
    pub(crate) fn is_brand(&self) -> bool {
        !self.name.contains('_') && self.words.first().is_some_and(|first| first.len() == 1)
    }

    /// Prose cuts the ends off long types and constants, and names a family by its `_suffix`.
    pub(crate) fn is_short_for(&self, real: &Self) -> bool {
        let is_end = real.words.ends_with(&self.words);
        let is_cut = match self.case {
            Case::Lower => is_end && self.name.starts_with('_') && !real.name.starts_with('_'),
            _ => is_end || real.words.starts_with(&self.words),
        };
        is_cut && self.case == real.case
    }

    pub(crate) fn has_only_words_of(&self, real: &[Self]) -> bool {
        self.words.iter().all(|word| real.iter().any(|it| it.words.contains(word)))
    }

    pub(crate) fn nearest<'a>(
        &self,
        real: impl IntoIterator<Item = &'a Self>,
    ) -> Option<(Likeness, &'a str)> {
        let scored = real.into_iter().filter_map(|it| {
            let likeness = self.likeness(it)?;
            Some((likeness, self.shared_words(it), strsim::jaro(&self.name, &it.name), &*it.name))
        });
        let best = scored.max_by(|a, b| (a.0, a.1).cmp(&(b.0, b.1)).then(a.2.total_cmp(&b.2)));
        best.map(|(likeness, _, _, name)| (likeness, name))
    }

    fn likeness(&self, real: &Self) -> Option<Likeness> {
        let shared = self.shared_words(real);
        let longest = self.words.len().max(real.words.len());
        let lengths = [self.letters.len(), real.letters.len()];
        // Among very short words any two are a letter apart, so there only a swap counts.
        let is_swap = || self.letters.chars().all(|letter| real.letters.contains(letter));
        let is_typo = self.case == real.case
            && self.name.starts_with('_') == real.name.starts_with('_')
            && lengths[0].abs_diff(lengths[1]) <= 1
            && (self.name.len().max(real.name.len()) >= 4 || lengths == [3, 3] && is_swap())
            && strsim::osa_distance(&self.letters, &real.letters) <= 1;
        // `DATA` and `data` are more often two things than one.
        if longest == 1 && self.case != real.case {
            if shared == 1 { Some(Likeness::Remote) } else { None }
        } else if is_typo && self.is_misspelling_of(real) {
            Some(Likeness::Misspelling)
        } else if is_typo || shared == longest || self.letters == real.letters {
            Some(Likeness::Slip)
        } else if shared == 0 {
            None
        } else if shared + 1 < longest || self.case != real.case {
            Some(Likeness::Remote)
        } else if shared > 1 {
            Some(Likeness::Close)
        } else if !real.is_compound() {
            Some(if real.is_aside { Likeness::Variant } else { Likeness::Extension })
        } else {
            Some(if real.is_aside { Likeness::Remote } else { Likeness::Variant })
        }
    }

    /// Returns whether this name, which is a letter apart from `real`, misspells it. Plurals, numbers,
    /// `set` for `get` and `aread` for `read` are meant.
    fn is_misspelling_of(&self, real: &Self) -> bool {
        let mut pairs = self.words.iter().zip(&real.words);
        let Some((wrong, right)) = pairs.find(|(wrong, right)| wrong != right) else {
            return false;
        };
        let letters = |word: &str| word.chars().collect::<BTreeSet<_>>();
        // A short word less a letter is often another word: `chart` and `cart`.
        let is_dropped = wrong.len() < right.len()
            && right.len() > 5
            && !right.starts_with(wrong)
            && !right.ends_with(wrong);
        self.words.len() == real.words.len()
            && wrong.strip_suffix('s') != Some(right)
            && right.strip_suffix('s') != Some(wrong)
            && (is_dropped || letters(wrong) == letters(right))
    }

    fn shared_words(&self, other: &Self) -> usize {
        let count = |a: &Self, b: &Self| a.words.iter().filter(|it| b.words.contains(it)).count();
        // A word may come twice in one of them.
        count(self, other).min(count(other, self))
    }
}
