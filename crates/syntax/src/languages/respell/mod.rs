//! Rewrites source into text that a grammar can read, mostly by doing without its preprocessor.
//!
//! Nothing is expanded: what is in the way becomes spaces. No byte moves and no line break changes,
//! so the tree fits the original text, from which names and hashes are taken.

mod directives;
mod heads;
mod methods;
mod modifiers;
mod statements;
#[cfg(test)]
mod tests;
mod tokens;

pub(super) use self::methods::empty_method_bodies;
pub(super) use self::modifiers::drop_top_level_modifiers;

/// Takes out `#if` and its kin, for a language whose branches always hold whole statements.
pub(super) fn drop_conditionals(source: &[u8]) -> Vec<u8> {
    let mut text = source.to_vec();
    for token in tokens::split(source).into_iter().filter(directives::is_conditional) {
        tokens::blank(&mut text, &[token]);
    }
    text
}

/// Takes out `#if` and its kin, and the branches that cannot stand beside the first.
pub(super) fn flatten_conditionals(source: &[u8]) -> Vec<u8> {
    let mut text = source.to_vec();
    directives::flatten_conditionals(&mut text, tokens::split(source));
    text
}

/// Flattens the conditionals of C or C++, and takes out function bodies and what looks like a macro.
pub(super) fn keep_declarations(source: &[u8]) -> Vec<u8> {
    let mut text = source.to_vec();
    let tokens = directives::flatten_conditionals(&mut text, tokens::split(source));
    let (directives, code): (Vec<_>, Vec<_>) =
        tokens.into_iter().partition(tokens::Token::is_directive);
    for directive in directives {
        directives::simplify(&mut text, directive);
    }
    let code = statements::drop_attributes(&mut text, &code);
    statements::simplify(&mut text, &code);
    text
}
