//! A call to the REST API, as arguments for `gh api`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::Repository;

#[derive(Debug, Clone)]
pub(crate) struct Request {
    method: &'static str,
    /// The path below the repository's own, with any query.
    path: String,
    /// The request's body. It goes through stdin, where no text can be taken for a flag or a file's name.
    body: Option<Value>,
}

impl Request {
    pub(crate) fn get(path: impl Into<String>) -> Self {
        Self { method: "GET", path: path.into(), body: None }
    }

    pub(crate) fn post(path: impl Into<String>, body: Value) -> Self {
        Self { method: "POST", path: path.into(), body: Some(body) }
    }

    pub(crate) fn patch(path: impl Into<String>, body: Value) -> Self {
        Self { method: "PATCH", path: path.into(), body: Some(body) }
    }

    pub(crate) fn delete(path: impl Into<String>, body: Value) -> Self {
        Self { method: "DELETE", path: path.into(), body: Some(body) }
    }

    pub(super) fn is_write(&self) -> bool {
        self.body.is_some()
    }

    pub(super) fn arguments(&self, repository: &Repository) -> Vec<String> {
        let endpoint = format!("repos/{}/{}", repository.path, self.path);
        let mut arguments = vec![
            "api".to_owned(),
            format!("--hostname={}", repository.host),
            format!("--method={}", self.method),
            "--header=Accept: application/vnd.github+json".to_owned(),
            "--include".to_owned(),
        ];
        arguments.extend(self.body.is_some().then(|| "--input=-".to_owned()));
        arguments.push(endpoint.trim_end_matches('/').to_owned());
        arguments
    }

    pub(super) fn input(&self) -> String {
        self.body.as_ref().map(Value::to_string).unwrap_or_default()
    }

    pub(super) fn describe(&self, repository: &Repository) -> String {
        let path = self.path.split('?').next().unwrap_or_default();
        format!("{} {repository}/{path}", self.method).trim_end_matches('/').to_owned()
    }
}

/// `text` as one segment of a path. `gh` would replace a bare `:repo` or `{branch}`.
pub(crate) fn escaped(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}
