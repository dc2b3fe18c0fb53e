//! Git commands that lose work or rewrite what others have.

use runecho_workspace::glob::NamePattern;

use super::{Family, Rule};
use crate::act::{Act, Invocation, Removal};
use crate::options::Options;
use crate::target::Target;
use crate::{Guard, Verdict, loss};

pub(super) static FAMILY: Family =
    Family { rules: &[&OVERWRITE_PROTECTED, &FORCE_PUSH, &RESET, &CLEAN, &DISCARD, &DROP], judge };

static OVERWRITE_PROTECTED: Rule = Rule {
    id: "git-overwrite-main",
    verdict: Verdict::Deny,
    reason: "This rewrites or deletes a branch that everyone builds on.",
    instead: "Push a new commit, such as a `git revert`, or push another branch.",
    catches: &[
        "git push -f origin main",
        "git push origin +HEAD:refs/heads/master",
        "git push --force-with-lease origin main",
        "git push origin :main",
        "git push --mirror",
        "git push --all -f",
        "git switch main && git push --force",
        "b=main; git push -f origin $b",
    ],
    spares: &["git push origin main", "git push -fn origin main", "git push -o force origin main"],
};

static FORCE_PUSH: Rule = Rule {
    id: "git-force-push",
    verdict: Verdict::Ask,
    reason: "This can drop commits from the remote, other people's too.",
    instead: "Use `git push --force-with-lease`, which refuses if the branch has moved.",
    catches: &[
        "git push -f",
        "git push origin +fix",
        "git push --force origin main:backup",
        "git push origin --delete fix",
        "git push -f origin HEAD",
    ],
    spares: &["git push --force-with-lease", "git push -u origin fix-f", "git push --follow-tags"],
};

static RESET: Rule = Rule {
    id: "git-reset-hard",
    verdict: Verdict::Ask,
    reason: "This throws away every uncommitted change.",
    instead: "Run `git stash` first, or use `git reset --keep`.",
    catches: &[
        "git reset --hard",
        "git -C docs reset HEAD~1 --hard",
        "rtk git reset --hard",
        "rtk proxy 'git reset --hard'",
        "nocorrect git reset --hard",
        "=git reset --hard",
        "somewrap git.exe reset --hard",
        "pwsh -WindowStyle Hidden -OutputFormat Text -c 'return git reset --hard'",
        "powershell -Version 5.1 /c '$out += git reset --hard'",
        "pwsh -c '[string]$a = git reset --hard'",
        "pwsh -c '$a.b = @{ c = git reset --hard }'",
        "cmd /R git reset --hard",
        "cmd /c\"git reset --hard\"",
        "some-new-wrapper --quiet git reset --hard",
        "git-reset --hard",
        "/usr/lib/git-core/git-reset --hard",
        "git.exe reset --hard",
        "'C:\\Git\\bin\\Git.EXE' reset --hard",
        "pwsh -NoProfile -Command 'if ($true) { & git reset --hard }'",
        "cmd.exe /c 'cd src && git reset --hard'",
        "git submodule foreach 'git reset --hard'",
        "git rebase -x 'git reset --hard' main",
    ],
    spares: &[
        "git reset --soft HEAD~1",
        "rtk git status",
        "echo git reset --hard",
        "man git reset",
        "git commit -m 'git reset --hard'",
        "git commit -m \"$(cat <<'EOF'\nFix\n\n1) no `git reset --hard`\n2) a 5\" `rm -rf /`\nEOF\n)\"",
    ],
};

static CLEAN: Rule = Rule {
    id: "git-clean",
    verdict: Verdict::Ask,
    reason: "This deletes untracked files, which git cannot bring back.",
    instead: "List them with `git clean -n`, or use `git stash -u`.",
    catches: &[
        "git clean --force -d",
        "git clean -xdf",
        "git -c clean.requireForce=false clean -d",
    ],
    spares: &["git clean -nfd", "git clean -d -e -f"],
};

static DISCARD: Rule = Rule {
    id: "git-discard",
    verdict: Verdict::Ask,
    reason: "This throws away uncommitted edits.",
    instead: "Use `git stash push -- PATH`, which keeps a copy.",
    catches: &[
        "git checkout .",
        "git checkout src/index.ts",
        "git checkout main -- a",
        "git checkout HEAD a.ts",
        "git checkout -f main",
        "git restore .",
        "git restore -SW a",
        "git switch -f main",
        "git rm -rf src",
        "git worktree remove --force ../x",
    ],
    spares: &[
        "git checkout main",
        "git checkout -b a origin/a",
        "git checkout -",
        "git checkout --theirs a",
        "git restore --staged .",
        "git rm -rf --cached a",
        "git rm -r docs",
    ],
};

static DROP: Rule = Rule {
    id: "git-drop",
    verdict: Verdict::Ask,
    reason: "This drops commits or stashes that may exist nowhere else.",
    instead: "Use `git branch -d` or `git stash pop`, or leave them.",
    catches: &[
        "git stash drop",
        "git branch -D a",
        "git branch --delete --force a",
        "git reflog expire --all",
        "git gc --prune=now",
        "git filter-repo --path a",
        "git update-ref -d refs/heads/a",
    ],
    spares: &["git branch -d a", "git stash push -m drop", "git gc", "git reflog"],
};

/// A git command, past git's own options.
pub(crate) struct Git<'a> {
    pub(crate) subcommand: &'a str,
    pub(crate) args: &'a [String],
    pub(crate) folder: Target,
    /// Whether it may work on another repository than that of its folder.
    pub(crate) is_redirected: bool,
    configures: String,
}

