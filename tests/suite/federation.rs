//! Linked projects and workspace members.

use crate::support::{Sandbox, assert_has, assert_lacks};

const REFUND: &str = "def refund_order(): pass\n";

fn rank(sandbox: &Sandbox, root: &str) -> String {
    sandbox.run(&["ai-context", "rank", "--prompt=refund", root]).ok()
}

#[test]
fn a_projects_links_wait_for_trust_and_are_only_read() {
    let sandbox = Sandbox::shop();
    sandbox.write("../billing/src/refunds.py", REFUND);
    sandbox.write(".ai/config.yaml", "index.linked: {pay: ../billing}");
    assert_eq!(rank(&sandbox, "."), "");

    assert_has!(sandbox.trust_at_terminal("y\n").ok(), "index.linked.pay", "../billing");
    assert_eq!(rank(&sandbox, "."), "pay:src/refunds.py\n");
    assert_has!(
        sandbox.prompt("a", "refund after apply_coupon").context(),
        "> pay:PATH is in the linked project /",
        "> pay:src/refunds.py: refund_order:1",
        "> src/cart.py: "
    );
    sandbox.run(&["ai-ir"]).ok();
    assert_lacks!(sandbox.read(".ai/ir.json"), "refund");
    assert!(!sandbox.exists("../billing/.ai"));
}

#[test]
fn a_link_to_nowhere_is_reported_and_no_file_is_listed_twice() {
    let sandbox = Sandbox::new();
    sandbox.write("refunds.py", REFUND);
    sandbox.write("../billing/refunds.py", REFUND);
    sandbox.set_user_settings("index.linked: {a: ../billing, all: .., gone: ../gone, me: .}");
    let ran = sandbox.run(&["ai-context", "rank", "--prompt=refund_order"]);
    assert_has!(ran.stderr, "`index.linked.gone` is ignored");
    assert_eq!(ran.ok(), "refunds.py\na:refunds.py\n");
}

#[test]
fn a_member_is_searched_with_the_rest_of_its_workspace() {
    for (manifest, text, mark) in [
        ("Cargo.toml", "workspace.members = ['libs/*']", "Cargo.toml"),
        ("pyproject.toml", "tool.uv.workspace.members = ['libs/*']", "pyproject.toml"),
        ("package.json", r#"{"workspaces": ["**"]}"#, "package.json"),
        ("pnpm-workspace.yaml", "packages: [libs/*]", "package.json"),
        ("go.work", "use (\n./libs/app\n./libs/pay\n)", "go.mod"),
        (
            "pom.xml",
            "<project><modules><module>libs/app</module><module>libs/pay</module></modules></project>",
            "pom.xml",
        ),
        ("settings.gradle", "include 'libs:app', 'libs:pay'", "build.gradle"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(manifest, text);
        for folder in ["app", "pay"] {
            sandbox.write(format!("libs/{folder}/{mark}"), "");
        }
        for folder in ["pay", "stranger"] {
            sandbox.write(format!("libs/{folder}/refunds.py"), REFUND);
        }
        assert_eq!(rank(&sandbox, "libs/app"), "pay:refunds.py\n", "{manifest}");
        assert_eq!(rank(&sandbox, "libs/stranger"), "refunds.py\n");
        assert_eq!(rank(&sandbox, "."), "libs/pay/refunds.py\nlibs/stranger/refunds.py\n");
        sandbox.set_user_settings("index.workspace: false");
        assert_eq!(rank(&sandbox, "libs/app"), "");
    }
}

#[test]
fn members_are_found_in_nested_repositories_but_a_repository_cannot_point_out_of_itself() {
    let sandbox = Sandbox::shop();
    let members = ["nested", "../beside", "other/nested", "../../far", "../globbed"];
    for folder in members {
        sandbox.write(format!("{folder}/go.mod"), "");
        sandbox.write(format!("{folder}/refunds.py"), REFUND);
    }
    for folder in ["nested", "other/nested"] {
        sandbox.git(&["init", "-q", folder]);
    }
    sandbox.write("go.work", format!("use (\n{}\n../glob*\n)", members[..4].join("\n")));
    let mut found: Vec<_> = rank(&sandbox, ".").lines().map(str::to_owned).collect();
    found.sort();
    assert_eq!(found, ["nested:refunds.py", "shop-nested:refunds.py"]);
}

#[test]
fn a_path_into_a_linked_project_means_its_file_and_not_the_namesake() {
    let sandbox = Sandbox::new();
    for project in [".", "../billing"] {
        sandbox.write(format!("{project}/src/refunds.py"), REFUND);
    }
    sandbox.set_user_settings("index.linked.billing: ../billing");
    for prompt in ["fix billing:src/refunds.py", "fix ../billing/src/refunds.py"] {
        let best = sandbox.run(&["ai-context", "rank", "--top=1", "--prompt", prompt]).ok();
        assert_eq!(best, "billing:src/refunds.py\n");
    }
}

#[test]
fn a_member_that_is_a_link_is_not_followed() {
    let sandbox = Sandbox::new();
    sandbox.write("../package.json", r#"{"workspaces": ["shop", "shop/plugin"]}"#);
    for file in ["package.json", "../secret/package.json"] {
        sandbox.write(file, "{}");
    }
    sandbox.write("../secret/refunds.py", REFUND);
    std::os::unix::fs::symlink("../secret", sandbox.project.join("plugin")).unwrap();
    assert_eq!(rank(&sandbox, "."), "");
}
