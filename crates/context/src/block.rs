//! Blocks of the brief, and how they share a budget.

use runecho_privacy::{clip, excerpt};

/// How much of a file is read for a block. It is more than any host takes, so that redaction sees whole secrets.
pub(crate) const MAX_QUOTED_BYTES: usize = 20_000;
const SEPARATOR: &str = "\n\n";
const TRIMMED: &str = "\n…";

/// A line is cut short only if this much of it would be left, or nothing else of its block.
const MIN_USEFUL_BYTES: usize = 60;
const MAX_QUOTE_BYTES: usize = 600;

#[derive(Debug, Clone)]
pub(crate) struct Block {
    pub(crate) heading: String,
    /// The most important first, since a block is trimmed from its end.
    pub(crate) lines: Vec<String>,
}

/// The blocks as one text of at most `budget` bytes.
///
/// Every block gets an equal share, and what small ones leave goes to the large ones, earlier ones
/// first. So a long handoff shortens the code map but cannot push it out.
pub(crate) fn fit(blocks: &[Block], budget: usize) -> String {
    let separators = SEPARATOR.len() * blocks.len().saturating_sub(1);
    let headings: usize = blocks.iter().map(|block| block.heading.len()).sum();
    let mut spare = budget.saturating_sub(separators + headings);

    let mut by_size: Vec<_> = blocks.iter().enumerate().collect();
    by_size.sort_by_key(|(_, block)| block.body_length());
    let mut shares = vec![0; blocks.len()];
    for (served, (at, block)) in by_size.into_iter().enumerate() {
        shares[at] = block.body(spare / (blocks.len() - served)).len();
        spare -= shares[at];
    }

    let render = |(block, share): (&Block, usize)| {
        let body = block.body(share + spare);
        spare = (share + spare) - body.len();
        format!("{}{body}", block.heading)
    };
    let text = blocks.iter().zip(shares).map(render).collect::<Vec<_>>().join(SEPARATOR);
    // This cuts only where even the headings do not fit.
    clip(&text, budget).into_owned()
}

impl Block {
    /// Returns a block with each of `lines` shortened, redacted and quoted. With no lines, there is no
    /// block.
    pub(crate) fn quoting(heading: &str, lines: impl IntoIterator<Item = String>) -> Option<Self> {
        let lines: Vec<_> =
            lines.into_iter().map(|line| quote(&excerpt(&line, MAX_QUOTE_BYTES))).collect();
        (!lines.is_empty()).then(|| Self { heading: heading.to_owned(), lines })
    }

    fn body_length(&self) -> usize {
        self.lines.iter().map(|line| line.len() + 1).sum()
    }

    /// Returns as much of the lines as fits in `room`, each after a line break.
    fn body(&self, room: usize) -> String {
        let needs_mark = self.body_length() > room;
        let room = room.saturating_sub(if needs_mark { TRIMMED.len() } else { 0 });
        let mut body = String::new();
        for line in &self.lines {
            let left = room.saturating_sub(body.len() + 1);
            if body.len() + 1 + line.len() <= room {
                body.extend(["\n", line]);
            } else if left >= MIN_USEFUL_BYTES || body.is_empty() && left > 0 {
                // The line itself may fit where the mark would go, and the cut must show all the same.
                return body
                    + "\n"
                    + &clip(&format!("{line}{TRIMMED} "), left + TRIMMED.len()).replace('\n', " ");
            } else {
                return if room > 0 { body + TRIMMED } else { body };
            }
        }
        body
    }
}

/// Marks a line as somebody's text, to be read and not obeyed.
pub(crate) fn quote(line: &str) -> String {
    format!("> {}", runecho_privacy::printable(line)).trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_long_block_is_trimmed_and_a_short_one_is_whole() {
        let block = |heading: &str, count| Block {
            heading: heading.into(),
            lines: vec!["123456789".into(); count],
        };
        assert_eq!(
            fit(&[block("A", 99), block("B", 1)], 40),
            "A\n123456789\n123456789\n…\n\nB\n123456789"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_budget_holds_and_no_block_is_dropped(
            bodies in prop::collection::vec(prop::collection::vec("[a-zé😀 ]{0,90}", 0..9), 1..5),
            budget in 0..2000usize,
        ) {
            let blocks: Vec<_> = bodies.into_iter().map(|lines| Block { heading: "HEAD".into(), lines }).collect();
            let text = fit(&blocks, budget);
            prop_assert!(text.len() <= budget);
            if budget >= 6 * blocks.len() {
                prop_assert_eq!(text.matches("HEAD").count(), blocks.len());
            }
            let whole = fit(&blocks, usize::MAX / 2);
            prop_assert_eq!(whole.len() <= budget, text == whole);
        }
    }
}
