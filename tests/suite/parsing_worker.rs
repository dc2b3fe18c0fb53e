//! How the programs that hold no grammar get their answers from `ai-ir`.

use std::fs;
use std::path::PathBuf;

use crate::support::{Sandbox, assert_has, run};

const PROMPT: &str = "--prompt=fix apply_coupon in the cart";

/// Installs a copy of `ai-context` in a folder of its own, and returns its path.
fn install_alone(sandbox: &Sandbox) -> PathBuf {
    let copy = sandbox.home.join("alone/ai-context");
    fs::create_dir(sandbox.home.join("alone")).unwrap();
    let original = Sandbox::bin_dir().join("ai-context");
    sandbox.run(&["cp", original.to_str().unwrap(), copy.to_str().unwrap()]).ok();
    copy
}

#[test]
fn a_brief_starts_one_parser_at_most_and_none_when_the_index_is_current() {
    let sandbox = Sandbox::shop();
    let (context, starts) = (install_alone(&sandbox), sandbox.home.join("starts"));
    let real = Sandbox::bin_dir().join("ai-ir");
    let counting = format!(
        "#!/bin/sh\n[ \"$1\" = --job=- ] || exit 0\necho started >> '{}'\nexec '{}' \"$@\"\n",
        starts.display(),
        real.display()
    );
    sandbox.write_script(context.with_file_name("ai-ir"), &counting);
    sandbox.run(&["ai-ir"]).ok();
    sandbox.run(&["ai-ir", "snapshot", "--label=session-end"]).ok();
    sandbox.append("src/cart.py", "def drop_coupon(): pass\n");
    sandbox.append("src/login.py", "def log_out(): pass\n");

    let brief = |prompt| run(sandbox.command(&context).arg(prompt), "").ok();
    let stale = brief(PROMPT);
    assert!(stale.contains("drop_coupon:4") && stale.contains("+log_out"), "{stale}");
    assert_eq!(sandbox.read(&starts), "started\n");

    // The index trusts a file's stamp only once the file system's clock has moved on.
    Sandbox::wait_until("the index is current", || {
        sandbox.run(&["ai-ir"]).ok();
        sandbox.run(&["ai-governor", "status", "--json"]).json()["index"]["current"] == true
    });
    let current = brief("--prompt=fix drop_coupon in the cart");
    assert!(current.contains("drop_coupon:4") && current.contains("+log_out"), "{current}");
    assert_eq!(sandbox.read(&starts), "started\n");
}

#[test]
fn a_question_is_answered_on_a_full_disk() {
    let sandbox = Sandbox::shop();
    let brief = run(sandbox.command_with_room_for(0, "ai-context").arg(PROMPT), "").stdout;
    assert!(brief.contains("Cart.apply_coupon:2"), "{brief}");
}

#[test]
fn a_missing_or_failing_parser_is_named_and_gives_no_partial_answer() {
    let sandbox = Sandbox::shop();
    let context = install_alone(&sandbox);
    let fails_with = |cause: &str| {
        let ran = run(sandbox.command(&context).arg(PROMPT), "");
        assert!(!ran.stdout.contains("IR CONTEXT"), "{}", ran.stdout);
        assert!(
            ran.stderr.contains("alone/ai-ir`") && ran.stderr.contains(cause),
            "{}",
            ran.stderr
        );
    };
    fails_with("cannot start");
    sandbox.write_script(context.with_file_name("ai-ir"), "#!/bin/sh\necho broken >&2\nexit 3\n");
    fails_with("ended without an answer (exit status: 3) broken");
}

#[test]
fn the_guard_has_ai_ir_parse_what_it_cannot_and_asks_if_that_is_missing() {
    let sandbox = Sandbox::shop();
    let alone = sandbox.home.join("ai-governor");
    let original = Sandbox::bin_dir().join("ai-governor");
    sandbox.run(&["cp", original.to_str().unwrap(), alone.to_str().unwrap()]).ok();
    let call = r#"{"tool_input": {"command": "x=$(case a in a) rm -rf ~;; esac)"}}"#;
    let judge = |governor| {
        run(sandbox.command(governor).args(["hook", "destructive-bash-guard"]), call).ok()
    };
    assert_has!(judge(&original), r#""deny""#);
    assert_has!(judge(&alone), r#""ask""#, "ai-ir");
}
