//! The loop's use of git. The product is everything below the project's root but `.ai/`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use runecho_exec::Deadline;
use runecho_exec::git::runner::Runner;
use runecho_exec::git::{self, Change, Untracked};
use runecho_exec::platform::OsStrExt;
use runecho_provenance::Diffstat;
use runecho_workspace::layout::is_work;
use runecho_workspace::{Project, digest};

use crate::grammar::{FOLDER, PLAN, is_hash};

/// The exclusion is a glob since `git add` objects to a literal one that is also ignored.
const PRODUCT: [&str; 3] = ["--", ".", ":(exclude,glob)[.]ai/**"];
const FROM_STDIN: [&str; 2] = ["--pathspec-from-file=-", "--pathspec-file-nul"];
const PATHS_PER_CALL: usize = 200;
/// The time that a commit may take. It is enough for commit hooks that lint, and ends one that waits for a
/// passphrase.
const COMMIT_TIME: Duration = Duration::from_mins(5);

/// The repository of the project that the loop works on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Repo<'a> {
    git: Runner<'a>,
}

/// Which of git's hooks a commit runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CommitHooks {
    All,
    /// All but those that can refuse it.
    NoChecks,
    None,
}

/// A commit, as it stands against the work tree.
#[derive(Debug, Clone, Default)]
pub(crate) struct Commit {
    pub(crate) hash: String,
    pub(crate) tree: String,
    /// The product's paths that differ now, committed or not.
    pub(crate) changed: Vec<String>,
}

impl<'a> Repo<'a> {
    pub(crate) fn of(project: &'a Project) -> Option<Self> {
        if project.is_in_git() { Some(Self { git: Runner::new(project.root()) }) } else { None }
    }

    pub(crate) fn until(self, deadline: Deadline) -> Self {
        Self { git: self.git.until(deadline) }
    }

    /// The hash of the last commit, if there is one.
    pub(crate) fn head(self) -> Option<String> {
        self.git.head().ok()
    }

    pub(crate) fn uncommitted(self) -> Result<Vec<Change>> {
        Ok(git::status(self.git.dir, Untracked::Files, self.git.deadline)?.changes)
    }

    /// The commits that those of `names` that are hashes resolve to. However many there are, this
    /// takes three processes.
    pub(crate) fn commits(
        self,
        names: &BTreeSet<&str>,
        uncommitted: &[String],
    ) -> Result<HashMap<String, Commit>> {
        let names: Vec<_> =
            ["HEAD"].into_iter().chain(names.iter().copied().filter(|it| is_hash(it))).collect();
        let questions: Vec<_> =
            names.iter().map(|name| format!("{name}^{{commit}}\n{name}^{{tree}}\n")).collect();
        let answers =
            self.git.feed(&["cat-file", "--batch-check=%(objectname)"], questions.concat())?;
        let answers: Vec<_> = answers.lines().collect();
        let found =
            names.into_iter().zip(answers.as_chunks().0).filter(|(_, [hash, _])| is_hash(hash));
        let found: Vec<_> = found.collect();
        let Some((("HEAD", [head, _]), found)) = found.split_first() else {
            return Ok(HashMap::new());
        };

        let changes = self.changes_since(head, found.iter().map(|(_, [hash, _])| *hash))?;
        let commit = |(name, [hash, tree]): &(&str, &[&str; 2])| {
            let changed = [changes.get(*hash).map_or(&[][..], Vec::as_slice), uncommitted].concat();
            (
                (*name).to_owned(),
                Commit { hash: (*hash).to_owned(), tree: (*tree).to_owned(), changed },
            )
        };
        Ok(found.iter().map(commit).collect())
    }

