//! Searches the notes that iAI keeps in `MEMORY/`.

use anyhow::Result;
use runecho_privacy::excerpt;
use serde::Serialize;
use serde_json::Value;

use crate::goal::Documents;

const MEMORY: &str = "MEMORY";
const MAX_NOTE_BYTES: usize = 600;

/// A line of Markdown, or a record of a log.
#[derive(Debug, Serialize)]
pub struct Note {
    pub file: String,
    pub line: usize,
    pub text: String,
}

impl Documents<'_> {
    /// The notes that have all of `words`, and an error for each file that cannot be read.
    pub fn memory(&self, words: &[String]) -> Result<(Vec<Note>, Vec<anyhow::Error>)> {
        let words: Vec<_> = words.iter().map(|word| word.to_lowercase()).collect();
        let (mut notes, mut errors, mut pending) =
            (Vec::new(), Vec::new(), vec![MEMORY.to_owned()]);
        while let Some(file) = pending.pop() {
            pending.extend(self.list(&file)?.iter().rev().map(|name| format!("{file}/{name}")));
            let Some((_, extension @ ("md" | "jsonl"))) = file.rsplit_once('.') else { continue };
            let source = self.read(&file).map_err(|error| errors.push(error)).ok().flatten();
            for (text, line) in source.iter().flat_map(|it| it.text.lines().zip(1..)) {
                let text = if extension == "md" { Some(text.to_owned()) } else { record(text) };
                let Some(text) = text.filter(|text| !text.trim().is_empty()) else { continue };
                let lower = text.to_lowercase();
                if words.iter().all(|word| lower.contains(word)) {
                    notes.push(Note {
                        file: file.clone(),
                        line,
                        text: excerpt(&text, MAX_NOTE_BYTES),
                    });
                }
            }
        }
        Ok((notes, errors))
    }
}

/// A torn line is none.
fn record(line: &str) -> Option<String> {
    serde_json::from_str::<Value>(line).ok().map(|value| value.to_string())
}
