//! Turns words into arguments. Patterns stay as they are: rules know what they could match.

use std::rc::Rc;

use super::Tracer;
use crate::mark;
use crate::options::is_among;
use crate::shell::{Part, Word};

impl Tracer<'_> {
    pub(super) fn argv(&mut self, words: &[Word]) -> Vec<String> {
        match words.first().map(|word| &word.0[..]) {
            // Their arguments are assignments, whose values are not split.
            Some([Part::Text(name)]) if is_among(name, "export local declare readonly typeset") => {
                words.iter().map(|word| self.text(word)).collect()
            }
            _ => self.fields(words),
        }
    }

    pub(super) fn fields(&mut self, words: &[Word]) -> Vec<String> {
        let mut fields = Vec::new();
        for word in words {
            let mut open: Option<String> = None;
            for part in &word.0 {
                let values = self.values(part);
                let splits = matches!(
                    part,
                    Part::Variable { is_quoted: false, .. }
                        | Part::Substitution { is_quoted: false, .. }
                );
                let pieces: Vec<&str> = if splits {
                    values.iter().flat_map(|value| value.split_ascii_whitespace()).collect()
                } else {
                    values.iter().map(String::as_str).collect()
                };
                for (number, piece) in pieces.into_iter().enumerate() {
                    if number > 0 {
                        fields.extend(open.take());
                    }
                    open.get_or_insert_default().push_str(piece);
                }
            }
            fields.extend(open);
        }
        fields
    }

    /// A word that is not split, such as an assignment's value.
    pub(super) fn text(&mut self, word: &Word) -> String {
        word.0.iter().map(|part| self.values(part).join(" ")).collect()
    }

    fn values(&mut self, part: &Part) -> Rc<[String]> {
        let values = match part {
            Part::Text(text) => [text.clone()].into(),
            Part::Home(None) => self.variable("HOME").unwrap_or_else(|| [mark::unknown()].into()),
            Part::Home(Some(user)) if user == "root" => ["/root".to_owned()].into(),
            Part::Home(Some(user)) => {
                let home = self.around.home.as_deref().unwrap_or("/home/user".as_ref());
                [home.with_file_name(user).to_string_lossy().into_owned()].into()
            }
            Part::Variable { name, default, .. } => {
                let default = default.as_ref().map(|word| self.text(word));
                match (self.variable(name), default) {
                    (Some(value), Some(default)) if value.iter().all(String::is_empty) => {
                        [default].into()
                    }
                    (Some(value), _) => value,
                    (None, _) => [mark::unknown()].into(),
                }
            }
            Part::Substitution { script, .. } => {
                let stdout = self.subshell(|tracer| tracer.node(script, ""));
                [stdout.trim_end_matches('\n').to_owned()].into()
            }
            Part::Process { script, is_input } => {
                let stdin = if *is_input { String::new() } else { mark::unknown() };
                let stdout = self.subshell(|tracer| tracer.node(script, &stdin));
                let path = format!("/dev/fd/{}", 100 + self.written.len());
                self.written.insert(path.clone().into(), stdout);
                [path].into()
            }
            Part::Opaque(word) => {
                self.text(word);
                [mark::unknown()].into()
            }
        };
        if self.is_spent(values.iter().map(|value| value.len() + super::STRING_COST).sum()) {
            [mark::unknown()].into()
        } else {
            values
        }
    }

    fn variable(&self, name: &str) -> Option<Rc<[String]>> {
        match name.parse::<usize>() {
            Ok(number) if number > 0 => Some(
                [self.scope.variables.get("@")?.get(number - 1).cloned().unwrap_or_default()]
                    .into(),
            ),
            _ if name == "PWD" => Some([self.scope.cwd.clone()].into()),
            _ => self.scope.variables.get(name).cloned(),
        }
    }
}
