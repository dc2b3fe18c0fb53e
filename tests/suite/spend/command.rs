//! What `ai-session spend` prints.

use serde_json::{Value, json};

use super::{cents, minutes_ago};
use crate::support::{Sandbox, assert_has, assert_lacks, run};

#[test]
fn it_works_in_any_folder_with_no_install_and_covers_thirty_days() {
    let sandbox = Sandbox::new();
    let text = || run(sandbox.command("ai-session").arg("spend").current_dir("/"), "").ok();
    assert_has!(text(), "No request is on record");
    sandbox
        .transcript("a")
        .spend_at(&minutes_ago(31 * 24 * 60), 500)
        .spend_at(&minutes_ago(28 * 24 * 60), 25)
        .spend(100);
    assert_has!(text(), "DAY", "$0.25", "Total: $1.25 in 1 session");
    assert!(!sandbox.exists(".ai"));
}

#[test]
fn rows_can_stand_for_weeks_months_projects_and_branches() {
    let sandbox = Sandbox::shop();
    sandbox.git(&["worktree", "add", "-q", "../tax"]);
    sandbox.git(&["init", "-q", "../blog"]);
    for (session, day, folder, branch, cents) in [
        ("a", "2026-03-01", "shop/src", "main", 1),
        ("b", "2026-03-02", "tax", "tax", 2),
        ("c", "2026-03-08", "shop/gone/worktree", "main", 4),
        ("d", "2026-04-01", "blog", "main", 8),
    ] {
        let place = json!({"cwd": sandbox.home.join(folder), "gitBranch": branch});
        sandbox.transcript(session).request(
            &format!("{day}T12:00:00Z"),
            &json!({"output_tokens": cents * 1000}),
            &place,
        );
    }
    let rows = |by: &str| {
        sandbox
            .spend_rows(&format!("--since 2026-01-01 --by {by}"))
            .join(", ")
            .replace(sandbox.home.to_str().unwrap(), "~")
    };
    assert_eq!(rows("week"), "2026-02-23 0.01, 2026-03-02 0.06, 2026-03-30 0.08");
    assert_eq!(rows("month"), "2026-03 0.07, 2026-04 0.08");
    assert_eq!(rows("project"), "~/blog 0.08, ~/shop 0.07");
    assert_eq!(rows("branch"), "main 0.08, main 0.05, tax 0.02");
    assert_eq!(
        sandbox.spend_rows("--until 2026-03-30 --by session"),
        ["c 0.04", "b 0.02", "a 0.01"]
    );
}

#[test]
fn a_bad_date_or_period_is_named() {
    let sandbox = Sandbox::new();
    let failed = |flags: &str, code| {
        run(sandbox.command("ai-session").arg("spend").args(flags.split(' ')), "").failed(code)
    };
    assert_has!(failed("--since 03/02/2026", 2), "such as 2026-03-31");
    assert_has!(failed("--since 2026-03-02 --until 2026-03-01", 1), "would start on 2026-03-02");
    assert_has!(failed("--by year", 2), "month");
    sandbox.transcript("a").spend(1);
    assert_eq!(
        sandbox.spend_rows("--since 0000-01-01 --until 9999-12-31 --by session"),
        ["a 0.01"]
    );
}

#[test]
fn a_branchs_name_stays_text_in_a_spreadsheet() {
    let sandbox = Sandbox::new();
    for (minutes, branch) in [(2, "=cmd|'/c calc'!A1"), (1, "007")] {
        sandbox.transcript("a").request(
            &minutes_ago(minutes),
            &json!({"output_tokens": minutes * 1000}),
            &json!({"gitBranch": branch}),
        );
    }
    let csv = sandbox.run(&["ai-session", "spend", "--by", "branch", "--csv"]).ok();
    assert_has!(
        csv,
        "key,cost_usd,input_tokens,",
        "\n\"'=cmd|'/c calc'!A1\",0.020000,0,2000,",
        "\n\"'007\",0.010000,"
    );
}

