//! A small parser for the parts of Python and JavaScript that decide what a one-liner touches.
//!
//! It knows strings, calls, lists, assignments and loops. Anything else becomes [`Kind::Other`]
//! around the expressions in it, so a syntax error hides no call. The full
//! grammars would add a megabyte to every program that holds the guard.

use crate::shell::unescape;

/// How deep brackets and blocks may nest. It is far more than real code needs.
const MAX_NESTING: usize = 48;

/// How many calls, members and indexes make one chain. The rest of a longer one starts another.
const MAX_CHAIN: usize = 48;

/// Operators that start like one to which the parser gives a meaning.
const LONG_OPERATORS: [&str; 18] = [
    "===", "!==", "...", "=>", "==", "!=", "<=", ">=", "+=", "-=", "*=", "/=", "%=", "++", "--",
    "**", "//", "?.",
];

/// Keywords that leave the value of the expression after them as it is.
const TRANSPARENT_KEYWORDS: [&str; 6] = ["const", "let", "var", "await", "new", "return"];

/// JavaScript keywords after which a slash starts a regular expression, and is no division.
const LEADING_KEYWORDS: [&str; 7] = ["typeof", "void", "case", "else", "in", "throw", "yield"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::trace) enum Dialect {
    Python,
    JavaScript,
}

/// An expression or a statement, with the code that it was read from.
pub(super) struct Node<'t> {
    pub(super) source: &'t str,
    pub(super) kind: Kind<'t>,
}

