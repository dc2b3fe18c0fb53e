//! The report of the last update, which holds for as long as no file has changed.
//!
//! Most updates find nothing to do. This tells them so without loading the manifest or the term index.

use std::hash::BuildHasher;

use anyhow::Result;
use runecho_workspace::{AiDir, Durability, file, layout};
use rustc_hash::FxBuildHasher;

use crate::rank::term_index;
use crate::source::Stamp;
use crate::{Report, SkipReason, Sources, manifest};

const MAX_BYTES: u64 = 4096;

/// Returns the last update's report, if that update left `sources` and the indexes as they are now.
pub(crate) fn report_for(ai_dir: &AiDir, sources: &Sources) -> Option<Report> {
    let bytes = file::read_bytes(&ai_dir.readable(&name()).ok()?, MAX_BYTES).ok()??;
    let (saved, report): (u64, Report) = postcard::from_bytes(&bytes).ok()?;
    if saved == fingerprint(ai_dir, sources, &report) { Some(report) } else { None }
}

/// Saves `report`, unless a file has to be looked at again even if its stamp stays the same.
pub(crate) fn save(ai_dir: &AiDir, sources: &Sources, report: &Report) -> Result<()> {
    let is_settled = sources.text_files().all(|file| file.stamp.is_settled_by(sources.listed_at));
    if !is_settled || report.skipped.contains_key(&SkipReason::Unreadable) {
        return Ok(());
    }
    let report = Report { parsed: 0, ..report.clone() };
    let bytes = postcard::to_allocvec(&(fingerprint(ai_dir, sources, &report), &report))?;
    ai_dir.write(&name(), Durability::Rebuildable, &bytes)
}

/// It takes in the report too, so that a damaged one does not count.
fn fingerprint(ai_dir: &AiDir, sources: &Sources, report: &Report) -> u64 {
    let stamp_of = |name: &str| Some(Stamp::of(&ai_dir.path(name).symlink_metadata().ok()?));
    let indexes = [layout::INDEX, &manifest::name(), &term_index::name()].map(stamp_of);
    let files = sources.text_files().map(term_index::key).fold(0, u64::wrapping_add);
    FxBuildHasher.hash_one((manifest::EXTRACTOR, indexes, files, &sources.left_out, report))
}

fn name() -> String {
    format!("{}/last-update", layout::SCRATCH)
}
