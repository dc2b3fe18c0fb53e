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

#[test]
fn the_readme_and_the_guides_stay_short() {
    let words = |page: &page::Page| {
        let text = std::fs::read_to_string(crate::support::checkout(&page.path)).unwrap();
        text.split_whitespace().count()
    };
    let pages = page::Page::manual();
    assert!(words(&pages[0]) < 800, "{} is too long", pages[0].path);
    let total: usize = pages.iter().filter(|page| page.is_guide()).map(words).sum();
    assert!(total <= 12_000, "the guides and the changelog have {total} words");
}
