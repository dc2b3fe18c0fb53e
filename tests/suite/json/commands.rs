//! Every command that takes `--json` or `--format json`.

use std::sync::LazyLock;

use clap::{Arg, Command};

use super::{Shapes, assert_each_has_a_snapshot, assert_shapes, populated};
use crate::support::{Reply, Sandbox, ScriptedApi};
use crate::telemetry::Receiver;

pub(super) const LINK_A_PROJECT: &str = "mkdir ~/billing; \
    echo 'class Cart: apply_coupon = 1' >~/billing/cart.py; \
    echo 'index.linked: {billing: ../billing}' >>~/.config/runecho/config.yaml";

/// Each by its whole name, as `--help` shows them.
static COMMANDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let of_binary = |mut binary: Command| {
        binary.build();
        with_json(&binary, binary.get_name())
    };
    let mut commands: Vec<_> = runecho_cli::commands().into_iter().flat_map(of_binary).collect();
    // The reference has all of its output.
    commands.retain(|words| words != "ai-governor config schema");
    commands.push("runecho".to_owned());
    commands
});

fn with_json(command: &Command, words: &str) -> Vec<String> {
    let offers_json = |arg: &Arg| {
        arg.get_long() == Some("json")
            || arg.get_possible_values().iter().any(|value| value.get_name() == "json")
    };
    let mut found = Vec::new();
    if !command.is_subcommand_required_set() && command.get_arguments().any(offers_json) {
        found.push(words.to_owned());
    }
    for subcommand in command.get_subcommands().filter(|it| it.get_name() != "help") {
        found.extend(with_json(subcommand, &format!("{words} {}", subcommand.get_name())));
    }
    found
}

/// Runs each of the [lines](Sandbox::line). Those that ask for no JSON only prepare the next.
pub(crate) fn shapes_of_script(sandbox: &Sandbox, script: &str) -> String {
    let mut shapes = Shapes::default();
    for line in script.lines().map(str::trim) {
        if !line.contains("--json") && !line.contains("--format json") {
            sandbox.script(line);
            continue;
        }
        let named = COMMANDS.iter().filter(|command| line.contains(&format!("{command} ")));
        let command = named.max_by_key(|it| it.len()).unwrap();
        let ran = sandbox.line(line);
        let has_failed = ran.stdout.is_empty() && ran.stderr.contains("error:");
        assert!(!has_failed, "{line}\n{}", ran.stderr);
        shapes.of(command).add_output(&ran.stdout);
    }
    shapes.text()
}

fn check(name: &str, script: &str) {
    assert_shapes(name, &shapes_of_script(&populated(), script));
}

/// As `check`, where `keyed` before a command gives it a key and a model that answers `reply`.
fn check_with_a_model(name: &str, reply: &str, script: &str) {
    let api = ScriptedApi::start();
    api.script("side", [Reply::say(reply)]);
    let keyed = format!("RUNECHO_CLASSIFIER_KEY=dummy RUNECHO_API_URL={} ", api.url);
    check(name, &script.replace("keyed ", &keyed));
}

#[test]
fn each_command_with_json_has_a_snapshot() {
    assert_each_has_a_snapshot(COMMANDS.clone());
}

