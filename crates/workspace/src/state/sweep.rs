//! Removes what would otherwise pile up: killed writers' files, old verify output, and per-user
//! state that has expired.

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err::File;
use jiff::Timestamp;
use runecho_exec::platform::MetadataExt;
use serde::{Deserialize, Serialize};

use super::UserFile;
use super::catalog::Folder;
use crate::file::{TEMPORARY_PREFIX, if_present};
use crate::{Project, State, layout};

/// How many days of use a file is kept. A host keeps a session that can be resumed for as long.
const KEPT_DAYS: usize = 30;
const DAY_SECONDS: i64 = 24 * 60 * 60;

const VERIFY_OUTPUT_BYTES: u64 = 64 << 20;
/// What even the smallest file takes up.
const BLOCK_BYTES: u64 = 4096;

/// Sweeps the per-user state and `project`. Each part is tried, whatever becomes of the others.
pub fn sweep(state: &State, project: Option<&Project>) -> Result<()> {
    let mut results = vec![remove_abandoned(&state.folder(Folder::Staging))];
    if let Some(project) = project {
        for folder in [project.ai_dir(), project.records()] {
            results.push(folder.readable(layout::SCRATCH).and_then(|it| remove_abandoned(&it)));
        }
        let output = project.records().readable(layout::VERIFY_OUTPUT);
        results.push(output.and_then(|it| keep_newest(&it, VERIFY_OUTPUT_BYTES)));
    }
    results.push(expire(state, Timestamp::now().as_second()));
    results.into_iter().collect()
}

/// The latest days on which a session ended. Counting these and not the calendar's makes a clock
/// that jumps, or a long absence, cost one day.
#[derive(Default, Serialize, Deserialize)]
struct DaysOfUse(Vec<i64>);

impl DaysOfUse {
    /// Counts today as a day of use. On a new day, returns the time before which files have expired, if any
    /// have.
    fn count(&mut self, now: i64) -> Option<i64> {
        let (days, today) = (&mut self.0, now.div_euclid(DAY_SECONDS));
        if days.contains(&today) {
            return None;
        }
        days.push(today);
        let excess = days.len().checked_sub(KEPT_DAYS + 1)?;
        days.drain(..excess);
        days.iter().min().map(|day| day.saturating_mul(DAY_SECONDS))
    }
}

fn expire(state: &State, now: i64) -> Result<()> {
    let Some(cutoff) =
        state.user_file(UserFile::DaysOfUse).update(|days: &mut DaysOfUse| days.count(now))?
    else {
        return Ok(());
    };
    for folder in Folder::EXPIRING {
        for (path, _) in files(&state.folder(folder))?.iter().filter(|it| it.1.mtime() < cutoff) {
            remove_unless_locked(path)?;
        }
    }
    // A store of steps is a folder, which is written to whenever it is used.
    for name in state.names_in(Folder::Steps)? {
        let store = state.folder(Folder::Steps).join(name);
        if files(&store)?.iter().all(|(_, found)| found.mtime() < cutoff) {
            if_present(fs_err::remove_dir_all(store))?;
        }
    }
    Ok(())
}

/// Removes the temporary files that no writer has locked. A writer that was about to lock one starts anew.
fn remove_abandoned(folder: &Path) -> Result<()> {
    for (path, _) in files(folder)? {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        if name.starts_with(TEMPORARY_PREFIX.as_bytes()) {
            remove_unless_locked(&path)?;
        }
    }
    Ok(())
}

fn keep_newest(folder: &Path, bytes: u64) -> Result<()> {
    let mut files = files(folder)?;
    files.sort_by_key(|(_, found)| (found.mtime(), found.mtime_nsec()));
    let mut total = 0;
    for (path, found) in files.iter().rev() {
        total += found.len().max(BLOCK_BYTES);
        if total > bytes {
            if_present(fs_err::remove_file(path))?;
        }
    }
    Ok(())
}

