//! How a program gets at what only parsing can tell.
//!
//! Only `ai-ir` holds the grammars. Any other program puts a [`Question`] to it through the job
//! queue. A question carries the asker's files or settings, so the worker's own have no say.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use runecho_exec::{Deadline, Unfinished};
use runecho_workspace::config::IndexSettings;
use runecho_workspace::state::{Job, Questions};
use runecho_workspace::{Project, StoredPath, Workspace};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::source::Contents;
use crate::{Codebase, Parsed, Reference, ShellTree, SourceFile, Symbol, Target, Texts};

/// The grammars of the indexed languages and of bash, which the `syntax` crate provides.
pub trait Grammars: Sync {
    /// Returns what `text`, the source file at `path`, declares, unless the deadline comes first.
    fn parse(&self, path: &str, text: &[u8], deadline: Deadline) -> Option<Parsed>;

    /// Returns the references to each of `targets`, sorted by path and line.
    fn references(&self, texts: &Texts<'_>, targets: &[Target]) -> Vec<Vec<Reference>>;

    /// Returns the syntax tree of a shell `script`, unless it has a syntax error.
    fn shell_tree(&self, script: &str) -> Option<ShellTree>;
}

/// The means by which a program parses code.
pub enum Parser<'a> {
    /// This program holds the grammars.
    Local(&'a dyn Grammars),
    /// One `ai-ir` process does the parsing. It is started by the first question.
    Worker(Questions<'a>),
}

/// What another program asks of `ai-ir`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Question {
    /// Asks for the symbols of each file.
    Symbols(Vec<FileToParse>),
    /// Asks for the references to each target.
    References { settings: IndexSettings, targets: Vec<Target> },
    /// Asks for the `root_hash` of the index, once it has been brought up to date.
    UpdatedRootHash { settings: IndexSettings },
    /// Asks for the syntax tree of a shell script.
    ShellTree(String),
}

/// A source file of the project or of a linked one.
#[derive(Serialize, Deserialize)]
pub struct FileToParse {
    path: String,
    location: StoredPath,
}

impl<'a> Parser<'a> {
    /// Returns the parser of a program that holds no grammars.
    pub fn worker(workspace: &'a Workspace) -> Self {
        Self::Worker(workspace.jobs().questions(Job::ParseCode))
    }

    /// Returns the references to each of `targets` in `code`, sorted by path and line.
    pub fn references(&self, code: &Codebase, targets: &[Target]) -> Result<Vec<Vec<Reference>>> {
        match self {
            _ if targets.is_empty() => Ok(Vec::new()),
            Self::Local(grammars) => Ok(grammars.references(&code.texts(), targets)),
            Self::Worker(worker) => {
                let (settings, targets) = (code.settings.clone(), targets.to_vec());
                worker.ask(&Question::References { settings, targets }, Deadline::NEVER)
            }
        }
    }

    /// Returns the syntax tree of a shell `script`, unless it has a syntax error.
    pub fn shell_tree(&self, script: &str, deadline: Deadline) -> Result<Option<ShellTree>> {
        match self {
            Self::Local(grammars) => Ok(grammars.shell_tree(script)),
            Self::Worker(worker) => worker.ask(&Question::ShellTree(script.to_owned()), deadline),
        }
    }

    /// Returns the symbols of each of `files`, or `None` for one that the deadline left no time for.
    pub(crate) fn symbols(
        &self,
        files: &[&SourceFile],
        deadline: Deadline,
    ) -> Result<Vec<Option<Vec<Symbol>>>> {
        let to_parse = |file: &&SourceFile| FileToParse {
            path: file.path.clone(),
            location: StoredPath::new(&file.location),
        };
        let to_parse: Vec<_> = files.iter().map(to_parse).collect();
        match self {
            _ if files.is_empty() => Ok(Vec::new()),
            Self::Local(grammars) => Ok(parse_files(*grammars, &to_parse, deadline)),
            Self::Worker(worker) => match worker.ask(&Question::Symbols(to_parse), deadline) {
                Err(error) if error.is::<Unfinished>() => Ok(vec![None; files.len()]),
                answer => answer,
            },
        }
    }
}

/// Asks `ai-ir` to bring the index up to date, waits for it, and returns the index's `root_hash`.
pub fn updated_root_hash(workspace: &Workspace) -> Result<String> {
    let root = workspace.project().root();
    ensure!(
        workspace.is_in_project(),
        "{} is not a project, so it has no index; run this in a git repository",
        root.display()
    );
    let question = Question::UpdatedRootHash { settings: workspace.settings().index.clone() };
    workspace.jobs().questions(Job::ParseCode).ask(&question, Deadline::NEVER)
}

impl Question {
    /// Answers the question, as `ai-ir`.
    pub fn answer(
        self,
        grammars: &dyn Grammars,
        project: &Project,
        deadline: Deadline,
    ) -> Result<Box<RawValue>> {
        Ok(match self {
            Self::Symbols(files) => to_raw_value(&parse_files(grammars, &files, deadline))?,
            Self::References { settings, targets } => {
                let code = Codebase::survey(project, &settings, Deadline::NEVER)?;
                to_raw_value(&grammars.references(&code.texts(), &targets))?
            }
            Self::ShellTree(script) => to_raw_value(&grammars.shell_tree(&script))?,
            Self::UpdatedRootHash { settings } => {
                to_raw_value(&crate::update(project, &settings, grammars, &|_| ())?.root_hash)?
            }
        })
    }
}

fn parse_files(
    grammars: &dyn Grammars,
    files: &[FileToParse],
    deadline: Deadline,
) -> Vec<Option<Vec<Symbol>>> {
    let parse = |FileToParse { path, location }: &FileToParse| {
        if deadline.has_passed() {
            return None;
        }
        match Contents::read(path, location.get()) {
            Ok(contents) => Some(grammars.parse(path, &contents.text(), deadline)?.symbols),
            // The index leaves such a file out, too.
            Err(_) => Some(Vec::new()),
        }
    };
    files.par_iter().with_max_len(1).map(parse).collect()
}
