//! Finds the files that hold a target's name or one of its aliases, and asks what each use means.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;
use runecho_ir::{Family, Kind, Link, Reference, Symbol, Target, Texts};
use rustc_hash::{FxHashMap, FxHashSet};

use super::files::Files;
use super::members::Member;
use super::names::{Meaning, Names};
use super::stand_ins::may_come_from_outside;
use super::usage::{Binding, DEFAULT, EVERYTHING, Mention, Side};

/// Returns the references to each of `targets`, sorted by path and line, with one for each line.
pub(crate) fn references(texts: &Texts<'_>, targets: &[Target]) -> Vec<Vec<Reference>> {
    let mut found = vec![Vec::<Reference>::new(); targets.len()];
    let families: BTreeSet<_> = targets.iter().filter_map(|it| Family::of(&it.path)).collect();
    for family in families {
        let paths: Vec<_> =
            texts.paths.iter().copied().filter(|it| Family::of(it) == Some(family)).collect();
        for (target, reference) in in_family(texts, targets, family, &paths) {
            found[target].push(reference);
        }
    }
    for references in &mut found {
        references.sort_by(|a, b| (&a.path, a.line, a.kind).cmp(&(&b.path, b.line, b.kind)));
        references.dedup_by(|a, b| (&a.path, a.line) == (&b.path, b.line));
    }
    found
}

/// Searches the files of one family of languages.
///
/// The search starts again if it finds an alias, since the mentions of that name were not kept.
fn in_family(
    texts: &Texts<'_>,
    targets: &[Target],
    family: Family,
    paths: &[&str],
) -> Vec<(usize, Reference)> {
    let mut wanted: FxHashSet<_> =
        targets.iter().flat_map(|it| it.name.split('.')).map(str::to_owned).collect();
    loop {
        let aliases = {
            let files = Files::new(texts, targets, &wanted);
            let mut search = Search::new(&files, family, targets);
            let candidates = search.follow_aliases(paths);
            if search.aliases.is_subset(&wanted) {
                return search.run(&candidates);
            }
            search.aliases
        };
        wanted.extend(aliases);
    }
}

struct Search<'f, 'a> {
    files: &'f Files<'a>,
    family: Family,
    targets: &'a [Target],
    /// The targets' numbers, by their own names.
    by_name: FxHashMap<&'a str, Vec<usize>>,
    /// The names under which a target is declared or exported.
    aliases: FxHashSet<String>,
    /// The files that export a target without a name, so that an importer chooses one.
    default_exporters: BTreeSet<&'a str>,
    /// The symbols that have one of the targets' names.
    declared: Vec<&'f Symbol>,
}

impl<'f, 'a> Search<'f, 'a> {
    fn new(files: &'f Files<'a>, family: Family, targets: &'a [Target]) -> Self {
        let mut search = Self {
            files,
            family,
            targets,
            by_name: FxHashMap::default(),
            aliases: FxHashSet::default(),
            default_exporters: BTreeSet::new(),
            declared: Vec::new(),
        };
        for (number, target) in
            targets.iter().enumerate().filter(|it| Family::of(&it.1.path) == Some(family))
        {
            search.by_name.entry(target.own_name()).or_default().push(number);
            search.add_alias(&target.path, target.own_name());
        }
        search
    }

