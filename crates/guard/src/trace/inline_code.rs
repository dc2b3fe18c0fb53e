//! Reads a Python or JavaScript one-liner for the calls that run commands or touch files.
//!
//! A string is data unless it reaches one of those calls.

use std::collections::HashMap;

use tree_sitter::{Node, Parser};

use super::Tracer;
use crate::act::{Act, Removal};
use crate::mark;
use crate::options::is_among;
use crate::shell::unescape;

const MAX_DEPTH: usize = 100;

const RUNS: &str = "system popen exec execSync execFile execFileSync spawn spawnSync getoutput getstatusoutput shell_exec";
/// The names that run a command only on `subprocess`. They are too common to count on any other object.
const SUBPROCESS_RUNS: &str = "run call check_call check_output Popen";
const REMOVES_TREE: &str = "rmtree rm_rf rm_r remove_tree rimraf rimrafSync emptyDirSync";
const REMOVES: &str = "unlink unlinkSync rm rmSync rmdir rmdirSync";
const WRITES: &str = "writeFile writeFileSync appendFile appendFileSync createWriteStream truncateSync file_put_contents";
const READS: &str = "readFile readFileSync file_get_contents";
/// Loops, and functions, whose calls are not counted.
const REPEATS: &str = "for_statement for_in_statement while_statement do_statement list_comprehension generator_expression \
    lambda arrow_function function_expression function_definition function_declaration";
/// The result is as good as the receiver, or with none the first argument.
const KEEPS: &str = "str String toString read readlines strip trim decode splitlines resolve absolute abspath realpath \
    normalize dumps stringify text";

#[derive(Debug, Clone, Copy)]
pub(super) enum Dialect {
    Python,
    JavaScript,
}

/// A list is a command's arguments; anything else is text.
#[derive(Clone)]
enum Value {
    Text(String),
    List(Vec<String>),
}

struct Reader<'t, 'a> {
    tracer: &'t mut Tracer<'a>,
    code: &'t str,
    stdin: &'t str,
    variables: HashMap<&'t str, Value>,
    stdout: String,
}

impl Tracer<'_> {
    /// Returns what the code prints.
    pub(super) fn inline_code(&mut self, dialect: Dialect, code: &str, stdin: &str) -> String {
        if !code.contains('(') {
            return mark::unknown();
        }
        let grammar = match dialect {
            Dialect::Python => tree_sitter_python::LANGUAGE,
            Dialect::JavaScript => tree_sitter_javascript::LANGUAGE,
        };
        let mut parser = Parser::new();
        parser.set_language(&grammar.into()).expect("the grammars match the runtime");
        let Some(tree) = parser.parse(code, None) else { return mark::unknown() };
        self.subshell(|tracer| {
            let mut reader =
                Reader { tracer, code, stdin, variables: HashMap::new(), stdout: mark::unknown() };
            reader.value(tree.root_node(), 0);
            reader.stdout
        })
    }
}

