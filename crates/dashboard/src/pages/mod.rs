//! The pages. A new one is a module and a line in [`ALL`].

mod churn;
mod decisions;
mod domains;
mod goals;
mod guards;
mod loops;
mod overview;
mod projects;
mod requests;
mod session;
mod sessions;
mod tasks;

use maud::{Markup, html};

use crate::view::View;
use crate::widgets::empty;

/// The pages, in the order of the navigation and of the report.
const ALL: &[Page] = &[
    overview::PAGE,
    tasks::PAGE,
    sessions::PAGE,
    guards::PAGE,
    churn::PAGE,
    decisions::PAGE,
    loops::PAGE,
];

/// The further pages of a project that has domains.
const WITH_DOMAINS: &[Page] = &[goals::PAGE, domains::PAGE];

pub(crate) fn of(view: &View<'_>) -> impl Iterator<Item = &'static Page> + use<> {
    // A report for others is about this project, and does not name the user's other ones.
    let beyond_project = if view.hides_sessions_text() { None } else { Some(&projects::PAGE) };
    ALL.iter().chain(if view.has_domains() { WITH_DOMAINS } else { &[] }).chain(beyond_project)
}

pub(crate) const TASKS: &str = tasks::PAGE.path;
pub(crate) const SESSIONS: &str = sessions::PAGE.path;

pub(crate) struct Page {
    pub(crate) path: &'static str,
    pub(crate) title: &'static str,
    pub(crate) subtitle: &'static str,
    /// A path to stroke, in a square of 24.
    pub(crate) icon: &'static str,
    /// The function that renders the page's panels.
    pub(crate) index: fn(&View<'_>) -> Markup,
    /// The one thing that `?id=` names.
    pub(crate) detail: fn(&View<'_>, &str) -> Option<Screen>,
}

pub(crate) struct Screen {
    pub(crate) title: String,
    pub(crate) subtitle: Markup,
    pub(crate) body: Markup,
}

impl Page {
    pub(crate) fn screen(&self, view: &View<'_>) -> Option<Screen> {
        if let Some(id) = view.param("id") {
            return (self.detail)(view, id);
        }
        let subtitle = html! { (self.subtitle) };
        Some(Screen { title: self.title.to_owned(), subtitle, body: (self.index)(view) })
    }

    pub(crate) fn anchor(&self) -> String {
        self.title.to_lowercase().replace(' ', "-")
    }
}

pub(crate) fn not_found() -> Screen {
    let notice = empty(
        "Nothing is at this address",
        "It may have been removed, or belong to another project.",
    );
    Screen {
        title: "Not found".to_owned(),
        subtitle: html! { a href="./" { "Back to the overview" } },
        body: html! { section.panel.full { (notice) } },
    }
}
