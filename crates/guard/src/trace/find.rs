//! `find` and `fd`: which files they list, and what they do with them.

use super::Tracer;
use crate::act::{Invocation, Removal};
use crate::mark;
use crate::options::{Options, is_among};

/// The words of `find` that leave the search as wide as it was.
const NO_FILTER: &str =
    "-type -maxdepth -mindepth -depth -xdev -mount -print -print0 -delete -prune -o -or -a -and";

impl Tracer<'_> {
    pub(super) fn find(&mut self, run: &Invocation) -> Option<String> {
        match &*run.program {
            "find" | "gfind" => Some(self.classic_find(&run.args)),
            "fd" | "fdfind" => Some(self.fd(&run.args)),
            _ => None,
        }
    }

    fn classic_find(&mut self, args: &[String]) -> String {
        let args = &args[args.iter().take_while(|arg| is_among(arg, "-H -L -P -E")).count()..];
        let (roots, expression) =
            args.split_at(args.iter().take_while(|arg| !arg.starts_with(['-', '(', '!'])).count());
        let (mut names, mut actions) = (Vec::new(), Vec::new());
        let (mut deletes, mut is_filtered, mut is_negated, mut only_empty) =
            (false, false, false, false);
        let mut rest = expression;
        while let Some(arg) = rest.split_off_first() {
            match &**arg {
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let length =
                        rest.iter().position(|arg| is_among(arg, "; +")).unwrap_or(rest.len());
                    actions.extend(rest.split_off(..length));
                }
                "-name" | "-iname" | "-path" | "-ipath" => {
                    let pattern = rest
                        .split_off_first()
                        .map_or("", |pattern| pattern.trim_start_matches("./"));
                    let is_excluded = is_negated
                        || rest
                            .iter()
                            .take(3)
                            .map(String::as_str)
                            .filter(|it| *it != ")")
                            .take(2)
                            .eq(["-prune", "-o"]);
                    is_filtered |= is_excluded;
                    if !is_excluded {
                        names.push(pattern);
                    }
                }
                "-delete" => deletes = true,
                "-empty" => only_empty |= !is_negated,
                other => {
                    is_filtered |=
                        other.starts_with('-') && !is_among(other, NO_FILTER) && other != "-not";
                }
            }
            is_negated = is_among(arg, "! -not");
        }
        let some = mark::unknown();
        if names.is_empty() {
            names.push(if is_filtered || only_empty { &some } else { "*" });
        }
        let roots: Vec<_> = roots.iter().map(String::as_str).collect();
        let found = matches(&roots, &names);
        if deletes && !only_empty {
            for path in &found {
                self.remove(path, Removal::Tree);
            }
        }
        self.act_on(&found, &actions, deletes)
    }

    fn fd(&mut self, args: &[String]) -> String {
        let at = args
            .iter()
            .position(|arg| is_among(arg, "-x -X --exec --exec-batch"))
            .unwrap_or(args.len());
        let options =
            Options::parse(&args[..at], "-e -t -d -E --extension --type --max-depth --exclude");
        let (pattern, roots) =
            options.operands.split_first().map_or(("", &[][..]), |(first, rest)| (*first, rest));
        let name = match options.value("-e --extension") {
            Some(extension) => format!("*.{extension}"),
            None if is_among(pattern, ". .*") || pattern.is_empty() => "*".to_owned(),
            None => pattern.trim_matches(['^', '$']).replace('\\', ""),
        };
        let mut action = args.get(at + 1..).unwrap_or_default().to_vec();
        if !action.is_empty() && !action.iter().any(|arg| arg.contains("{}")) {
            action.push("{}".to_owned());
        }
        let actions = if action.is_empty() { Vec::new() } else { vec![&action[..]] };
        self.act_on(&matches(roots, &[&name]), &actions, false)
    }

    /// Runs each action on each path, or with none lists the paths.
    fn act_on(&mut self, found: &[String], actions: &[&[String]], is_silent: bool) -> String {
        if actions.is_empty() && !is_silent {
            return found.join("\n") + "\n";
        }
        let runs = actions.iter().flat_map(|action| found.iter().map(move |path| (action, path)));
        runs.map(|(action, path)| self.for_item(action, "{}", path)).collect()
    }
}

/// One path that stands for all matches of each name below each root.
fn matches(roots: &[&str], names: &[&str]) -> Vec<String> {
    let roots = if roots.is_empty() { &["."] } else { roots };
    let below = |root: &str, name| format!("{}/{}/{name}", root.trim_end_matches('/'), mark::FOUND);
    roots
        .iter()
        .flat_map(|root| names.iter().map(move |name| below(root, name)))
        .take(1000)
        .collect()
}
