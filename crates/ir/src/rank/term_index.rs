//! How often each term occurs in each file, so that a large project is ranked without being read.
//!
//! A text is known by its hash, so nothing here can be stale: a file that has changed is merely
//! absent, and the ranker reads it. Absent files are merged in once reading them would be felt, so
//! a small project has no term index at all.
//!
//! The file is little-endian 64-bit words: [`FORMAT`], the number of texts, each text's key and
//! length, where each bucket of postings starts and the last ends, and the sorted postings.

use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;
use runecho_exec::platform::FileExt;
use runecho_workspace::{AiDir, Durability, layout};
use rustc_hash::{FxHashMap, FxHashSet};

use super::terms::{self, TermId};
use crate::SourceFile;
use crate::manifest::Record;

/// Change it whenever the same text would give other terms.
const FORMAT: u64 = u64::from_le_bytes(*b"terms/01");

/// The most bytes of files that the index may lack, which take some ten milliseconds to read.
const MAX_ABSENT_BYTES: u64 = 1 << 20;

/// A posting holds, from its top bit down, a term's hash, a text's number and a count.
const TEXT_BITS: u32 = 20;
const COUNT_BITS: u32 = 10;
const TERM_MASK: u64 = u64::MAX << (TEXT_BITS + COUNT_BITS);
const MAX_TEXTS: usize = 1 << TEXT_BITS;
pub(super) const MAX_COUNT: u32 = (1 << COUNT_BITS) - 1;

const BUCKET_BITS: u32 = 14;
const BUCKETS: u64 = 1 << BUCKET_BITS;
const HEADER_WORDS: u64 = 2;

#[derive(Debug)]
pub(super) struct TermIndex {
    path: PathBuf,
    file: Words,
    texts: Vec<Text>,
    numbers: FxHashMap<u64, usize>,
    bucket_starts: Vec<u64>,
    /// The offset of the postings, in words. The buckets' starts are in words too, and count from here.
    postings_start: u64,
}

#[derive(Debug, Clone, Copy)]
struct Text {
    key: u64,
    /// The number of terms in the text.
    length: u64,
}

impl TermIndex {
    pub(super) fn open(ai_dir: &AiDir) -> Option<Self> {
        let path = ai_dir.readable(&name()).ok()?;
        let file = File::open(&path).ok()?;
        let file = Words { count: file.metadata().ok()?.len() / 8, file };
        let [FORMAT, text_count] = file.read(0..HEADER_WORDS)?[..] else { return None };
        let texts_end = HEADER_WORDS + 2 * text_count.min(MAX_TEXTS as u64);
        let postings_start = texts_end + BUCKETS + 1;
        let texts = file.read(HEADER_WORDS..texts_end)?;
        let texts: Vec<_> =
            texts.as_chunks().0.iter().map(|&[key, length]| Text { key, length }).collect();
        let bucket_starts = file.read(texts_end..postings_start)?;
        let numbers = texts.iter().enumerate().map(|(number, text)| (text.key, number)).collect();
        if bucket_starts.is_sorted() && *bucket_starts.last()? == file.count - postings_start {
            Some(Self { path, file, texts, numbers, bucket_starts, postings_start })
        } else {
            None
        }
    }

    pub(super) fn text_count(&self) -> usize {
        self.texts.len()
    }

    /// The number and the length of the text with this hash.
    pub(super) fn text(&self, hash: &str) -> Option<(usize, usize)> {
        let number = *self.numbers.get(&key(hash)?)?;
        Some((number, u32::try_from(self.texts[number].length).ok()? as usize))
    }

    /// The number of each text that has `term`, and how often.
    pub(super) fn occurrences(&self, term: TermId) -> impl Iterator<Item = (usize, u32)> {
        let hash = term.mixed() & TERM_MASK;
        let bucket = bucket_of(hash);
        let postings = self.postings(bucket..bucket + 1).into_iter().flatten();
        postings
            .filter(move |posting| posting & TERM_MASK == hash)
            .map(|posting| (text_of(posting), count_of(posting)))
            .filter(|(number, _)| *number < self.texts.len())
    }

    /// The texts that are still `wanted`, numbered anew, and their postings.
    fn retain(&self, wanted: &FxHashSet<u64>) -> Option<(Vec<Text>, Vec<u64>)> {
        let mut texts = Vec::new();
        let renumber = |text: &Text| {
            wanted.contains(&text.key).then(|| {
                texts.push(*text);
                texts.len() - 1
            })
        };
        let numbers: Vec<_> = self.texts.iter().map(renumber).collect();
        let renumbered =
            |old: u64| Some(posting(old, (*numbers.get(text_of(old))?)?, count_of(old)));
        let postings = self.postings(0..self.bucket_starts.len() - 1)?;
        Some((texts, postings.into_iter().filter_map(renumbered).collect()))
    }