    /// Returns, for each of `hashes`, the product's paths that differ in `head`.
    ///
    /// Comparing each with `head` would go over the same changes again and again. So each is compared with
    /// the next newer one, and the differences are added up.
    fn changes_since<'h>(
        self,
        head: &str,
        hashes: impl Iterator<Item = &'h str>,
    ) -> Result<HashMap<String, Vec<String>>> {
        let hashes: String = hashes.flat_map(|hash| [hash, "\n"]).collect();
        if hashes.is_empty() {
            return Ok(HashMap::new());
        }
        let sorted = self.git.feed(&["rev-list", "--no-walk=sorted", "--stdin"], &hashes)?;
        let newer = [head].into_iter().chain(sorted.lines());
        let pairs: String =
            sorted.lines().zip(newer).flat_map(|(it, newer)| [it, " ", newer, "\n"]).collect();
        let args = ["diff-tree", "--stdin", "--always", "-r", "-z", "--raw", "--relative"];
        let answers = self.git.feed(&[&args[..], &PRODUCT].concat(), &pairs)?;

        let mut answers = answers.split_terminator('\0').peekable();
        // Each path that differs so far, with its mode and contents in `head`.
        let (mut differing, mut changes) = (BTreeMap::new(), HashMap::new());
        for hash in sorted.lines() {
            ensure!(
                answers.next() == Some(hash),
                "git did not say what has changed since {hash}; check that `git diff {hash}` works here"
            );
            while let Some(details) = answers.next_if(|it| it.starts_with(':')) {
                let details: Vec<_> = details[1..].split(' ').collect();
                let (&[newer_mode, mode, newer_id, id, _], Some(path)) =
                    (&details[..], answers.next())
                else {
                    bail!(
                        "git cut short what has changed since {hash}; check that `git diff {hash}` works here"
                    );
                };
                if *differing.entry(path).or_insert((newer_mode, newer_id)) == (mode, id) {
                    differing.remove(path);
                }
            }
            changes
                .insert(hash.to_owned(), differing.keys().map(|&path| path.to_owned()).collect());
        }
        Ok(changes)
    }

    pub(crate) fn is_ancestor(self, old: &str, new: &str) -> bool {
        self.git.is_ancestor(old, new)
    }

    /// The commits after `since` that changed `path`.
    pub(crate) fn changes_to(self, path: &str, since: Option<&str>) -> Vec<String> {
        let range = since.map_or("HEAD".to_owned(), |since| format!("{since}..HEAD"));
        let commits = self.git.text(&["rev-list", &range, "--", path]).unwrap_or_default();
        commits.lines().map(str::to_owned).collect()
    }

    /// The tracked files below `folder` that differ from `commit`.
    pub(crate) fn changed_below(self, folder: &str, commit: &str) -> Result<Vec<String>> {
        self.git.entries(&[
            "diff-tree",
            "-r",
            "-z",
            "--name-only",
            "--relative",
            commit,
            "HEAD",
            "--",
            folder,
        ])
    }

    /// Stages the product, and returns a fingerprint of it.
    pub(crate) fn stage_product(self) -> Result<String> {
        self.git.text(&[&["add", "--all"], &PRODUCT[..]].concat())?;
        self.product_in(&self.git.line(&["write-tree"])?)
    }

    /// A fingerprint of the product in a commit or tree.
    pub(crate) fn product_in(self, tree: &str) -> Result<String> {
        let entries = self.git.entries(&["ls-tree", "-z", tree])?;
        let product =
            entries.iter().filter(|it| it.split_once('\t').is_some_and(|(_, name)| is_work(name)));
        Ok(format!("{:016x}", digest::fingerprint(product.map(String::as_str).collect::<String>())))
    }

    /// The product's staged paths that differ from `commit`.
    pub(crate) fn staged_since(self, commit: &str) -> Result<Vec<PathBuf>> {
        self.git.exact_paths(
            &[&["diff-index", "--cached", "-z", "--name-only", "--relative", commit], &PRODUCT[..]]
                .concat(),
        )
    }

    /// Commits the memory and what is staged of the product, and returns the last commit.
    pub(crate) fn commit(self, message: &str, hooks: CommitHooks) -> Result<String> {
        // The memory is committed even in a project that ignores all of `.ai/`.
        let is_ignored =
            self.git.text(&["check-ignore", "--no-index", &format!("{FOLDER}/{PLAN}")]).is_ok();
        if self.git.dir.join(FOLDER).exists() {
            self.git.text(&[
                "add",
                "--all",
                if is_ignored { "--force" } else { "--no-force" },
                "--",
                FOLDER,
            ])?;
        }
        let staged = |scope| {
            self.git.exact_paths(&["diff", "--cached", "-z", "--name-only", "--no-renames", scope])
        };
        let mut own = staged("--relative")?;
        own.retain(|path| is_work(path) || path.starts_with(FOLDER));
        if !own.is_empty() {
            let mut args = vec!["commit", "--quiet", "--message", message];
            if hooks == CommitHooks::NoChecks {
                args.push("--no-verify");
            }
            // What the user has staged elsewhere stays out.
            let mut paths = Vec::new();
            if staged("--no-relative")?.len() > own.len() {
                args.extend(["--only", "--pathspec-from-file=-", "--pathspec-file-nul"]);
                paths = pathspecs(&own);
            }
            let deadline = Deadline::after(COMMIT_TIME.min(self.git.deadline.remaining()));
            let git = Runner { runs_hooks: hooks != CommitHooks::None, deadline, ..self.git };
            let mut command = git.command(&args);
            self.lend_identity(&mut command);
            git.execute(&mut command, &paths)?;
        }
        self.head().context("there is nothing to commit")
    }

    /// Writes the staged changes to `paths` since `commit` to `patch`, then takes them back.
    pub(crate) fn revert_to(self, commit: &str, paths: &[PathBuf], patch: &Path) -> Result<()> {
        self.unstage_ignored_at(commit, paths)?;
        let staged = BTreeSet::from_iter(self.staged_since(commit)?);
        let paths: Vec<_> = paths.iter().filter(|path| staged.contains(*path)).collect();
        let mut saved = fs_err::File::create(patch)?;
        for paths in paths.chunks(PATHS_PER_CALL) {
            let args = ["--literal-pathspecs", "diff-index", "--cached", "--patch", "--binary"];
            let mut diff = self.git.command(&args);
            // Through a file, since what a process prints is kept only up to a limit.
            let part = patch.with_extension("part");
            self.git
                .execute(diff.arg("--output").arg(&part).args([commit, "--"]).args(paths), b"")?;
            io::copy(&mut fs_err::File::open(&part)?, &mut saved)?;
            fs_err::remove_file(part)?;
        }
        ensure!(
            saved.metadata()?.len() > 0,
            "{} is empty, so nothing was reverted; free some disk space and try again",
            patch.display()
        );
        runecho_exec::platform::sync(saved.file())?;

        let restore = |paths: Vec<&PathBuf>| {
            if paths.is_empty() {
                return Ok(());
            }
            let args = ["restore", "--staged", "--worktree", "--source", commit];
            self.git.feed(&[&args[..], &FROM_STDIN].concat(), pathspecs(paths)).map(drop)
        };
        // To put a file back where a folder is now, git would delete whatever is left in the folder.
        let is_folder = |path: &&PathBuf| self.git.dir.join(path).is_dir();
        let (mut folders, files): (Vec<_>, Vec<_>) = paths.into_iter().partition(is_folder);
        restore(files)?;
        folders.retain(|path| !is_folder(path));
        restore(folders)
    }

    /// `git add --force`, or a change to one of the `.gitignore` files among `reverted`, can bring
    /// the user's own files into view, and a revert would delete them.
    fn unstage_ignored_at(self, commit: &str, reverted: &[PathBuf]) -> Result<()> {
        let rules: Vec<_> = reverted.iter().filter(|path| path.ends_with(".gitignore")).collect();
        if !rules.is_empty() {
            // The index keeps the new rules for the patch.
            let restore = ["restore", "--worktree", "--source", commit];
            self.git.feed(&[&restore[..], &FROM_STDIN].concat(), pathspecs(rules))?;
        }
        let listed = |args: &[&str]| self.git.exact_paths(args).map(BTreeSet::from_iter);
        let tracked = listed(&["ls-tree", "-r", "-z", "--name-only", commit])?;
        let ignored = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
        let own = &listed(&[&ignored[..], &PRODUCT].concat())? - &tracked;
        if !own.is_empty() {
            let unstage = ["rm", "--quiet", "--cached", "--force"];
            self.git.feed(&[&unstage[..], &FROM_STDIN].concat(), pathspecs(&own))?;
        }
        Ok(())
    }

    pub(crate) fn diffstat(self, since: &str) -> Result<Diffstat> {
        let args = ["diff-tree", "-r", "--numstat", "--find-renames", since, "HEAD"];
        let mut total = Diffstat::default();
        for line in self.git.text(&[&args[..], &PRODUCT].concat())?.lines() {
            // A binary file has dashes for numbers.
            let mut numbers =
                line.split('\t').map(|number| number.parse::<u64>().unwrap_or_default());
            total.files += 1;
            total.insertions += numbers.next().unwrap_or_default();
            total.deletions += numbers.next().unwrap_or_default();
        }
        Ok(total)
    }

    /// Gives `commit` RunEcho's identity if git has none, as in a container or on a fresh machine.
    fn lend_identity(self, commit: &mut Command) {
        for role in ["AUTHOR", "COMMITTER"] {
            if self.git.text(&["var", &format!("GIT_{role}_IDENT")]).is_err() {
                commit.env(format!("GIT_{role}_NAME"), "RunEcho");
                commit.env(format!("GIT_{role}_EMAIL"), "runecho@localhost");
            }
        }
    }
}

fn pathspecs<'p>(paths: impl IntoIterator<Item = &'p PathBuf>) -> Vec<u8> {
    let pathspec = |path: &PathBuf| [b":(literal)", path.as_os_str().as_bytes(), b"\0"].concat();
    paths.into_iter().flat_map(pathspec).collect()
}
