//! Lowers tree-sitter's syntax tree, less finely: every construct that it does not know is a branch.

use std::rc::Rc;

use tree_sitter::{Node as Syntax, Parser};

use super::{Assignment, Lowering, Node, Parsed, Part, Redirect, Unreadable, Word};

impl Lowering<'_> {
    pub(super) fn with_tree_sitter(self, text: &str) -> Parsed<Node> {
        let mut parser = Parser::new();
        parser
            .set_language(&tree_sitter_bash::LANGUAGE.into())
            .expect("the grammar matches the runtime");
        let tree = parser.parse(text, None).filter(|tree| !tree.root_node().has_error());
        Tree { lowering: self, text }.node(tree.ok_or(Unreadable::Syntax)?.root_node())
    }
}

#[derive(Clone, Copy)]
struct Tree<'a> {
    lowering: Lowering<'a>,
    text: &'a str,
}

impl<'a> Tree<'a> {
    fn node(self, syntax: Syntax<'_>) -> Parsed<Node> {
        let tree = Self { lowering: self.lowering.deeper()?, ..self };
        let inner = || children(syntax).map(|child| tree.node(child)).collect::<Parsed<Vec<_>>>();
        let body = || {
            syntax
                .child_by_field_name("body")
                .map_or(Ok(Node::Sequence(Vec::new())), |it| tree.node(it))
        };
        Ok(match syntax.kind() {
            "command" | "declaration_command" => tree.command(syntax)?,
            "variable_assignment" => {
                Node::Command { assignments: vec![tree.assignment(syntax)?], words: Vec::new() }
            }
            "redirected_statement" => tree.redirected(body()?, syntax)?,
            "function_definition" => Node::Function {
                name: tree.field(syntax, "name").to_owned(),
                body: Rc::new(body()?),
            },
            "for_statement" => {
                let values = syntax
                    .children_by_field_name("value", &mut syntax.walk())
                    .map(|it| tree.word(it))
                    .collect::<Parsed<_>>()?;
                Node::For {
                    name: tree.field(syntax, "variable").to_owned(),
                    values,
                    body: Box::new(body()?),
                }
            }
            "pipeline" => Node::Pipeline(inner()?),
            "list" => Node::Chain(inner()?),
            "program" | "compound_statement" => Node::Sequence(inner()?),
            "subshell" | "command_substitution" | "process_substitution" => {
                Node::Subshell(Box::new(Node::Sequence(inner()?)))
            }
            "while_statement" | "c_style_for_statement" => {
                Node::Sequence(inner()?).maybe().looped()
            }
            _ => Node::Sequence(inner()?).maybe(),
        })
    }

    fn command(self, syntax: Syntax<'_>) -> Parsed<Node> {
        let (mut assignments, mut words) = (Vec::new(), Vec::new());
        for child in children(syntax).filter(|child| !child.kind().ends_with("_redirect")) {
            if child.kind() == "variable_assignment" && words.is_empty() {
                assignments.push(self.assignment(child)?);
            } else if self.text(child).contains('(') {
                words.push(self.word(child)?);
            } else {
                words.extend(self.lowering.arguments(self.text(child))?);
            }
        }
        self.redirected(Node::Command { assignments, words }, syntax)
    }

    fn assignment(self, syntax: Syntax<'_>) -> Parsed<Assignment> {
        let value =
            syntax.child_by_field_name("value").map(|value| self.word(value)).transpose()?;
        Ok(Assignment {
            name: self.field(syntax, "name").to_owned(),
            values: vec![value.unwrap_or_default()],
        })
    }

    /// `node` under the redirections among the children of `syntax`.
    fn redirected(self, node: Node, syntax: Syntax<'_>) -> Parsed<Node> {
        let (mut redirects, mut rest_of_line) = (Vec::new(), Vec::new());
        let mut pending: Vec<_> =
            children(syntax).filter(|child| child.kind().ends_with("_redirect")).collect();
        while let Some(redirect) = pending.pop() {
            let operator = self.text(redirect).trim_start_matches(|c: char| c.is_ascii_digit());
            if redirect.kind() != "heredoc_redirect" {
                let mut words =
                    children(redirect).filter(|child| child.kind() != "file_descriptor");
                let Some(target) = words.next().filter(|target| target.kind() != "number") else {
                    continue;
                };
                // tree-sitter gives a redirection the arguments that follow it.
                if words.next().is_some() {
                    return Err(Unreadable::Syntax);
                }
                redirects.push(match self.word(target)? {
                    word if operator.starts_with("<<<") => Redirect::Feed(word),
                    word if operator.starts_with('<') => Redirect::Read(word),
                    target => Redirect::Write {
                        target,
                        takes_stdout: !self.text(redirect).starts_with('2'),
                        appends: operator.contains(">>"),
                    },
                });
                continue;
            }
            let mut expands = true;
            for child in children(redirect) {
                match child.kind() {
                    "heredoc_start" => expands = !self.text(child).contains(['\'', '"', '\\']),
                    "heredoc_body" => {
                        redirects.push(self.lowering.heredoc(self.text(child), expands)?);
                    }
                    "heredoc_end" => {}
                    "file_redirect" => pending.push(child),
                    _ => rest_of_line.push(self.node(child)?),
                }
            }
        }
        rest_of_line.insert(0, node.redirected(redirects));
        Ok(if rest_of_line.len() == 1 {
            rest_of_line.remove(0)
        } else {
            Node::Pipeline(rest_of_line)
        })
    }

    fn word(self, syntax: Syntax<'_>) -> Parsed<Word> {
        let text = self.text(syntax);
        if syntax.kind() == "process_substitution" {
            return Ok(Word(vec![Part::Process {
                script: self.node(syntax)?,
                is_input: text.starts_with('<'),
            }]));
        }
        match self.lowering.word(text) {
            Ok(word) if syntax.kind() != "array" => Ok(word),
            Ok(_) | Err(Unreadable::Syntax) => {
                let runs = Part::Substitution { script: self.node(syntax)?, is_quoted: true };
                Ok(Word(vec![Part::Opaque(Word(vec![runs]))]))
            }
            Err(error) => Err(error),
        }
    }

    fn field(self, syntax: Syntax<'_>, name: &str) -> &'a str {
        syntax.child_by_field_name(name).map_or("", |child| self.text(child))
    }

    fn text(self, syntax: Syntax<'_>) -> &'a str {
        self.text.get(syntax.byte_range()).unwrap_or_default()
    }
}

fn children(syntax: Syntax<'_>) -> impl Iterator<Item = Syntax<'_>> {
    syntax.named_children(&mut syntax.walk()).collect::<Vec<_>>().into_iter()
}
