//! What the model is told of a project's goals.

use super::rig::Host;
use crate::support::{assert_has, assert_lacks};

#[test]
#[ignore = "needs Claude Code"]
fn the_model_gets_the_titles_of_goals_and_none_of_their_values() {
    let host = Host::installed();
    let (sandbox, store) = (&host.sandbox, tempfile::tempdir().unwrap());
    sandbox.write(".ai/domains/.gitkeep", "");
    sandbox.write(".ai/goals.md", "## G0: Faster checkout\nCurrent: nine seconds\n");
    sandbox.write(store.path().join("GOALS/GOALS.md"), "- G1: Get fit\n  Current: 97 kg\n");
    std::os::unix::fs::symlink(store.path(), sandbox.project.join("USER")).unwrap();

    let mut session = host.start(&[]);
    let request = session.send("Work on the tax").first_request();
    session.exit();
    assert_has!(request, "G0: Faster checkout", "G1: Get fit");
    assert_lacks!(request, "nine seconds", "97 kg");
}
