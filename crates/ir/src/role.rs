//! What a file is for, as far as its path tells.

use crate::content::{Content, stem_and_extension};

const TEST_FOLDERS: &[&str] = &[
    "test",
    "tests",
    "__tests__",
    "spec",
    "specs",
    "e2e",
    "testutils",
    "Tests",
    "androidTest",
    "commonTest",
];

const SIDE_FOLDERS: &[&str] = &[
    "example",
    "examples",
    "sample",
    "samples",
    "demo",
    "doc",
    "docs",
    "bench",
    "benches",
    "benchmark",
    "benchmarks",
    "third_party",
    "generated",
    "fixtures",
    "mocks",
    "__mocks__",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Product,
    Test,
    /// Examples, docs, benchmarks, and vendored or generated code.
    Side,
}

impl Role {
    pub fn of(path: &str) -> Self {
        let folders = path.rsplit_once('/').map_or("", |(folders, _)| folders);
        let (stem, _) = stem_and_extension(path);
        let is_below = |names: &[&str]| folders.split('/').any(|folder| names.contains(&folder));
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| stem.ends_with(ending));
        if is_below(TEST_FOLDERS)
            || stem.starts_with("test_")
            || matches!(stem, "test" | "tests" | "conftest")
            || ends_in(&["_test", "_tests", ".test", ".spec", "-spec", "_spec", "Test", "Tests"])
        {
            Self::Test
        } else if is_below(SIDE_FOLDERS) || Content::of(path) == Content::Generated {
            Self::Side
        } else {
            Self::Product
        }
    }
}
