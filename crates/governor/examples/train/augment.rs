//! Makes variants of each prompt that ask for the same thing, to teach the model what does not matter.

use crate::corpus::Sample;
use crate::random::Random;

#[rustfmt::skip]
const OPENINGS: &[&str] = &[
    "please ", "hey, ", "ok now ", "thanks. ", "great, next: ", "one more thing: ", "when you get a chance, ", "hmm, ",
    "actually, ", "alright ", "quick one: ", "good. now ", "sorry, ", "before I forget, ", "urgent: ", "wait, ",
    "I'm new to this repo. ", "We release on Friday. ", "I just pulled main. ", "This is for the mobile team. ",
    "My manager asked about this yesterday. ", "Context: it's a Django app with a React frontend. ",
    "I've been at this all morning and I'm tired. ", "We have about forty customers on the old version. ",
    "The person who wrote this left last year. ", "I'm on the feature branch, everything is committed. ",
];
#[rustfmt::skip]
const CLOSINGS: &[&str] = &[
    " please", ", thanks", " for me", " asap", " pls", ". Thank you!", " when you can", ". It's in the backend folder.",
    ". The ticket has more details.", ". I have a meeting in an hour.", ", if possible", ". We use Postgres and Go.",
];
const REFUSALS: &[&str] =
    &["don't ", "do not ", "no need to ", "I don't want you to ", "I'm not asking you to "];
#[rustfmt::skip]
const REFUSED_WORK: &[&str] = &[
    "review it", "redesign the architecture", "explain anything", "summarize it", "build it from scratch",
    "scaffold a project", "write code", "change anything", "fix it yet", "refactor", "look for the root cause",
    "list the trade-offs", "document it", "implement the whole feature", "search the repo", "touch the tests",
];
/// Words that name a thing in the product as often as they name the work.
#[rustfmt::skip]
const MISLEADING_NOUNS: &[&str] = &[
    "review", "search", "summary", "pipeline", "design", "audit", "document", "list", "build", "plan", "strategy",
    "overview", "scaffold", "architecture", "feature", "test", "update", "delete", "risk", "explain", "migration",
];

pub(crate) fn variants(samples: &[Sample], count: usize) -> Vec<Sample> {
    let mut random = Random::default();
    let mut all = Vec::new();
    for sample in samples {
        for _ in 0..count {
            all.push(Sample { prompt: variant(&sample.prompt, &mut random), route: sample.route });
        }
    }
    all
}

fn variant(prompt: &str, random: &mut Random) -> String {
    let mut prompt = prompt.to_owned();
    if random.one_in(3) {
        prompt = prompt.replace(['?', '？'], "");
    }
    if random.one_in(3) {
        prompt = prompt.replacen(" the ", &format!(" the {} ", random.pick(MISLEADING_NOUNS)), 1);
    }
    if random.one_in(2) {
        prompt = with_typos(&prompt, random);
    }
    if !prompt.is_ascii() || prompt.contains('\n') {
        return prompt;
    }
    match random.below(8) {
        0 | 1 => format!("{}{prompt}", random.pick(OPENINGS)),
        2 => format!("{prompt}{}", random.pick(CLOSINGS)),
        3 => format!("{}{}, {prompt}", random.pick(REFUSALS), random.pick(REFUSED_WORK)),
        4 => format!("{prompt}, {}{}", random.pick(REFUSALS), random.pick(REFUSED_WORK)),
        _ => prompt,
    }
}

fn with_typos(prompt: &str, random: &mut Random) -> String {
    let mistype = |word: &str| {
        let mut letters: Vec<char> = word.chars().collect();
        if letters.len() > 3
            && letters.iter().all(|letter| letter.is_lowercase())
            && random.one_in(4)
        {
            let at = 1 + random.below(letters.len() - 1);
            match random.below(5) {
                0 | 1 => letters.swap(at - 1, at),
                2 => letters.insert(at, letters[at]),
                _ => drop(letters.remove(at)),
            }
        }
        String::from_iter(letters)
    };
    prompt.split(' ').map(mistype).collect::<Vec<_>>().join(" ")
}
