//! Who refers to a symbol, or to those that have changed.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, bail};
use runecho_exec::Deadline;
use runecho_ir::{Codebase, Definition, Kind, Parser, Reference, Target, Unread};
use runecho_snapshot::{Diff, FileDiff, History, SESSION_START, Tree};
use runecho_workspace::config::IndexSettings;
use runecho_workspace::{Project, SessionId};
use serde::Serialize;

use crate::impact::Change;

/// The impact of some symbols, and the code that could not be read for it.
#[derive(Debug)]
pub struct Reach {
    pub impacts: Vec<Impact>,
    pub unread: Unread,
}

#[derive(Debug, Serialize)]
pub struct Impact {
    /// The symbol. Its path is empty if no parsed file defines it.
    #[serde(flatten)]
    pub symbol: Target,
    /// The line of the symbol, unless it was removed.
    pub line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    pub references: Vec<Reference>,
}

/// Returns the impact of each definition of `name`, which may be `Parent.name`.
pub fn of_symbol(
    project: &Project,
    settings: &IndexSettings,
    parser: &Parser<'_>,
    name: &str,
) -> Result<Reach> {
    let code = Codebase::survey(project, settings, Deadline::NEVER)?;
    let found = code.find_own(name, parser)?;
    let mut targets = Vec::new();
    // In Java a constructor has its class's name, and its callers name the class.
    let is_constructor =
        |it: &Definition| it.kind == Kind::Method && it.name == format!("{name}.{name}");
    for definition in found.iter().filter(|it| it.exact && !is_constructor(it)) {
        let target =
            (Target { path: definition.path.clone(), name: definition.full_name.clone() }, None);
        // Overloads are one symbol to whoever names them.
        if !targets.contains(&target) {
            targets.push(target);
        }
    }
    if !targets.is_empty() {
        return with_text_matches(&code, impacts(&code, parser, targets)?);
    }
    let symbol = Target { path: String::new(), name: name.to_owned() };
    let undefined = Impact { symbol, line: None, change: None, references: Vec::new() };
    let reach = with_text_matches(&code, vec![undefined])?;
    if reach.impacts.iter().any(|impact| !impact.references.is_empty()) {
        return Ok(reach);
    }
    let advice = match found.first() {
        Some(nearest) => format!("did you mean `{}`?", nearest.name),
        None => "if it was removed, ask what changed since a snapshot".to_owned(),
    };
    let lines = [vec![format!("nothing defines `{name}`; {advice}")], reach.unread.sentences()];
    bail!(lines.concat().join("\n"))
}

/// Returns the impact of what differs between the newest snapshot with this `label` and the files as they
/// are.
pub fn since(
    project: &Project,
    settings: &IndexSettings,
    parser: &Parser<'_>,
    label: &str,
    session: Option<&SessionId>,
) -> Result<Reach> {
    let missing = || format!("there is no `{label}` snapshot; `ai-ir log` lists those there are");
    let history = History::open_existing(project)?.with_context(missing)?;
    // Another session may have started since the caller's did.
    let own_session = if label == SESSION_START { session } else { None };
    let own = history.latest(label, own_session.map(SessionId::as_str))?;
    let snapshot = own.or(history.latest(label, None)?).with_context(missing)?;
    let code = Codebase::survey(project, settings, Deadline::NEVER)?;
    let now =
        Tree::of_code(&code, parser, Deadline::NEVER).context("the files could not be listed")?;
    let diff = Diff::between(&history.tree(&snapshot)?, &now)?;
    let changes = diff.files.iter().flat_map(changed_symbols);
    with_text_matches(&code, of_changes(&code, parser, changes)?)
}

/// Leaves out what was added, since nobody depended on that.
pub fn of_changes(
    code: &Codebase,
    parser: &Parser<'_>,
    changes: impl IntoIterator<Item = (Target, Change)>,
) -> Result<Vec<Impact>> {
    let changes = changes.into_iter().filter(|(_, change)| *change != Change::Added);
    impacts(code, parser, changes.map(|(target, change)| (target, Some(change))).collect())
}

/// A class's text changes with each of its methods, which does not concern all who name the class.
/// So it counts only if no member explains the change, or one that is called without its name.
pub fn changed_symbols(file: &FileDiff) -> Vec<(Target, Change)> {
    let is_explained = |class: &String| {
        let own_name = class.rsplit('.').next();
        let is_implicit =
            |it: &&str| it.starts_with("__") || *it == "constructor" || Some(*it) == own_name;
        let members =
            file.symbols().filter_map(|(_, name)| name.strip_prefix(class)?.strip_prefix('.'));
        let members: Vec<_> = members.collect();
        !members.is_empty() && !members.iter().any(is_implicit)
    };
    let removed = file.removed.iter().map(|name| (name, Change::Removed));
    let modified =
        file.modified.iter().filter(|it| !is_explained(it)).map(|it| (it, Change::Modified));
    let all = removed.chain(modified).chain(file.added.iter().map(|name| (name, Change::Added)));
    all.map(|(name, change)| (Target { path: file.path.clone(), name: name.clone() }, change))
        .collect()
}

/// Adds to `impacts` the lines that have their names where references are not followed.
fn with_text_matches(code: &Codebase, mut impacts: Vec<Impact>) -> Result<Reach> {
    let targets: Vec<_> = impacts.iter().map(|impact| impact.symbol.clone()).collect();
    let (matches, unread) = code.text_references(&targets)?;
    for (impact, mut matches) in impacts.iter_mut().zip(matches) {
        matches.retain(|it| it.path != impact.symbol.path || Some(it.line) != impact.line);
        impact.references.extend(matches);
    }
    Ok(Reach { impacts, unread })
}

fn impacts(
    code: &Codebase,
    parser: &Parser<'_>,
    symbols: Vec<(Target, Option<Change>)>,
) -> Result<Vec<Impact>> {
    let (targets, changes): (Vec<_>, Vec<_>) = symbols.into_iter().unzip();
    let found = parser.references(code, &targets)?;
    let paths: HashSet<_> = targets.iter().map(|it| &it.path).collect();
    let files: Vec<_> = code.files().iter().filter(|file| paths.contains(&file.path)).collect();
    let mut lines = HashMap::new();
    for (file, symbols) in files.iter().zip(code.symbols(&files, parser, Deadline::NEVER)?) {
        for symbol in symbols.iter().filter(|it| it.kind != Kind::Import) {
            lines
                .entry(Target { path: file.path.clone(), name: symbol.full_name() })
                .or_insert(symbol.line);
        }
    }
    let impact = |((symbol, change), references)| Impact {
        line: lines.get(&symbol).copied(),
        symbol,
        change,
        references,
    };
    Ok(targets.iter().cloned().zip(changes).zip(found).map(impact).collect())
}
