//! Parses PowerShell and `cmd.exe` into the same nodes as a POSIX shell.
//!
//! It reads commands, pipelines, quoting, variables and brackets, and takes a keyword for a command
//! whose brackets may all run. tree-sitter's grammar would be more exact, but it rejects everyday
//! calls of other programs, such as `git checkout -- .`.

use super::{Assignment, Lowering, MAX_BYTES, Node, Parsed, Part, Redirect, Unreadable, Word};
use crate::options::is_among;

/// Methods that change nothing outside the shell. Any other may do anything.
const HARMLESS_METHODS: &str = "add ceiling combine contains containskey endswith exists floor format \
    getenvironmentvariable getextension getfilename getfullpath gettemppath gettype indexof isnullorempty \
    isnullorwhitespace join match matches max min padleft padright parse round split startswith substring \
    tolower tostring toupper trim trimend trimstart adddays addhours addminutes";
/// More than any 64-bit number has.
const MAX_NUMBER_BYTES: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shell {
    PowerShell,
    Cmd,
}

impl Shell {
    /// The first word of each parsed command. It has the tracer read the rest as this shell would.
    pub(crate) const fn marker(self) -> &'static str {
        match self {
            Self::PowerShell => "powershell:",
            Self::Cmd => "cmd:",
        }
    }

    pub(crate) fn parse(self, source: &str) -> Parsed<Node> {
        if source.len() > MAX_BYTES {
            return Err(Unreadable::TooLarge);
        }
        // PowerShell reads typographic quotes and dashes as the plain ones.
        let source =
            source.replace(['“', '”'], "\"").replace(['‘', '’'], "'").replace(['–', '—'], "-");
        Parser { shell: self, rest: &source, depth: 0 }.statements(None)
    }
}

