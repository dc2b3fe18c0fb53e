//! Follows a path such as `cart.Cart.total` from where it is written to what it means.

use runecho_ir::{Family, Kind, Symbol, Visibility};
use rustc_hash::FxHashMap;

use super::files::Files;
use super::usage::{Binding, CALL, DEFAULT, EVERYTHING, INSTANCE, OWN_TYPE, Side, UNKNOWN};

/// The longest chain of re-exports that is followed. It is far longer than a real one, and far short of the
/// stack's end.
const MAX_DEPTH: usize = 64;

const ASSIGNED_EXPORTS: [&str; 2] = ["module.exports", "export ="];

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Meaning<'a> {
    /// A module, as the file `from` would import it. It may be a dependency's.
    Module { from: &'a str, name: String },
    /// A symbol, whose name has all of its parents.
    Symbol { path: &'a str, name: String },
    /// A value whose type is not known.
    Value,
}

/// A name can mean several things at once: in Rust, a module and a function.
type Meanings<'a> = Vec<Meaning<'a>>;

pub(super) struct Names<'f, 'a> {
    files: &'f Files<'a>,
    family: Family,
    /// The meanings of the names that have been looked up. While a name is being looked up, it has what its
    /// file itself declares, which ends circles.
    known: FxHashMap<(&'a str, String, Side), Meanings<'a>>,
    depth: usize,
}

impl<'f, 'a> Names<'f, 'a> {
    pub(super) fn new(files: &'f Files<'a>, family: Family) -> Self {
        Self { files, family, known: FxHashMap::default(), depth: 0 }
    }

    /// What `steps` mean on this line of the file at `path`.
    pub(super) fn written(&mut self, path: &'a str, line: usize, steps: &[String]) -> Meanings<'a> {
        let Some((first, rest)) = steps.split_first() else { return Vec::new() };
        let enclosing = self.files.usage(path).enclosing(line);
        let start = match (&**first, enclosing) {
            (UNKNOWN, _) | (OWN_TYPE, None) => vec![Meaning::Value],
            (OWN_TYPE, Some(symbol)) => {
                let is_own = symbol.kind.is_type()
                    && (self.family != Family::Rust || symbol.parent.is_none());
                let name = if is_own { Some(symbol.full_name()) } else { symbol.parent.clone() };
                name.map_or(vec![Meaning::Value], |name| self.type_named(path, &name))
            }
            _ => match enclosing.and_then(|symbol| self.nested(path, symbol, first)) {
                Some(meaning) => vec![meaning],
                None => self.in_file(path, first, Side::Inside),
            },
        };
        // Java can spell out a package anywhere.
        let is_package = start.is_empty() && self.family == Family::Java;
        let start = if is_package {
            vec![Meaning::Module { from: path, name: first.clone() }]
        } else {
            start
        };
        self.follow(start, rest)
    }

    pub(super) fn bound(&mut self, path: &'a str, binding: &Binding) -> Meanings<'a> {
        match (&binding.module, binding.path.split_first()) {
            (Some(name), _) => {
                self.follow(vec![Meaning::Module { from: path, name: name.clone() }], &binding.path)
            }
            (None, Some((first, rest))) => {
                let start = self.in_file(path, first, Side::Inside);
                self.follow(start, rest)
            }
            (None, None) => Vec::new(),
        }
    }

    /// The type that a symbol's parent names. In Go and Rust it may be in another file.
    pub(super) fn type_named(&mut self, path: &'a str, name: &str) -> Meanings<'a> {
        let own_name = name.rsplit('.').next().unwrap_or(name);
        let is_here = self.files.symbol(path, name).is_some();
        let mut found =
            if is_here { Vec::new() } else { self.in_file(path, own_name, Side::Inside) };
        found.retain(|it| matches!(it, Meaning::Symbol { .. }));
        if found.is_empty() { vec![Meaning::Symbol { path, name: name.to_owned() }] } else { found }
    }

    fn follow(&mut self, start: Meanings<'a>, steps: &[String]) -> Meanings<'a> {
        let mut meanings = self.with_defaults(start);
        for step in steps {
            let next = meanings.iter().flat_map(|it| self.member(it, step)).collect();
            meanings = self.with_defaults(next);
            if meanings.is_empty() && step == CALL {
                meanings.push(Meaning::Value);
            }
        }
        meanings
    }

    /// A CommonJS module is also whatever it assigned to `module.exports`.
    fn with_defaults(&mut self, mut meanings: Meanings<'a>) -> Meanings<'a> {
        for meaning in meanings.clone() {
            if let (Family::Ecmascript, Meaning::Module { from, name }) = (self.family, meaning) {
                let mut paths = self.files.module(from, &name);
                paths.retain(|it| {
                    self.files.may_hold(it, &ASSIGNED_EXPORTS) && self.files.usage(it).is_one_value
                });
                meanings.extend(self.in_files(&paths, DEFAULT));
            }
        }
        self.settled(meanings)
    }

    fn member(&mut self, owner: &Meaning<'a>, step: &str) -> Meanings<'a> {
        match owner {
            Meaning::Module { .. } if step == CALL || step == INSTANCE => Vec::new(),
            Meaning::Symbol { .. } if step == INSTANCE => vec![owner.clone()],
            Meaning::Module { from, name } => self.in_module(from, name, step),
            Meaning::Symbol { path, name } if step == CALL => match self.files.symbol(path, name) {
                Some(symbol) if symbol.kind.is_type() => vec![owner.clone()],
                Some(Symbol { name, parent: Some(parent), .. }) if name == "new" => {
                    self.type_named(path, parent)
                }
                _ => vec![Meaning::Value],
            },
            Meaning::Symbol { path, name } => {
                let name = format!("{name}.{step}");
                let mut homes = if self.family == Family::Go {
                    self.files.package_of(path)
                } else {
                    vec![*path]
                };
                homes.retain(|home| {
                    self.files.is_target(home, &name)
                        || self.files.may_hold(home, &[step]) && self.declares(home, &name)
                });
                let found: Vec<_> = homes
                    .into_iter()
                    .map(|path| Meaning::Symbol { path, name: name.clone() })
                    .collect();
                if found.is_empty() { vec![Meaning::Value] } else { found }
            }
            Meaning::Value => vec![Meaning::Value],
        }
    }

    fn in_module(&mut self, from: &'a str, module: &str, name: &str) -> Meanings<'a> {
        let inner = || {
            let dot = if module.ends_with('.') { "" } else { "." };
            format!("{module}{dot}{name}")
        };
        if self.family == Family::Java {
            let found = self.in_files(&self.files.module(from, &inner()), name);
            return if found.is_empty() {
                vec![Meaning::Module { from, name: inner() }]
            } else {
                found
            };
        }
        let mut found = self.in_files(&self.files.module(from, module), name);
        match self.family {
            // `from a.b import b` in `a` hides the module from some importers and not from others.
            Family::Python if found.is_empty() || !self.files.module(from, &inner()).is_empty() => {
                found.push(Meaning::Module { from, name: inner() });
            }
            Family::Ecmascript if found.is_empty() && name == DEFAULT => {
                found.push(Meaning::Module { from, name: module.to_owned() });
            }
            _ => {}
        }
        found
    }

    fn in_files(&mut self, paths: &[&'a str], name: &str) -> Meanings<'a> {
        let files = self.files;
        let words: &[&str] = if self.family == Family::Go {
            &[name]
        } else {
            &[name, EVERYTHING, "exports", "export ="]
        };
        let is_rust = self.family == Family::Rust;
        let likely = paths
            .iter()
            .filter(|it| is_rust || files.is_target(it, name) || files.may_hold(it, words));
        likely.flat_map(|path| self.in_file(path, name, Side::Outside)).collect()
    }

    /// What the top of a file means by `name`, or offers under it.
    fn in_file(&mut self, path: &'a str, name: &str, side: Side) -> Meanings<'a> {
        let key = (path, name.to_owned(), side);
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        let mut found = self.declared(path, name, side);
        if self.depth == MAX_DEPTH {
            return found;
        }
        self.known.insert(key.clone(), found.clone());
        self.depth += 1;
        let usage = self.files.usage(path);
        let bindings =
            usage.bindings.iter().filter(|it| [side, Side::Both].contains(&it.seen_from));
        let mut is_bound = false;
        for binding in bindings.clone() {
            if binding.name == name
                || side == Side::Inside && self.is_package_called(path, binding, name)
            {
                is_bound = true;
                found.extend(self.bound(path, binding));
            }
        }
        if found.is_empty() && !is_bound {
            found = self.in_package(path, name, side);
        }
        if found.is_empty() && !is_bound && (name != DEFAULT || self.family != Family::Ecmascript) {
            for glob in bindings.filter(|it| it.name == EVERYTHING) {
                found.extend(self.through_glob(path, glob, name));
            }
        }
        if found.is_empty() && usage.made_by_macros.contains(name) {
            found.push(Meaning::Value);
        }
        // A removed symbol is meant only if nothing else has its name now.
        if found.is_empty()
            && !is_bound
            && (self.files.is_target(path, name) || self.declares(path, name))
        {
            found.push(Meaning::Symbol { path, name: name.to_owned() });
        }
        self.depth -= 1;
        let found = self.settled(found);
        self.known.insert(key, found.clone());
        found
    }

    fn declared(&self, path: &'a str, name: &str, side: Side) -> Meanings<'a> {
        let is_offered = |it: &&Symbol| {
            side == Side::Inside
                || self.family != Family::Ecmascript
                || it.visibility == Visibility::Public
        };
        let symbol = self.files.symbol(path, name).filter(is_offered);
        let mut found =
            Vec::from_iter(symbol.map(|_| Meaning::Symbol { path, name: name.to_owned() }));
        if self.family == Family::Rust {
            let name = if side == Side::Inside { name.to_owned() } else { format!("self::{name}") };
            let modules = self.files.module(path, &name).into_iter();
            found.extend(modules.map(|from| Meaning::Module { from, name: "self".to_owned() }));
        }
        found
    }

    fn in_package(&mut self, path: &'a str, name: &str, side: Side) -> Meanings<'a> {
        if side == Side::Outside {
            return Vec::new();
        }
        let files = self.files;
        let mut neighbours = files.package_of(path);
        neighbours.retain(|it| *it != path);
        if self.family == Family::Java {
            neighbours.retain(|it| is_file_of_class(it, name) || files.is_target(it, name));
        }
        let mut found = self.in_files(&neighbours, name);
        // Go's external tests share a folder with their package, and not its names.
        found.retain(|it| {
            let Meaning::Symbol { path: home, .. } = it else { return true };
            ["", &files.usage(path).package].contains(&&*files.usage(home).package)
        });
        found
    }

    fn through_glob(&mut self, path: &'a str, glob: &Binding, name: &str) -> Meanings<'a> {
        let owners = self.bound(path, glob);
        let mut found: Vec<_> = owners.iter().flat_map(|owner| self.member(owner, name)).collect();
        found.retain(|it| match it {
            Meaning::Module { from, name } => !self.files.module(from, name).is_empty(),
            Meaning::Symbol { .. } => true,
            Meaning::Value => false,
        });
        found
    }

    /// Whether `binding` is a Go import without an alias, of a package called `name`.
    fn is_package_called(&self, path: &str, binding: &Binding, name: &str) -> bool {
        if !binding.name.is_empty() {
            return false;
        }
        let Some(module) = &binding.module else { return false };
        let clause = format!("package {name}");
        let files = self.files.module(path, module);
        // A folder can also hold a generator of package `main`, or a file that is gone.
        module.rsplit('/').next() == Some(name)
            || files.iter().take(2).any(|it| {
                self.files.may_hold(it, &[&clause]) && self.files.usage(it).package == name
            })
    }

    /// A member of a type or namespace around `enclosing`, where that needs no qualifier.
    fn nested(&self, path: &'a str, enclosing: &Symbol, name: &str) -> Option<Meaning<'a>> {
        let full_name = enclosing.full_name();
        let mut parents =
            std::iter::successors(Some(&*full_name), |it| Some(it.rsplit_once('.')?.0));
        parents.find_map(|parent| {
            let name = format!("{parent}.{name}");
            let symbol = self.files.symbol(path, &name);
            let is_type = || self.files.symbol(path, parent).is_some_and(|it| it.kind.is_type());
            let needs_no_qualifier = match (self.family, symbol) {
                (Family::Java, Some(symbol)) => {
                    !parent.ends_with(&symbol.name) || symbol.kind != Kind::Method
                }
                (Family::Java, None) => self.files.is_target(path, &name),
                (_, Some(symbol)) => {
                    symbol.kind != Kind::Method && !(enclosing.kind == Kind::Method && is_type())
                }
                (_, None) => false,
            };
            if needs_no_qualifier { Some(Meaning::Symbol { path, name }) } else { None }
        })
    }

    /// A namespace is no symbol, but the parent of some.
    fn declares(&self, path: &str, name: &str) -> bool {
        let is_member = |it: &Symbol| it.kind != Kind::Method && it.parent.as_deref() == Some(name);
        name.contains('.') && self.files.symbol(path, name).is_some()
            || self.files.usage(path).symbols.iter().any(is_member)
    }

    /// Returns `meanings` without repeats, and without a removed symbol where another answers for it.
    fn settled(&self, meanings: Meanings<'a>) -> Meanings<'a> {
        let exists = |it: &Meaning<'a>| match it {
            Meaning::Symbol { path, name } => Some(self.files.symbol(path, name).is_some()),
            _ => None,
        };
        let has_present = meanings.len() > 1 && meanings.iter().any(|it| exists(it) == Some(true));
        let mut kept = Vec::new();
        for meaning in meanings {
            let is_replaced = has_present && exists(&meaning) == Some(false);
            if !is_replaced && !kept.contains(&meaning) {
                kept.push(meaning);
            }
        }
        kept
    }
}

fn is_file_of_class(path: &str, class: &str) -> bool {
    std::path::Path::new(path).file_stem().is_some_and(|stem| stem == class)
}
