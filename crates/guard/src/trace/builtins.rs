//! The commands that change the shell itself.

use super::Tracer;
use crate::act::{Act, Invocation};
use crate::mark;
use crate::options::Options;

impl Tracer<'_> {
    pub(super) fn builtin(&mut self, run: &Invocation) -> Option<String> {
        let operands = || Options::leading(&run.args, "").1;
        match &*run.program {
            "eval" => return Some(self.eval(&operands().join(" "), &run.stdin)),
            "source" | "." => {
                let script = self.script_file(run.args.first()?, run);
                return Some(self.eval(&script, ""));
            }
            "cd" => self.change_folder(operands().first().map(String::as_str)),
            "pushd" => {
                self.scope.folder_stack.push(self.scope.cwd.clone());
                self.change_folder(Some(operands().first().map_or("-", String::as_str)));
            }
            "popd" => self.scope.cwd = self.scope.folder_stack.pop().unwrap_or_else(mark::unknown),
            "export" | "local" | "declare" | "readonly" | "typeset" => {
                for arg in operands() {
                    let name = self.set_from(arg).unwrap_or(arg);
                    if run.program == "export" {
                        self.scope.export(name);
                    }
                }
            }
            "unset" => operands().iter().for_each(|name| self.scope.set(name, [String::new()])),
            "read" | "mapfile" | "readarray" => {
                // One line stands for all of them only if it is the only one.
                let line = Some(run.stdin.trim_end())
                    .filter(|line| !line.is_empty() && !line.contains('\n'));
                let names = run.options("-d -n -N -p -t -u").operands;
                let value = match line {
                    Some(line) if names.len() == 1 => line.to_owned(),
                    _ => mark::unknown(),
                };
                for name in names {
                    self.scope.set(name, [value.clone()]);
                }
            }
            "set" => {
                let (options, rest) = Options::leading(&run.args, "-o");
                self.scope.exits_on_error |=
                    options.has("-e") || options.values("-o").any(|it| it == "errexit");
                if options.separator.is_some() {
                    self.scope.set("@", rest);
                }
            }
            "shift" => {
                let count = run.args.first().map_or(Some(1), |count| count.parse().ok());
                let shifted = self.scope.take("@").zip(count);
                if let Some((all, count)) = shifted {
                    self.scope.set("@", all.get(count..).unwrap_or_default());
                }
            }
            "trap" => {
                self.scope
                    .traps
                    .extend(operands().first().filter(|action| *action != "-").cloned());
            }
            _ => return None,
        }
        Some(String::new())
    }

    /// A command whose name is not written out, or is a script that this command has made.
    pub(super) fn indirect(&mut self, path: &str, run: &Invocation) -> Option<String> {
        if path.starts_with(mark::DOWNLOAD) {
            self.acts.push(Act::RunDownload("the shell".to_owned()));
            return Some(mark::unknown());
        }
        if !mark::is_known(&run.program) {
            return Some(self.hidden_program(path, run) + &mark::unknown());
        }
        if !path.contains('/') {
            return None;
        }
        let script = self.written.get(&run.target(path).lexical())?.clone();
        let first_line = script.lines().next().unwrap_or_default();
        let named =
            first_line.strip_prefix("#!").unwrap_or("sh").split_whitespace().map(str::to_owned);
        let argv: Vec<_> = named.chain([path.to_owned()]).chain(run.args.iter().cloned()).collect();
        Some(self.program(&argv, &run.stdin))
    }

    /// Follows a program whose name is known in part, or not at all.
    fn hidden_program(&mut self, path: &str, run: &Invocation) -> String {
        let parts: Vec<_> = run.program.split(mark::ALL).filter(|part| !part.is_empty()).collect();
        if parts.is_empty() {
            // It may be a wrapper or nothing, as `$SUDO` is.
            return self.program(&run.args, &run.stdin);
        }
        // Each written part may be the name, as in `python$VERSION` and `$(which a || which b)`.
        let folder = &path[..path.len() - run.program.len()];
        let mut stdout = String::new();
        for part in parts {
            let argv = [&[format!("{folder}{part}")], &run.args[..]].concat();
            stdout += &self.subshell(|tracer| tracer.program(&argv, &run.stdin));
        }
        stdout
    }

    /// Applies `NAME=value`, and returns the name.
    pub(super) fn set_from<'t>(&mut self, assignment: &'t str) -> Option<&'t str> {
        let (name, value) = assignment.split_once('=')?;
        name.chars().all(|c| c.is_alphanumeric() || c == '_').then(|| {
            self.scope.set(name, [value.to_owned()]);
            name
        })
    }

    pub(super) fn change_folder(&mut self, folder: Option<&str>) {
        let variable = |name| {
            self.scope.variables.get(name).map_or_else(mark::unknown, |value| value.join(" "))
        };
        let folder = match folder {
            None => variable("HOME"),
            Some("-") => variable("OLDPWD"),
            Some(folder) => folder.to_owned(),
        };
        let next = self.target(&folder).lexical().to_string_lossy().into_owned();
        let previous = std::mem::replace(&mut self.scope.cwd, next);
        self.scope.set("OLDPWD", [previous]);
        self.scope.is_cwd_doubtful &= !folder.starts_with('/');
    }
}
