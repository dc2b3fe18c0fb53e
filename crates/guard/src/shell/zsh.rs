//! Respells what only zsh accepts as the bash that does the same, since macOS runs commands in zsh.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

/// Stands for each byte of quoted text, so that no pattern matches inside it.
const QUOTED: u8 = b'"';
const MAX_BYTES: usize = 16 << 10;

/// Gives the replacement for a match, given a way to get the real text of each of its groups.
type Respelling = for<'t> fn(&dyn Fn(usize) -> &'t str) -> String;

const RESPELLINGS: [(&str, Respelling); 13] = [
    // Flags of a glob, as in `(#i)readme*`.
    (r"([\s/])\(#[ilI]\)", |group| group(1).to_owned()),
    // A loop with several variables, and a function without a name.
    (r"\bfor[ \t]+(\w+)[ \t]+\w+[ \t]+in[ \t]", |group| format!("for {} in $@ ", group(1))),
    (r"(^|[;&|\n][ \t]*)\(\)[ \t]*\{", |group| format!("{}{{", group(1))),
    // Glob qualifiers, as in `*(.om[1,3])`. Those that run code, `e` and `+`, stay unreadable.
    (r"([*?)\]]|\*[\w.-]+)\([A-Za-df-z0-9.,/@*^\[\]:-]+\)([\s;)|&]|$)", |group| {
        format!("{}{}", group(1), group(2))
    }),
    // Alternatives, as in `*.(py|ts)`. Inside a word, or after one, they cannot be a subshell.
    (r"([\w*?./}-])\(([\w*?./-]*(?:\|[\w*?./-]*)+)\)", alternatives),
    (r#"([\w*?./}"][ \t]+)\(([\w*?./-]*(?:\|[\w*?./-]*)+)\)"#, alternatives),
    (r"([ \t])=\(", |group| format!("{}<(", group(1))),
    (r"\bforeach[ \t]+(\w+)[ \t]*\(([^()]*)\)[ \t]*;?((?s).*?)[;\n]\s*end\b", |group| {
        format!("for {} in {}; do {}\ndone", group(1), group(2), group(3))
    }),
    (r"\bfor[ \t]+(\w+)[ \t]*\(([^()]*)\)[\s;]*do\b", |group| {
        format!("for {} in {}; do", group(1), group(2))
    }),
    (r"\bfor[ \t]+(\w+)[ \t]*\(([^()]*)\)[ \t]*(\{[^{}]*\}|[^;\n]+)", |group| {
        format!("for {} in {}; do {}; done", group(1), group(2), group(3))
    }),
    (r"\}[ \t]+always[ \t]+\{", |_| "}; {".to_owned()),
    (r"([^\s;&{])[ \t]+\}([\s;)|&]|$)", |group| format!("{}; }}{}", group(1), group(2))),
    (r"(&|>)(?:!|\|)([ \t\n]|$)", |group| format!("{}{}", group(1), group(2))),
];

/// Returns `source` as bash, if it has anything to respell.
pub(crate) fn as_bash(source: &str) -> Option<String> {
    static COMPILED: LazyLock<[(Regex, Respelling); RESPELLINGS.len()]> = LazyLock::new(|| {
        RESPELLINGS.map(|(pattern, respelling)| {
            (Regex::new(pattern).expect("the patterns are tested"), respelling)
        })
    });
    if source.len() > MAX_BYTES {
        return None;
    }
    let mut text = source.to_owned();
    for (pattern, respelling) in &*COMPILED {
        let (masked, mut respelt, mut copied) = (mask_quotes(&text), String::new(), 0);
        for found in pattern.captures_iter(&masked) {
            let range =
                |found: &Captures<'_>, group| found.get(group).map_or(0..0, |it| it.range());
            respelt.push_str(&text[copied..range(&found, 0).start]);
            respelt.push_str(&respelling(&|group| &text[range(&found, group)]));
            copied = range(&found, 0).end;
        }
        text = respelt + &text[copied..];
    }
    if text == source { None } else { Some(text) }
}

fn alternatives<'t>(group: &dyn Fn(usize) -> &'t str) -> String {
    format!("{}{{{}}}", group(1), group(2).replace('|', ","))
}

/// Returns text of the same length, in which quoted and escaped characters are no syntax.
fn mask_quotes(text: &str) -> String {
    let (mut masked, mut quote, mut is_escaped) = (String::new(), None, false);
    for c in text.chars() {
        let is_syntax = quote.is_none() && !is_escaped && !matches!(c, '\'' | '"' | '\\');
        if is_syntax {
            masked.push(c);
        } else {
            masked.extend(std::iter::repeat_n(char::from(QUOTED), c.len_utf8()));
        }
        if is_escaped {
            is_escaped = false;
        } else if c == '\\' && quote != Some('\'') {
            is_escaped = true;
        } else if quote == Some(c) {
            quote = None;
        } else if quote.is_none() && matches!(c, '\'' | '"') {
            quote = Some(c);
        }
    }
    masked
}