#[test]
fn a_model_with_no_price_is_neither_guessed_nor_free() {
    let sandbox = Sandbox::new();
    sandbox.transcript("a").spend(10).message("m", "llama", &json!({}), 2_000_000);
    let spend = sandbox.spend("");
    assert_eq!(
        json!([
            cents(&spend["total_cost_usd"]),
            spend["unpriced"][0]["model"],
            spend["unpriced"][0]["output_tokens"]
        ]),
        json!(["0.10", "llama", 2_000_000])
    );
    assert_eq!(sandbox.spend_rows("--by model"), ["claude-sonnet-5-6 0.10", "llama unpriced"]);
    assert_has!(
        sandbox.run(&["ai-session", "spend"]).ok(),
        "$0.10 + unpriced",
        "`llama` used 2.0M tokens"
    );

    // The host's own total has only a guess for it.
    let models = json!({"llama": {"outputTokens": 2_000_000, "costUSD": 40}, super::SONNET: {"outputTokens": 10_000, "costUSD": 0.1}});
    sandbox.transcript("a").line(json!({"type": "cost-state", "totalCostUSD": 40.1, "modelUsage": models, "hasUnknownModelCost": true}));
    assert_eq!(sandbox.total_spend(), "0.10");
    sandbox.set_user_settings("prices.llama: {input: 1, output: 2}");
    assert_eq!(sandbox.total_spend(), "4.10");
}

#[test]
fn a_projects_own_prices_hold_for_it_alone_in_every_folder() {
    let sandbox = Sandbox::shop();
    sandbox.write(".ai/config.yaml", "prices.claude-sonnet-5-6.output: 20");
    sandbox.trust_at_terminal("y\n").ok();
    for (session, folder) in [("here", &sandbox.project), ("elsewhere", &sandbox.home)] {
        sandbox.transcript(session).request(
            &minutes_ago(1),
            &json!({"output_tokens": 100_000}),
            &json!({"cwd": folder}),
        );
    }
    assert_eq!(sandbox.spend_rows("--by session"), ["here 2.00", "elsewhere 1.00"]);
}

#[test]
fn each_cause_has_its_amount_and_a_remedy() {
    let sandbox = Sandbox::new();
    let transcript = sandbox.transcript("a");
    // On this model, a million tokens cost 30 cents to read from the cache, and $3.75 to write to it.
    let request = |minutes, read: u64, written: u64| {
        let usage = json!({"cache_read_input_tokens": read * 1000, "cache_creation_input_tokens": written * 1000});
        transcript.request(&minutes_ago(minutes), &usage, &json!({"model": "claude-sonnet-4-6"}));
    };
    request(60, 0, 40);
    transcript.command("cat log", &"x".repeat(300_000));
    request(59, 40, 100);
    request(58, 140, 0);
    request(10, 0, 140);
    transcript.subagent("x").message("dear", "claude-opus-5-6", &json!({}), 10_000);
    transcript.subagent("y").message("cheap", "claude-haiku-4-5", &json!({}), 10_000);

    let spend = sandbox.spend("");
    let cause = |it: &Value| {
        format!("{} {:.3}", it["cause"].as_str().unwrap(), it["cost_usd"].as_f64().unwrap())
    };
    assert_eq!(
        spend["causes"].as_array().unwrap().iter().map(cause).collect::<Vec<_>>(),
        [
            "cache_rewrite 0.483",
            "large_reads 0.435",
            "starting_context 0.324",
            "dear_subagents 0.200",
            "long_context 0.012"
        ]
    );
    assert_has!(
        sandbox.run(&["ai-session", "spend"]).ok(),
        "Cache rewritten after a pause",
        "/compact",
        "On Sonnet the same tokens cost $0.10"
    );
}

#[test]
fn a_rewrite_within_the_caches_hour_or_after_a_compaction_is_not_a_pauses() {
    let sandbox = Sandbox::new();
    let usage = json!({"cache_creation_input_tokens": 50_000, "cache_creation": {"ephemeral_1h_input_tokens": 50_000}});
    let transcript = sandbox.transcript("a");
    transcript.request(&minutes_ago(300), &usage, &json!({})).request(
        &minutes_ago(270),
        &usage,
        &json!({}),
    );
    transcript.compact_at(&minutes_ago(269), 50_000).request(&minutes_ago(1), &usage, &json!({}));
    let text = sandbox.run(&["ai-session", "spend"]).ok();
    assert_has!(text, "Total: ~$", "is inferred");
    assert_lacks!(text, "after a pause");
}