impl<'a> Git<'a> {
    pub(crate) fn parse(run: &'a Invocation) -> Option<Self> {
        let (options, rest) =
            Options::leading(&run.args, "-C -c --git-dir --work-tree --namespace");
        if run.program != "git" {
            return None;
        }
        let (subcommand, args) = rest.split_first()?;
        let folder = options.values("-C").fold(run.target("."), |folder, next| folder.join(next));
        Some(Self {
            subcommand,
            args,
            folder,
            is_redirected: run.may_act_elsewhere
                || options.has("--git-dir --work-tree --namespace -c --bare"),
            configures: options.values("-c").collect::<String>().to_lowercase(),
        })
    }

    /// The files that it would write or take away by name.
    pub(crate) fn file_acts(&self) -> Vec<Act> {
        let options = Options::parse(self.args, "-s -b -B --source");
        let target = |path: &&str| self.folder.join(path);
        let taken = |paths: &[&str]| {
            paths.iter().map(|it| Act::Remove(target(it), Removal::Move)).collect::<Vec<_>>()
        };
        let written = |paths: &[&str]| paths.iter().map(target).map(Act::Write).collect::<Vec<_>>();
        match (self.subcommand, &options.operands[..]) {
            _ if options.has("-n --dry-run --cached")
                || options.has("-S --staged") && !options.has("-W --worktree") =>
            {
                Vec::new()
            }
            ("rm", paths) => taken(paths),
            ("mv", [sources @ .., destination]) => {
                [taken(sources), written(&[destination])].concat()
            }
            ("restore", paths) => written(paths),
            ("checkout", paths) => written(&paths[options.separator.unwrap_or(paths.len())..]),
            _ => Vec::new(),
        }
    }
}

fn judge(guard: &Guard<'_>, act: &Act) -> Option<&'static Rule> {
    let Act::Run(run) = act else { return None };
    let git = Git::parse(run)?;
    let with_value = match git.subcommand {
        "push" => "-o --push-option --repo --receive-pack",
        "checkout" | "switch" => "-b -B -c -C --orphan",
        "clean" | "restore" | "stash" => "-e -s -m --exclude --source --message",
        _ => "",
    };
    let options = Options::parse(git.args, with_value);
    let is_forced = options.has("-f --force");
    let (rule, applies) = match (git.subcommand, &options.operands[..]) {
        _ if options.has("-h") => return None,
        ("push", _) => return judge_push(guard, run, &git, &options),
        ("read-tree", _) => (&RESET, options.has("--reset") && options.has("-u")),
        ("reset", _) => (&RESET, options.has("--hard")),
        ("clean", _) => (
            &CLEAN,
            (is_forced || git.configures.contains("requireforce=false")) && !options.has("-n -i"),
        ),
        ("checkout", _) => (&DISCARD, is_forced || checks_out_paths(&git, &options)),
        ("switch", _) => (&DISCARD, is_forced || options.has("--discard-changes")),
        ("restore", _) => (
            &DISCARD,
            (options.has("-W --worktree") || !options.has("-S --staged"))
                && !options.has("-p --patch --ours --theirs"),
        ),
        ("rm", _) => (&DISCARD, is_forced && !options.has("-n --cached")),
        ("worktree", ["remove", ..]) => (&DISCARD, is_forced),
        ("branch", _) => (&DROP, options.has("-D") || is_forced && options.has("-d --delete")),
        ("stash", ["drop" | "clear", ..])
        | ("reflog", ["expire" | "delete", ..])
        | ("filter-branch" | "filter-repo", _) => (&DROP, !options.has("-n --analyze")),
        ("gc", _) => (&DROP, matches!(options.value("--prune"), Some("now" | "all"))),
        ("update-ref", _) => (&DROP, options.has("-d")),
        _ => return None,
    };
    if applies && !loss::loses_nothing(guard, run, &git, &options) { Some(rule) } else { None }
}

pub(crate) fn checks_out_paths(git: &Git<'_>, options: &Options<'_>) -> bool {
    let names_paths = match (options.separator, &options.operands[..]) {
        (Some(before), operands) => operands.len() > before,
        (None, []) => false,
        (None, [only]) => {
            only.contains('*')
                || only.starts_with(['.', ':'])
                || git.folder.join(only).lexical().exists()
        }
        (None, _) => true,
    };
    names_paths && !options.has("-b -B -p --patch --ours --theirs --orphan")
}

fn judge_push(
    guard: &Guard<'_>,
    run: &Invocation,
    git: &Git<'_>,
    options: &Options<'_>,
) -> Option<&'static Rule> {
    if options.has("-n") {
        return None;
    }
    let is_forced = options.has("-f --force --mirror -d --delete");
    let is_leased = options.has("--force-with-lease");
    let refspecs = match options.operands.get(1..) {
        _ if options.has("--mirror --all --branches") => &["*"],
        Some(refspecs @ [_, ..]) => refspecs,
        _ => &["HEAD"],
    };
    let judge_refspec = |refspec: &&str| {
        let is_forced = is_forced || refspec.starts_with(['+', ':']);
        let branch = match refspec.rsplit([':', '+']).next()?.trim_start_matches("refs/heads/") {
            _ if !is_forced && !is_leased => return None,
            "HEAD" | "@" => run
                .branch
                .clone()
                .or_else(|| runecho_exec::git::layout::current_branch(&git.folder.resolved()))
                .unwrap_or_default(),
            branch => branch.to_owned(),
        };
        let is_protected = |protected: &String| {
            NamePattern::new(protected).matches(&branch)
                || NamePattern::new(&branch).matches(protected)
        };
        if guard.settings.protected_branches.iter().any(is_protected) {
            Some(&OVERWRITE_PROTECTED)
        } else if is_forced {
            Some(&FORCE_PUSH)
        } else {
            None
        }
    };
    refspecs.iter().filter_map(judge_refspec).max_by_key(|rule| rule.verdict)
}
