//! Which messages a session has been charged for already.
//!
//! A message can come again at any distance, so all of them are remembered. To keep a hook's cost
//! flat, only the newest are in the session's state; the rest are searched in a sorted file.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read, Seek, Write};

use fs_err::File;
use runecho_exec::platform::FileExt;
use runecho_model::Usage;
use serde::{Deserialize, Serialize};

const MAX_RECENT: usize = 64;

/// A message's fingerprint, then its counts.
const RECORD_BYTES: usize = 8 + 6 * 4;

type Counts = [u32; 6];
type Record = [u8; RECORD_BYTES];

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Counted {
    recent: BTreeMap<u64, Counts>,
    settled_count: u64,
    #[serde(skip)]
    settled: Option<File>,
}

impl Counted {
    /// Takes the sorted file. Returns false if it is not the one that this state was saved with.
    pub(crate) fn attach(&mut self, open: impl FnOnce() -> Option<File>) -> bool {
        if self.settled_count == 0 {
            return true;
        }
        self.settled = open();
        let length = self.settled.as_ref().and_then(|file| file.metadata().ok()).map(|it| it.len());
        length == self.settled_count.checked_mul(RECORD_BYTES as u64)
    }

    /// The part of a message's `usage` that has not been charged yet, which it now has.
    pub(crate) fn charge(&mut self, message: u64, usage: Usage) -> Usage {
        let before = self.recent.get(&message).copied().or_else(|| self.search(message));
        let mut charged = Usage::from_counts(before.unwrap_or_default().map(u64::from));
        let due = usage.beyond(charged);
        if due != Usage::default() {
            charged += due;
            self.recent.insert(message, charged.counts().map(|n| n.try_into().unwrap_or(u32::MAX)));
        }
        due
    }

    pub(crate) fn is_crowded(&self) -> bool {
        self.recent.len() > MAX_RECENT
    }

    /// Writes a new sorted file with every message. It must be attached before the next charge.
    pub(crate) fn settle(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let mut recent = std::mem::take(&mut self.recent).into_iter().peekable();
        let older = std::mem::take(&mut self.settled_count);
        let mut write = |message, counts| {
            self.settled_count += 1;
            out.write_all(&encode(message, counts))
        };
        if let Some(mut file) = self.settled.take() {
            file.rewind()?;
            let mut file = BufReader::with_capacity(1 << 16, file);
            for _ in 0..older {
                let mut record = [0; RECORD_BYTES];
                file.read_exact(&mut record)?;
                let (message, counts) = decode(&record);
                while let Some((earlier, counts)) = recent.next_if(|(id, _)| *id < message) {
                    write(earlier, counts)?;
                }
                write(message, recent.next_if(|(id, _)| *id == message).map_or(counts, |it| it.1))?;
            }
        }
        recent.try_for_each(|(message, counts)| write(message, counts))
    }

    fn search(&self, message: u64) -> Option<Counts> {
        let file = self.settled.as_ref()?.file();
        let (mut low, mut high) = (0, self.settled_count);
        while low < high {
            let middle = low.midpoint(high);
            let mut record = [0; RECORD_BYTES];
            file.read_exact_at(&mut record, middle * RECORD_BYTES as u64).ok()?;
            match decode(&record) {
                (found, counts) if found == message => return Some(counts),
                (found, _) if found < message => low = middle + 1,
                _ => high = middle,
            }
        }
        None
    }
}

fn encode(message: u64, counts: Counts) -> Record {
    let mut record = [0; RECORD_BYTES];
    record[..8].copy_from_slice(&message.to_le_bytes());
    record[8..].copy_from_slice(counts.map(u32::to_le_bytes).as_flattened());
    record
}

fn decode(record: &Record) -> (u64, Counts) {
    let counts = record[8..].as_chunks().0;
    (
        u64::from_le_bytes(record.as_chunks().0[0]),
        std::array::from_fn(|i| u32::from_le_bytes(counts[i])),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_growth_is_charged_however_long_ago_a_message_was_seen() {
        let dir = tempfile::tempdir().unwrap();
        let mut counted = Counted::default();
        let output = |output_tokens| Usage { output_tokens, ..Usage::default() };
        for round in 1..=3 {
            // Each round repeats every earlier message with one more token, and adds new ones.
            for message in 0..round * 50 {
                let expected = if message < (round - 1) * 50 { 1 } else { round };
                assert_eq!(counted.charge(message * 7 % 151, output(round)), output(expected));
            }
            let path = dir.path().join(round.to_string());
            counted.settle(&mut File::create(&path).unwrap()).unwrap();
            assert!(counted.attach(|| File::open(&path).ok()));
        }
        assert_eq!(counted.settled_count, 150);
        assert!(!counted.attach(|| File::open(dir.path().join("1")).ok()));
    }
}
