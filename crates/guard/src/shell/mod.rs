//! Parses shell into the little that a guard needs to know of its structure.
//!
//! brush is the more exact parser. tree-sitter, in `ai-ir`, reads what brush rejects, such as `case` inside a
//! substitution. What neither can read is not understood, which is never the same as safe.

mod brush;
mod expansion_limits;
mod fallback;
mod skeleton;
pub(crate) mod windows;
mod word;
pub(crate) mod zsh;

use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use runecho_ir::ShellTree;

use self::skeleton::Skeleton;

pub(crate) use self::word::unescape;

/// The longest command that is parsed. Only one with a very large file in it comes near.
const MAX_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unreadable {
    Syntax,
    TooLarge,
    TooDeep,
    TooManySteps,
    /// PowerShell or `cmd.exe` does something that has no counterpart here.
    UnknownEffect,
}

pub(crate) type Parsed<T> = Result<T, Unreadable>;

#[derive(Debug)]
pub(crate) enum Node {
    Command {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    Pipeline(Vec<Node>),
    /// A list of commands, each of which runs whatever became of the one before.
    Sequence(Vec<Node>),
    /// Joined by `&&` or `||`.
    Chain(Vec<Node>),
    /// A branch or loop body, which may not run.
    Maybe(Box<Node>),
    /// A body that may run any number of times.
    Loop(Box<Node>),
    Subshell(Box<Node>),
    Background(Box<Node>),
    For {
        name: String,
        values: Vec<Word>,
        body: Box<Node>,
    },
    Function {
        name: String,
        body: Rc<Node>,
    },
    Redirected(Box<Node>, Vec<Redirect>),
    /// Expanded but not run, as in `[[ … ]]`.
    Words(Vec<Word>),
}

#[derive(Debug)]
pub(crate) struct Assignment {
    pub(crate) name: String,
    /// The values that are assigned. An array has more than one.
    pub(crate) values: Vec<Word>,
}

#[derive(Debug)]
pub(crate) enum Redirect {
    Read(Word),
    /// A here-document or here-string.
    Feed(Word),
    Write {
        target: Word,
        takes_stdout: bool,
        appends: bool,
    },
}

#[derive(Debug, Default)]
pub(crate) struct Word(pub(crate) Vec<Part>);

#[derive(Debug)]
pub(crate) enum Part {
    Text(String),
    /// `~`, or `~user`.
    Home(Option<String>),
    /// An array's elements and the positional parameters go by `name` and `@`.
    Variable {
        name: String,
        default: Option<Word>,
        is_quoted: bool,
    },
    Substitution {
        script: Node,
        is_quoted: bool,
    },
    /// `<(…)`, or if not `is_input` `>(…)`.
    Process {
        script: Node,
        is_input: bool,
    },
    /// An expansion whose value is not worked out. What it contains still runs.
    Opaque(Word),
}

/// A function that returns tree-sitter's tree of a script, unless it cannot be had.
pub(crate) type Fallback<'a> = &'a dyn Fn(&str) -> Option<ShellTree>;

pub(crate) fn parse(source: &str, fallback: Fallback<'_>) -> Parsed<Node> {
    if source.len() > MAX_BYTES {
        return Err(Unreadable::TooLarge);
    }
    let Skeleton { text, bodies } = Skeleton::of(source)?;
    Lowering { bodies: &bodies, fallback, depth: 0 }.script(&text)
}

/// Calls brush, which panics on a number that does not fit: in `N>file`, `{1..N}` and `~N`.
fn by_brush<T, E>(parse: impl FnOnce() -> Result<T, E>) -> Parsed<T> {
    panic::catch_unwind(AssertUnwindSafe(parse)).ok().and_then(Result::ok).ok_or(Unreadable::Syntax)
}

/// Turns a parser's tree into [`Node`]s.
#[derive(Clone, Copy)]
struct Lowering<'a> {
    /// The here-documents that were lifted out of the text.
    bodies: &'a [&'a str],
    fallback: Fallback<'a>,
    depth: usize,
}

impl Lowering<'_> {
    const MAX_DEPTH: usize = 64;

    fn script(self, text: &str) -> Parsed<Node> {
        let inner = self.deeper()?;
        // To bash this writes a file called `!`, and so hides the file that zsh would write.
        let respelt = text.contains(">! ").then(|| zsh::as_bash(text)).flatten();
        let text = respelt.as_deref().unwrap_or(text);
        let as_zsh = || inner.with_brush(&zsh::as_bash(text).ok_or(Unreadable::Syntax)?);
        let mut parsed = inner.with_brush(text);
        if matches!(parsed, Err(Unreadable::Syntax)) {
            parsed = inner.with_tree_sitter(text);
        }
        if matches!(parsed, Err(Unreadable::Syntax)) { as_zsh() } else { parsed }
    }

    fn deeper(self) -> Parsed<Self> {
        if self.depth >= Self::MAX_DEPTH {
            return Err(Unreadable::TooDeep);
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }
}

impl Node {
    fn redirected(self, redirects: Vec<Redirect>) -> Self {
        if redirects.is_empty() { self } else { Self::Redirected(Box::new(self), redirects) }
    }

    fn maybe(self) -> Self {
        Self::Maybe(Box::new(self))
    }

    fn looped(self) -> Self {
        Self::Loop(Box::new(self))
    }

    pub(crate) fn is_chain(&self) -> bool {
        match self {
            Self::Loop(node) => node.is_chain(),
            node => matches!(node, Self::Chain(_)),
        }
    }
}

impl Unreadable {
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::Syntax => "it is not valid shell",
            Self::TooLarge => "it is over 1 MiB or 100,000 words",
            Self::TooDeep => "it is nested too deeply",
            Self::TooManySteps => "it has too many steps to follow",
            Self::UnknownEffect => {
                "it uses PowerShell or cmd.exe in a way whose effect is not known"
            }
        }
    }
}
