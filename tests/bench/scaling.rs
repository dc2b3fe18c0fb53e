//! Whether ten times the input takes about ten times as long. No command is ever executed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::measure::{Bench, Sample, binary, medians, report, sample};

const FACTOR: usize = 10;
const LIMIT: f64 = 12.0;
const ROUNDS: usize = 3;

/// Writes an input with this many items into a project, and says how to have it read.
type Prepare = fn(&Project<'_>, usize) -> Result<Reading>;

/// The sizes are at the top of real use, so that start-up does not hide the growth.
const CASES: &[(&str, usize, Prepare)] = &[
    ("arguments of a command", 2000, |it, size| {
        Ok(it.judging(&format!("wc -l {}", each(size, |n| format!("src/file{n}.rs ")))))
    }),
    ("lines of a script", 300, |it, size| {
        Ok(it.judging(&each(size, |n| format!("v{n}=a{n}; test -f \"$v{n}\" || ls $v{n} | wc\n"))))
    }),
    ("lines of a here-document", 2000, |it, size| {
        Ok(it.judging(&format!(
            "cat >notes.md <<EOF\n{}EOF",
            each(size, |n| format!("{n}) Go to $HOME\n"))
        )))
    }),
    ("lines of a prompt", 5000, |_, size| {
        let prompt =
            each(size, |n| format!("Fix `total_{n}` in src/cart{n}.py, but do not plan it.\n"));
        Ok(Reading { input: prompt, ..Reading::by("ai-governor classify -", "route:") })
    }),
    ("turns of a transcript", 500, transcript),
    ("tasks", 2000, |it, size| {
        it.ledger(size, |_| json!({}))?;
        Ok(Reading::by("ai-task list", "Round total 1\n"))
    }),
    ("tasks in a chain of blockers", 2000, |it, size| {
        it.ledger(size, |id| json!({"blockedBy": Vec::from_iter((id > 1).then(|| id - 1))}))?;
        Ok(Reading::by(&format!("ai-task edit {size} --blocked-by {}", size - 1), "Edited"))
    }),
    ("stories and their tasks", 1000, |it, size| {
        it.write(".ai/goals.md", "- G0: Sell\n")?;
        it.ledger(size, |id| match (id - 1) % 5 {
            0 => json!({"item": {"type": "story", "milestone": "Sell"}}),
            place => json!({"item": {"parent": (id - place).to_string()}}),
        })?;
        Ok(Reading::by("ai-task status", "G0: Sell"))
    }),
    ("settings", 40, |it, size| {
        let rules = each(size, |n| format!("    rule-{n}:\n      command: deploy{n}\n"));
        it.write(".ai/config.yaml", &format!("guard:\n  custom:\n{rules}"))?;
        Ok(Reading::by("ai-governor explain deploy1", "ask: rule-1"))
    }),
    ("globs in a contract's scope", 100, |it, size| {
        let scope = each(size, |n| format!("  - src/part{n}/**/*.rs\n"));
        it.write(".ai/CONTRACT.yaml", &format!("title: Round totals\nscope:\n{scope}"))?;
        Ok(Reading {
            removes: Some(".ai/tasks.json"),
            ..Reading::by("ai-task sync", "Round totals")
        })
    }),
    ("decisions", 200, decisions),
    ("goals", 90, |it, size| {
        let goal =
            |n| format!("## G{n}: Sell part {n}\nCurrent: 1\nIdeal: 2\nServes: G{}\n", n / 2);
        it.write(".ai/goals.md", &format!("- G0: Sell\n{}", each(size, goal)))?;
        Ok(Reading::by("ai-task goal tree", "G1: Sell part 1"))
    }),
    ("rows of a loop's plan", 1000, |it, size| {
        let rows = each(size, |n| format!("- [ ] part {n}: all of it\n"));
        it.in_a_loop("PLAN.md", |_| format!("## Surface inventory\n{rows}"))
    }),
    ("tasks in a loop's backlog", 500, |it, size| {
        let tasks =
            each(size, |n| format!("- [ ] L{n} (Low, docs, clarity): part {n} is unclear\n"));
        it.in_a_loop("BACKLOG.md", |_| format!("## Now\n## Later\n{tasks}"))
    }),
    ("entries in a loop's journal", 500, |it, size| {
        it.in_a_loop("JOURNAL.md", |run| {
            each(size, |n| {
                format!("## iter {n}/9 | {run} | 2026-01-01 | L{n} | done\nTask: L{n} (Low): x\n")
            })
        })
    }),
    ("lines of a handoff", 1000, handoff),
    ("functions in a source file", 500, |it, size| {
        it.write(
            "cart.py",
            &each(size, |n| format!("def total_{n}(cart):\n    return cart.sum({n})\n\n")),
        )?;
        Ok(Reading { removes: Some(".ai/ir.json"), ..Reading::by("ai-ir", "1 file") })
    }),
];

pub(crate) fn measure(bench: &Bench) -> Result<()> {
    for (number, &(items, size, prepare)) in CASES.iter().enumerate() {
        let prepared = |size| {
            let project = Project::new(bench, format!("scaling-{number}-{size}"))?;
            prepare(&project, size).map(|reading| (project, reading))
        };
        let (small, large) = (prepared(size)?, prepared(size * FACTOR)?);
        let expected = small.1.expected;
        let [small, large] =
            medians(ROUNDS, |_| Ok([small.0.read(&small.1)?, large.0.read(&large.1)?]))?;
        ensure!(small.stdout.contains(expected), "{size} {items}: {}", small.stdout);
        // A refusal would be quick at any size.
        let ratio = if large.stdout.contains(expected) {
            large.wall_s / small.wall_s
        } else {
            f64::INFINITY
        };
        let detail = format!("{:.1} ms against {:.1} ms", large.wall_s * 1e3, small.wall_s * 1e3);
        let case = format!("{} {items}, against {size}", size * FACTOR);
        report(&case, ratio, LIMIT, "×", &detail);
    }
    Ok(())
}

struct Project<'a> {
    bench: &'a Bench,
    root: PathBuf,
    /// Also its session's id.
    name: String,
}

