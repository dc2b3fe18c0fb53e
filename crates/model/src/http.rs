//! The one HTTP client, which posts to a model or to a collector and waits for the answer.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use ureq::http::{HeaderMap, Request, Response, Uri};
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy, ProxyProtocol};
use url::Url;

/// An address to post to, through the user's proxy and with the user's certificate authorities.
pub struct Endpoint {
    agent: Agent,
    uri: Uri,
    headers: HeaderMap,
}

impl Endpoint {
    /// Prepares requests to `url` that each have these `headers`. No error repeats either.
    pub fn new(url: &str, headers: HeaderMap, extra_ca_certs: Option<&Path>) -> Result<Self> {
        let url = Url::parse(url).context("the address is not a URL")?;
        if !matches!(url.scheme(), "http" | "https") {
            bail!("the address starts with neither `http://` nor `https://`");
        }
        let uri: Uri = url.as_str().parse().context("the address is not a URL")?;
        // ureq's own reading of the proxy variables is not curl's, and it skips macOS's settings.
        let intercept =
            if is_loopback(url.as_str()) { None } else { Matcher::from_system().intercept(&uri) };
        let config = Agent::config_builder()
            .proxy(intercept.as_ref().map(proxy).transpose().context("cannot use the proxy")?)
            .tls_config(TlsConfig::builder().root_certs(trusted_roots(extra_ca_certs)?).build())
            // A redirect would take a key with it.
            .max_redirects(0)
            .http_status_as_error(false)
            .build();
        Ok(Self { agent: config.into(), uri, headers })
    }

    /// Posts `body`, and returns the response whatever its status. The timeout also covers reading it.
    pub fn post(
        &self,
        content_type: &str,
        body: &[u8],
        timeout: Duration,
    ) -> Result<Response<Body>> {
        let mut request =
            Request::post(&self.uri).header("content-type", content_type).body(body)?;
        request.headers_mut().extend(self.headers.clone());
        let request = self.agent.configure_request(request).timeout_global(Some(timeout)).build();
        Ok(self.agent.run(request)?)
    }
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

fn proxy(intercept: &Intercept) -> Result<Proxy> {
    let uri = intercept.uri();
    let mut proxy = Proxy::builder(match uri.scheme_str() {
        Some("http") => ProxyProtocol::Http,
        Some("https") => ProxyProtocol::Https,
        _ => bail!("only HTTP and HTTPS proxies are supported"),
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
        let item = item.with_context(|| format!("{} is not a PEM file", path.display()))?;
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
