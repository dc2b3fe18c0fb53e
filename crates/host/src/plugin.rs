//! RunEcho as a plugin, which a host installs from this repository. Its files are in `hooks/plugin`.

use runecho_workspace::{Environment, HostFacts, HostProfile};

use crate::doctor::Check;

/// What a host calls the plugin: its name, and that of its marketplace.
pub(crate) const ID: &str = "runecho@runecho";
/// What a host puts before the names of the plugin's skills and agents.
pub(crate) const PREFIX: &str = "runecho:";

/// Says how the plugin stands in `host`, if the user has added it.
pub(crate) fn check(env: &Environment, host: &dyn HostFacts) -> Option<Check> {
    if !host.has_plugin(env) {
        return None;
    }
    let HostProfile { name, title, .. } = host.profile();
    if !host.is_installed(env) {
        return Some(Check::ok("plugin", format!("is turned on in {title}")));
    }
    Some(Check::warning(
        "plugin",
        format!(
            "{title} has the plugin and an ordinary install; each hook runs once, but the skills are listed twice"
        ),
        format!("run `{name} plugin remove {ID}`"),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::install::hooks_file::{HookEntry, HooksFile};
    use crate::{Hook, claude, codex};

    #[track_caller]
    fn check_entries(file: &str, mut expected: Vec<HookEntry>) {
        let mut found = HooksFile::parse(file).unwrap().entries();
        for entries in [&mut found, &mut expected] {
            entries.sort_by_key(|entry| format!("{entry:?}"));
        }
        assert_eq!(found, expected);
    }

    fn command(host: &str, hook: Hook) -> String {
        format!("exec \"$CLAUDE_PLUGIN_ROOT/hooks/plugin/run.sh\" {host} {}", hook.name())
    }

    #[test]
    fn the_plugin_registers_what_the_installer_does() {
        let in_claude = |hook| {
            let registrations = claude::registration::registrations(hook).into_iter();
            registrations.map(move |it| it.entry(&command("claude", hook)))
        };
        let expected = Hook::ALL.into_iter().flat_map(in_claude).collect();
        check_entries(include_str!("../../../hooks/plugin/claude.json"), expected);

        let in_codex = |hook: Hook| HookEntry {
            blocks_on_failure: hook.is_guard(),
            ..codex::install::registration(hook).entry(&command("codex", hook))
        };
        check_entries(
            include_str!("../../../hooks/plugin/codex.json"),
            Hook::ALL.map(in_codex).into(),
        );
    }

    /// A host updates a plugin only when its version changes.
    #[test]
    fn the_manifests_have_this_releases_version() {
        for manifest in [
            include_str!("../../../.claude-plugin/plugin.json"),
            include_str!("../../../.codex-plugin/plugin.json"),
        ] {
            let manifest: serde_json::Value = serde_json::from_str(manifest).unwrap();
            assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
            assert_eq!(format!("{}:", manifest["name"].as_str().unwrap()), PREFIX);
        }
    }
}
