//! Rewrites valid TypeScript that the grammar lacks into something that it reads.
//!
//! No byte moves and no line break changes, so the tree fits the original text, from which names
//! and hashes are taken. That also makes a rewrite inside a string or comment harmless.

use memchr::memmem;

/// Words that can follow a variable called `out`.
const OPERATORS: &[&[u8]] = &[b"as", b"extends", b"in", b"instanceof", b"is", b"of", b"satisfies"];

pub(super) fn respell(source: &mut [u8]) {
    drop_escapes(source);
    drop_variance(source);
    separate_call_signatures(source);
    rename_import_types(source);
    for at in word_starts(source, b"export type *") {
        source[at + "export ".len()..][.."type".len()].fill(b' ');
    }
    // Inside `declare module`, this needs no `declare` of its own.
    for at in word_starts(source, b"global {") {
        if matches!(source[..at].trim_ascii_end().last(), Some(b'{' | b'}' | b';' | b'/')) {
            source[at..][.."global".len()].fill(b' ');
        }
    }
}

/// The grammar knows no escapes in a template literal type.
fn drop_escapes(source: &mut [u8]) {
    for at in 1..source.len() {
        // The `*` may be the end of a comment.
        if source[at - 1] == b'\\' && source[at].is_ascii_graphic() && source[at] != b'*' {
            source[at - 1..=at].fill(b'_');
        }
    }
}

/// `<in out T>` becomes `<T>`.
fn drop_variance(source: &mut [u8]) {
    for at in word_starts(source, b"out ") {
        let next = first_word(&source[at + "out ".len()..]);
        if !next.is_empty() && !OPERATORS.contains(&next) {
            source[at..][.."out".len()].fill(b' ');
        }
    }
    for at in word_starts(source, b"in ") {
        if matches!(source[..at].trim_ascii_end().last(), Some(b'<' | b',')) {
            source[at..][.."in".len()].fill(b' ');
        }
    }
}

/// A line break ends a type, but the grammar takes a `<T>(…)` on the next line for its arguments.
fn separate_call_signatures(source: &mut [u8]) {
    let mut follows_type = false;
    for line in source.split_mut(|&byte| byte == b'\n') {
        let indent = line.len() - line.trim_ascii_start().len();
        // With a space after it, `<` is a comparison.
        let opens_generics = line[indent..].starts_with(b"<") && !line[indent..].starts_with(b"< ");
        if follows_type && opens_generics && indent > 0 {
            line[indent - 1] = b';';
        }
        let code = line[..memmem::find(line, b" //").unwrap_or(line.len())].trim_ascii();
        match code {
            [] | [b'*', ..] | [b'/', b'*' | b'/', ..] => {}
            [.., b'=', b'>'] => follows_type = false,
            [.., last] => follows_type = is_in_word(*last) || b">])}\"'`".contains(last),
        }
    }
}

/// The grammar allows no type arguments in `import("a").B<C>`, so the call becomes a name.
fn rename_import_types(source: &mut [u8]) {
    for at in word_starts(source, b"import(") {
        let argument = &source[at + "import(".len()..];
        let Some((quote @ (b'"' | b'\''), path)) = argument.split_first() else { continue };
        let Some(length) = memchr::memchr2(*quote, b'\n', path) else { continue };
        if path[length..].starts_with(&[*quote, b')', b'.']) {
            source[at..][..length + "import('')".len()].fill(b'_');
        }
    }
}

fn word_starts(source: &[u8], text: &[u8]) -> Vec<usize> {
    let continues_name = |&byte: &u8| is_in_word(byte) || byte == b'.';
    let found = memmem::find_iter(source, text);
    found.filter(|&at| !source[..at].last().is_some_and(continues_name)).collect()
}

fn first_word(text: &[u8]) -> &[u8] {
    text.split(|&byte| !is_in_word(byte)).next().unwrap_or_default()
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

#[cfg(test)]
mod tests {
    fn respelled(source: &str) -> String {
        let mut bytes = source.as_bytes().to_vec();
        super::respell(&mut bytes);
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn what_the_grammar_lacks() {
        assert_eq!(respelled("<in A, out B, in out C>"), "<   A,     B,        C>");
        assert_eq!(
            respelled("(): A // a\n  /** b */\n  <B>(): B"),
            "(): A // a\n  /** b */\n ;<B>(): B"
        );
        assert_eq!(respelled(r"type A = `\`a\\`"), "type A = `__a__`");
        assert_eq!(respelled("module 'a' { global {} }"), "module 'a' {        {} }");
        assert_eq!(respelled("import('a').B<C>"), "___________.B<C>");
        assert_eq!(respelled("export type * from 'a'"), "export      * from 'a'");
    }

    #[test]
    fn lookalikes_stay() {
        for source in [
            "f(a, out as B, key in out, a.out instanceof C, timeout )",
            "const f = () =>\n  <A>(a: A) => a",
            "const isLess = a\n  < b",
            "await import('a')",
            "declare global {}",
            "import('a\n').b",
        ] {
            assert_eq!(respelled(source), source);
        }
    }
}
