//! The files and folders that a tool has made and can make again.

use std::path::Path;

use crate::text::is_among;

const NAMES: &str = "node_modules bower_components __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox \
    .ipynb_checkpoints .eggs htmlcov .nyc_output .next .nuxt .svelte-kit .angular .astro .docusaurus .expo .turbo .vite .parcel-cache \
    .sass-cache .gradle .terraform .dart_tool .stack-work .zig-cache .cache .npm .pnpm-store DerivedData .DS_Store";
const ENDINGS: &str = "egg-info pyc pyo o obj class tsbuildinfo";

/// The names that are output in a project, unless git tracks something in them.
const OUTPUT_NAMES: &str = "target dist build _build .build .output coverage .coverage venv .venv _site Pods zig-out \
    storybook-static playwright-report test-results";

/// A tool leaves one of these in a folder that is all its own.
const TOOLS_MARKS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"];

/// Whether whatever has this name is a tool's, wherever it is.
pub fn is_name(name: &str) -> bool {
    let ending = name.rsplit_once('.').map(|(_, ending)| ending);
    is_among(name, NAMES) || ending.is_some_and(|it| is_among(it, ENDINGS))
}

/// Whether a build usually puts its output under this name.
pub fn is_output_name(name: &str) -> bool {
    is_among(name, OUTPUT_NAMES)
}

/// Whether a tool has marked `folder` as its own.
pub fn is_folder(folder: &Path) -> bool {
    TOOLS_MARKS.iter().any(|mark| folder.join(mark).is_file())
}
