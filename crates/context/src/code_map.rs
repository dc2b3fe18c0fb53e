//! The code: the files that bear on the prompt or, with no prompt, the lie of the land.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Error, Result, anyhow};
use runecho_ir::rank::{self, Clues, Match, Span, Subject};
use runecho_ir::{Codebase, Origin, Symbol};
use runecho_privacy::clip;
use runecho_workspace::text::counted;
use runecho_workspace::{Workspace, digest};

use crate::block::{Block, quote};
use crate::{Inputs, Request, focus};

const MAX_FILES: usize = 10;

/// The number of files that are shown with their spans.
const LEADING_FILES: usize = 5;

const MAX_NAME_BYTES: usize = 80;
const MAX_FOLDERS: usize = 15;
const MAX_EXAMPLES: usize = 4;

#[derive(Debug)]
pub struct Found {
    pub subject: Subject,
    /// Best first.
    pub files: Vec<Match>,
    pub problems: Vec<Error>,
}

/// Returns up to `limit` files for `prompt`, ranked as for the brief. Nothing is written.
pub fn files_for_prompt(workspace: &Workspace, prompt: &str, limit: usize) -> Result<Found> {
    search(workspace, &focus::clues(workspace, prompt), limit)
}

/// Returns up to `limit` files for `question`, however plain its words are. Nothing is written.
pub fn files_for_question(workspace: &Workspace, question: &str, limit: usize) -> Result<Found> {
    search(workspace, &Clues::of_question(question), limit)
}

fn search(workspace: &Workspace, clues: &Clues, limit: usize) -> Result<Found> {
    let inputs = Inputs::new(workspace, Request::for_prompt(""));
    let found = best(&inputs, clues, limit);
    inputs.codebase.into_inner().transpose()?;
    found
}

pub(crate) fn block(inputs: &Inputs<'_>) -> Result<Option<Block>> {
    // With no prompt at all, somebody has asked for the map.
    if inputs.request.prompt.is_empty() {
        let code = inputs.codebase().filter(|code| !code.files().is_empty());
        return Ok(code.map(|code| {
            let about = format!("{}, by folder", counted(code.files().len(), "source file"));
            quoted_block(inputs, &about, &folder_lines(code))
        }));
    }
    let clues = focus::clues(inputs.workspace, inputs.request.prompt);
    let Found { files, problems, .. } = best(inputs, &clues, MAX_FILES)?;
    _ = inputs.link_problems.set(problems);
    _ = inputs.has_files.set(!files.is_empty());
    if files.is_empty() {
        return Ok(None);
    }
    let origins: BTreeSet<_> = files.iter().filter_map(|file| file.origin.as_ref()).collect();
    let legend = |Origin { namespace, root }: &Origin| {
        format!("{namespace}:PATH is in the linked project {}", root.display())
    };
    let file_lines = files.iter().enumerate().map(|(at, file)| file_line(file, at < LEADING_FILES));
    let lines: Vec<_> = origins.into_iter().map(legend).chain(file_lines).collect();
    let about = "the likeliest files for this prompt, with symbol:line and the lines that match";
    Ok(Some(quoted_block(inputs, about, &lines)))
}

fn quoted_block(inputs: &Inputs<'_>, about: &str, lines: &[String]) -> Block {
    let hash = inputs.has_index().then(|| inputs.root_hash()).flatten();
    let hash = hash
        .map_or(String::new(), |hash| format!(" [root_hash: {}]", digest::abbreviate(hash, 12)));
    let lines = lines.iter().map(|line| quote(line)).collect();
    Block { heading: format!("IR CONTEXT{hash}: {about}"), lines }
}

fn best(inputs: &Inputs<'_>, clues: &Clues, limit: usize) -> Result<Found> {
    let deadline = inputs.workspace.deadline();
    let mut found = Found { subject: clues.subject, files: Vec::new(), problems: Vec::new() };
    if !clues.may_lead_to_files() {
        return Ok(found);
    }
    // Git is asked while the files are listed.
    let (focus, code) = std::thread::scope(|scope| {
        let focus = scope.spawn(|| focus::gather(inputs, clues));
        let code = inputs.codebase();
        (focus.join().unwrap_or_default(), code)
    });
    if let Some(code) = code {
        let problems = code.federation(deadline.share(0.3)).problems.iter();
        found.problems = problems.map(|problem| anyhow!("{problem:#}")).collect();
        found.files = rank::best(code, clues, &focus, limit, &inputs.parser, deadline.share(0.85))?;
    }
    Ok(found)
}

fn file_line(file: &Match, is_leading: bool) -> String {
    let symbol =
        |symbol: &Symbol| format!("{}:{}", clip(&symbol.short_name(), MAX_NAME_BYTES), symbol.line);
    let span = |span: &Span| match (span.start(), span.end()) {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    };
    let mut parts = Vec::new();
    if !file.symbols.is_empty() {
        parts.push(file.symbols.iter().map(symbol).collect::<Vec<_>>().join(", "));
    }
    if is_leading && !file.spans.is_empty() {
        let spans = file.spans.iter().map(span).collect::<Vec<_>>().join(", ");
        let noun = if spans.contains([',', '-']) { "lines" } else { "line" };
        parts.push(format!("{noun} {spans}"));
    }
    if parts.is_empty() {
        file.path.clone()
    } else {
        format!("{}: {}", file.path, parts.join("; "))
    }
}

fn folder_lines(code: &Codebase) -> Vec<String> {
    let by_folder = |depth: usize| {
        let mut folders = BTreeMap::<&str, Vec<&str>>::new();
        for file in code.files() {
            let end = file.path.match_indices('/').take(depth).last().map_or(0, |(at, _)| at + 1);
            let (folder, rest) = file.path.split_at(end);
            folders.entry(folder).or_default().push(rest);
        }
        folders
    };
    // As deep as still fits, so that `src/main/java/com/shop/` is not summed up as `src/`.
    let fitting = (2..10).map(by_folder).take_while(|folders| folders.len() <= MAX_FOLDERS);
    let mut folders: Vec<_> = fitting.last().unwrap_or_else(|| by_folder(1)).into_iter().collect();
    folders.sort_by_key(|(_, files)| Reverse(files.len()));

    let line = |(folder, files): &(&str, Vec<&str>)| {
        let mut entries: Vec<_> =
            files.iter().filter_map(|path| path.split_inclusive('/').next()).collect();
        entries.sort_unstable();
        let mut entries: Vec<_> = entries.chunk_by(|a, b| a == b).collect();
        entries.sort_by_key(|same| Reverse(same.len()));
        let mut examples: Vec<_> = entries.iter().take(MAX_EXAMPLES).map(|same| same[0]).collect();
        if entries.len() > MAX_EXAMPLES {
            examples.push("…");
        }
        let folder = if folder.is_empty() { "./" } else { folder };
        format!("{folder} ({}): {}", counted(files.len(), "file"), examples.join(", "))
    };
    let mut lines: Vec<_> = folders.iter().take(MAX_FOLDERS).map(line).collect();
    if folders.len() > MAX_FOLDERS {
        lines.push(format!("… and {}", counted(folders.len() - MAX_FOLDERS, "smaller folder")));
    }
    lines
}
