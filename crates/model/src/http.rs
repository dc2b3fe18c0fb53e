//! How every HTTP client here is set up.

use anyhow::{Context, Result};
use reqwest::{Certificate, blocking, redirect};
use runecho_workspace::config::Environment;

/// For requests to `url`, with the user's proxy and certificate authorities.
pub fn builder(env: &Environment, url: &str) -> Result<blocking::ClientBuilder> {
    // A redirect would take a key with it.
    let mut http = blocking::Client::builder().redirect(redirect::Policy::none());
    if runecho_workspace::config::is_loopback(url) {
        http = http.no_proxy();
    }
    if let Some(path) = &env.extra_ca_certs {
        let certificates = Certificate::from_pem_bundle(&fs_err::read(path)?);
        let context = || format!("{} is not a PEM file", path.display());
        http = http.tls_certs_merge(certificates.with_context(context)?);
    }
    Ok(http)
}
