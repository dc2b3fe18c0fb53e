//! Measures each speed and memory target. `tests/bench/run` provides the corpus and the peers.

#![allow(clippy::print_stdout, reason = "the figures are the output")]

mod audit_loop;
mod code;
mod dashboard;
mod decisions;
mod generated_tree;
mod guard;
mod idle_stop;
mod ledger;
mod measure;
mod scaling;
mod search;
mod slow_api;
mod spend;
mod steps;
mod stop;
mod transcripts;

use std::path::Path;

use anyhow::{Result, bail};

use crate::measure::Bench;

fn main() -> Result<()> {
    let args: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    match &args[..] {
        [mode, root] if mode == code::BARE_PARSE => code::bare_parse(Path::new(root)),
        [go_source, jdk_source, ccusage, peers, only @ ..] => {
            let bench = &Bench::install()?;
            let groups: [(&str, &dyn Fn() -> Result<()>); _] = [
                ("code", &|| code::measure(bench, Path::new(go_source), Path::new(jdk_source))),
                ("stop", &|| stop::measure(bench, Path::new(go_source))),
                ("transcripts", &|| transcripts::measure(bench, Path::new(ccusage))),
                ("spend", &|| spend::measure(Path::new(ccusage))),
                // From here on, big inputs raise this process's peak memory, which a child's includes.
                ("guard", &|| guard::measure(bench, Path::new(peers))),
                ("steps", &|| steps::measure(bench)),
                ("idle", &|| idle_stop::measure(bench)),
                ("api", &|| slow_api::measure(bench)),
                ("ledger", &|| ledger::measure(bench)),
                ("decisions", &|| decisions::measure(bench)),
                ("loop", &|| audit_loop::measure(bench)),
                ("dashboard", &|| dashboard::measure(bench)),
                ("search", &|| search::measure(bench)),
                ("scaling", &|| scaling::measure(bench)),
            ];
            if let Some(name) = only.iter().find(|it| groups.iter().all(|(name, _)| name != it)) {
                bail!("there is no group `{name}`; tests/bench/run lists them");
            }
            println!("| Case | Measured | Target | |\n|---|---|---|---|");
            let mut chosen = groups
                .iter()
                .filter(|(name, _)| only.is_empty() || only.iter().any(|it| it == name));
            chosen.try_for_each(|(_, measure)| measure())
        }
        _ => bail!("run the benchmarks with tests/bench/run"),
    }
}
