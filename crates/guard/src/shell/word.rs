//! Takes a word's text apart. Both parsers leave that to brush's word parser.

use brush_parser::ParserOptions;
use brush_parser::word::{
    self, BraceExpressionMember, BraceExpressionOrText, Parameter, ParameterExpr, SpecialParameter,
    TildeExpr, WordPiece, WordPieceWithSource,
};

use super::expansion_limits::{check_interpolated, check_subscripts_of_word};
use super::skeleton::{PLACEHOLDER, Skeleton};
use super::{Lowering, Parsed, Part, Redirect, Unreadable, Word, by_brush};

const MAX_BRACE_WORDS: usize = 1024;

impl Lowering<'_> {
    /// The words that an argument stands for: several, if it has braces.
    pub(super) fn arguments(self, text: &str) -> Parsed<Vec<Word>> {
        check_subscripts_of_word(text)?;
        // brush backtracks on each brace that does not close, and bash leaves such a word as it is.
        let is_closed = (1..=text.matches('}').count()).contains(&text.matches('{').count());
        let may_expand = is_closed && (text.contains(',') || text.contains(".."));
        let braces = may_expand.then(|| {
            by_brush(|| word::parse_brace_expansions(text, &ParserOptions::default())).ok()?
        });
        match braces.flatten() {
            Some(pieces) => expand_braces(&pieces)?.iter().map(|text| self.word(text)).collect(),
            None => Ok(vec![self.word(text)?]),
        }
    }

    pub(super) fn word(self, text: &str) -> Parsed<Word> {
        if !text.contains(['$', '`', '\\', '\'', '"', '~']) {
            return Ok(Word(vec![Part::Text(text.to_owned())]));
        }
        check_subscripts_of_word(text)?;
        let pieces = by_brush(|| word::parse(text, &ParserOptions::default()))?;
        self.parts(text, pieces, false).map(Word)
    }

    /// `body` is what the parser found, which is normally a lifted body's placeholder.
    pub(super) fn heredoc(self, body: &str, expands: bool) -> Parsed<Redirect> {
        let number =
            body.trim().strip_prefix(PLACEHOLDER).and_then(|number| number.parse::<usize>().ok());
        let body = number.and_then(|number| self.bodies.get(number).copied()).unwrap_or(body);
        let word = if expands {
            self.interpolated(body)?
        } else {
            Word(vec![Part::Text(body.to_owned())])
        };
        Ok(Redirect::Feed(word))
    }

    /// Text in which only `$` and backticks are special.
    pub(super) fn interpolated(self, text: &str) -> Parsed<Word> {
        if !text.contains(['$', '`']) {
            return Ok(Word(vec![Part::Text(text.to_owned())]));
        }
        check_interpolated(text)?;
        let pieces = by_brush(|| word::parse_heredoc(text, &ParserOptions::default()))?;
        self.deeper()?.parts(text, pieces, true).map(Word)
    }

    fn parts(
        self,
        source: &str,
        pieces: Vec<WordPieceWithSource>,
        is_quoted: bool,
    ) -> Parsed<Vec<Part>> {
        let mut parts = Vec::new();
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let variable = |name: &str| Part::Variable {
                name: name.to_owned(),
                default: None,
                is_quoted: true,
            };
            parts.push(match piece {
                WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => Part::Text(text),
                WordPiece::AnsiCQuotedText(text) => Part::Text(unescape(&text)),
                WordPiece::EscapeSequence(text) => Part::Text(text[1..].replace('\n', "")),
                WordPiece::DoubleQuotedSequence(inner)
                | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    if !inner.is_empty() {
                        parts.extend(self.parts(source, inner, true)?);
                        continue;
                    }
                    Part::Text(String::new())
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => Part::Home(None),
                WordPiece::TildeExpansion(TildeExpr::UserHome(user)) => Part::Home(Some(user)),
                WordPiece::TildeExpansion(TildeExpr::WorkingDir) => variable("PWD"),
                WordPiece::TildeExpansion(_) => variable("OLDPWD"),
                WordPiece::CommandSubstitution(text)
                | WordPiece::BackquotedCommandSubstitution(text) => {
                    // One in a here-document's body was not scanned with the rest of the command.
                    Skeleton::of(&text)?;
                    Part::Substitution { script: self.script(&text)?, is_quoted }
                }
                WordPiece::ArithmeticExpression(expression) => {
                    Part::Opaque(self.interpolated(&expression.value)?)
                }
                WordPiece::ParameterExpansion(expansion) => {
                    let text = source.get(start_index + 1..end_index).unwrap_or_default();
                    self.parameter(&expansion, text, is_quoted)?
                }
            });
        }
        Ok(parts)
    }

    /// `text` is the expansion without its `$`.
    fn parameter(self, expansion: &ParameterExpr, text: &str, is_quoted: bool) -> Parsed<Part> {
        let (parameter, default) = match expansion {
            ParameterExpr::Parameter { parameter, indirect: false }
            | ParameterExpr::IndicateErrorIfNullOrUnset { parameter, indirect: false, .. } => {
                (parameter, None)
            }
            ParameterExpr::UseDefaultValues {
                parameter, indirect: false, default_value, ..
            }
            | ParameterExpr::AssignDefaultValues {
                parameter,
                indirect: false,
                default_value,
                ..
            } => (parameter, default_value.as_deref()),
            _ => return self.interpolated(text).map(Part::Opaque),
        };
        let name = match parameter {
            Parameter::Named(name) | Parameter::NamedWithAllIndices { name, .. } => name.clone(),
            Parameter::Positional(number) => number.to_string(),
            Parameter::Special(SpecialParameter::AllPositionalParameters { .. }) => "@".to_owned(),
            _ => return self.interpolated(text).map(Part::Opaque),
        };
        let default = default
            .map(|text| self.deeper()?.word(text).or_else(|_| self.interpolated(text)))
            .transpose()?;
        Ok(Part::Variable { name, default, is_quoted })
    }
}

