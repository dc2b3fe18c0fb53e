//! The one HTTP client. Only the worker that serves a [`Post`] links it.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use ureq::http::header::{CONTENT_TYPE, RETRY_AFTER};
use ureq::http::{Request, Uri};
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig};
use ureq::{Agent, Proxy, ProxyProtocol};
use url::Url;

use super::{Answer, Post, is_loopback, is_web_address};

/// Sends `post` through the user's proxy, and returns the answer whatever its status.
///
/// No error repeats the address or a header.
pub fn send(post: &Post) -> Result<Answer> {
    let url = Url::parse(&post.url).context("the address is not a URL")?;
    if !is_web_address(url.as_str()) {
        bail!("the address starts with neither `http://` nor `https://`");
    }
    let uri: Uri = url.as_str().parse().context("the address is not a URL")?;
    // ureq's own reading of the proxy variables is not curl's, and it skips macOS's settings.
    let intercept =
        if is_loopback(url.as_str()) { None } else { Matcher::from_system().intercept(&uri) };
    let roots = trusted_roots(post.extra_ca_certs.as_deref())?;
    let agent: Agent = Agent::config_builder()
        .proxy(intercept.as_ref().map(proxy).transpose().context("cannot use the proxy")?)
        .tls_config(TlsConfig::builder().root_certs(roots).build())
        // A redirect would take a key with it.
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_global(Some(post.timeout))
        .build()
        .into();
    let mut request = Request::post(uri);
    for (name, value) in &post.headers {
        request = request.header(name, &value[..]);
    }
    let (head, body) = agent.run(request.body(&post.body[..])?)?.into_parts();

    let mut bytes = Vec::new();
    let read = body.into_reader().take(post.max_answer_bytes).read_to_end(&mut bytes);
    // The status of a refusal says enough without its text.
    if head.status.is_success() {
        read.context("cannot read the answer")?;
    }
    let header = |name| head.headers.get(name)?.to_str().ok();
    Ok(Answer {
        status: head.status.as_u16(),
        content_type: header(CONTENT_TYPE).map(str::to_owned),
        retry_after: header(RETRY_AFTER).and_then(|it| it.parse().ok()).map(Duration::from_secs),
        body: bytes,
    })
}

fn proxy(intercept: &Intercept) -> Result<Proxy> {
    let uri = intercept.uri();
    let mut proxy = Proxy::builder(match uri.scheme_str() {
        Some("http") => ProxyProtocol::Http,
        Some("https") => ProxyProtocol::Https,
        _ => bail!(
            "only HTTP and HTTPS proxies are supported; change `HTTPS_PROXY`, or add the address to `NO_PROXY`"
        ),
    });
    proxy = proxy.host(uri.host().context("it has no host")?);
    if let Some(port) = uri.port_u16() {
        proxy = proxy.port(port);
    }
    if let Some(header) = intercept.basic_auth() {
        let encoded = header.to_str()?.trim_start_matches("Basic ");
        let credentials = String::from_utf8(BASE64_STANDARD.decode(encoded)?)?;
        let (user, password) = credentials.split_once(':').unwrap_or((&credentials, ""));
        proxy = proxy.username(user).password(password);
    }
    Ok(proxy.build()?)
}

/// Returns the system's certificate authorities, and those in the PEM file `extra_ca_certs`.
fn trusted_roots(extra_ca_certs: Option<&Path>) -> Result<RootCerts> {
    let Some(path) = extra_ca_certs else { return Ok(RootCerts::PlatformVerifier) };
    // ureq cannot add to the platform's verifier, so the system's authorities are listed. The user's
    // own are of use even where the system has none.
    let system = rustls_native_certs::load_native_certs().certs;
    let mut roots: Vec<_> = system.iter().map(|it| Certificate::from_der(it).to_owned()).collect();
    for item in ureq::tls::parse_pem(&fs_err::read(path)?) {
        let item = item.with_context(|| {
            format!(
                "{} is not a PEM file; name a file of certificates in that format",
                path.display()
            )
        })?;
        if let PemItem::Certificate(certificate) = item {
            roots.push(certificate);
        }
    }
    Ok(roots.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_keeps_its_port_and_credentials() {
        let proxy_of = |setting: &str| {
            let matcher = Matcher::builder().https(setting.to_owned()).build();
            proxy(&matcher.intercept(&Uri::from_static("https://api.invalid")).unwrap())
        };
        let found = proxy_of("http://me:p%40ss%3A1@proxy.invalid:3128").unwrap();
        assert_eq!((found.host(), found.port()), ("proxy.invalid", 3128));
        assert_eq!((found.username(), found.password()), (Some("me"), Some("p@ss:1")));
        assert_eq!(proxy_of("https://proxy.invalid").unwrap().port(), 443);
        assert!(proxy_of("socks5://proxy.invalid").is_err());
    }
}
