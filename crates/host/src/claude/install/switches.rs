//! Whatever turns the hooks off. A repository can, through its settings for the host.

use runecho_workspace::{Workspace, env};

use crate::claude::settings;
use crate::doctor::OffSwitch;

pub(crate) fn off_switches(workspace: &Workspace) -> Vec<OffSwitch> {
    let env = workspace.env();
    let mut files = settings::files(env, workspace.project().root());
    // In the home folder, the project's settings are the user's.
    files.dedup();
    let (managed, mut found) = (settings::managed_files(env), Vec::new());
    for path in files {
        let settings = settings::read(&path).unwrap_or_default();
        let mut switches = vec![
            ("disableAllHooks", settings["disableAllHooks"].clone()),
            (env::OFF, settings["env"][env::OFF].clone()),
        ];
        if managed.contains(&path) {
            let locked = &settings["strictPluginOnlyCustomization"];
            let locks_hooks =
                *locked == true || locked.as_array().is_some_and(|it| it.contains(&"hooks".into()));
            switches.push(("strictPluginOnlyCustomization", locks_hooks.into()));
            switches.push(("allowManagedHooksOnly", settings["allowManagedHooksOnly"].clone()));
        }
        for (name, value) in switches {
            if !value.is_null() && env::is_on(value.to_string().trim_matches('"')) {
                found.push(OffSwitch { name, place: path.display().to_string() });
            }
        }
    }
    found
}
