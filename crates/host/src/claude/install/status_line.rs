//! The command for the status line, which runs the user's own first if they have one.
//!
//! The host's shell joins the two. If `ai-governor` ran the user's command, then whoever may run
//! `ai-governor` could run anything through it, unseen by the guard and by the host's rules.

use std::path::Path;

use anyhow::Result;

use crate::install::plan::quote;

/// What stands before and after the user's quoted command. Both commands get the same input, and a line each.
const BEFORE_USERS: &str =
    r#"runecho_input=$(cat); runecho_own=$(printf '%s\n' "$runecho_input" | eval "#;
const AFTER_USERS: &str = r#"); [ -z "$runecho_own" ] || printf '%s\n' "$runecho_own"; printf '%s\n' "$runecho_input" | "#;
/// The user's line is shown even when RunEcho's programs are gone.
const AFTER_OURS: &str = " || true";

/// What a status line's command is made of.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct StatusLine {
    pub(crate) users_command: Option<String>,
    pub(crate) has_ours: bool,
}

impl StatusLine {
    pub(crate) fn parse(command: &str) -> Self {
        if is_ours(command) {
            return Self { users_command: None, has_ours: true };
        }
        let users_part = || {
            let both = command.strip_prefix(BEFORE_USERS)?.strip_suffix(AFTER_OURS)?;
            let (quoted, ours) = both.rsplit_once(AFTER_USERS)?;
            let [users] = shlex::split(quoted)?.try_into().ok()?;
            if is_ours(ours) { Some(users) } else { None }
        };
        match users_part() {
            Some(users) => Self { users_command: Some(users), has_ours: true },
            None if command.trim().is_empty() => Self::default(),
            None => Self { users_command: Some(command.to_owned()), has_ours: false },
        }
    }

    /// Returns whether the user's own command calls RunEcho's, so that there is nothing to add.
    pub(crate) fn is_called_by_user(&self) -> bool {
        self.users_command
            .as_ref()
            .is_some_and(|it| it.contains("ai-governor") && it.contains(" statusline"))
    }

    /// Returns the command that shows the user's line and that of the `ai-governor` in `bin_dir`.
    pub(crate) fn command_with_ours(&self, bin_dir: &Path) -> Result<String> {
        let ours = format!("{} statusline", quote(&bin_dir.join("ai-governor"))?);
        let Some(users) = &self.users_command else { return Ok(ours) };
        Ok(format!("{BEFORE_USERS}{}{AFTER_USERS}{ours}{AFTER_OURS}", shlex::try_quote(users)?))
    }
}

fn is_ours(command: &str) -> bool {
    let words = shlex::split(command).unwrap_or_default();
    matches!(&words[..], [program, subcommand] if Path::new(program).ends_with("ai-governor") && subcommand == "statusline")
}
