//! Lowers tree-sitter's syntax tree, less finely: every construct that it does not know is a branch.

use std::rc::Rc;

use runecho_ir::{ShellNode, ShellTree};

use super::{Assignment, Lowering, Node, Parsed, Part, Redirect, Unreadable, Word};

impl Lowering<'_> {
    pub(super) fn with_tree_sitter(self, text: &str) -> Parsed<Node> {
        let ShellTree(nodes) = (self.fallback)(text).ok_or(Unreadable::Syntax)?;
        Tree { lowering: self, text, nodes: &nodes }.node(nodes.first().ok_or(Unreadable::Syntax)?)
    }
}

#[derive(Clone, Copy)]
struct Tree<'a> {
    lowering: Lowering<'a>,
    text: &'a str,
    nodes: &'a [ShellNode],
}

impl<'a> Tree<'a> {
    fn node(self, syntax: &'a ShellNode) -> Parsed<Node> {
        let tree = Self { lowering: self.lowering.deeper()?, ..self };
        let inner =
            || self.children(syntax).map(|child| tree.node(child)).collect::<Parsed<Vec<_>>>();
        let body = || {
            self.in_field(syntax, "body")
                .next()
                .map_or(Ok(Node::Sequence(Vec::new())), |it| tree.node(it))
        };
        Ok(match syntax.kind.as_str() {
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
                let values = self
                    .in_field(syntax, "value")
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

    fn command(self, syntax: &'a ShellNode) -> Parsed<Node> {
        let (mut assignments, mut words) = (Vec::new(), Vec::new());
        for child in self.children(syntax).filter(|child| !child.kind.ends_with("_redirect")) {
            if child.kind == "variable_assignment" && words.is_empty() {
                assignments.push(self.assignment(child)?);
            } else if self.text(child).contains('(') {
                words.push(self.word(child)?);
            } else {
                words.extend(self.lowering.arguments(self.text(child))?);
            }
        }
        self.redirected(Node::Command { assignments, words }, syntax)
    }

    fn assignment(self, syntax: &'a ShellNode) -> Parsed<Assignment> {
        let value =
            self.in_field(syntax, "value").next().map(|value| self.word(value)).transpose()?;
        Ok(Assignment {
            name: self.field(syntax, "name").to_owned(),
            values: vec![value.unwrap_or_default()],
        })
    }

    /// `node` under the redirections among the children of `syntax`.
    fn redirected(self, node: Node, syntax: &'a ShellNode) -> Parsed<Node> {
        let (mut redirects, mut rest_of_line) = (Vec::new(), Vec::new());
        let mut pending: Vec<_> =
            self.children(syntax).filter(|child| child.kind.ends_with("_redirect")).collect();
        while let Some(redirect) = pending.pop() {
            let operator = self.text(redirect).trim_start_matches(|c: char| c.is_ascii_digit());
            if redirect.kind != "heredoc_redirect" {
                let mut words =
                    self.children(redirect).filter(|child| child.kind != "file_descriptor");
                let Some(target) = words.next().filter(|target| target.kind != "number") else {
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
            for child in self.children(redirect) {
                match child.kind.as_str() {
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

    fn word(self, syntax: &'a ShellNode) -> Parsed<Word> {
        let text = self.text(syntax);
        if syntax.kind == "process_substitution" {
            return Ok(Word(vec![Part::Process {
                script: self.node(syntax)?,
                is_input: text.starts_with('<'),
            }]));
        }
        match self.lowering.word(text) {
            Ok(word) if syntax.kind != "array" => Ok(word),
            Ok(_) | Err(Unreadable::Syntax) => {
                let runs = Part::Substitution { script: self.node(syntax)?, is_quoted: true };
                Ok(Word(vec![Part::Opaque(Word(vec![runs]))]))
            }
            Err(error) => Err(error),
        }
    }

    fn field(self, syntax: &'a ShellNode, name: &str) -> &'a str {
        self.in_field(syntax, name).next().map_or("", |child| self.text(child))
    }

    fn text(self, syntax: &'a ShellNode) -> &'a str {
        self.text.get(syntax.bytes.clone()).unwrap_or_default()
    }

    fn children(self, syntax: &'a ShellNode) -> impl Iterator<Item = &'a ShellNode> {
        syntax.children.iter().map(move |&position| &self.nodes[position])
    }

    fn in_field(self, syntax: &'a ShellNode, name: &str) -> impl Iterator<Item = &'a ShellNode> {
        self.children(syntax).filter(move |child| child.field.as_deref() == Some(name))
    }
}
