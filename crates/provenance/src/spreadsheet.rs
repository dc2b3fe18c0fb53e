//! Tables as CSV, in which nobody's text becomes a spreadsheet's formula or number.

use csv::{QuoteStyle, WriterBuilder};
use runecho_privacy::{printable, redact};

use crate::Summary;

const HEADER: &str = "id,status,sessions,cost_usd,title";
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// The header and one row for each task, without a last line end.
pub fn csv(summaries: &[Summary]) -> String {
    table(
        HEADER,
        summaries.iter().map(|Summary { task, session_count, total_cost, unpriced_tokens }| {
            [
                without_formulas(&task.id),
                as_text(task.status.name()),
                session_count.to_string(),
                if *unpriced_tokens > 0 && *total_cost <= 0.0 {
                    String::new()
                } else {
                    format!("{total_cost:.4}")
                },
                as_text(&task.title),
            ]
        }),
    )
}

/// Returns `header` and `rows`, without a last line end. Text in the rows has been through [`as_text`].
pub(crate) fn table<const N: usize>(
    header: &str,
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let mut bytes = format!("{header}\n").into_bytes();
    let mut writer =
        WriterBuilder::new().quote_style(QuoteStyle::NonNumeric).from_writer(&mut bytes);
    for row in rows {
        writer.write_record(row).expect("rows of one length can be written to memory");
    }
    drop(writer);
    String::from_utf8_lossy(&bytes).trim_end_matches('\n').to_owned()
}

/// A cell that a spreadsheet shows as it was typed, even if that is `007`.
pub(crate) fn as_text(text: &str) -> String {
    let cell = without_formulas(text);
    if cell.parse::<f64>().is_ok() { format!("'{cell}") } else { cell }
}

/// `text` redacted and on one line, with a `'` wherever a formula could start.
fn without_formulas(text: &str) -> String {
    let escaped = |part: &str| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        if start.starts_with(FORMULA_STARTS) { format!("'{part}") } else { part.to_owned() }
    };
    // Where a comma is the decimal sign, a spreadsheet starts a cell at each semicolon.
    printable(&redact(text)).split(';').map(escaped).collect::<Vec<_>>().join(";")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_becomes_a_formula_a_number_or_a_row() {
        for (text, expected) in [
            ("Fix \"a, b\"; then c", r#""Fix ""a, b""; then c""#),
            ("=1+1", r#""'=1+1""#),
            ("\t@SUM(A1)", r#""' @SUM(A1)""#),
            ("a\r\n-1", r#""a  -1""#),
            ("a;+1;\"=2", r#""a;'+1;'""=2""#),
            ("007", r#""'007""#),
        ] {
            let row = ["1", "done", "2", "0.5000", &as_text(text)].map(str::to_owned);
            assert_eq!(
                table(HEADER, [row].into_iter()),
                format!("{HEADER}\n1,\"done\",2,0.5000,{expected}")
            );
        }
    }
}
