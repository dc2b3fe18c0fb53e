//! Lowers brush's syntax tree.

use std::rc::Rc;

use brush_parser::ast::{
    self, AndOr, AssignmentName, AssignmentValue, Command, CommandPrefixOrSuffixItem as Item,
    CompoundCommand, ExtendedTestExpr, IoFileRedirectKind as Kind, IoFileRedirectTarget as Target,
    IoRedirect,
};
use brush_parser::{ParserOptions, Token};

use super::{Assignment, Lowering, Node, Parsed, Part, Redirect, Unreadable, Word, by_brush};

const MAX_TOKENS: usize = 100_000;
const MAX_KEYWORD_NESTING: usize = 32;
/// The deepest nesting of `case` that is parsed. Each level doubles brush's time.
const MAX_CASE_NESTING: usize = 10;

impl Lowering<'_> {
    pub(super) fn with_brush(self, text: &str) -> Parsed<Node> {
        let options = ParserOptions::default();
        let tokens =
            by_brush(|| brush_parser::uncached_tokenize_str(text, &options.tokenizer_options()))?;
        check_size(&tokens)?;
        let tokens = separate_subshells(tokens);
        let program = by_brush(|| brush_parser::parse_tokens(&tokens, &options))?;
        self.items(program.complete_commands.iter().flat_map(|list| &list.0))
    }

    fn list(self, list: &ast::CompoundList) -> Parsed<Node> {
        self.items(list.0.iter())
    }

    fn items<'t>(self, items: impl Iterator<Item = &'t ast::CompoundListItem>) -> Parsed<Node> {
        let item = |ast::CompoundListItem(chain, separator): &ast::CompoundListItem| {
            let chain = self.chain(chain)?;
            Ok(if matches!(separator, ast::SeparatorOperator::Async) {
                Node::Background(Box::new(chain))
            } else {
                chain
            })
        };
        items.map(item).collect::<Parsed<_>>().map(Node::Sequence)
    }

    fn chain(self, chain: &ast::AndOrList) -> Parsed<Node> {
        let mut links = vec![self.pipeline(&chain.first)?];
        for link in &chain.additional {
            links.push(match link {
                AndOr::And(pipeline) => self.pipeline(pipeline)?,
                AndOr::Or(pipeline) => self.pipeline(pipeline)?.maybe(),
            });
        }
        Ok(if links.len() == 1 { links.remove(0) } else { Node::Chain(links) })
    }

    fn pipeline(self, pipeline: &ast::Pipeline) -> Parsed<Node> {
        match &pipeline.seq[..] {
            [only] => self.command(only),
            stages => stages
                .iter()
                .map(|stage| self.command(stage))
                .collect::<Parsed<_>>()
                .map(Node::Pipeline),
        }
    }

    fn command(self, command: &Command) -> Parsed<Node> {
        let redirects =
            |list: &Option<ast::RedirectList>| self.redirects(list.iter().flat_map(|list| &list.0));
        Ok(match command {
            Command::Simple(simple) => self.simple(simple)?,
            Command::Compound(compound, list) => {
                self.compound(compound)?.redirected(redirects(list)?)
            }
            Command::ExtendedTest(test, list) => {
                self.test(&test.expr)?.redirected(redirects(list)?)
            }
            Command::Function(ast::FunctionDefinition { fname, body }) => Node::Function {
                name: fname.value.clone(),
                body: Rc::new(self.compound(&body.0)?.redirected(redirects(&body.1)?)),
            },
        })
    }

    fn simple(self, simple: &ast::SimpleCommand) -> Parsed<Node> {
        let (mut assignments, mut words, mut redirects) = (Vec::new(), Vec::new(), Vec::new());
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            match item {
                Item::AssignmentWord(assignment, _) => {
                    assignments.push(self.assignment(assignment)?);
                }
                Item::IoRedirect(redirect) => redirects.push(redirect),
                Item::Word(_) | Item::ProcessSubstitution(..) => return Err(Unreadable::Syntax),
            }
        }
        if let Some(name) = &simple.word_or_name {
            words.extend(self.arguments(&name.value)?);
        }
        for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
            match item {
                Item::Word(word) => words.extend(self.arguments(&word.value)?),
                // As in `export DIR=~/x` and `dd of=~/x`, where the tilde counts.
                Item::AssignmentWord(assignment, _) => {
                    let Assignment { name, values } = self.assignment(assignment)?;
                    let spaced = values
                        .into_iter()
                        .flat_map(|word| [vec![Part::Text(" ".to_owned())], word.0])
                        .skip(1);
                    words.push(Word(
                        [Part::Text(format!("{name}="))]
                            .into_iter()
                            .chain(spaced.flatten())
                            .collect(),
                    ));
                }
                Item::IoRedirect(redirect) => redirects.push(redirect),
                Item::ProcessSubstitution(kind, subshell) => {
                    words.push(self.process(kind, subshell)?);
                }
            }
        }
        Ok(Node::Command { assignments, words }.redirected(self.redirects(redirects.into_iter())?))
    }

    fn assignment(self, assignment: &ast::Assignment) -> Parsed<Assignment> {
        let (AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _)) =
            &assignment.name;
        let mut values = Vec::new();
        match &assignment.value {
            AssignmentValue::Scalar(word) => values.push(self.word(&word.value)?),
            AssignmentValue::Array(elements) => {
                for (_, word) in elements {
                    values.extend(self.arguments(&word.value)?);
                }
            }
        }
        if assignment.append || matches!(assignment.name, AssignmentName::ArrayElementName(..)) {
            values.push(Word(vec![Part::Opaque(Word::default())]));
        }
        Ok(Assignment { name: name.clone(), values })
    }

    fn process(
        self,
        kind: &ast::ProcessSubstitutionKind,
        subshell: &ast::SubshellCommand,
    ) -> Parsed<Word> {
        let is_input = matches!(kind, ast::ProcessSubstitutionKind::Read);
        Ok(Word(vec![Part::Process { script: self.list(&subshell.list)?, is_input }]))
    }

    fn redirects<'t>(
        self,
        redirects: impl Iterator<Item = &'t IoRedirect>,
    ) -> Parsed<Vec<Redirect>> {
        redirects.filter_map(|redirect| self.redirect(redirect).transpose()).collect()
    }

    fn redirect(self, redirect: &IoRedirect) -> Parsed<Option<Redirect>> {
        Ok(Some(match redirect {
            IoRedirect::HereDocument(_, heredoc) => {
                self.heredoc(&heredoc.doc.value, heredoc.requires_expansion)?
            }
            IoRedirect::HereString(_, word) => Redirect::Feed(self.word(&word.value)?),
            IoRedirect::OutputAndError(word, appends) => Redirect::Write {
                target: self.word(&word.value)?,
                takes_stdout: true,
                appends: *appends,
            },
            IoRedirect::File(descriptor, kind, target) => {
                let target = match target {
                    Target::Fd(_) => return Ok(None),
                    Target::Duplicate(word)
                        if word
                            .value
                            .trim_end_matches('-')
                            .bytes()
                            .all(|it| it.is_ascii_digit()) =>
                    {
                        return Ok(None);
                    }
                    Target::Filename(word) | Target::Duplicate(word) => self.word(&word.value)?,
                    Target::ProcessSubstitution(kind, subshell) => self.process(kind, subshell)?,
                };
                match kind {
                    Kind::Read | Kind::DuplicateInput => Redirect::Read(target),
                    _ => Redirect::Write {
                        target,
                        takes_stdout: descriptor.unwrap_or(1) == 1,
                        appends: matches!(kind, Kind::Append),
                    },
                }
            }
        }))
    }

    fn compound(self, compound: &CompoundCommand) -> Parsed<Node> {
        let branch = |list| self.list(list).map(Node::maybe);
        Ok(match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list)?,
            CompoundCommand::Subshell(subshell) => {
                Node::Subshell(Box::new(self.list(&subshell.list)?))
            }
            CompoundCommand::Coprocess(coprocess) => {
                Node::Background(Box::new(self.command(&coprocess.body)?))
            }
            CompoundCommand::Arithmetic(arithmetic) => {
                Node::Words(vec![self.interpolated(&arithmetic.expr.value)?])
            }
            CompoundCommand::ArithmeticForClause(clause) => branch(&clause.body.list)?.looped(),
            CompoundCommand::ForClause(clause) => {
                let listed = clause.values.iter().flatten().map(|word| self.arguments(&word.value));
                let mut values: Vec<_> =
                    listed.collect::<Parsed<Vec<_>>>()?.into_iter().flatten().collect();
                if clause.values.is_none() {
                    values.push(self.word("\"$@\"")?);
                }
                Node::For {
                    name: clause.variable_name.clone(),
                    values,
                    body: Box::new(self.list(&clause.body.list)?),
                }
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                Node::Chain(vec![self.list(&clause.0)?, branch(&clause.1.list)?]).looped()
            }
            CompoundCommand::IfClause(clause) => {
                let mut nodes = vec![self.list(&clause.condition)?, branch(&clause.then)?];
                for other in clause.elses.iter().flatten() {
                    nodes.extend(
                        other
                            .condition
                            .iter()
                            .chain([&other.body])
                            .map(branch)
                            .collect::<Parsed<Vec<_>>>()?,
                    );
                }
                Node::Chain(nodes)
            }
            CompoundCommand::CaseClause(clause) => {
                let subject = Ok(Node::Words(vec![self.word(&clause.value.value)?]));
                let branches = clause.cases.iter().filter_map(|case| case.cmd.as_ref()).map(branch);
                Node::Chain([subject].into_iter().chain(branches).collect::<Parsed<_>>()?)
            }
        })
    }

    fn test(self, expression: &ExtendedTestExpr) -> Parsed<Node> {
        let (mut words, mut pending) = (Vec::new(), vec![expression]);
        while let Some(expression) = pending.pop() {
            match expression {
                ExtendedTestExpr::And(a, b) | ExtendedTestExpr::Or(a, b) => {
                    pending.extend([&**a, &**b]);
                }
                ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => {
                    pending.push(inner);
                }
                ExtendedTestExpr::UnaryTest(_, word) => words.push(word),
                ExtendedTestExpr::BinaryTest(_, a, b) => words.extend([a, b]),
            }
        }
        words.into_iter().map(|word| self.word(&word.value)).collect::<Parsed<_>>().map(Node::Words)
    }
}

