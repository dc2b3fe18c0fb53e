//! JSONL logs: one record per line, appended under a lock, read from the end.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use encoding_rs_io::DecodeReaderBytesBuilder;
use fs_err::{File, OpenOptions};
use memchr::memmem::Finder;
use runecho_exec::platform::FileExt;
use runecho_exec::platform::named::OpenOptionsExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::file::{Lock, Replacement, if_present, open_locked};

/// How much of a log counts as recent.
const TAIL_BYTES: u64 = 1 << 20;
/// Small enough to stay in the processor's cache.
const CHUNK_BYTES: usize = 256 << 10;

/// A log that has reached `bytes` becomes `NAME.1`, that one `NAME.2`, and so on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rotation {
    pub(crate) bytes: u64,
    pub(crate) generations: u32,
}

pub(crate) fn append(
    path: &Path,
    mode: u32,
    rotation: Option<Rotation>,
    record: &impl Serialize,
) -> Result<()> {
    let mut line = serde_json::to_vec(record)?;
    line.push(b'\n');
    loop {
        let mut log = open_locked(|| {
            OpenOptions::new().create(true).read(true).append(true).mode(mode).open(path)
        })?;
        let opened = log.metadata()?;
        if let Some(rotation) = rotation.filter(|rotation| opened.len() >= rotation.bytes) {
            for age in (1..rotation.generations).rev() {
                if_present(fs_err::rename(rotated(path, age), rotated(path, age + 1)))?;
            }
            fs_err::rename(path, rotated(path, 1))?;
            continue;
        }
        if ends_in_torn_line(&log, opened.len()) {
            line.insert(0, b'\n');
        }
        return Ok(log.write_all(&line)?);
    }
}

/// Replaces a log with what `change` makes of it. Whoever appends meanwhile waits, and loses nothing.
pub(crate) fn rewrite(
    path: &Path,
    replacement: Replacement<'_>,
    change: impl FnOnce(&[u8]) -> Vec<u8>,
) -> Result<()> {
    let _lock = Lock::acquire(path, replacement.mode)?;
    let old = whole(path)?;
    let new = change(&old);
    if new == old { Ok(()) } else { replacement.write(path, &new) }
}

/// Returns the lines of a log that are not empty.
pub(crate) fn lines(log: &[u8]) -> impl Iterator<Item = &[u8]> {
    log.split(|&byte| byte == b'\n').filter(|line| !line.is_empty())
}

/// Returns the log that has these `lines`.
pub(crate) fn join<'a>(lines: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    lines.flat_map(|line| [line, b"\n"]).collect::<Vec<_>>().concat()
}

/// The newest records, oldest first. A line that is not a `T` costs only itself.
pub(crate) fn recent<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    Ok(parse(&tail(path, TAIL_BYTES)?))
}

/// The last `bytes` of a log, unparsed.
pub(crate) fn tail(path: &Path, bytes: u64) -> Result<Vec<u8>> {
    let mut tail = Vec::new();
    if let Some(mut log) = if_present(File::open(path))? {
        let length = log.metadata()?.len();
        tail.reserve(length.min(bytes).try_into()?);
        log.seek(SeekFrom::Start(length.saturating_sub(bytes)))?;
        as_utf8(log).read_to_end(&mut tail)?;
    }
    Ok(tail)
}

/// Every record, oldest first.
pub(crate) fn all<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    Ok(parse(&whole(path)?))
}

/// All of a log, unparsed.
pub(crate) fn whole(path: &Path) -> Result<Vec<u8>> {
    tail(path, u64::MAX)
}

/// The records whose lines have one of `words`, oldest first. Searching is far cheaper than parsing.
pub(crate) fn mentioning<T: DeserializeOwned>(path: &Path, words: &[String]) -> Result<Vec<T>> {
    if words.is_empty() {
        return Ok(Vec::new());
    }
    let Some(log) = if_present(File::open(path))? else { return Ok(Vec::new()) };
    let finders: Vec<_> = BTreeSet::from_iter(words).into_iter().map(Finder::new).collect();
    let mut log = BufReader::new(as_utf8(log));
    let (mut chunk, mut found) = (Vec::with_capacity(2 * CHUNK_BYTES), Vec::new());
    while log.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk)? > 0 {
        log.read_until(b'\n', &mut chunk)?;
        let line_start = |at| memchr::memrchr(b'\n', &chunk[..at]).map_or(0, |end| end + 1);
        let starts: BTreeSet<_> =
            finders.iter().flat_map(|it| it.find_iter(&chunk)).map(line_start).collect();
        let lines = starts
            .into_iter()
            .filter_map(|start| chunk[start..].split(|&byte| byte == b'\n').next());
        found.extend(lines.filter_map(|line| serde_json::from_slice(line).ok()));
        chunk.clear();
    }
    Ok(found)
}

/// A reader of a log that an editor may have saved. A damaged line of UTF-8 keeps its bytes.
fn as_utf8(log: File) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(log)
}

fn parse<T: DeserializeOwned>(log: &[u8]) -> Vec<T> {
    lines(log).filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

pub(crate) fn rotated(path: &Path, age: u32) -> PathBuf {
    path.with_added_extension(age.to_string())
}

fn ends_in_torn_line(log: &File, length: u64) -> bool {
    let mut last = [0];
    length > 0 && log.file().read_exact_at(&mut last, length - 1).is_ok() && last != *b"\n"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::file::SHARED_MODE;

    #[test]
    fn a_torn_line_costs_only_itself() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("log.jsonl");
        fs_err::write(&path, b"[1]\n[2,\"cut in a character \xe2\x80").unwrap();
        append(&path, SHARED_MODE, None, &[3]).unwrap();
        assert_eq!(recent::<[u8; 1]>(&path).unwrap(), [[1], [3]]);
    }

    #[test]
    fn a_log_is_read_however_it_was_saved_and_keeps_its_damaged_bytes() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("log.jsonl");
        let marked = "\u{feff}\"é\"\r\n\"b\"\r\n";
        for bytes in [marked.into(), crate::text::encode_like(b"\xff\xfe", &marked[3..])] {
            fs_err::write(&path, bytes).unwrap();
            assert_eq!(all::<String>(&path).unwrap(), ["é", "b"]);
            assert_eq!(mentioning::<String>(&path, &["é".into()]).unwrap(), ["é"]);
        }
        fs_err::write(&path, b"\xef\xbb\xbf\"caf\xe9").unwrap();
        assert_eq!(whole(&path).unwrap(), b"\"caf\xe9");
    }

    #[test]
    fn parallel_writers_lose_nothing_across_a_rotation() {
        let dir = tempfile::tempdir().unwrap();
        let path = &dir.path().join("log.jsonl");
        std::thread::scope(|scope| {
            for writer in 1..=8 {
                let records = writer * 100..writer * 100 + 25;
                scope.spawn(|| {
                    records.for_each(|n| {
                        append(path, 0o600, Some(Rotation { bytes: 300, generations: 2 }), &n)
                            .unwrap();
                    });
                });
            }
        });
        let lengths = [path.clone(), rotated(path, 1), rotated(path, 2)]
            .map(|it| recent::<u32>(&it).unwrap().len());
        assert_eq!(lengths, [50, 75, 75]);
    }
}
