//! Finds secrets by their own shape or by the words in front of them.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex_lite::{Captures, Regex};
use serde_json::Value;

const MASK: &str = "[redacted]";

/// Replaces every secret in `text` with `[redacted]`.
pub fn redact(text: &str) -> Cow<'_, str> {
    let lowercase = text.to_ascii_lowercase();
    let mut text = Cow::Borrowed(text);
    for rule in &RULES {
        if rule.cues.iter().any(|cue| lowercase.contains(cue))
            && let Cow::Owned(masked) = rule.regex().replace_all(&text, mask)
        {
            text = Cow::Owned(masked);
        }
    }
    text
}

/// Redacts every text in `value`, and cuts it to `max_bytes`.
pub fn redact_json(value: &mut Value, max_bytes: usize) {
    match value {
        Value::String(text) => *text = crate::clip(&redact(text), max_bytes).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(|it| redact_json(it, max_bytes)),
        Value::Object(fields) => fields.values_mut().for_each(|it| redact_json(it, max_bytes)),
        _ => {}
    }
}

/// Whether `text` has a secret that its own shape gives away. That blocks work where redaction only
/// hides a word, so the secret must also have a digit, unlike `sk-learn-compatible-estimators`.
pub(crate) fn has_secret_shape(text: &str) -> bool {
    static BEARER: Rule = Rule::new(&["bearer "], r"(?i)bearer +[\w.~+/=-]{16,}");
    let lowercase = text.to_ascii_lowercase();
    let mut rules = RULES[..SHAPES]
        .iter()
        .chain([&BEARER])
        .filter(|rule| rule.cues.iter().any(|cue| lowercase.contains(cue)));
    let is_plausible =
        |found: &str| found.starts_with("-----") || found.contains(|c: char| c.is_ascii_digit());
    rules.any(|rule| rule.regex().find_iter(text).any(|found| is_plausible(found.as_str())))
}

struct Rule {
    /// The pattern is compiled only for text with one of these, so ordinary text costs nothing.
    cues: &'static [&'static str],
    /// The first group, if there is one, is the text before the secret, which stays.
    pattern: &'static str,
    compiled: OnceLock<Regex>,
}

impl Rule {
    const fn new(cues: &'static [&'static str], pattern: &'static str) -> Self {
        Self { cues, pattern, compiled: OnceLock::new() }
    }

    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| Regex::new(self.pattern).expect("a valid built-in pattern"))
    }
}

/// How many of the first rules know a secret by its own shape.
const SHAPES: usize = 7;
static RULES: [Rule; 12] = [
    Rule::new(
        &["private key"],
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|$)",
    ),
    Rule::new(&["sk-", "k_live_", "k_test_"], r"\b(?:sk-|[sr]k_live_|[sr]k_test_)[\w-]{16,}"),
    Rule::new(
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-"],
        r"\b(?:gh[pousr]_|github_pat_|glpat-)[\w-]{20,}",
    ),
    Rule::new(&["npm_", "hf_", "pypi-"], r"\b(?:(?:npm_|hf_)[A-Za-z0-9]{30,}|pypi-[\w-]{50,})"),
    Rule::new(&["xox"], r"\bxox[a-z]-[\w-]{10,}"),
    Rule::new(&["akia", "asia", "aiza"], r"\b(?:A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{30,})"),
    Rule::new(&["eyj"], r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+"),
    Rule::new(&["://"], r"(://[^\s/:@]*:)[^\s/]+(@)"),
    Rule::new(
        &["authorization", "bearer "],
        r#"(?i)(authorization["']?: *["']?(?:bearer|basic|token) +)[^\s"']+|(bearer +)[\w.~+/=-]{16,}"#,
    ),
    // `NAME=value` and `"name": "value"`, but not prose such as "the token: it expires".
    Rule::new(
        &["secret", "pass", "token", "key"],
        r#"(?i)((?:secret|passw(?:or)?d|_pass|token|_key|(?:api|access|secret|private)-?key)["']?(?:=| *[=:] *))(?:"[^"$\n][^"\n]*"|'[^'\n]+')|((?:secret|passw(?:or)?d|_pass|token|_key|(?:api|access|secret|private)-?key)=)[^\s"'&$=][^\s"'&]*|((?:secret|passw(?:or)?d|token|(?:api|access|secret|private)[_-]?key) *[=:] +)(?:[a-z_+/-]*\d[\w+/=!@#%.-]{5,}|[a-z_+/-]{5,}\d[\w+/=!@#%.-]*)"#,
    ),
    Rule::new(
        &["--password", "--token", "--api-key", "--secret"],
        r#"(--(?:password|token|api-key|secret) +)(?:"[^"$\n][^"\n]*"|'[^'\n]+'|[^\s"'$-]\S*)"#,
    ),
    Rule::new(
        &["curl ", "mysql", "sshpass ", "redis-cli "],
        r#"(\bcurl [^\n|;]*?(?:-u|--user) +["']?[^\s:]+:)[^\s"']+|(\bmysql\w* (?:[^\n|;]*? )?-p|\bsshpass +-p *|\bredis-cli (?:[^\n|;]*? )?-a +)\S+"#,
    ),
];

/// Keeps a group that opens the match and a group that closes it, and masks what lies between.
fn mask(found: &Captures<'_>) -> String {
    let mut kept = found.iter().skip(1).flatten().map(|group| group.as_str());
    [kept.next().unwrap_or_default(), MASK, kept.next().unwrap_or_default()].concat()
}

#[cfg(test)]
mod tests {
    use super::redact;

    #[test]
    fn masks_secrets_and_keeps_their_surroundings() {
        let filler = "a1B2".repeat(9);
        for prefix in ["sk-ant-api03-", "ghp_", "github_pat_", "xoxb-", "npm_", "AIza"] {
            assert_eq!(redact(&format!("use {prefix}{filler} now")), "use [redacted] now");
        }
        for (text, masked) in [
            ("DB_PASSWORD=hunter2 make", "DB_PASSWORD=[redacted] make"),
            ("export API_KEY=\"a b c\"; ls", "export API_KEY=[redacted]; ls"),
            (r#"{"access_token": "abc"}"#, r#"{"access_token": [redacted]}"#),
            ("DB_PASS=a redis-cli -a b ping", "DB_PASS=[redacted] redis-cli -a [redacted] ping"),
            ("password: hunter22", "password: [redacted]"),
            ("psql postgres://app:p@ss@db/shop", "psql postgres://app:[redacted]@db/shop"),
            ("-H 'Authorization: Bearer abc'", "-H 'Authorization: Bearer [redacted]'"),
            ("login --password swordfish -v", "login --password [redacted] -v"),
            ("curl -s -u me:pw host", "curl -s -u me:[redacted] host"),
            ("mysql -u root -pabc shop", "mysql -u root -p[redacted] shop"),
            ("a -----BEGIN RSA PRIVATE KEY-----\nMII", "a [redacted]"),
        ] {
            assert_eq!(redact(text), masked);
        }
    }

    #[test]
    fn leaves_talk_about_secrets_alone() {
        for text in [
            "Fix the token: it expires too early",
            "the password reset page",
            "TOKEN=$CI_TOKEN ./deploy",
            "if token == expected",
            "max_tokens=1024",
            "http://localhost:8080/a@b",
            "task-runner-with-a-long-name",
        ] {
            assert_eq!(redact(text), text);
        }
    }
}
