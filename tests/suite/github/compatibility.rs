//! The parts of the compatibility and JSON tests that need `gh`. Freezing a release is one.

use serde_json::json;

use super::Rig;
use crate::compatibility::{Frozen, GITHUB_SERVER, answers, scenario};
use crate::json::{assert_shapes, shapes_of_script};
use crate::support::checkout;

/// With `RUNECHO_TEST_FREEZE=release-2`, it keeps the result as that fixture.
#[test]
#[ignore = "needs gh"]
fn this_version_can_be_frozen() {
    let rig = Rig::with_labels();
    scenario::equip(&rig);
    scenario::play(&rig, || rig.script("ai-task github sync"));
    let hub = rig.hub.state();
    let server = json!([hub.issues, hub.labels, hub.milestones, hub.comments]);
    drop(hub);
    rig.write(rig.home.join(GITHUB_SERVER), server.to_string());
    answers::record(&rig);

    let folder = match std::env::var_os("RUNECHO_TEST_FREEZE") {
        Some(name) => checkout("tests/fixtures").join(name),
        None => rig.home.join("frozen"),
    };
    Frozen::of(&rig).write(&folder);
    assert_in_step(&Frozen::read(&folder));
}

#[test]
#[ignore = "needs gh"]
fn what_a_release_synced_is_still_in_step() {
    Frozen::releases().iter().for_each(assert_in_step);
}

#[test]
#[ignore = "needs gh"]
fn json_of_the_github_commands() {
    let rig = Rig::new();
    scenario::equip(&rig);
    rig.set_tasks(&json!([{"id": "1", "title": "Tax", "item": {"type": "bug"}}]));
    let mut shapes = shapes_of_script(
        &rig,
        "ai-task github setup --json
         ai-task github sync
         ai-task github post 1 effort Small --json
         ai-task github show 1 effort --json
         ai-task github pr 1 --json
         ai-task edit 1 --title Ours
         ai-task add Refunds",
    );
    rig.edit_issue(1, &json!({"title": "Theirs"}));
    shapes += &shapes_of_script(&rig, "ai-task github sync --json");
    assert_shapes("ai-task-github", &shapes);
}

fn assert_in_step(release: &Frozen) {
    let rig = thawed(release);
    assert_eq!(answers::lost(&rig), [""; 0]);
    let (issues, linked) = (rig.hub.state().issues.len(), rig.task(2)["item"]["issue"].take());
    // Only what the last sync stored tells which side has changed.
    rig.edit_issue(serde_json::from_value(linked).unwrap(), &json!({"title": "Theirs"}));
    rig.github("sync").ok();
    assert_eq!(rig.task(2)["title"], "Theirs");
    assert_eq!(rig.hub.state().issues.len(), issues);
    rig.assert_settled();
}

fn thawed(release: &Frozen) -> Rig {
    let rig = Rig::new();
    scenario::equip(&rig);
    release.thaw(&rig);
    let mut hub = rig.hub.state();
    let server = serde_json::from_value(rig.read_json(rig.home.join(GITHUB_SERVER))).unwrap();
    (hub.issues, hub.labels, hub.milestones, hub.comments) = server;
    drop(hub);
    rig
}
