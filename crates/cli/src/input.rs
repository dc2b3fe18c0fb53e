//! What a command is given to read: stdin, or a named file, which may be a pipe.

use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use runecho_workspace::{file, text};

/// A large diff is the most that anyone pipes in.
const MAX_BYTES: u64 = 64 << 20;
const STDIN: &str = "the standard input";

/// Text that is passed on, and so has to be read exactly.
pub(crate) fn stdin_text() -> Result<String> {
    text::decode(&stdin()?).context(STDIN)
}

/// Text that is only searched, from `path` or for `-` from stdin. A diff may hold any bytes.
pub(crate) fn lossy_text(path: &Path) -> Result<String> {
    let bytes = if path == "-" {
        stdin()?
    } else {
        file::read_stream(fs_err::File::open(path)?, MAX_BYTES, path.display())?
    };
    Ok(String::from_utf8_lossy(&text::to_utf8(&bytes)).into_owned())
}

pub(crate) fn stdin() -> Result<Vec<u8>> {
    file::read_stream(io::stdin(), MAX_BYTES, STDIN)
}
