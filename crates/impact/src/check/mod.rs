//! Judges the staged change against the limits in the settings.

mod staged;
mod symbols;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use runecho_config::{Environment, Settings};
use runecho_contract::Contract;
use runecho_exec::staging::Staging;
use runecho_ir::{Link, Reference, Target, references};
use runecho_store::Project;
use runecho_store::glob::PathSet;
use runecho_task::{Bindings, Ledger, Status, Task};
use serde::Serialize;

use self::staged::StagedCode;
use self::symbols::{Located, StagedSymbols};

/// One rule's view of the change.
#[derive(Debug, Serialize)]
pub struct Judgement {
    pub rule: Rule,
    pub limit: Option<usize>,
    pub passed: bool,
    pub findings: Vec<Finding>,
}

/// Named as its setting is, after `check.max_`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    ExportsWithoutTask,
    DeletedOutsideScope,
    DeletedInUse,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub symbol: Target,
    /// For a deleted symbol, where it was.
    pub line: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<Reference>,
}

pub fn check(env: &Environment, project: &Project, settings: &Settings) -> Result<[Judgement; 3]> {
    let root = project.root();
    ensure!(
        project.is_in_git(),
        "{} is not in a git repository, so nothing is staged",
        root.display()
    );
    let staging = Staging { dir: root, index_file: env.git_index_file.as_deref() };
    let code = StagedCode::new(staging, &settings.index)?;
    let StagedSymbols { mut exported, mut deleted, gone } = StagedSymbols::of(&code.changes()?);

    // A merge brings in others' work, which no task here is to answer for.
    if staging.is_merging() {
        (exported, deleted) = Default::default();
    }
    if !exported.is_empty() || !deleted.is_empty() {
        let scopes = scopes_under_way(env, project, staging)?;
        let is_covered = |it: &Located| {
            scopes.iter().any(|scope| scope.is_empty() || scope.contains(it.symbol.path.as_ref()))
        };
        exported.retain(|it| !is_covered(it));
        deleted.retain(|it| !scopes.is_empty() && !is_covered(it));
    }

    let limits = &settings.check;
    let findings =
        |symbols: Vec<Located>| symbols.into_iter().map(|it| it.with(Vec::new())).collect();
    Ok([
        Judgement::new(
            Rule::ExportsWithoutTask,
            limits.max_exports_without_task,
            findings(exported),
        ),
        Judgement::new(
            Rule::DeletedOutsideScope,
            Some(limits.max_deleted_outside_scope),
            findings(deleted),
        ),
        Judgement::new(
            Rule::DeletedInUse,
            Some(limits.max_deleted_in_use),
            still_in_use(&code, gone)?,
        ),
    ])
}

impl Judgement {
    fn new(rule: Rule, limit: Option<usize>, findings: Vec<Finding>) -> Self {
        Self { rule, limit, passed: limit.is_none_or(|limit| findings.len() <= limit), findings }
    }
}

impl Located {
    fn with(self, references: Vec<Reference>) -> Finding {
        Finding { symbol: self.symbol, line: self.line, references }
    }
}

/// A reference that is only possible stops no commit.
fn still_in_use(code: &StagedCode<'_>, gone: Vec<Located>) -> Result<Vec<Finding>> {
    if gone.is_empty() {
        return Ok(Vec::new());
    }
    let targets: Vec<_> = gone.iter().map(|it| it.symbol.clone()).collect();
    let found = code.with_texts(|texts| references(texts, &targets))?;
    let finding = |(symbol, mut references): (Located, Vec<Reference>)| {
        references.retain(|it| it.kind != Link::Possible);
        (!references.is_empty()).then(|| symbol.with(references))
    };
    Ok(gone.into_iter().zip(found).filter_map(finding).collect())
}

/// Of the contract and of the tasks that this commit may be for. People and agents mark a task done
/// and then commit, so one that was finished since the last commit counts too.
fn scopes_under_way(
    env: &Environment,
    project: &Project,
    staging: Staging<'_>,
) -> Result<Vec<PathSet>> {
    let ledger = Ledger::read(project)?;
    let session = env.session_id.as_ref().map(|id| Bindings::read(&env.user_state()?, id));
    let own = session.transpose()?.unwrap_or_default().turns_at_work();
    let last_commit = staging.last_commit_second();
    let contract = Contract::read(project)?;
    let contracted = contract.as_ref().and_then(|contract| contract.task(&ledger));
    let is_under_way = |task: &&Task| match task.status {
        Status::InProgress => true,
        Status::Done => {
            task.updated.parse().is_ok_and(|at: Timestamp| Some(at.as_second()) >= last_commit)
        }
        _ => own.iter().any(|it| it.task_id == task.id),
    };
    let tasks = ledger.tasks().into_iter().filter(is_under_way);
    let of_task =
        |task: &Task| PathSet::new(task.scope_globs()).with_context(|| format!("task {}", task.id));
    let in_force = contract.filter(|_| contracted.is_none_or(|task| !task.is_done()));
    tasks.map(of_task).chain(in_force.map(|it| PathSet::new(it.in_force(&ledger).scope))).collect()
}
