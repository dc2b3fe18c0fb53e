//! What a source text holds, in any language, as far as its lines show it without a parser.

use std::path::Path;

use runecho_workspace::text::is_among;
use runecho_workspace::{layout, regenerated};

use crate::claims::spelling::{identifiers, is_name_char};

const SOURCE_EXTENSIONS: &str = "rs go py js jsx mjs cjs ts tsx mts cts vue svelte astro rb php java kt kts scala \
    swift c h cc cpp hpp cxx m mm cs fs ex exs erl hs ml clj lua dart zig nim jl r pl sol sh bats";
/// The languages in which a comment starts with `#`.
const HASH_COMMENT_EXTENSIONS: &str = "py rb ex exs nim jl r pl sh bats";
const DEFINING_WORDS: &str =
    "fn func def function fun class struct enum trait interface type const";
const TEST_ATTRIBUTES: [&str; 7] =
    ["#[test]", "#[tokio::test", "#[rstest", "@Test", "[Fact", "[Test", "[Theory"];
const SKIP_ATTRIBUTES: [&str; 11] = [
    "@skip",
    "@mark.skip",
    "@mark.xfail",
    "#[ignore",
    "@pytest.mark.skip",
    "@pytest.mark.xfail",
    "@unittest.skip",
    "@unittest.expectedFailure",
    "@Disabled",
    "@Ignore",
    "[Ignore",
];
/// The statements that skip a test, if they come first in it.
const SKIP_STATEMENTS: [&str; 7] = [
    "t.Skip",
    "pytest.skip(",
    "pytest.xfail(",
    "self.skipTest(",
    "this.skip(",
    "$this->markTestSkipped(",
    "skip ",
];

/// A test, or a group of tests.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Test<'a> {
    pub(super) name: &'a str,
    pub(super) is_skipped: bool,
}

/// Returns whether `path`, which is relative to the root, is code that someone has written.
pub(super) fn is_code(path: &Path) -> bool {
    let is_tools = |name: &str| regenerated::is_name(name) || name.starts_with('.');
    let top = path.iter().next().unwrap_or_default().to_string_lossy();
    has_source_extension(path)
        && layout::is_work(path)
        && !regenerated::is_output_name(&top)
        && !path.iter().any(|name| is_tools(&name.to_string_lossy()))
}

pub(super) fn has_source_extension(path: &Path) -> bool {
    is_among(&extension(path), SOURCE_EXTENSIONS)
}

/// Returns whether a runner would look for tests in the file at `path`.
pub(super) fn may_hold_tests(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let whole = path.to_string_lossy();
    match &*extension(path) {
        "py" => {
            name.starts_with("test") || name.ends_with("_test.py") || name.ends_with("_tests.py")
        }
        "go" => name.ends_with("_test.go"),
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" => {
            ["test", "spec", ".cy.", "e2e"].iter().any(|it| whole.contains(it))
        }
        _ => true,
    }
}

/// Returns the names that `text` calls.
pub(super) fn calls(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split_inclusive('(').filter_map(|part| part.strip_suffix('('));
    parts.filter_map(|part| part.rsplit(|c| !is_name_char(c)).next()).filter(|it| !it.is_empty())
}

/// Returns `text` without its comments and its layout.
pub(super) fn essence(path: &Path, text: &str) -> String {
    let has_hash_comments = is_among(&extension(path), HASH_COMMENT_EXTENSIONS);
    let mut essence = String::new();
    for line in text.lines() {
        let trimmed = line.trim_start();
        if trimmed.starts_with("/*") || trimmed.starts_with("* ") || is_among(trimmed, "* */") {
            continue;
        }
        let marker = if has_hash_comments { "#" } else { "//" };
        let end = comment_start(line, marker).unwrap_or(line.len());
        // Indentation has a meaning in most of these languages.
        if has_hash_comments && !line[..end].trim().is_empty() {
            essence.push_str(&line[..line.len() - trimmed.len()]);
        }
        essence.extend(line[..end].split_whitespace());
    }
    // Formatters add and drop these.
    essence
        .replace(",)", ")")
        .replace(",]", "]")
        .replace(",}", "}")
        .replace(';', "")
        .replace('\'', "\"")
}

/// Returns the position of the first `marker` in `line` that is outside quotes.
fn comment_start(line: &str, marker: &str) -> Option<usize> {
    let (mut quotes, mut counted_to) = (0, 0);
    for (at, _) in line.match_indices(marker) {
        quotes += line[counted_to..at].matches(['"', '\'', '`']).count();
        counted_to = at;
        if quotes % 2 == 0 {
            return Some(at);
        }
    }
    None
}

/// Returns the names that `text` defines.
pub(super) fn definitions(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(defined_name)
}

/// Returns the tests in `text`.
pub(super) fn tests(text: &str) -> Vec<Test<'_>> {
    let mut tests: Vec<Test<'_>> = Vec::new();
    let (mut is_marked, mut is_marked_skipped, mut is_at_start) = (false, false, false);
    let mut is_file_skipped = false;
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let starts = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
        is_file_skipped |=
            line.starts_with("pytestmark") && line.contains("mark.skip") && !is_conditional(line);
        is_marked |= starts(&TEST_ATTRIBUTES);
        is_marked_skipped |=
            starts(&SKIP_ATTRIBUTES) && !is_conditional(line) || line.contains("(Skip = ");
        if let Some(test) = described_test(line).or_else(|| named_test(line, is_marked)) {
            let is_skipped = test.is_skipped || is_marked_skipped || is_file_skipped;
            tests.push(Test { is_skipped, ..test });
            (is_marked, is_marked_skipped, is_at_start) = (false, false, true);
        } else if is_at_start && starts(&SKIP_STATEMENTS) && !is_conditional(line) {
            if let Some(test) = tests.last_mut() {
                test.is_skipped = true;
            }
        } else {
            is_at_start &= starts(&["t.Parallel", "//", "# ", "\"\"\""]);
        }
    }
    tests
}

