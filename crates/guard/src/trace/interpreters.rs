//! Finds the code that a shell or another interpreter is given.

use std::rc::Rc;

use super::Tracer;
use super::inline_code::Dialect;
use crate::act::{Act, Invocation};
use crate::act::{SHELL_OPTIONS_WITH_VALUE, SHELLS};
use crate::mark;
use crate::options::{Options, is_among};

/// How an interpreter that is not a shell takes its code.
struct Interpreter {
    programs: &'static str,
    code_options: &'static str,
    /// The other options that take a value.
    other_options: &'static str,
    dialect: Dialect,
}

/// Ruby, Perl and PHP have no grammar here. Their plain calls read well enough as Python.
const INTERPRETERS: &[Interpreter] = &[
    Interpreter {
        programs: "python pypy",
        code_options: "-c",
        other_options: "-m -W -X",
        dialect: Dialect::Python,
    },
    Interpreter {
        programs: "node nodejs bun deno tsx ts-node",
        code_options: "-e -p -pe --eval --print",
        other_options: "-r --require --import --loader --input-type --env-file",
        dialect: Dialect::JavaScript,
    },
    Interpreter {
        programs: "ruby perl",
        code_options: "-e -E",
        other_options: "-r -I -M",
        dialect: Dialect::Python,
    },
    Interpreter {
        programs: "php",
        code_options: "-r",
        other_options: "-d -c -S",
        dialect: Dialect::Python,
    },
];

impl Tracer<'_> {
    pub(super) fn interpreter(&mut self, run: &Invocation) -> Option<String> {
        if is_among(&run.program, SHELLS) {
            return Some(self.child_shell(run));
        }
        let program = run.program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let interpreter = INTERPRETERS.iter().find(|it| is_among(program, it.programs))?;
        let with_value = format!("{} {}", interpreter.code_options, interpreter.other_options);
        let (options, operands) = Options::leading(&run.args, &with_value);
        // As a filter, such as `perl -pi -e`, it is a tool that works on files.
        if options.has("-m") || is_among(program, "perl ruby") && options.has("-i -n -p") {
            return None;
        }
        let (code, stdin) = match (options.value(interpreter.code_options), operands) {
            (Some(code), _) if options.has("-p -pe --print") => {
                (format!("console.log({code}\n)"), &*run.stdin)
            }
            (Some(code), _) => (code.to_owned(), &*run.stdin),
            (None, [eval, code, ..]) if eval == "eval" => (code.clone(), &*run.stdin),
            (None, [subcommand, .., path] | [subcommand, path]) if subcommand == "run" => {
                (self.script_file(path, run), "")
            }
            (None, [path, ..]) => (self.script_file(path, run), ""),
            (None, []) => (run.stdin.clone(), ""),
        };
        if code.trim_start().starts_with(mark::DOWNLOAD) {
            self.acts.push(Act::RunDownload(run.program.clone()));
            return Some(mark::unknown());
        }
        // Unlike a script on disk, this code is not the project's own.
        if code != mark::unknown() {
            self.hand_over_all(run);
        }
        Some(self.inline_code(interpreter.dialect, &code, stdin))
    }

    fn child_shell(&mut self, run: &Invocation) -> String {
        let (options, operands) = Options::leading(&run.args, SHELL_OPTIONS_WITH_VALUE);
        if options.has("-n --version --help") {
            return mark::unknown();
        }
        let (source, stdin, parameters) = match operands {
            [source, rest @ ..] if options.has("-c") => {
                (source.clone(), &*run.stdin, rest.get(1..).unwrap_or_default())
            }
            [path, rest @ ..] if !options.has("-s") => (self.script_file(path, run), "", rest),
            rest => (run.stdin.clone(), "", rest),
        };
        self.subshell(|tracer| {
            let scope = &mut tracer.scope;
            Rc::make_mut(&mut scope.variables).retain(|name, _| scope.exported.contains(name));
            scope.functions = Rc::default();
            scope.exits_on_error = options.has("-e");
            scope.set("@", parameters);
            if let [_, zero, ..] = operands {
                scope.set("0", [zero.clone()]);
            }
            tracer.eval(&source, stdin)
        })
    }

    /// A script that is on disk already is its author's business, and is not read.
    pub(super) fn script_file(&self, path: &str, run: &Invocation) -> String {
        if is_among(path, "- /dev/stdin") {
            return run.stdin.clone();
        }
        self.written.get(&run.target(path).lexical()).cloned().unwrap_or_else(mark::unknown)
    }
}
