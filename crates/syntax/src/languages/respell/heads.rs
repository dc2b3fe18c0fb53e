//! Takes the macros out of a head, which is a declaration of C or C++ up to its `;` or `{`.
//!
//! A declaration has one type and one name. Whatever else stands among them must be a macro, as in
//! `API int WINAPI wait(void) NOTHROW`.

use std::ops::Range;

use super::tokens::{Token, blank, group_end};

#[rustfmt::skip]
const QUALIFIERS: &[&str] = &[
    "const", "consteval", "constexpr", "constinit", "extern", "friend", "inline", "mutable",
    "register", "restrict", "static", "thread_local", "typename", "virtual", "volatile",
];
const BUILT_IN_TYPES: &[&str] = &[
    "auto", "bool", "char", "double", "float", "int", "long", "short", "signed", "unsigned", "void",
];
const TYPE_OPERATORS: &[&str] = &["decltype", "typeof", "__typeof__", "_Atomic"];
const TYPE_KEYWORDS: &[&str] = &["class", "struct", "union", "enum"];

/// What a head starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Head<'a> {
    /// A namespace, or `extern "C"`.
    Namespace,
    /// A class, struct or union, with its name.
    Class(Option<&'a [u8]>),
    Enum,
    Other,
}

/// Where a head stands.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    /// The name of the class that it is a member of.
    pub(super) class: Option<&'a [u8]>,
    /// Whether it comes after the `}` of its type.
    pub(super) follows_type: bool,
    pub(super) opens_brace: bool,
}

/// A type, a name or a macro, as positions in its head.
struct Term {
    words: Range<usize>,
    /// The end of the parentheses after the words, or else of the words.
    end: usize,
    form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    /// It can only be a type.
    Type,
    Plain,
    /// It is spelled as a macro is, though it may be a type or a name.
    Macro,
}

impl Term {
    fn has_arguments(&self) -> bool {
        self.end > self.words.end
    }
}

pub(super) fn simplify<'a>(text: &mut [u8], head: &[Token<'a>], place: Place<'_>) -> Head<'a> {
    let mut terms: Vec<Term> = Vec::new();
    let mut needs_type = !place.follows_type;
    let mut first_type_keyword = None;
    let mut at = 0;
    while let Some(token) = head.get(at) {
        let next_is = |word| head.get(at + 1).is_some_and(|next| next.is(word));
        if token.is_any(TYPE_KEYWORDS) {
            first_type_keyword.get_or_insert(at);
        }
        let is_linkage = token.text[0] == b'"';
        if is_linkage || token.is_any(&["namespace", "template", "typedef", "using", "concept"]) {
            blank_terms(text, head, terms.drain(..));
        }
        if token.is("namespace") || is_linkage && at + 1 == head.len() {
            blank_macros(text, head.get(at + 2..).unwrap_or_default());
            return Head::Namespace;
        } else if token.is_any(&["using", "concept"]) {
            blank_macros(text, head.get(at + 2..).unwrap_or_default());
            return Head::Other;
        } else if first_type_keyword == Some(at)
            && let Some(meaning) = simplify_type(text, &head[at..], place)
        {
            blank_terms(text, head, terms);
            return meaning;
        } else if token.is("template") && next_is("<") {
            at = group_end(head, at + 1);
        } else if token.is("[") && next_is("[") {
            at = group_end(head, at);
        } else if is_linkage
            || token.is_any(QUALIFIERS)
            || token.is_any(&["*", "&", "explicit", "template", "typedef"])
        {
            needs_type &= !token.is("explicit");
            at += 1;
        } else if let Some(term) = term(text, head, at) {
            needs_type &= !head[term.words.clone()].iter().any(|token| token.is("~"));
            at = term.end;
            let is_function = term.form == Form::Plain && term.has_arguments();
            terms.push(term);
            if is_function {
                break;
            }
        } else {
            break;
        }
    }
    let trailer = &head[at..];
    let has_initializers =
        terms.last().is_some_and(Term::has_arguments) && trailer.iter().any(|token| token.is(":"));
    blank_macros(text, trailer);
    keep_type_and_name(text, head, terms, needs_type && !has_initializers, place);
    Head::Other
}

