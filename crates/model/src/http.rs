//! How every HTTP client here is set up.

use std::path::Path;

use anyhow::{Context, Result};
use reqwest::{Certificate, blocking, redirect};

/// Returns a client builder for requests to `url`, with the user's proxy and certificate authorities.
pub fn builder(url: &str, extra_ca_certs: Option<&Path>) -> Result<blocking::ClientBuilder> {
    // A redirect would take a key with it.
    let mut http = blocking::Client::builder().redirect(redirect::Policy::none());
    if is_loopback(url) {
        http = http.no_proxy();
    }
    if let Some(path) = extra_ca_certs {
        let certificates = Certificate::from_pem_bundle(&fs_err::read(path)?);
        let context = || format!("{} is not a PEM file", path.display());
        http = http.tls_certs_merge(certificates.with_context(context)?);
    }
    Ok(http)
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
