//! Search, in a project with a long past.

use std::fs;

use anyhow::{Result, ensure};
use runecho_workspace::digest;
use serde_json::json;

use crate::measure::{Bench, binary, medians, report, sample};

const HANDOFFS: usize = 10_000;
const TEMPLATE: &str = include_str!("../fixtures/go-release/handoff.md");

pub(crate) fn measure(bench: &Bench) -> Result<()> {
    let root = bench.path("searched");
    fs::create_dir_all(root.join(".ai/handoffs"))?;
    let mut records = Vec::new();
    for number in 0..HANDOFFS {
        let id = &digest::hex(number.to_string())[..36];
        let note = format!("\n## Notes\n- Round the totals of module{} before tax\n", number % 500);
        fs::write(root.join(format!(".ai/handoffs/{id}.md")), TEMPLATE.to_owned() + &note)?;
        records.push(
            json!({"session_id": id, "verify_passed": true, "tasks_touched": ["1"]}).to_string(),
        );
    }
    fs::write(root.join(".ai/progress.jsonl"), records.join("\n"))?;
    let search = |query| {
        sample(bench.command(binary("ai-session")).current_dir(&root).args(["search", query]), "")
    };
    let first = search("tax")?;
    let [rare, common] =
        medians(21, |_| Ok([search("module77 totals")?, search("rounding totals")?]))?;
    for (words, took) in [("20 of them", rare), ("all of them", common)] {
        ensure!(took.stdout.matches("verify passed").count() == 10, "wrong hits: {}", took.stdout);
        let detail = format!("the first search, which builds the index: {:.1} s", first.wall_s);
        report(
            &format!("Search of 10,000 handoffs, for words in {words}"),
            took.wall_s * 1e3,
            50.0,
            " ms",
            &detail,
        );
    }
    Ok(())
}
