//! Judges `value.member` where names alone do not lead to a declaration.

use std::path::Path;

use runecho_ir::{Family, Kind, Link, Target, Visibility};

use super::files::Files;
use super::names::{Meaning, Names};
use super::usage::Mention;

/// What a Rust type can derive or get from a blanket `impl`, and what every object has.
const PROVIDED: &[&str] = &[
    "clone",
    "cmp",
    "default",
    "eq",
    "equals",
    "fmt",
    "from",
    "hash",
    "hashCode",
    "into",
    "partial_cmp",
    "toString",
    "to_string",
    "valueOf",
];

/// A target that belongs to a type.
pub(super) struct Member<'f, 'a> {
    pub(super) files: &'f Files<'a>,
    pub(super) family: Family,
    pub(super) target: &'a Target,
    /// Whether its name is too particular to be a library's, and no other type has it.
    pub(super) is_distinctive: bool,
}

impl<'a> Member<'_, 'a> {
    /// How a `mention` in the file at `path`, which ends in the member's name, bears on it.
    pub(super) fn link(&self, path: &'a str, mention: &Mention) -> Option<Link> {
        let names = &mut Names::new(self.files, self.family);
        let owners = names.type_named(&self.target.path, self.target.parent()?);
        let receivers = match &mention.path[..] {
            // In Java, an inherited member needs no `this`.
            [_] if self.family == Family::Java => self.enclosing_types(path, mention.line),
            [] | [_] => return None,
            [receiver @ .., _] => names.written(path, mention.line, receiver),
        };
        if receivers.iter().any(|it| owners.contains(it)) {
            return Some(Link::Use);
        }
        if !self.is_visible_in(path) {
            return None;
        }
        if self.is_inherited_by(receivers.clone(), names, &owners) {
            // Once it is gone, the heir may well have its own.
            let exists = self.files.symbol(&self.target.path, &self.target.name).is_some();
            return Some(if exists { Link::Use } else { Link::Possible });
        }
        let is_of_trait = self.family == Family::Rust
            && owners.iter().any(|it| self.kind(it) == Some(Kind::Interface));
        let could_have_it = |receiver: &Meaning<'a>| match receiver {
            Meaning::Module { .. } => false,
            _ => is_of_trait || !self.kind(receiver).is_some_and(Kind::is_type),
        };
        let is_likely = receivers.iter().any(could_have_it)
            && (self.is_distinctive || self.knows(path, names, &owners));
        if is_likely { Some(Link::Possible) } else { None }
    }

    /// Whether a base class or a field could take its place.
    pub(super) fn has_stand_in(&self) -> bool {
        let (name, parent) = (self.target.own_name(), self.target.parent().unwrap_or_default());
        let owners = Names::new(self.files, self.family).type_named(&self.target.path, parent);
        let stands_in = |owner: &Meaning<'_>| {
            let Meaning::Symbol { path, name: owner } = owner else { return false };
            self.inherits(path, owner) || self.files.usage(path).fields.contains(name)
        };
        PROVIDED.contains(&name) || owners.iter().any(stands_in)
    }

    fn inherits(&self, path: &str, type_name: &str) -> bool {
        let lines = &self.files.usage(path).inheriting_lines;
        let symbol = self.files.symbol(path, type_name);
        symbol.is_some_and(|it| lines.iter().any(|line| (it.line..=it.end_line).contains(line)))
    }

    /// Whether one of `types` gets the member from one of `owners`, with no override in between.
    fn is_inherited_by(
        &self,
        mut types: Vec<Meaning<'a>>,
        names: &mut Names<'_, 'a>,
        owners: &[Meaning<'a>],
    ) -> bool {
        let mut seen = Vec::new();
        while let Some(heir) = types.pop() {
            if owners.contains(&heir) {
                return true;
            }
            let Meaning::Symbol { path, name } = &heir else { continue };
            let overrides =
                self.files.symbol(path, &format!("{name}.{}", self.target.own_name())).is_some();
            if !overrides && !seen.contains(&heir) {
                let usage = self.files.usage(path);
                let is_own = |line| usage.enclosing(line).is_some_and(|it| it.full_name() == *name);
                let bases = usage
                    .mentions
                    .iter()
                    .filter(|it| usage.inheriting_lines.contains(&it.line) && is_own(it.line));
                types.extend(bases.flat_map(|base| names.written(path, base.line, &base.path)));
                seen.push(heir);
            }
        }
        false
    }

    fn enclosing_types(&self, path: &'a str, line: usize) -> Vec<Meaning<'a>> {
        let symbols = self.files.usage(path).symbols.iter();
        let types =
            symbols.filter(|it| it.kind.is_type() && (it.line..=it.end_line).contains(&line));
        types.map(|it| Meaning::Symbol { path, name: it.full_name() }).collect()
    }

    fn is_visible_in(&self, path: &str) -> bool {
        let Target { path: home, name } = self.target;
        let is_private =
            self.files.symbol(home, name).is_some_and(|it| it.visibility == Visibility::Private);
        let folder = Path::new(home).parent().unwrap_or(Path::new(""));
        match self.family {
            Family::Go if is_private => Path::new(path).parent() == Some(folder),
            Family::Rust if is_private => Path::new(path).starts_with(folder),
            Family::Ecmascript | Family::Java if is_private => path == home,
            _ => true,
        }
    }

    /// Whether the file names the member's type, or imports the module that it is in.
    fn knows(&self, path: &'a str, names: &mut Names<'_, 'a>, owners: &[Meaning<'a>]) -> bool {
        let (usage, home) = (self.files.usage(path), &*self.target.path);
        let owner = self.target.parent().and_then(|it| it.rsplit('.').next());
        let mut modules = usage.bindings.iter().filter_map(|it| it.module.as_deref());
        let mut named =
            usage.mentions.iter().filter(|it| it.path.last().map(String::as_str) == owner);
        path == home
            || self.family == Family::Go && Path::new(path).parent() == Path::new(home).parent()
            || modules.any(|module| self.files.module(path, module).contains(&home))
            || named.any(|it| {
                names.written(path, it.line, &it.path).iter().any(|it| owners.contains(it))
            })
    }

    fn kind(&self, meaning: &Meaning<'_>) -> Option<Kind> {
        let Meaning::Symbol { path, name } = meaning else { return None };
        Some(self.files.symbol(path, name)?.kind)
    }
}