/// A lock file is never written, so it looks old however much it is used.
fn remove_unless_locked(path: &Path) -> Result<()> {
    if let Some(file) = if_present(File::open(path))?
        && file.file().try_lock().is_ok()
    {
        if_present(fs_err::remove_file(path))?;
    }
    Ok(())
}

/// Links are left out.
fn files(folder: &Path) -> Result<Vec<(PathBuf, Metadata)>> {
    let entries = if_present(fs_err::read_dir(folder))?.into_iter().flatten().flatten();
    let described = entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)));
    Ok(described.filter(|(_, found)| found.is_file()).collect())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;
    use crate::Durability;
    use crate::file::Replacement;
    use crate::state::SessionFile;

    fn names(folder: &Path) -> Vec<String> {
        let name = |(path, _): (PathBuf, _)| path.file_name().unwrap().display().to_string();
        let mut names: Vec<_> = files(folder).unwrap().into_iter().map(name).collect();
        names.sort();
        names
    }

    fn date(path: &Path, day: u32) {
        let file = std::fs::File::options().create(true).append(true).open(path).unwrap();
        file.set_modified(UNIX_EPOCH + Duration::from_hours(24) * day).unwrap();
    }

    #[test]
    fn files_expire_by_days_of_use_and_not_by_a_clock_that_jumps() {
        let dir = tempfile::tempdir().unwrap();
        let state = State::at(dir.path().join("state"));
        let _held =
            state.session_file(&"held".parse().unwrap(), SessionFile::Progress).lock().unwrap();
        for (name, day) in [("held.json.lock", 100), ("old.json", 100), ("newer.json", 101)] {
            date(&state.folder(Folder::Sessions).join(name), day);
        }
        let after = |days: &[i64]| {
            for day in days {
                expire(&state, day * DAY_SECONDS).unwrap();
            }
            names(&state.folder(Folder::Sessions))
        };
        assert_eq!(after(&[100, 9000, 101].repeat(40)).len(), 3);
        assert_eq!(after(&(102..130).collect::<Vec<_>>()).len(), 3);
        assert_eq!(after(&[130]), ["held.json.lock", "newer.json"]);
    }

    #[test]
    fn a_killed_writers_file_goes_at_once_and_a_live_writers_stays() {
        let dir = tempfile::tempdir().unwrap();
        let (state, project) =
            (State::at(dir.path().join("state")), Project::at(dir.path()).unwrap());
        let abandoned = project.ai_dir().writable(".runecho/.tmp-killed").unwrap();
        fs_err::write(&abandoned, "half").unwrap();
        let written = project.ai_dir().stream(layout::INDEX, Durability::Rebuildable, |out| {
            out.write_all(b"half").and_then(|()| out.flush())?;
            sweep(&state, Some(&project)).map_err(std::io::Error::other)
        });
        written.unwrap();
        assert!(!abandoned.exists());
    }

    #[test]
    fn a_writer_that_is_swept_as_it_starts_still_writes() {
        let dir = tempfile::tempdir().unwrap();
        let (staging, path) = (dir.path(), dir.path().join("note"));
        let replacement = Replacement { staging, mode: 0o600, durability: Durability::Rebuildable };
        std::thread::scope(|scope| {
            let writer =
                scope.spawn(|| (0..5000).try_for_each(|_| replacement.write(&path, b"whole")));
            while !writer.is_finished() {
                remove_abandoned(staging).unwrap();
            }
            writer.join().unwrap().unwrap();
        });
        assert_eq!(names(staging), ["note"]);
    }

    #[test]
    fn the_oldest_output_makes_room() {
        let dir = tempfile::tempdir().unwrap();
        for (name, day) in [("a", 3), ("b", 1), ("c", 2)] {
            date(&dir.path().join(name), day);
        }
        keep_newest(dir.path(), 2 * BLOCK_BYTES).unwrap();
        assert_eq!(names(dir.path()), ["a", "c"]);
    }
}
