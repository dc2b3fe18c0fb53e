//! Github.
