//! The hosts.

pub mod install;
