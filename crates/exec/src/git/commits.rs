//! Read-only questions about commits that have been made.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::git::layout::Branches;
use crate::git::runner::Runner;
use crate::{Deadline, git};

/// The flag that limits a log to far more commits than one session makes.
const RECENT: &str = "--max-count=1000";
/// What a rebase leaves as it is.
const IDENTITY: &str = "%at %ae %s";

#[derive(Debug)]
pub struct Commit {
    pub hash: String,
    /// `YYYY-MM-DD`, where its author was.
    pub date: String,
    pub subject: String,
    pub body: String,
    /// The patch of the files below the folder that was asked about, against the first parent.
    pub patch: String,
    pub files: Vec<String>,
}

/// What a commit says of itself.
#[derive(Debug)]
pub struct Message {
    pub hash: String,
    pub text: String,
}

/// A commit that was made in this work tree.
#[derive(Debug)]
pub struct Made {
    pub hash: String,
    /// The commit's hash before any rebase.
    pub first_hash: String,
}

pub fn read(dir: &Path, revision: &str, deadline: Deadline) -> Result<Commit> {
    ensure!(
        !revision.starts_with('-'),
        "`{revision}` is no commit: it starts with a dash; give a hash, a branch or a tag"
    );
    let commit = format!("{revision}^{{commit}}");
    let hash = git::run(dir, &["rev-parse", "--verify", &commit], deadline);
    let hash = hash
        .with_context(|| format!("`{revision}` is no commit; give a hash, a branch or a tag"))?
        .trim()
        .to_owned();
    let header = log(dir, &["-1", "--format=%as%n%P%n%s%n%b", &hash], deadline)?;
    let mut fields = header.splitn(4, '\n').map(str::trim);
    let [date, parents, subject, body] = [(); 4].map(|()| fields.next().unwrap_or_default());
    let base = parents.split_whitespace().next().unwrap_or("--root");
    let diff = |flags: &[&str]| {
        let common = ["diff-tree", "-r", "-M", "--relative", "--no-commit-id"];
        git::run(dir, &[&common, flags, &[base, &hash, "--"]].concat(), deadline)
    };
    Ok(Commit {
        date: date.to_owned(),
        subject: subject.to_owned(),
        body: body.to_owned(),
        patch: diff(&["-p", "--no-ext-diff", "--no-textconv"])?,
        files: diff(&["-z", "--name-only"])?.split_terminator('\0').map(str::to_owned).collect(),
        hash,
    })
}

/// What has been committed here since `second`, when `HEAD` was at `start`, and is still on a
/// branch: oldest first, and without merges. Only the reflog tells a commit that was made from
/// one that was pulled or checked out.
pub fn made_since(
    dir: &Path,
    second: i64,
    start: Option<&str>,
    deadline: Deadline,
) -> Result<Vec<Made>> {
    let format = format!("--format=%gd%x00%gs%x00%H%x00{IDENTITY}");
    let flags = ["--walk-reflogs", "--date=unix", RECENT, &format, "--ignore-missing", "HEAD"];
    let reflog = log(dir, &flags, deadline)?;
    let made: Vec<_> = reflog.lines().filter_map(|entry| commit_entry(entry, second)).collect();
    if made.is_empty() {
        return Ok(Vec::new());
    }

    let format = format!("--format=%H%x00{IDENTITY}");
    let mut flags = vec!["--no-merges", "--topo-order", RECENT, &format, "--ignore-missing"];
    flags.extend(["--branches", "HEAD", "--not"]);
    flags.extend(start.filter(|it| it.bytes().all(|byte| byte.is_ascii_hexdigit())));
    let kept = |line: &str| {
        let (hash, identity) = line.split_once('\0')?;
        let itself = made.iter().find(|it| it.0 == hash);
        let (first_hash, _) = itself.or_else(|| made.iter().find(|it| it.1 == identity))?;
        Some(Made { hash: hash.to_owned(), first_hash: (*first_hash).to_owned() })
    };
    Ok(log(dir, &flags, deadline)?.lines().rev().filter_map(kept).collect())
}

/// The hash and identity in a reflog entry, if `git commit` wrote it at `second` or later.
fn commit_entry(entry: &str, second: i64) -> Option<(&str, &str)> {
    let [selector, action, hash, identity] = entry.splitn(4, '\0').collect::<Vec<_>>()[..] else {
        return None;
    };
    let at: i64 = selector.split_once('{')?.1.strip_suffix('}')?.parse().ok()?;
    if at >= second && action.starts_with("commit") { Some((hash, identity)) } else { None }
}

/// Returns the messages of the last `count` commits that are no merges, newest first.
pub fn recent_messages(dir: &Path, count: usize, deadline: Deadline) -> Result<Vec<Message>> {
    let count = format!("--max-count={count}");
    let listed = log(dir, &["-z", "--no-merges", &count, "--format=%H %B"], deadline)?;
    let commits = listed.split_terminator('\0').filter_map(|commit| commit.split_once(' '));
    Ok(commits
        .map(|(hash, text)| Message { hash: hash.to_owned(), text: text.to_owned() })
        .collect())
}

/// Returns the files below `dir` that each of `commits` changed, by its hash. The first commit, which
/// in a shallow clone is everything, has none.
pub fn changed_files(
    dir: &Path,
    commits: &[&str],
    deadline: Deadline,
) -> Result<HashMap<String, Vec<String>>> {
    let args = ["diff-tree", "--stdin", "-r", "-z", "--no-renames", "--relative"];
    let input: String = commits.iter().flat_map(|hash| [hash, "\n"]).collect();
    let listed = Runner::new(dir).until(deadline).feed(&args, input)?;
    let (mut fields, mut hash) = (listed.split_terminator('\0'), "");
    let mut files = HashMap::<_, Vec<_>>::new();
    while let Some(field) = fields.next() {
        // Each path comes after a field of modes and hashes.
        if field.starts_with(':') {
            files.entry(hash.to_owned()).or_default().extend(fields.next().map(str::to_owned));
        } else {
            hash = field;
        }
    }
    Ok(files)
}

/// Returns the hashes of the commits that `HEAD` has and the default branch lacks, without merges. A
/// branch with over `most` of them, or with no default branch to start from, is no piece of work.
pub fn of_own_branch(dir: &Path, most: usize, deadline: Deadline) -> Result<Vec<String>> {
    let branches = Branches::around(dir);
    let defaults = branches.defaults();
    if branches.current.as_deref().is_some_and(|current| defaults.contains(&current)) {
        return Ok(Vec::new());
    }
    let excluded = |name| [format!("^refs/heads/{name}"), format!("^refs/remotes/origin/{name}")];
    let excluded: Vec<_> = defaults.iter().flat_map(excluded).collect();
    let count = format!("--max-count={}", most + 1);
    let mut args = vec!["--ignore-missing", "--no-merges", &count, "--format=%H %P", "HEAD"];
    args.extend(excluded.iter().map(String::as_str));
    let listed = log(dir, &args, deadline)?;
    let commits: Vec<_> = listed.lines().filter_map(|line| line.split_once(' ')).collect();
    if commits.len() > most || commits.iter().any(|(_, parent)| parent.is_empty()) {
        return Ok(Vec::new());
    }
    Ok(commits.into_iter().map(|(hash, _)| hash.to_owned()).collect())
}

fn log(dir: &Path, args: &[&str], deadline: Deadline) -> Result<String> {
    let command = ["log", "--no-show-signature", "--no-color", "--encoding=UTF-8"];
    git::run(dir, &[&command, args, &["--"]].concat(), deadline)
}
