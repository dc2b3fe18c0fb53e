//! Finds the plan that a prompt points at, as in "do step 3 of the caching plan".

use std::path::{Path, PathBuf};

use runecho_privacy::identifier::words;
use runecho_workspace::file;
use runecho_workspace::text::is_among;

use super::{Clues, query, references};
use crate::content::stem_and_extension;
use crate::{Codebase, Content, SourceFile};

/// What people call a document that says what is to be done.
const PLAN_WORDS: &str = "backlog checklist design designs plan plans prd proposal proposals \
    review reviews rfc rfcs roadmap spec specs task tasks todo";

/// What people ask to have done with one.
const CARRYING_OUT: &str = "execute follow implement";

/// The start of a prompt that says what is wanted. Further down, "plan" may be anything.
const REQUEST_BYTES: usize = 400;

pub(super) struct Plan {
    pub(super) text: String,
    /// The plan's path, if the prompt only describes it.
    pub(super) inferred_path: Option<String>,
}

pub(super) fn is_spoken_of(prompt: &str) -> bool {
    request_words(prompt).iter().any(|it| is_among(it, PLAN_WORDS) || is_among(it, CARRYING_OUT))
}

fn request_words(prompt: &str) -> Vec<String> {
    words(&prompt[..prompt.floor_char_boundary(REQUEST_BYTES)])
}

/// Returns the plan. One that is given by its path may be ignored by git, or in `home`.
pub(super) fn read(clues: &Clues, code: &Codebase, home: Option<&Path>) -> Option<Plan> {
    if !is_spoken_of(&clues.prompt) {
        return None;
    }
    let is_prose = |path: &str| Content::of(path) == Content::Prose;
    let documents: Vec<_> = code.text_files().filter(|file| is_prose(&file.path)).collect();
    let on_disk = |path: &str| match path.strip_prefix("~/") {
        Some(below_home) => Some(home?.join(below_home)),
        None => Some(code.project.root().join(path)),
    };
    let written = clues.mentions.iter().map(|it| it.path.as_str()).filter(|path| is_prose(path));
    let mut locations: Vec<PathBuf> = written.filter_map(on_disk).collect();
    let meant = references::resolve(&clues.mentions, &documents).into_keys();
    locations.extend(meant.map(|place| documents[place].location.clone()));
    let text_at =
        |location: &PathBuf| Some(query::start_of(&file::read_text(location).ok()??).to_owned());
    if let Some(text) = locations.iter().find_map(text_at) {
        return Some(Plan { text, inferred_path: None });
    }
    let file = described(clues, &request_words(&clues.prompt), &documents)?;
    Some(Plan { text: text_at(&file.location)?, inferred_path: Some(file.path.clone()) })
}

/// Returns the one document of the kind that the prompt speaks of whose name has most of its other words.
fn described<'a>(
    clues: &Clues,
    said: &[String],
    documents: &[&'a SourceFile],
) -> Option<&'a SourceFile> {
    let is_said =
        |word: &str| said.iter().any(|it| it == word || word.strip_suffix('s') == Some(it));
    let mut plans = Vec::new();
    for file in documents {
        if words(&file.path).iter().any(|word| is_among(word, PLAN_WORDS) && is_said(word)) {
            let name = words(stem_and_extension(&file.path).0);
            let telling = name.iter().filter(|word| !is_among(word, PLAN_WORDS));
            let shared = telling.clone().filter(|it| clues.query.term_of(it).is_some()).count();
            if shared > 0 || telling.count() == 0 {
                plans.push((shared, *file));
            }
        }
    }
    let most = plans.iter().map(|(shared, _)| *shared).max()?;
    plans.retain(|(shared, _)| *shared == most);
    if let [(_, plan)] = plans[..] { Some(plan) } else { None }
}
