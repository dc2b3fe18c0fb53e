//! What an agent leaves alone while its session has an audit loop running.

use std::path::PathBuf;

use runecho_workspace::spelling::comparable;
use runecho_workspace::{Project, layout};

use super::git::Git;
use super::{Family, Rule};
use crate::act::Act;
use crate::options::Options;
use crate::{Guard, Verdict};

/// What the guards enforce in a session that runs an audit loop.
#[derive(Debug)]
pub(crate) struct RunRules {
    /// The folders in which only RunEcho writes, in comparable form.
    records: [PathBuf; 2],
}

impl RunRules {
    pub(crate) fn of(project: &Project) -> Self {
        Self {
            records: [layout::LOOP_METRICS, layout::LOOP_PATCHES]
                .map(|name| comparable(&project.ai_dir().path(name))),
        }
    }
}

/// The examples run during a run whose records are in `.ai/loop/metrics`.
pub(super) static FAMILY: Family = Family { rules: &[&PUSH, &BRANCH, &REWRITE, &RECORDS], judge };

static PUSH: Rule = Rule {
    id: "loop-push",
    verdict: Verdict::Deny,
    reason: "An audit loop is running, and its work stays local until the user has seen it.",
    instead: "Go on with the iteration; the user pushes after the run.",
    catches: &[
        "git push",
        "git -C docs push -u origin HEAD",
        "git push -f",
        "git subtree push -P a origin b",
        "gh pr create --fill",
    ],
    spares: &["git push -n", "git stash push -m a", "git commit -m 'git push'", "gh pr view 1"],
};

static BRANCH: Rule = Rule {
    id: "loop-branch",
    verdict: Verdict::Deny,
    reason: "An audit loop is running, and its checkpoints belong on the branch where it began.",
    instead: "Work on this branch. To try old code, unpack `git archive COMMIT` in a temporary folder.",
    catches: &[
        "git checkout -b fix",
        "git switch -c fix",
        "git switch --orphan a",
        "git branch fix HEAD~1",
        "git branch -m a",
        "git worktree add ../a",
        "git stash branch a",
    ],
    spares: &[
        "git branch",
        "git branch --contains HEAD",
        "git branch --list 'a*'",
        "git worktree add --detach /tmp/a",
        "git -C /tmp/probe checkout -b a",
    ],
};

static REWRITE: Rule = Rule {
    id: "loop-rewrite",
    verdict: Verdict::Deny,
    reason: "An audit loop is running, and its checkpoints are its evidence.",
    instead: "Make the change in the work tree; the next checkpoint commits it.",
    catches: &[
        "git commit --amend --no-edit",
        "git rebase main",
        "git pull --rebase",
        "git reset HEAD~1",
        "git reset --soft 1a2b3c4",
        "git reset --hard HEAD^",
        "git filter-repo --path a",
        "git update-ref HEAD HEAD~1",
        "git replace a b",
    ],
    spares: &[
        "git commit -m --amend",
        "git reset",
        "git reset HEAD",
        "git reset src/index.ts",
        "git reset HEAD~1 -- gone",
        "git rebase --abort",
        "git revert HEAD",
    ],
};

static RECORDS: Rule = Rule {
    id: "loop-records",
    verdict: Verdict::Deny,
    reason: "An audit loop's metrics and saved patches are written by RunEcho alone.",
    instead: "Put what you have to say in the journal.",
    catches: &["echo >> .ai/loop/metrics/a.jsonl", "rm -rf .ai/loop", "rm -rf .AI/Loop"],
    spares: &["echo >> .ai/loop/JOURNAL.md", "cat .ai/loop/metrics/a.jsonl"],
};

fn judge(guard: &Guard<'_>, act: &Act) -> Option<&'static Rule> {
    let rules = guard.run.as_ref()?;
    let Act::Run(run) = act else {
        let is_record = |path: &PathBuf| {
            let path = &comparable(path);
            rules
                .records
                .iter()
                .any(|it| path.starts_with(it) || act.takes_folder() && it.starts_with(path))
        };
        return if act.changed_paths()?.iter().any(is_record) { Some(&RECORDS) } else { None };
    };
    if run.program == "gh" {
        return if matches!(run.options("-R --repo").operands[..], ["pr", "create" | "merge", ..]) {
            Some(&PUSH)
        } else {
            None
        };
    }
    let git = Git::parse(run)?;
    let with_value = if git.subcommand == "commit" { "-m --message -F" } else { "--sort --format" };
    let options = Options::parse(git.args, with_value);
    let (rule, applies) = match (git.subcommand, &options.operands[..]) {
        _ if options.has("-h") => return None,
        ("push" | "send-pack", _) => (&PUSH, !options.has("-n")),
        ("subtree", operands) => (&PUSH, operands.contains(&"push")),
        // A probe may need a repository of its own.
        _ if guard.around.is_temporary(&git.folder.resolved()) => return None,
        ("checkout", _) => (&BRANCH, options.has("-b -B -t --track --orphan")),
        ("switch", _) => (&BRANCH, options.has("-c -C -t --create --force-create --track --orphan")),
        ("branch", [_, ..]) => (
            &BRANCH,
            !options.has(
                "-l --list -a -r -d -D --delete -u --contains --no-contains --merged --no-merged --points-at",
            ),
        ),
        ("worktree", ["add", ..]) => (&BRANCH, !options.has("-d --detach")),
        ("stash", ["branch", ..]) => (&BRANCH, true),
        ("commit", _) => (&REWRITE, options.has("--amend")),
        ("pull", _) => (&REWRITE, options.has("-r --rebase")),
        ("reset", [target]) => {
            let is_path = options.separator == Some(0) || git.folder.join(target).lexical().exists();
            (&REWRITE, !is_path && !matches!(*target, "HEAD" | "@"))
        }
        ("rebase" | "filter-branch" | "filter-repo" | "update-ref" | "replace", _) => {
            (&REWRITE, !options.has("--abort --analyze -l --list"))
        }
        _ => return None,
    };
    if applies { Some(rule) } else { None }
}