/// A range is represented by its two ends.
fn expand_braces(pieces: &[BraceExpressionOrText]) -> Parsed<Vec<String>> {
    let mut words = vec![String::new()];
    for piece in pieces {
        let mut choices = Vec::new();
        match piece {
            BraceExpressionOrText::Text(text) => choices.push(text.clone()),
            BraceExpressionOrText::Expr(members) => {
                for member in members {
                    choices.extend(match member {
                        BraceExpressionMember::Child(pieces) => expand_braces(pieces)?,
                        BraceExpressionMember::NumberSequence { start, end, .. } => {
                            vec![start.to_string(), end.to_string()]
                        }
                        BraceExpressionMember::CharSequence { start, end, .. } => {
                            vec![start.to_string(), end.to_string()]
                        }
                    });
                }
            }
        }
        if words.len() * choices.len() > MAX_BRACE_WORDS {
            return Err(Unreadable::TooManySteps);
        }
        words = words
            .iter()
            .flat_map(|word| choices.iter().map(move |choice| format!("{word}{choice}")))
            .collect();
    }
    Ok(words)
}

/// Resolves the backslash escapes that `$'…'`, `printf` and most languages' strings share.
pub(crate) fn unescape(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let number =
            |digits: Option<&str>, radix| u8::from_str_radix(digits?, radix).ok().map(char::from);
        let (character, length) = match after.chars().next() {
            None => (Some('\\'), 0),
            Some('x') if number(after.get(1..3), 16).is_some() => (number(after.get(1..3), 16), 3),
            Some('0'..='7') if number(after.get(..3), 8).is_some() => {
                (number(after.get(..3), 8), 3)
            }
            Some('n' | '0') => (Some('\n'), 1),
            Some('t') => (Some('\t'), 1),
            Some(other) => (Some(other), other.len_utf8()),
        };
        plain.extend(character);
        rest = &after[length..];
    }
    plain + rest
}
