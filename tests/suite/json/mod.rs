//! The shape of every JSON output. A snapshot may gain a field; one that loses a field, or changes
//! its type, breaks someone's script.

mod commands;
mod hooks;
mod mcp;
mod shape;

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

use self::shape::Shape;
use crate::compatibility::{Frozen, scenario};
use crate::support::{Sandbox, checkout};

pub(crate) use self::commands::shapes_of_script;

const SNAPSHOTS: &str = "tests/suite/json/snapshots";

/// Each under its heading.
#[derive(Default)]
struct Shapes(BTreeMap<String, Shape>);

impl Shapes {
    fn of(&mut self, heading: &str) -> &mut Shape {
        self.0.entry(heading.to_owned()).or_default()
    }

    fn text(&self) -> String {
        let parts = self.0.iter().map(|(name, shape)| format!("## {name}\n{}\n\n", shape.text()));
        parts.collect::<Vec<_>>().concat()
    }
}

/// A copy of what this version stores in the scenario, which is played only once.
fn populated() -> Sandbox {
    static PLAYED: LazyLock<Frozen> = LazyLock::new(|| {
        let sandbox = scenario::stage();
        scenario::play(&sandbox, || {
            // As a sync with GitHub would, which needs `gh`.
            let mut ledger = sandbox.read_json(".ai/tasks.json");
            for task in ledger["tasks"].as_array_mut().unwrap() {
                if ["5", "7"].iter().any(|id| task["id"] == *id) {
                    task["item"]["issue"] =
                        task["id"].as_str().unwrap().parse::<u64>().unwrap().into();
                }
            }
            sandbox.write(".ai/tasks.json", ledger.to_string());
        });
        Frozen::of(&sandbox)
    });
    let sandbox = scenario::stage();
    PLAYED.thaw(&sandbox);
    sandbox
}

pub(crate) fn assert_shapes(name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(checkout(SNAPSHOTS));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}

#[track_caller]
fn assert_each_has_a_snapshot(headings: impl IntoIterator<Item = String>) {
    let files = fs::read_dir(checkout(SNAPSHOTS)).unwrap().map(|it| it.unwrap().path());
    let accepted = files.filter(|it| it.extension().is_some_and(|it| it == "snap"));
    let all: String = accepted.map(|it| fs::read_to_string(it).unwrap()).collect();
    let (known, missing): (Vec<_>, Vec<_>) =
        headings.into_iter().partition(|it| all.contains(&format!("\n## {it}\n")));
    assert!(missing.is_empty() && !known.is_empty(), "no snapshot for {missing:?}");
}
