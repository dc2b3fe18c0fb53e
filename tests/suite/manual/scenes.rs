//! What a page takes for granted: a project, and the sessions that have worked on it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use runecho_workspace::programs::{BINARIES, LINK, LINKED_BINARY};
use serde_json::json;

use super::page::Page;
use crate::support::{Sandbox, run};

const SESSION: &str = "7f3a91c2-5d0e-4b8a-9c41-2e6f8a7b3d10";

/// A sandbox for the page, and the folder in which its reader starts.
pub(super) fn set(page: &Page) -> (Sandbox, PathBuf) {
    let mut sandbox = Sandbox::shop();
    furnish(&mut sandbox);
    if page.is_guide() {
        fs::remove_dir_all(&sandbox.project).unwrap();
        fs::create_dir(&sandbox.project).unwrap();
        let home = sandbox.home.clone();
        return (sandbox, home);
    }
    match page.path.as_str() {
        "docs/reference/budget.md"
        | "docs/reference/exports.md"
        | "docs/reference/handoffs.md"
        | "docs/reference/spend.md" => {
            sandbox.run(&["ai-task", "add", "Add sales tax", "--verify", "./test.sh"]).ok();
            add_sales_tax(&sandbox);
        }
        "docs/reference/undo.md" => {
            sandbox.append("src/cart.py", "TAX = 20\n");
            sandbox.write("notes.txt", "Ask about Norway\n");
            sandbox.shell_call(SESSION, "python3 cleanup.py", || {
                sandbox.git(&["checkout", "."]);
                sandbox.git(&["clean", "-f", "notes.txt"]);
            });
        }
        "docs/reference/code-checks.md" => {
            sandbox.write("src/checkout.py", CHECKOUT);
            sandbox.commit();
        }
        "docs/reference/guards.md" => {
            sandbox.append("src/cart.py", "# Not saved yet.\n");
            ask_in_opencode(&sandbox, "git reset --hard");
        }
        _ => {}
    }
    let project = sandbox.project.clone();
    (sandbox, project)
}

/// Leaves what a line that is not run would have left, where the page goes on from that.
pub(super) fn stand_in(page: &str, line: &str, sandbox: &Sandbox) {
    match (page, line.split_whitespace().next()) {
        ("docs/getting-started.md", Some("bash")) => install(sandbox),
        ("docs/getting-started.md", Some("claude")) => add_sales_tax(sandbox),
        ("docs/safety.md", Some("claude")) => {
            let session = "8e4b02d3-6e1f-4c9b-8d52-3f709b8c4e21";
            sandbox.prompt(session, "Run it");
            sandbox.shell_call(session, "sh -c ': > src/cart.py'", || {
                sandbox.write("src/cart.py", "");
            });
        }
        _ => {}
    }
}

const CHECKOUT: &str =
    "from cart import Cart\n\n\ndef pay(cart: Cart, code):\n    cart.apply_coupon(code)\n";

/// RunEcho is on PATH and no host is, git knows the reader, and the project has a test.
fn furnish(sandbox: &mut Sandbox) {
    sandbox.confine_path(None);
    symlink("/usr/bin/tail", sandbox.home.join("tools/tail")).unwrap();
    for name in BINARIES {
        symlink(Sandbox::bin_dir().join(name), sandbox.home.join("tools").join(name)).unwrap();
    }
    symlink(Sandbox::bin_dir().join(LINKED_BINARY), sandbox.home.join("tools").join(LINK)).unwrap();
    sandbox.set_env("NO_COLOR", "1");
    sandbox.git(&["config", "--global", "user.name", "test"]);
    sandbox.git(&["config", "--global", "user.email", "test@example.com"]);
    sandbox.write_script("test.sh", "#!/bin/sh\ngrep -q 'class Cart' src/cart.py\n");
    sandbox.commit();
}

fn install(sandbox: &Sandbox) {
    sandbox.run(&["ai-governor", "install", "--apply"]).ok();
}

/// A session that does task 1.
fn add_sales_tax(sandbox: &Sandbox) {
    sandbox.work(SESSION, || {
        sandbox.transcript(SESSION).prompt("Add sales tax to the cart");
        sandbox.append("src/cart.py", "\n\ndef add_tax(total):\n    return total * 1.2\n");
        let edit = json!({"file_path": sandbox.project.join("src/cart.py")});
        sandbox.transcript(SESSION).call("Edit", &edit, None).spend(12);
        sandbox.run(&["ai-task", "update", "1", "done", "--session", SESSION]).ok();
        let reply = "The cart adds sales tax.\n\nNext steps:\n- Round the total";
        sandbox.transcript(SESSION).reply(reply);
        sandbox.hook("stop-checkpoint", SESSION, &json!({"last_assistant_message": reply}));
        sandbox.wait_for_job("ReviewReply");
    });
}

/// The command is only judged.
fn ask_in_opencode(sandbox: &Sandbox, command: &str) {
    let call = json!({
        "event": "tool.execute.before", "sessionID": "ses_a", "directory": sandbox.project,
        "tool": "bash", "args": {"command": command},
    });
    let hook = ["hook", "destructive-bash-guard", "--host=opencode"];
    run(sandbox.command("ai-governor").args(hook), call.to_string()).ok();
}
