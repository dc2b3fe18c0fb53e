//! The HTTP side. It answers only a GET that was addressed to this machine and has the token.
//!
//! The token is the first step of every path, and links are relative. A cookie would also go to
//! whoever else listens on this machine.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use runecho_provenance::ProjectSessions;
use runecho_workspace::Workspace;
use sha2::{Digest, Sha256};

use crate::view::View;
use crate::{frame, pages};

pub struct Server {
    listener: TcpListener,
    token: String,
}

struct Site {
    workspace: Workspace,
    token: String,
}

impl Server {
    /// Port 0 is any free one.
    pub fn bind(port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).with_context(|| {
            format!("cannot listen on port {port}; `--port 0` takes any free one")
        })?;
        listener.set_nonblocking(true)?;
        let mut random = [0; 16];
        getrandom::fill(&mut random).context("the system gave no random numbers")?;
        Ok(Self { listener, token: hex::encode(random) })
    }

    pub fn url(&self) -> Result<String> {
        Ok(format!("http://{}/{}/", self.listener.local_addr()?, self.token))
    }

    /// Serves until the process is ended.
    pub fn run(self, workspace: Workspace) -> Result<()> {
        let site = Arc::new(Site { workspace, token: self.token });
        let router = Router::new().fallback(answer).with_state(Arc::clone(&site));
        // Indexing a long past takes seconds, which the first search need not wait for.
        std::thread::spawn(move || {
            let sessions = ProjectSessions::open(&site.workspace)?;
            runecho_provenance::search::search(&sessions, runecho_decision::SEARCHABLE, "", 0)
        });
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            Ok(axum::serve(tokio::net::TcpListener::from_std(self.listener)?, router).await?)
        })
    }
}

async fn answer(State(site): State<Arc<Site>>, request: Request) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
    let steps = request.uri().path().trim_start_matches('/');
    let (token, path) = steps.split_at(steps.find('/').unwrap_or(steps.len()));
    let response = if !host.is_some_and(is_local) {
        (StatusCode::FORBIDDEN, "Open the dashboard as localhost or 127.0.0.1.\n").into_response()
    } else if Sha256::digest(token) != Sha256::digest(&site.token) {
        // Comparing hashes takes a time that says nothing of the token.
        (StatusCode::FORBIDDEN, "Open the address that `ai-provenance serve` printed.\n")
            .into_response()
    } else if path.is_empty() {
        Redirect::temporary(&format!("/{token}/")).into_response()
    } else if request.method() == Method::GET {
        let (path, query) = (path.to_owned(), request.uri().query().unwrap_or_default().to_owned());
        let made = tokio::task::spawn_blocking(move || page(&site, &path, &query)).await;
        let failure =
            (StatusCode::INTERNAL_SERVER_ERROR, "This page failed; the terminal says why.\n");
        made.unwrap_or_else(|_| failure.into_response())
    } else {
        let allow = [(header::ALLOW, "GET")];
        (StatusCode::METHOD_NOT_ALLOWED, allow, "The dashboard only reads.\n").into_response()
    };
    let policy = [(header::CONTENT_SECURITY_POLICY, frame::policy() + "; frame-ancestors 'none'")];
    let precautions = [
        ("cache-control", "no-store"),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("referrer-policy", "no-referrer"),
        ("x-content-type-options", "nosniff"),
    ];
    (policy, precautions, response).into_response()
}

fn page(site: &Site, path: &str, query: &str) -> Response {
    // The settings may have been edited since the server started.
    let workspace = site.workspace.reopened();
    let view = View::of_request(&workspace, path, query);
    let page = pages::of(&view).find(|page| page.path == path);
    let (status, screen) = match page.and_then(|page| page.screen(&view)) {
        Some(screen) => (StatusCode::OK, screen),
        None => (StatusCode::NOT_FOUND, pages::not_found()),
    };
    (status, Html(frame::page(&view, &screen).into_string())).into_response()
}

/// Another site can make its own name resolve to loopback. A tunnel may change the port.
fn is_local(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = name.map_or(host, |(name, _)| name);
    ["localhost", "127.0.0.1", "[::1]"].iter().any(|local| name.eq_ignore_ascii_case(local))
}
