//! Requests to a model or to a collector, as plain data.
//!
//! TLS takes megabytes and slows every start, so one worker sends them all.

mod send;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::send::send;

/// One HTTP request. It has no `Debug`, since its headers may hold a key.
#[derive(Serialize, Deserialize)]
pub struct Post {
    pub url: String,
    pub headers: Vec<(String, Vec<u8>)>,
    pub body: Vec<u8>,
    /// A PEM file with certificate authorities that are trusted beside the system's.
    pub extra_ca_certs: Option<PathBuf>,
    /// The time for sending the request and reading the answer.
    pub timeout: Duration,
    /// The length at which the answer is cut off.
    pub max_answer_bytes: u64,
}

/// The answer to a [`Post`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Answer {
    pub status: u16,
    pub content_type: Option<String>,
    pub retry_after: Option<Duration>,
    pub body: Vec<u8>,
}

/// A way to have a [`Post`] sent. A workspace is one, through the job queue.
pub trait Sender: Sync {
    fn send(&self, post: &Post) -> Result<Answer>;
}

/// Returns whether `url` is an address that a request can be sent to.
pub fn is_web_address(url: &str) -> bool {
    // The parser would mend these slips, as a browser does. Other programs are given the address too.
    let is_as_meant = url.contains("://") && !url.contains(char::is_whitespace);
    is_as_meant && url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}

/// Returns whether `url` names this machine.
pub fn is_loopback(url: &str) -> bool {
    url::Url::parse(url).is_ok_and(|url| match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    })
}
