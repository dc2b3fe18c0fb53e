//! Indexing and the first prompt, on large trees.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use runecho_exec::Deadline;
use runecho_ir::Sources;
use runecho_workspace::config::IndexSettings;
use serde_json::json;

use crate::measure::{Bench, Sample, binary, medians, report, sample};

pub(crate) const BARE_PARSE: &str = "bare-parse";

const PROMPT: &str = "The HTTP client leaks idle connections after a redirect with a request body";

const JDK_PROMPT: &str = "The HTTP client's ConnectionPool keeps idle connections after their keep-alive time has expired";

pub(crate) fn measure(bench: &Bench, go_source: &Path, jdk_source: &Path) -> Result<()> {
    let root = &repository(bench, "go", go_source)?;
    let index = || sample(bench.command(binary("ai-ir")).arg(root), "");
    let forget = || {
        fs::remove_dir_all(root.join(".ai"))
            .or_else(|it| if root.join(".ai").exists() { Err(it) } else { Ok(()) })
    };

    let [first_prompt, cold, bare] = medians(3, |round| {
        forget()?;
        let first_prompt = first_prompt(bench, root, &format!("cold-{round}"), PROMPT)?;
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
    warm(bench, root, "Go", [PROMPT, "net/http/client.go: "], 150.0)?;
    snapshots(bench, root)?;
    let jdk = &repository(bench, "jdk", jdk_source)?;
    warm(bench, jdk, "JDK", [JDK_PROMPT, "net/http/ConnectionPool.java: "], 400.0)
}

fn repository(bench: &Bench, name: &str, source: &Path) -> Result<PathBuf> {
    let root = bench.path(name);
    sample(bench.command("cp").arg("-R").arg(source).arg(&root), "")?;
    // Git reads every file again that is as new as its index, which would flatter us.
    std::thread::sleep(Duration::from_secs(2));
    let identity =
        ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"];
    for args in [&["init", "-q"][..], &["add", "-A"], &["commit", "-qm", "import"]] {
        sample(bench.command("git").current_dir(&root).args(identity).args(args), "")?;
    }
    Ok(root)
}

/// Returns once the indexer that the prompt starts is done, so that it disturbs nothing.
fn first_prompt(bench: &Bench, root: &Path, session: &str, prompt: &str) -> Result<Sample> {
    let payload = json!({"session_id": session, "cwd": root, "prompt": prompt});
    let taken = sample(&mut bench.hook("session-governor", root), &payload.to_string())?;
    let has_start = || {
        sample(bench.command(binary("ai-ir")).args(["log", "--json"]).arg(root), "")
            .is_ok_and(|it| it.stdout.contains(session))
    };
    ensure!(Deadline::after(Duration::from_mins(2)).wait_until(has_start), "no index came");
    Ok(taken)
}

fn warm(
    bench: &Bench,
    root: &Path,
    name: &str,
    [prompt, answer]: [&str; 2],
    limit_ms: f64,
) -> Result<()> {
    let index = || sample(bench.command(binary("ai-ir")).arg(root), "");
    index()?;
    let status = || sample(bench.command("git").current_dir(root).arg("status"), "");
    let [unchanged, status] = medians(21, |_| Ok([index()?, status()?]))?;
    let [first] =
        medians(7, |round| Ok([first_prompt(bench, root, &format!("{name}-{round}"), prompt)?]))?;
    ensure!(first.stdout.contains(answer), "no brief: {}", first.stdout);

    let cpu = format!("{:.0} ms CPU", first.cpu_s * 1e3);
    report(&format!("Warm first prompt, {name}"), first.wall_s * 1e3, limit_ms, " ms", &cpu);
    let detail = format!(
        "{:.1} ms against {:.1} ms wall, {:.1} ms against {:.1} ms CPU",
        unchanged.wall_s * 1e3,
        status.wall_s * 1e3,
        unchanged.cpu_s * 1e3,
        status.cpu_s * 1e3
    );
    let case = format!("Unchanged re-index, {name}, against `git status`");
    report(&case, unchanged.wall_s / status.wall_s, 2.0, "×", &detail);
    Ok(())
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
            // A component has a grammar only for its scripts.
            let Some(grammar) = runecho_syntax::grammar_for(&path) else { return Ok(()) };
            parser.set_language(&grammar)?;
            parser.parse(fs::read(path)?, None).map(drop).context("no tree")
        },
    )
}
