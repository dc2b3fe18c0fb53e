//! What a file holds, as far as its name tells.

use runecho_workspace::text::is_among;

const PROSE: &[&str] = &["md", "markdown", "mdx", "mdc", "rst", "adoc", "txt", "org"];
const DATA: &[&str] = &[
    "cfg",
    "conf",
    "csv",
    "ini",
    "ipynb",
    "json",
    "json5",
    "jsonc",
    "jsonl",
    "log",
    "plist",
    "po",
    "pot",
    "properties",
    "svg",
    "toml",
    "tsv",
    "xml",
    "yaml",
    "yml",
];
const TOOL_RECORDS: &[&str] = &["lock", "lockfile", "map", "pbxproj", "resolved", "snap", "sum"];
const BINARY: &[&str] = &[
    "a", "avif", "bin", "db", "dll", "dylib", "eot", "exe", "gif", "gz", "icns", "ico", "jar",
    "jpeg", "jpg", "lockb", "mo", "mov", "mp3", "mp4", "ogg", "otf", "pdf", "png", "so", "sqlite",
    "ttf", "wasm", "wav", "webm", "webp", "woff", "woff2", "zip",
];

/// What tools put before the extension of a source file that they write.
const GENERATED_ENDINGS: &[&str] =
    &[".pb", "_pb2", "_pb2_grpc", ".gen", ".generated", ".g", ".freezed", ".Designer"];

/// What package managers put before the extension of a lock file that is JSON or YAML.
const LOCK_ENDINGS: &[&str] = &["-lock", ".lock", "-shrinkwrap"];

/// The documents that go without an extension.
const PROSE_NAMES: &str = "AUTHORS CHANGELOG CHANGES CONTRIBUTING COPYING INSTALL LICENCE LICENSE \
    NEWS NOTICE README TODO";

/// Text files that are read by a build, and are no prose.
const BUILD_FILES: &[&str] = &["CMakeLists", "requirements"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Content {
    /// Programs, styles, templates and queries. Whatever is not known counts as code.
    Code,
    /// Settings, translations and other data.
    Data,
    Prose,
    /// A lock file or another tool's output.
    Generated,
    Binary,
}

impl Content {
    pub fn of(path: &str) -> Self {
        let (stem, extension) = stem_and_extension(path);
        if BINARY.iter().any(|it| it.eq_ignore_ascii_case(extension)) {
            Self::Binary
        } else if is_tool_record(path)
            || GENERATED_ENDINGS.iter().any(|ending| stem.ends_with(ending))
        {
            Self::Generated
        } else if DATA.contains(&extension)
            || stem.starts_with('.') && extension.is_empty()
            || extension == "txt" && BUILD_FILES.iter().any(|name| stem.starts_with(name))
        {
            Self::Data
        } else if PROSE.contains(&extension) || extension.is_empty() && is_among(stem, PROSE_NAMES)
        {
            Self::Prose
        } else {
            Self::Code
        }
    }
}

/// Returns whether `path` is a lock file, a source map or the like, which is neither code nor settings.
fn is_tool_record(path: &str) -> bool {
    let (stem, extension) = stem_and_extension(path);
    TOOL_RECORDS.contains(&extension)
        || DATA.contains(&extension) && LOCK_ENDINGS.iter().any(|ending| stem.ends_with(ending))
}

/// Returns whether the file at `path` can define or use a symbol. An MDX page can import components.
pub(crate) fn may_refer_to_symbols(path: &str) -> bool {
    match Content::of(path) {
        Content::Code | Content::Data => true,
        Content::Generated => !is_tool_record(path),
        Content::Prose => stem_and_extension(path).1 == "mdx",
        Content::Binary => false,
    }
}

/// Splits the last name of `path` at its last dot. A name such as `.gitignore` has no extension.
pub(crate) fn stem_and_extension(path: &str) -> (&str, &str) {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).unwrap_or((name, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_the_content() {
        for (content, paths) in [
            (Content::Code, "a/cart.ex a.scss Makefile bin/deploy .eslintrc.js src/block.rs"),
            (Content::Code, "token_gen.py file-lock.ts BUILD"),
            (Content::Data, "ci.yml .gitignore requirements-dev.txt CMakeLists.txt"),
            (Content::Prose, "README LICENSE docs/a.rst notes.txt"),
            (Content::Generated, "Cargo.lock pnpm-lock.yaml go.sum a.pb.go a.g.dart a.js.map"),
            (Content::Binary, "logo.PNG bun.lockb"),
        ] {
            for path in paths.split(' ') {
                assert_eq!(Content::of(path), content, "{path}");
            }
        }
    }
}