pub(super) enum Kind<'t> {
    Name,
    /// A piece of a string, without its escapes.
    Literal(String),
    /// A string's pieces, or the operands of `+`.
    Concatenation(Vec<Node<'t>>),
    /// The operands of `/`.
    PathJoin(Vec<Node<'t>>),
    List(Vec<Node<'t>>),
    Member {
        object: Box<Node<'t>>,
        name: &'t str,
    },
    Call {
        callee: Box<Node<'t>>,
        arguments: Vec<Node<'t>>,
        arguments_source: &'t str,
    },
    Assignment {
        name: &'t str,
        value: Box<Node<'t>>,
    },
    ForEach {
        name: &'t str,
        items: Box<Node<'t>>,
        body: Vec<Node<'t>>,
    },
    /// Any other loop, or a function, whose calls are not counted.
    Repeated(Vec<Node<'t>>),
    Other(Vec<Node<'t>>),
}

/// Returns the statements of `code`, unless it nests too deep to be read.
pub(super) fn parse(dialect: Dialect, code: &str) -> Option<Vec<Node<'_>>> {
    let is_python = dialect == Dialect::Python;
    let mut parser = Parser {
        code,
        at: 0,
        is_python,
        nesting: 0,
        is_too_deep: false,
        is_in_brackets: false,
        indent: indent_of(code),
        indent_measured_at: 0,
    };
    let mut statements = parser.statements(Extent::Brackets);
    // A closing bracket that nothing opened hides none of what follows it.
    while parser.take_character().is_some() {
        statements.extend(parser.statements(Extent::Brackets));
    }
    if parser.is_too_deep { None } else { Some(statements) }
}

struct Parser<'t> {
    code: &'t str,
    at: usize,
    is_python: bool,
    nesting: usize,
    is_too_deep: bool,
    /// Whether a line break is only white space here.
    is_in_brackets: bool,
    /// The indent of the line that `indent_measured_at` is in.
    indent: usize,
    indent_measured_at: usize,
}

/// Where a run of statements ends, if no closing bracket comes first.
#[derive(Clone, Copy)]
enum Extent {
    Brackets,
    /// At a line that is indented by no more than this.
    IndentedPast(usize),
}

/// What surrounds a clause, which is the code between two commas, semicolons or line breaks.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// `name = value` gives the name that value.
    Statement,
    /// In Python, `name = value` is a keyword argument or assigns a part of a tuple.
    Item,
    /// A colon ends the clause.
    BeforeColon,
}

impl<'t> Parser<'t> {
    fn statements(&mut self, extent: Extent) -> Vec<Node<'t>> {
        let (mut statements, mut place) = (Vec::new(), Place::Statement);
        loop {
            self.skip_blanks();
            match self.rest().chars().next() {
                None | Some(')' | ']' | '}') => return statements,
                Some('\n') if self.ends_at_this_line(extent) => return statements,
                Some(separator @ (',' | ';' | '\n')) => {
                    self.at += 1;
                    place = if separator == ',' { Place::Item } else { Place::Statement };
                }
                Some(_) if self.is_in_brackets => statements.push(self.clause(Place::Item)),
                Some(_) => statements.push(self.clause(place)),
            }
        }
    }

    fn ends_at_this_line(&self, extent: Extent) -> bool {
        let Extent::IndentedPast(outer) = extent else { return false };
        let next_line = &self.rest()[1..];
        let indent = indent_of(next_line);
        indent <= outer && !next_line[indent..].starts_with(['\n', '\r', '#'])
    }

    fn clause(&mut self, place: Place) -> Node<'t> {
        self.skip_blanks();
        let (start, mut parts) = (self.at, Vec::<Node<'t>>::new());
        let (mut has_operator, mut is_comprehension) = (false, false);
        if self.nesting == MAX_NESTING {
            // Going to the end makes every caller return.
            (self.is_too_deep, self.at) = (true, self.code.len());
        }
        self.nesting += 1;
        while !self.is_at_end_of_clause(place) {
            if self.is_python && self.is_in_brackets && self.take_word("for") {
                is_comprehension = true;
            } else if self.is_python
                && parts.last().is_some_and(can_get_name)
                && self.take_word("as")
            {
                let (name, value) = (self.word(), Box::new(parts.remove(parts.len() - 1)));
                parts.push(self.node(start, Kind::Assignment { name, value }));
            } else if !self.is_python && LEADING_KEYWORDS.iter().any(|it| self.take_word(it)) {
                has_operator = true;
            } else if !self.is_python && self.take_word("if") {
                parts.extend(self.condition_and_block());
            } else if let Some(expression) = self.sum() {
                parts.push(expression);
            } else {
                match (self.take_operator(), parts.pop()) {
                    ("=", Some(target)) => parts.push(self.assignment(target, place)),
                    (":", Some(name))
                        if self.is_python && parts.is_empty() && is_annotated(&name, place) =>
                    {
                        self.skip_blanks();
                        parts.extend(self.sum());
                        parts.push(name);
                    }
                    ("=>", _) if !self.is_python => {
                        let body = self.javascript_body();
                        parts.push(self.node(start, Kind::Repeated(body)));
                    }
                    (_, previous) => {
                        parts.extend(previous);
                        has_operator = true;
                    }
                }
            }
        }
        self.nesting -= 1;
        if is_comprehension {
            self.node(start, Kind::Repeated(parts))
        } else if parts.len() == 1 && !has_operator {
            parts.remove(0)
        } else {
            self.node(start, Kind::Other(parts))
        }
    }

    fn is_at_end_of_clause(&mut self, place: Place) -> bool {
        self.skip_blanks();
        match self.rest().chars().next() {
            None | Some(',' | ';' | '\n' | ')' | ']' | '}') => true,
            Some(next) => next == ':' && place == Place::BeforeColon,
        }
    }

    fn assignment(&mut self, target: Node<'t>, place: Place) -> Node<'t> {
        let (start, name) = (self.at - "=".len(), target.source);
        if !self.is_python {
            self.skip_blanks_and_line_breaks();
        }
        let mut value = self.clause(place);
        if self.is_python && self.is_in_brackets {
            return self.node(start, Kind::Other(vec![value]));
        }
        if self.is_python && (place != Place::Statement || self.rest().starts_with(',')) {
            value = self.node(start, Kind::Other(vec![value]));
        }
        let assignment = self.node(start, Kind::Assignment { name, value: Box::new(value) });
        self.node(start, Kind::Other(vec![target, assignment]))
    }

    fn sum(&mut self) -> Option<Node<'t>> {
        self.joined_by(&["+"], Self::product, Kind::Concatenation)
    }

    fn product(&mut self) -> Option<Node<'t>> {
        self.joined_by(&["*", "%", "**", "//"], Self::quotient, Kind::Other)
    }

    fn quotient(&mut self) -> Option<Node<'t>> {
        self.joined_by(&["/"], Self::chain, Kind::PathJoin)
    }

    fn joined_by(
        &mut self,
        operators: &[&str],
        operand: fn(&mut Self) -> Option<Node<'t>>,
        kind: fn(Vec<Node<'t>>) -> Kind<'t>,
    ) -> Option<Node<'t>> {
        let (start, mut operands) = (self.at, vec![operand(self)?]);
        while operators.contains(&self.next_operator()) {
            self.take_operator();
            self.skip_blanks_and_line_breaks();
            let unreadable = self.node(self.at, Kind::Other(Vec::new()));
            operands.push(operand(self).unwrap_or(unreadable));
        }
        if operands.len() == 1 { operands.pop() } else { Some(self.node(start, kind(operands))) }
    }

    /// Reads an operand with the members, calls and indexes that follow it.
    fn chain(&mut self) -> Option<Node<'t>> {
        while let Some(keyword) = self.transparent_keyword() {
            self.take_word(keyword);
        }
        let (start, mut node) = (self.at, self.operand()?);
        if matches!(node.kind, Kind::ForEach { .. } | Kind::Repeated(_)) {
            return Some(node);
        }
        for _ in 0..MAX_CHAIN {
            let operator = self.next_operator();
            let from = self.at;
            let kind = match operator {
                "." | "?." => {
                    self.take_operator();
                    self.skip_blanks_and_line_breaks();
                    match self.word() {
                        "" if operator == "?." => continue,
                        name => Kind::Member { object: Box::new(node), name },
                    }
                }
                "(" | "`" => {
                    let arguments =
                        if operator == "(" { self.bracketed() } else { self.string(false) };
                    let arguments_source = &self.code[from..self.at];
                    Kind::Call { callee: Box::new(node), arguments, arguments_source }
                }
                "[" => Kind::Other(std::iter::once(node).chain(self.bracketed()).collect()),
                "++" | "--" => {
                    self.take_operator();
                    Kind::Other(vec![node])
                }
                _ => break,
            };
            node = self.node(start, kind);
        }
        Some(node)
    }

    /// Returns the transparent keyword that comes next. Most of them are ordinary names in Python.
    fn transparent_keyword(&self) -> Option<&'static str> {
        let is_keyword = |word: &str| !self.is_python || matches!(word, "await" | "return");
        TRANSPARENT_KEYWORDS.into_iter().find(|word| is_keyword(word) && self.is_at_word(word))
    }

    fn operand(&mut self) -> Option<Node<'t>> {
        let (start, first) = (self.at, self.rest().chars().next()?);
        let kind = match first {
            _ if self.is_at_string() => Kind::Concatenation(self.adjacent_strings()),
            '(' | '[' | '{' => {
                let items = self.bracketed();
                let has_last_comma =
                    self.code[start..self.at].trim_end_matches([')', ' ']).ends_with(',');
                match (first, &items[..]) {
                    ('{', _) | (_, [Node { kind: Kind::Repeated(_), .. }]) => Kind::Other(items),
                    ('(', [_]) if !has_last_comma => Kind::Concatenation(items),
                    ('(', _) if !self.is_python => Kind::Other(items),
                    _ => Kind::List(items),
                }
            }
            '/' if !self.is_python => self.regular_expression(),
            '0'..='9' => {
                self.take_while(|it| it == '.' || is_in_word(it));
                Kind::Other(Vec::new())
            }
            _ if is_in_word(first) => match self.word() {
                word if self.is_python => self.python_construct(word, start),
                word => self.javascript_construct(word),
            },
            _ => return None,
        };
        Some(self.node(start, kind))
    }

    /// Reads what stands between the opening bracket that comes next and its closing one.
    fn bracketed(&mut self) -> Vec<Node<'t>> {
        let is_block = self.take_character() == Some('{') && !self.is_python;
        let outer = std::mem::replace(&mut self.is_in_brackets, !is_block);
        let items = self.statements(Extent::Brackets);
        self.is_in_brackets = outer;
        self.take_character();
        items
    }

    /// Reads the loop or function that `word`, which stands at `start`, begins.
    fn python_construct(&mut self, word: &str, start: usize) -> Kind<'t> {
        if !matches!(word, "for" | "while" | "def" | "lambda") {
            return Kind::Name;
        }
        let extent = Extent::IndentedPast(self.indent_of_line_at(start));
        self.skip_blanks();
        let name = if matches!(word, "for" | "def") { self.word() } else { "" };
        let is_for_each = word == "for" && self.take_word("in");
        let mut parts = vec![self.clause(Place::BeforeColon)];
        while self.take(",") {
            parts.push(self.clause(Place::BeforeColon));
        }
        self.take(":");
        let body =
            if word == "lambda" { vec![self.clause(Place::Item)] } else { self.statements(extent) };
        if is_for_each && parts.len() == 1 {
            return Kind::ForEach { name, items: Box::new(parts.remove(0)), body };
        }
        parts.extend(body);
        Kind::Repeated(parts)
    }

    /// Returns the indent of the line that `position` is in. No earlier call had a later position.
    fn indent_of_line_at(&mut self, position: usize) -> usize {
        let passed = self.indent_measured_at;
        if let Some(line_end) = self.code[passed..position].rfind('\n') {
            self.indent = indent_of(&self.code[passed + line_end + 1..]);
        }
        self.indent_measured_at = position;
        self.indent
    }

    /// Reads the loop or function that `word` begins.
    fn javascript_construct(&mut self, word: &str) -> Kind<'t> {
        if !matches!(word, "for" | "while" | "do" | "function") {
            return Kind::Name;
        }
        if word != "do" {
            // This passes over the `*` and the name of a function, or the `await` of a loop.
            self.take_while(|it| is_in_word(it) || matches!(it, ' ' | '*'));
        }
        if word == "for"
            && let Some(name) = self.take_loop_variable()
        {
            let outer = std::mem::replace(&mut self.is_in_brackets, true);
            let items = Box::new(self.clause(Place::Item));
            self.is_in_brackets = outer;
            self.take(")");
            return Kind::ForEach { name, items, body: self.javascript_body() };
        }
        let mut parts = if self.rest().starts_with('(') { self.bracketed() } else { Vec::new() };
        // The `while` that ends a `do` loop has no body.
        if word != "while" || !self.is_at_end_of_clause(Place::Statement) {
            parts.extend(self.javascript_body());
        }
        Kind::Repeated(parts)
    }

    /// Takes `(const NAME of` or the like, if that comes next, and returns the name.
    fn take_loop_variable(&mut self) -> Option<&'t str> {
        let start = self.at;
        if self.take("(") {
            self.skip_blanks();
            if let Some(keyword) = self.transparent_keyword() {
                self.take_word(keyword);
            }
            let name = self.word();
            if self.take_word("of") || self.take_word("in") {
                return Some(name);
            }
        }
        self.at = start;
        None
    }

    /// Reads the condition of an `if`, and its block if it has one.
    fn condition_and_block(&mut self) -> Vec<Node<'t>> {
        let mut parts = if self.rest().starts_with('(') { self.bracketed() } else { Vec::new() };
        self.skip_blanks();
        if self.rest().starts_with('{') {
            parts.extend(self.bracketed());
        }
        parts
    }

    fn javascript_body(&mut self) -> Vec<Node<'t>> {
        self.skip_blanks_and_line_breaks();
        if self.rest().starts_with('{') { self.bracketed() } else { vec![self.clause(Place::Item)] }
    }

    fn regular_expression(&mut self) -> Kind<'t> {
        self.at += 1;
        let mut is_in_class = false;
        while let Some(character) = self.take_character() {
            match character {
                '\\' => _ = self.take_character(),
                '[' | ']' => is_in_class = character == '[',
                '/' if !is_in_class => break,
                '\n' => break,
                _ => {}
            }
        }
        Kind::Other(Vec::new())
    }

    fn is_at_string(&self) -> bool {
        let is_prefix = |it: &char| self.is_python && "rbfuRBFU".contains(*it);
        let prefix = self.rest().chars().take(2).take_while(is_prefix).count();
        self.rest()[prefix..].starts_with(['\'', '"', '`'])
    }

    /// Reads a string and, in Python, those that follow it with no operator between.
    fn adjacent_strings(&mut self) -> Vec<Node<'t>> {
        let mut pieces = Vec::new();
        loop {
            let is_formatted = self.word().contains(['f', 'F']);
            pieces.extend(self.string(is_formatted));
            self.skip_blanks();
            if !self.is_python || !self.is_at_string() {
                return pieces;
            }
        }
    }

    /// Reads the string whose opening quote comes next, and returns its pieces.
    fn string(&mut self, is_formatted: bool) -> Vec<Node<'t>> {
        let rest = self.rest();
        let is_triple = self.is_python && (rest.starts_with("'''") || rest.starts_with("\"\"\""));
        let quote = &rest[..if is_triple { 3 } else { 1 }];
        let is_template = quote == "`" && !self.is_python;
        let opener = if is_template { "${" } else { "{" };
        let has_code = is_formatted || is_template;
        self.at += quote.len();
        let (mut pieces, mut start) = (Vec::new(), self.at);
        loop {
            let rest = self.rest();
            let is_unclosed =
                rest.is_empty() || rest.starts_with('\n') && matches!(quote, "'" | "\"");
            if is_unclosed || rest.starts_with(quote) {
                pieces.push(self.literal(start));
                self.take(quote);
                return pieces;
            } else if is_formatted && rest.starts_with("{{") {
                self.at += 2;
            } else if has_code && rest.starts_with(opener) {
                pieces.push(self.literal(start));
                self.at += opener.len();
                pieces.push(self.interpolation());
                start = self.at;
            } else if self.take_character() == Some('\\')
                && !(is_formatted && self.rest().starts_with('{'))
            {
                self.take_character();
            }
        }
    }

    fn literal(&self, start: usize) -> Node<'t> {
        self.node(start, Kind::Literal(unescape(&self.code[start..self.at])))
    }

    /// Reads the code in a string, up to and with its closing brace.
    fn interpolation(&mut self) -> Node<'t> {
        let outer = std::mem::replace(&mut self.is_in_brackets, true);
        let place = if self.is_python { Place::BeforeColon } else { Place::Item };
        let (start, mut parts) = (self.at, vec![self.clause(place)]);
        while self.take(",") {
            parts.push(self.clause(place));
        }
        self.is_in_brackets = outer;
        // What is left is a format, such as `:>10`.
        self.take_while(|it| !matches!(it, '}' | '\n'));
        self.take("}");
        if parts.len() == 1 { parts.remove(0) } else { self.node(start, Kind::Other(parts)) }
    }

    /// Passes over spaces and comments, and over line breaks that end no statement.
    fn skip_blanks(&mut self) {
        loop {
            let is_in_brackets = self.is_in_brackets;
            self.take_while(|it| it.is_whitespace() && (it != '\n' || is_in_brackets));
            if self.take(if self.is_python { "#" } else { "//" }) {
                self.take_while(|it| it != '\n');
            } else if !self.is_python && self.take("/*") {
                self.at += self.rest().find("*/").map_or(self.rest().len(), |end| end + 2);
            } else if self.is_continued_on_next_line() {
                self.at += 1;
            } else if !self.take("\\\n") {
                return;
            }
        }
    }

    fn is_continued_on_next_line(&self) -> bool {
        let Some(next_line) = self.rest().strip_prefix('\n') else { return false };
        let next_line = &next_line[indent_of(next_line)..];
        !self.is_python && (next_line.starts_with('.') || next_line.starts_with("+ "))
    }

    fn skip_blanks_and_line_breaks(&mut self) {
        let outer = std::mem::replace(&mut self.is_in_brackets, true);
        self.skip_blanks();
        self.is_in_brackets = outer;
    }

    /// Returns the operator that comes next, or else the next character.
    fn next_operator(&mut self) -> &'t str {
        self.skip_blanks();
        let rest = self.rest();
        let long = LONG_OPERATORS.into_iter().find(|it| rest.starts_with(it));
        long.unwrap_or(&rest[..rest.chars().next().map_or(0, char::len_utf8)])
    }

    /// Takes the operator that comes next. The end of a clause is left for the clause to find.
    fn take_operator(&mut self) -> &'t str {
        if self.is_at_end_of_clause(Place::Item) {
            return "";
        }
        let operator = self.next_operator();
        self.at += operator.len();
        operator
    }

    fn is_at_word(&self, word: &str) -> bool {
        self.rest().strip_prefix(word).is_some_and(|after| !after.starts_with(is_in_word))
    }

    /// Takes `word` and the blanks around it, if it comes next.
    fn take_word(&mut self, word: &str) -> bool {
        self.skip_blanks();
        let is_there = self.is_at_word(word) && self.take(word);
        self.skip_blanks();
        is_there
    }

    fn word(&mut self) -> &'t str {
        self.take_while(is_in_word)
    }

    fn take(&mut self, text: &str) -> bool {
        let is_there = self.rest().starts_with(text);
        if is_there {
            self.at += text.len();
        }
        is_there
    }

    fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> &'t str {
        let rest = self.rest();
        let length = rest.find(|it| !is_wanted(it)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    fn take_character(&mut self) -> Option<char> {
        let character = self.rest().chars().next()?;
        self.at += character.len_utf8();
        Some(character)
    }

    fn rest(&self) -> &'t str {
        &self.code[self.at..]
    }

    /// Returns a node for the code from `start` to here.
    fn node(&self, start: usize, kind: Kind<'t>) -> Node<'t> {
        Node { source: self.code[start..self.at].trim_end(), kind }
    }
}

/// Returns whether a colon after the first word of a Python clause starts a type, as in `a: str = b`.
fn is_annotated(first: &Node<'_>, place: Place) -> bool {
    place == Place::Statement
        && matches!(first.kind, Kind::Name)
        && !matches!(first.source, "else" | "try" | "except" | "finally")
}

/// Returns whether `as` may follow `node`. A chain of them would nest without a limit.
fn can_get_name(node: &Node<'_>) -> bool {
    !matches!(node.kind, Kind::Assignment { .. })
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_chain_of_names_does_not_overflow_the_stack() {
        let code = "a".to_owned() + &" as a".repeat(30_000);
        assert_eq!(parse(Dialect::Python, &code).unwrap().len(), 1);
    }
}
