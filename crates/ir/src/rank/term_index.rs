//! How often each term occurs in each file, so that a large project is ranked without being read.
//!
//! A text is known by its path and stamp, so nothing here can be stale: a file that has changed is merely
//! absent, and the ranker reads it. Absent files are merged in once reading them would be felt, so
//! a small project has no term index at all.
//!
//! The file is little-endian 64-bit words: [`FORMAT`], the number of texts, each text's key and
//! [`Summary`], where each bucket of postings starts and the last ends, and the sorted postings.

use std::fs::File;
use std::hash::BuildHasher;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Result;
use rayon::prelude::*;
use runecho_exec::platform::FileExt;
use runecho_workspace::{AiDir, Durability, layout};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::terms::{self, TermId};
use crate::source::has_generator_banner;
use crate::{SkipReason, SourceFile, Sources};

/// Change it whenever the same text would give other terms.
const FORMAT: u64 = u64::from_le_bytes(*b"terms/02");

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
    /// The number of each text, by its key.
    numbers: OnceLock<FxHashMap<u64, usize>>,
    bucket_starts: Vec<u64>,
    /// The offset of the postings, in words. The buckets' starts are in words too, and count from here.
    postings_start: u64,
}

#[derive(Debug, Clone, Copy)]
struct Text {
    key: u64,
    /// The [`Summary`], packed.
    summary: u64,
}

/// What is known of a file besides its terms.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Summary {
    /// The number of terms in the file.
    pub(super) length: u32,
    pub(super) has_generator_banner: bool,
    /// Whether the file has turned out to be binary or minified.
    pub(super) is_no_text: bool,
}

impl Summary {
    fn packed(self) -> u64 {
        let flags = u64::from(self.has_generator_banner) | u64::from(self.is_no_text) << 1;
        u64::from(self.length) << 32 | flags
    }

    fn unpacked(word: u64) -> Self {
        let length = (word >> 32) as u32;
        Self { length, has_generator_banner: word & 1 != 0, is_no_text: word & 2 != 0 }
    }

    /// Reads `file`, unless that fails, and calls `found` with each of its terms.
    pub(super) fn read(file: &SourceFile, mut found: impl FnMut(TermId)) -> Option<Self> {
        let contents = match file.read() {
            Ok(contents) => contents,
            Err(SkipReason::Unreadable) => return None,
            Err(_) => return Some(Self { is_no_text: true, ..Self::default() }),
        };
        let (text, mut length) = (contents.text(), 0);
        terms::split(&text, |term, _| {
            found(term);
            length += 1;
        });
        Some(Self { length, has_generator_banner: has_generator_banner(&text), is_no_text: false })
    }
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
            texts.as_chunks().0.iter().map(|&[key, summary]| Text { key, summary }).collect();
        let bucket_starts = file.read(texts_end..postings_start)?;
        let numbers = OnceLock::new();
        if bucket_starts.is_sorted() && *bucket_starts.last()? == file.count - postings_start {
            Some(Self { path, file, texts, numbers, bucket_starts, postings_start })
        } else {
            None
        }
    }

    pub(super) fn text_count(&self) -> usize {
        self.texts.len()
    }

    /// The number and the summary of the text that `file` has now.
    pub(super) fn text(&self, file: &SourceFile) -> Option<(usize, Summary)> {
        let number = *self.numbers().get(&key(file))?;
        Some((number, Summary::unpacked(self.texts[number].summary)))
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

    /// The key of each text that has `term`.
    pub(super) fn holders(&self, term: TermId) -> impl Iterator<Item = u64> {
        self.occurrences(term).map(|(number, _)| self.texts[number].key)
    }

    fn numbers(&self) -> &FxHashMap<u64, usize> {
        let numbered = || self.texts.iter().enumerate().map(|(number, text)| (text.key, number));
        self.numbers.get_or_init(|| numbered().collect())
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

/// Brings the term index near enough to `sources`.
pub(crate) fn update(ai_dir: &AiDir, sources: &Sources) -> Result<()> {
    let old = TermIndex::open(ai_dir);
    let settled = sources.text_files().filter(|file| file.stamp.is_settled_by(sources.listed_at));
    let files = settled.take(MAX_TEXTS).map(|file| (file, key(file)));
    let is_absent = |key: &u64| old.as_ref().is_none_or(|old| !old.numbers().contains_key(key));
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
        .chain(texts.iter().flat_map(|text| [text.key, text.summary]))
        .chain(bucket_starts);
    // Postings that a power cut has zeroed would read as terms that no file has.
    ai_dir.stream(&name(), Durability::Synced, |out| {
        words.chain(postings.iter().copied()).try_for_each(|it| out.write_all(&it.to_le_bytes()))
    })
}

fn count(file: &SourceFile) -> Option<(Text, FxHashMap<TermId, u32>)> {
    let mut counts = FxHashMap::default();
    let summary = Summary::read(file, |term| *counts.entry(term).or_default() += 1)?;
    Some((Text { key: key(file), summary: summary.packed() }, counts))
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

/// Returns the key of `file` as it is now. Another release may hash otherwise, which only makes every file absent once.
pub(crate) fn key(file: &SourceFile) -> u64 {
    FxBuildHasher.hash_one((&file.path, file.stamp))
}

pub(crate) fn name() -> String {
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
