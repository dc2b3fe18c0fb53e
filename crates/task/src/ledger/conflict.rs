//! The versions of a ledger that git could not merge.
//!
//! Git merges lines, so the text between its markers is not whole tasks, and a line that it merged
//! cleanly may have landed in the wrong task. Its index, or the merge commit, has the exact versions.
//! They are used if the file is still as git left it. Otherwise the sides are put together from the
//! file, so that an edit by hand counts.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use runecho_exec::{Deadline, git};
use runecho_workspace::{AiDir, layout};

const MIN_MARKER_LENGTH: usize = 7;

/// The folders whose files are named after a task's number.
const NUMBERED_FOLDERS: [&str; 4] =
    [layout::DESIGNS, layout::EVIDENCE, layout::PLANS, layout::TEST_PLANS];

/// The texts of a conflict's two sides, and of the version that both started from.
#[derive(Debug)]
pub(super) struct Conflict {
    pub(super) base: Option<String>,
    ours: String,
    theirs: String,
    /// What follows `>>>>>>>`.
    their_label: String,
    /// Whether this clone's git made the conflict. If not, it came with a commit.
    pub(super) is_from_this_clone: bool,
    /// Ours and theirs, if the markers were committed in a merge.
    parents: Option<[String; 2]>,
}

/// Git's names for the versions that were merged. There is no base if both sides added the file.
struct Blobs {
    base: Option<String>,
    ours: String,
    theirs: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Shared,
    Ours,
    Base,
    Theirs,
}

impl Conflict {
    /// Takes `text` apart at its conflict markers, if it has any.
    pub(super) fn in_text(text: &str) -> Result<Option<Self>> {
        let [mut base, mut ours, mut theirs] = [const { String::new() }; 3];
        let (mut section, mut their_label, mut has_base) = (Section::Shared, None, true);
        for (index, line) in text.split_inclusive('\n').enumerate() {
            let Some((sign, label)) = marker(line) else {
                for (side, own) in [
                    (&mut base, Section::Base),
                    (&mut ours, Section::Ours),
                    (&mut theirs, Section::Theirs),
                ] {
                    if section == own || section == Section::Shared {
                        side.push_str(line);
                    }
                }
                continue;
            };
            section = match (section, sign) {
                (Section::Shared, '<') => Section::Ours,
                (Section::Ours, '|') => Section::Base,
                (Section::Ours | Section::Base, '=') => {
                    has_base &= section == Section::Base;
                    Section::Theirs
                }
                (Section::Theirs, '>') => {
                    their_label = Some(label.to_owned());
                    Section::Shared
                }
                _ => bail!("the conflict marker in line {} is out of place", index + 1),
            };
        }
        ensure!(section == Section::Shared, "its last conflict has no closing `>>>>>>>`");
        let base = if has_base { Some(base) } else { None };
        Ok(their_label.map(|their_label| Self {
            base,
            ours,
            theirs,
            their_label,
            is_from_this_clone: false,
            parents: None,
        }))
    }

    /// The conflict in the ledger of `records`, whose text is `text`, with what git knows of it.
    pub(super) fn in_file(records: &AiDir, text: &str) -> Result<Option<Self>> {
        let folder = &records.path("");
        let mut conflict = match Self::in_text(text) {
            Ok(Some(conflict)) => conflict,
            Ok(None) => return Ok(None),
            Err(error) => {
                return Self::around_committed_markers(folder, text).map(Some).ok_or(error);
            }
        };
        let staged = Blobs::in_index(folder);
        conflict.is_from_this_clone = staged.is_some();
        conflict.parents = parents_of_merge(folder, text);
        let committed = || Blobs::in_commits(folder, conflict.parents.as_ref()?);
        let Some(blobs) = staged.or_else(committed) else { return Ok(Some(conflict)) };
        conflict.base = blobs.base.as_ref().map_or(Some(String::new()), |name| blob(folder, name));
        if conflict.is_as_git_left_it(folder, &blobs)
            && let Some(sides) = blob(folder, &blobs.ours).zip(blob(folder, &blobs.theirs))
        {
            (conflict.ours, conflict.theirs) = sides;
        }
        Ok(Some(conflict))
    }

