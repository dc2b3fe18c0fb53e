//! The code: the files that bear on the prompt or, if none do, the lie of the land.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Error, Result, anyhow};
use runecho_ir::rank::{self, Match, Query};
use runecho_ir::{Codebase, Origin, Symbol};
use runecho_privacy::clip;
use runecho_workspace::text::counted;
use runecho_workspace::{Workspace, digest};

use crate::block::{Block, quote};
use crate::{Inputs, Request, focus};

const MAX_FILES: usize = 10;

const MAX_NAME_BYTES: usize = 80;
const MAX_FOLDERS: usize = 15;
const MAX_EXAMPLES: usize = 4;

#[derive(Debug)]
pub struct Found {
    /// Best first.
    pub files: Vec<Match>,
    pub problems: Vec<Error>,
}

/// Up to `limit` files for the request's prompt, ranked as for the brief. Nothing is written.
pub fn search(workspace: &Workspace, prompt: &str, limit: usize) -> Result<Found> {
    let code =
        Codebase::survey(workspace.project(), &workspace.settings().index, workspace.deadline())?;
    let inputs = Inputs::new(workspace, Request::for_prompt(prompt));
    best(&inputs, &code, &Query::new(prompt), limit)
}

pub(crate) fn block(inputs: &Inputs<'_>) -> Result<Option<Block>> {
    let Some(code) = inputs.codebase() else { return Ok(None) };
    let prompt = inputs.request.prompt;
    let query = Query::new(prompt);
    // With no prompt at all, somebody has asked for the map.
    if !prompt.is_empty() && !query.is_about_code() {
        return Ok(None);
    }
    let Found { files, problems } = best(inputs, code, &query, MAX_FILES)?;
    _ = inputs.link_problems.set(problems);
    _ = inputs.has_files.set(!files.is_empty());
    if files.is_empty() && code.files().is_empty() {
        return Ok(None);
    }
    let hash = inputs.has_index().then(|| inputs.root_hash()).flatten();
    let hash = hash
        .map_or(String::new(), |hash| format!(" [root_hash: {}]", digest::abbreviate(hash, 12)));
    let total = |count| counted(count, "source file");

    let (about, lines) = if files.is_empty() {
        (format!("{}, by folder", total(code.files().len())), folder_lines(code))
    } else {
        let linked = &code.federation(inputs.workspace.deadline()).projects;
        let total = total(linked.iter().chain([code]).map(|it| it.files().len()).sum());
        let origins: BTreeSet<_> = files.iter().filter_map(|file| file.origin.as_ref()).collect();
        let legend = |Origin { namespace, root }: &Origin| {
            format!("{namespace}:PATH is in the linked project {}", root.display())
        };
        let lines = origins.into_iter().map(legend).chain(files.iter().map(file_line));
        (format!("the likeliest of {total} for this prompt, with symbol:line"), lines.collect())
    };
    let lines = lines.iter().map(|line| quote(line)).collect();
    Ok(Some(Block { heading: format!("IR CONTEXT{hash}: {about}"), lines }))
}

fn best(inputs: &Inputs<'_>, code: &Codebase, query: &Query, limit: usize) -> Result<Found> {
    let deadline = inputs.workspace.deadline();
    let problems = code.federation(deadline.share(0.3)).problems.iter();
    let focus = focus::gather(inputs);
    Ok(Found {
        files: rank::best(code, query, &focus, limit, &inputs.parser, deadline.share(0.85))?,
        problems: problems.map(|problem| anyhow!("{problem:#}")).collect(),
    })
}

fn file_line(file: &Match) -> String {
    let shown =
        |symbol: &Symbol| format!("{}:{}", clip(&symbol.short_name(), MAX_NAME_BYTES), symbol.line);
    match file.symbols.iter().map(shown).collect::<Vec<_>>().join(", ") {
        names if names.is_empty() => file.path.clone(),
        names => format!("{}: {names}", file.path),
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
