//! What a project's commits say about a prompt.

use anyhow::Result;
use runecho_exec::Deadline;
use runecho_exec::git::commits;
use runecho_workspace::Project;
use rustc_hash::{FxHashMap, FxHashSet};

use super::commit_log::{Commit, CommitLog};
use super::{Clues, Query};

/// The commits that count are the newest, those most like the prompt, and the branch's own.
const RECENT_COMMITS: usize = 40;
const SIMILAR_COMMITS: usize = 30;
const MAX_BRANCH_COMMITS: usize = 40;

/// A shorter message is no better a match for being short.
const MIN_MESSAGE_TERMS: usize = 8;

/// The number of commits after which a change counts half.
const HALF_LIFE: f64 = 10.0;

/// A larger commit is a reformatting or an import, and does not tie its files together.
const MAX_COMMIT_FILES: usize = 30;

#[derive(Debug, Default)]
pub struct History {
    files: FxHashMap<String, Past>,
}

/// The commits that changed one file.
#[derive(Debug, Default)]
pub(super) struct Past {
    /// How much and how lately it has changed. A last commit of this file alone gives 1.
    pub(super) activity: f64,
    /// How like the prompt their messages are, from 0 to 1 for the project's best file.
    pub(super) likeness: f64,
    /// Whether one of them is the branch's own.
    pub(super) is_on_branch: bool,
    /// The ages of the small ones, in commits.
    small_commits: Vec<usize>,
}

impl History {
    /// Reads the commits that bear on `clues`, as far as they changed the files of `project`.
    pub fn read(project: &Project, clues: &Clues, deadline: Deadline) -> Result<Self> {
        let mut log = CommitLog::read(project, deadline)?;
        let own = commits::of_own_branch(project.root(), MAX_BRANCH_COMMITS, deadline)?;
        let is_own: Vec<_> = log.commits.iter().map(|commit| own.contains(&commit.hash)).collect();
        let likeness = likeness(&log.commits, &clues.query);
        let counts = |age: usize| age < RECENT_COMMITS || likeness[age] > 0.0 || is_own[age];
        log.learn_files(project, counts, deadline)?;

        let mut history = Self::default();
        for (age, commit) in log.commits.into_iter().enumerate().filter(|(age, _)| counts(*age)) {
            history.add_commit(age, likeness[age], is_own[age], commit.files.unwrap_or_default());
        }
        let likest = history.files.values().map(|it| it.likeness).fold(f64::MIN_POSITIVE, f64::max);
        for past in history.files.values_mut() {
            past.likeness = (past.likeness / likest).sqrt();
        }
        Ok(history)
    }

    pub(super) fn add_commit(
        &mut self,
        age: usize,
        likeness: f64,
        is_own: bool,
        files: Vec<String>,
    ) {
        let (share, is_small) =
            ((files.len() as f64).sqrt().recip(), files.len() <= MAX_COMMIT_FILES);
        for file in files {
            let past = self.files.entry(file).or_default();
            past.activity += share * (-(age as f64) / HALF_LIFE).exp2();
            past.likeness += share * likeness * likeness;
            past.is_on_branch |= is_own;
            past.small_commits.extend(is_small.then_some(age));
        }
    }

    pub(super) fn of(&self, path: &str) -> Option<&Past> {
        self.files.get(path)
    }

    /// Returns the share of `leader`'s commits that also changed `path`. Once may be chance.
    pub(super) fn co_change(&self, leader: &str, path: &str) -> f64 {
        let (Some(leader), Some(other)) = (self.of(leader), self.of(path)) else { return 0.0 };
        match leader.small_commits.iter().filter(|it| other.small_commits.contains(it)).count() {
            ..2 => 0.0,
            shared => shared as f64 / leader.small_commits.len() as f64,
        }
    }
}

/// Returns how like the query the message of each of `commits` is. All but the best few get 0.
fn likeness(commits: &[Commit], query: &Query) -> Vec<f64> {
    let mut holders = vec![0.0_f64; query.len()];
    let mut read = |commit: &Commit| {
        let mut terms = FxHashSet::default();
        let length = query.scan(commit.message.as_bytes(), |term, _| {
            holders[term] += f64::from(terms.insert(term));
        });
        (terms, length.max(MIN_MESSAGE_TERMS) as f64)
    };
    let matches: Vec<_> = commits.iter().map(&mut read).collect();
    let weight = |&term: &usize| {
        query.emphasis(term) * ((commits.len() as f64 + 1.0) / holders[term]).ln().powi(2)
    };
    let score = |(terms, length): &(FxHashSet<usize>, f64)| {
        terms.iter().map(weight).sum::<f64>() / length.sqrt()
    };
    let mut scores: Vec<_> = matches.iter().map(score).collect();
    let mut ages: Vec<_> = (0..scores.len()).collect();
    ages.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    for age in ages.into_iter().skip(SIMILAR_COMMITS) {
        scores[age] = 0.0;
    }
    scores
}
