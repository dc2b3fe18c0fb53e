//! What the tests share.

mod api;
mod archive;
mod prompt_cache;
mod responses;
mod sandbox;
mod transcript;

use std::path::{Path, PathBuf};

pub(crate) use self::api::{Reply, Request, ScriptedApi};
pub(crate) use self::sandbox::{Ran, Sandbox, on_a_terminal, run, run_as_person};
pub(crate) use self::transcript::Transcript;

pub(crate) fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Asserts that each of the parts is in the text.
macro_rules! assert_has {
    ($text:expr, $($part:expr),+ $(,)?) => {{
        let text = &$text;
        $(assert!(text.contains($part), "no {:?} in:\n{text}", $part);)+
    }};
}

/// Asserts that none of the parts is in the text.
macro_rules! assert_lacks {
    ($text:expr, $($part:expr),+ $(,)?) => {{
        let text = &$text;
        $(assert!(!text.contains($part), "{:?} is in:\n{text}", $part);)+
    }};
}

pub(crate) use {assert_has, assert_lacks};
