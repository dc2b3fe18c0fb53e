//! Whatever turns the hooks off. A repository can, through its settings for the host.

use runecho_workspace::config::{Environment, env, host_settings};
use runecho_workspace::{Project, file};
use serde::Serialize;
use serde_json::Value;

#[derive(Debug, Serialize)]
pub struct OffSwitch {
    pub name: &'static str,
    pub place: String,
}

pub fn off_switches(env: &Environment) -> Vec<OffSwitch> {
    let project = Project::find(env.root_search(&env.cwd));
    let mut files = host_settings::files(env, project.as_ref().map_or(&env.cwd, |it| it.root()));
    // In the home folder, the project's settings are the user's.
    files.dedup();
    let managed = host_settings::managed_files(env);
    let mut found = Vec::from_iter(
        env.is_off.then(|| OffSwitch { name: env::OFF, place: "the environment".to_owned() }),
    );
    for path in files {
        let text = file::read_text(&path).ok().flatten().unwrap_or_default();
        let settings: Value = serde_json::from_str(&text).unwrap_or_default();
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
