//! Reads a growing file by lines, in bounded memory, from where the last read stopped.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};

use anyhow::Result;
use fs_err::File;
use runecho_exec::Deadline;
use runecho_exec::platform::FileExt;
use runecho_workspace::digest;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

/// The size of the read buffer, which is below that from which the allocator maps memory of its own.
const BUFFER_BYTES: usize = 64 << 10;

/// The longest line that is read. Only pasted images and the like are longer, and such a line is passed
/// over.
const MAX_LINE_BYTES: u64 = 16 << 20;

const ANCHOR_BYTES: u64 = 256;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cursor {
    offset: u64,
    /// A fingerprint of the bytes just before `offset`. It shows when a file was rewritten.
    anchor: u64,
}

impl Cursor {
    /// Returns a cursor `distance` bytes before the end. Its first line may be only the end of one.
    pub(crate) fn near_end(length: u64, distance: u64) -> Self {
        Self { offset: length.saturating_sub(distance), anchor: 0 }
    }

    /// Whether `file` still starts with what has been read.
    pub(crate) fn fits(self, file: &File) -> bool {
        self.offset == 0 || anchor(file, self.offset) == Some(self.anchor)
    }

    pub(crate) fn is_at(self, length: u64) -> bool {
        self.offset == length
    }

    /// Passes on each new line. Returns false if the deadline came before the end.
    pub(crate) fn advance(
        &mut self,
        mut file: &File,
        deadline: Deadline,
        mut visit: impl FnMut(&[u8]),
    ) -> Result<bool> {
        file.seek(SeekFrom::Start(self.offset))?;
        // Only the standard file can fill a buffer that has not been zeroed, page by page, first.
        let mut reader = BufReader::with_capacity(BUFFER_BYTES, file.file());
        let mut straddler = Vec::new();
        let is_at_end = loop {
            if deadline.has_passed() {
                break false;
            }
            let buffer = reader.fill_buf()?;
            let mut start = 0;
            for end in memchr::memchr_iter(b'\n', buffer) {
                visit(&buffer[start..end]);
                start = end + 1;
            }
            reader.consume(start);
            self.offset += start as u64;

            straddler.clear();
            let mut length =
                reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut straddler)?;
            if straddler.ends_with(b"\n")
                || serde_json::from_slice::<IgnoredAny>(&straddler).is_ok()
            {
                visit(&straddler);
            } else if length as u64 == MAX_LINE_BYTES {
                length += reader.skip_until(b'\n')?;
            } else {
                // Nothing more, or a line that the host is still writing.
                break true;
            }
            self.offset += length as u64;
        };
        self.anchor = anchor(file, self.offset).unwrap_or_default();
        Ok(is_at_end)
    }
}

fn anchor(file: &File, offset: u64) -> Option<u64> {
    let length = offset.min(ANCHOR_BYTES);
    let mut bytes = vec![0; usize::try_from(length).ok()?];
    file.file().read_exact_at(&mut bytes, offset - length).ok()?;
    Some(digest::fingerprint(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_half_written_line_waits_and_a_rewritten_file_is_noticed() {
        let scratch = tempfile::NamedTempFile::new().unwrap();
        let mut cursor = Cursor::default();
        let mut read = |text: &str| {
            fs_err::write(scratch.path(), text).unwrap();
            let file = File::open(scratch.path()).unwrap();
            let mut lines = Vec::new();
            let keep = |line: &[u8]| lines.extend(serde_json::from_slice::<[u8; 1]>(line));
            cursor.fits(&file).then(|| cursor.advance(&file, Deadline::NEVER, keep).unwrap())?;
            Some(lines.concat())
        };
        assert_eq!(read("[1]\n[2").unwrap(), [1]);
        assert_eq!(read("[1]\n[2]\n[3]").unwrap(), [2, 3]);
        assert_eq!(read("[1]\n[2]\n[3]\n[4]\n").unwrap(), [4]);
        assert_eq!(read("[1]\n[3]\n[4]\n[5]\n[6]\n"), None);
    }
}