    /// Gives those of `paths` that may refer to a target.
    fn follow_aliases(&mut self, paths: &[&'a str]) -> Vec<&'a str> {
        loop {
            let candidates = self.candidates(paths);
            let exports = |&path: &&'a str| {
                let bindings = self.imports(path).into_iter().map(|(binding, _)| binding);
                let exported = bindings.filter(|it| it.seen_from != Side::Inside && it.name != "_");
                exported.map(|it| (path, it.name.clone())).collect::<Vec<_>>()
            };
            let exported: Vec<_> = candidates.par_iter().flat_map(exports).collect();
            if exported.iter().filter(|(path, name)| self.add_alias(path, name)).count() == 0 {
                return candidates;
            }
        }
    }

    fn run(mut self, candidates: &[&'a str]) -> Vec<(usize, Reference)> {
        let symbols = candidates.iter().flat_map(|path| &self.files.usage(path).symbols);
        self.declared = symbols.filter(|it| self.by_name.contains_key(&*it.name)).collect();
        candidates.par_iter().flat_map(|path| self.in_file(path)).collect()
    }

    /// Records a name under which a target is exported, and returns whether it is new.
    fn add_alias(&mut self, path: &'a str, name: &str) -> bool {
        if name == DEFAULT && self.family == Family::Ecmascript {
            self.default_exporters.insert(path)
        } else {
            self.aliases.insert(name.to_owned())
        }
    }

    fn candidates(&self, paths: &[&'a str]) -> Vec<&'a str> {
        // Who imports a file writes its name or its folder's, or is in that folder or below.
        let steps = self.default_exporters.iter().flat_map(|path| {
            let mut steps = path.rsplit('/');
            let stem = steps.next().and_then(|name| name.split('.').next());
            if stem == Some("index") { vec![stem, steps.next()] } else { vec![stem] }
        });
        let spellings = self.aliases.iter().map(String::as_str).chain(steps.flatten());
        let wanted: FxHashSet<_> = spellings.filter_map(|it| words(it.as_bytes()).last()).collect();
        let is_below_exporter = |path: &str| {
            let mut indexes = self
                .default_exporters
                .iter()
                .map(Path::new)
                .filter(|it| it.file_stem().is_some_and(|it| it == "index"));
            indexes.any(|index| {
                index.parent().is_some_and(|folder| Path::new(path).starts_with(folder))
            })
        };
        let is_candidate = |path: &&str| {
            is_below_exporter(path)
                || words(&self.files.text(path)).any(|word| wanted.contains(word))
        };
        paths.par_iter().copied().filter(is_candidate).collect()
    }

    /// The file's bindings that mean a target, each with the target's number.
    fn imports(&self, path: &'a str) -> Vec<(&'f Binding, usize)> {
        let may_be_target = |binding: &&Binding| match binding.path.last() {
            _ if binding.name == EVERYTHING => false,
            Some(name) if self.aliases.contains(name) => true,
            name => {
                let may_be_default =
                    !self.default_exporters.is_empty() && name.is_none_or(|it| it == DEFAULT);
                let module = if may_be_default { binding.module.as_deref() } else { None };
                module.is_some_and(|it| {
                    self.files.module(path, it).iter().any(|it| self.default_exporters.contains(it))
                })
            }
        };
        let bindings = self.files.usage(path).bindings.iter().filter(may_be_target);
        let targets = |binding: &'f Binding| {
            let meanings = Names::new(self.files, self.family).bound(path, binding);
            self.targets_among(&meanings).into_iter().map(move |target| (binding, target))
        };
        bindings.flat_map(targets).collect()
    }

    fn in_file(&self, path: &'a str) -> Vec<(usize, Reference)> {
        let (usage, imports) = (self.files.usage(path), self.imports(path));
        let is_wanted = |name: &String| {
            self.aliases.contains(name) || imports.iter().any(|it| it.0.name == *name)
        };
        // `export default f` in the file that declares `f` is part of the declaration.
        let imported = imports.iter().filter(|(_, target)| self.targets[*target].path != path);
        let mut links: Vec<_> =
            imported.map(|(binding, target)| (*target, binding.line, Link::Import)).collect();
        let mut answers = BTreeMap::new();
        for mention in usage.mentions.iter().filter(|it| it.path.last().is_some_and(is_wanted)) {
            let question =
                (usage.enclosing(mention.line).map(|it| it.line), &mention.path, mention.is_call);
            let answer = answers.entry(question).or_insert_with(|| self.links(path, mention));
            links.extend(answer.iter().map(|&(target, link)| (target, mention.line, link)));
        }
        let reference = |(number, line, kind): (usize, _, _)| {
            let (enclosing, target) = (usage.enclosing(line), &self.targets[number]);
            let is_itself = target.path == path
                && usage.symbols.iter().any(|it| {
                    (it.line..=it.end_line).contains(&line) && it.full_name() == target.name
                });
            let within = enclosing.map(Symbol::short_name);
            (!is_itself).then(|| (number, Reference { path: path.to_owned(), line, within, kind }))
        };
        links.into_iter().filter_map(reference).collect()
    }

    fn links(&self, path: &'a str, mention: &Mention) -> Vec<(usize, Link)> {
        let meanings =
            Names::new(self.files, self.family).written(path, mention.line, &mention.path);
        let certain = |number| {
            let is_doubtful = self.may_be_replaced(number, path, mention);
            (number, if is_doubtful { Link::Possible } else { Link::Use })
        };
        let mut links: Vec<_> = self.targets_among(&meanings).into_iter().map(certain).collect();
        if !meanings.iter().any(|it| matches!(it, Meaning::Symbol { .. })) {
            let namesakes = mention.path.last().and_then(|name| self.by_name.get(&**name));
            links.extend(namesakes.into_iter().flatten().filter_map(|&number| {
                let link = self.member(number)?.link(path, mention)?;
                Some(if link == Link::Use { certain(number) } else { (number, link) })
            }));
        }
        // In Java, only a call means a method.
        links.retain(|&(number, _)| {
            let Target { path, name } = &self.targets[number];
            let is_method = self.files.symbol(path, name).map(|it| it.kind == Kind::Method);
            let is_constant = !self.targets[number].own_name().starts_with(char::is_lowercase);
            self.family != Family::Java || is_method.unwrap_or(!is_constant) == mention.is_call
        });
        links
    }

    /// Whether a target is gone, and `mention` could be right all the same.
    fn may_be_replaced(&self, number: usize, path: &'a str, mention: &Mention) -> bool {
        let target = &self.targets[number];
        let is_from_outside = || matches!(&mention.path[..], [name] if may_come_from_outside(self.files, self.family, path, name));
        // A Rust type's `impl` blocks can be in any file.
        let has_moved = self.family == Family::Rust
            && self.declared.iter().any(|it| it.full_name() == target.name);
        self.files.symbol(&target.path, &target.name).is_none()
            && self.member(number).map_or_else(is_from_outside, |it| has_moved || it.has_stand_in())
    }

    fn member(&self, number: usize) -> Option<Member<'f, 'a>> {
        let target = &self.targets[number];
        target.parent()?;
        let name = target.own_name();
        let is_compound =
            name.trim_matches('_').chars().skip(1).any(|c| c == '_' || c.is_uppercase());
        let own = usize::from(self.files.symbol(&target.path, &target.name).is_some());
        let is_distinctive =
            is_compound && self.declared.iter().filter(|it| it.name == name).count() <= own;
        Some(Member { files: self.files, family: self.family, target, is_distinctive })
    }

    fn targets_among(&self, meanings: &[Meaning<'_>]) -> Vec<usize> {
        let numbers = |meaning: &Meaning<'_>| {
            let Meaning::Symbol { path, name } = meaning else { return None };
            let namesakes = self.by_name.get(name.rsplit('.').next()?)?.iter().copied();
            let is_it = |&number: &usize| {
                self.targets[number].path == *path && self.targets[number].name == *name
            };
            Some(namesakes.filter(is_it).collect::<Vec<_>>())
        };
        meanings.iter().filter_map(numbers).flatten().collect()
    }
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let ends_word =
        |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"_$".contains(byte);
    text.split(ends_word).filter(|word| !word.is_empty())
}
