//! Which files the brief lists, by what the prompt holds and what the repository knows.

use crate::support::{Sandbox, assert_has, assert_lacks};

fn rank(sandbox: &Sandbox, prompt: &str) -> Vec<String> {
    let listed = sandbox.run(&["ai-context", "rank", "--prompt", prompt]).ok();
    listed.lines().map(str::to_owned).collect()
}

/// Returns a project with three files that are all alike.
fn triplets() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["amber", "birch", "cedar"] {
        sandbox.write(format!("{name}.scss"), ".banner { color: red }\n");
    }
    sandbox.commit();
    sandbox.git(&["branch", "-M", "main"]);
    sandbox
}

#[test]
fn any_text_file_is_listed_with_the_lines_that_match() {
    let sandbox = Sandbox::shop();
    sandbox.write(".github/workflows/ship.yml", "name: ship\non: push\nnotarize: true\n");
    sandbox.write("notarize.dat", b"notarize\0");
    let brief = sandbox.prompt("a", "stop notarizing").context();
    assert!(brief.ends_with("\n> .github/workflows/ship.yml: line 3"), "{brief}");
    sandbox.write("docs/terms.md", ("A chargeback costs a fee. ".repeat(60) + "\n").repeat(6));
    assert_eq!(rank(&sandbox, "chargeback"), ["docs/terms.md"]);
}

#[test]
fn what_git_ignores_is_not_listed_unless_git_tracks_it() {
    let sandbox = Sandbox::shop();
    sandbox.write(sandbox.home.join(".config/git/ignore"), "*.copy.py\nscratch/\n");
    for path in ["src/cart.copy.py", "scratch/a.md", "scratch/kept.md"] {
        sandbox.write(path, "def refund(): pass\n");
    }
    sandbox.git(&["add", "-f", "scratch/kept.md"]);
    assert_eq!(rank(&sandbox, "refund"), ["scratch/kept.md"]);
    sandbox.run(&["ai-ir"]).ok();
    assert_lacks!(sandbox.read(".ai/ir.json"), "copy");

    sandbox.write(sandbox.home.join("my rules"), "*.md\n");
    sandbox.git(&["config", "core.excludesFile", "~/my rules"]);
    assert_eq!(rank(&sandbox, "refund"), ["src/cart.copy.py", "scratch/kept.md"]);
}

#[test]
fn a_file_of_secrets_is_never_listed() {
    let sandbox = Sandbox::new();
    for path in [".env", ".env.example", "deploy.key", "config/secrets.yml", "live.tfvars"] {
        sandbox.write(path, "MAILER_TOKEN=1\n");
    }
    assert_eq!(rank(&sandbox, "where is MAILER_TOKEN in .env set?"), [".env.example"]);
}

#[test]
fn a_prompt_with_no_clue_gets_no_files_but_starts_the_index() {
    let sandbox = Sandbox::shop();
    sandbox.write("src/ideas.py", "def think(): continue_with(opinion)\n");
    for prompt in ["continue", "what do you think?", "look at https://tracker.example/cart/7"] {
        assert_eq!(rank(&sandbox, prompt), [""; 0], "{prompt}");
    }
    assert_lacks!(sandbox.prompt("a", "what do you think?").context(), "IR CONTEXT");
    Sandbox::wait_until("the index is written", || sandbox.exists(".ai/ir.json"));
}

#[test]
fn few_files_are_listed_when_few_are_likely() {
    let sandbox = Sandbox::shop();
    for number in 0..12 {
        sandbox.write(format!("pages/{number}.html"), "<p>The total</p>\n");
    }
    assert_eq!(rank(&sandbox, "the total").len(), 10);
    assert_eq!(
        rank(&sandbox, "check_password in @src/login.py ignores the total"),
        ["src/login.py"]
    );
}

#[test]
fn a_prompt_about_the_work_at_hand_gets_the_branchs_files() {
    let sandbox = triplets();
    let prompt = "address the review comments";
    assert_eq!(rank(&sandbox, prompt), [""; 0]);
    sandbox.git(&["checkout", "-qb", "work"]);
    sandbox.append("cedar.scss", "\n");
    sandbox.commit();
    assert_eq!(rank(&sandbox, prompt), ["cedar.scss"]);
    sandbox.append("birch.scss", "\n");
    assert_eq!(rank(&sandbox, prompt).len(), 2);
    assert_eq!(rank(&sandbox, "continue"), [""; 0]);
}

#[test]
fn the_branchs_name_decides_between_equals() {
    let sandbox = triplets();
    assert_eq!(rank(&sandbox, "banner")[0], "amber.scss");
    sandbox.git(&["checkout", "-qb", "amber/restyle-cedar"]);
    assert_eq!(rank(&sandbox, "banner")[0], "cedar.scss");
    assert_eq!(rank(&sandbox, "weiter"), [""; 0]);
}

#[test]
fn a_commit_like_the_prompt_outweighs_a_newer_one() {
    let sandbox = triplets();
    for (file, message) in [("birch.scss", "Stop the flicker"), ("cedar.scss", "Tidy up")] {
        sandbox.append(file, "\n");
        sandbox.git(&["commit", "-qam", message]);
    }
    assert_eq!(rank(&sandbox, "the banner is ugly")[0], "cedar.scss");
    assert_eq!(rank(&sandbox, "the banner flickers")[0], "birch.scss");

    // Indexing keeps a copy of the commits, which a later one outdates.
    sandbox.run(&["ai-ir"]).ok();
    assert_eq!(rank(&sandbox, "the banner flickers")[0], "birch.scss");
    sandbox.append("amber.scss", "\n");
    sandbox.git(&["commit", "-qam", "Stop the flicker for good"]);
    assert_eq!(rank(&sandbox, "the banner flickers")[0], "amber.scss");
}

#[test]
fn the_last_handoffs_files_decide_between_equals() {
    let sandbox = triplets();
    sandbox.write(".ai/handoff.md", "## Files Changed\n- cedar.scss (edited)\n");
    assert_eq!(rank(&sandbox, "banner")[0], "cedar.scss");
}

#[test]
fn a_file_that_has_only_entered_the_index_is_no_news() {
    let sandbox = Sandbox::shop();
    sandbox.write("old/tax.rb", "def rate; end\n");
    sandbox.write("moved/fee.rb", "def fee; end\n");
    sandbox.set_user_settings("index.exclude: [old]");
    sandbox.run(&["ai-ir"]).ok();
    // A snapshot's time is in whole seconds.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    sandbox.run(&["ai-ir", "snapshot", "--label=session-end"]).ok();
    sandbox.set_user_settings("index.exclude: [tests]");
    sandbox.write("old/new.rb", "def refund; end\n");
    std::fs::rename(sandbox.project.join("moved"), sandbox.project.join("there")).unwrap();
    let brief = sandbox.run(&["ai-context", "--providers=gitdiff"]).ok();
    let changes = brief.split_once("IR DIFF").unwrap().1;
    assert_has!(changes, "old/new.rb +refund", "there/fee.rb +fee", "moved/fee.rb -fee");
    assert_lacks!(changes, "tax.rb", "test_cart.py");
}