    /// Damage among the postings shows only when they are read. The file is then removed, so that
    /// the ranker reads the sources until the next update has made another.
    fn postings(&self, buckets: Range<usize>) -> Option<Vec<u64>> {
        let [start, end] =
            [buckets.start, buckets.end].map(|it| self.postings_start + self.bucket_starts[it]);
        let is_sound =
            |posting: &u64| buckets.contains(&bucket_of(*posting)) && count_of(*posting) > 0;
        let postings =
            self.file.read(start..end).filter(|all| all.is_sorted() && all.iter().all(is_sound));
        if postings.is_none() {
            let _ = fs_err::remove_file(&self.path);
        }
        postings
    }
}

/// Brings the term index near enough to `files`, each of which has its record in the same place.
pub(crate) fn update(ai_dir: &AiDir, files: &[SourceFile], records: &[Record]) -> Result<()> {
    let old = TermIndex::open(ai_dir);
    let files = files.iter().zip(records).take(MAX_TEXTS);
    let files =
        files.filter_map(|(file, record)| Some((file, key(&record.outcome.as_ref().ok()?.hash)?)));
    let is_absent = |key: &u64| old.as_ref().is_none_or(|old| !old.numbers.contains_key(key));
    let absent = files.clone().filter(|(_, key)| is_absent(key));
    if absent.map(|(file, _)| file.stamp.size).sum::<u64>() <= MAX_ABSENT_BYTES {
        return Ok(());
    }

    let wanted = files.clone().map(|(_, key)| key).collect();
    let (mut texts, mut postings) = old.and_then(|old| old.retain(&wanted)).unwrap_or_default();
    let mut known: FxHashSet<_> = texts.iter().map(|text| text.key).collect();
    let absent: Vec<_> = files.filter(|(_, key)| known.insert(*key)).collect();
    // In batches, so that the postings are not all in memory twice.
    for batch in absent.chunks(256) {
        let counted: Vec<_> = batch.par_iter().filter_map(|(file, _)| count(file)).collect();
        for (text, counts) in counted {
            let number = texts.len();
            texts.push(text);
            postings.extend(counts.into_iter().map(|(term, n)| posting(term.mixed(), number, n)));
        }
    }
    postings.par_sort_unstable();

    let bucket_starts = (0..=BUCKETS)
        .map(|bucket| postings.partition_point(|it| it >> (64 - BUCKET_BITS) < bucket) as u64);
    let words = [FORMAT, texts.len() as u64]
        .into_iter()
        .chain(texts.iter().flat_map(|text| [text.key, text.length]))
        .chain(bucket_starts);
    // Postings that a power cut has zeroed would read as terms that no file has.
    ai_dir.stream(&name(), Durability::Synced, |out| {
        words.chain(postings.iter().copied()).try_for_each(|it| out.write_all(&it.to_le_bytes()))
    })
}

/// The key is of what was read, since the file may have changed since it was parsed.
fn count(file: &SourceFile) -> Option<(Text, FxHashMap<TermId, u32>)> {
    let contents = file.read().ok()?;
    let (mut counts, mut length) = (FxHashMap::default(), 0);
    terms::split(&contents.text(), |term, _| {
        *counts.entry(term).or_default() += 1;
        length += 1;
    });
    Some((Text { key: key(&contents.hash())?, length }, counts))
}

fn posting(term_hash: u64, text: usize, count: u32) -> u64 {
    term_hash & TERM_MASK | (text as u64) << COUNT_BITS | u64::from(count.min(MAX_COUNT))
}

fn bucket_of(posting: u64) -> usize {
    (posting >> (64 - BUCKET_BITS)) as usize
}

fn text_of(posting: u64) -> usize {
    usize::try_from((posting & !TERM_MASK) >> COUNT_BITS).unwrap_or(MAX_TEXTS)
}

fn count_of(posting: u64) -> u32 {
    u32::try_from(posting & u64::from(MAX_COUNT)).unwrap_or(MAX_COUNT)
}

fn key(hash: &str) -> Option<u64> {
    u64::from_str_radix(hash.get(..16)?, 16).ok()
}

fn name() -> String {
    format!("{}/terms", layout::SCRATCH)
}

#[derive(Debug)]
struct Words {
    file: File,
    count: u64,
}

impl Words {
    fn read(&self, range: Range<u64>) -> Option<Vec<u64>> {
        if range.end > self.count {
            return None;
        }
        let length = range.end.checked_sub(range.start)?;
        let mut words = vec![[0; 8]; length.try_into().ok()?];
        self.file.read_exact_at(words.as_flattened_mut(), range.start * 8).ok()?;
        Some(words.into_iter().map(u64::from_le_bytes).collect())
    }
}