#[test]
fn context() {
    let draft =
        r#"[{"slug": "a", "problem": "p", "decision": "d", "affected_files": ["src/cart.py"]}]"#;
    check_with_a_model(
        "ai-context",
        draft,
        r#"ai-context --prompt 'fix the coupon' --json
        ai-context compile --prompt 'fix the coupon' --json
        ai-context rank --prompt 'fix the coupon' --json
        ai-context decision init --json
        ai-context decision list --json
        ai-context decision list --format json
        ai-context decision graph --json
        ai-context decision graph --format json
        cd .ai/decisions; id=$(echo *-cents-*); ai-context decision show ${id%.json} --json
        cd .ai/decisions; id=$(echo *-floats-*); ai-context decision show ${id%.json} --format json
        ai-context decision recall src/cart.py --modules src --keywords cents --json
        ai-context decision recall src/cart.py --modules src --keywords cents --explain --format json
        echo '# a second currency is accepted' >>src/cart.py
        git diff | ai-context decision check --json
        ai-context decision extract HEAD~1 --force --json
        ai-context decision extract HEAD~1 --force --llm null --json
        keyed ai-context decision extract HEAD~1 --force --llm api --json
        echo '[{"slug": "b", "problem": "q", "decision": "e", "affected_files": ["src"]}]' | ai-context decision add --json
        echo '[{"slug": "b", "problem": "q", "decision": "e", "affected_files": ["src"]}]' | ai-context decision add --json
        cd .ai/decisions; old=$(echo *-a-*) new=$(echo *-cents-*); ai-context decision supersede ${old%.json} ${new%.json} --json
        cd .ai/decisions; id=$(echo *-cents-*); ai-context decision expire ${id%.json} --json
        file=$(echo .ai/decisions/*-cents-*); text=$(grep -v schema_version $file); echo "$text" >$file
        ai-context decision migrate --json
        you: ai-context decision init --purge --json"#,
    );
}

#[test]
fn document() {
    check_with_a_model(
        "ai-document",
        "A shop with a cart.",
        "echo 'def refund(): pass' >>src/cart.py; echo mine >>ARCHITECTURE.md
         ai-document --docs USAGE.md,README.md,ARCHITECTURE.md --dry-run --json
         ai-document --docs USAGE.md,README.md,ARCHITECTURE.md --json
         keyed ai-document --docs TECHNICAL.md --json",
    );
}

#[test]
fn runecho() {
    let (sandbox, mut shapes) = (populated(), Shapes::default());
    shapes.of("runecho").add_output(&sandbox.run(&["runecho", "--json"]).ok());
    assert_shapes("runecho", &shapes.text());
}

#[test]
fn governor() {
    check(
        "ai-governor",
        "ai-governor install --apply
         ai-governor doctor --json
         RUNECHO_OFF=1 ai-governor status --json
         first: ai-governor status --json
         ai-governor status --json
         cut-off: ai-governor status --json
         ai-governor explain --json ls
         ai-governor explain --json git reset --hard
         ai-governor explain --path vendor/a --json
         ai-governor explain --rules --json
         ai-governor approve --json
         ai-governor classify --json where is the cart
         ai-governor budget --session cut-off --json
         you: ai-governor budget raise 1 --session cut-off --json
         ai-governor profile list --json
         ai-governor config set budget.task_cap_usd 20 --json
         ai-governor config get budget.task_cap_usd --json
         ai-governor config unset budget.task_cap_usd --json
         ai-governor config get budget.task_cap_usd --json
         ai-governor config get verify --json
         mkdir ~/other; cd ~/other; CLAUDE_CONFIG_DIR=~/none ai-governor status --json
         printf 'budget.hard_cap_usd: 90\\ngovernor.cost_usd: [10, 20, 40]\\nnonsense: 1\\n' >>.ai/config.yaml
         ai-governor config --json
         ai-governor status --json",
    );
}

#[test]
fn ir() {
    check(
        "ai-ir",
        &format!("ai-ir snapshot --label before --json
         {LINK_A_PROJECT}
         ai-ir find Cart --json
         ai-ir find check_password --json
         ai-ir impact check_password --json
         ai-ir symbol-lineage check_password --json
         echo 'I changed `apply_coupons()` in `src/carts.py`.' >~/reply
         ai-ir validate-claims --text ~/reply --json
         echo 'def log_in(): pass' >src/login.py; echo 'def fee(): pass' >src/fee.py; rm src/rates.py
         echo 'def total(a): pass' >src/cart.py; echo 'def (' >src/broken.py; git add src
         printf 'a\\0' >src/binary.py; printf '%2000000s' a >src/large.py
         ai-ir --json
         ai-ir impact --since before --json
         ai-ir diff --since before --json
         ai-ir verify --session first --json
         ai-ir check --json
         mkdir -p .git/hooks; echo true >.git/hooks/pre-commit
         ai-ir check --install --json
         ai-ir check --uninstall --json
         ai-ir snapshot --session first --json
         ai-ir log --json
         ai-ir churn --min-changes 1 --json"),
    );
}

#[test]
fn pipeline() {
    check(
        "ai-pipeline",
        "ai-pipeline render --json
         ai-pipeline envelope --session first --json
         ai-pipeline loop status --json
         ai-pipeline loop lint --json
         ai-pipeline loop guide --json
         ai-pipeline loop approve --json
         printf '#!/bin/sh\\n' >~/tools/opencode; /bin/chmod +x ~/tools/opencode
         ai-pipeline loop drive --json
         cut-off: echo 'echo 9' >add.sh; finish H3; ai-pipeline loop checkpoint --json
         cut-off: echo >>add.sh; entry WRAPUP done; ai-pipeline loop checkpoint --json
         edit BACKLOG.md 's/^## Later/&\\n- [ ] L1 (Low, docs, clarity): no usage. Acceptance: there is./; s/^## Proposed/&\\n- Add three numbers/'
         edit PLAN.md 's/^## Surface inventory/&\\n- [~] mail: unreachable on this host - it needs a server/'
         ai-pipeline loop status --json
         ai-pipeline loop report --json
         edit BACKLOG.md '/ H3 /d'
         ai-pipeline loop cancel --json
         ai-pipeline loop status --json
         ai-pipeline loop lint --json
         ai-pipeline loop cancel --json
         next: ai-pipeline loop start --yes --max-time 1h --max-iteration-time 9m --max-context-growth 9 sums --json
         ai-pipeline loop status --json
         ai-pipeline loop cancel
         ai-pipeline orchestrate plan 10 --json
         ai-pipeline orchestrate run 10 --json
         touch src/fees
         ai-pipeline orchestrate run 10 --json
         you: ai-pipeline exec true --json
         ai-pipeline exec 'exit 1' --json
         ai-task add Gifts; echo 'subtasks: [{id: a, title: a, scope: a, verify: cat a, model: opus, budget_usd: 9}]' >.ai/plans/13.yaml
         ai-pipeline orchestrate plan 13 --json",
    );
}

#[test]
fn provenance() {
    let collector = Receiver::start(&[]);
    check(
        "ai-provenance",
        &format!(
            r#"ai-pipeline loop cancel
            ai-provenance list --json
            ai-provenance runs --json
            ai-provenance export 1 --json
            ai-provenance export 2 --json
            ai-provenance export 3 --json
            ai-provenance export 8 --json
            ai-provenance export 11 --json
            ai-provenance report --html ~/report.html --json
            exec 3< <(exec ai-provenance serve --port 0 --json); read -r line <&3; kill $!; echo "$line"
            ai-provenance otlp --endpoint {} --json"#,
            collector.url
        ),
    );
}

#[test]
fn session() {
    check(
        "ai-session",
        r#"first: ai-session cost --json
         sed s/claude-sonnet-5-6/unknown/ ~/.claude/projects/shop/second.jsonl >~/unknown.jsonl
         ai-session cost ~/unknown.jsonl --json
         for n in 1 2 3 4 5 6 7 8; do sed -n "1s/first/copy$n/; 1s/\"turns\":1/&$n$n/p" .ai/progress.jsonl; done >~/more
         cat ~/more >>.ai/progress.jsonl
         ai-session review --n 20 --force --json
         ai-session review --n 20 --force --trace --json
         sed -e s/id_/other_/ -e 's/"output_tokens"/"cache_read_input_tokens":150000,&/' ~/unknown.jsonl >~/.claude/projects/shop/unpriced.jsonl
         sed -e s/id_/long_/ -e 's/"output_tokens"/"cache_read_input_tokens":150000,&/' ~/.claude/projects/shop/second.jsonl >~/.claude/projects/shop/long.jsonl
         echo '{"rate_limits": {"five_hour": {"used_percentage": 1, "resets_at": 9000000000}}}' | ai-governor statusline
         ai-session spend --json
         ai-session spend --by task --json
         ai-session spend --by model --json
         ai-session spend --by session --json
         ai-session savings --json
         ai-session changes --all --json
         ai-session search cents --json
         ai-session search table --json
         ai-session show first --json"#,
    );
}

#[test]
fn task() {
    check(
        "ai-task",
        "ai-task list --status all --json
         ai-task show 1 --json
         ai-task next --json
         ai-task add Refunds --scope src --verify 'echo out; echo err >&2; false' --blocked-by 3 --json
         ai-task edit 13 --title Returns --json
         ai-task claim 13 --session next --json
         echo 'def check_password(): pass' >src/login.py
         ai-task verify 13 --session next --json
         echo 'verify.timeout_seconds: 1' >>~/.config/runecho/config.yaml; ai-task edit 13 --verify 'sleep 60'
         ai-task verify 13 --json
         ai-task update 13 done --force --json
         ai-task remove 13 --json
         ai-task contract --task-id 2 --json
         ai-task sync --json
         ai-ir; ai-ir snapshot
         ai-task drift-check --json
         ai-task replan 2 --json
         echo '{\"tasks\": []}' >.ai/tasks.json
         ai-task next --json
         ai-task claim --json",
    );
}

#[test]
fn task_planning() {
    check(
        "ai-task-planning",
        "ai-task goal list --json
         ai-task goal milestone G0 --json
         ai-task goal stories G0 --json
         ai-task goal facts --json
         mkdir MEMORY; echo 'Prices are in cents' >MEMORY/money.md
         ai-task goal memory cents --json
         ai-task design new 6 --json
         ai-task design plan 5 --json
         ai-task design check --json
         ai-task add Stray; ai-task place 13 --parent 5
         ai-task design tasks 5 --json
         sed 's/is logged/& (after: CLAIM-5.1)/; s/| Change |/| Scope |/' .ai/designs/5.md >~/edited; cat ~/edited >.ai/designs/5.md
         ai-task design show 5 --json
         ai-task design show 6 --json
         ai-task add Other; ai-task place 14 --type story --domain dev --milestone Other
         ai-task goal tree --json
         echo '## G0: Again' >>.ai/goals.md
         ai-task goal check --json",
    );
}

#[test]
fn task_workflow() {
    check(
        "ai-task-workflow",
        "ai-task domain enable --json
         sed 's/dev$/ops/; s/name: Compiles/&\\n      check: make/' .ai/domains/dev.yaml >.ai/domains/ops.yaml
         echo '  extra: [{name: hot, color: d73a4a, description: Now}]' >>.ai/domains/ops.yaml
         ai-task domain list --json
         ai-task domain show trade --json
         ai-task domain show ops --json
         ai-task status --json
         ai-task gate list --json
         ai-task climb 8 --json
         ai-task evidence 8 --json
         ai-task evidence 9 --json
         ai-task branch 5 --json
         ai-task add Part --verify true
         ai-task place 13 --parent 6 --private --json
         ai-task update 7 in-progress
         ai-task block 7 --reason Waiting --json
         ai-task gate open 7 review --json
         ai-task gate refuse 7 --reason No --json
         ai-task gate veto 7 --reason Risky --json
         ai-task gate veto 9 --reason Risky --json
         you: ai-task gate override 7 --reason Safe --json
         you: ai-task close 3 --json
         echo '# Changed' >>.ai/domains/dev.yaml; echo 'id: [' >.ai/domains/ops.yaml
         ai-task domain check --json
         rm .ai/domains/*.yaml
         you: ai-task domain disable --json",
    );
}
