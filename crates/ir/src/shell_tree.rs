//! A shell script's syntax tree as plain data, which `ai-ir` sends to the guard.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The named nodes of a shell script. The first is the root.
///
/// It is a flat list, so that reading and dropping it need no recursion, however deep the script nests.
#[derive(Debug, Serialize, Deserialize)]
pub struct ShellTree(pub Vec<ShellNode>);

/// One node of a [`ShellTree`].
#[derive(Debug, Serialize, Deserialize)]
pub struct ShellNode {
    /// The grammar's name for this kind of node.
    pub kind: String,
    /// The field of its parent that holds this node.
    pub field: Option<String>,
    /// The node's place in the script.
    pub bytes: Range<usize>,
    /// The positions of its children in the tree.
    pub children: Vec<usize>,
}
