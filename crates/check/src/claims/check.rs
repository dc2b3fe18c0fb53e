//! Judges each reference of a text against the project.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use runecho_exec::{Deadline, git};
use runecho_privacy::identifier::words;
use runecho_privacy::{excerpt, redact};
use runecho_workspace::text::is_among;
use serde::Serialize;

use crate::claims::Symbols;
use crate::claims::nearest::{Likeness, Spelling};
use crate::claims::project_files::ProjectFiles;
use crate::claims::prose::{Mention, Prose, Setting};
use crate::claims::reference::Reference;
use crate::claims::spelling::identifiers;
use crate::claims::stance::Stance;

const WELL_KNOWN: &str = include_str!("../../data/well-known.txt");
const PLACEHOLDERS: &str = "my your foo bar baz qux example xxx xyz some";
/// Rust imports these, but they lead into the project.
const OWN_ROOTS: &str = "self super crate";
const MAX_CONTEXT_BYTES: usize = 200;

#[derive(Debug)]
pub struct Checker {
    symbols: Symbols,
    spellings: Vec<Spelling>,
    files: ProjectFiles,
    /// The names of the project's source folders and files, without extensions.
    modules: HashSet<String>,
    well_known: HashSet<&'static str>,
}

#[derive(Debug, Serialize)]
pub struct Report {
    /// How many different references were considered.
    pub checked: usize,
    pub mismatches: Vec<Mismatch>,
    /// What the text proposed or denied, as it was written.
    #[serde(skip)]
    pub(crate) disowned: Vec<String>,
}

/// What came before a text, and lets it speak of names that are not there.
#[derive(Debug, Default)]
pub struct Background {
    /// Names and paths that were there a moment ago, besides those that git knows of.
    pub(crate) removed: Vec<String>,
    pub(crate) disowned: Vec<String>,
    /// Whether a name is wrong as soon as the work tree lacks it, though the last commit has it.
    pub(crate) ignores_git: bool,
}

impl Background {
    /// Returns the background of a text that outlasts the next commit. Only the names in `excused` may be
    /// absent.
    pub fn of_docs(excused: &str) -> Self {
        Self { removed: vec![excused.to_owned()], disowned: Vec::new(), ignores_git: true }
    }
}

#[derive(Debug, Serialize)]
pub struct Mismatch {
    /// The path, or the part of a name that does not exist.
    #[serde(rename = "ref")]
    pub name: String,
    /// The sentence in which the name stands.
    pub context: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nearest: Option<String>,
    /// Whether the name is said to be done, or is plainly used and all but the same as a real one.
    #[serde(skip)]
    pub(crate) is_nearly_certain: bool,
}

/// A claim that stands or falls with whether `word` is anywhere in the code.
struct Suspect<'a> {
    mention: &'a Mention,
    stance: Stance,
    name: &'a str,
    word: &'a str,
    nearest: Option<String>,
    likeness: Option<Likeness>,
}

impl Checker {
    pub fn new(root: &Path, symbols: Symbols) -> Self {
        let files = ProjectFiles::list(root);
        let parts = symbols.paths.iter().flat_map(|path| path.split('/'));
        // A package imports itself by its name, which is mostly its root's too.
        let parts = parts.chain(root.file_name().and_then(|name| name.to_str()));
        let modules = parts.filter_map(|part| identifiers(part).next()).map(str::to_owned);
        let listed = WELL_KNOWN.lines().filter(|line| !line.starts_with('#'));
        Self {
            spellings: symbols
                .declared
                .iter()
                .map(|(name, path)| Spelling::of(name).found_in(path))
                .collect(),
            modules: modules.collect(),
            well_known: listed.flat_map(str::split_ascii_whitespace).collect(),
            symbols,
            files,
        }
    }