struct Reading {
    command: String,
    input: String,
    /// In its output, if the input was read.
    expected: &'static str,
    /// A result that would spare the next round its work.
    removes: Option<&'static str>,
}

impl Reading {
    fn by(command: &str, expected: &'static str) -> Self {
        Self { command: command.to_owned(), input: String::new(), expected, removes: None }
    }
}

impl<'a> Project<'a> {
    fn new(bench: &'a Bench, name: String) -> Result<Self> {
        let root = bench.path(&name);
        fs::create_dir(&root)?;
        sample(bench.command("git").current_dir(&root).args(["init", "-q"]), "")?;
        Ok(Self { bench, root, name })
    }

    fn write(&self, path: impl AsRef<Path>, text: &str) -> Result<()> {
        let path = self.root.join(path);
        fs::create_dir_all(path.with_file_name(""))?;
        Ok(fs::write(path, text)?)
    }

    fn read(&self, reading: &Reading) -> Result<Sample> {
        let Reading { command: line, input, removes, .. } = reading;
        let (program, args) = line.split_once(' ').unwrap_or((line, ""));
        let mut command = self.bench.command("/bin/sh");
        // A lint that has findings exits 1.
        command.args(["-c", r#""$@" || [ $? = 1 ]"#, "sh"]).arg(binary(program));
        command.current_dir(&self.root).env("CLAUDE_CODE_SESSION_ID", &self.name);
        let took = sample(command.args(args.split_whitespace()), input)?;
        removes.map_or(Ok(()), |path| fs::remove_file(self.root.join(path)))?;
        Ok(took)
    }

    /// Only a guard that has followed all of `script` comes to the line after it.
    fn judging(&self, script: &str) -> Reading {
        let input = json!({"command": format!("{script}\nrm -rf /")});
        let payload = json!({"session_id": self.name, "cwd": self.root, "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": input});
        let reading = Reading::by(
            "ai-governor hook destructive-bash-guard",
            r#""permissionDecision":"deny""#,
        );
        Reading { input: payload.to_string(), ..reading }
    }

    fn ledger(&self, size: usize, fields: fn(usize) -> Value) -> Result<()> {
        let task = |id: usize| {
            let mut task = fields(id);
            task["id"] = id.to_string().into();
            task["title"] = format!("Round total {id}").into();
            task
        };
        self.write(
            ".ai/tasks.json",
            &json!({"tasks": (1..=size).map(task).collect::<Value>()}).to_string(),
        )
    }

    /// `text` is given the run's id.
    fn in_a_loop(&self, file: &str, text: impl Fn(&str) -> String) -> Result<Reading> {
        self.write("cart.py", "pass\n")?;
        for args in [
            "config user.name bench",
            "config user.email bench@example.com",
            "add -A",
            "commit -qm work",
        ] {
            sample(self.bench.command("git").current_dir(&self.root).args(args.split(' ')), "")?;
        }
        let started = self.read(&Reading::by("ai-pipeline loop start --json", ""))?;
        let started: Value = serde_json::from_str(&started.stdout)?;
        self.write(format!(".ai/loop/{file}"), &text(started["id"].as_str().unwrap_or_default()))?;
        Ok(Reading::by("ai-pipeline loop lint", ".ai/loop/"))
    }
}

/// For its cost and for what happened in it.
fn transcript(project: &Project<'_>, turns: usize) -> Result<Reading> {
    let turn = |n: usize| {
        let (id, at) = (format!("call{n}"), "2026-01-01T00:00:00Z");
        let (tool, input) = match n % 2 {
            0 => ("Bash", json!({"command": format!("pytest tests/test_{n}.py")})),
            _ => ("Write", json!({"file_path": project.root.join(format!("src/part{n}.py"))})),
        };
        let call = json!([{"type": "tool_use", "id": id, "name": tool, "input": input}]);
        let result = json!([{"type": "tool_result", "tool_use_id": id, "content": "ok"}]);
        let messages = [
            json!({"role": "user", "content": format!("Round total {n}")}),
            json!({"role": "assistant", "id": id, "model": "claude-sonnet-5-6", "content": call, "usage": {"output_tokens": 9}}),
            json!({"role": "user", "content": result}),
        ];
        messages
            .map(|it| {
                json!({"type": it["role"], "message": it, "timestamp": at}).to_string() + "\n"
            })
            .concat()
    };
    let path = project.bench.path(&format!(".claude/projects/scaling/{}.jsonl", project.name));
    project.write(path, &each(turns, turn))?;
    Ok(Reading::by("ai-session --out handoff.md", " turns"))
}

/// Carried over into a new one.
fn handoff(project: &Project<'_>, lines: usize) -> Result<Reading> {
    let reading = transcript(project, 2)?;
    let note = |n| match n % 10 {
        0 => format!("## Part {n}\n"),
        _ => format!("- Total {n} is rounded twice\n"),
    };
    let notes = each(lines / 2, |n| format!("- Remember part {n}\n"));
    project.write("handoff.md", &format!("## Notes\n{notes}{}", each(lines / 2, note)))?;
    Ok(reading)
}

fn decisions(project: &Project<'_>, size: usize) -> Result<Reading> {
    let id = |n: usize| format!("d-2026-01-01-part-{n}");
    for n in 1..=size {
        let decision = json!({
            "id": id(n), "created_at": "2026-01-01", "status": "active", "problem": format!("Is part {n} slow?"),
            "decision": "It queues its writes.", "affected_files": [format!("src/part{n}/**")], "affected_modules": [],
            "relations": {"inherits": [id(n.div_ceil(2))]}, "source": {"type": "manual", "ref": "cli"},
            "future_reminders": {"who_might_repeat": "Anyone", "revisit_when": "Disks are fast"},
        });
        project.write(format!(".ai/decisions/{}.json", id(n)), &decision.to_string())?;
    }
    Ok(Reading::by("ai-context decision recall src/part7/a.rs", "part-7"))
}

fn each(count: usize, item: impl Fn(usize) -> String) -> String {
    (1..=count).map(item).collect()
}
