//! Splits a request into clauses of plain lower-case words.
//!
//! Names from code and quoted text become one placeholder, because `summarize_invoice` and a button
//! labelled "Review" say nothing about what is asked. In scripts without spaces each character is a word.

/// Stands for a path, an identifier or a quotation.
const NAME: &str = "<name>";
const NUMBER: &str = "<number>";

pub(crate) struct Clause {
    pub(crate) words: Vec<String>,
    /// The mark that ended it, in its ASCII form. The end of the request counts as a full stop.
    pub(crate) ending: char,
}

impl Clause {
    /// Returns whether one of `phrases` stands anywhere in the clause.
    pub(crate) fn has(&self, phrases: &[&str]) -> bool {
        (0..self.words.len()).any(|at| opening_phrase(&self.words[at..], phrases).is_some())
    }
}

pub(crate) fn clauses_of(request: &str) -> Vec<Clause> {
    let mut clauses = Vec::new();
    let mut words = Vec::new();
    let mut rest = request;
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        if let Some(quoted) = quotation_length(rest) {
            words.push(NAME.into());
            length = quoted;
        } else if stands_alone(first) {
            words.push(first.into());
        } else if is_letter(first) {
            length = token_length(rest);
            push_token(&rest[..length], rest[length..].starts_with("()"), &mut words);
        } else if let Some(ending) = ending_at(rest)
            && !words.is_empty()
        {
            clauses.push(Clause { words: std::mem::take(&mut words), ending });
        }
        rest = &rest[length..];
    }
    if !words.is_empty() {
        clauses.push(Clause { words, ending: '.' });
    }
    clauses
}

/// How many of the opening `words` spell one of the `phrases`, whose words are joined by spaces.
pub(crate) fn opening_phrase(words: &[String], phrases: &[&str]) -> Option<usize> {
    let first = words.first()?.as_bytes();
    phrases.iter().filter(|phrase| phrase.as_bytes().first() == first.first()).find_map(|phrase| {
        let mut count = 0;
        for part in phrase.split(' ') {
            words.get(count).filter(|word| *word == part)?;
            count += 1;
        }
        Some(count)
    })
}

/// Thai, kana, Han and Hangul. Korean has spaces, but its endings hide the stems.
pub(crate) fn stands_alone(letter: char) -> bool {
    matches!(letter, '\u{e01}'..='\u{e4e}' | '\u{3041}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}')
}

fn is_letter(letter: char) -> bool {
    // Combining accents and some Devanagari signs are not alphabetic to Unicode.
    (letter.is_alphanumeric() && !stands_alone(letter))
        || matches!(letter, '\u{300}'..='\u{36f}' | '\u{900}'..='\u{963}')
}

fn quotation_length(text: &str) -> Option<usize> {
    let opening = text.chars().next()?;
    let closing = match opening {
        '`' | '"' | '\'' => opening,
        '“' => '”',
        '«' => '»',
        '「' => '」',
        _ => return None,
    };
    let inside = &text[opening.len_utf8()..];
    let (end, _) = inside.char_indices().take(80).find(|&(_, letter)| letter == closing)?;
    let after = &inside[end + closing.len_utf8()..];
    // An apostrophe inside a later word closes nothing.
    if after.starts_with(is_letter) { None } else { Some(text.len() - after.len()) }
}

/// A token runs on through punctuation that has a letter after it, as in `src/main.rs` or "don't".
fn token_length(text: &str) -> usize {
    let continues = |at: usize, letter: char| {
        is_letter(letter)
            || letter == '_'
            || ("./'’-".contains(letter) && text[at + letter.len_utf8()..].starts_with(is_letter))
    };
    text.char_indices()
        .find(|&(at, letter)| !continues(at, letter))
        .map_or(text.len(), |(at, _)| at)
}

fn push_token(token: &str, is_called: bool, words: &mut Vec<String>) {
    let is_camel_case = token
        .as_bytes()
        .windows(2)
        .any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    if token.starts_with(|letter: char| letter.is_ascii_digit()) {
        words.push(NUMBER.into());
    } else if is_called || is_camel_case || token.contains(['_', '.', '/']) {
        words.push(NAME.into());
    } else {
        let plain =
            |part: &str| part.chars().flat_map(char::to_lowercase).filter_map(unaccented).collect();
        words.extend(token.split('-').map(plain).filter(|word: &String| !word.is_empty()));
    }
}

/// People in a hurry leave out accents and apostrophes, so both spellings must meet.
fn unaccented(letter: char) -> Option<char> {
    Some(match letter {
        '\'' | '’' | '\u{300}'..='\u{36f}' => return None,
        'à'..='å' | 'ą' => 'a',
        'ç' | 'ć' | 'č' => 'c',
        'è'..='ë' | 'ę' | 'ě' => 'e',
        'ğ' => 'g',
        'ì'..='ï' | 'ı' => 'i',
        'ł' => 'l',
        'ñ' | 'ń' => 'n',
        'ò'..='ö' => 'o',
        'ś' | 'ş' | 'š' => 's',
        'ù'..='ü' => 'u',
        'ź' | 'ż' | 'ž' => 'z',
        'ё' => 'е',
        _ => letter,
    })
}

fn ending_at(text: &str) -> Option<char> {
    match text.chars().next()? {
        ',' | '，' | '、' | '،' => Some(','),
        ':' | '：' => Some(':'),
        '?' | '？' | '؟' => Some('?'),
        '!' | '！' | '。' | '।' | '；' | '\n' | '—' | '–' => Some('.'),
        // Not the dot of `.env`, the dash of `--flag` or the semicolon of "tl;dr".
        '.' | ';' | '-' if text[1..].starts_with(char::is_whitespace) => Some('.'),
        _ => None,
    }
}
