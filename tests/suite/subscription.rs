//! A subscription's limits, and the status line that learns of them.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, assert_lacks, run};

const HOUR: i64 = 3600;

fn limits(five_hour: u32, resets_in: i64) -> Value {
    let now = Timestamp::now().as_second();
    json!({
        "five_hour": {"used_percentage": five_hour, "resets_at": now + resets_in},
        "seven_day": {"used_percentage": 31, "resets_at": now + 72 * HOUR},
    })
}

fn status_line(sandbox: &Sandbox, session: &str, usd: f64, limits: &Value) -> String {
    let input =
        json!({"session_id": session, "cost": {"total_cost_usd": usd}, "rate_limits": limits});
    run(sandbox.command("ai-governor").arg("statusline"), input.to_string()).ok()
}

#[test]
fn limits_are_shown_with_their_reset_on_the_users_clock() {
    let mut sandbox = Sandbox::shop();
    sandbox.set_env("TZ", "Asia/Tokyo");
    let limits = json!({"five_hour": {"used_percentage": 42.7, "resets_at": 4_102_444_800_i64}, "seven_day": {"used_percentage": "odd"}});
    assert_eq!(
        status_line(&sandbox, "a", 1.5, &limits),
        "$1.50 API-equivalent · 5-hour 42% (resets Fri 09:00)\n"
    );
    sandbox.transcript("a").spend(150);
    assert_has!(
        sandbox.run(&["ai-session", "spend"]).ok(),
        "$1.50 (API-equivalent)",
        "5-hour 42% (resets Fri 09:00)"
    );
    assert_has!(status_line(&sandbox, "new", 0.0, &Value::Null), "5-hour 42%");
}

#[test]
fn each_notice_comes_once_in_a_window_whichever_session_asks() {
    let sandbox = Sandbox::shop();
    let notice = |session, percent, resets_in| {
        status_line(&sandbox, session, 1.0, &limits(percent, resets_in));
        let ran = sandbox.hook("context-pressure", session, &json!({}));
        assert_eq!(ran.context(), "");
        ran.notice()
    };
    assert_eq!(notice("a", 79, HOUR), "");
    assert_has!(notice("a", 80, HOUR), "80% of your 5-hour limit is used. It resets at ");
    // An idle session repeats an old figure, and the time of the reset wavers.
    assert_eq!([notice("b", 40, HOUR), notice("b", 94, HOUR + 5)], ["", ""]);
    assert_has!(notice("b", 96, HOUR), "96%");
    assert_eq!(notice("a", 100, HOUR), "");
    assert_has!(notice("a", 97, 6 * HOUR), "97%");
    assert_eq!([notice("a", 98, 6 * HOUR), notice("b", 100, HOUR)], ["", ""]);
}

#[test]
fn a_limit_that_has_been_reset_is_not_mentioned() {
    let sandbox = Sandbox::shop();
    assert_lacks!(status_line(&sandbox, "a", 1.0, &limits(99, -60)), "5-hour");
    assert_eq!(sandbox.hook("context-pressure", "a", &json!({})).notice(), "");
}

#[test]
fn no_dollar_level_speaks_on_a_subscription_but_a_cap_holds_and_a_key_brings_them_back() {
    let sandbox = Sandbox::shop();
    status_line(&sandbox, "plan", 1.0, &limits(10, HOUR));
    // After a resume, the cost may have grown, and the limits are not known until the next reply.
    assert_has!(status_line(&sandbox, "plan", 1.01, &Value::Null), "API-equivalent");
    sandbox.transcript("plan").spend(4000);
    assert_eq!(sandbox.hook("context-pressure", "plan", &json!({})).stdout, "");

    for usd in [0.0, 9.0] {
        status_line(&sandbox, "key", usd, &Value::Null);
    }
    sandbox.transcript("key").spend(900);
    assert_has!(sandbox.hook("context-pressure", "key", &json!({})).notice(), "level 1");
    assert_eq!(sandbox.hook("context-pressure", "plan", &json!({})).stdout, "");

    sandbox.set_user_settings("budget.hard_cap_usd: 30");
    assert_eq!(sandbox.hook("context-pressure", "plan", &json!({})).json()["continue"], false);
}

#[test]
fn the_users_own_status_line_is_kept_added_to_and_given_back() {
    let sandbox = Sandbox::shop();
    let settings = sandbox.config.join("settings.json");
    let own = r#"printf "it's %s" "$(grep -o '"a"')" # Mine"#;
    let before = format!("{{\"statusLine\": {{\"padding\": 2, \"command\": {}}}}}", json!(own));
    sandbox.write(&settings, &before);
    for _ in 0..2 {
        sandbox.run(&["ai-governor", "install", "--statusline", "--apply"]).ok();
    }
    assert_eq!(sandbox.run(&["ai-governor", "install"]).ok(), "Nothing to change.\n");
    let installed = sandbox.read_json(&settings)["statusLine"].take();
    assert_eq!(installed["padding"], 2);
    let (command, input) = (
        installed["command"].as_str().unwrap(),
        json!({"session_id": "a", "cost": {"total_cost_usd": 2}}),
    );
    let line = |shell: &str, command: &str| {
        run(sandbox.command(shell).args(["-c", command]), input.to_string()).ok()
    };
    for shell in ["sh", "bash"] {
        assert_eq!(line(shell, command), "it's \"a\"\n$2.00 of $8.00\n");
    }
    assert_eq!(line("sh", &command.replace("ai-governor", "gone")), "it's \"a\"\n");

    sandbox.run(&["ai-governor", "uninstall", "--apply"]).ok();
    assert_eq!(sandbox.read(&settings), before);
}