fn keep_type_and_name(
    text: &mut [u8],
    head: &[Token<'_>],
    mut terms: Vec<Term>,
    needs_type: bool,
    place: Place<'_>,
) {
    let Some(last) = terms.last() else { return };
    let is_only_macros = terms.iter().all(|term| term.form == Form::Macro);
    let is_only_calls = terms.len() == 1 || terms[0].has_arguments() && last.has_arguments();
    let is_constructor = place.class == Some(head[last.words.start].text);
    if is_only_macros && is_only_calls && needs_type && !is_constructor && !place.opens_brace {
        // In `int a{}, B;` and `A = 1`, the head goes on after the term.
        if last.end == head.len() {
            blank_terms(text, head, terms);
        }
        return;
    }
    let name = name_position(head, &terms, place);
    blank_terms(text, head, terms.drain(name + 1..));
    terms.truncate(name);
    if needs_type && let Some(position) = (0..name).min_by_key(|&at| terms[at].form) {
        let kept = terms.remove(position);
        blank(text, &head[kept.words.end..kept.end]);
    }
    blank_terms(text, head, terms);
}

/// Returns which of `terms`, of which there is at least one, is the declared name.
fn name_position(head: &[Token<'_>], terms: &[Term], place: Place<'_>) -> usize {
    let last = terms.len() - 1;
    if let Some(at) = terms.iter().rposition(|term| term.form != Form::Macro) {
        let word = head[terms[at].words.end - 1].text;
        let is_spelled_as_type = !word[0].is_ascii_lowercase() || word.ends_with(b"_t");
        let has_type = place.follows_type
            || at > 0 && (terms[at - 1].form != Form::Macro || !is_spelled_as_type);
        if at == last || terms[at].form == Form::Plain && has_type {
            return at;
        }
        return (at + 1..last).find(|&at| terms[at].has_arguments()).unwrap_or(last);
    }
    last
}

/// Reads the term that starts at `start`, if one does.
fn term(text: &mut [u8], head: &[Token<'_>], start: usize) -> Option<Term> {
    let is = |at: usize, word| head.get(at).is_some_and(|token| token.is(word));
    let first = head[start];
    let type_until = |end| Some(Term { words: start..end, end, form: Form::Type });
    if first.is_any(BUILT_IN_TYPES) {
        let words = head[start..].iter().take_while(|token| token.is_any(BUILT_IN_TYPES));
        return type_until(start + words.count());
    }
    if first.is_any(TYPE_OPERATORS) && is(start + 1, "(") {
        return type_until(group_end(head, start + 1));
    }
    if first.is_any(TYPE_KEYWORDS) {
        return type_until(name_end(head, start + 1));
    }
    let mut words = start..name_end(head, start);
    if first.is("(") {
        // This is the name of a pointer to a function, as in `(WINAPI *callback)`.
        if is(start + 2, "*") && head[start + 1].looks_like_macro() {
            blank(text, &head[start + 1..=start + 1]);
        }
        words.end = group_end(head, start);
    }
    if words.is_empty() {
        return None;
    }
    let mut end = words.end;
    if is(end, "(") {
        let after = group_end(head, end);
        let starts_name = is(end + 1, "*") || is(after, "(");
        if first.is("(") || !starts_name {
            end = after;
        }
    }
    let is_macro = words.len() == 1 && first.looks_like_macro();
    Some(Term { words, end, form: if is_macro { Form::Macro } else { Form::Plain } })
}

/// Returns the end of a name such as `a::B<c>::~B` or `A::operator()`.
fn name_end(head: &[Token<'_>], start: usize) -> usize {
    let is = |at: usize, word| head.get(at).is_some_and(|token| token.is(word));
    let mut at = start + usize::from(is(start, "::"));
    loop {
        if is(at, "operator") {
            return (at + 2..head.len()).find(|&at| is(at, "(")).unwrap_or(head.len());
        }
        at += usize::from(is(at, "~") || is(at, "template"));
        if !head.get(at).is_some_and(Token::is_word) {
            return at.min(head.len());
        }
        at = if is(at + 1, "<") { group_end(head, at + 1) } else { at + 1 };
        // A space before `::` starts another name, as in `API ::std::string`.
        if !is(at, "::") || head[at - 1].is_word() && head[at - 1].end() < head[at].start {
            return at;
        }
        at += 1;
    }
}

/// Simplifies `class API Name : Base`. Returns `None` if `head` only uses the type that it starts with.
fn simplify_type<'a>(text: &mut [u8], head: &[Token<'a>], place: Place<'_>) -> Option<Head<'a>> {
    let is_scoped_enum = head.get(1).is_some_and(|token| token.is_any(TYPE_KEYWORDS));
    let mut at = 1 + usize::from(is_scoped_enum);
    let mut terms = Vec::new();
    while let Some(token) = head.get(at).filter(|token| !token.is(":")) {
        if token.is("final") {
            at += 1;
        } else if token.is("[") && head.get(at + 1)?.is("[") {
            at = group_end(head, at);
        } else {
            let term = term(text, head, at)?;
            if term.form != Form::Macro && term.has_arguments() {
                return None;
            }
            at = term.end;
            terms.push(term);
        }
    }
    // Without a body, `struct A b` declares a variable, where `class API B` announces a class.
    if !place.opens_brace && !head[0].is("class") {
        return None;
    }
    let names = (0..terms.len()).rev().filter(|&at| !terms[at].has_arguments());
    let name = names.min_by_key(|&at| terms[at].form).map(|at| terms.remove(at));
    blank_terms(text, head, terms);
    if head[0].is("enum") {
        return Some(Head::Enum);
    }
    Some(Head::Class(name.map(|name| head[name.words.start].text)))
}

/// Blanks the macros among the words that follow a name, up to a value or a list of initializers.
fn blank_macros(text: &mut [u8], trailer: &[Token<'_>]) {
    let mut at = 0;
    while let Some(token) = trailer.get(at) {
        let is_call = trailer.get(at + 1).is_some_and(|next| next.is("("));
        let end = if token.is_any(&["(", "["]) {
            group_end(trailer, at)
        } else if !token.is_word() || token.is("requires") {
            return;
        } else if is_call {
            group_end(trailer, at + 1)
        } else {
            at + 1
        };
        if token.looks_like_macro() {
            blank(text, &trailer[at..end]);
        }
        at = end;
    }
}

fn blank_terms(text: &mut [u8], head: &[Token<'_>], terms: impl IntoIterator<Item = Term>) {
    for term in terms {
        blank(text, &head[term.words.start..term.end]);
    }
}
