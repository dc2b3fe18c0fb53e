//! `ai-ir find` and `ai-ir impact`, and the drift between tasks that rests on them.

use serde_json::json;

use crate::support::{Sandbox, assert_has, assert_lacks};

const TAX: &str = "def rate(): return 1\ndef unused(): pass\n";

fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("shop/tax.py", TAX);
    sandbox.write("web/bill.py", "from shop.tax import rate as vat\nclass Bill:\n    def total(self):\n        return vat()\n");
    sandbox.write("fx/quote.py", "def rate(): pass\nrate()  # rate\n");
    sandbox.commit();
    sandbox
}

#[test]
fn find_gives_exact_definitions_or_else_the_nearest() {
    let sandbox = shop();
    sandbox.write("fx/table.py", "rates = []\n");
    insta::assert_snapshot!(sandbox.run(&["ai-ir", "find", "rate"]).ok(), @"
    fx/quote.py:1  function  rate
    shop/tax.py:1  function  rate
    ");
    for name in ["shop.tax.rate", "shop::rate"] {
        assert_eq!(sandbox.run(&["ai-ir", "find", name]).ok(), "shop/tax.py:1  function  rate\n");
    }
    assert_has!(sandbox.run(&["ai-ir", "impact", "tax.rate"]).ok(), "web/bill.py:4");
    let near = sandbox.run(&["ai-ir", "find", "tota", "web", "--json"]);
    assert_has!(near.stderr, "The nearest");
    assert_eq!(
        near.json(),
        json!([{"path": "bill.py", "line": 3, "name": "Bill.total", "kind": "method", "exact": false}])
    );
    assert_has!(sandbox.run(&["ai-ir", "find", "zebra"]).failed(1), "like `zebra`");
}

#[test]
fn impact_tells_namesakes_apart_and_writes_nothing() {
    let sandbox = shop();
    insta::assert_snapshot!(sandbox.run(&["ai-ir", "impact", "rate"]).ok(), @"
    rate (fx/quote.py:1): 1 reference
      fx/quote.py:2  (top level)
    rate (shop/tax.py:1): 2 references
      web/bill.py:1  (import)
      web/bill.py:4  Bill.total
    ");
    assert_has!(sandbox.run(&["ai-ir", "impact", "rat"]).failed(1), "did you mean `rate`?");
    assert_has!(sandbox.run(&["ai-ir", "impact"]).failed(1), "no `session-start` snapshot");
    assert!(!sandbox.exists(".ai"));
}

#[test]
fn find_falls_back_to_a_marked_text_search_and_says_what_it_left_out() {
    let sandbox = shop();
    sandbox.write("lib/refund.ex", "defmodule Refund do\n  def pay_back(x), do: x\nend\n");
    sandbox.write("README.md", "Call pay_back.\n");
    sandbox.write("vendor/a.py", "def pay_back(): pass\n");
    sandbox.write("app.min.js", "function a(){}");
    let found = sandbox.run(&["ai-ir", "find", "pay_back"]);
    insta::assert_snapshot!(found.stderr, @"
    No parsed file defines `pay_back`. A text search finds it on 1 line.
    Only a text search covers 1 .ex file.
    Left out: vendor/ (dependency or build folder), app.min.js (minified file).
    ");
    assert_eq!(found.ok(), "lib/refund.ex:2  text match  pay_back\n");
    assert_eq!(sandbox.run(&["ai-ir", "find", "pay_back", "--json"]).json()[0]["kind"], "text");
    assert_has!(sandbox.run(&["ai-ir", "find", "zebra"]).failed(1), "1 .ex file", "vendor/");
    assert_has!(sandbox.run(&["ai-ir", "impact", "zebra"]).failed(1), "1 .ex file", "vendor/");
    insta::assert_snapshot!(sandbox.run(&["ai-ir", "impact", "pay_back"]).ok(), @"
    pay_back (no parsed file defines it): 1 matching line
      lib/refund.ex:2  (text match)
    ");

    sandbox.set_user_settings("index.max_file_kb: 1");
    sandbox.write("big.py", "\n".repeat(2000) + "def zebra(): pass\n");
    assert_eq!(sandbox.run(&["ai-ir", "find", "zebra"]).ok(), "big.py:2001  text match  zebra\n");
    sandbox.write("big.sql", "\n".repeat(2000) + "call okapi()\n");
    for path in ["BUILD", "page.mdx", "a.g.dart", "Gemfile.lock"] {
        sandbox.write(path, "okapi\n");
    }
    let found = sandbox.run(&["ai-ir", "find", "okapi"]).ok();
    assert_has!(found, "big.sql:2001", "BUILD:1", "page.mdx:1", "a.g.dart:1");
    assert_lacks!(found, "Gemfile.lock");
}

#[test]
fn impact_searches_as_text_where_it_follows_no_references() {
    let sandbox = shop();
    sandbox.write("web/bill.html", "<p>{{ bill.total }} {{ subtotal }}</p>\n");
    sandbox.write("app/fee.rb", "def late_fee\nend\n");
    sandbox.write("app/bill.rb", "puts late_fee\n");
    sandbox.write("run.py", "call('late_fee')\n");
    let total = sandbox.run(&["ai-ir", "impact", "Bill.total"]);
    assert_eq!(total.stderr, "Only a text search covers 2 .rb files, 1 .html file.\n");
    assert_has!(total.ok(), "web/bill.html:1  (text match)");
    insta::assert_snapshot!(sandbox.run(&["ai-ir", "impact", "late_fee"]).ok(), @"
    late_fee (app/fee.rb:1): 2 matching lines
      app/bill.rb:1  (text match)
      run.py:1       (text match)
    ");
}

#[test]
fn impact_since_a_snapshot_reaches_the_users_of_a_deleted_file() {
    let sandbox = shop();
    sandbox.run(&["ai-ir"]).ok();
    sandbox.run(&["ai-ir", "snapshot", "--label=before"]).ok();
    assert_eq!(sandbox.run(&["ai-ir", "impact", "--since=before"]).ok(), "");
    sandbox.git(&["rm", "-q", "shop/tax.py"]);
    sandbox.write("web/bill.py", sandbox.read("web/bill.py").replace("vat()", "vat() + 1"));
    insta::assert_snapshot!(sandbox.run(&["ai-ir", "impact", "--since=before", "."]).ok(), @"
    rate (shop/tax.py, removed): 2 references
      web/bill.py:1  (import)
      web/bill.py:4  Bill.total
    unused (shop/tax.py, removed): 0 references
    Bill.total (web/bill.py:3, modified): 0 references
    ");
}

#[test]
fn drift_reaches_a_task_whose_scope_only_uses_a_changed_symbol() {
    let sandbox = shop();
    for scope in ["shop", "web", "fx"] {
        sandbox.run(&["ai-task", "add", scope, "--scope", scope]).ok();
    }
    sandbox.work("first", || {
        sandbox.write("shop/tax.py", "def rate(day): return 1\n");
    });
    let faults = sandbox.log("faults.jsonl");
    assert_eq!(
        json!([faults.len(), faults[0]["task_id"], faults[0]["files"], faults[0]["symbols"]]),
        json!([1, "2", ["shop/tax.py"], [{"name": "rate", "path": "shop/tax.py", "change": "modified", "used_at": ["web/bill.py:1", "web/bill.py:4"]}]])
    );
    let told = "shop/tax.py; rate modified (used at web/bill.py:1, web/bill.py:4)";
    assert_has!(sandbox.run(&["ai-task", "replan", "2"]).ok(), told);
    assert_has!(sandbox.run(&["ai-context"]).ok(), "DRIFT ADVISORY", told);
    assert_lacks!(sandbox.run(&["ai-task", "drift-check"]).ok(), "#3");
    assert_eq!(sandbox.log("faults.jsonl").len(), 1);
}
