//! The code: the files that bear on the prompt or, if none do, the lie of the land.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use runecho_ir::rank::{self, Query};
use runecho_ir::{Codebase, SourceFile, Symbol};
use runecho_privacy::clip;
use runecho_store::digest;
use runecho_store::text::counted;

use crate::Inputs;
use crate::block::{Block, quote};

const MAX_FILES: usize = 10;

const MAX_NAME_BYTES: usize = 80;
const MAX_FOLDERS: usize = 15;
const MAX_EXAMPLES: usize = 4;

pub(crate) fn block(inputs: &Inputs<'_>) -> Option<Block> {
    let code = inputs.codebase().filter(|code| !code.files().is_empty())?;
    let hash = inputs.has_index().then(|| inputs.root_hash()).flatten();
    let hash = hash
        .map_or(String::new(), |hash| format!(" [root_hash: {}]", digest::abbreviate(hash, 12)));
    let total = counted(code.files().len(), "source file");

    let query = Query::new(inputs.request.prompt);
    let best = rank::best(code.files(), &query, MAX_FILES, inputs.request.deadline.share(0.7));
    let (about, lines) = if best.is_empty() {
        (format!("{total}, by folder"), folder_lines(code))
    } else {
        let symbols = code.symbols(&best, inputs.request.deadline);
        let lines = best
            .iter()
            .zip(symbols)
            .map(|(file, symbols)| file_line(file, &rank::main_symbols(symbols, &query)));
        (format!("the likeliest of {total} for this prompt, with symbol:line"), lines.collect())
    };
    let lines = lines.iter().map(|line| quote(line)).collect();
    Some(Block { heading: format!("IR CONTEXT{hash}: {about}"), lines })
}

fn file_line(file: &SourceFile, symbols: &[Symbol]) -> String {
    let shown =
        |symbol: &Symbol| format!("{}:{}", clip(&symbol.short_name(), MAX_NAME_BYTES), symbol.line);
    match symbols.iter().map(shown).collect::<Vec<_>>().join(", ") {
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
        examples.extend((entries.len() > MAX_EXAMPLES).then_some("…"));
        let folder = if folder.is_empty() { "./" } else { folder };
        format!("{folder} ({}): {}", counted(files.len(), "file"), examples.join(", "))
    };
    let mut lines: Vec<_> = folders.iter().take(MAX_FOLDERS).map(line).collect();
    if folders.len() > MAX_FOLDERS {
        lines.push(format!("… and {}", counted(folders.len() - MAX_FOLDERS, "smaller folder")));
    }
    lines
}
