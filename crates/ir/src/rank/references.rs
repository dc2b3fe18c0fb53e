//! The paths and stack frames in a prompt, and the files that they mean.

use std::collections::BTreeMap;
use std::path::Path;

use rustc_hash::FxHashMap;

use crate::Language;
use crate::SourceFile;

/// A name that more files have, such as `mod.rs`, points at none of them.
const MAX_NAMESAKES: usize = 5;

#[derive(Debug, Default)]
pub(super) struct Mentions {
    /// Frames come innermost first.
    files: Vec<Mention>,
}

#[derive(Debug)]
struct Mention {
    path: String,
    line: Option<usize>,
    is_frame: bool,
    /// The path is a Java frame's package, all of which a file must have.
    is_package: bool,
    /// The word before a colon, which may be a linked project's name.
    qualifier: String,
}

/// How a prompt refers to one file. Each strength is from 0 to 1.
#[derive(Debug, Clone, Default)]
pub(super) struct Reference {
    pub(super) path: f64,
    pub(super) frame: f64,
    pub(super) lines: Vec<usize>,
}

impl Mentions {
    pub(super) fn of(prompt: &str) -> Self {
        let mut mentions = Self::default();
        for line in prompt.replace('\\', "/").lines() {
            let mut rest = line;
            while let Some(start) = rest.find(is_in_path) {
                let length = rest[start..].find(|c| !is_in_path(c)).unwrap_or(rest.len() - start);
                let before = &line[..line.len() - rest.len() + start];
                let path = rest[start..start + length].trim_end_matches('.');
                rest = &rest[start + length..];
                if Language::of(Path::new(path)).is_some() {
                    mentions.add_file(before, path, rest);
                }
            }
        }
        mentions
    }

    fn add_file(&mut self, before: &str, path: &str, after: &str) {
        let python_line = after.strip_prefix("\", line ");
        let digits =
            python_line.or_else(|| after.strip_prefix(':')).or_else(|| after.strip_prefix("#L"));
        let line =
            digits.and_then(|it| it.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok());
        let opening = before.trim_start();
        // Go indents a bare path; Java, JavaScript and Rust say "at".
        let is_frame = line.is_some()
            && (python_line.is_some()
                || opening.starts_with("at ")
                || opening.is_empty() && !before.is_empty());
        let package = if is_frame && !path.contains('/') { java_package(opening) } else { None };
        let (is_package, path) = (package.is_some(), package.unwrap_or_default() + path);
        let qualifier =
            before.strip_suffix(':').and_then(|it| it.rsplit(|c| !is_in_path(c)).next());
        let qualifier = qualifier.unwrap_or_default().to_owned();
        // Python prints the innermost frame last.
        let place = if python_line.is_some() { 0 } else { self.files.len() };
        self.files.insert(place, Mention { path, line, is_frame, is_package, qualifier });
    }
}

impl Mention {
    /// Between files of the same path in linked projects, the folders above their roots decide.
    fn fit(&self, file: &SourceFile) -> Option<((usize, bool), usize)> {
        let within_root = shared_ending(&self.path, &file.path)?;
        let on_disk = shared_ending(
            &format!("{}/{}", self.qualifier, self.path),
            &file.location.to_string_lossy(),
        );
        let is_foreign =
            self.is_package && within_root.0 < self.path.split('/').count() && !within_root.1;
        if is_foreign { None } else { Some((within_root, on_disk.map_or(0, |(shared, _)| shared))) }
    }
}

/// Returns the references that `mentions` make, by the file's place in `files`.
pub(super) fn resolve(mentions: &Mentions, files: &[&SourceFile]) -> BTreeMap<usize, Reference> {
    let mut by_name: FxHashMap<_, _> =
        mentions.files.iter().map(|it| (file_name(&it.path), Vec::new())).collect();
    for (place, file) in files.iter().enumerate() {
        by_name.entry(file_name(&file.path)).and_modify(|places| places.push(place));
    }
    let (mut references, mut depth) = (BTreeMap::<usize, Reference>::new(), 0.0);
    for mention in &mentions.files {
        let fit = |place: usize| mention.fit(files[place]);
        let mut meant = by_name[file_name(&mention.path)].clone();
        let best = meant.iter().filter_map(|&place| fit(place)).max();
        meant.retain(|&place| best.is_some() && fit(place) == best);
        if meant.is_empty() || meant.len() > MAX_NAMESAKES {
            continue;
        }
        let strength = 1.0 / meant.len() as f64;
        depth += f64::from(mention.is_frame);
        for place in meant {
            let reference = references.entry(place).or_default();
            reference.lines.extend(mention.line);
            if mention.is_frame {
                reference.frame = reference.frame.max(strength / depth.sqrt());
            } else {
                reference.path = reference.path.max(strength);
            }
        }
    }
    references
}

/// How many names two paths end in, and whether that is all of the file's. A name alone does not
/// join two paths that go on differently: that is a dependency's file.
fn shared_ending(mention: &str, path: &str) -> Option<(usize, bool)> {
    let names = || mention.rsplit('/').take_while(|name| !matches!(*name, "" | "." | ".."));
    let shared = names().zip(path.rsplit('/')).take_while(|(a, b)| a == b).count();
    let is_whole = shared == path.split('/').count();
    if shared > 1 || is_whole || shared == names().count() {
        Some((shared, is_whole))
    } else {
        None
    }
}

/// `com/shop/` from `at app/com.shop.Cart.total(`.
fn java_package(opening: &str) -> Option<String> {
    let method = opening.strip_prefix("at ")?.strip_suffix('(')?.rsplit('/').next()?;
    let package = method.rsplitn(3, '.').nth(2).filter(|it| !it.contains(' '))?;
    Some(package.replace('.', "/") + "/")
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_in_path(c: char) -> bool {
    c.is_alphanumeric() || "_-./".contains(c)
}
