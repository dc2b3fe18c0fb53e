//! Alters the real names in a page. It finds them by the index, and not as the checker does.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::Result;
use fastrand::Rng;
use pulldown_cmark::{Event, Tag, TagEnd};
use regex_lite::Regex;
use runecho_privacy::identifier::words;
use runecho_workspace::markdown;

use crate::docs::Package;

const SEED: u64 = 1;
const PREFIXES: [&str; 8] = ["get", "set", "create", "do", "is", "base", "default", "try"];
const SUFFIXES: [&str; 8] = ["all", "async", "data", "handler", "info", "manager", "value", "impl"];

#[derive(Debug, Clone, Copy)]
pub(crate) enum Kind {
    Typo,
    Plural,
    CaseConvention,
    WordAdded,
    WordDropped,
    WordExchanged,
    WordsReordered,
}

const KINDS: [Kind; 7] = [
    Kind::Typo,
    Kind::Plural,
    Kind::CaseConvention,
    Kind::WordAdded,
    Kind::WordDropped,
    Kind::WordExchanged,
    Kind::WordsReordered,
];

pub(crate) struct Alteration {
    pub(crate) real: String,
    pub(crate) wrong: String,
    pub(crate) kind: Kind,
    pub(crate) place: &'static str,
    pub(crate) context: String,
}

pub(crate) struct Alterer<'a> {
    package: &'a Package,
    declared: BTreeSet<String>,
    /// The words that the package's names are made of.
    vocabulary: Vec<String>,
    token: Regex,
    random: Rng,
}

impl<'a> Alterer<'a> {
    pub(crate) fn new(package: &'a Package, declared: BTreeSet<String>) -> Result<Self> {
        let vocabulary = declared.iter().flat_map(|name| words(name));
        Ok(Self {
            package,
            vocabulary: vocabulary.filter(|word| word.len() > 2).collect(),
            declared,
            token: Regex::new(r"([A-Za-z_]\w{2,})(\.(?:py|js|ts|go|rs|java)\b)?")?,
            random: Rng::with_seed(SEED),
        })
    }

    /// Alters one mention, chosen at random, of each real name.
    pub(crate) fn alter(&mut self, page: &str) -> (String, Vec<Alteration>) {
        let mut chosen = Vec::new();
        for (real, mentions) in self.mentions(page) {
            let (range, place) = mentions[self.random.usize(..mentions.len())].clone();
            let Some((kind, wrong)) = (0..50).find_map(|_| self.misname(real, page)) else {
                continue;
            };
            let around = page.floor_char_boundary(range.start.saturating_sub(60))
                ..page.floor_char_boundary(range.end + 40);
            let context = page[around].replace('\n', " ");
            chosen.push((range, Alteration { real: real.to_owned(), wrong, kind, place, context }));
        }
        chosen.sort_by_key(|(range, _)| range.start);
        let mut altered = page.to_owned();
        for (range, alteration) in chosen.iter().rev() {
            altered.replace_range(range.clone(), &alteration.wrong);
        }
        (altered, chosen.into_iter().map(|(_, alteration)| alteration).collect())
    }

    /// Source files, names of several words, and a name of one word where it ends a path or call in
    /// backticks. Elsewhere that is likelier to be English or a shell word than the symbol.
    fn mentions<'p>(&self, page: &'p str) -> BTreeMap<&'p str, Vec<(Range<usize>, &'static str)>> {
        let mut found = BTreeMap::<_, Vec<_>>::new();
        let mut is_in_code_block = false;
        for (event, range) in markdown::events(page) {
            let is_code = match event {
                Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => {
                    is_in_code_block = matches!(event, Event::Start(_));
                    continue;
                }
                Event::Code(_) => true,
                Event::Text(_) if !is_in_code_block => false,
                _ => continue,
            };
            let text = &page[range.clone()];
            let head = text.split(['(', '<']).next().unwrap_or_default().trim_end_matches('`');
            let is_path = is_code && !head.contains([' ', '-', '/', '=', '"', '\'']);
            for token in self.token.captures_iter(text) {
                let Some(name) = token.get(1) else { continue };
                let is_url =
                    text[..name.start()].rsplit(' ').next().is_some_and(|it| it.contains("://"));
                let is_name = words(name.as_str()).len() > 1 || is_path && name.end() == head.len();
                let place = match token.get(2) {
                    _ if is_url => continue,
                    Some(_) if self.package.file_names.contains(&token[0]) => "file",
                    None if is_name && self.declared.contains(name.as_str()) => {
                        if is_code {
                            "in backticks"
                        } else {
                            "in plain prose"
                        }
                    }
                    _ => continue,
                };
                let at = range.start + name.start()..range.start + name.end();
                found.entry(name.as_str()).or_default().push((at, place));
            }
        }
        found
    }

    /// Absent if the kind drawn does not suit the name, or gives a word that is in use.
    fn misname(&mut self, real: &str, page: &str) -> Option<(Kind, String)> {
        let random = &mut self.random;
        let kind = random.choice(KINDS)?;
        let mut parts = words(real);
        let at = random.choice(0..parts.len())?;
        let has_one_case = !real.contains(char::is_uppercase) || !real.contains(char::is_lowercase);
        let mut is_snake = real.trim_matches('_').contains('_') || has_one_case;
        match kind {
            Kind::Typo => {
                let mut letters: Vec<_> = parts[at].chars().collect();
                let place = random.choice(1..letters.len())?;
                match random.u8(..3) {
                    0 => letters.swap(place - 1, place),
                    1 => _ = letters.remove(place),
                    _ => letters.insert(place, letters[place]),
                }
                parts[at] = letters.into_iter().collect();
            }
            Kind::Plural => {
                let last = parts.last_mut()?;
                *last = last.strip_suffix('s').map_or(format!("{last}s"), str::to_owned);
            }
            Kind::WordAdded if random.bool() => parts.insert(0, random.choice(PREFIXES)?.into()),
            Kind::WordAdded => parts.push(random.choice(SUFFIXES)?.into()),
            _ if parts.len() < 2 => return None,
            Kind::CaseConvention => is_snake = !is_snake,
            Kind::WordDropped => _ = parts.remove(at),
            Kind::WordExchanged => parts[at].clone_from(random.choice(&self.vocabulary)?),
            Kind::WordsReordered => parts.rotate_left(1),
        }
        let wrong = spell_like(real, &parts, is_snake);
        let is_new = !self.package.words.contains(&wrong) && !page.contains(&wrong);
        if is_new { Some((kind, wrong)) } else { None }
    }
}

fn spell_like(real: &str, parts: &[String], is_snake: bool) -> String {
    let core = real.trim_matches('_');
    let capitalised = |(at, word): (usize, &String)| {
        let mut word = word.clone();
        if let Some(first) = word.get_mut(..1)
            && (at > 0 || core.starts_with(char::is_uppercase))
        {
            first.make_ascii_uppercase();
        }
        word
    };
    let spelt = match (is_snake, core.contains(char::is_lowercase)) {
        (true, true) => parts.join("_"),
        (true, false) => parts.join("_").to_uppercase(),
        (false, _) => parts.iter().enumerate().map(capitalised).collect(),
    };
    real.replacen(core, &spelt, 1)
}
