//! Brings `ir.json` up to date.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;
use runecho_exec::Deadline;
use runecho_workspace::config::IndexSettings;
use runecho_workspace::{Durability, Project, layout};
use serde::{Deserialize, Serialize};

use crate::entry::{FileEntry, Parsed};
use crate::manifest::{self, Indexed, Record, StoredIndex};
use crate::rank::{commit_log, term_index};
use crate::source::{SkipReason, SourceFile};
use crate::walk::Sources;
use crate::{Grammars, Language, last_update};

/// A syntax tree takes some fifty times its source's size, so larger files take turns.
const LARGE_FILE_BYTES: u64 = 256 << 10;

/// The time that parsing one file may take. Only input that defeats error recovery takes this long, and it
/// is indexed without symbols.
const PARSE_TIME: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Hash, Serialize, Deserialize)]
pub struct Report {
    pub root_hash: String,
    pub files: usize,
    /// How many of them had changed.
    pub parsed: usize,
    pub syntax_errors: usize,
    pub skipped: BTreeMap<SkipReason, usize>,
}

/// Told each time that another file is done.
#[derive(Debug, Clone, Copy)]
pub struct Progress {
    pub total_files: usize,
}

/// A file's entry: kept from the stored index, or made anew.
struct Prepared {
    indexed: Indexed,
    fresh_json: Option<Vec<u8>>,
}

type Outcome = Result<Prepared, SkipReason>;

/// Brings the index up to date, parsing only the files that have changed.
pub fn update(
    project: &Project,
    settings: &IndexSettings,
    grammars: &dyn Grammars,
    on_progress: &(dyn Fn(Progress) + Sync),
) -> Result<Report> {
    Ok(update_and_list(project, settings, grammars, on_progress)?.0)
}

/// Does what [`update`] does, and also returns the files that it found.
pub fn update_and_list(
    project: &Project,
    settings: &IndexSettings,
    grammars: &dyn Grammars,
    on_progress: &(dyn Fn(Progress) + Sync),
) -> Result<(Report, Sources)> {
    let ai_dir = project.ai_dir();
    let _lock = ai_dir.lock(layout::INDEX)?;
    let sources = Sources::list(project.root(), settings, Deadline::NEVER)?;
    commit_log::update(project)?;
    if let Some(report) = last_update::report_for(ai_dir, &sources) {
        return Ok((report, sources));
    }
    let report = update_symbols(project, &sources, grammars, on_progress)?;
    term_index::update(ai_dir, &sources)?;
    last_update::save(ai_dir, &sources, &report)?;
    Ok((report, sources))
}

fn update_symbols(
    project: &Project,
    sources: &Sources,
    grammars: &dyn Grammars,
    on_progress: &(dyn Fn(Progress) + Sync),
) -> Result<Report> {
    let ai_dir = project.ai_dir();
    let stored = StoredIndex::open(ai_dir);
    let stored = stored.as_ref();
    if let Some(stored) = stored.filter(|stored| stored.describes(&sources.files))
        && let Some(root_hash) = stored_root_hash(project)
    {
        let outcomes = stored.records.iter().map(|record| record.outcome.as_ref());
        return Ok(report(sources, outcomes, root_hash));
    }

    let mut outcomes = prepare_all(&sources.files, stored, grammars, on_progress);
    let pairs = sources.files.iter().zip(&outcomes);
    let prepared = pairs.filter_map(|(file, outcome)| Some((&*file.path, outcome.as_ref().ok()?)));
    let root_hash =
        manifest::root_hash(prepared.clone().map(|(path, it)| (path, &*it.indexed.hash)));
    let report = Report {
        parsed: prepared.filter(|(_, it)| it.fresh_json.is_some()).count(),
        ..report(sources, outcomes.iter().map(|it| it.as_ref().map(|it| &it.indexed)), root_hash)
    };
    let was_indexed =
        |stored: &StoredIndex| stored.records.iter().filter(|r| r.outcome.is_ok()).count();
    if report.parsed > 0 || stored.map(was_indexed) != Some(report.files) {
        ai_dir.stream(layout::INDEX, Durability::Rebuildable, |out| {
            write_index(out, &report.root_hash, &sources.files, &mut outcomes, stored)
        })?;
    }

    let record = |(file, outcome): (&SourceFile, Outcome)| Record {
        // A file that could not be read is tried again next time.
        stamp: Some(file.stamp).filter(|stamp| {
            stamp.is_settled_by(sources.listed_at)
                && !matches!(outcome, Err(SkipReason::Unreadable))
        }),
        path: file.path.clone(),
        outcome: outcome.map(|prepared| prepared.indexed),
    };
    let records: Vec<_> = sources.files.iter().zip(outcomes).map(record).collect();
    if stored.is_none_or(|stored| stored.records != records) {
        manifest::save(ai_dir, records)?;
    }
    Ok(report)
}