    /// The conflict whose markers are tangled with those that one side had committed.
    fn around_committed_markers(folder: &Path, text: &str) -> Option<Self> {
        let blobs = Blobs::in_index(folder)?;
        if !ledger_at(folder, "AUTO_MERGE")?.lines().eq(text.lines()) {
            return None;
        }
        Some(Self {
            base: blobs.base.and_then(|name| blob(folder, &name)),
            ours: blob(folder, &blobs.ours)?,
            theirs: blob(folder, &blobs.theirs)?,
            their_label: text.lines().rev().find_map(marker)?.1.to_owned(),
            is_from_this_clone: true,
            parents: None,
        })
    }

    /// The sides of the merge commit that gave `text` without a conflict, if one did.
    pub(super) fn behind_clean_merge(records: &AiDir, text: &str) -> Option<Self> {
        let folder = &records.path("");
        let parents = parents_of_merge(folder, text)?;
        let blobs = Blobs::in_commits(folder, &parents)?;
        if !blobs.merge_again(folder)?.lines().eq(text.lines()) {
            return None;
        }
        Some(Self {
            base: blob(folder, blobs.base.as_ref()?),
            ours: blob(folder, &blobs.ours)?,
            theirs: blob(folder, &blobs.theirs)?,
            their_label: parents[1].clone(),
            is_from_this_clone: false,
            parents: Some(parents),
        })
    }

    /// The side that others may have seen already, and then the other.
    pub(super) fn published_and_local(&self) -> (&str, &str) {
        if self.is_theirs_published() {
            (&self.theirs, &self.ours)
        } else {
            (&self.ours, &self.theirs)
        }
    }

    /// The files named after a task's number that only the local side has, relative to `.ai/`.
    pub(super) fn local_files(&self, records: &AiDir) -> BTreeSet<String> {
        let folder = &records.path("");
        let files_at = |commit: &str| {
            let list = ["ls-tree", "-r", "-z", "--name-only", "--end-of-options", commit];
            let names = ask_git(folder, &[&list[..], &NUMBERED_FOLDERS].concat())?;
            Some(names.split_terminator('\0').map(str::to_owned).collect::<BTreeSet<_>>())
        };
        let [ours, theirs] =
            self.parents.clone().unwrap_or(["HEAD".to_owned(), self.their_label.clone()]);
        let (published, local) =
            if self.is_theirs_published() { (theirs, ours) } else { (ours, theirs) };
        let Some(published) = files_at(&published) else { return BTreeSet::new() };
        if !self.is_from_this_clone {
            let local = if self.parents.is_some() { files_at(&local) } else { None };
            return &local.unwrap_or_default() - &published;
        }
        // A rebase has yet to bring back the files of later commits.
        let mut local = files_at("ORIG_HEAD").unwrap_or_default();
        let merged_at = records.modified(layout::TASKS);
        for name in NUMBERED_FOLDERS {
            for entry in records.path(name).read_dir().into_iter().flatten().flatten() {
                let file = format!("{name}/{}", entry.file_name().to_string_lossy());
                // A later file was written with the new numbers in force.
                if records.modified(&file) <= merged_at {
                    local.insert(file);
                }
            }
        }
        &local - &published
    }

    /// Whether these sides are those of git's own result, which it has either kept or can make again.
    fn is_as_git_left_it(&self, folder: &Path, blobs: &Blobs) -> bool {
        let has_same_sides = |text: String| {
            Self::in_text(&text).ok().flatten().is_some_and(|original| {
                original.ours.lines().eq(self.ours.lines())
                    && original.theirs.lines().eq(self.theirs.lines())
            })
        };
        ledger_at(folder, "AUTO_MERGE")
            .or_else(|| blobs.merge_again(folder))
            .is_some_and(has_same_sides)
    }

