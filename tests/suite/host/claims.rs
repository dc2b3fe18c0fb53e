//! An agent changes the code and misnames what it did.

use serde_json::json;

use super::rig::Host;
use crate::support::{Reply, assert_has, assert_lacks};

#[test]
#[ignore = "needs Claude Code"]
fn the_next_prompt_corrects_a_wrong_name_and_tells_only_of_others_changes() {
    let host = Host::installed();
    let mut session = host.start(&["--allowedTools", "Bash"]);
    session.send("Look at the cart");
    host.sandbox.wait_for_start_snapshot();

    let add = json!({"command": "echo 'def add_tax(): pass' >> src/cart.py"});
    let claim = Reply::say("Added `add_tax`, which runs after `apply_coupons`.");
    host.api.script("main", [Reply::call("Bash", &add), claim]);
    session.send("Add the tax");
    let told = session.send("Go on").first_request();
    assert_has!(told, "`apply_coupons`; the nearest is `apply_coupon`");
    assert_lacks!(told, "IR_DRIFT");

    host.sandbox.append("src/login.py", "def log_out(): pass\n");
    session.send("Look again");
    let history = session.send("And on").first_request();
    assert_has!(history, "+ log_out (src/login.py)");
    assert_eq!(["IR_DRIFT", "HALLUCINATION"].map(|it| history.matches(it).count()), [1, 1]);
    session.exit();
}
