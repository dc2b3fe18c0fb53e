//! Recognises a line of code, trace or log by its shape.

/// How tools begin a line. Case matters: "Error handling is missing" is a person's.
#[rustfmt::skip]
const TOOL_OPENINGS: &[&str] = &[
    "Traceback (", "File \"", "Caused by", "Exception in", "During handling", "Uncaught ", "Unhandled", "panic:",
    "fatal:", "fatal error", "error:", "error[", "error TS", "warning:", "note: run", "help:", "hint:", "thread '",
    "goroutine ", "stack backtrace", "Segmentation fault", "exit status", "npm ERR", "npm error", "npm WARN",
    "make:", "Expected:", "Received:", "Actual:", "Tests:", "diff --git", "@@", "+++", "---", "===", "$ ", ">", "|",
    "//", "/*", "#!", "#[", "#include", "●", "✕", "✓", "E  ", "SELECT ", "FROM ", "WHERE ", "INSERT ", "CREATE TABLE",
];
const LOG_LEVELS: &[&str] =
    &["TRACE", "DEBUG", "INFO", "WARN", "WARNING", "ERROR", "FATAL", "FAIL", "FAILED", "PASS"];
const DECLARATIONS: &[&str] = &[
    "def", "class", "fn", "pub", "func", "function", "const", "let", "var", "import", "from",
    "export", "return",
];

pub(crate) fn is_pasted(line: &str) -> bool {
    let text = line.trim();
    let is_indented = line.starts_with('\t') || line.starts_with("  ");
    (is_indented && !is_list_item(text))
        || TOOL_OPENINGS.iter().any(|opening| text.starts_with(opening))
        || is_log_entry(text)
        || is_trace(text)
        || is_statement(text)
        || is_dense_with_symbols(text)
}

/// Whether most of the text is punctuation and names that no sentence would have.
pub(crate) fn is_dense_with_symbols(text: &str) -> bool {
    let has_symbol = |word: &str| word.bytes().any(|byte| b"{}[]()<>=;|\\\"".contains(&byte));
    let (mut symbolic, mut plain) = (0, 0);
    for word in text.split_ascii_whitespace() {
        if !word.is_ascii() {
            // Scripts without spaces fit a sentence into one such word.
            plain += 3;
        } else if has_symbol(word) {
            symbolic += 1;
        } else if word.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
            plain += 1;
        }
    }
    symbolic > plain
}

fn is_list_item(text: &str) -> bool {
    let after_number = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
    ["- ", "* ", ". ", ") "].iter().any(|marker| after_number.starts_with(marker))
}

fn is_log_entry(text: &str) -> bool {
    let is_timestamp = |word: &str| {
        word.bytes().filter(u8::is_ascii_digit).count() >= 6
            && word.contains([':', '-', '/', '.'])
            && word.is_ascii()
    };
    let mut opening =
        text.split_ascii_whitespace().take(3).map(|word| word.trim_matches(['[', ']', ':']));
    opening.next().is_some_and(|word| is_timestamp(word) || LOG_LEVELS.contains(&word))
        || opening.any(|word| is_timestamp(word) && word.matches(':').count() == 2)
}

/// `KeyError: 'id'`, `at main (app.js:3)` or `src/app.c:3:1: expected ';'`.
fn is_trace(text: &str) -> bool {
    let (first, rest) = text.split_once(' ').unwrap_or((text, ""));
    let is_label = first.ends_with(':') || rest.is_empty() || rest.starts_with('[');
    let name = first.trim_end_matches(':');
    let names_place = |word: &str| {
        word.split(':').skip(1).any(|part| part.starts_with(|c: char| c.is_ascii_digit()))
    };
    (is_label
        && first.is_ascii()
        && (name.ends_with("Error") || name.ends_with("Exception") || names_place(name)))
        || (first == "at" && names_place(rest) && rest.split(' ').count() <= 3)
}

fn is_statement(text: &str) -> bool {
    let (first, rest) = text.split_once(' ').unwrap_or((text, ""));
    // Code has a symbol right after the name, where a sentence has more words.
    let has_early_symbol =
        rest.split(' ').take(2).any(|word| word.contains(['=', '{']) || word.find('(') > Some(0));
    let is_declaration = DECLARATIONS.contains(&first)
        && (has_early_symbol || rest.contains(" import ") || !rest.contains(' '));
    text.ends_with(['{', '}'])
        || (text.ends_with(';') && text.contains(['(', '=']))
        || is_declaration
        || rest.starts_with("= ")
}
