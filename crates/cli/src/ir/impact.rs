//! `ai-ir find` and `ai-ir impact`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use runecho_check::impact::Impact;
use runecho_exec::Deadline;
use runecho_ir::{Codebase, Findings, Grammars, Link, Parser, Reference, Unread};
use runecho_privacy::printable;
use runecho_snapshot::SESSION_START;
use runecho_workspace::Environment;
use runecho_workspace::text::counted;
use serde_json::json;

use crate::terminal::{note, open_workspace, say, say_json, table};

const MAX_NEAREST: usize = 20;

#[derive(Args)]
pub(super) struct Find {
    /// A name, `Parent.name`, or part of a name
    name: String,
    /// The project [default: the one around the working directory]
    root: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct Reach {
    /// What has changed since the newest snapshot with this label [default: session-start]
    #[arg(long, value_name = "LABEL")]
    since: Option<String>,
    /// A name or `Parent.name`. Not with --since
    symbol: Option<String>,
    /// The project [default: the one around the working directory]
    root: Option<PathBuf>,
}

pub(super) fn find(
    env: &Environment,
    grammars: &dyn Grammars,
    Find { name, root }: Find,
    json: bool,
) -> Result<()> {
    let workspace = open_workspace(env, root.as_deref())?;
    let (project, settings) = (workspace.project(), workspace.settings());
    let code = Codebase::survey(project, &settings.index, Deadline::NEVER)?;
    let Findings { mut definitions, mut text_matches, unread } =
        code.find(&name, &Parser::Local(grammars))?;
    if definitions.iter().any(|it| it.exact) {
        definitions.retain(|it| it.exact);
    } else if !text_matches.is_empty() {
        let lines = counted(text_matches.len(), "line");
        note(format_args!("No parsed file defines `{name}`. A text search finds it on {lines}."));
        definitions.truncate(MAX_NEAREST);
        text_matches.truncate(MAX_NEAREST);
    } else if !definitions.is_empty() {
        definitions.truncate(MAX_NEAREST);
        note(format_args!("Nothing is called `{name}`. The nearest:"));
    }
    note_unread(&unread);
    if json {
        let matches = text_matches.iter().map(|it| {
            json!({"path": it.path, "line": it.line, "name": name, "kind": "text", "exact": false})
        });
        return say_json(
            &matches.chain(definitions.iter().map(|it| json!(it))).collect::<Vec<_>>(),
        );
    }
    if definitions.is_empty() && text_matches.is_empty() {
        bail!(
            "nothing in {} defines a name like `{name}`; try a part of the name, or `ai-context rank --prompt TEXT`",
            project.root().display()
        );
    }
    let row = |path: &str, line, kind: String, name: &str| {
        [format!("{path}:{line}"), kind, name.to_owned()]
    };
    let matches = text_matches.iter().map(|it| row(&it.path, it.line, "text match".into(), &name));
    let kind = |kind| format!("{kind:?}").to_lowercase();
    let defined = definitions.iter().map(|it| row(&it.path, it.line, kind(it.kind), &it.name));
    say(table(matches.chain(defined)))
}

pub(super) fn impact(
    env: &Environment,
    grammars: &dyn Grammars,
    Reach { since, symbol, root }: Reach,
    json: bool,
) -> Result<()> {
    let is_root = |word: &str| {
        since.is_some() && Path::new(word).is_dir()
            || word.contains('/')
            || matches!(word, "." | "..")
    };
    let (symbol, root) = match (symbol.as_deref(), root.as_deref()) {
        (Some(word), None) if is_root(word) => (None, Some(Path::new(word))),
        (Some(_), _) if since.is_some() => bail!("give a symbol or `--since=LABEL`, not both"),
        operands => operands,
    };
    let workspace = open_workspace(env, root)?;
    let (project, settings) = (workspace.project(), &workspace.settings().index);
    let label = since.as_deref().unwrap_or(SESSION_START);
    let runecho_check::impact::Reach { impacts, unread } = match symbol {
        Some(name) => {
            runecho_check::impact::of_symbol(project, settings, &Parser::Local(grammars), name)?
        }
        None => runecho_check::impact::since(
            project,
            settings,
            &Parser::Local(grammars),
            label,
            env.session_id.as_ref(),
        )?,
    };
    if impacts.is_empty() && !json {
        note(format_args!("No symbol was changed or removed since `{label}`."));
    }
    note_unread(&unread);
    if json { say_json(&impacts) } else { impacts.iter().try_for_each(show) }
}

fn note_unread(unread: &Unread) {
    for sentence in unread.sentences() {
        note(printable(&sentence));
    }
}

fn show(Impact { symbol, line, change, references }: &Impact) -> Result<()> {
    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
    let change = change.map(|change| format!(", {}", change.label())).unwrap_or_default();
    let text_matches = references.iter().filter(|it| it.kind == Link::Text).count();
    let count = match (references.len() - text_matches, text_matches) {
        (followed, 0) => counted(followed, "reference"),
        (0, _) => counted(text_matches, "matching line"),
        (followed, _) => {
            format!(
                "{}, {}",
                counted(followed, "reference"),
                counted(text_matches, "matching line")
            )
        }
    };
    let path = if symbol.path.is_empty() { "no parsed file defines it" } else { &symbol.path };
    say(printable(&format!("{} ({path}{line}{change}): {count}", symbol.name)))?;
    reference_lines(references).iter().try_for_each(|line| say(format_args!("  {line}")))
}

pub(super) fn reference_lines(references: &[Reference]) -> Vec<String> {
    let row = |it: &Reference| {
        let within = it.within.as_deref().unwrap_or("(top level)");
        let place = match it.kind {
            Link::Import => "(import)".to_owned(),
            Link::Use => within.to_owned(),
            Link::Possible => format!("{within} (possible)"),
            Link::Text => "(text match)".to_owned(),
        };
        [format!("{}:{}", it.path, it.line), place]
    };
    table(references.iter().map(row)).lines().map(str::to_owned).collect()
}
