//! The benchmark of lean mode: one long session with it and one without, billed by what is really sent.
//!
//! It counts tokens and no time, so it is a test too. `tests/run lean_on_the_wire --nocapture` prints its figures.

#![allow(clippy::print_stdout, reason = "the figures are the benchmark's output")]

use std::fmt::Write;

use serde_json::{Value, json};

use super::lean::{CONSTRAINT, TITLE};
use super::rig::Host;
use crate::support::{Reply, Request, assert_has};

/// How many files the agent reads in each turn. The long turn passes the threshold within a turn.
const READS_BY_TURN: [usize; 14] = [6, 5, 4, 6, 3, 5, 4, 40, 3, 5, 6, 4, 5, 3];
/// This makes a file of about 3,000 tokens.
const LINES_PER_FILE: usize = 170;
/// This makes a summary of about 5,000 tokens.
const SUMMARY_SENTENCES: usize = 500;
/// Sonnet's prices in USD per million tokens.
const PRICES: [(&str, f64); 3] = [
    ("cache_read_input_tokens", 0.1),
    ("cache_creation_input_tokens", 2.5),
    ("output_tokens", 10.0),
];

/// Runs the session, and returns its host. After each compaction, the agent `rereads` this many files.
fn run_session(settings: &str, rereads: usize) -> Host {
    let host = Host::with_contract(settings);
    host.api.count_tokens();
    host.api.summarise_as(&"The agent has read one more part of it. ".repeat(SUMMARY_SENTENCES));
    let path = |number: usize| host.sandbox.project.join(format!("notes/part_{number}.txt"));
    let read = |number| Reply::call("Read", &json!({"file_path": path(number)}));
    host.api.after_each_summary((0..rereads).map(read).collect());
    let mut files = 0..;
    for reads in READS_BY_TURN {
        for number in files.by_ref().take(reads) {
            let mut text = String::new();
            for line in 0..LINES_PER_FILE {
                writeln!(
                    text,
                    "Region {number} taxes the goods of class {line} at the rate of its county."
                )
                .unwrap();
            }
            host.sandbox.write(path(number), text);
            host.api.script("main", [read(number)]);
        }
        host.api.script("main", [Reply::say(&"These rates are noted. ".repeat(60))]);
    }
    host.sandbox.commit();

    let mut session = host.start(&[]);
    session.send(&format!("Read the notes on the rates. {CONSTRAINT}"));
    for turn in 2..=READS_BY_TURN.len() {
        session.send(&format!("Read the notes for step {turn}"));
    }
    session.exit();
    host.sandbox.wait_for_handoffs();
    host
}

fn cost_usd(requests: &[Request]) -> f64 {
    let cost = |request: &Request| {
        PRICES.iter().map(|(kind, usd)| number(&request.usage[kind]) * usd / 1e6).sum::<f64>()
    };
    requests.iter().map(cost).sum()
}

fn describe(requests: &[Request]) -> String {
    let sent =
        |it: &Request| PRICES[..2].iter().map(|(kind, _)| number(&it.usage[kind])).sum::<f64>();
    let millions = requests.iter().map(sent).sum::<f64>() / 1e6;
    format!("{} requests, {millions:.1}M tokens sent, ${:.2}", requests.len(), cost_usd(requests))
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
#[ignore = "needs Claude Code"]
fn the_saving_is_what_the_replay_predicts_and_the_job_survives_each_compaction() {
    let plain = run_session("", 0);
    let plain_requests = plain.api.requests("main");
    assert!(!plain_requests.iter().any(Request::asks_for_summary));
    let plain_usd = cost_usd(&plain_requests);
    let replay = plain.sandbox.run(&["ai-session", "savings", "--json"]).json();
    let predicted = 100.0 * number(&replay["saved_usd"]) / number(&replay["baseline_usd"]);
    println!(
        "Off: {}. The replay predicts a saving of {predicted:.1}%.",
        describe(&plain_requests)
    );

    for rereads in [0, 3] {
        let lean = run_session("lean.enabled: true", rereads);
        let requests = lean.api.requests("main");
        let compactions: Vec<_> =
            requests.windows(2).filter(|it| it[0].asks_for_summary()).collect();
        assert!(compactions.len() >= 2);
        for pair in &compactions {
            assert_has!(pair[1].text(), &format!("> Job: {TITLE}"), &format!("> {CONSTRAINT}"));
        }

        let measured = 100.0 * (1.0 - cost_usd(&requests) / plain_usd);
        let receipt = &lean.sandbox.spend("")["receipt"];
        let receipt_usd = number(&receipt["lean_saved_usd"]) - number(&receipt["summaries_usd"]);
        let on_receipt = 100.0 * receipt_usd / plain_usd;
        println!(
            "On, with {rereads} files read again after each of {} compactions: {}. Saved {measured:.1}%; the receipt says {on_receipt:.1}%.",
            compactions.len(),
            describe(&requests),
        );
        assert!((measured - predicted).abs() <= 5.0);
        // The receipt takes it that files are read again, and understates the saving where none is.
        assert!(if rereads == 0 {
            on_receipt < measured
        } else {
            (measured - on_receipt).abs() <= 5.0
        });
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn the_receipt_counts_what_runecho_adds_to_a_request() {
    let [bare, installed] = [Host::without_runecho(), Host::with_contract("")];
    let [bare_bytes, installed_bytes] = [&bare, &installed].map(|host| {
        let mut session = host.start(&[]);
        session.send("Fix the total of the cart");
        let body = session.send("Thanks").requests[0].body.to_string();
        session.exit();
        body.len() as f64
    });
    let counted_tokens = number(&installed.sandbox.spend("")["receipt"]["injected_tokens"]);
    let bytes_per_token = (installed_bytes - bare_bytes) / counted_tokens;
    println!(
        "RunEcho adds {} bytes, and counts {counted_tokens} tokens.",
        installed_bytes - bare_bytes
    );
    assert!((2.5..4.0).contains(&bytes_per_token));
}
