//! A tool call, and whether a binding's pattern describes it.

use runecho_exec::git::layout::Branches;
use runecho_workspace::glob::matches_whole;
use serde_json::Value;

use crate::binding::Pattern;

/// The word that stands for the default branch in a pattern.
const DEFAULT_BRANCH: &str = "<default>";

#[derive(Debug, Clone, Copy)]
pub struct Call<'a> {
    /// An MCP tool is `mcp__<server>__<name>`.
    pub tool: &'a str,
    pub input: &'a Value,
    /// The programs that a shell command runs.
    pub invocations: &'a [Invocation],
    /// Nobody is there to be asked.
    pub is_unattended: bool,
}

#[derive(Debug, Clone)]
pub struct Invocation {
    /// The program, followed by its arguments.
    pub words: Vec<String>,
    /// A loop or the like may run it any number of times.
    pub is_repeated: bool,
    /// The branches as they are by the time that the program runs.
    pub branches: Branches,
}

/// What a pattern matched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Match {
    Tool,
    Invocation(usize),
}

impl Call<'_> {
    /// Returns each part of the call that one of `patterns` describes. A tool runs with `branches`.
    pub(crate) fn matches(&self, patterns: &[Pattern], branches: &Branches) -> Vec<Match> {
        let tool = self.tool.to_lowercase();
        let is_tool = patterns.iter().any(|pattern| {
            pattern.tool.as_ref().is_some_and(|glob| matches_whole(&glob.to_lowercase(), &tool))
                && is_in_force(pattern, branches)
        });
        let is_described = |Invocation { words, branches, .. }: &Invocation| {
            let in_force = patterns.iter().filter(|pattern| is_in_force(pattern, branches));
            in_force
                .filter_map(|pattern| pattern.command.as_deref())
                .any(|command| spellings(command, branches).any(|it| describes(&it, words)))
        };
        let invocations = self.invocations.iter().enumerate().filter(|(_, it)| is_described(it));
        let invocations = invocations.map(|(at, _)| Match::Invocation(at));
        let by_tool = if is_tool { Some(Match::Tool) } else { None };
        by_tool.into_iter().chain(invocations).collect()
    }

    pub(crate) fn is_repeated(&self, found: Match) -> bool {
        matches!(found, Match::Invocation(at) if self.invocations[at].is_repeated)
    }

    /// The whole number in the field or option `name`. Given twice, it is not known.
    pub(crate) fn amount(&self, found: Match, name: &str) -> Option<i64> {
        let Match::Invocation(at) = found else {
            let value = &self.input[name];
            return value.as_i64().or_else(|| value.as_str()?.parse().ok());
        };
        let words = &self.invocations[at].words;
        let mut values = words.iter().enumerate().filter_map(|(at, word)| {
            let joined = || word.strip_prefix(name)?.strip_prefix('=');
            if word == name { words.get(at + 1).map(String::as_str) } else { joined() }
        });
        let (Some(only), None) = (values.next(), values.next()) else { return None };
        only.parse().ok()
    }
}

fn is_in_force(pattern: &Pattern, branches: &Branches) -> bool {
    pattern.branch.as_ref().is_none_or(|glob| {
        let current = branches.current.as_ref();
        current.is_some_and(|name| spellings(glob, branches).any(|it| matches_whole(&it, name)))
    })
}

/// `text` with each name that the default branch may have.
fn spellings<'a>(text: &'a str, branches: &'a Branches) -> impl Iterator<Item = String> {
    let count = if text.contains(DEFAULT_BRANCH) { usize::MAX } else { 1 };
    branches.defaults().into_iter().take(count).map(|name| text.replace(DEFAULT_BRANCH, name))
}

/// The first word of `pattern` is the program. Its options may be anywhere among the arguments, its
/// other words are there in order, `^word` is the very next one, `!word` is not there, and `$` says
/// that only options follow.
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
        _ if glob.starts_with('^') => {
            operands.next().is_some_and(|it| matches_whole(&glob[1..], it))
        }
        _ if glob.starts_with('!') => !args.clone().any(|arg| matches_whole(&glob[1..], arg)),
        _ => operands.any(|operand| matches_whole(glob, operand)),
    })
}
