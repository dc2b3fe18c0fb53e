//! `ai-document`.

use std::process::ExitCode;

pub fn main() -> ExitCode {
    ExitCode::FAILURE
}
