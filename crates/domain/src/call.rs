//! A tool call, and whether a binding's pattern describes it.

use runecho_store::glob::matches_whole;
use serde_json::Value;

use crate::binding::Pattern;

#[derive(Debug, Clone, Copy)]
pub struct Call<'a> {
    /// An MCP tool is `mcp__<server>__<name>`.
    pub tool: &'a str,
    pub input: &'a Value,
    /// For a shell command, each program that it runs, followed by its arguments.
    pub invocations: &'a [Vec<String>],
    /// Nobody is there to be asked.
    pub is_unattended: bool,
}

/// What a pattern matched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Match {
    Tool,
    Invocation(usize),
}

impl Call<'_> {
    /// Each part of the call that one of `patterns` describes, with `branch` checked out.
    pub(crate) fn matches(&self, patterns: &[Pattern], branch: Option<&str>) -> Vec<Match> {
        let in_force = patterns.iter().filter(|pattern| {
            pattern
                .branch
                .as_ref()
                .is_none_or(|glob| branch.is_some_and(|it| matches_whole(glob, it)))
        });
        let tool = self.tool.to_lowercase();
        let mut tools = in_force.clone().filter_map(|pattern| pattern.tool.as_ref());
        let is_tool = tools.any(|glob| matches_whole(&glob.to_lowercase(), &tool));
        let commands = in_force.filter_map(|pattern| pattern.command.as_deref());
        let invocations = self.invocations.iter().enumerate();
        let invocations =
            invocations.filter(|(_, words)| commands.clone().any(|it| describes(it, words)));
        let invocations = invocations.map(|(at, _)| Match::Invocation(at));
        is_tool.then_some(Match::Tool).into_iter().chain(invocations).collect()
    }

    /// The whole number in the field or option `name`. Given twice, it is not known.
    pub(crate) fn amount(&self, found: Match, name: &str) -> Option<i64> {
        let Match::Invocation(at) = found else {
            let value = &self.input[name];
            return value.as_i64().or_else(|| value.as_str()?.parse().ok());
        };
        let words = &self.invocations[at];
        let mut values = words.iter().enumerate().filter_map(|(at, word)| {
            let joined = || word.strip_prefix(name)?.strip_prefix('=');
            if word == name { words.get(at + 1).map(String::as_str) } else { joined() }
        });
        values.next().filter(|_| values.next().is_none())?.parse().ok()
    }
}

/// The first word of `pattern` is the program. Its options may be anywhere among the arguments, its
/// other words are there in order, `!word` is not there, and `$` says that only options follow.
fn describes(pattern: &str, words: &[String]) -> bool {
    let mut globs = pattern.split_whitespace();
    let (Some(glob), [program, args @ ..]) = (globs.next(), words) else { return false };
    if !matches_whole(glob, program.rsplit('/').next().unwrap_or(program)) {
        return false;
    }
    // `--method=PUT` says what `--method PUT` does.
    let args =
        args.iter().flat_map(|arg| arg.splitn(if arg.starts_with("--") { 2 } else { 1 }, '='));
    let mut operands = args.clone().filter(|arg| !arg.starts_with('-'));
    globs.all(|glob| match glob {
        "$" => operands.next().is_none(),
        _ if glob.starts_with('-') => args.clone().any(|arg| matches_whole(glob, arg)),
        _ if glob.starts_with('!') => !args.clone().any(|arg| matches_whole(&glob[1..], arg)),
        _ => operands.any(|operand| matches_whole(glob, operand)),
    })
}
