//! A client for the Messages API.

use std::fmt;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use runecho_exec::Deadline;
use runecho_privacy::{Class, Destination, excerpt, redact};
use serde::Deserialize;
use serde_json::json;
use ureq::http::{HeaderValue, StatusCode};

use crate::http::{Post, Sender};
use crate::{ApiUsage, PriceTable};

const API_VERSION: &str = "2023-06-01";
const ATTEMPTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// The longest reply that is asked for has some 4,000 tokens.
const MAX_REPLY_BYTES: u64 = 4 << 20;

/// What RunEcho's own calls to the Messages API need. It has no `Debug`, since it holds a key.
#[derive(Clone, Copy)]
pub struct ApiAccess<'a> {
    pub sender: &'a dyn Sender,
    pub url: &'a str,
    pub model: &'a str,
    /// The key, with the name of the variable that it came from.
    pub key: Option<(&'a str, &'static str)>,
    /// A shell command that prints the key, if there is no `key`.
    pub key_command: Option<&'a str>,
    pub extra_ca_certs: Option<&'a Path>,
    pub prices: PriceTable<'a>,
    /// The place where the model runs, if the project limits where its data may go.
    pub destination: Option<Destination>,
}

/// A connection to the Messages API, which adds up what its replies cost.
pub struct Client<'a> {
    key: HeaderValue,
    access: ApiAccess<'a>,
    spent_usd: Mutex<f64>,
}

#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub system: &'a str,
    pub prompt: &'a str,
    pub max_tokens: u32,
    pub timeout: Duration,
}

#[derive(Debug)]
pub struct Completion {
    pub text: String,
    pub cost_usd: f64,
}

/// An answer other than a message. It is the context of an error, whose cause is what the API said.
#[derive(Debug)]
pub struct Refusal {
    status: u16,
    pub retry_after: Option<Duration>,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the Messages API answered {}", self.status)
    }
}

impl<'a> ApiAccess<'a> {
    /// Returns whether the user has given RunEcho a key, or a way to get one.
    pub fn has_key(self) -> bool {
        self.key.is_some() || self.key_command.is_some()
    }

    /// Returns a client, if there is a key. The key's command may run until `deadline`.
    pub fn connect(self, deadline: Deadline) -> Result<Option<Client<'a>>> {
        let (key, origin) = match (self.key, self.key_command) {
            (Some((key, variable)), _) => (key.to_owned(), variable),
            (None, Some(command)) => {
                (key_from(command, deadline)?, "what `classifier.key_command` printed")
            }
            (None, None) => return Ok(None),
        };
        let key = HeaderValue::from_str(key.trim()).ok().filter(|key| !key.is_empty());
        let key =
            key.with_context(|| format!("{origin} is not an API key; have it give the key alone"))?;
        Ok(Some(Client { key, access: self, spent_usd: Mutex::new(0.0) }))
    }
}

impl Client<'_> {
    /// What its replies have cost so far, with those that were incomplete.
    pub fn spent_usd(&self) -> f64 {
        *self.spent_usd.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Asks for one complete reply. Secrets are removed from the prompt first.
    pub fn complete(&self, request: Request<'_>) -> Result<Completion> {
        let body = self.send(request)?;
        ensure!(
            body.len() as u64 <= MAX_REPLY_BYTES,
            "cannot read the model's reply: it is over {} MiB",
            MAX_REPLY_BYTES >> 20
        );
        let reply: Reply<'_> =
            serde_json::from_slice(&body).context("the API's answer is not a message")?;
        let (tariff, usage) = reply.usage.billed_as(&reply.model);
        let cost_usd = self.access.prices.cost_usd(&tariff, usage);
        *self.spent_usd.lock().unwrap_or_else(PoisonError::into_inner) += cost_usd;
        let stop_reason = reply.stop_reason.unwrap_or_default();
        ensure!(
            stop_reason == "end_turn",
            "the model's reply is incomplete ({stop_reason}); try again"
        );
        Ok(Completion {
            text: reply.content.into_iter().filter_map(|block| block.text).collect(),
            cost_usd,
        })
    }

    fn send(&self, request: Request<'_>) -> Result<Vec<u8>> {
        let api = &self.access;
        if let Some(destination) = api.destination {
            let class = Class::of_text(request.prompt);
            ensure!(
                class.may_go(destination),
                "no model was asked, since that would send it {class} data"
            );
        }
        let body = serde_json::to_vec(&json!({
            "model": api.model,
            "max_tokens": request.max_tokens,
            "system": request.system,
            "messages": [{"role": "user", "content": redact(request.prompt)}],
        }))?;
        let headers = [
            ("content-type", &b"application/json"[..]),
            ("x-api-key", self.key.as_bytes()),
            ("anthropic-version", API_VERSION.as_bytes()),
        ];
        let mut post = Post {
            url: format!("{}/v1/messages", api.url.trim().trim_end_matches('/')),
            headers: headers.map(|(name, value)| (name.to_owned(), value.to_vec())).into(),
            body,
            extra_ca_certs: api.extra_ca_certs.map(Path::to_owned),
            timeout: request.timeout,
            max_answer_bytes: MAX_REPLY_BYTES + 1,
        };
        let deadline = Deadline::after(request.timeout);
        let mut attempt = 1;
        loop {
            post.timeout = deadline.remaining();
            let answer = api.sender.send(&post).context("cannot reach the Messages API")?;
            let (status, retry_after) = (StatusCode::from_u16(answer.status)?, answer.retry_after);
            if status.is_success() {
                return Ok(answer.body);
            }
            let pause = retry_after.unwrap_or(FIRST_PAUSE * attempt);
            let may_pass = status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error();
            if !may_pass || attempt == ATTEMPTS || pause >= deadline.remaining() {
                let detail = excerpt(&String::from_utf8_lossy(&answer.body), 200);
                return Err(
                    anyhow!(detail).context(Refusal { status: status.as_u16(), retry_after })
                );
            }
            std::thread::sleep(pause);
            attempt += 1;
        }
    }
}

#[derive(Deserialize)]
struct Reply<'a> {
    #[serde(default)]
    model: String,
    content: Vec<Block>,
    stop_reason: Option<String>,
    #[serde(borrow, default)]
    usage: ApiUsage<'a>,
}

#[derive(Deserialize)]
struct Block {
    text: Option<String>,
}

fn key_from(command: &str, deadline: Deadline) -> Result<String> {
    // Not in the project, whose files a relative path would otherwise run.
    let output =
        runecho_exec::run(Command::new("sh").args(["-c", command]).current_dir("/"), b"", deadline);
    let output = output
        .context("`classifier.key_command` gave no key in time; check that it asks no question")?;
    ensure!(
        output.status.success(),
        "`classifier.key_command` failed ({}); run it yourself to see why",
        output.status
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
