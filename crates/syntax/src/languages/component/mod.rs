//! Vue, Svelte and Astro, whose files are markup around blocks of JavaScript or TypeScript.

mod scripts;

use runecho_exec::Deadline;
use runecho_ir::{Language, Parsed};

use self::scripts::{Dialect, Script};
use super::ecmascript::vue::{VUE_JAVASCRIPT, VUE_TSX, VUE_TYPESCRIPT};
use super::ecmascript::{JAVASCRIPT, TSX, TYPESCRIPT};

/// Returns what the scripts of a component declare, or `None` if the deadline came first.
pub(super) fn parse(
    language: Language,
    path: &str,
    source: &[u8],
    deadline: Deadline,
) -> Option<Parsed> {
    let scripts = scripts::find(source, language == Language::Astro);
    let dialect = scripts.iter().map(|script| script.dialect).max().unwrap_or(Dialect::JavaScript);
    let grammar = match (language, dialect) {
        (Language::Vue, Dialect::JavaScript) => &VUE_JAVASCRIPT,
        (Language::Vue, Dialect::TypeScript) => &VUE_TYPESCRIPT,
        (Language::Vue, Dialect::Tsx) => &VUE_TSX,
        (Language::Svelte, Dialect::JavaScript) => &JAVASCRIPT,
        (_, Dialect::Tsx) => &TSX,
        // Astro's scripts are TypeScript without saying so.
        _ => &TYPESCRIPT,
    };
    grammar.parse(path, &without_markup(source, &scripts), deadline)
}

/// Returns the scripts as one module, in which each stands on the lines that it has in `source`.
fn without_markup(source: &[u8], scripts: &[Script]) -> Vec<u8> {
    let mut text = Vec::new();
    let mut markup_start = 0;
    for Script { code, .. } in scripts {
        if markup_start > 0 {
            // The next script must not carry on the last statement of this one.
            text.push(b';');
        }
        text.extend(source[markup_start..code.start].iter().filter(|&&byte| byte == b'\n'));
        let trimmed = source[code.clone()].trim_ascii_end();
        text.extend(trimmed);
        markup_start = code.start + trimmed.len();
    }
    text
}
