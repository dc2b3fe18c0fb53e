//! The code that switches a shell to a profile.
//!
//! The shell itself runs the key's command, so the key never passes through RunEcho. If that command
//! fails or prints nothing, no variable changes.

use std::path::Path;

use anyhow::{Context, Result};

use super::Profile;
use crate::claude::variables;

const NO_KEY: &str = "claude-profile: the key command gave no key, so nothing was changed";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shell {
    /// bash and zsh.
    Posix,
    Fish,
    PowerShell,
}

impl Shell {
    /// `claude-profile NAME` switches, and with no name it lists.
    pub fn function(self, bin_dir: &Path) -> Result<String> {
        let governor = self.quote(utf8(&bin_dir.join("ai-governor"))?);
        Ok(match self {
            Self::Posix => format!(
                r#"claude-profile() {{
  [ $# -gt 0 ] || {{ {governor} profile list; return; }}
  local code key
  code=$({governor} profile env --shell bash -- "$1") && eval "$code"
}}"#
            ),
            Self::Fish => format!(
                r"function claude-profile
    if test (count $argv) -eq 0
        {governor} profile list
        return
    end
    set -l code ({governor} profile env --shell fish -- $argv[1]); or return
    string join \n -- $code | source
end"
            ),
            Self::PowerShell => format!(
                r#"function claude-profile([string]$Name) {{
    if (-not $Name) {{ & {governor} profile list; return }}
    $code = & {governor} profile env --shell powershell $Name
    if ($LASTEXITCODE -eq 0) {{ Invoke-Expression ($code -join "`n") }}
}}"#
            ),
        })
    }

    pub fn switch_to(self, profile: &Profile) -> Result<String> {
        let config_dir = profile.config_dir.as_deref().map(utf8).transpose()?;
        let lines = [
            self.assign(variables::CONFIG_DIR, config_dir.map(|dir| self.quote(dir))),
            self.assign(
                variables::BASE_URL,
                profile.base_url.as_deref().map(|url| self.quote(url)),
            ),
            self.assign(
                variables::API_KEY,
                profile.key_command.as_ref().map(|_| "\"$key\"".to_owned()),
            ),
        ];
        let lines = lines.join("\n");
        let Some(command) = profile.key_command.as_deref().map(|it| self.quote(it)) else {
            return Ok(lines);
        };
        Ok(match self {
            Self::Posix => format!(
                "if key=$(sh -c {command}) && [ -n \"$key\" ]; then\n{lines}\nelse\necho '{NO_KEY}' >&2; false\nfi"
            ),
            Self::Fish => format!(
                "if set -l key (sh -c {command}); and test -n \"$key\"\n{lines}\nelse\necho '{NO_KEY}' >&2; false\nend"
            ),
            Self::PowerShell => format!(
                "$key = sh -c {command}\nif ($LASTEXITCODE -eq 0 -and $key) {{\n{lines}\n}} else {{ Write-Error '{NO_KEY}' }}"
            ),
        })
    }

    /// Returns the line that sets the variable `name`. With no `value`, it clears the variable.
    fn assign(self, name: &str, value: Option<String>) -> String {
        match (self, value) {
            (Self::Posix, Some(value)) => format!("export {name}={value}"),
            (Self::Posix, None) => format!("unset {name}"),
            (Self::Fish, Some(value)) => format!("set -gx {name} {value}"),
            (Self::Fish, None) => format!("set -eg {name}; or true"),
            (Self::PowerShell, Some(value)) => format!("$env:{name} = {value}"),
            (Self::PowerShell, None) => format!("$env:{name} = $null"),
        }
    }

    fn quote(self, text: &str) -> String {
        let mut quoted = String::from('\'');
        for character in text.chars() {
            match (self, character) {
                (Self::Posix, '\'') => quoted.push_str(r"'\''"),
                (Self::Fish, '\'' | '\\') => quoted.extend(['\\', character]),
                // PowerShell takes typographic quotes for plain ones.
                (Self::PowerShell, '\'' | '\u{2018}'..='\u{201b}') => quoted.extend([character; 2]),
                _ => quoted.push(character),
            }
        }
        quoted + "'"
    }
}

fn utf8(path: &Path) -> Result<&str> {
    path.to_str().with_context(|| format!("{} is not UTF-8; choose another folder", path.display()))
}
