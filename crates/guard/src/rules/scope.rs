//! Writes outside the scope lock.

use std::path::Path;

use runecho_workspace::layout;
use runecho_workspace::spelling::comparable;

use super::Rule;
use crate::act::Act;
use crate::scope_lock::ScopeLock;
use crate::surroundings::{KnownHost, both_names};
use crate::{Finding, Guard, Verdict, mark};

pub(super) static RULES: &[&Rule] = &[&OUTSIDE, &UNRESOLVED, &MALFORMED];

/// The rule against a write outside the scope lock. Its examples run under a lock that allows `src` and
/// `*.md`, and denies `src/gen` and `\.lock$`.
static OUTSIDE: Rule = Rule {
    id: "scope-lock",
    verdict: Verdict::Deny,
    reason: "The scope lock does not permit writing here.",
    instead: "Stay inside the scope, or ask the user to widen `.ai/scope-lock.json`.",
    catches: &[
        "echo > src-old/a",
        "echo > src/../a",
        "tee src/gen/a",
        "tee SRC/Gen/a",
        "sed -i s/a/b/ src/A.LOCK",
        "cp src/a tests/",
        "mv package.json src/",
        "rm package.json",
        "mv src /tmp/a",
        "git rm -r docs",
        "git mv package.json a",
        "echo > src/out/a",
        "echo > ~/a",
        "cd docs && echo > a.txt",
    ],
    spares: &[
        "echo > SRC/a/b",
        "echo > docs/a.md",
        "echo > .ai/handoff.md",
        "ls > /tmp/a 2>/dev/null",
        "rm -rf dist",
        "cp package.json src",
        "echo > src/$NAME",
    ],
};

static UNRESOLVED: Rule = Rule {
    id: "scope-unresolved",
    verdict: Verdict::Ask,
    reason: "There is a scope lock, and where this writes is known only when it runs.",
    instead: "Write the path out.",
    catches: &["echo > \"$OUT\"", "git ls-files | xargs sed -i s/a/b/"],
    spares: &["cat \"$IN\""],
};

/// The rule against a write under a lock that cannot be read. Its examples run under a lock that is cut
/// short.
static MALFORMED: Rule = Rule {
    id: "scope-malformed",
    verdict: Verdict::Deny,
    reason: "The scope lock cannot be read, so no write is known to be permitted.",
    instead: "Tell the user to correct or remove the file.",
    catches: &["echo > src/a"],
    spares: &["ls > /dev/null", "echo > .ai/handoff.md"],
};

const WHILE_HELD: &str = "Stay inside the scope. A git command has taken `.ai/scope-lock.json` away, which \
    does not release the lock; the user can do that by writing `{}` there.";

pub(super) fn judge(guard: &Guard<'_>, act: &Act) -> Option<Finding> {
    let mut finding = judge_against_locks(guard, act)?;
    if matches!(guard.lock(), Ok(Some(lock)) if lock.is_held) {
        WHILE_HELD.clone_into(&mut finding.instead);
    }
    Some(finding)
}

fn judge_against_locks(guard: &Guard<'_>, act: &Act) -> Option<Finding> {
    let (mut paths, root) = (act.changed_paths()?, guard.around.root()?);
    // The name may reach the root by another spelling. The real path still has to agree.
    if let Some(inside) = guard.around.below_root(&paths[0]) {
        paths[0] = root.join(inside);
    }
    let is_exempt = || {
        paths.iter().all(|path| is_always_writable(guard, root, path))
            || matches!(act, Act::Remove(..)) && guard.is_disposable(&paths[1])
    };
    let of_session = guard.lock().as_ref().ok().and_then(|lock| lock.as_ref()?.of_session.as_ref());
    let state_dir = root.join(layout::AI_DIR);
    // A private or orchestrated session has a handoff of its own. The project's is for the user's next session.
    let own_handoff = guard.private_handoff.clone().or_else(|| {
        Some(state_dir.join(layout::HANDOFF_ARCHIVE).join(format!("{}.md", of_session?.0)))
    });
    if let Some(own) = own_handoff {
        if paths.iter().all(|path| *path == own) {
            return None;
        }
        let shared = comparable(&state_dir.join(layout::HANDOFF));
        if paths.iter().any(|path| comparable(path) == shared) {
            return Some(redirect_handoff(guard, act, &own));
        }
    }
    let lock = match guard.lock() {
        Ok(None) => return None,
        _ if is_exempt() => return None,
        Err(error) => return Some(MALFORMED.finding(&format!("{error:#}"))),
        Ok(Some(lock)) => lock,
    };
    let mut inside = paths.iter().filter_map(|path| guard.around.below_root(path));
    if inside.any(|path| lock.denies(path, act.takes_folder())) {
        return Some(OUTSIDE.finding(&act.shown()));
    }
    let real = paths[1].strip_prefix(root).ok();
    let rule = if mark::is_known(&paths[1].to_string_lossy()) { &OUTSIDE } else { &UNRESOLVED };
    let against = |lock: &ScopeLock| {
        (!lock.allows(real))
            .then(|| rule.finding(&format!("{} (allowed: {})", act.shown(), lock.summary)))
    };
    against(lock).or_else(|| {
        let instead = "Stay inside this session's scope, and say in your reply what it lacks.";
        Some(Finding { instead: instead.to_owned(), ..against(&of_session?.1)? })
    })
}

/// Returns the denial of a write to the project's handoff, by a session whose own handoff is `own`.
fn redirect_handoff(guard: &Guard<'_>, act: &Act, own: &Path) -> Finding {
    if guard.private_handoff.is_none() {
        let instead = format!("Write this session's handoff to {}.", own.display());
        return Finding { instead, ..OUTSIDE.finding(&act.shown()) };
    }
    Finding {
        reason: "This session's work is private, and other sessions read this file.".to_owned(),
        instead: format!("Append this session's handoff to {}.", own.display()),
        ..super::egress::EGRESS.finding(&act.shown())
    }
}

/// Returns whether `path` is among the places for notes and scratch work, which are no part of any task's scope.
fn is_always_writable(guard: &Guard<'_>, root: &Path, path: &Path) -> bool {
    let own_notes =
        [layout::HANDOFF, layout::TASK_CORE].map(|name| root.join(layout::AI_DIR).join(name));
    let is_host_note = guard.around.hosts.iter().any(|KnownHost { profile, config_dir }| {
        let mut folders = config_dir.iter().flat_map(|folder| both_names(folder));
        folders
            .any(|folder| profile.note_folders.iter().any(|it| path.starts_with(folder.join(it))))
    });
    let is_device =
        (path.starts_with("/dev") || path.starts_with("/proc")) && !path.starts_with(root);
    own_notes.iter().any(|note| note == path)
        || guard.run.is_some() && path.starts_with(root.join(layout::AI_DIR).join(layout::LOOP))
        || is_device
        || guard.around.is_temporary(path)
        || is_host_note
}
