//! The write hook in a project with many decisions.

use std::time::Duration;
use std::{fs, thread};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::measure::{Bench, binary, medians, report_latency, sample};

const DECISIONS: usize = 1000;
const ROUNDS: usize = 200;
/// Each module is governed by this many.
const PER_MODULE: usize = 4;

pub(crate) fn measure(bench: &Bench) -> Result<()> {
    let project = &bench.path("decided");
    let governed = |module: usize| format!("src/module{module}/handlers/a.rs");
    for path in (0..=ROUNDS).map(governed).chain(["src/free.rs".to_owned()]) {
        let path = project.join(path);
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, "")?;
    }
    sample(bench.command("git").current_dir(project).args(["init", "-q"]), "")?;
    let drafts = (0..DECISIONS).map(draft).collect::<Value>().to_string();
    sample(
        bench.command(binary("ai-context")).current_dir(project).args(["decision", "add"]),
        &drafts,
    )?;

    let edit = |session: &str, path: &str| {
        let input = json!({"file_path": project.join(path), "old_string": "a", "new_string": "b"});
        let payload = json!({"session_id": session, "cwd": project, "hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": input});
        sample(&mut bench.hook("scope-guard", project), &payload.to_string())
    };
    let prompt = || {
        let payload = json!({"session_id": "turns", "cwd": project, "prompt": "Go on"});
        let answered = sample(&mut bench.hook("session-governor", project), &payload.to_string());
        // A model takes far longer to reach its first edit.
        thread::sleep(Duration::from_millis(30));
        answered
    };
    edit("decisions", &governed(ROUNDS))?;
    let [prompted, first, bash, free, news] = medians(ROUNDS, |round| {
        Ok([
            prompt()?,
            // Idle cores are slow to wake, which would count against the first case alone.
            bench.bash_true().and_then(|_| edit("turns", &governed(round)))?,
            bench.bash_true()?,
            edit("decisions", "src/free.rs")?,
            edit("decisions", &governed(round))?,
        ])
    })?;
    ensure!(free.stdout.is_empty(), "an ungoverned file recalled {}", free.stdout);
    ensure!(
        [&news, &first].iter().all(|it| it.stdout.matches("Problem:").count() == PER_MODULE),
        "decisions are missing"
    );
    report_latency("Write hook with 1,000 decisions, none for the file", &free, &bash, 3.0);
    report_latency("Write hook with 1,000 decisions, four to show", &news, &bash, 3.0);
    report_latency("Write hook with 1,000 decisions, at a turn's first edit", &first, &bash, 3.0);
    report_latency("Later prompt with 1,000 decisions", &prompted, &bash, 3.0);
    Ok(())
}

fn draft(number: usize) -> Value {
    let module = number / PER_MODULE;
    let globs: [String; PER_MODULE] = [
        format!("src/module{module}/**"),
        format!("**/module{module}/handlers/*.rs"),
        format!("src/module{module}/*/a.*"),
        format!("src/module{module}/handlers/a.rs"),
    ];
    json!({
        "slug": format!("queue the writes of part {number}"),
        "problem": format!("How does part {number} survive a slow disk?"),
        "decision": "It queues its writes, and a single thread flushes them in order. ".repeat(3),
        "expiry_conditions": ["Writes move to a network store"],
        "affected_files": [globs[number % PER_MODULE], format!("tests/**/part{number}_*.{{rs,py}}")],
    })
}
