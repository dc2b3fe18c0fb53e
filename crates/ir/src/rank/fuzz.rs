//! The fuzz target of all that reads a prompt.

use super::{Clues, Query};

const SEEDS: &[&str] = &[
    "see @app/(shop)/[id]/page.tsx:12-30 and https://code.example/a/blob/main/b.py#L4",
    "ValueError: coupon 'X1' has been used up\n  File \"C:\\app\\cart.py\", line 2",
    "[Image #1] 修复“购物车” in v1.2.3, SHOP-412\n\tat com.shop.Cart.total(Cart.java:1)",
];
const WORDS: &[&str] =
    &["@", "/[", "/(", ")", "]", ":1", "#L", "-", "\"", "“", "”", "`", "http://", "[Image ", "车"];

#[test]
fn prompts() {
    runecho_fuzz::fuzz(SEEDS, WORDS, |prompt| {
        let clues = Clues::of(prompt, None);
        for lines in clues.mentions.iter().filter_map(|mention| mention.lines.as_ref()) {
            assert!((1..=*lines.end()).contains(lines.start()));
        }
        if !prompt.contains('[') && !prompt.contains("://") {
            assert_eq!(clues.query.len(), Query::new(prompt).len());
        }
    });
}
