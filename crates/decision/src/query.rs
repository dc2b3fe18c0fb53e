//! What a recall asks for, in the form that decisions use.

use std::collections::BTreeSet;
use std::path::Path;

#[derive(Debug, Default)]
pub struct Query {
    /// The paths that are asked about, relative to the root.
    pub(crate) paths: BTreeSet<String>,
    pub(crate) modules: BTreeSet<String>,
    /// The words that are asked about, in lower case.
    pub(crate) keywords: BTreeSet<String>,
}

impl Query {
    /// A relative path starts at `cwd`, unless only the root has such a file or `cwd` is elsewhere.
    pub fn new(
        root: &Path,
        cwd: &Path,
        paths: &[String],
        modules: &[String],
        keywords: &[String],
    ) -> Self {
        let place = |path: &String| {
            let path = path.replace('\\', "/");
            let (here, at_root) = (cwd.join(&path), root.join(&path));
            let is_at_root = !here.exists() && at_root.exists();
            if is_at_root {
                return below(root, &at_root);
            }
            below(root, &here).or_else(|| below(root, &at_root))
        };
        let words = |list: &[String]| -> BTreeSet<_> {
            list.iter().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect()
        };
        Self {
            paths: paths.iter().filter_map(place).collect(),
            modules: words(modules),
            keywords: words(keywords).iter().map(|word| word.to_lowercase()).collect(),
        }
    }
}

/// The way from `root` to the absolute `path`, which need not exist and may reach it by a link.
pub(crate) fn below(root: &Path, path: &Path) -> Option<String> {
    let mut plain = runecho_workspace::file::without_steps_back(path);
    if !plain.starts_with(root) {
        let resolve =
            |start: &Path| Some(start.canonicalize().ok()?.join(plain.strip_prefix(start).ok()?));
        plain = plain.ancestors().find_map(resolve)?;
    }
    Some(plain.strip_prefix(root).ok()?.to_string_lossy().into_owned()).filter(|it| !it.is_empty())
}
