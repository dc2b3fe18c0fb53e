//! The names of the files in `.ai/`, and which of them stay out of git.

pub const AI_DIR: &str = ".ai";

pub const BRIDGE: &str = "bridge";
pub const CHECKPOINT: &str = "checkpoint.json";
pub const CHURN: &str = "churn-cache.txt";
pub const CONFIG: &str = "config.yaml";
pub const CONTRACT: &str = "CONTRACT.yaml";
pub const DECISIONS: &str = "decisions";
pub const DESIGNS: &str = "designs";
pub const DOMAINS: &str = "domains";
pub const EVIDENCE: &str = "evidence";
pub const GITHUB: &str = "github.json";
pub const GOALS: &str = "goals.md";
pub const PRIVATE: &str = "private";
pub const PRIVATE_HANDOFFS: &str = "private/handoffs";
pub const PRIVATE_TASK_CORES: &str = "private/task-cores";
pub const TEST_PLANS: &str = "test-plans";
pub const DOCUMENT: &str = "document.yaml";
pub const EXECUTIONS: &str = "executions.jsonl";
pub const EXTRACTED: &str = "extracted.jsonl";
pub const FAULTS: &str = "faults.jsonl";
pub const HANDOFF: &str = "handoff.md";
pub const HANDOFF_ARCHIVE: &str = "handoffs";
pub const HISTORY: &str = "history.db";
pub const HOOK_RUNS: &str = "hooks.jsonl";
pub const INDEX: &str = "ir.json";
pub const LOOP: &str = "loop";

pub const LOOP_METRICS: &str = "loop/metrics";
pub const LOOP_RUNS: &str = "loop-runs.jsonl";
pub const LOOP_PATCHES: &str = "loop-patches";
pub const ORCHESTRATION: &str = "orchestration";
pub const PLANS: &str = "plans";
pub const PERSONAS: &str = "agents";
pub const PIPELINES: &str = "pipelines";
pub const PROGRESS: &str = "progress.jsonl";
pub const RESULTS: &str = "results.jsonl";
pub const SCOPE_LOCK: &str = "scope-lock.json";
pub const TASK_CORE: &str = "task-core.md";
pub const TASK_CORE_ARCHIVE: &str = "task-cores";
pub const TASKS: &str = "tasks.json";
pub const VERIFY_OUTPUT: &str = "verify-output";

/// Beside the user's own settings.
pub const PROFILES: &str = "profiles.yaml";

/// Locks, temporary files and caches. It can be deleted whenever no hook is running.
pub const SCRATCH: &str = ".runecho";

pub const LAST_TASK_ID: &str = ".runecho/last-task-id";
pub const TASK_NUMBERS: &str = ".runecho/task-numbers.json";

/// The mark by which the lasting copy knows that this folder has not been wiped.
///
/// It is a plain file at the top, so that `rm .ai/*` and `git clean` without `-d` take it too.
pub(crate) const LASTING_MARK: &str = "lasting-copy";

/// The single files that have a lasting copy.
pub(crate) const LASTING_FILES: &[&str] = &[HANDOFF, TASK_CORE, TASKS, LAST_TASK_ID, TASK_NUMBERS];
/// The folders that have a lasting copy.
pub(crate) const LASTING_FOLDERS: &[&str] =
    &[HANDOFF_ARCHIVE, TASK_CORE_ARCHIVE, LOOP_PATCHES, PRIVATE];
/// The logs that have a lasting copy.
pub(crate) const LASTING_LOGS: &[&str] =
    &[EXECUTIONS, EXTRACTED, FAULTS, LOOP_RUNS, PROGRESS, RESULTS];
/// The logs in which a session's new line replaces its old one.
pub(crate) const ONE_LINE_PER_SESSION: &[&str] = &[EXECUTIONS, PROGRESS];

/// What RunEcho generates. Anything else in `.ai/` is the user's or another tool's.
pub(crate) const GENERATED: &[&str] = &[
    SCRATCH,
    BRIDGE,
    CHECKPOINT,
    CHURN,
    EXECUTIONS,
    EXTRACTED,
    FAULTS,
    HANDOFF,
    HANDOFF_ARCHIVE,
    HOOK_RUNS,
    "hooks.jsonl.1",
    "history.db*",
    INDEX,
    LASTING_MARK,
    LOOP_PATCHES,
    LOOP_RUNS,
    ORCHESTRATION,
    PRIVATE,
    PROGRESS,
    RESULTS,
    // The user writes it, but `git stash -u` and `git clean` must leave it alone.
    SCOPE_LOCK,
    TASK_CORE,
    TASK_CORE_ARCHIVE,
    VERIFY_OUTPUT,
];

/// What holds prompts, commands or their output, and so is for its owner's eyes alone.
pub(crate) const OWNERS_ONLY: &[&str] = &[
    BRIDGE,
    CHECKPOINT,
    EXECUTIONS,
    FAULTS,
    HANDOFF,
    HANDOFF_ARCHIVE,
    LOOP_PATCHES,
    LOOP_RUNS,
    ORCHESTRATION,
    PRIVATE,
    PROGRESS,
    RESULTS,
    TASK_CORE,
    TASK_CORE_ARCHIVE,
    VERIFY_OUTPUT,
];

/// Other tools use `.ai/` too, so only these mark a folder as a RunEcho project.
pub(crate) const LANDMARKS: &[&str] =
    &[SCRATCH, INDEX, TASKS, CONFIG, CONTRACT, SCOPE_LOCK, HANDOFF, CHECKPOINT];

/// Returns whether `path`, which is relative to the root, is the user's work and not a file of RunEcho's.
pub fn is_work(path: impl AsRef<std::path::Path>) -> bool {
    !path.as_ref().starts_with(AI_DIR)
}
