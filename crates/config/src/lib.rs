//! Settings and the environment, resolved once into plain values.

pub mod env;
mod layers;
mod policy;
mod settings;

pub use env::Environment;
pub use layers::{Config, Entry, Source, is_loopback};
pub use settings::*;
