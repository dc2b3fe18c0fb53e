//! What the settings make of the rules: other verdicts, and rules of the user's own.

use runecho_privacy::excerpt;
use runecho_workspace::Workspace;
use runecho_workspace::config::{Config, CustomRule, GuardSettings, Verdict};
use runecho_workspace::glob::{NamePattern, PathSet};
use serde::Serialize;

use crate::act::{Act, Invocation};
use crate::{Finding, Guard, rules};

#[derive(Debug, Serialize)]
pub struct RuleInForce {
    pub id: String,
    pub verdict: Verdict,
    pub reason: String,
    /// Some commands that a built-in rule catches.
    #[serde(skip)]
    pub examples: &'static [&'static str],
}

pub fn rules_in_force(settings: &GuardSettings) -> Vec<RuleInForce> {
    let built_in = rules::all().map(|rule| (rule.id, rule.verdict, rule.reason, rule.catches));
    let custom = settings
        .custom
        .iter()
        .map(|(id, rule)| (id.as_str(), rule.verdict(), reason(rule), &[][..]));
    let in_force = |(id, default, reason, examples): (&str, _, &str, _)| RuleInForce {
        id: id.to_owned(),
        verdict: verdict(settings, id, default),
        reason: reason.to_owned(),
        examples,
    };
    built_in.chain(custom).map(in_force).collect()
}

/// Returns every problem in the settings, with those of the guards, which only they can judge.
pub fn all_settings_problems(workspace: &Workspace) -> Vec<String> {
    let Config { settings, problems, .. } = workspace.config();
    [problems.clone(), settings.unusable_values(), settings_problems(&settings.guard)].concat()
}

/// Returns why the one value in which `changed` differs from the defaults would have no effect beside `present`.
pub fn objection_to_setting(present: &GuardSettings, changed: &GuardSettings) -> Option<String> {
    let mut rules = GuardSettings { custom: present.custom.clone(), ..GuardSettings::default() };
    let known = settings_problems(&rules);
    for (id, rule) in &changed.custom {
        // A rule of the user's own is written one field at a time.
        let mut rule = rule.clone();
        rule.command.get_or_insert_with(|| id.clone());
        rules.custom.insert(id.clone(), rule);
    }
    let together = GuardSettings { custom: rules.custom, ..changed.clone() };
    settings_problems(&together).into_iter().find(|problem| !known.contains(problem))
}

/// The guard settings that have no effect, each with the fix.
pub(crate) fn settings_problems(settings: &GuardSettings) -> Vec<String> {
    let disposable = PathSet::new(&settings.disposable).err();
    let mut problems = Vec::from_iter(
        disposable.map(|error| format!("`guard.disposable` has no effect: {error:#}")),
    );
    let ids: Vec<_> = rules_in_force(settings).into_iter().map(|rule| rule.id).collect();
    for (id, &wanted) in &settings.rules {
        let why = match rules::all().find(|rule| rule.id == id) {
            Some(rule) if verdict(settings, id, rule.verdict) != wanted => {
                "this rule cannot be relaxed".to_owned()
            }
            None if !ids.contains(id) => {
                let nearest = ids.iter().min_by_key(|known| strsim::damerau_levenshtein(id, known));
                format!(
                    "there is no such rule; the nearest is `{}`",
                    nearest.map_or("", String::as_str)
                )
            }
            _ => continue,
        };
        problems.push(format!("`guard.rules.{id}` has no effect: {why}"));
    }
    for (id, rule) in &settings.custom {
        let why = match (&rule.command, rule.path.as_ref().map(|path| PathSet::new([path]))) {
            _ if rules::all().any(|rule| rule.id == id) => {
                "a built-in rule has that id; choose another".to_owned()
            }
            (_, Some(Err(error))) => format!("{error:#}"),
            (command, None) if command.as_ref().is_none_or(|it| it.trim().is_empty()) => {
                "give it a `command` or a `path`".to_owned()
            }
            _ if rule.verdict() == Verdict::Pass => {
                "a rule of your own cannot let anything pass; relax a built-in one by its id"
                    .to_owned()
            }
            _ => continue,
        };
        problems.push(format!("`guard.custom.{id}` has no effect: {why}"));
    }
    problems
}

pub(crate) fn verdict(settings: &GuardSettings, id: &str, default: Verdict) -> Verdict {
    let wanted = settings.rules.get(id).copied().unwrap_or(default);
    if rules::FIXED.iter().any(|rule| rule.id == id) { wanted.max(default) } else { wanted }
}

pub(crate) fn judge_custom(guard: &Guard<'_>, act: &Act) -> Vec<Finding> {
    let applies = |(id, rule): &(&String, &CustomRule)| {
        let matches = match (act, &rule.command, &rule.path) {
            (Act::Run(run), Some(command), _) => is_command(run, command),
            (_, _, Some(pattern)) => is_path(guard, act, pattern),
            _ => false,
        };
        matches && rules::all().all(|built_in| built_in.id != *id)
    };
    let finding = |(id, rule): (&String, &CustomRule)| Finding {
        is_approvable: true,
        others: Vec::new(),
        verdict: rule.verdict(),
        rule: excerpt(id, 60),
        subject: excerpt(&act.shown(), 300),
        // A project's rule is a repository's text.
        reason: format!("\"{}\"", excerpt(reason(rule), 300)),
        instead: rule
            .instead
            .as_ref()
            .map_or("Ask the user.".to_owned(), |it| format!("\"{}\"", excerpt(it, 300))),
    };
    guard.settings.custom.iter().filter(applies).map(finding).collect()
}

/// The program is the first word, and each other word is among the arguments.
fn is_command(run: &Invocation, command: &str) -> bool {
    let mut words = command.split_whitespace();
    let program = words.next().and_then(|path| path.rsplit('/').next());
    program.is_some_and(|program| NamePattern::new(program).matches(&run.program))
        && words.map(NamePattern::new).all(|word| run.args.iter().any(|arg| word.matches(arg)))
        && !run.is_rehearsal()
}

fn is_path(guard: &Guard<'_>, act: &Act, pattern: &str) -> bool {
    let Some(paths) = act.changed_paths() else { return false };
    let mut inside = paths.iter().filter_map(|path| guard.around.below_root(path));
    PathSet::new([pattern]).is_ok_and(|set| {
        inside
            .any(|path| set.contains(path) || act.takes_folder() && set.names_anything_below(path))
    })
}

fn reason(rule: &CustomRule) -> &str {
    rule.reason.as_deref().unwrap_or("A rule in the settings names it.")
}
