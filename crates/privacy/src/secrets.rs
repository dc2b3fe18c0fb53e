//! The rules that find a secret by its own shape or by the words around it.

use std::sync::OnceLock;

use regex_lite::{Match, Regex};

use crate::redact::MASK;

pub(crate) struct Rule {
    /// The pattern is compiled only for text with one of these, so ordinary text costs nothing.
    cues: &'static [&'static str],
    /// The secret is the first group that took part, or without one the whole match.
    pattern: &'static str,
    is_secret: fn(&str) -> bool,
    compiled: OnceLock<Regex>,
}

impl Rule {
    const fn new(cues: &'static [&'static str], pattern: &'static str) -> Self {
        Self::checked(cues, pattern, |_| true)
    }

    const fn checked(
        cues: &'static [&'static str],
        pattern: &'static str,
        is_secret: fn(&str) -> bool,
    ) -> Self {
        Self { cues, pattern, is_secret, compiled: OnceLock::new() }
    }

    pub(crate) fn may_match(&self, lowercase: &str) -> bool {
        self.cues.iter().any(|cue| lowercase.contains(cue))
    }

    pub(crate) fn secrets_in<'t>(&self, text: &'t str) -> impl Iterator<Item = Match<'t>> {
        let compile = || Regex::new(self.pattern).expect("a valid built-in pattern");
        self.compiled
            .get_or_init(compile)
            .captures_iter(text)
            .filter_map(|found| found.iter().skip(1).flatten().next().or(found.get(0)))
            .filter(|found| !is_placeholder(found.as_str()) && (self.is_secret)(found.as_str()))
    }
}

/// Text in quotes, which may be escaped as in JSON inside a string. A shell's variable is no secret.
macro_rules! quoted {
    () => {
        r#""[^"$\n](?:\\"[^\s,}]|[^"\n])*"|'[^'\n]+'|\\+"[^"$\\\n][^"\n]*""#
    };
}

