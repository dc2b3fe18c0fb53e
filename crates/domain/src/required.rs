//! The files that a rung requires. They may be private, so no message quotes one.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::civil::Date;
use runecho_workspace::{file, keys};

use crate::Rung;
use crate::binding::RequiredFile;

impl Rung {
    pub fn check_requirements(&self, root: &Path) -> Result<()> {
        self.requires.iter().try_for_each(|required| {
            required
                .check(root)
                .with_context(|| format!("the rung `{}` requires {}", self.id, required.file))
        })
    }
}

impl RequiredFile {
    fn check(&self, root: &Path) -> Result<()> {
        let path = root.join(&self.file);
        ensure!(path.is_file(), "it does not exist");
        if let Some(limit) = self.max_age_seconds {
            let age = fs_err::metadata(&path)?.modified()?.elapsed().unwrap_or_default();
            ensure!(age.as_secs() <= limit, "it is more than {limit} s old");
        }
        if self.fields.is_empty() && self.expiry_field.is_none() {
            return Ok(());
        }
        let text = file::read_text(&path)?.unwrap_or_default();
        let value =
            |name: &str| field(&text, name).with_context(|| format!("it has no line `{name}: …`"));
        self.fields.iter().try_for_each(|name| value(name).map(drop))?;
        let Some(name) = &self.expiry_field else { return Ok(()) };
        let last_day = value(name)?.parse::<Date>().ok();
        let last_day =
            last_day.with_context(|| format!("its `{name}` is not a date such as 2030-01-31"))?;
        ensure!(runecho_workspace::today().0.parse::<Date>()? <= last_day, "it has expired");
        Ok(())
    }
}

/// The value of a field in front matter or Markdown, as in `- **Signed:** A`.
/// A blank or a refusal is no value.
fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let bare = |text: &'a str| text.trim_matches([' ', '\t', '-', '*', '_', '"', '\'']);
    let mut pairs = text.lines().filter_map(|line| line.split_once(':'));
    let value = bare(pairs.find(|(key, _)| keys::is_same_name(bare(key), name))?.1);
    if ["", "no", "false", "null", "todo", "tbd"].contains(&&*value.to_lowercase()) {
        None
    } else {
        Some(value)
    }
}
