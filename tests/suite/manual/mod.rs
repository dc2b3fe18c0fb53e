//! The manual is true: its examples run, the commands that it names exist, and its links lead somewhere.

mod examples;
mod links;
mod page;
mod scenes;
mod usage;

/// Fails with all of them, so that one run shows everything there is to mend.
#[track_caller]
fn assert_none(problems: impl IntoIterator<Item = String>) {
    let problems = Vec::from_iter(problems);
    assert!(problems.is_empty(), "\n{}", problems.join("\n"));
}
