//! The words and the CSV in which the command and the dashboard give a [`Spend`].

use runecho_privacy::excerpt;
use runecho_session::{dollars, priced_dollars, tokens};

use super::{Cause, Row, Spend};
use crate::spreadsheet::{as_text, table};

const CSV_HEADER: &str = "key,cost_usd,input_tokens,output_tokens,cache_read_tokens,cache_write_tokens,total_tokens,unpriced_tokens,project,title";

impl Spend {
    /// Returns the total, with `~` if a part of it is inferred.
    pub fn total(&self) -> String {
        format!("{}{}", if self.estimated { "~" } else { "" }, dollars(self.total_cost_usd))
    }

    /// Returns the share of the total that `cause` has, as a percentage.
    pub fn share_of(&self, cause: &Cause) -> String {
        format!("{:.0}%", 100.0 * cause.cost_usd / self.total_cost_usd.max(f64::MIN_POSITIVE))
    }

    /// Returns a sentence for each thing that the reader must know of the total.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.api_equivalent {
            notes.push(
                "You have a subscription, so the dollars are the API's equivalent, and no bill."
                    .to_owned(),
            );
        }
        notes.extend(self.limits.iter().map(|limit| format!("{limit}.")));
        for unpriced in &self.unpriced {
            let model = excerpt(&unpriced.model, 100);
            notes.push(format!(
                "Unpriced: `{model}` used {} tokens, which are not in the total. Set `prices.{model}.input` and `.output` to count them.",
                tokens(unpriced.tokens.total_tokens)
            ));
        }
        if self.estimated {
            notes.push("~ The usage of some compactions is on no record, and is inferred from the context's size.".to_owned());
        }
        notes
    }

    /// Returns a header and the rows, without a last line end. A row that has no price has an empty cost.
    pub fn csv(&self) -> String {
        let cells = |row: &Row| {
            let text = |text: Option<&String>| text.map_or(String::new(), |it| as_text(it));
            [
                as_text(&row.key),
                row.cost_usd.map_or(String::new(), |usd| format!("{usd:.6}")),
                row.tokens.input_tokens.to_string(),
                row.tokens.output_tokens.to_string(),
                row.tokens.cache_read_tokens.to_string(),
                row.tokens.cache_write_tokens.to_string(),
                row.tokens.total_tokens.to_string(),
                row.unpriced_tokens.to_string(),
                text(row.project.as_ref()),
                text(row.title.as_ref()),
            ]
        };
        table(CSV_HEADER, self.rows.iter().map(cells))
    }
}

impl Row {
    /// Returns the cost, with word of the tokens that it leaves out.
    pub fn cost(&self) -> String {
        priced_dollars(self.cost_usd.unwrap_or(0.0), self.unpriced_tokens)
    }
}
