//! The dashboard's pages of spend.

use serde_json::json;

use super::agreement::shop_with_every_kind_of_session;
use super::{cents, minutes_ago};
use crate::dashboard::{Service, browse};
use crate::support::{Sandbox, assert_has, assert_lacks};

#[test]
#[ignore = "needs Chromium"]
fn the_figures_equal_the_commands_in_chromium() {
    let mut sandbox = shop_with_every_kind_of_session();
    sandbox.set_env("TZ", "Asia/Tokyo");
    let here = json!({"cwd": sandbox.project});
    for (days, tokens) in [(9, 310_000), (2, 170_000)] {
        let usage = json!({"cache_creation_input_tokens": tokens});
        sandbox.transcript("resumed").request(&minutes_ago(days * 24 * 60), &usage, &here);
    }
    let site = Service::dashboard(&sandbox);
    sandbox.run(&["ai-provenance", "report", "--html", "../report.html"]).ok();
    let report = format!("file://{}/report.html", sandbox.home.display());
    let row = |page: &str, name: &str| {
        let (_, rest) =
            page.split_once(&format!(">{name}</")).unwrap_or_else(|| panic!("no row for {name}"));
        rest.split_once("</tr>").unwrap().0.to_owned()
    };
    let check = |url: &str| {
        let (page, spend) = (browse(&sandbox, url).stdout, sandbox.spend(""));
        assert_has!(
            page,
            &format!("<dd class=\"figure\">${}</dd>", cents(&spend["total_cost_usd"]))
        );
        assert!(spend["rows"].as_array().unwrap().len() >= 3);
        for day in spend["rows"].as_array().unwrap() {
            assert_has!(
                row(&page, day["key"].as_str().unwrap()),
                &format!(">${}</td>", cents(&day["cost_usd"]))
            );
        }
        page
    };
    check(&format!("{}/", site.url));
    check(&report);

    sandbox.transcript("other").request(
        &minutes_ago(1),
        &json!({"output_tokens": 77_000}),
        &json!({"cwd": "/gone/blog"}),
    );
    let page = check(&format!("{}/projects", site.url));
    assert_has!(row(&page, "/gone/blog"), ">$0.77<");
    for cause in sandbox.spend("")["causes"].as_array().unwrap() {
        assert_has!(
            page,
            &format!(
                "{}</span><b>${}",
                cause["description"].as_str().unwrap(),
                cents(&cause["cost_usd"])
            )
        );
    }
    for session in sandbox.spend("--by session")["rows"].as_array().unwrap() {
        let page = browse(
            &sandbox,
            &format!("{}/sessions?id={}", site.url, session["key"].as_str().unwrap()),
        )
        .stdout;
        assert_has!(page, &format!("<dt>Cost</dt><dd>${}</dd>", cents(&session["cost_usd"])));
    }
}

#[test]
fn a_running_session_is_listed_and_a_shared_report_names_no_other_project() {
    let sandbox = shop_with_every_kind_of_session();
    sandbox.transcript("other").request(
        &minutes_ago(1),
        &json!({"output_tokens": 77_000}),
        &json!({"cwd": "/gone/blog"}),
    );
    let site = Service::dashboard(&sandbox);
    assert_has!(site.page("/"), ">$1.15</dd>");
    assert_has!(site.page("/sessions"), "running</span>", "id=killed", "$0.10");
    assert_has!(site.page("/sessions?q=runn"), "id=running");
    assert_has!(site.page("/projects"), ">$1.92</dd>", "/gone/blog", "id=other");
    sandbox.run(&["ai-provenance", "report", "--html", "../report.html"]).ok();
    assert_lacks!(sandbox.read("../report.html"), "blog");
}

#[test]
fn a_sessions_page_plots_its_requests_and_is_found_by_the_start_of_its_id() {
    let sandbox = Sandbox::shop();
    let id = "7f3a91c2-5d0e";
    sandbox.prompt(id, "Go");
    let transcript = sandbox.transcript(id);
    let context = |tokens: u64| json!({"cache_creation_input_tokens": tokens});
    transcript.prompt("Round the total").request(&minutes_ago(90), &context(120_000), &json!({}));
    transcript.compact_at(&minutes_ago(89), 120_000).request(
        &minutes_ago(44),
        &context(31_000),
        &json!({}),
    );
    sandbox.end(id);
    let fault = json!({"signal": "SCOPE_DRIFT", "session_id": id, "ts": minutes_ago(1), "value": 1, "context": "notes.txt"});
    sandbox.write(".ai/faults.jsonl", format!("{fault}\n"));

    let site = Service::dashboard(&sandbox);
    assert_has!(site.page("/sessions?q=7f3a91"), &format!("id={id}"));
    let page = site.page("/sessions?id=7f3a");
    assert_has!(
        page,
        "SCOPE_DRIFT",
        "Context by request",
        "Cost by request",
        ">120k<",
        ">31k<",
        "after a pause of 45 min"
    );
    for mark in ["compaction", "pause of over 5 minutes"] {
        assert_eq!(page.matches(&format!("<title>{mark}</title>")).count(), 2, "{mark}");
    }
}

#[test]
fn a_long_guarded_command_can_be_read_whole() {
    let sandbox = Sandbox::shop_with_unsaved_work();
    let command = format!("git reset --hard # {} the end", "word ".repeat(1000));
    sandbox.hook("destructive-bash-guard", "a", &json!({"tool_input": {"command": command}}));
    assert_has!(Service::dashboard(&sandbox).page("/guards"), "<summary>", "word the end</pre>");
}
