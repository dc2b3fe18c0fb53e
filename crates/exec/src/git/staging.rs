//! Read-only questions about the commit that is being prepared.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::git::runner::Runner;
use crate::process::MAX_OUTPUT_BYTES;

/// Git's staging area. Paths are relative to `dir`, and only files below it are seen.
#[derive(Debug, Clone, Copy)]
pub struct Staging<'a> {
    pub dir: &'a Path,
    /// `git commit -a` and `git commit PATH` stage into a file of their own, and tell hooks which.
    pub index_file: Option<&'a Path>,
}

/// The ids of a file's contents. A side on which it is no plain file has none.
#[derive(Debug)]
pub struct StagedChange {
    pub path: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Debug)]
pub struct StagedFile {
    pub path: String,
    pub id: String,
    pub is_same_on_disk: bool,
}

impl<'a> Staging<'a> {
    /// What differs from the last commit, if there is one. A rename is a removal and an addition.
    pub fn changes(self) -> Result<Vec<StagedChange>> {
        let raw = self.text(&[
            "diff",
            "--cached",
            "--raw",
            "-z",
            "--no-abbrev",
            "--no-renames",
            "--no-ext-diff",
            "--relative",
        ])?;
        let fields: Vec<_> = raw.split_terminator('\0').collect();
        let change = |[details, path]: &[&str; 2]| {
            let details: Vec<_> = details.trim_start_matches(':').split(' ').collect();
            let [old_mode, new_mode, old, new, status] = details[..] else { return None };
            let id = |mode, id: &str| is_plain(mode).then(|| id.to_owned());
            let is_conflicted = status == "U";
            (!is_conflicted).then(|| StagedChange {
                path: (*path).to_owned(),
                before: id(old_mode, old),
                after: id(new_mode, new),
            })
        };
        Ok(fields.as_chunks().0.iter().filter_map(change).collect())
    }

    /// Every plain file of the commit to be.
    pub fn files(self) -> Result<Vec<StagedFile>> {
        let differing =
            self.text(&["diff-files", "-z", "--name-only", "--ignore-submodules", "--relative"])?;
        let differing: HashSet<_> = differing.split_terminator('\0').collect();
        let file = |entry: &str| {
            let (details, path) = entry.split_once('\t')?;
            let [tag, mode, id, "0"] = details.split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            // Any other tag means that git does not look at the file, as in a sparse checkout.
            let is_same_on_disk = tag == "H" && !differing.contains(path);
            is_plain(mode).then(|| StagedFile {
                path: path.to_owned(),
                id: id.to_owned(),
                is_same_on_disk,
            })
        };
        Ok(self
            .text(&["ls-files", "-z", "-v", "--stage"])?
            .split_terminator('\0')
            .filter_map(file)
            .collect())
    }

    /// The contents of those of `ids` that are no larger than `max_bytes`.
    pub fn blobs<'i>(
        self,
        ids: impl Iterator<Item = &'i str>,
        max_bytes: u64,
    ) -> Result<HashMap<String, Vec<u8>>> {
        // One answer must fit what the process runner keeps.
        const BATCH_BYTES: u64 = MAX_OUTPUT_BYTES / 3;
        let ask = |flag, ids: &[&str]| self.bytes(&["cat-file", flag], &ids.join("\n"));
        let sizes = ask(
            "--batch-check=%(objectname) %(objectsize)",
            &Vec::from_iter(ids.collect::<BTreeSet<_>>()),
        )?;
        let sizes = String::from_utf8(sizes)?;
        let sizes = sizes.lines().filter_map(|line| {
            Some((line.split_once(' ')?.0, line.split_once(' ')?.1.parse::<u64>().ok()?))
        });
        let mut wanted = sizes.filter(|(_, size)| *size <= max_bytes.min(BATCH_BYTES)).peekable();

        let mut blobs = HashMap::new();
        while wanted.peek().is_some() {
            let (mut batch, mut total) = (Vec::new(), 0);
            while let Some((id, size)) = wanted.next_if(|_| total < BATCH_BYTES) {
                batch.push((id, usize::try_from(size)?));
                total += size + id.len() as u64;
            }
            let answer =
                ask("--batch=%(objectname)", &batch.iter().map(|it| it.0).collect::<Vec<_>>())?;
            let mut at = 0;
            for (id, size) in batch {
                let start = at + id.len() + 1;
                let blob = answer
                    .get(start..start + size)
                    .with_context(|| format!("git cut {id} short"))?;
                blobs.insert(id.to_owned(), blob.to_vec());
                at = start + size + 1;
            }
        }
        Ok(blobs)
    }

    pub fn is_merging(self) -> bool {
        self.runner().is_merging()
    }

    /// Returns the Unix time of the last commit, if there is one.
    pub fn last_commit_second(self) -> Option<i64> {
        self.text(&["rev-list", "--max-count=1", "--timestamp", "HEAD", "--"])
            .ok()?
            .split(' ')
            .next()?
            .parse()
            .ok()
    }

    /// Returns the folder in which git looks for hooks: `core.hooksPath`, or else the one that worktrees
    /// share.
    pub fn hooks_folder(self) -> Result<PathBuf> {
        Ok(self.dir.join(self.runner().with_hooks().line(&["rev-parse", "--git-path", "hooks"])?))
    }

    /// The way from the top of the work tree to `dir`.
    pub fn prefix(self) -> Result<String> {
        self.runner().prefix()
    }

    fn runner(self) -> Runner<'a> {
        Runner { index_file: self.index_file, ..Runner::new(self.dir) }
    }

    fn text(self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(args, "")?).into_owned())
    }

    fn bytes(self, args: &[&str], input: &str) -> Result<Vec<u8>> {
        let output = self.runner().bytes(args, input.as_bytes())?;
        let is_whole = (output.len() as u64) < MAX_OUTPUT_BYTES;
        ensure!(
            is_whole,
            "{} has too many files; name a folder of it as the root",
            self.dir.display()
        );
        Ok(output)
    }
}

/// Whether `mode` is that of a file, and not of a link or a submodule.
fn is_plain(mode: &str) -> bool {
    mode.starts_with("100")
}