struct Parser<'a> {
    shell: Shell,
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    /// Reads up to and including `closer`, or else to the end.
    fn statements(&mut self, closer: Option<char>) -> Parsed<Node> {
        self.depth += 1;
        if self.depth > Lowering::MAX_DEPTH {
            return Err(Unreadable::TooDeep);
        }
        let mut statements = Vec::new();
        loop {
            self.skip_blanks();
            let is_cmd = self.shell == Shell::Cmd;
            match self.peek() {
                next if next == closer => break,
                None | Some(')' | '}') => return Err(Unreadable::Syntax),
                Some('\n' | ';') => self.advance(),
                Some('&') if is_cmd => self.advance(),
                _ => statements.push(self.chain()?),
            }
        }
        self.advance();
        self.depth -= 1;
        Ok(Node::Sequence(statements))
    }

    fn chain(&mut self) -> Parsed<Node> {
        let mut links = vec![self.statement()?];
        while self.eat("&&") || self.eat("||") {
            self.rest = self.rest.trim_start();
            links.push(self.statement()?);
        }
        Ok(if links.len() == 1 { links.remove(0) } else { Node::Chain(links) })
    }

    fn statement(&mut self) -> Parsed<Node> {
        if let Some(name) = self.variable_before("", "=") {
            let values = vec![output_of(self.pipeline()?)];
            let assignments = vec![Assignment { name, values }];
            return Ok(Node::Command { assignments, words: Vec::new() });
        }
        if let Some(name) = self.other_assignment() {
            let values = vec![Word(vec![Part::Opaque(output_of(self.pipeline()?))])];
            let assignments = vec![Assignment { name, values }];
            return Ok(Node::Command { assignments, words: Vec::new() });
        }
        if let Some(name) = self.variable_before("foreach (", "in ") {
            let values = vec![output_of(self.statements(Some(')'))?)];
            self.rest = self.rest.trim_start().strip_prefix('{').ok_or(Unreadable::Syntax)?;
            return Ok(Node::For { name, values, body: Box::new(self.statements(Some('}'))?) });
        }
        self.pipeline()
    }

    /// Reads the words of `opening`, a variable and `operator`, if they come next. Returns the name.
    fn variable_before(&mut self, opening: &str, operator: &str) -> Option<String> {
        let mut rest = self.rest;
        for word in opening.split_whitespace() {
            rest = strip_word(rest, word)?;
        }
        let (name, rest) = split_name(rest.strip_prefix('$')?);
        self.rest = strip_word(rest.trim_start(), operator)?;
        Some(variable_name(name))
    }

    /// Reads the start of an assignment such as `[int]$a =`, `$a.b =` or `$a +=`. Returns the name.
    fn other_assignment(&mut self) -> Option<String> {
        let is_in_target = |c: char| c.is_alphanumeric() || "$_:.[]'\" ".contains(c);
        let operator = self.rest.trim_start_matches(is_in_target);
        let target = &self.rest[..self.rest.len() - operator.len()];
        let value = operator.trim_start_matches(['+', '-', '*', '/', '?']).strip_prefix('=')?;
        let is_in_quotes = target.matches(['"', '\'']).count() % 2 == 1;
        if self.shell == Shell::Cmd || !target.starts_with(['$', '[']) || is_in_quotes {
            return None;
        }
        let (name, _) = split_name(target.split_once('$')?.1);
        self.rest = value.trim_start();
        Some(variable_name(name))
    }

    fn pipeline(&mut self) -> Parsed<Node> {
        let mut stages = vec![self.command()?];
        while !self.rest.starts_with("||") && self.eat("|") {
            self.rest = self.rest.trim_start();
            // In a script block, `$_` is what comes down the pipe.
            let words = vec![literal("read"), literal("_")];
            let take_input = Node::Command { assignments: Vec::new(), words };
            stages.push(Node::Sequence(vec![take_input, self.command()?]));
        }
        Ok(if stages.len() == 1 { stages.remove(0) } else { Node::Pipeline(stages) })
    }

    fn command(&mut self) -> Parsed<Node> {
        self.skip_blanks();
        let (mut words, mut redirects) = (vec![literal(self.shell.marker())], Vec::new());
        if self.shell == Shell::PowerShell {
            let is_call = self.eat("&") || self.eat(". ");
            let start = &self.rest[..self.rest.floor_char_boundary(MAX_NUMBER_BYTES)];
            let number = start.split([' ', '.', ')', ',']).next().unwrap_or_default();
            let is_value = self.rest.starts_with(['$', '"', '\'', '(', '{', '[', '@', '-', '!'])
                || number.parse::<i64>().is_ok();
            if is_value && !is_call {
                words.push(literal("write-output"));
            }
        }
        loop {
            self.skip_blanks();
            let stream = self.rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '*');
            if let Some(after) = stream.strip_prefix('>') {
                let takes_stdout = self.rest.starts_with(['>', '1', '*']);
                self.rest = after;
                let appends = self.eat(">");
                if !self.eat("&1") && !self.eat("&2") {
                    self.skip_blanks();
                    let is_nowhere = ["$null", "nul"].iter().any(|it| {
                        strip_word(self.rest, it).is_some_and(|rest| {
                            !rest.starts_with(['.', '/', '\\'])
                                && !rest.starts_with(char::is_alphanumeric)
                        })
                    });
                    let target = self.word()?;
                    let target =
                        if is_nowhere { literal("/dev/null") } else { with_slashes(target) };
                    redirects.push(Redirect::Write { target, takes_stdout, appends });
                }
                continue;
            }
            match self.peek() {
                Some('&') if self.shell == Shell::PowerShell && !self.rest.starts_with("&&") => {
                    self.advance();
                    break;
                }
                None | Some('\n' | ';' | '|' | '&' | ')' | '}') => break,
                Some(',') => self.advance(),
                _ => words.push(self.word()?),
            }
        }
        if words.len() == 1 {
            return Err(Unreadable::Syntax);
        }
        Ok(Node::Command { assignments: Vec::new(), words }.redirected(redirects))
    }

    fn word(&mut self) -> Parsed<Word> {
        let mut parts = Vec::new();
        if self.rest.starts_with('~') {
            self.advance();
            parts.push(Part::Home(None));
        }
        let is_powershell = self.shell == Shell::PowerShell;
        while let Some(next) = self.peek().filter(|c| !c.is_whitespace() && !";|&,>)".contains(*c))
        {
            if next == '"' {
                self.advance();
                self.expandable("\"", &mut parts)?;
            } else if !is_powershell {
                self.piece(&mut parts)?;
            } else if next == '}' {
                break;
            } else if self.eat("@\"") {
                self.expandable("\n\"@", &mut parts)?;
            } else if let Some(end) = [("@'", "\n'@"), ("'", "'")].iter().find(|it| self.eat(it.0))
            {
                let (text, rest) = self.rest.split_once(end.1).ok_or(Unreadable::Syntax)?;
                parts.push(Part::Text(text.to_owned()));
                self.rest = rest;
            } else if self.rest.starts_with("@{") {
                parts.push(self.table()?);
            } else if self.eat("{") {
                parts.push(Part::Opaque(output_of(self.statements(Some('}'))?.maybe())));
            } else if self.eat("@(") || self.eat("(") {
                // What stands before a bracket is a keyword or a method, and the bracket a new word.
                check_method(&parts)?;
                let is_own_word = parts.is_empty();
                let value = output_of(self.statements(Some(')'))?);
                if is_own_word { parts.extend(value.0) } else { parts.push(Part::Opaque(value)) }
            } else {
                self.piece(&mut parts)?;
            }
        }
        if parts.is_empty() { Err(Unreadable::Syntax) } else { Ok(Word(parts)) }
    }

    /// Reads a hash table, each of whose values is a statement.
    fn table(&mut self) -> Parsed<Part> {
        self.rest = &self.rest["@{".len()..];
        self.depth += 1;
        if self.depth > Lowering::MAX_DEPTH {
            return Err(Unreadable::TooDeep);
        }
        let mut values = Vec::new();
        loop {
            let is_in_key =
                |c: char| c.is_alphanumeric() || c.is_whitespace() || "_-.;'\"".contains(c);
            self.rest = self.rest.trim_start_matches(is_in_key);
            if self.eat("}") {
                break;
            } else if !self.eat("=") {
                return Err(Unreadable::UnknownEffect);
            }
            values.push(self.pipeline()?);
        }
        self.depth -= 1;
        Ok(Part::Opaque(output_of(Node::Sequence(values))))
    }

    /// Reads the inside of double quotes, up to and including `end`.
    fn expandable(&mut self, end: &str, parts: &mut Vec<Part>) -> Parsed<()> {
        parts.push(Part::Text(String::new()));
        while !self.eat(end) {
            self.piece(parts)?;
        }
        Ok(())
    }

    /// Reads one character, escape, variable or substitution.
    fn piece(&mut self, parts: &mut Vec<Part>) -> Parsed<()> {
        let variable = |name| Part::Variable { name, default: None, is_quoted: true };
        let is_powershell = self.shell == Shell::PowerShell;
        if is_powershell && self.eat("$(") {
            parts.push(Part::Substitution { script: self.statements(Some(')'))?, is_quoted: true });
        } else if is_powershell && let Some(name) = self.variable() {
            parts.push(match &*name {
                "true" | "false" | "null" => Part::Text(format!("${name}")),
                _ => variable(name),
            });
        } else if is_powershell && self.rest.starts_with("${") {
            return Err(Unreadable::Syntax);
        } else if !is_powershell
            && let Some((name, rest)) =
                self.rest.strip_prefix('%').and_then(|it| it.split_once('%'))
        {
            parts.push(variable(variable_name(&format!("env:{name}"))));
            self.rest = rest;
        } else {
            self.eat(if is_powershell { "`" } else { "^" });
            let next = self.peek().ok_or(Unreadable::Syntax)?;
            self.advance();
            match parts.last_mut() {
                Some(Part::Text(text)) => text.push(next),
                _ => parts.push(Part::Text(next.into())),
            }
        }
        Ok(())
    }

    fn variable(&mut self) -> Option<String> {
        let after = self.rest.strip_prefix('$')?;
        let (name, rest) = match after.strip_prefix('{') {
            Some(braced) => braced.split_once('}')?,
            None => Some(split_name(after)).filter(|(name, _)| !name.is_empty())?,
        };
        // A file's path stands for the file.
        self.rest = [".fullname", ".path", ".pspath"]
            .iter()
            .find_map(|member| {
                rest.get(..member.len())?
                    .eq_ignore_ascii_case(member)
                    .then(|| &rest[member.len()..])
            })
            .unwrap_or(rest);
        Some(variable_name(name))
    }

    fn skip_blanks(&mut self) {
        loop {
            self.rest = self.rest.trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
            if self.shell == Shell::Cmd {
                return;
            } else if self.rest.starts_with("<#") {
                self.rest = self.rest.split_once("#>").map_or("", |(_, rest)| rest);
            } else if self.rest.starts_with('#') {
                self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
            } else if !self.eat("`\n") && !self.eat("`\r\n") {
                return;
            }
        }
    }

    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn advance(&mut self) {
        self.rest = &self.rest[self.peek().map_or(0, char::len_utf8)..];
    }

    fn eat(&mut self, text: &str) -> bool {
        let rest: Option<&'a str> = self.rest.strip_prefix(text);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }
}

