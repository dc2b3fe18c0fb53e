//! Parses the shell commands that the guard's own parser rejects.

use runecho_ir::{ShellNode, ShellTree};
use tree_sitter::{Node, Parser};

/// Returns the named nodes of `script`, unless it has a syntax error.
pub(crate) fn tree(script: &str) -> Option<ShellTree> {
    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_bash::LANGUAGE.into())
        .expect("the grammar matches the runtime");
    let tree = parser.parse(script, None)?;
    let root = tree.root_node();
    if root.has_error() {
        return None;
    }
    let (mut nodes, mut pending) = (vec![childless(root, None)], vec![(0, root)]);
    while let Some((position, parent)) = pending.pop() {
        let mut cursor = parent.walk();
        let mut has_child = cursor.goto_first_child();
        while has_child {
            if cursor.node().is_named() {
                let child_position = nodes.len();
                nodes.push(childless(cursor.node(), cursor.field_name()));
                nodes[position].children.push(child_position);
                pending.push((child_position, cursor.node()));
            }
            has_child = cursor.goto_next_sibling();
        }
    }
    Some(ShellTree(nodes))
}

fn childless(node: Node<'_>, field: Option<&str>) -> ShellNode {
    ShellNode {
        kind: node.kind().to_owned(),
        field: field.map(str::to_owned),
        bytes: node.byte_range(),
        children: Vec::new(),
    }
}
