//! Whatever turns the hooks off. A repository can, through its settings for the host.

use runecho_config::{Environment, env};
use runecho_store::{Project, file};
use serde::Serialize;
use serde_json::Value;

#[derive(Debug, Serialize)]
pub struct OffSwitch {
    pub name: &'static str,
    pub place: String,
}

pub fn off_switches(env: &Environment) -> Vec<OffSwitch> {
    let mut files =
        Vec::from_iter(env.host_config_dir.as_ref().map(|dir| dir.join("settings.json")));
    if let Some(project) = Project::find(env.root_search(&env.cwd)) {
        files.extend(
            ["settings.json", "settings.local.json"]
                .map(|name| project.root().join(".claude").join(name)),
        );
    }
    let mut found = Vec::from_iter(
        env.is_off.then(|| OffSwitch { name: env::OFF, place: "the environment".to_owned() }),
    );
    for path in files {
        let text = file::read_text(&path).ok().flatten().unwrap_or_default();
        let settings: Value = serde_json::from_str(&text).unwrap_or_default();
        for (name, value) in [
            ("disableAllHooks", &settings["disableAllHooks"]),
            (env::OFF, &settings["env"][env::OFF]),
        ] {
            if !value.is_null() && env::is_on(value.to_string().trim_matches('"')) {
                found.push(OffSwitch { name, place: path.display().to_string() });
            }
        }
    }
    found
}
