//! Links between pages.

use std::path::PathBuf;

use super::assert_none;
use super::page::Page;
use crate::support::checkout;

#[test]
fn every_relative_link_and_anchor_resolves() {
    let pages = Page::all();
    assert_none(pages.iter().flat_map(|page| broken_links(page, &pages)));
}

#[test]
fn every_page_is_in_a_table_of_contents() {
    let pages = Page::manual();
    let mut listed = vec![checkout("README.md").canonicalize().unwrap()];
    for contents in pages.iter().filter(|page| page.path.ends_with("README.md")) {
        let links = contents.links.iter().filter(|link| link.is_in_table);
        listed.extend(
            links.flat_map(|it| place_of(contents).with_file_name(&it.target).canonicalize()),
        );
    }
    let missing = pages.iter().filter(|page| !listed.contains(&place_of(page)));
    assert_none(missing.map(|page| format!("{} is in no table of contents", page.path)));
}

#[test]
fn a_missing_file_or_heading_is_noticed() {
    let markdown =
        "# `A.b`, c\n# A.b, c\n[](#ab-c) [](#ab-c-1) [](#ab-c-2) [](LICENSE) ![](gone.png)";
    let pages = [Page::parse("README.md", markdown)];
    assert_eq!(
        broken_links(&pages[0], &pages),
        ["README.md: #ab-c-2 leads nowhere", "README.md: gone.png leads nowhere"]
    );
}

fn broken_links(page: &Page, pages: &[Page]) -> Vec<String> {
    let here = place_of(page);
    let resolves = |target: &str| {
        let (path, anchor) = target.split_once('#').unwrap_or((target, ""));
        let file = if path.is_empty() { here.clone() } else { here.with_file_name(path) };
        let Ok(file) = file.canonicalize() else { return false };
        let has_anchor =
            |it: &Page| it.anchors.iter().any(|it| it == anchor) && place_of(it) == file;
        anchor.is_empty() || pages.iter().any(has_anchor)
    };
    let targets = page.links.iter().map(|link| &link.target);
    let broken = targets.filter(|target| !target.contains("://") && !resolves(target));
    broken.map(|target| format!("{}: {target} leads nowhere", page.path)).collect()
}

fn place_of(page: &Page) -> PathBuf {
    checkout(&page.path).canonicalize().unwrap()
}
