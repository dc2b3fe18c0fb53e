//! What must hold of the files whenever no process is running, whatever was acknowledged.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_lacks};

const MIB: u64 = 1 << 20;

/// How much each file that is no record may hold: what docs/reference/files.md says, and a last line.
const LIMITS: [(&str, u64); 4] = [
    ("hooks.jsonl", MIB + 1024),
    ("safety-audit.jsonl", 4 * MIB + 4096),
    ("classifier-log.jsonl", 4 * MIB + 4096),
    ("results.db", 17 * MIB),
];

/// Each is a record of something that was done, or has a limit that is checked below.
const GROWING: &str = "spend.db jobs records decisions faults.jsonl handoff.md handoffs history.db progress.jsonl \
                       results.jsonl task-cores tasks.json verify-output projects sessions permits steps";

/// A soak is too short to fill these logs, so they are nearly filled with blank lines, and given old ones.
pub(super) fn fill_logs(sandbox: &Sandbox) {
    for (log, mebibytes, generations) in rotated_logs(sandbox) {
        let room = (mebibytes << 20) - 8192 - sandbox.read_log(&log).len();
        sandbox.append(&log, &"\n".repeat(room));
        (1..=generations).for_each(|age| sandbox.write(format!("{}.{age}", log.display()), "\n"));
    }
}

fn rotated_logs(sandbox: &Sandbox) -> [(PathBuf, usize, u32); 2] {
    let audit = sandbox.user_state().join("safety-audit.jsonl");
    [(sandbox.project.join(".ai/hooks.jsonl"), 1, 1), (audit, 4, 5)]
}

pub(super) fn the_clock_has_jumped(sandbox: &Sandbox) {
    let far = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(300 * 24)).to_string();
    let is_ahead = |run: &Value| run["ts"].as_str().is_some_and(|at| *at > *far);
    let runs = [sandbox.log("hooks.jsonl.1"), sandbox.log("hooks.jsonl")].concat();
    assert!(runs.iter().any(is_ahead), "no hook ran in the future");
}

pub(super) fn no_lock_is_held(sandbox: &Sandbox) {
    for path in all_files(sandbox).into_iter().chain([sandbox.project.join(".ai")]) {
        let is_held = File::open(&path).is_ok_and(|file| file.try_lock().is_err());
        assert!(!is_held, "{} is locked", path.display());
    }
}

pub(super) fn every_file_opens(sandbox: &Sandbox) {
    for path in all_files(sandbox).iter().filter(|it| it.extension().is_some_and(|it| it == "json"))
    {
        let text = sandbox.read(path);
        // A per-user note is created, then filled, and reads as new while it is blank.
        let is_new = text.trim().is_empty() && path.starts_with(&sandbox.config);
        assert!(is_new || serde_json::from_str::<Value>(&text).is_ok(), "{}", path.display());
    }
}

pub(super) fn every_reader_works(sandbox: &Sandbox) {
    let commands = [
        "ai-task list --status all",
        "ai-context decision list",
        "ai-context rank --prompt coupon .",
        "ai-ir log",
        "ai-ir churn",
        "ai-session validate",
        "ai-session review",
        "ai-session search coupon",
        "ai-provenance export 1",
        "ai-governor status",
    ];
    for command in commands {
        let ran = sandbox.run(&command.split(' ').collect::<Vec<_>>());
        assert_lacks!(ran.stderr, "warning", "error");
        ran.ok();
    }
    assert!(!sandbox.faults().contains(&"HOOK_FAILED 101".to_owned()), "a hook crashed");
}

/// The workers have read the transcripts in `folder` piece by piece, and many were killed at it.
pub(super) fn the_ledger_has_each_request_once(sandbox: &Sandbox, folder: &Path) {
    // A session that ran wholly on a full disk is found only where the host keeps its transcripts.
    fs::create_dir_all(sandbox.config.join("projects")).unwrap();
    symlink(folder, sandbox.config.join("projects/shop")).unwrap();
    let transcripts = files_below(folder);
    let text: String = transcripts.iter().map(|path| sandbox.read(path) + "\n").collect();
    let lines = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let written: u64 =
        lines.filter_map(|it| it["message"]["usage"]["output_tokens"].as_u64()).sum();
    let spend = sandbox.spend("--since 2000-01-01 --until 2999-01-01");
    assert!(written > 0);
    assert_eq!(json!([spend["output_tokens"], spend["caveats"]]), json!([written, []]));
}

pub(super) fn git_sees_nothing_generated(sandbox: &Sandbox) {
    let status = sandbox.git_status();
    let own = ["?? src/part_", "?? .ai/decisions/d-", "?? .ai/tasks.json"];
    let generated: Vec<_> =
        status.lines().filter(|line| !own.iter().any(|it| line.starts_with(it))).collect();
    assert_eq!(generated, [""; 0]);
}

pub(super) fn growth_is_bounded(sandbox: &Sandbox) {
    let mut sizes = BTreeMap::<String, u64>::new();
    for root in [sandbox.project.join(".ai"), sandbox.user_state()] {
        for path in files_below(&root) {
            let bytes = path.metadata().unwrap().len();
            let top = path.strip_prefix(&root).unwrap().iter().next().unwrap();
            *sizes.entry(top.to_string_lossy().into_owned()).or_default() += bytes;
            let is_temporary = path.file_name().unwrap().to_string_lossy().starts_with(".tmp-");
            assert!(!is_temporary, "{} was left behind", path.display());
        }
    }
    // So that a new file which grows cannot go unnoticed, any other has to stay small.
    for (name, bytes) in sizes.iter().filter(|(name, _)| GROWING.split(' ').all(|it| it != *name)) {
        let limit = LIMITS.iter().find(|(log, _)| name.starts_with(log));
        assert!(*bytes <= limit.map_or(16 << 10, |it| it.1), "{name} has {bytes} bytes");
    }

    for (log, _, generations) in rotated_logs(sandbox) {
        let older = |age: u32| format!("{}.{age}", log.display());
        assert!(
            sandbox.read_log(older(1)).len() as u64 >= MIB,
            "{} was not rotated",
            log.display()
        );
        assert!(!sandbox.exists(older(generations + 1)));
    }

    assert_eq!(files_below(&sandbox.user_state().join("open")), Vec::<PathBuf>::new());
    let snapshots = sandbox.run(&["ai-ir", "log", "--n=999", "--json"]).json();
    assert!(snapshots.as_array().unwrap().len() <= 200);
    let sessions = sandbox.log("progress.jsonl").len() as u64;
    for (folder, bytes_each) in
        [("sessions", 64 << 10), ("projects", 16 << 10), ("jobs", 1 << 10), ("spend.db", 8 << 10)]
    {
        let size = sizes.get(folder).copied().unwrap_or(0);
        assert!(size <= sessions * bytes_each, "{sessions} sessions: {sizes:?}");
    }
    // Each refusal leaves one small request for approval, until that expires.
    let audit_logs = ["safety-audit.jsonl", "safety-audit.jsonl.1"]
        .map(|name| sandbox.read_log(sandbox.user_state().join(name)));
    let refusals = audit_logs.concat().lines().filter(|line| !line.is_empty()).count() as u64;
    let size = sizes.get("permits").copied().unwrap_or(0);
    assert!(size <= refusals << 10, "{refusals} refusals: {sizes:?}");
}

fn all_files(sandbox: &Sandbox) -> Vec<PathBuf> {
    [files_below(&sandbox.project.join(".ai")), files_below(&sandbox.config)].concat()
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}