    pub fn check(&self, text: &str, background: &Background) -> Result<Report> {
        let prose = Prose::read(&redact(text));
        let stances: Vec<_> = prose.mentions.iter().map(Stance::of).collect();
        let mentions = || prose.mentions.iter().zip(stances.iter().copied());
        let suspect = |(mention, stance)| self.suspects(mention, stance);
        let mut suspects: Vec<_> = mentions().flat_map(suspect).collect();

        // What was once proposed or denied may be spoken of plainly, but not as done.
        let is_suspect = |mention| suspects.iter().any(|it| std::ptr::eq(it.mention, mention));
        let disowned =
            mentions().filter(|&(it, stance)| stance <= Stance::Unmade && !is_suspect(it));
        let disowned: Vec<_> = disowned.map(|(mention, _)| mention.written.clone()).collect();
        let ever_disowned = [&*background.disowned, &disowned].concat().join("\n");
        let removed = background.removed.join("\n");
        let mut seen = HashSet::new();
        suspects.retain(|it| {
            let stem = identifiers(it.word).next().unwrap_or_default();
            let is_excused = prose.shown.contains(stem)
                || has_word(&removed, it.word)
                || it.stance < Stance::Done && has_word(&ever_disowned, it.word);
            !is_excused && seen.insert(it.name)
        });

        let doubted: Vec<_> = suspects.iter().map(|it| it.word).collect();
        let present = self.files.containing(&doubted)?;
        suspects.retain(|it| !present.contains(it.word));
        if !suspects.is_empty() && !background.ignores_git {
            let gone = git::removed_lines(&self.files.root, Deadline::NEVER).unwrap_or_default();
            suspects.retain(|it| !has_word(&gone, it.word));
        }
        let mismatch = |it: Suspect<'_>| Mismatch {
            name: it.name.to_owned(),
            context: excerpt(&it.mention.sentence(), MAX_CONTEXT_BYTES),
            is_nearly_certain: it.stance == Stance::Done
                || it.stance >= Stance::Plain && it.likeness >= Some(Likeness::Slip),
            nearest: it.nearest,
        };
        Ok(Report {
            checked: mentions().map(|(it, _)| &it.reference).collect::<HashSet<_>>().len(),
            mismatches: suspects.into_iter().map(mismatch).collect(),
            disowned,
        })
    }

    /// The file that declares `name`.
    pub(crate) fn home_of(&self, name: &str) -> Option<&str> {
        self.symbols.declared.get(name).map(String::as_str)
    }

    fn suspects<'a>(&self, mention: &'a Mention, stance: Stance) -> Vec<Suspect<'a>> {
        match &mention.reference {
            _ if stance == Stance::Disowned => Vec::new(),
            Reference::File(path) => Vec::from_iter(self.suspect_file(mention, path, stance)),
            Reference::Symbol(parts) if self.is_foreign(parts) => Vec::new(),
            Reference::Symbol(parts) => {
                let suspect = |at| self.suspect_symbol(mention, parts, at, stance);
                (0..parts.len()).filter_map(suspect).collect()
            }
        }
    }

    /// Whether a name such as `os.path.join` starts in the language or a library.
    fn is_foreign(&self, parts: &[String]) -> bool {
        let first = &parts[0];
        let is_own = self.symbols.types.contains(first)
            || self.modules.contains(first)
            || is_among(first, OWN_ROOTS);
        !is_own && (self.well_known.contains(&**first) || self.symbols.imported.contains(first))
    }

    fn suspect_symbol<'a>(
        &self,
        mention: &'a Mention,
        parts: &'a [String],
        at: usize,
        stance: Stance,
    ) -> Option<Suspect<'a>> {
        let name = &parts[at];
        let is_real = self.home_of(name).is_some() || self.symbols.flattened.contains(name);
        if is_real || self.well_known.contains(&**name) || is_placeholder(name) {
            return None;
        }
        let spelling = Spelling::of(name);
        let nearest = spelling.nearest(&self.spellings);
        let likeness = nearest.map(|(likeness, _)| likeness);
        let owner = parts[..at].last();
        let is_code = mention.setting != Setting::Bare
            || owner.is_some()
            || name.contains('_')
            || name.starts_with(char::is_lowercase)
                && spelling.is_compound()
                && !spelling.is_brand();
        let is_argument = mention.setting == Setting::Embedded
            && owner.is_none()
            && name.starts_with(char::is_lowercase);
        let needed = match likeness {
            Some(Likeness::Misspelling) if !spelling.has_only_words_of(&self.spellings) => {
                Stance::Unmade
            }
            Some(Likeness::Misspelling | Likeness::Slip) => Stance::Tentative,
            _ if owner.is_some_and(|owner| self.symbols.types.contains(owner)) => Stance::Hedged,
            // In `http_client.send`, the first may be anyone's variable.
            _ if at + 1 < parts.len() && !name.starts_with(char::is_uppercase) => return None,
            Some(Likeness::Close | Likeness::Variant)
                if self.spellings.iter().any(|real| spelling.is_short_for(real)) =>
            {
                Stance::Asserted
            }
            Some(Likeness::Close) => Stance::Hedged,
            // In `send(raw_body)`, the caller names the argument.
            _ if is_argument && spelling.is_compound() => Stance::Done,
            Some(Likeness::Extension) if is_code => Stance::Hedged,
            Some(Likeness::Variant) if is_code => Stance::Plain,
            // In plain prose, `LevelDB` is likelier to be a product than a symbol.
            Some(Likeness::Variant | Likeness::Extension) => Stance::Asserted,
            _ if is_code && spelling.is_compound() && owner.is_none() => Stance::Asserted,
            _ => return None,
        };
        let nearest = nearest.map(|(_, real)| real.to_owned());
        if stance >= needed {
            Some(Suspect { mention, stance, name, word: name, nearest, likeness })
        } else {
            None
        }
    }

    fn suspect_file<'a>(
        &self,
        mention: &'a Mention,
        written: &'a str,
        stance: Stance,
    ) -> Option<Suspect<'a>> {
        let path = Path::new(written);
        let path = path.strip_prefix(&self.files.root).unwrap_or(path);
        let (name, folder) = (path.to_str()?, path.parent()?);
        let file_name = path.file_name()?.to_str()?;
        if path.is_absolute() || name.contains("..") || self.files.has(name) {
            return None;
        }
        if self.well_known.contains(file_name) || is_placeholder(name) {
            return None;
        }

        let stem_of =
            |path: &Path| Spelling::of(&path.file_stem().unwrap_or_default().to_string_lossy());
        let alike = self.files.paths.iter().map(Path::new);
        let alike: Vec<_> = alike.filter(|real| real.extension() == path.extension()).collect();
        let stems: Vec<_> = alike.iter().map(|real| stem_of(real)).collect();
        let nearest = stem_of(path).nearest(&stems);
        // Its folder is the project's, or at least starts in it.
        let top = path.iter().next().map(Path::new)?;
        let is_placed = self.files.has_folder(folder) || self.files.root.join(top).is_dir();
        let likeness = nearest.map(|(likeness, _)| likeness);
        let needed = match likeness {
            _ if name.contains('/') && is_placed => Stance::Plain,
            _ if name.contains('/') => Stance::Asserted,
            Some(Likeness::Misspelling | Likeness::Slip | Likeness::Close) => Stance::Hedged,
            Some(Likeness::Variant | Likeness::Extension) => Stance::Plain,
            _ => Stance::Asserted,
        };
        let nearest = nearest.and_then(|(_, stem)| {
            let named = alike.iter().zip(&stems).filter(|(_, it)| it.name == stem);
            let distance =
                |real: &&&Path| (real.parent() != Some(folder), !real.starts_with(folder));
            let real = named.map(|(real, _)| real).min_by_key(distance)?;
            Some(real.display().to_string())
        });
        // Code that names a file may write it when it runs.
        let word = if self.files.has(file_name) { name } else { file_name };
        if stance >= needed {
            Some(Suspect { mention, stance, name, word, nearest, likeness })
        } else {
            None
        }
    }
}

fn is_placeholder(name: &str) -> bool {
    // As in `get_X`, `field_1` and `test_`.
    let ends_in_a_blank =
        name.rsplit_once('_').is_some_and(|(first, last)| last.len() <= 1 && !first.ends_with('_'));
    ends_in_a_blank || words(name).iter().any(|word| is_among(word, PLACEHOLDERS))
}

fn has_word(text: &str, word: &str) -> bool {
    let is_letter = crate::claims::spelling::is_name_char;
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(is_letter) && !text[at + word.len()..].starts_with(is_letter)
    })
}
