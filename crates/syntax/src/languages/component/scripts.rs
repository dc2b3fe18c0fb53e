//! Finds the script blocks of a component, without parsing its markup.

use std::ops::Range;

use memchr::{memchr, memmem};

/// A block of code in a component.
pub(super) struct Script {
    pub(super) code: Range<usize>,
    pub(super) dialect: Dialect,
}

/// The language of a script. Where a file has several, the last of these reads them all.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Dialect {
    JavaScript,
    TypeScript,
    Tsx,
}

/// What a `<script>` tag says.
struct Tag {
    length: usize,
    /// It is `None` for data, and for a language that is not indexed.
    dialect: Option<Dialect>,
}

/// Returns the scripts of `source` in order, with Astro's front matter if it may have one.
pub(super) fn find(source: &[u8], has_front_matter: bool) -> Vec<Script> {
    let mut scripts = Vec::new();
    let mut at = 0;
    if has_front_matter && let Some(code) = front_matter(source) {
        at = code.end;
        scripts.push(Script { code, dialect: Dialect::TypeScript });
    }
    while let Some(distance) = memchr(b'<', &source[at..]) {
        at += distance;
        if source[at..].starts_with(b"<!--") {
            at = position_of(source, at, b"-->");
        } else if can_start_element(&source[..at])
            && let Some(Tag { length, dialect }) = script_tag(&source[at..])
        {
            at += length;
            if !source[..at].ends_with(b"/>") {
                let code = at..position_of(source, at, b"</script");
                at = code.end;
                scripts.extend(dialect.map(|dialect| Script { code, dialect }));
            }
        } else {
            at += 1;
        }
    }
    scripts
}

/// Returns the code between the two `---` at the top of a file.
fn front_matter(source: &[u8]) -> Option<Range<usize>> {
    let text = source.strip_prefix(b"\xef\xbb\xbf").unwrap_or(source).trim_ascii_start();
    let start = source.len() - text.strip_prefix(b"---")?.len();
    let end = position_of(source, start, b"\n---");
    Some(start..source.len().min(end + 1))
}

/// Returns whether `before` ends with a line or a tag. After other text, a `<script>` is likely quoted.
fn can_start_element(before: &[u8]) -> bool {
    let last = before.iter().rfind(|byte| !matches!(byte, b' ' | b'\t'));
    before == b"\xef\xbb\xbf" || matches!(last, None | Some(b'\n' | b'>' | b'(' | b'&'))
}

fn script_tag(text: &[u8]) -> Option<Tag> {
    let mut rest = text.strip_prefix(b"<script")?;
    if !rest.first().is_some_and(|&byte| byte == b'>' || byte.is_ascii_whitespace()) {
        return None;
    }
    let (mut dialect, mut is_code) = (Dialect::JavaScript, true);
    while !matches!(rest, [] | [b'>', ..]) {
        let (name, value);
        (name, value, rest) = attribute(rest);
        match (name, value) {
            (b"lang", b"ts" | b"typescript") => dialect = Dialect::TypeScript,
            (b"lang", b"tsx") => dialect = Dialect::Tsx,
            (b"lang", _) => is_code &= matches!(value, b"js" | b"jsx" | b"javascript"),
            (b"type", _) => is_code &= value == b"module" || value.ends_with(b"script"),
            _ => {}
        }
    }
    let length = text.len() - rest.len().saturating_sub(1);
    Some(Tag { length, dialect: if is_code { Some(dialect) } else { None } })
}

/// Returns the name and the value of the attribute that `text` starts with, and the text after it.
fn attribute(text: &[u8]) -> (&[u8], &[u8], &[u8]) {
    let (name, rest) = split_word(text.trim_ascii_start(), b"=>");
    let Some(rest) = rest.trim_ascii_start().strip_prefix(b"=") else { return (name, b"", rest) };
    let rest = rest.trim_ascii_start();
    let (value, rest) = match rest {
        [quote @ (b'"' | b'\''), inside @ ..] => {
            let length = memchr(*quote, inside).unwrap_or(inside.len());
            (&inside[..length], inside.get(length + 1..).unwrap_or_default())
        }
        [b'{', ..] => rest.split_at(expression_length(rest)),
        _ => split_word(rest, b">"),
    };
    (name, value, rest)
}

/// Splits `text` before its first space, or the first of `stops`.
fn split_word<'a>(text: &'a [u8], stops: &[u8]) -> (&'a [u8], &'a [u8]) {
    let end = text.iter().position(|byte| byte.is_ascii_whitespace() || stops.contains(byte));
    text.split_at(end.unwrap_or(text.len()))
}

/// Returns the length of a value in braces, which may hold a `>`.
fn expression_length(text: &[u8]) -> usize {
    let mut depth = 0;
    let closes = |&byte: &u8| {
        depth += isize::from(byte == b'{') - isize::from(byte == b'}');
        depth == 0
    };
    text.iter().position(closes).map_or(text.len(), |at| at + 1)
}

/// Returns where `needle` next starts, or else the end of `source`.
fn position_of(source: &[u8], from: usize, needle: &[u8]) -> usize {
    memmem::find(&source[from..], needle).map_or(source.len(), |distance| from + distance)
}

#[cfg(test)]
mod tests {
    use super::find;

    fn code(source: &str) -> Vec<&str> {
        find(source.as_bytes(), true).into_iter().map(|script| &source[script.code]).collect()
    }

    #[test]
    fn scripts_are_found() {
        assert_eq!(code("<script>a</script><script setup lang=ts>b</script>"), ["a", "b"]);
        assert_eq!(code("<script\n  generic=\"T extends A<B>\"\n>a</script>"), ["a"]);
        assert_eq!(code("<script define:vars={{ f: () => 1 }}>a</script>"), ["a"]);
        assert_eq!(code("<script src='a.js' />\n<script type=\"module\">b</script>"), ["b"]);
        assert_eq!(code("---\r\na\r\n---\r\n<script>unfinished"), ["\r\na\r\n", "unfinished"]);
    }

    #[test]
    fn lookalikes_are_not() {
        for source in [
            "<!--\n<script>a</script>\n-->",
            "<p>{`<script>a</script>`}</p>",
            "<script-list>a</script-list>",
            "<script type=\"application/ld+json\">{}</script>",
            "<script lang=\"coffee\">a = -> 1</script>",
            "<hr>\n---\na\n---",
        ] {
            assert_eq!(code(source), [""; 0], "{source}");
        }
    }
}

#[cfg(test)]
mod fuzz {
    #[test]
    fn component_scripts() {
        let seeds = [
            include_str!("../../../fixtures/Cart.astro"),
            include_str!("../../../fixtures/Cart.svelte"),
            include_str!("../../../fixtures/Cart.vue"),
        ];
        let words = ["<script", "</script>", "<!--", "-->", "---", "/>", ">", "=", "\"", "{", "}"];
        runecho_fuzz::fuzz(&seeds, &words, |source| {
            let mut end = 0;
            for script in super::find(source.as_bytes(), true) {
                assert!(end <= script.code.start && source.get(script.code.clone()).is_some());
                end = script.code.end;
            }
        });
    }
}
