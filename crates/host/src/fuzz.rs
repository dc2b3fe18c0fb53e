//! The fuzz targets for what the hosts write.

mod settings;

use std::collections::BTreeMap;
use std::path::Path;

use runecho_exec::Deadline;
use runecho_fuzz::fuzz;
use runecho_model::PriceTable;
use runecho_session::Session;
use runecho_session::facts::Facts;
use runecho_session::spend::Meter;
use runecho_workspace::transcript::{FileNotes, Transcript};
use runecho_workspace::{HostFacts, State, digest};
use serde::de::IgnoredAny;

use crate::claude::ClaudeCode;
use crate::codex::Codex;
use crate::opencode::Opencode;
use crate::patch;

const CAPTURED: [&str; 3] = [
    include_str!(
        "../../../tests/fixtures/claude-code/transcripts/basic/c622430f-0c62-42d0-b5b3-f71da7d82e89.jsonl"
    ),
    include_str!(
        "../../../tests/fixtures/claude-code/transcripts/compaction/2459bcf2-dcb4-4ad0-842d-ff5e72dde499.jsonl"
    ),
    include_str!(
        "../../../tests/fixtures/claude-code/transcripts/subagent/95a37945-c5ba-4f0b-8254-c01334495631.jsonl"
    ),
];
const ROLLOUTS: [&str; 2] = [
    include_str!(
        "../../../tests/fixtures/codex/rollout-2026-12-29T15-26-44-01a2c269-36b5-7561-9198-9faa4416ad0c.jsonl"
    ),
    include_str!(
        "../../../tests/fixtures/codex/rollout-2026-12-29T15-26-45-01a2c269-388e-7d52-8b08-f5415028be37.jsonl"
    ),
];
const JSON_WORDS: [&str; 9] =
    ["null", "-1", "1e308", "4294967296", "18446744073709551615", "\\ud83d", "\"\"", "{}", "[]"];

#[test]
fn claude_transcripts() {
    let lines: Vec<_> = CAPTURED.iter().flat_map(|it| it.split_inclusive('\n')).collect();
    let seeds: Vec<_> = lines.chunks(3).map(<[_]>::concat).collect();
    fuzz(&seeds, &JSON_WORDS, |text| check_transcript(&ClaudeCode, text));
}

#[test]
fn opencode_transcripts() {
    let usage = r#""usage":{"input_tokens":9,"output_tokens":8,"cache_read_tokens":7,"cache_write_5m_tokens":6,"cache_write_1h_tokens":0,"web_searches":0}"#;
    let happenings = [
        r#"{"prompt":"Fix the cart"}"#,
        &format!(r#"{{"message":{{"id":1,"model":"claude-sonnet-5-6",{usage}}}}}"#),
        &format!(
            r#"{{"total":{{"total_usd":0.5,"models":[{{"model":"m","cost_usd":0.5,{usage}}}],"has_unknown_model":false}}}}"#
        ),
        r#""compaction""#,
        r#"{"command":{"id":"a","text":"ls","cwd":"/shop","exit":1}}"#,
        r#"{"write":{"id":"b","path":"/shop/a.py"}}"#,
        r#"{"todos":{"id":"c","items":[{"content":"Test","status":"pending"}]}}"#,
        r#"{"reply":"Done"}"#,
    ];
    let lines =
        happenings.map(|it| format!("{{\"opencode\":{it},\"at\":\"2026-01-01T00:00:00Z\"}}\n"));
    for line in &lines {
        let is_read = Opencode
            .transcript_format()
            .reading(line.as_bytes(), &mut FileNotes::default())
            .is_some();
        assert!(
            is_read || !Opencode.transcript_format().steps(line.as_bytes()).is_empty(),
            "{line}"
        );
    }
    fuzz(&[lines.concat(), lines[..2].concat(), lines[1..4].concat()], &JSON_WORDS, |text| {
        check_transcript(&Opencode, text);
    });
}

#[test]
fn codex_rollouts() {
    let lines: Vec<_> = ROLLOUTS.iter().flat_map(|it| it.split_inclusive('\n')).collect();
    let seeds: Vec<_> = lines.chunks(4).map(<[_]>::concat).collect();
    fuzz(&seeds, &JSON_WORDS, |text| check_transcript(&Codex, text));
}

#[test]
fn patches() {
    let seed = "*** Begin Patch\n*** Add File: a.txt\n+a\n*** Update File: b\n*** Move to: c\n@@\n-old\n+new\n\
                *** Delete File: d\n*** End Patch\n";
    fuzz(&[seed], &["***", "+", "-", "\u{feff}"], |text| {
        let edits =
            patch::edits(&format!("{text}\n*** Delete File: last"), patch::is_javascript_space);
        assert_eq!(edits.last().unwrap().path, Path::new("last"), "it hides a later file");

        let added: String = text.lines().flat_map(|line| ["+", line, "\n"]).collect();
        let edits =
            patch::edits(&format!("*** Add File: only\n{added}"), patch::is_javascript_space);
        assert_eq!(edits.len(), 1, "content is taken for a header");
        assert!(edits[0].replacements[0].new.split_whitespace().eq(text.split_whitespace()));
    });
}

/// Hooks read a transcript as it grows, and must come to the cost of one reading of it all.
fn check_transcript(host: &dyn HostFacts, text: &str) {
    let dir = tempfile::tempdir().unwrap();
    let (state, id) = (State::at(dir.path().join("state")), "fuzz".parse().unwrap());
    let transcript =
        Transcript { path: &dir.path().join("fuzz.jsonl"), format: host.transcript_format() };
    let no_prices = BTreeMap::new();
    let prices = PriceTable::new(&no_prices);
    let grow_to = |length: usize| {
        fs_err::write(transcript.path, &text.as_bytes()[..length]).unwrap();
        let mut session = Session::open(&state, &id).unwrap();
        session.catch_up(transcript, Deadline::NEVER).unwrap();
        let cost = session.cost(prices);
        session.save().unwrap();
        cost
    };
    let mut random = fastrand::Rng::with_seed(digest::fingerprint(text));
    let mut cuts = [(); 2].map(|()| random.usize(..=text.len()));
    cuts.sort_unstable();
    // No host goes on writing a line that is a whole JSON value already.
    let is_possible = |cut: &usize| {
        let (before, after) = text.as_bytes().split_at(*cut);
        let line = before.rsplit(|byte| *byte == b'\n').next().unwrap();
        after.starts_with(b"\n") || serde_json::from_slice::<IgnoredAny>(line).is_err()
    };
    for cut in cuts.into_iter().filter(is_possible) {
        grow_to(cut);
    }
    let (pieces, whole) = (grow_to(text.len()), Meter::read(transcript).unwrap().cost(prices));
    assert_eq!((pieces.usage, pieces.source), (whole.usage, whole.source));
    assert!((pieces.total_cost_usd - whole.total_cost_usd).abs() <= whole.total_cost_usd * 1e-9);
    Facts::read(transcript).unwrap();
}