fn is_conditional(line: &str) -> bool {
    let code = line.split(['"', '\'']).next().unwrap_or_default();
    !code.contains("(True")
        && ["skipif", "skipIf", "skipUnless", "DisabledOn", "DisabledIf"]
            .iter()
            .any(|it| code.contains(it))
}

/// Reads a line such as `it.skip("adds tax", () => {`.
fn described_test(line: &str) -> Option<Test<'_>> {
    let (call, rest) = line.split_once(['(', ' '])?;
    let (function, modifier) = call.split_once('.').unwrap_or((call, ""));
    let quote = rest.chars().next().filter(|c| matches!(c, '"' | '\'' | '`'))?;
    let name = rest.split(quote).nth(1)?;
    let is_skipped = is_among(function, "xit xtest xdescribe")
        || is_among(modifier, "skip todo fixme failing fails")
        || rest.contains("skip: true");
    let is_test = is_among(function, "it test describe xit xtest xdescribe");
    if is_test { Some(Test { name, is_skipped }) } else { None }
}

/// Reads a line such as `def test_tax():`, or any function's first line if it `is_marked` as a test.
fn named_test(line: &str, is_marked: bool) -> Option<Test<'_>> {
    let name = if is_marked && !line.starts_with(['#', '@', '[', '/']) {
        line.split_once('(')?.0.rsplit(' ').next()?
    } else {
        let is_test_name =
            |name: &&str| match line.split(' ').find(|it| is_among(it, DEFINING_WORDS)) {
                Some("def") => name.starts_with("test"),
                Some("class") => {
                    name.contains("Test") && line.ends_with(':') || line.contains("TestCase")
                }
                Some("func") => {
                    name.starts_with("Test") && line.contains("testing.T")
                        || name.starts_with("test") && line.contains("()")
                }
                Some("function") => name.starts_with("test") && line.starts_with("public"),
                _ => false,
            };
        defined_name(line).filter(is_test_name)?
    };
    Some(Test { name, is_skipped: false })
}

fn defined_name(line: &str) -> Option<&str> {
    let mut rest = line.trim_start();
    loop {
        let (word, after) = rest.split_once(' ')?;
        rest = after;
        if is_among(word, DEFINING_WORDS) {
            break;
        }
        if !word.starts_with("pub") && !is_among(word, "export default async static private unsafe")
        {
            return None;
        }
    }
    // A method in Go has its receiver first.
    if rest.starts_with('(') {
        rest = rest.split_once(") ")?.1;
    }
    identifiers(rest).next()
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::{Path, essence};

    fn found(text: &str) -> Vec<(&str, bool)> {
        super::tests(text).into_iter().map(|test| (test.name, test.is_skipped)).collect()
    }

    #[test]
    fn tests_and_their_skips_are_found_in_each_language() {
        for text in [
            "#[test]\nfn a() {}\n#[test]\n#[ignore = \"slow\"]\nfn b() {}\nfn c() {}",
            "it('a', () => {})\nit.skip(\"b\", () => {})\n// it('c', () => {})",
            "it 'a' do\nend\nxit 'b' do\nend",
            "@Test\nvoid a() {}\n@Disabled\n@Test\npublic void b() {}",
            "[Fact]\npublic void a() {}\n[Fact(Skip = \"x\")]\npublic void b() {}",
        ] {
            assert_eq!(found(text), [("a", false), ("b", true)], "{text}");
        }
        let python = "@pytest.mark.skipif(WINDOWS)\ndef test_a():\n  pass\n@pytest.mark.skip\nasync def test_b():";
        assert_eq!(found(python), [("test_a", false), ("test_b", true)]);
        let go = "func TestA(t *testing.T) {\nif short {\nt.Skip()\n}\n}\nfunc TestB(t *testing.T) {\nt.Parallel()\nt.Skip()\n}";
        assert_eq!(found(go), [("TestA", false), ("TestB", true)]);
    }

    #[test]
    fn comments_and_layout_are_not_of_the_essence() {
        let of = |path, text| essence(Path::new(path), text);
        assert_eq!(of("a.go", "// Adds.\nx := a+b // sum"), of("a.go", "\tx := a + b"));
        assert_eq!(of("a.ts", "add(\n  'a',\n)"), of("a.ts", "add(\"a\");"));
        assert_ne!(of("a.go", "u := \"http://a\""), of("a.go", "u := \"http://b\""));
        assert_ne!(of("a.py", "if a:\n  b()\n  c()"), of("a.py", "if a:\n  b()\nc()"));
    }

    #[test]
    fn a_string_full_of_comment_marks_is_read() {
        let string = format!("\"{}\"", "#".repeat(50_000));
        assert_eq!(essence(Path::new("a.py"), &format!("{string} # note")), string);
    }
}
