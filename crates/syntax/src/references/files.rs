//! The files of one search, each parsed when it is first needed.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use runecho_exec::Deadline;
use runecho_ir::{Family, Imports, Symbol, Target, Texts};
use rustc_hash::FxHashSet;

use super::usage::{self, Mention, Usage};

/// The time that parsing one file may take. Only input that defeats the parser takes this long, and it then
/// refers to nothing.
const PARSE_TIME: Duration = Duration::from_secs(30);

pub(super) struct Files<'a> {
    texts: &'a Texts<'a>,
    parsed: BTreeMap<&'a str, OnceLock<Usage>>,
    present: Imports<'a>,
    /// The imports as they resolve with the targets' files that are gone, if any are.
    with_removed: Option<Imports<'a>>,
    targets: FxHashSet<(&'a str, &'a str)>,
    /// The names whose mentions are kept.
    wanted: &'a FxHashSet<String>,
}

impl<'a> Files<'a> {
    pub(super) fn new(
        texts: &'a Texts<'a>,
        targets: &'a [Target],
        wanted: &'a FxHashSet<String>,
    ) -> Self {
        let read = |path: &str| String::from_utf8((texts.read)(path)?).ok();
        let all = texts.paths.iter().copied().chain(targets.iter().map(|it| &*it.path));
        let parsed: BTreeMap<_, _> = all.map(|path| (path, OnceLock::new())).collect();
        let has_removed = parsed.len() > texts.paths.len();
        Self {
            texts,
            present: Imports::new(texts.root, texts.paths.iter().copied(), read),
            with_removed: has_removed
                .then(|| Imports::new(texts.root, parsed.keys().copied(), read)),
            parsed,
            wanted,
            targets: targets.iter().map(|it| (&*it.path, &*it.name)).collect(),
        }
    }

    pub(super) fn text(&self, path: &str) -> Vec<u8> {
        (self.texts.read)(path).unwrap_or_default()
    }

    pub(super) fn usage(&self, path: &str) -> &Usage {
        static NOTHING: LazyLock<Usage> = LazyLock::new(Usage::default);
        let read = || {
            Some(
                usage::read(path, &self.text(path), Deadline::after(PARSE_TIME))?
                    .narrowed(self.wanted),
            )
        };
        self.parsed.get(path).map_or(&NOTHING, |it| it.get_or_init(|| read().unwrap_or_default()))
    }

    /// Returns whether the file may hold one of `words`. Where it does not, parsing would be in vain.
    pub(super) fn may_hold(&self, path: &str, words: &[&str]) -> bool {
        let is_in_text = || {
            let text = self.text(path);
            words.iter().any(|word| memchr::memmem::find(&text, word.as_bytes()).is_some())
        };
        self.parsed.get(path).is_some_and(|it| it.get().is_some()) || is_in_text()
    }

    /// The symbol whose name with all its parents is `name`.
    pub(super) fn symbol(&self, path: &str, name: &str) -> Option<&Symbol> {
        let (parent, name) = name.rsplit_once('.').map_or((None, name), |it| (Some(it.0), it.1));
        self.usage(path).symbols.iter().find(|it| it.name == name && it.parent.as_deref() == parent)
    }

    pub(super) fn is_target(&self, path: &str, name: &str) -> bool {
        self.targets.contains(&(path, name))
    }

    /// A file that is gone counts only if no other has taken its place, or as part of a package.
    pub(super) fn module(&self, from: &str, name: &str) -> Vec<&'a str> {
        let present = self.present.module(from, name);
        let is_package = Family::of(from) == Some(Family::Go) || name.ends_with('*');
        let with_removed =
            if is_package || present.is_empty() { self.with_removed.as_ref() } else { None };
        with_removed.map_or(present, |imports| imports.module(from, name))
    }

    /// The files that see the names of the one at `path` without an import.
    pub(super) fn package_of(&self, path: &str) -> Vec<&'a str> {
        let imports = self.with_removed.as_ref().unwrap_or(&self.present);
        imports.neighbours(path, &self.usage(path).package)
    }
}

impl Usage {
    /// All the mentions of a large project would take gigabytes.
    fn narrowed(mut self, wanted: &FxHashSet<String>) -> Self {
        let renamed = self.bindings.iter().filter(|it| it.path.last() != Some(&it.name));
        let renamed: FxHashSet<_> = renamed.map(|it| &it.name).collect();
        self.mentions.retain(|Mention { path, line, .. }| {
            self.inheriting_lines.contains(line)
                || path.last().is_some_and(|name| wanted.contains(name) || renamed.contains(name))
        });
        self.mentions.shrink_to_fit();
        self
    }

    /// The innermost symbol on this line.
    pub(super) fn enclosing(&self, line: usize) -> Option<&Symbol> {
        self.symbols.iter().rfind(|it| (it.line..=it.end_line).contains(&line))
    }
}
