//! The built-in rules, one module to a family. A rule is data, and its examples are its tests.

pub(crate) mod audit_run;
mod autostart;
mod cloud;
mod containers;
mod disks;
mod downloads;
pub(crate) mod egress;
mod files;
pub(crate) mod git;
pub(crate) mod oversight;
mod scope;
pub(crate) mod secrets;
mod sql;

use crate::act::Act;
use crate::{Finding, Guard, Verdict};

#[derive(Debug)]
pub(crate) struct Rule {
    pub(crate) id: &'static str,
    pub(crate) verdict: Verdict,
    pub(crate) reason: &'static str,
    pub(crate) instead: &'static str,
    /// Commands that get this rule's verdict from this rule.
    pub(crate) catches: &'static [&'static str],
    /// Near misses, on which no rule finds anything.
    #[cfg_attr(not(test), expect(dead_code))]
    pub(crate) spares: &'static [&'static str],
}

struct Family {
    rules: &'static [&'static Rule],
    judge: fn(&Guard<'_>, &Act) -> Option<&'static Rule>,
}

static FAMILIES: [&Family; 11] = [
    &files::FAMILY,
    &oversight::FAMILY,
    &disks::FAMILY,
    &secrets::FAMILY,
    &git::FAMILY,
    &sql::FAMILY,
    &containers::FAMILY,
    &cloud::FAMILY,
    &downloads::FAMILY,
    &autostart::FAMILY,
    &audit_run::FAMILY,
];

/// The rules that no setting relaxes. Without them, the agent could relax all the others.
pub(crate) static FIXED: [&Rule; 6] = [
    &egress::EGRESS,
    &egress::COMMIT,
    &oversight::HOST_CONFIG,
    &oversight::GUARD_CONFIG,
    &oversight::APPROVAL,
    &NOT_UNDERSTOOD,
];

pub(crate) static NOT_UNDERSTOOD: Rule = Rule {
    id: "not-understood",
    verdict: Verdict::Ask,
    reason: "The guard could not judge this call.",
    instead: "Correct the call, or split it into smaller and simpler ones.",
    catches: &[
        "echo 'unclosed",
        "if true; then",
        "ls | | wc",
        "ls *.(py|ts)(e:'touch a':)",
        "pwsh -EncodedCommand ZQBjAGgAbwA=",
        "pwsh -c '[IO.Directory]::Delete(\"src\", $true)'",
        "pwsh -c 'Get-ChildItem | ForEach-Object { $_.Delete() }'",
        "pwsh -c 'Remove-AzResourceGroup shop'",
        "pwsh -c '& $tool src'",
        "pwsh -Unheard Of -c ls",
        "pwsh -c '$a = @{Path=\"src\"; Recurse=$true}; Remove-Item @a'",
        "pwsh -c 'gci src -r | % Delete'",
        "pwsh -c '[IO.File]::Replace(\"a\", \"b\", $null)'",
        "pwsh -c 'echo (1'",
        "cmd /c 'for /d %d in (*) do rd /s /q %d'",
        "a=ab; for i in {1..2}{a,b,c,d}{a,b,c,d}; do a=$a$a$a; done",
    ],
    spares: &[
        r"grep -F '${a[ it'\''s ${b[ ${c[' notes.txt",
        "",
        "# only a comment",
        "ls *.(py|ts)",
        "ls src/**/*.(ts|tsx)(.om[1,3]) (a|b).txt '(c|d)'",
        "for f in *.py(N); do echo $f; done",
        "for f (*.py) echo $f",
        "ls (#i)readme*",
        "for k v in a b; do echo $k $v; done",
        "() { echo a }",
        "foreach x (a b); echo $x; end",
        "diff =(ls) =(ls src)",
        "{ echo a } always { echo b }",
        "sleep 1 &|",
        "x=$(case a in a) echo b;; esac)",
        "select a in b; do ls; done",
        "((n > 1)) && echo $((1 << 2))",
    ],
};

pub(crate) fn all() -> impl Iterator<Item = &'static Rule> {
    FAMILIES
        .iter()
        .flat_map(|family| family.rules)
        .chain(scope::RULES)
        .chain(egress::RULES)
        .copied()
        .chain([&NOT_UNDERSTOOD])
}

pub(crate) fn judge(guard: &Guard<'_>, act: &Act) -> Vec<Finding> {
    if matches!(act, Act::Run(run) if run.is_rehearsal()) {
        return Vec::new();
    }
    let broken = FAMILIES.iter().filter_map(|family| (family.judge)(guard, act));
    broken
        .map(|rule| rule.finding(&act.shown()))
        .chain(scope::judge(guard, act))
        .chain(egress::judge(guard, act))
        .collect()
}
