//! The fuzz target for handoffs.

use jiff::Timestamp;
use runecho_fuzz::fuzz;

use super::merge::{Earlier, Share, merge};
use super::{Draft, Handoff, key, validate};

const WORDS: [&str; 16] = [
    "---\n",
    "## ",
    "## Notes\n",
    "```\n",
    "~~~\n",
    "- ",
    ": ",
    "# ",
    "\"",
    "'",
    "[",
    "{",
    "&a ",
    "*a",
    "|\n",
    "\u{7f}",
];

#[test]
fn handoffs() {
    let checkpoint = r#"{"ts": "2026-01-01T00:00:00Z", "session_id": "fuzz", "turn": 1}"#;
    let draft =
        Draft::from_checkpoint(&serde_json::from_str(checkpoint).unwrap(), Timestamp::UNIX_EPOCH);
    let save_over = |handoff: &Handoff| {
        let earlier = Earlier {
            handoff,
            share: Share::All,
            is_same_session: true,
            was_edited_in_session: true,
        };
        merge(&draft, &[earlier]).to_string()
    };
    let by_hand = "---\nstatus: stuck # on tax\nowner: [me, 2]\n---\nHi\n## Notes\n- Keep this\n```sh\n## Code\n```\n\
                   ## Mine\nAnd this\n";
    let seeds = [
        include_str!("../../../../tests/fixtures/go-release/handoff.md"),
        by_hand,
        &save_over(&Handoff::parse(by_hand)),
    ];
    fuzz(&seeds, &WORDS, |text| {
        let first = Handoff::parse(text);
        validate(&first, Some("abcdef12"), Some(&[]));
        // In any other, some lines are RunEcho's to replace.
        let is_by_hand = first.marks.is_none() && !first.is_from_go_release();
        let mut handoff = first.clone();
        for _ in 0..2 {
            let saved = save_over(&handoff);
            handoff = Handoff::parse(&saved);
            assert_eq!(handoff.yaml_error, None, "{saved}");
            let sections = if is_by_hand { &first.sections[..] } else { &[] };
            let lines = sections.iter().flat_map(|it| &it.lines);
            for line in lines {
                assert!(saved.contains(line.trim()), "{line:?} is not in:\n{saved}");
            }
            let values = first.front_matter.iter().flatten();
            for (name, value) in
                values.filter(|(name, _)| is_by_hand && !key::ALL.contains(&name.as_str()))
            {
                assert_eq!(handoff.value(name), Some(value), "{saved}");
            }
        }
    });
}
