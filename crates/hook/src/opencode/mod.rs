//! The adapter for opencode. Its other half is the plugin, `hooks/opencode/runecho.js`.

mod driver;
mod models;
pub(crate) mod patch;
mod payload;
mod reply;
pub(crate) mod transcript;

pub use self::driver::drive;
pub(crate) use self::payload::Payload;
pub(crate) use self::reply::reply;