/// Keywords nest without brackets, and the parser recurses on them too.
fn check_size(tokens: &[Token]) -> Parsed<()> {
    if tokens.len() > MAX_TOKENS {
        return Err(Unreadable::TooLarge);
    }
    let (mut blocks, mut cases, mut negations) = (0_usize, 0_usize, 0);
    for (at, token) in tokens.iter().enumerate() {
        match token.to_str() {
            "case" if tokens.get(at + 2).is_some_and(|it| it.to_str() == "in") => cases += 1,
            "esac" => cases = cases.saturating_sub(1),
            _ => {}
        }
        match token.to_str() {
            "if" | "case" | "for" | "while" | "until" | "coproc" => blocks += 1,
            "fi" | "esac" | "done" => blocks = blocks.saturating_sub(1),
            _ => {}
        }
        negations = if token.to_str() == "!" { negations + 1 } else { 0 };
        if blocks + negations > MAX_KEYWORD_NESTING || cases > MAX_CASE_NESTING {
            return Err(Unreadable::TooDeep);
        }
    }
    Ok(())
}

/// brush takes `( (cmd) )` for arithmetic. A line break between the two openers tells it better.
fn separate_subshells(tokens: Vec<Token>) -> Vec<Token> {
    let mut separated: Vec<Token> = Vec::with_capacity(tokens.len());
    for token in tokens {
        if let (Some(Token::Operator(first, before)), Token::Operator(second, after)) =
            (separated.last(), &token)
            && [first, second] == ["(", "("]
            && before.end.index < after.start.index
        {
            separated.push(Token::Operator("\n".to_owned(), after.clone()));
        }
        separated.push(token);
    }
    separated
}
