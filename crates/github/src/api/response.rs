//! What `gh api --include` prints: a status line, headers and a body.

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// GitHub asks for at least this long when it names no time itself.
const UNSTATED_WAIT: Duration = Duration::from_mins(1);

#[derive(Debug)]
pub(crate) struct Response {
    pub(crate) status: u16,
    head: String,
    body: String,
}

impl Response {
    /// Reads what `gh api` has printed. Returns `None` if the call never got an answer.
    pub(crate) fn parse(output: &str) -> Option<Self> {
        let (head, body) = output.split_once("\r\n\r\n").or_else(|| output.split_once("\n\n"))?;
        let status = head.strip_prefix("HTTP/")?.split_whitespace().nth(1)?.parse().ok()?;
        Some(Self { status, head: head.to_owned(), body: body.to_owned() })
    }

    pub(crate) fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.body).context("the answer is not what GitHub's API documents")
    }

    /// The query of the next page. The rest of its address is not followed, since a token goes there.
    pub(crate) fn next_query(&self) -> Option<&str> {
        let mut links = self.header("link")?.split('<').filter_map(|link| link.split_once('>'));
        let (address, _) = links.find(|(_, relation)| relation.contains("rel=\"next\""))?;
        Some(address.split_once('?')?.1)
    }

    /// How long to wait, if this is a rate limit. A 403 with no sign of one is a lack of permission.
    pub(crate) fn back_off(&self, attempt: u32, now: Timestamp) -> Option<Duration> {
        if self.status < 400 {
            return None;
        }
        let number = |name| self.header(name)?.parse::<u64>().ok();
        let until_reset = || {
            let reset = number("x-ratelimit-reset")?;
            let left = reset.saturating_sub(now.as_second().unsigned_abs()).saturating_add(1);
            if number("x-ratelimit-remaining")? == 0 { Some(left) } else { None }
        };
        let stated = number("retry-after").or_else(until_reset).map(Duration::from_secs);
        let complaint = self.complaint().to_lowercase();
        let is_limit = self.status == 429
            || self.status == 403 && stated.is_some()
            || ["rate limit", "submitted too quickly"].iter().any(|it| complaint.contains(it));
        is_limit.then(|| stated.unwrap_or(UNSTATED_WAIT * 2_u32.pow(attempt)))
    }

    /// GitHub's own words for a failure.
    pub(crate) fn complaint(&self) -> String {
        let body: Value = self.json().unwrap_or_default();
        let errors = body["errors"].as_array().into_iter().flatten();
        let details = errors.flat_map(|it| [it, &it["field"], &it["code"], &it["message"]]);
        let words = [&body["message"]].into_iter().chain(details).filter_map(Value::as_str);
        runecho_privacy::excerpt(&words.collect::<Vec<_>>().join(" "), 400)
    }

    fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(':'));
        headers.find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn response(status: u16, headers: &str, message: &str) -> Response {
        let body = serde_json::json!({"message": message});
        Response::parse(&format!("HTTP/2.0 {status} X\nServer: x\r\n{headers}\r\n{body}")).unwrap()
    }

    #[test]
    fn only_a_rate_limit_is_waited_for() {
        let check = |status, headers, message, attempt, seconds: Option<u64>| {
            let now = Timestamp::from_second(1000).unwrap();
            let wait = response(status, headers, message).back_off(attempt, now);
            assert_eq!(wait, seconds.map(Duration::from_secs), "{status} {headers} {message}");
        };
        let spent = "X-Ratelimit-Remaining: 0\r\nX-Ratelimit-Reset: 1030\r\n";
        let unspent = "X-Ratelimit-Remaining: 9\r\nX-Ratelimit-Reset: 1030\r\n";
        check(429, "Retry-After: 7\r\n", "", 0, Some(7));
        check(429, "", "", 0, Some(60));
        check(403, spent, "", 0, Some(31));
        check(403, unspent, "You have exceeded a secondary rate limit.", 2, Some(240));
        check(403, unspent, "Resource not accessible by integration", 0, None);
        check(404, spent, "Not Found", 0, None);
        check(503, "Retry-After: 7\r\n", "", 0, None);
        check(200, spent, "Document the rate limit", 0, None);
    }

    #[test]
    fn the_next_page_is_found_among_the_links() {
        let link =
            "Link: <https://x/i?page=1>; rel=\"prev\", <https://x/i?after=a,b>; rel=\"next\"\r\n";
        assert_eq!(response(200, link, "").next_query(), Some("after=a,b"));
        let last = "Link: <https://x/i?page=1>; rel=\"prev\"\r\n";
        assert_eq!(response(200, last, "").next_query(), None);
    }
}
