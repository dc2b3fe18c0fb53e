//! The names that one file binds by importing, and the names that its code mentions.
//!
//! One walk serves every language. A language is a [`Syntax`] table, with a function for its
//! imports and its oddities. Comments and strings hold no name nodes, so they are never seen.

mod ecmascript;
mod go;
mod java;
mod python;
mod rust;
mod walk;

use runecho_ir::Symbol;
use rustc_hash::FxHashSet;
use tree_sitter::Node;

use self::walk::Walk;

pub(super) use self::walk::read;

/// The step in a path that stands for what calling the step before gives.
pub(super) const CALL: &str = "()";
/// The step in a path that stands for a value of exactly the type before.
pub(super) const INSTANCE: &str = ":";
/// The start of a path that stands for a value of which nothing is known.
pub(super) const UNKNOWN: &str = "?";
/// The start of a path that stands for the enclosing type.
pub(super) const OWN_TYPE: &str = "Self";
/// The name of a binding that stands for all that the module offers.
pub(super) const EVERYTHING: &str = "*";
/// The name under which JavaScript exports what has none.
pub(super) const DEFAULT: &str = "default";

#[derive(Default)]
pub(super) struct Usage {
    /// The file's symbols, without imports.
    pub(super) symbols: Vec<Symbol>,
    pub(super) bindings: Vec<Binding>,
    pub(super) mentions: Vec<Mention>,
    /// The file's package, in Go and Java.
    pub(super) package: String,
    /// Whether the module is one value, by `module.exports =` or `export =`.
    pub(super) is_one_value: bool,
    /// The lines that give a type members from elsewhere: base classes and embedded fields.
    pub(super) inheriting_lines: FxHashSet<usize>,
    /// Members that are no symbols, but could stand in for one.
    pub(super) fields: FxHashSet<String>,
    /// Names that a macro call seems to declare, which are no symbols either.
    pub(super) made_by_macros: FxHashSet<String>,
}

/// A name for something that is declared elsewhere, or under another name.
pub(super) struct Binding {
    pub(super) name: String,
    /// The module in which `path` starts. Without one, it starts in the file itself.
    pub(super) module: Option<String>,
    pub(super) path: Vec<String>,
    pub(super) seen_from: Side,
    pub(super) line: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Side {
    Inside,
    Outside,
    Both,
}

pub(super) struct Mention {
    /// The name last, after what qualifies it. A local variable is replaced by its type.
    pub(super) path: Vec<String>,
    pub(super) line: usize,
    pub(super) is_call: bool,
}

/// Kinds of node, by what they do.
struct Syntax {
    names: &'static [&'static str],
    /// The texts that mean the enclosing type or its instance.
    receivers: &'static [&'static str],
    /// `a.b`, with the fields of `a` and of `b`.
    selectors: &'static [(&'static str, &'static str, &'static str)],
    /// The kinds of call, each with the field of what is called or constructed.
    calls: &'static [(&'static str, &'static str)],
    /// The kinds of node that mean what their first child means.
    wrappers: &'static [&'static str],
    /// Local names end with these.
    scopes: &'static [&'static str],
    /// The kinds of node that declare names, each with the field that has them.
    binders: &'static [(&'static str, &'static str)],
    /// Every child declares names. So do those of any kind with `pattern` in it.
    patterns: &'static [&'static str],
    /// The kinds of node with a name that refers to nothing, each with the field that has it.
    labels: &'static [(&'static str, &'static str)],
    /// Whether a local name holds in all of its scope, and not only after its declaration.
    hoists: bool,
    /// The step from a declared type to its value: [`INSTANCE`], or [`CALL`] where a library's type
    /// often only wraps the real one, as `Box<Cart>` does.
    typed: &'static str,
    /// Sees each node first, and says whether it has dealt with it and all below it.
    special: for<'t> fn(&mut Walk<'_, 't>, Node<'t>) -> bool,
}

fn children<'t>(node: impl Into<Option<Node<'t>>>) -> Vec<Node<'t>> {
    let of = |node: Node<'t>| {
        node.named_children(&mut node.walk()).filter(|it| !it.is_extra()).collect()
    };
    node.into().map(of).unwrap_or_default()
}
