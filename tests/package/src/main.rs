//! `write-share DIR` writes the completions and man pages.

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let dir = std::env::args_os().nth(1).context("usage: write-share DIR")?;
    runecho_package::write_share(dir.as_ref())
}
