//! The three figures by which a classifier is judged.

use std::fmt;

use runecho_governor::classifier::Route;

#[derive(Default)]
pub(crate) struct Figures {
    right: Share,
    /// Of the haiku and sonnet prompts, those sent to opus or the pipeline.
    sent_up: Share,
    /// Of the other prompts, those sent to haiku.
    sent_down: Share,
}

impl Figures {
    pub(crate) fn of(labels_and_answers: impl Iterator<Item = (Route, Route)>) -> Self {
        let mut figures = Self::default();
        for (label, answer) in labels_and_answers {
            figures.right.count(answer == label);
            if label <= Route::Sonnet {
                figures.sent_up.count(answer > Route::Sonnet);
            }
            if label != Route::Haiku {
                figures.sent_down.count(answer == Route::Haiku);
            }
        }
        figures
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "right {}, sent up {}, sent down {}",
            self.right, self.sent_up, self.sent_down
        )
    }
}

#[derive(Default)]
struct Share {
    hits: usize,
    total: usize,
}

impl Share {
    fn count(&mut self, is_hit: bool) {
        self.hits += usize::from(is_hit);
        self.total += 1;
    }
}

impl fmt::Display for Share {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = 100.0 * self.hits as f64 / self.total as f64;
        write!(formatter, "{percent:.1}% ({}/{})", self.hits, self.total)
    }
}
