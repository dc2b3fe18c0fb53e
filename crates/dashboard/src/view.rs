//! What one request knows: the project, its query, and the records that its panels share.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, anyhow};
use jiff::civil::Date;
use jiff::{Timestamp, ToSpan, ZonedDateTime};
use maud::{Markup, Render, html};
use runecho_provenance::{Progress, ProjectSessions};
use runecho_task::Ledger;
use runecho_workspace::Workspace;
use runecho_workspace::config::Settings;
use url::form_urlencoded;

use crate::Contents;

pub(crate) struct View<'a> {
    pub(crate) workspace: &'a Workspace,
    /// The path of the page that is shown. It is empty in a report.
    pub(crate) path: &'a str,
    pub(crate) now: ZonedDateTime,
    contents: Contents,
    query: BTreeMap<String, String>,
    sessions: OnceCell<Result<ProjectSessions<'a>>>,
    listed_sessions: OnceCell<Result<Vec<Progress>>>,
    ledger: OnceCell<Result<Ledger>>,
    pub(crate) private_tasks: OnceCell<Option<HashSet<String>>>,
}

impl<'a> View<'a> {
    pub(crate) fn of_request(workspace: &'a Workspace, path: &'a str, query: &str) -> Self {
        let query = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let (sessions, listed_sessions, ledger, private_tasks) = Default::default();
        Self {
            workspace,
            path,
            now: ZonedDateTime::now(),
            contents: Contents::Everything,
            query,
            sessions,
            listed_sessions,
            ledger,
            private_tasks,
        }
    }

    pub(crate) fn of_report(workspace: &'a Workspace, contents: Contents) -> Self {
        Self { contents, ..Self::of_request(workspace, "", "") }
    }

    /// A report has no server behind it, and so no link to another page and no form.
    pub(crate) fn is_report(&self) -> bool {
        self.path.is_empty()
    }

    pub(crate) fn param(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// Whether prompts, handoffs and commands stay out, as they do of a report for others.
    pub(crate) fn hides_sessions_text(&self) -> bool {
        self.contents == Contents::Figures
    }

    /// Returns the address of this page with one parameter changed. Any change but that of `page` leads to
    /// the first page.
    pub(crate) fn url_with(&self, name: &str, value: &str) -> String {
        let kept = self.query.iter().filter(|(key, _)| *key != name && *key != "page");
        let mut query = form_urlencoded::Serializer::new(String::new());
        format!(".{}?{}", self.path, query.extend_pairs(kept).append_pair(name, value).finish())
    }

    /// Returns the address at which the page at `path` shows the thing `id`.
    pub(crate) fn url_of(&self, path: &str, id: &str) -> Option<String> {
        let id: String = form_urlencoded::byte_serialize(id.as_bytes()).collect();
        (!self.is_report()).then(|| format!(".{path}?id={id}"))
    }

    pub(crate) fn link(&self, path: &str, id: &str, label: impl Render) -> Markup {
        html! { @if let Some(url) = self.url_of(path, id) { a href=(url) { (label) } } @else { (label) } }
    }

    /// Returns the project's sessions, with the spend ledger behind them.
    pub(crate) fn sessions(&self) -> Result<&ProjectSessions<'a>> {
        shared(&self.sessions, || ProjectSessions::open(self.workspace))
    }

    /// Returns the project's sessions, oldest first and without the ledger's figures.
    pub(crate) fn listed_sessions(&self) -> Result<&[Progress]> {
        shared(&self.listed_sessions, || self.sessions()?.listed()).map(Vec::as_slice)
    }

    pub(crate) fn settings(&self) -> &Settings {
        self.workspace.settings()
    }

    pub(crate) fn has_domains(&self) -> bool {
        self.settings().domains.enabled
    }

    pub(crate) fn ledger(&self) -> Result<&Ledger> {
        shared(&self.ledger, || Ledger::read(self.workspace.project()))
    }

    /// Someone else's text as one redacted line. Pages get shared, so the user's folders go too.
    pub(crate) fn text(&self, text: &str, max_bytes: usize) -> String {
        runecho_privacy::excerpt(&self.without_folders(text), max_bytes)
    }

    pub(crate) fn without_folders(&self, text: &str) -> String {
        let folders = [
            (Some(self.workspace.project().root()), ""),
            (self.workspace.env().home.as_deref(), "~/"),
        ];
        folders.into_iter().fold(text.to_owned(), |text, (folder, short)| match folder {
            Some(folder) => text.replace(&format!("{}/", folder.display()), short),
            None => text,
        })
    }

    /// The last `count` days, ending with today.
    pub(crate) fn days(&self, count: usize) -> Vec<Date> {
        let mut days: Vec<_> = self.now.date().series((-1).day()).take(count).collect();
        days.reverse();
        days
    }

    pub(crate) fn day_of(&self, time: Timestamp) -> Date {
        self.now.time_zone().to_datetime(time).date()
    }

    /// A stored time on the user's clock.
    pub(crate) fn time(&self, stored: &str) -> Markup {
        let Ok(time) = stored.parse::<Timestamp>() else {
            return html! { (self.text(stored, 30)) };
        };
        let local = self.now.time_zone().to_datetime(time);
        let format = if local.year() == self.now.year() { "%b %-d, %H:%M" } else { "%b %-d, %Y" };
        html! { time datetime=(time) { (local.strftime(format)) } }
    }
}

fn shared<T>(cell: &OnceCell<Result<T>>, read: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get_or_init(read).as_ref().map_err(|error| anyhow!("{error:#}"))
}
