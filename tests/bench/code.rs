//! Indexing and the first prompt, on a large tree.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use runecho_config::IndexSettings;
use runecho_exec::Deadline;
use runecho_ir::Sources;
use serde_json::json;

use crate::measure::{Bench, binary, medians, report, sample};

pub(crate) const BARE_PARSE: &str = "bare-parse";

const PROMPT: &str = "The HTTP client leaks idle connections after a redirect with a request body";

pub(crate) fn measure(bench: &Bench, source: &Path) -> Result<()> {
    let root = &bench.path("go");
    sample(bench.command("cp").arg("-R").arg(source).arg(root), "")?;
    let identity =
        ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"];
    for args in [&["init", "-q"][..], &["add", "-A"], &["commit", "-qm", "import"]] {
        sample(bench.command("git").current_dir(root).args(identity).args(args), "")?;
    }
    let index = || sample(bench.command(binary("ai-ir")).arg(root), "");
    let forget = || {
        fs::remove_dir_all(root.join(".ai"))
            .or_else(|it| if root.join(".ai").exists() { Err(it) } else { Ok(()) })
    };

    let [first_prompt, cold, bare] = medians(3, |round| {
        forget()?;
        let payload =
            json!({"session_id": format!("first-{round}"), "cwd": root, "prompt": PROMPT});
        let first_prompt = sample(&mut bench.hook("session-governor", root), &payload.to_string())?;
        // The prompt has started a background indexer, which must not disturb what follows.
        let has_start = || {
            sample(bench.command(binary("ai-ir")).arg("log").arg(root), "")
                .is_ok_and(|it| it.stdout.contains("session-start"))
        };
        ensure!(Deadline::after(Duration::from_mins(2)).wait_until(has_start), "no index came");
        forget()?;
        Ok([
            first_prompt,
            index()?,
            sample(bench.command(std::env::current_exe()?).arg(BARE_PARSE).arg(root), "")?,
        ])
    })?;
    ensure!(
        first_prompt.stdout.contains("net/http/client.go: "),
        "no brief: {}",
        first_prompt.stdout
    );
    let [unchanged] = medians(11, |_| Ok([index()?]))?;

    let wall = format!("{:.2} s wall", first_prompt.wall_s);
    report("First prompt with no index", first_prompt.cpu_s, 1.0, " CPU s", &wall);
    report("Unchanged re-index", unchanged.cpu_s, 0.1, " CPU s", "");
    let files = cold.stdout.split(' ').nth(1).unwrap_or_default();
    let detail = format!(
        "{files} files; {:.2} s against {:.2} s wall, {:.2} s against {:.2} s CPU",
        cold.wall_s, bare.wall_s, cold.cpu_s, bare.cpu_s
    );
    report(
        "Cold index, against a bare parse on all cores",
        cold.wall_s / bare.wall_s,
        1.5,
        "×",
        &detail,
    );
    report("Cold index, peak memory", cold.peak_mb, 200.0, " MB", "");
    snapshots(bench, root)
}

fn snapshots(bench: &Bench, root: &Path) -> Result<()> {
    let mut sizes = Vec::new();
    for round in 0..100 {
        for file in ["fmt/print.go", "sort/sort.go", "io/io.go"].map(|file| root.join(file)) {
            fs::write(
                &file,
                fs::read_to_string(&file)? + &format!("\nfunc added{round}() {{}}\n"),
            )?;
        }
        for args in [&[][..], &["snapshot"]] {
            sample(bench.command(binary("ai-ir")).args(args).arg(root), "")?;
        }
        sizes.push(fs::metadata(root.join(".ai/history.db"))?.len() as f64 / 1e6);
    }
    let detail =
        format!("{:.1} MB against {:.1} MB; three files change each time", sizes[99], sizes[0]);
    report("100 snapshots, against the space of one", sizes[99] / sizes[0], 2.0, "×", &detail);
    Ok(())
}

/// The baseline: tree-sitter on the same files and all cores, with nothing done with the trees.
pub(crate) fn bare_parse(root: &Path) -> Result<()> {
    let sources = Sources::list(root, &IndexSettings::default(), Deadline::NEVER)?;
    sources.files.par_iter().with_max_len(8).try_for_each_init(
        tree_sitter::Parser::new,
        |parser, file| {
            let path = root.join(&file.path);
            parser.set_language(&runecho_ir::grammar_for(&path).context("no grammar")?)?;
            parser.parse(fs::read(path)?, None).map(drop).context("no tree")
        },
    )
}
