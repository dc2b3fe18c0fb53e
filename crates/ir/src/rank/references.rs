//! The files that a prompt's mentions mean.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Span;
use super::mentions::{Mention, Source};
use crate::SourceFile;

/// A name that more files have, such as `mod.rs`, points at none of them.
const MAX_NAMESAKES: usize = 5;

/// How a prompt refers to one file. Each strength is from 0 to 1.
#[derive(Debug, Clone, Default)]
pub(super) struct Reference {
    pub(super) path: f64,
    pub(super) name: f64,
    pub(super) frame: f64,
    pub(super) plan: f64,
    pub(super) lines: Vec<Span>,
}

impl Reference {
    /// Returns whether the user's own words give the file's path or name.
    pub(super) fn is_direct(&self) -> bool {
        self.path > 0.0 || self.name > 0.0
    }
}

/// Returns the references that `mentions` make, by the file's place in `files`. Case does not matter.
pub(super) fn resolve(mentions: &[Mention], files: &[&SourceFile]) -> BTreeMap<usize, Reference> {
    let mut by_name: FxHashMap<_, _> =
        mentions.iter().map(|it| (it.name().to_ascii_lowercase(), Vec::new())).collect();
    if !by_name.is_empty() {
        for (place, file) in files.iter().enumerate() {
            by_name.entry(file.name().to_ascii_lowercase()).and_modify(|it| it.push(place));
        }
    }
    let (mut references, mut depth) = (BTreeMap::<usize, Reference>::new(), 0.0);
    for mention in mentions {
        let fit = |place: usize| fit(mention, files[place]);
        let mut meant = by_name[&mention.name().to_ascii_lowercase()].clone();
        let best = meant.iter().filter_map(|&place| fit(place)).max();
        meant.retain(|&place| best.is_some() && fit(place) == best);
        if meant.is_empty() || meant.len() > MAX_NAMESAKES {
            continue;
        }
        let strength = 1.0 / meant.len() as f64;
        depth += f64::from(mention.source == Source::StackTrace);
        for place in meant {
            let reference = references.entry(place).or_default();
            reference.lines.extend(mention.lines.clone());
            match mention.source {
                Source::Path => reference.path = reference.path.max(strength),
                Source::BareName => reference.name = reference.name.max(strength),
                Source::Plan => reference.plan = reference.plan.max(strength),
                Source::StackTrace => {
                    reference.frame = reference.frame.max(strength / depth.sqrt());
                }
            }
        }
    }
    references
}

/// Returns whether `mention` is the path of the folder that `file` is in, or of one around that.
pub(super) fn names_folder_of(mention: &Mention, file: &SourceFile) -> bool {
    let named = mention.path.trim_matches('/').trim_start_matches("./");
    let mut folders = file.path.match_indices('/').map(|(end, _)| &file.path[..end]);
    folders.any(|folder| named == folder || named.contains('/') && is_ending_of(named, folder))
}

/// Returns whether `ending` is the last names of a longer `path`.
pub(super) fn is_ending_of(ending: &str, path: &str) -> bool {
    path.strip_suffix(ending).is_some_and(|start| start.ends_with('/'))
}

/// Between files of the same path in linked projects, the folders above their roots decide.
fn fit(mention: &Mention, file: &SourceFile) -> Option<((usize, bool), usize)> {
    let within_root = shared_ending(&mention.path, &file.path)?;
    let on_disk = shared_ending(
        &format!("{}/{}", mention.qualifier, mention.path),
        &file.location.to_string_lossy(),
    );
    let is_foreign =
        mention.is_package && within_root.0 < mention.path.split('/').count() && !within_root.1;
    if is_foreign { None } else { Some((within_root, on_disk.map_or(0, |(shared, _)| shared))) }
}

/// How many names two paths end in, and whether that is all of the file's. A name alone does not
/// join two paths that go on differently: that is a dependency's file.
fn shared_ending(mention: &str, path: &str) -> Option<(usize, bool)> {
    let names = || mention.rsplit('/').take_while(|name| !matches!(*name, "" | "." | ".."));
    let pairs = names().zip(path.rsplit('/'));
    let shared = pairs.take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
    let is_whole = shared == path.split('/').count();
    if shared > 1 || is_whole || shared == names().count() {
        Some((shared, is_whole))
    } else {
        None
    }
}