    /// A pull labels the incoming side with its commit, and a merge with the branch. In a rebase, a
    /// cherry-pick and a stash, that side is the local work, and its label has spaces.
    ///
    /// Only the label decides, so that every clone reads a committed conflict in the same way.
    fn is_theirs_published(&self) -> bool {
        let label = self.their_label.as_str();
        let is_commit = label.len() >= 7 && label.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_remote = ["origin/", "upstream/", "refs/remotes/", "@{u", "FETCH_HEAD"]
            .iter()
            .any(|start| label.starts_with(start));
        is_commit || is_remote || ["main", "master"].contains(&label)
    }
}

impl Blobs {
    /// The versions in git's index, which remembers them even after `git add`.
    fn in_index(folder: &Path) -> Option<Self> {
        let list = |kind| ask_git(folder, &["ls-files", kind, "--", layout::TASKS]);
        let mut entries = list("--unmerged")?;
        if entries.is_empty() {
            entries = list("--resolve-undo")?;
        }
        let at_stage = |stage: &str| {
            entries.lines().find_map(|entry| match entry.split_whitespace().collect::<Vec<_>>()[..]
            {
                [_, object, found, ..] if found == stage => Some(object.to_owned()),
                _ => None,
            })
        };
        Some(Self { base: at_stage("1"), ours: at_stage("2")?, theirs: at_stage("3")? })
    }

    /// The versions in two commits and in their common ancestor.
    fn in_commits(folder: &Path, [ours, theirs]: &[String; 2]) -> Option<Self> {
        let object = |commit: &str| {
            let name = format!("{commit}:./{}", layout::TASKS);
            Some(ask_git(folder, &["rev-parse", "--verify", &name])?.trim().to_owned())
        };
        let ancestor = ask_git(folder, &["merge-base", ours, theirs])?;
        Some(Self { base: object(ancestor.trim()), ours: object(ours)?, theirs: object(theirs)? })
    }

    /// The text that merging them gives. A git that lacks these options prints nothing.
    fn merge_again(&self, folder: &Path) -> Option<String> {
        let options = ["merge-file", "--stdout", "--object-id", "--diff-algorithm=histogram"];
        let mut command = git::runner::Runner::new(folder).command(&options);
        command.args([&self.ours, self.base.as_ref()?, &self.theirs]);
        // Its status is the number of conflicts.
        String::from_utf8(runecho_exec::run(&mut command, b"", Deadline::NEVER).ok()?.stdout).ok()
    }
}

/// The text of the ledger in `folder` as `revision` has it, if git knows both.
pub(super) fn ledger_at(folder: &Path, revision: &str) -> Option<String> {
    blob(folder, &format!("{revision}:./{}", layout::TASKS))
}

/// The parents of the merge commit that left the ledger as `text`, if one did.
fn parents_of_merge(folder: &Path, text: &str) -> Option<[String; 2]> {
    if !ledger_at(folder, "HEAD")?.lines().eq(text.lines()) {
        return None;
    }
    let commits = ask_git(folder, &["rev-list", "-1", "--parents", "HEAD", "--", layout::TASKS])?;
    let parents: Vec<_> = commits.split_whitespace().skip(1).map(str::to_owned).collect();
    parents.try_into().ok()
}

fn blob(folder: &Path, name: &str) -> Option<String> {
    let text = ask_git(folder, &["cat-file", "blob", name])?;
    Some(text.trim_start_matches('\u{feff}').to_owned())
}

/// Git's answer, if it has one. It has none outside a repository, or for an unknown revision.
fn ask_git(folder: &Path, args: &[&str]) -> Option<String> {
    git::run(folder, args, Deadline::NEVER).ok()
}

/// The sign and the label of a conflict marker. No line of JSON starts like one.
fn marker(line: &str) -> Option<(char, &str)> {
    let sign = line.chars().next().filter(|sign| "<|=>".contains(*sign))?;
    let label = line.trim_start_matches(sign);
    if line.len() - label.len() < MIN_MARKER_LENGTH { None } else { Some((sign, label.trim())) }
}
