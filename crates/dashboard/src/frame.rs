//! What surrounds a page: the head, the navigation and the policy that the browser enforces.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use crate::pages::{self, Page, Screen};
use crate::view::View;

const REPORT: &str = "Report";
const STYLE: &str = include_str!("style.css");
const LOGO: &str = include_str!("logo.svg");

/// Returns the content security policy. Nothing may be loaded or run. The one style sheet is known by its
/// hash.
pub(crate) fn policy() -> String {
    let hash = BASE64_STANDARD.encode(Sha256::digest(STYLE));
    format!(
        "default-src 'none'; style-src 'sha256-{hash}'; img-src data:; form-action 'self'; base-uri 'none'"
    )
}

pub(crate) fn page(view: &View<'_>, screen: &Screen) -> Markup {
    let content = html! {
        header { h1 { (screen.title) } p { (screen.subtitle) } }
        div.grid { (screen.body) }
    };
    document(view, &screen.title, "Read-only · reload for news", &content)
}

pub(crate) fn report(view: &View<'_>) -> Markup {
    let content = html! {
        @for page in pages::of(view) {
            article id=(page.anchor()) {
                header { h1 { (page.title) } p { (page.subtitle) } }
                div.grid { ((page.index)(view)) }
            }
        }
    };
    let made = view.now.strftime("As of %Y-%m-%d %H:%M %Z").to_string();
    document(view, REPORT, &made, &content)
}

/// Whether a file that starts with `head` is a report.
pub fn is_report(head: &str) -> bool {
    let title = head.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    head.starts_with(DOCTYPE.0)
        && title.is_some_and(|(it, _)| it.starts_with(REPORT) && it.ends_with(" · RunEcho"))
}

fn document(view: &View<'_>, title: &str, footnote: &str, content: &Markup) -> Markup {
    let logo = format!("data:image/svg+xml;base64,{}", BASE64_STANDARD.encode(LOGO));
    let folder = view.workspace.project().root().file_name().unwrap_or_default();
    let project = view.text(&folder.to_string_lossy(), 60);
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy());
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · " (project) " · RunEcho" }
                link rel="icon" href=(logo);
                style { (PreEscaped(STYLE)) }
            }
            body {
                a.skip href="#content" { "Skip to the content" }
                aside {
                    div.brand { img src=(logo) alt=""; div { b { "RunEcho" } span { (project) } } }
                    nav aria-label="Pages" { @for page in pages::of(view) { (tab(view, page)) } }
                    footer { (footnote) }
                }
                main #content tabindex="-1" { (content) }
            }
        }
    }
}

fn tab(view: &View<'_>, page: &Page) -> Markup {
    let target =
        if view.is_report() { format!("#{}", page.anchor()) } else { format!(".{}", page.path) };
    html! {
        a href=(target) aria-current=[(view.path == page.path).then_some("page")] {
            svg.icon viewBox="0 0 24 24" aria-hidden="true" { path d=(page.icon) {} }
            (page.title)
        }
    }
}
