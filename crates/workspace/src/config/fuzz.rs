//! The fuzz target for reading, salvaging and editing a settings file.

use serde_json::json;

use crate::config::editing::edited;
use crate::config::leaf::values_in;
use crate::config::{SettingName, last_good};

const SEEDS: [&str; 4] = [
    "# Mine\nbudget:\n  hard_cap_usd: 5 # dollars\n\nlean.enabled: true\n",
    "index:\n  exclude: # big\n    - gen/\n    - '*.log'\nbudget: {daily_cap_usd: 9, hard_cap_usd: 1}\n",
    "prices:\n  gpt-4.1: &price {input: 2}\n  other: *price\nbudget:\n  # hard_cap_usd: 3\n",
    "---\n{\"index\": {\"exclude\": [a, b]}, otlp.project: \"a # b\"}\n",
];
const WORDS: [&str; 14] = [
    "budget:",
    "hard_cap_usd: ",
    "index.exclude: ",
    "prices:\n  ",
    "\n  ",
    " # note",
    "- ",
    ": ",
    ", ",
    "{}",
    "[]",
    "|\n",
    "? ",
    "~",
];

#[test]
fn settings() {
    let changes = [
        (SettingName::new("budget.hard_cap_usd"), json!(30)),
        (SettingName::new("index.exclude"), json!(["a", "*.b"])),
        (SettingName::new("prices.gpt-4.1.input"), json!(0.5)),
    ];
    runecho_fuzz::fuzz(&SEEDS, &WORDS, |text| {
        let Ok(before) = values_in(text) else {
            last_good::salvage(text);
            return;
        };
        let notes = |text: &str| text.lines().filter(|line| line.trim() == "# note").count();
        let (name, value) = &changes[text.len() % changes.len()];
        let Some(with_it) = edited(text, name, Some(value)) else { return };
        let Some(without_it) = edited(&with_it, name, None) else { return };

        let mut others = before;
        others.retain(|keys, _| !keys.starts_with(name.keys()));
        assert_eq!(values_in(&without_it).unwrap(), others);
        // In quotes or a block of text, such a line is a part of the value.
        if !text.contains(['"', '\'', '|', '>']) {
            assert!(notes(&without_it) >= notes(text), "{without_it}");
        }
    });
}
