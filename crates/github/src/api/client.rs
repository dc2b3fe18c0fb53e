//! The one place where `gh` is run. It pages, paces and backs off, and knows nothing of issues.

use std::cell::Cell;
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use runecho_exec::Deadline;
use runecho_privacy::excerpt;
use serde::de::DeserializeOwned;

use super::response::Response;
use super::{Repository, Request};

const PATIENCE: Duration = Duration::from_mins(1);
/// The process runner drops what comes after this much.
const MAX_ANSWER_BYTES: usize = 16 << 20;
const MAX_PAGES: u32 = 1000;
const MAX_RETRIES: u32 = 4;
/// An hourly limit is better waited out by running again later.
const MAX_WAIT: Duration = Duration::from_mins(10);
/// GitHub allows about 80 writes a minute, and asks large batches to pause between them.
const UNPACED_WRITES: u32 = 60;
const PACE: Duration = Duration::from_secs(1);

pub(crate) struct Client<'a> {
    pub(crate) repository: Repository,
    dir: &'a Path,
    on_wait: &'a dyn Fn(Duration),
    writes: Cell<u32>,
}

impl<'a> Client<'a> {
    pub(crate) fn new(
        repository: Repository,
        dir: &'a Path,
        on_wait: &'a dyn Fn(Duration),
    ) -> Self {
        Self { repository, dir, on_wait, writes: Cell::new(0) }
    }

    pub(crate) fn send<T: DeserializeOwned>(&self, request: &Request) -> Result<T> {
        self.read(request, &self.answer(request)?)
    }

    /// Sends `request` like [`Self::send`], and returns `None` for the statuses in `absent`.
    pub(crate) fn send_unless<T: DeserializeOwned>(
        &self,
        request: &Request,
        absent: &[u16],
    ) -> Result<Option<T>> {
        let response = self.answer(request)?;
        (!absent.contains(&response.status)).then(|| self.read(request, &response)).transpose()
    }

    /// Every page of a list, or else an error: never a part of it.
    pub(crate) fn list<T: DeserializeOwned>(&self, path: &str, filter: &str) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut query = format!("per_page=100&{filter}").trim_end_matches('&').to_owned();
        for _ in 0..MAX_PAGES {
            let request = Request::get(format!("{path}?{query}"));
            let response = self.answer(&request)?;
            items.append(&mut self.read(&request, &response)?);
            let Some(next) = response.next_query() else { return Ok(items) };
            ensure!(next != query, "GitHub's list of {path} never ends; try again later");
            next.clone_into(&mut query);
        }
        bail!(
            "GitHub's list of {path} has over {MAX_PAGES} pages; sync with a repository that has fewer issues"
        )
    }

    fn read<T: DeserializeOwned>(&self, request: &Request, response: &Response) -> Result<T> {
        let (call, status) = (request.describe(&self.repository), response.status);
        let advice = if status == 401 { "; sign in with `gh auth login`" } else { "" };
        ensure!(status < 300, "{call} failed with {status}: {}{advice}", response.complaint());
        response.json().context(call)
    }

    /// Sends `request` and returns the response. Only a rate limit is retried. After any other failure, a
    /// write may have happened.
    fn answer(&self, request: &Request) -> Result<Response> {
        if request.is_write() && self.writes.replace(self.writes.get() + 1) >= UNPACED_WRITES {
            thread::sleep(PACE);
        }
        for attempt in 0..=MAX_RETRIES {
            let response = self.run(request)?;
            match response.back_off(attempt, runecho_workspace::now()) {
                None => return Ok(response),
                Some(wait) if wait > MAX_WAIT || attempt == MAX_RETRIES => break,
                Some(wait) => {
                    (self.on_wait)(wait);
                    thread::sleep(wait);
                }
            }
        }
        bail!("GitHub's rate limit is used up; run this again later, and it goes on from here")
    }

    fn run(&self, request: &Request) -> Result<Response> {
        let (arguments, input) = (request.arguments(&self.repository), request.input());
        let output =
            runecho_exec::gh::run(self.dir, &arguments, &input, Deadline::after(PATIENCE))?;
        ensure!(
            output.stdout.len() < MAX_ANSWER_BYTES,
            "the answer to {} is over {} MiB",
            request.describe(&self.repository),
            MAX_ANSWER_BYTES >> 20
        );
        Response::parse(&String::from_utf8_lossy(&output.stdout)).with_context(|| {
            let complaint = excerpt(&String::from_utf8_lossy(&output.stderr), 400);
            format!("{} got no answer: {complaint}", request.describe(&self.repository))
        })
    }
}