impl<'t> Reader<'t, '_> {
    /// Follows `node` and everything in it.
    fn value(&mut self, node: Node<'_>, depth: usize) -> Value {
        // Only long chains of operators or calls nest this deep. Their far end goes unread.
        if depth > MAX_DEPTH {
            return Value::unknown();
        }
        let source = self.source(node);
        let field = |name| node.child_by_field_name(name);
        let first_act = self.tracer.acts.len();
        let value = match node.kind() {
            "call" | "call_expression" | "new_expression" => self.call(node, depth),
            "identifier" => self.variables.get(source).cloned().unwrap_or_else(Value::unknown),
            "string_content" | "string_fragment" | "escape_sequence" => {
                Value::Text(unescape(source))
            }
            "string_start" | "string_end" | "comment" => Value::Text(String::new()),
            "list" | "tuple" | "array" => Value::List(self.texts(node, depth)),
            "string"
            | "template_string"
            | "concatenated_string"
            | "interpolation"
            | "template_substitution"
            | "parenthesized_expression"
            | "await_expression" => Value::Text(self.texts(node, depth).concat()),
            "binary_operator" | "binary_expression" => {
                match field("operator").map(|it| self.source(it)) {
                    Some("+") => Value::Text(self.texts(node, depth).concat()),
                    Some("/") => Value::Text(self.texts(node, depth).join("/")),
                    _ => self.opaque(node, depth),
                }
            }
            "assignment"
            | "assignment_expression"
            | "variable_declarator"
            | "for_statement"
            | "for_in_statement" => {
                let value = field("right")
                    .or(field("value"))
                    .map_or_else(Value::unknown, |it| self.value(it, depth + 1));
                let name = field("left").or(field("name")).map_or("", |it| self.source(it));
                match (field("body"), value) {
                    (None, value) => _ = self.variables.insert(name, value),
                    (Some(body), value) => self.each(name, value, body, depth),
                }
                Value::unknown()
            }
            "as_pattern" => {
                let value =
                    node.named_child(0).map_or_else(Value::unknown, |it| self.value(it, depth + 1));
                self.variables.insert(field("alias").map_or("", |it| self.source(it)), value);
                Value::unknown()
            }
            _ if is_among(source, "process.env.HOME os.environ['HOME'] os.environ[\"HOME\"]") => {
                self.home()
            }
            _ if is_among(source, "sys.stdin process.stdin") => Value::Text(self.stdin.to_owned()),
            _ => self.opaque(node, depth),
        };
        if self.tracer.acts.len() > first_act && is_among(node.kind(), REPEATS) {
            self.tracer.repeat_from(first_act);
        }
        if self.tracer.is_spent(value.text().len()) { Value::unknown() } else { value }
    }

    fn each(&mut self, name: &'t str, items: Value, body: Node<'_>, depth: usize) {
        let items = match items {
            Value::List(items) => items,
            Value::Text(text) => {
                vec![if text.contains([mark::SECRET, mark::FOUND, '*']) {
                    text
                } else {
                    mark::unknown()
                }]
            }
        };
        for item in items {
            self.variables.insert(name, Value::Text(item));
            self.value(body, depth + 1);
        }
    }

    fn call(&mut self, node: Node<'_>, depth: usize) -> Value {
        let callee =
            node.child_by_field_name("function").or(node.child_by_field_name("constructor"));
        let object = callee.and_then(|callee| callee.child_by_field_name("object"));
        let name =
            callee.map_or("", |callee| self.source(callee).rsplit('.').next().unwrap_or_default());
        let owner = object.map_or("", |object| self.source(object));
        let receiver =
            object.map_or_else(Value::unknown, |object| self.value(object, depth + 1)).text();
        let list = node.child_by_field_name("arguments");
        let options = list.map_or("", |list| self.source(list));
        let args = list.map_or(Vec::new(), |list| self.values(list, depth));
        let arg = |at: usize| args.get(at).map(Value::text).unwrap_or_default();
        // A path object's methods act on it; a module's functions act on their first argument.
        let is_method = receiver != mark::unknown() || args.is_empty();
        let subject = if is_method { receiver.clone() } else { arg(0) };

        let tracer = &mut *self.tracer;
        let target = tracer.target(&subject);
        Value::Text(match name {
            _ if is_among(name, "exec eval") && arg(0).contains(mark::DOWNLOAD) => {
                tracer.acts.push(Act::RunDownload(name.to_owned()));
                mark::unknown()
            }
            _ if is_among(name, RUNS)
                && (name != "exec" || owner.contains("child_process") || is_among(owner, "cp"))
                || is_among(name, SUBPROCESS_RUNS) && is_among(owner, "subprocess sp") =>
            {
                let stdout = match &args[..] {
                    [Value::List(argv), ..] => tracer.program(argv, ""),
                    [Value::Text(program), Value::List(rest), ..] => {
                        tracer.program(&[std::slice::from_ref(program), rest].concat(), "")
                    }
                    _ => tracer.shell(&arg(0), ""),
                };
                self.stdout += &stdout;
                stdout
            }
            _ if is_among(name, REMOVES_TREE)
                || is_among(name, REMOVES)
                || name == "remove" && owner == "os" =>
            {
                let is_tree = is_among(name, REMOVES_TREE) || options.contains("recursive");
                tracer.remove(&subject, if is_tree { Removal::Tree } else { Removal::File });
                mark::unknown()
            }
            "open" => {
                let mode = arg(usize::from(!is_method));
                let is_named = ["'w", "\"w", "'a", "\"a"]
                    .iter()
                    .any(|it| options.replace(' ', "").contains(&format!("mode={it}")));
                if mode.len() <= 3 && mode.contains(['w', 'a', 'x', '+']) || is_named {
                    tracer.acts.push(Act::Write(target));
                    return Value::unknown();
                }
                tracer.read(&target)
            }
            _ if is_among(name, WRITES) || is_among(name, "write_text write_bytes") => {
                let path = if is_among(name, WRITES) { arg(0) } else { receiver };
                tracer.acts.push(Act::Write(tracer.target(&path)));
                mark::unknown()
            }
            _ if is_among(name, READS) || is_among(name, "read_text read_bytes") => {
                tracer.read(&target)
            }
            "copy" | "copy2" | "copyfile" | "copyFileSync" | "move" | "rename" | "renameSync"
                if args.len() > 1 =>
            {
                tracer.acts.push(Act::Write(tracer.target(&arg(1))));
                mark::unknown()
            }
            "print" | "log" | "puts" | "write" if name != "write" || owner.ends_with("stdout") => {
                self.stdout.extend(args.iter().map(Value::text));
                mark::unknown()
            }
            "chdir" => {
                tracer.change_folder(Some(&arg(0)));
                mark::unknown()
            }
            "execute" | "executescript" | "query" if !self.code.contains(":memory:") => {
                tracer.program(&["sqlite3".to_owned(), arg(0)], "")
            }
            "glob" | "rglob" | "globSync" if is_method => {
                format!("{receiver}/{}/{}", mark::FOUND, arg(0))
            }
            "glob" | "iglob" | "globSync" => arg(0),
            "urlopen" | "fetch" => mark::DOWNLOAD.to_string(),
            "home" | "homedir" => return self.home(),
            "getenv" | "get" if arg(0) == "HOME" => return self.home(),
            "expanduser" | "expand_path" => match subject.strip_prefix('~') {
                Some(rest) => self.home().text() + rest,
                None => subject,
            },
            "getcwd" | "cwd" => tracer.scope.cwd.clone(),
            "tmpdir" | "gettempdir" => tracer.around.temp.to_string_lossy().into_owned(),
            "mkdtemp" | "mkdtempSync" | "TemporaryDirectory" => tracer.temporary_path(),
            "Path" | "join" | "resolve" if !is_method => {
                args.iter().map(Value::text).collect::<Vec<_>>().join("/")
            }
            _ if is_among(name, KEEPS) => subject,
            _ => mark::unknown(),
        })
    }

    fn opaque(&mut self, node: Node<'_>, depth: usize) -> Value {
        self.values(node, depth);
        Value::unknown()
    }

    fn values(&mut self, node: Node<'_>, depth: usize) -> Vec<Value> {
        node.named_children(&mut node.walk()).map(|child| self.value(child, depth + 1)).collect()
    }

    fn texts(&mut self, node: Node<'_>, depth: usize) -> Vec<String> {
        self.values(node, depth).iter().map(Value::text).collect()
    }

    fn home(&self) -> Value {
        self.tracer
            .around
            .home
            .as_ref()
            .map_or_else(Value::unknown, |home| Value::Text(home.to_string_lossy().into_owned()))
    }

    fn source(&self, node: Node<'_>) -> &'t str {
        self.code.get(node.byte_range()).unwrap_or_default()
    }
}

impl Value {
    fn unknown() -> Self {
        Self::Text(mark::unknown())
    }

    fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::List(items) => items.join(" "),
        }
    }
}
