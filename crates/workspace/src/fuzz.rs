//! The fuzz target for the formats that every crate reads, with those of `privacy` and `exec`.

use runecho_exec::git;
use runecho_fuzz::{fuzz_family, shortened};
use runecho_privacy::{Class, excerpt, identifier, redact};
use serde_json::Value;

use crate::glob::{self, PathSet};
use crate::{keys, markdown, text, yaml};

const SEEDS: [&str; 12] = [
    "a: &a {Blocked-By: [1]}\nb:\n  <<: *a\n  c: !d 'e'",
    "{\"Name\": \"\\ud83d\\u0041\", \"dob\": [1]}",
    "---\na: 1\n---\n- b\n  ```rs\n  c\n  ```\n<!-- d -->",
    "> ~~~\n<b>\n``a``\n```",
    "src/**/*.{rs,toml}",
    "app/[id]/a?c",
    "DB_PASSWORD='a b' HTTPServer",
    "curl -u a:b https://c:d@e/?sig=1a2b3c4d",
    "my password is hunter2, ok",
    "Authorization: Bearer abc",
    "# branch.head a\x001 .M N... 160000 1 160000 a b c d\0? e/\0",
    "u UU N... 1 1 1 1 a b c d\0",
];
const WORDS: &str = ": ,- ,&a ,*a,<<: ,[,],{,},\",',`,```,~~~,---\n,<!--,-->,> ,|,**,/,?,=,\0,\r\n,\u{feff},\\ud83d,\\udc00,\
    blocked_by,token,secret,_KEY=,--password ,cookie: ,://,@,sk-,eyJ,AKIA,a1b2c3d4e5f6a7b8,mysql -p,docker login -p ,\
    gh secret set ,identified by ,-----BEGIN PRIVATE KEY-----,[redacted]";
const SCHEMA: &keys::Schema<'_> = &[("", &["name"]), ("*", &["blockedBy"]), ("*/*", &["name"])];
/// A made-up token's second half, which no text of the fuzzer's is likely to have.
const TOKEN_END: &str = "Zq7Lm2Xw9Rt4Vb8Nc3Kd";

#[test]
fn text_formats() {
    let words: Vec<_> = WORDS.split(',').chain([","]).collect();
    fuzz_family(
        &SEEDS,
        &words,
        &[
            &check_yaml,
            &check_markdown,
            &check_encodings,
            &check_globs,
            &check_redaction,
            &check_excerpt,
            &check_git_status,
        ],
    );
}

fn check_yaml(text: &str) {
    if let Ok(mut document) = yaml::parse_loosely::<Value>(text, SCHEMA) {
        let length = |document: &Value| document.as_object().map(serde_json::Map::len);
        let length_before = length(&document);
        keys::respell(&mut document, SCHEMA);
        assert_eq!(length(&document), length_before, "a key is lost");
        assert!(!keys::respell(&mut document, SCHEMA), "a key is respelt twice");
    }
}

fn check_markdown(text: &str) {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    for block in markdown::raw_blocks(text) {
        assert!(!block.lines.is_empty() && block.lines.end <= lines.len());
    }
    assert_eq!(markdown::group_fenced_lines(&lines, text).concat(), lines);
    if let Some((front_matter, body)) = markdown::split_front_matter(text) {
        assert!(text.ends_with(body) && front_matter.lines().all(|line| line != "---"));
    }
    let fence = markdown::fence_for(text, 3);
    let blocks = markdown::raw_blocks(&format!("{fence}\n{text}\n{fence}\n"));
    assert!(blocks.len() == 1 && blocks[0].is_closed, "it breaks out of its fence");
}

fn check_encodings(text: &str) {
    for mark in [&b"\xef\xbb\xbf"[..], b"\xff\xfe", b"\xfe\xff"] {
        let bytes = text::encode_like(mark, text);
        match text::decode_keeping_line_ends(&bytes) {
            Ok(decoded) => assert_eq!(decoded, text),
            Err(_) => assert!(text.contains('\0')),
        }
    }
    let quoted = Value::from(text).to_string();
    let (_, read): (String, String) =
        text::from_json(format!("[\"\\ud83d\", {quoted}]").as_bytes()).unwrap();
    assert_eq!(read, text, "mending a lone surrogate changes other text");
    let _ = text::from_json::<Value>(text.as_bytes());
}

fn check_globs(text: &str) {
    let text = shortened(text);
    let pattern = text.lines().next().unwrap_or_default();
    if pattern.split('/').all(|name| !matches!(name, "" | ".")) {
        assert!(glob::matches_whole(pattern, pattern), "a file of this very name is not matched");
    }
    if let Ok(set) = PathSet::new([pattern, "docs"]) {
        assert!(set.contains("docs/a.md".as_ref()));
    }
}

fn check_redaction(text: &str) {
    let text = shortened(text);
    if !text.contains(TOKEN_END) {
        let with_token = format!("{text} ghp_0123456789{TOKEN_END}");
        assert!(!redact(&with_token).contains(TOKEN_END), "it keeps a token from being redacted");
        assert_eq!(Class::of_text(&with_token), Class::Secret);
    }
}

fn check_excerpt(text: &str) {
    let line = excerpt(text, 40);
    assert!(line.len() <= 40 && !line.contains(char::is_control));
    assert!(Class::of_text(&format!("{{\"dob\": 1}} {text}")) >= Class::Private);
    assert!(identifier::words(text).iter().all(|word| !word.is_empty()));
}

fn check_git_status(text: &str) {
    let path = text.replace('\0', "/") + "a";
    let porcelain = format!("{text}\x001 .M N... 100644 100644 100644 a b web/{path}\0");
    assert_eq!(git::parse_status(&porcelain, "web/").changes.last().unwrap().path, path);
}