/// Fails if `parts`, which a bracket follows, end in a method that is not known to be harmless.
fn check_method(parts: &[Part]) -> Parsed<()> {
    let is_harmless = match parts {
        [] => true,
        [.., Part::Text(text)] => match text.rsplit_once(['.', ':']) {
            // On a type it is `[IO.File]::Replace`.
            Some((object, method)) if method.eq_ignore_ascii_case("replace") => {
                !object.ends_with(':')
            }
            Some((_, method)) => is_among(&method.to_lowercase(), HARMLESS_METHODS),
            None => parts.len() == 1,
        },
        _ => false,
    };
    if is_harmless { Ok(()) } else { Err(Unreadable::UnknownEffect) }
}

/// Returns what follows `word`, in any case, and the blanks after it.
fn strip_word<'t>(text: &'t str, word: &str) -> Option<&'t str> {
    let (start, rest) = text.split_at_checked(word.len())?;
    start.eq_ignore_ascii_case(word).then(|| rest.trim_start())
}

fn split_name(text: &str) -> (&str, &str) {
    let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | ':');
    text.split_at(text.find(|c| !is_in_name(c)).unwrap_or(text.len()))
}

/// The name under which the tracer knows a variable. Case does not count in these shells.
fn variable_name(name: &str) -> String {
    let name = name.to_lowercase();
    match &*name {
        "home" | "env:home" | "env:userprofile" => "HOME".to_owned(),
        "env:temp" | "env:tmp" => "TMPDIR".to_owned(),
        "pwd" | "env:cd" => "PWD".to_owned(),
        "psitem" => "_".to_owned(),
        _ => name.strip_prefix("env:").map_or(name.clone(), str::to_uppercase),
    }
}

fn literal(text: &str) -> Word {
    Word(vec![Part::Text(text.to_owned())])
}

/// A word that stands for what `script` gives. Each line is an item of a list.
fn output_of(script: Node) -> Word {
    Word(vec![Part::Substitution { script, is_quoted: true }])
}

fn with_slashes(Word(mut parts): Word) -> Word {
    for part in &mut parts {
        if let Part::Text(text) = part {
            *text = text.replace('\\', "/");
        }
    }
    Word(parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_without_its_closing_brace_ends_the_reading() {
        assert!(Shell::PowerShell.parse("echo ${a}").is_ok());
        assert!(matches!(Shell::PowerShell.parse("echo ${a ${b"), Err(Unreadable::Syntax)));
    }

    #[test]
    fn a_script_without_spaces_is_read() {
        assert!(Shell::PowerShell.parse(&"a;".repeat(20_000)).is_ok());
    }
}
