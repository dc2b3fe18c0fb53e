//! Judges `value.member` where names alone do not lead to a declaration.

use std::path::Path;

use super::files::Files;
use super::names::{Meaning, Names};
use super::usage::Mention;
use super::{Link, Target};
use crate::imports::Family;
use crate::{Kind, Visibility};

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
            [_] if self.family == Family::Java => {
                return self.is_in_subclass(path, names, &owners).then_some(Link::Possible);
            }
            [] | [_] => return None,
            [receiver @ .., _] => names.written(path, mention.line, receiver),
        };
        if receivers.iter().any(|it| owners.contains(it)) {
            return Some(Link::Use);
        }
        let is_interface = |it: &Meaning<'_>| self.kind(it) == Some(Kind::Interface);
        let could_have_it = |receiver: &Meaning<'a>| match (receiver, self.kind(receiver)) {
            (Meaning::Module { .. }, _) => false,
            (Meaning::Symbol { path, name }, Some(kind)) if kind.is_type() => match self.family {
                Family::Rust => owners.iter().any(is_interface),
                _ => self.inherits(path, name),
            },
            _ => true,
        };
        let is_likely = receivers.iter().any(could_have_it)
            && self.is_visible_in(path)
            && (self.is_distinctive || self.knows(path, names, &owners));
        is_likely.then_some(Link::Possible)
    }

    /// Whether it is gone, and the code could still be right: a base class or a field may stand in.
    pub(super) fn may_be_replaced(&self) -> bool {
        let (Target { path, name }, own_name) = (self.target, self.target.own_name());
        let owners = Names::new(self.files, self.family)
            .type_named(path, self.target.parent().unwrap_or_default());
        let stands_in = |owner: &Meaning<'_>| {
            let Meaning::Symbol { path, name } = owner else { return false };
            self.inherits(path, name) || self.files.usage(path).fields.contains(own_name)
        };
        self.files.symbol(path, name).is_none()
            && (PROVIDED.contains(&own_name) || owners.iter().any(stands_in))
    }

    fn inherits(&self, path: &str, type_name: &str) -> bool {
        let lines = &self.files.usage(path).inheriting_lines;
        let symbol = self.files.symbol(path, type_name);
        symbol.is_some_and(|it| lines.iter().any(|line| (it.line..=it.end_line).contains(line)))
    }

    fn is_in_subclass(
        &self,
        path: &'a str,
        names: &mut Names<'_, 'a>,
        owners: &[Meaning<'a>],
    ) -> bool {
        let usage = self.files.usage(path);
        let mut bases =
            usage.mentions.iter().filter(|it| usage.inheriting_lines.contains(&it.line));
        self.is_visible_in(path)
            && bases.any(|base| {
                names.written(path, base.line, &base.path).iter().any(|it| owners.contains(it))
            })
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
