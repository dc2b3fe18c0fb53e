//! The receiving end: OTLP over HTTP.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use opentelemetry_proto::tonic::collector::metrics::v1::{
    ExportMetricsServiceRequest as Request, ExportMetricsServiceResponse as Answer,
};
use percent_encoding::percent_decode_str;
use prost::Message;
use runecho_model::http::{Post, Sender, is_web_address};
use runecho_privacy::excerpt;
use runecho_workspace::config::Config;
use runecho_workspace::{Environment, Workspace, env};
use ureq::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use url::Url;

const METRICS_PATH: &str = "/v1/metrics";
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: u64 = 64 << 10;

/// The statuses after which a request is sent again. After any other, OTLP forbids sending the same points
/// again.
const RETRYABLE: [u16; 4] = [429, 502, 503, 504];

/// A collector's last word on some points.
pub(crate) enum Receipt {
    Taken,
    /// The collector refused some or all of the points, for this reason.
    Refused(String),
}

/// A receiver of OTLP metrics, with the user's credentials for it.
pub struct Collector<'a> {
    workspace: &'a Workspace,
    url: Url,
    headers: HeaderMap,
    /// The URL without whatever may be a credential.
    address: String,
    is_users_own: bool,
}

impl<'a> Collector<'a> {
    /// Returns the collector that the user has just named.
    pub fn named(workspace: &'a Workspace, endpoint: &str) -> Result<Self> {
        Self::new(workspace, endpoint, true)
    }

    /// Returns the collector in the settings. If only the repository names it, it gets none of the user's headers.
    pub fn configured(workspace: &'a Workspace, endpoint: &str) -> Result<Self> {
        let own = Config::load(workspace.env(), None).settings.otlp.endpoint;
        Self::new(workspace, endpoint, own.as_deref() == Some(endpoint))
    }

    fn new(workspace: &'a Workspace, endpoint: &str, is_users_own: bool) -> Result<Self> {
        let url = metrics_url(endpoint)?;
        let own_headers = if is_users_own { credentials(workspace.env()) } else { None };
        let headers = headers(&own_headers.unwrap_or_default())?;
        let address = url.origin().ascii_serialization() + url.path();
        Ok(Self { workspace, url, headers, address, is_users_own })
    }

    pub fn address(&self) -> &str {
        &self.address
    }

    /// An error means that the points may be sent again.
    pub(crate) fn post(&self, request: &Request) -> Result<Receipt> {
        self.try_post(request).with_context(|| {
            format!("{} did not take the figures, so they will be sent next time", self.address)
        })
    }

    fn try_post(&self, request: &Request) -> Result<Receipt> {
        let mut headers = vec![("content-type".to_owned(), b"application/x-protobuf".to_vec())];
        headers.extend(
            self.headers.iter().map(|(name, value)| (name.to_string(), value.as_bytes().to_vec())),
        );
        let response = self.workspace.send(&Post {
            url: self.url.to_string(),
            headers,
            body: request.encode_to_vec(),
            extra_ca_certs: self.workspace.env().variables.path(env::NODE_EXTRA_CA_CERTS),
            timeout: PATIENCE,
            max_answer_bytes: MAX_ANSWER_BYTES,
        })?;
        let (status, answer) = (StatusCode::from_u16(response.status)?, response.body);
        let is_page = response.content_type.is_some_and(|it| it.starts_with("text/html"));
        // That is about the sender. The collector has not looked at the points.
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            let fix = if self.is_users_own {
                "put its credentials in"
            } else {
                "only an `otlp.endpoint` in your own settings is given"
            };
            bail!("it answered {status}; {fix} {}", env::OTLP_HEADERS);
        }
        let said = excerpt(&String::from_utf8_lossy(&answer), 200);
        ensure!(!RETRYABLE.contains(&status.as_u16()), "it answered {status} {said}");
        if !status.is_success() {
            return Ok(Receipt::Refused(format!("it answered {status} {said}")));
        }
        ensure!(!is_page, "it answered with a web page; give the address of an OTLP/HTTP receiver");
        let part =
            Answer::decode(&answer[..]).ok().and_then(|it| it.partial_success).unwrap_or_default();
        let (rejected, why) = (part.rejected_data_points, excerpt(&part.error_message, 200));
        if rejected > 0 {
            return Ok(Receipt::Refused(format!("it rejected {rejected} of them: {why}")));
        }
        Ok(Receipt::Taken)
    }
}

/// Returns the user's credentials for their collector. A host may set the standard variable for
/// itself and then keep it from hooks, so its settings are asked too.
fn credentials(env: &Environment) -> Option<String> {
    let names = [env::OTLP_HEADERS, env::OTEL_EXPORTER_OTLP_HEADERS];
    if let Some(given) = names.into_iter().find_map(|name| env.variables.text(name)) {
        return Some(given.to_owned());
    }
    env.hosts.iter().find_map(|host| host.configured_variable(env, env::OTEL_EXPORTER_OTLP_HEADERS))
}

fn metrics_url(endpoint: &str) -> Result<Url> {
    let url = Url::parse(endpoint.trim()).ok().filter(|it| is_web_address(it.as_str()));
    let mut url = url.with_context(|| {
        let endpoint = excerpt(endpoint, 100);
        format!("`{endpoint}` is no collector's address; give one like `http://localhost:4318`")
    })?;
    let base = url.path().trim_end_matches('/').trim_end_matches(METRICS_PATH).to_owned();
    url.set_path(&(base + METRICS_PATH));
    Ok(url)
}

/// Reads `name=value,name=value`, whose values are percent-encoded. An error repeats none of it.
fn headers(list: &str) -> Result<HeaderMap> {
    let header = |pair: &str| {
        let (name, value) = pair.split_once('=')?;
        let value: Vec<u8> = percent_decode_str(value.trim()).collect();
        let mut value = HeaderValue::from_bytes(&value).ok()?;
        value.set_sensitive(true);
        Some((HeaderName::try_from(name.trim()).ok()?, value))
    };
    let pairs = list.split(',').filter(|pair| !pair.trim().is_empty());
    pairs.map(header).collect::<Option<_>>().with_context(|| {
        let names = [env::OTLP_HEADERS, env::OTEL_EXPORTER_OTLP_HEADERS].join(" or ");
        format!("{names} is not like `name=value,name=value`")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_is_a_base_or_the_whole_address() {
        for (endpoint, expected) in [
            ("http://localhost:4318", "http://localhost:4318/v1/metrics"),
            ("http://localhost:4318/v1/metrics/", "http://localhost:4318/v1/metrics"),
            ("https://localhost/api/v1/otlp/?a=b", "https://localhost/api/v1/otlp/v1/metrics?a=b"),
        ] {
            assert_eq!(metrics_url(endpoint).unwrap().as_str(), expected);
        }
        assert!(metrics_url("localhost:4318").is_err());
    }

    #[test]
    fn headers_are_decoded_and_never_repeated_in_an_error() {
        let read = headers("Authorization=Basic%20YTpi== , x-team = a+b,").unwrap();
        assert_eq!(read["authorization"], "Basic YTpi==");
        assert_eq!(read["x-team"], "a+b");
        for bad in ["hunter2", "a=hunter2%0Ab: c", "a b=hunter2"] {
            assert!(!format!("{:#}", headers(bad).unwrap_err()).contains("hunter2"));
        }
    }
}
