//! Measures each speed and memory target. `tests/bench/run` provides the corpus and the peers.

#![allow(clippy::print_stdout, reason = "the figures are the output")]

mod code;
mod guard;
mod measure;
mod transcripts;

use std::path::Path;

use anyhow::{Result, bail};

use crate::measure::Bench;

fn main() -> Result<()> {
    let args: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    match &args[..] {
        [mode, root] if mode == code::BARE_PARSE => code::bare_parse(Path::new(root)),
        [go_source, ccusage, peers] => {
            let bench = Bench::install()?;
            println!("| Case | Measured | Target | |\n|---|---|---|---|");
            code::measure(&bench, Path::new(go_source))?;
            transcripts::measure(&bench, Path::new(ccusage))?;
            // Last, since a child's peak memory includes this process's, and these payloads raise it.
            guard::measure(&bench, Path::new(peers))
        }
        _ => bail!("run the benchmarks with tests/bench/run"),
    }
}
