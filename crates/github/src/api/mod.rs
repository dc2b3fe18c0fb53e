//! GitHub's REST API, through `gh api`, so that RunEcho never holds a token.
//!
//! Requests and responses are plain values. Only [`Client`] starts a process.

mod client;
mod repository;
mod request;
mod resources;
pub(crate) mod response;

pub(crate) use self::client::Client;
pub use self::repository::Repository;
pub(crate) use self::request::{Request, escaped};
pub(crate) use self::resources::{About, Comment, Issue, Label, Milestone, User};
