//! The list of tasks as CSV, in which nobody's text becomes a spreadsheet's formula.

use runecho_privacy::{printable, redact};

use crate::Summary;

const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub fn csv(summaries: &[Summary]) -> String {
    let row = |Summary { task, session_count, total_cost }: &Summary| {
        let [id, status, title] = [&task.id, task.status.name(), &task.title].map(cell);
        format!("{id},{status},{session_count},{total_cost:.4},{title}")
    };
    let header = "id,status,sessions,cost_usd,title".to_owned();
    [header].into_iter().chain(summaries.iter().map(row)).collect::<Vec<_>>().join("\n")
}

fn cell(text: &str) -> String {
    let defused = |part: &str| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        if start.starts_with(FORMULA_STARTS) { format!("'{part}") } else { part.to_owned() }
    };
    // Where a comma is the decimal sign, a spreadsheet starts a cell at each semicolon.
    let parts: Vec<_> = printable(&redact(text)).split(';').map(defused).collect();
    format!("\"{}\"", parts.join(";").replace('"', "\"\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_starts_a_formula_or_a_row() {
        for (text, expected) in [
            ("Fix \"a, b\"; then c", r#""Fix ""a, b""; then c""#),
            ("=1+1", r#""'=1+1""#),
            ("\t@SUM(A1)", r#""' @SUM(A1)""#),
            ("a\r\n-1", r#""a  -1""#),
            ("a;+1;\"=2", r#""a;'+1;'""=2""#),
        ] {
            assert_eq!(cell(text), expected);
        }
    }
}
