//! What a file is for, as far as its path tells.

const TEST_FOLDERS: &[&str] = &["test", "tests", "__tests__", "spec", "specs", "e2e", "testutils"];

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
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        let is_below = |names: &[&str]| folders.split('/').any(|folder| names.contains(&folder));
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| stem.ends_with(ending));
        if is_below(TEST_FOLDERS)
            || stem.starts_with("test_")
            || matches!(stem, "test" | "tests" | "conftest")
            || ends_in(&["_test", "_tests", ".test", ".spec", "-spec", "Test", "Tests"])
        {
            Self::Test
        } else if is_below(SIDE_FOLDERS) || ends_in(&[".pb", "_pb2", ".gen", "_gen", ".generated"])
        {
            Self::Side
        } else {
            Self::Product
        }
    }
}