/// The `root_hash` of `ir.json` as it stands, read from its first bytes.
pub fn stored_root_hash(project: &Project) -> Option<String> {
    let mut head = Vec::new();
    let index = fs_err::File::open(project.ai_dir().readable(layout::INDEX).ok()?).ok()?;
    index.take(256).read_to_end(&mut head).ok()?;
    let head = String::from_utf8_lossy(&head);
    let hash = head.split_once("\"root_hash\"")?.1.split('"').nth(1)?;
    (hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| hash.to_owned())
}

fn prepare_all(
    files: &[SourceFile],
    stored: Option<&StoredIndex>,
    grammars: &dyn Grammars,
    on_progress: &(dyn Fn(Progress) + Sync),
) -> Vec<Outcome> {
    let run = |(at, file): (usize, &SourceFile)| {
        let outcome = prepare(file, stored, grammars);
        on_progress(Progress { total_files: files.len() });
        (at, outcome)
    };
    let (large, small): (Vec<_>, Vec<_>) =
        files.iter().enumerate().partition(|(_, file)| file.stamp.size > LARGE_FILE_BYTES);
    let (large, mut all): (Vec<_>, Vec<_>) = rayon::join(
        || large.into_iter().map(run).collect(),
        || small.into_par_iter().with_max_len(8).map(run).collect(),
    );
    all.extend(large);
    all.sort_unstable_by_key(|(at, _)| *at);
    all.into_iter().map(|(_, outcome)| outcome).collect()
}

fn prepare(file: &SourceFile, stored: Option<&StoredIndex>, grammars: &dyn Grammars) -> Outcome {
    let kept = |indexed: &Indexed| Prepared { indexed: indexed.clone(), fresh_json: None };
    if let Some(outcome) = stored.and_then(|stored| stored.unchanged(file)) {
        return outcome.as_ref().map(kept).map_err(|reason| *reason);
    }
    let contents = file.read()?;
    let hash = contents.hash();
    let before = stored.and_then(|stored| stored.record(&file.path)?.outcome.as_ref().ok());
    if let Some(only_touched) = before.filter(|before| before.hash == hash) {
        return Ok(kept(only_touched));
    }
    let parsed = grammars.parse(&file.path, &contents.text(), Deadline::after(PARSE_TIME));
    let parsed = parsed.unwrap_or(Parsed { has_errors: true, ..Parsed::default() });
    let language = Language::of(file.path.as_ref()).expect("the walk lists it for its language");
    let entry = FileEntry::new(&hash, language.name(), &parsed);
    let mut json = serde_json::to_vec(&entry).expect("an entry is plain data");
    json.shrink_to_fit();
    let indexed = Indexed { hash, has_errors: parsed.has_errors, span: 0..0 };
    Ok(Prepared { indexed, fresh_json: Some(json) })
}

fn report<'a>(
    sources: &'a Sources,
    outcomes: impl Iterator<Item = Result<&'a Indexed, &'a SkipReason>>,
    root_hash: String,
) -> Report {
    let skipped = BTreeMap::new();
    let mut report = Report { root_hash, files: 0, parsed: 0, syntax_errors: 0, skipped };
    for outcome in outcomes.chain(sources.left_out.iter().map(|it| Err(&it.reason))) {
        match outcome {
            Ok(indexed) => {
                report.files += 1;
                report.syntax_errors += usize::from(indexed.has_errors);
            }
            Err(reason) => *report.skipped.entry(*reason).or_default() += 1,
        }
    }
    report
}

/// Writes the index and notes in each outcome where its entry now lies.
fn write_index(
    out: &mut dyn Write,
    root_hash: &str,
    files: &[SourceFile],
    outcomes: &mut [Outcome],
    stored: Option<&StoredIndex>,
) -> io::Result<()> {
    let mut written = 0;
    let mut write = |bytes: &[u8]| {
        let start = written;
        written += bytes.len() as u64;
        out.write_all(bytes).map(|()| start..written)
    };
    write(format!(r#"{{"version":1,"root_hash":"{root_hash}","files":{{"#).as_bytes())?;
    let mut separator = "";
    for (file, outcome) in files.iter().zip(outcomes) {
        let Ok(Prepared { indexed, fresh_json }) = outcome else { continue };
        let json = match fresh_json.take() {
            Some(json) => json,
            None => stored.expect("a kept entry comes from a stored index").entry_json(indexed)?,
        };
        write(format!("{separator}{}:", serde_json::to_string(&file.path)?).as_bytes())?;
        indexed.span = write(&json)?;
        separator = ",";
    }
    write(b"}}\n").map(drop)
}