/// A group for a command's argument.
macro_rules! argument {
    () => {
        concat!("(", quoted!(), r#"|[^\s"'`$<-][^\s`]*)"#)
    };
}

/// The rest of a command, up to one of its arguments.
macro_rules! later {
    () => {
        r" (?:[^\n|;&]*? )?"
    };
}

/// How the name of a secret ends.
macro_rules! name {
    () => {
        r"(?:secret|passw(?:or)?d|passphrase|_pass|_pwd|token|(?-i:_KEY)|(?:api|access|secret|private|account|master|license|encryption|signing)[_-]?key)"
    };
}

/// Words that say which secret is meant, and that it follows: "for the staging server is".
macro_rules! is {
    () => {
        r"(?: (?:for|of|on) (?:[^\s,;]+ ){0,3}?[^\s,;]+)?(?: is| was| will be| should be|'s)(?: now| still| set to)?:? +"
    };
}

/// A group for a word in a sentence, without the punctuation after it.
macro_rules! word {
    () => {
        concat!("(", quoted!(), r#"|`[^`\n]+`|[^\s"'`]*[^\s"'`.,;:?)])"#)
    };
}

pub(crate) static BEARER: Rule = Rule::new(&["bearer "], r"(?i)bearer +[\w.~+/=-]{16,}");

#[rustfmt::skip]
pub(crate) static BY_SHAPE: [Rule; 11] = [
    Rule::new(
        &["private key"],
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|$)",
    ),
    Rule::new(&["sk-", "k_live_", "k_test_"], r"\b(?:sk-|[sr]k_live_|[sr]k_test_)[\w-]{16,}"),
    Rule::new(
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "glrt-", "gldt-"],
        r"\b(?:gh[pousr]_|github_pat_|gl(?:pat|rt|dt)-)[\w-]{20,}",
    ),
    Rule::new(&["npm_", "hf_", "pypi-"], r"\b(?:(?:npm_|hf_)[A-Za-z0-9]{30,}|pypi-[\w-]{50,})"),
    Rule::new(&["xox", "xapp-"], r"\b(?:xox[a-z]|xapp)-[\w-]{10,}"),
    Rule::new(
        &["akia", "asia", "aiza", "gocspx-", "ya29."],
        r"\b(?:A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{30,}|(?:GOCSPX-|ya29\.)[\w-]{20,})",
    ),
    Rule::new(&["eyj"], r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+"),
    // Other vendors' prefixes. An identifier may start so too, but does not go on at random.
    Rule::checked(
        &[
            "whsec_", "shpat_", "shpss_", "shpca_", "dop_v1_", "doo_v1_", "sbp_", "sb_secret_",
            "lin_api_", "ntn_", "gsk_", "xai-", "pplx-", "r8_", "dckr_pat_", "sntrys_", "sntryu_",
            "glsa_", "glc_", "hvs.", "dp.st.", "dp.pt.", "tskey-", "pscale_", "figd_", "nfp_",
            "pmak-", "atatt", "sq0atp-", "sq0csp-", "age-secret-key-", "rubygems_", "dapi",
        ],
        concat!(
            r"\b(?:whsec_|shp(?:at|ss|ca)_|do[op]_v1_|sbp_|sb_secret_|lin_api_|ntn_|gsk_|xai-|pplx-|r8_",
            r"|dckr_pat_|sntry[su]_|gl(?:sa|c)_|hvs\.|dp\.[sp]t\.|tskey-|pscale_|figd_|nfp_|PMAK-|ATATT",
            r"|sq0(?:atp|csp)-|AGE-SECRET-KEY-|rubygems_|dapi)[\w+/=-]{16,}",
        ),
        has_random_run,
    ),
    Rule::new(&["sg."], r"\bSG\.[\w-]{16,}\.[\w-]{16,}"),
    // A Telegram bot's.
    Rule::new(&[":aa"], r"\d{8,10}:AA[\w-]{30,}"),
    Rule::new(
        &["hooks.slack.com", "/api/webhooks/"],
        r"(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})",
    ),
];

#[rustfmt::skip]
pub(crate) static BY_CONTEXT: [Rule; 22] = [
    // Addresses.
    Rule::new(&["://"], r"://[^\s/:@]*:([^\s/]+)@"),
    Rule::checked(&["://"], r"\b(?:https?|rediss?|amqps?)://([^\s/:@]+)(?::\[redacted\])?@", |user| {
        is_surely_random(user) || user.len() >= 20 && !user.contains(['.', '-', '%'])
    }),
    Rule::checked(
        &["key=", "sig=", "signature=", "auth="],
        r#"(?i)[?&](?:key|auth|sig|(?:x-\w+-)?signature)=([^\s"'&]+)"#,
        looks_random,
    ),
    // Headers.
    Rule::new(
        &["authorization", "bearer "],
        r#"(?i)authorization\\*["']?: *\\*["']?(?:bearer|basic|token|bot|api-?key) +"?([^\s"'\\$]+)|bearer +([\w.~+/=-]{16,})"#,
    ),
    Rule::new(
        &["cookie", "curl "],
        concat!(
            r#"(?i)(?:cookie\\*["']?(?::| =) *\\*["']?|--cookie[ =]["']?|\bcurl"#, later!(), r#"-b +["']?)"#,
            r#"((?:[\w.-]+=; *)*[\w.-]+=(?:"[^\s"';$]+"|[^\s"';\\$][^\s"';\\]*)(?:; *[\w.-]+=(?:"[^\s"';]+"|[^\s"';\\]*))*)"#,
        ),
    ),
    // `NAME=value` and `"name": "value"`, but not prose such as "the token: it expires".
    Rule::new(
        &["secret", "pass", "_pwd", "token", "key"],
        concat!(
            "(?i)", name!(), r#"\\*["']? *(?:=>|:=|[=:]) *("#, quoted!(), ")",
            "|", name!(), r#"=([^\s"'&$=\\][^\s"'&]*)"#,
            r"|(?:secret|passw(?:or)?d|passphrase|token|(?:api|access|secret|private)[ _-]?key) *[=:] +",
            r"([a-z_+/-]*\d[\w+/=!@#%.-]{5,}|[a-z_+/-]{5,}\d[\w+/=!@#%.-]*|[a-z]+[!@#%][\w+/=!@#%.-]{3,})",
        ),
    ),
    // A name that has such a word anywhere, such as `SECRET_KEY_BASE`, may as well hold a setting.
    Rule::checked(
        &["secret", "pass", "token", "key", "credential", "auth", "session", "sid", "salt", "cookie", "_pat"],
        concat!(
            r"(?i)(?:(?:secret|password|token|api_key|private_key)_(?:key_)?(?:base|value|data|b64|base64|hex|\d+|prod\w*|staging|dev|test|live|old|new)",
            r"|[_-]key|[_-]pat|credentials?|auth|authorization|cookie|salt|sessid|\.sid|\bpass)",
            r#"\\*["']?(?:=| = |: *)\\*["']?([^\s"'`&;,\\]+)|sessionid=(\w+)"#,
        ),
        is_surely_random,
    ),
    // Variables of the environment, in a shell and in YAML, and connection strings.
    Rule::checked(
        &["secret", "pass"],
        concat!(
            r"(?:\b|_)(?:(?:SECRET|PASSWORD)(?:_(?:KEY|BASE|VALUE|PROD\w*|STAG\w*|DEV|TEST|LIVE|OLD|NEW|\d+))*|PASS)",
            r#"=["']?([^\s"'`&;]+)|[A-Z]_(?:SECRET|PASSWORD): +([^\s"'`]+) *(?:\n|$)"#,
        ),
        is_no_setting,
    ),
    // Any other name of these forms. One that is known from ordinary code matches first, and is spared.
    Rule::checked(
        &["_key"],
        concat!(
            r"(?i)(?:sort|primary|foreign|cache|partition|idempotency)_key",
            r#"|_key\\*["']? *(?:=>|:=|[=:]) *("#, quoted!(), r#")|_key=([^\s"'&$=\\\[][^\s"'&]*)"#,
        ),
        |found| !found.to_lowercase().ends_with("_key"),
    ),
    Rule::checked(
        &["secret_"],
        r#"\bSECRET_(?:\w+_)?(?:NAME|ID|BACKEND)=|\bSECRET_\w+=["']?([^\s"'`&;]+)"#,
        |found| !found.starts_with("SECRET_") && is_no_setting(found),
    ),
    // In a header, even what looks like a commit's hash is a key.
    Rule::checked(&["-key:"], r#"(?i)-key: *([^\s"'`;,\\]+)"#, looks_random),
    Rule::new(&["pwd="], r#"(?i); *pwd=([^\s;"'$]+)"#),
    // Commands.
    Rule::checked(
        &["-password", "-passwd", "-passphrase", "-token", "-key", "-secret", "-storepass"],
        concat!(
            r"(?:^|\s)(?:--(?:[a-z]+-)*(?:password|passwd|passphrase|token|(?:api|access|secret)-key|secret)|-storepass) +",
            argument!(),
        ),
        |value| !["flag", "option", "argument"].contains(&value) && !value.starts_with("id="),
    ),
    Rule::new(
        &["curl ", "mysql", "sshpass ", "redis-cli ", "openssl "],
        concat!(
            r"\bcurl", later!(), r#"(?:-u|--user) +["']?[^\s:]+:([^\s"']+)"#,
            r"|(?:\bmysql\w*", later!(), r"-p|\bsshpass +-p *|\bredis-cli", later!(), r"-a +)(\S+)",
            r"|\bopenssl", later!(), r"(?:pass:|-k +)", argument!(),
        ),
    ),
    Rule::new(
        &[" login", "mongo", "sqlcmd ", "zip ", "htpasswd "],
        concat!(
            r"(?:\b(?:docker|podman|nerdctl|skopeo|registry|az|acr|oc|cf) login", later!(), r"-p[ =]*",
            r"|\bmongo(?:sh|dump|restore|export|import|(?: \S+)? -[uh-]\S*)", later!(), r"-p[ =]*",
            r"|\bmongo -\S+", later!(), r"-p[ =]+",
            r"|\b(?:sqlcmd|zip|unzip)", later!(), r"-P +|\bhtpasswd +-\w*b\w* +\S+ +\S+ +)", argument!(),
            r"|\bvault login +", argument!(), r"|\becho +", argument!(), r" *\|[^\n|;]*--(?:password-stdin|with-token)",
        ),
    ),
    Rule::new(
        &[" set ", "machine "],
        concat!(
            r"(?i)\b(?:config|configure|secrets?) set", later!(), r"\S*", name!(), r" +(?:(?:--body|-b) +)?", argument!(),
            r"|\bgh secret set", later!(), r"(?:--body|-b)[ =]", argument!(),
            r"|\bmachine \S+\s+login \S+\s+password +(\S+)",
        ),
    ),
    // SQL and XML.
    Rule::new(
        &["password", "identified ", "secret>", "token>", "key>"],
        concat!(
            r"(?i)(?:\bpassword *[(=]? *N?|\bidentified (?:with \w+ )?by )('[^'\s][^'\n]*')|(?-i:IDENTIFIED BY) ([^\s;]+) *;",
            r"|<\w*", name!(), r">([^<$\s][^<\n]*)</",
        ),
    ),
    // Sentences.
    Rule::checked(
        &["pass", "pwd", "secret", "token", "key", "credential"],
        concat!(r"(?i)\b(?:passw(?:or)?d|passphrase|pwd|secret|token|credential|(?:api)?key)", is!(), word!()),
        is_key,
    ),
    Rule::checked(
        &["pwd", "secret", "token", "key", "credential"],
        concat!(
            r"(?i)\b(?:pwd|secret|token|credential|(?:api|access|secret|private|license|signing|encryption|admin|my)[ _-]?key)",
            r"(?: to|:)? +", word!(),
        ),
        is_surely_random,
    ),
    Rule::checked(
        &["passw", "passphrase", "passcode"],
        concat!(r"(?i)\b(?:passw(?:or)?d|passphrase|passcode)(?:", is!(), r"|(?: to|:)? +)", word!()),
        is_chosen_password,
    ),
    // A plain word is taken for a password only where a clause ends with it.
    Rule::checked(
        &["passw", "passphrase", "passcode"],
        concat!(
            r"(?i)\b(?:(?:passw(?:or)?d|passphrase|passcode)", is!(),
            r"|(?m:^) *password: +|(?:(?:re)?set|changed?) (?:\w+ ){0,2}password to +)", word!(),
            r"(?:[.,;!)]?(?:\n|$)|[.,;)] | (?:and|but|for|so|if|please|thanks|ok|okay|btw)\b)",
        ),
        is_no_description,
    ),
    Rule::new(&["pin "], concat!(r"\b(?:PIN|[Mm]y pin)", is!(), r"(\d{4,})\b")),
];

/// What people say of a password, other than words with the endings below.
const DESCRIPTIONS: &str = "wrong right correct incorrect empty blank null none nil unset set ok okay fine good bad weak \
    strong short long same different unknown known hidden shown sent lost stale gone there here not now \
    too also secret private public safe unsafe secure insecure valid invalid optional mandatory necessary \
    plaintext default new old reset true false it that this them what something anything nothing one \
    login continue proceed connect authenticate unlock use work match expire change me you him her us \
    longer shorter stronger weaker broken written forgotten chosen given taken mine yours always never \
    string str text numeric bcrypt scrypt";
/// The terms that go with passwords and have digits, but are no secret.
const TERMS: &str = "base64 sha1 sha2 sha5 sha- argon2 pbkdf2 utf-8 aes oauth 1password";
const DESCRIPTION_ENDINGS: [&str; 7] = ["ed", "ing", "ble", "less", "ive", "ly", "ent"];

/// Whether `value` only stands for a secret, as `<token>`, `${KEY}`, `{{ key }}` and `...` do.
fn is_placeholder(value: &str) -> bool {
    let is_expanded = !value.starts_with('\'');
    let value = value.trim_matches(['"', '\'', '`', '\\', '.']);
    let is_variable = |name: &str| name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    let brackets = [("<", ">"), ("${", "}"), ("{{", "}}")];
    value.is_empty()
        || value == MASK
        || is_expanded && value.strip_prefix('$').is_some_and(is_variable)
        || brackets.iter().any(|(open, close)| value.starts_with(open) && value.ends_with(close))
}

/// Whether `value` is no name in code or commit hash, though words that go with secrets come before it.
fn is_surely_random(value: &str) -> bool {
    let value = value.trim_matches(['"', '\'', '`']);
    let is_hash =
        matches!(value.len(), 7..=12 | 40) && value.chars().all(|c| c.is_ascii_hexdigit());
    let numbers = value.split(|c: char| !c.is_ascii_digit()).filter(|it| !it.is_empty()).count();
    looks_random(value) && !is_hash && (numbers > 1 || value.len() >= 20)
}

/// Returns whether `value`, which follows "is", looks like a key. There it may also be a UUID or have a
/// long number in it.
fn is_key(value: &str) -> bool {
    let is_word =
        value.trim_matches(['"', '\'', '`']).chars().all(|c| c.is_alphanumeric() || c == '-');
    let digits = value.chars().filter(char::is_ascii_digit).count();
    is_surely_random(value) || is_word && value.len() >= 12 && digits >= 6
}

/// Whether `value` is in quotes, or has a digit or a symbol, as no ordinary word has.
fn is_chosen_password(value: &str) -> bool {
    let is_code = value.starts_with(['/', '.', '~', '-', '`']) || value.contains(['(', '[', '=']);
    let is_odd =
        value.trim_end_matches('!').contains(|c: char| c.is_ascii_digit() || "!@#%&*".contains(c));
    let has_word = value.chars().filter(|c| c.is_alphabetic()).count() >= 3;
    let is_quoted = value.starts_with(['"', '\'']) && is_no_description(value);
    is_quoted || is_odd && has_word && value.len() >= 6 && !is_code && !is_term(value)
}

fn is_term(value: &str) -> bool {
    let lowercase = value.to_lowercase();
    TERMS.split(' ').any(|term| lowercase.starts_with(term))
}

/// Whether `value` has letters and digits as no word, path, version or variable has.
fn looks_random(value: &str) -> bool {
    let value = value.trim_matches(['"', '\'', '`', '\\']);
    let is_code = value.starts_with(['$', '/', '.', '~', '-', '#', '@'])
        || value.contains([' ', '(', '[', '{', '<', ':']);
    !is_code && has_random_run(value)
}

/// Whether `text` has a long run of letters and digits that is more than a word with a number after it.
fn has_random_run(text: &str) -> bool {
    let is_random = |run: &str| {
        let has_digit = run.contains(|c: char| c.is_ascii_digit());
        let word = run.trim_matches(|c: char| c.is_ascii_digit());
        let capitals = word.chars().filter(char::is_ascii_uppercase).count();
        let is_mixed = word.contains(|c: char| c.is_ascii_digit());
        run.len() >= 8 && is_mixed
            || run.len() >= 16 && (has_digit || (run.len() / 3..run.len()).contains(&capitals))
    };
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"!@#%&*+".contains(c)).any(is_random)
}

fn is_no_setting(value: &str) -> bool {
    let is_switch = ["true", "false"].contains(&value) || value.parse::<u32>().is_ok();
    !is_switch && !value.starts_with(['$', '/', '.', '~', '<'])
}

fn is_no_description(value: &str) -> bool {
    let word = value.trim_matches(['"', '\'', '`', '*', '!']).to_lowercase();
    let is_description = DESCRIPTIONS.split_whitespace().any(|it| it == word)
        || DESCRIPTION_ENDINGS.iter().any(|ending| value.ends_with(ending) && *value == word)
        || is_term(&word);
    word.len() > 2
        && !is_description
        && !word.contains('(')
        && !word.starts_with(['$', '/', '.', '~', '<'])
}
