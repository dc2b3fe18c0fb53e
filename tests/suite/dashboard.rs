//! `ai-provenance serve` and `report`.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Stdio};

use serde_json::json;

use crate::support::{Ran, Sandbox, assert_has, assert_lacks, run};

const MARKUP: &str = "<script>document.title='owned'</script><img src=x onerror=alert(1)>";
const AS_TEXT: &str = "&lt;script&gt;document.title='owned'&lt;/script&gt;";
const SECRET: &str = "sk-ant-abcdefghijklmnopqrstuvwxyz";

/// A server that a test has started. Dropping it ends the process.
pub(crate) struct Service {
    pub(crate) process: Child,
    pub(crate) url: String,
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub(crate) fn client() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into()
}

impl Service {
    pub(crate) fn dashboard(sandbox: &Sandbox) -> Self {
        let mut serve = sandbox.command("ai-provenance");
        serve.args(["serve", "--port", "0"]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = serve.spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, url: line.trim_end_matches('/').to_owned() }
    }

    #[track_caller]
    pub(crate) fn page(&self, path: &str) -> String {
        let response = client().get(format!("{}{path}", self.url)).call().unwrap();
        assert_eq!(response.status(), 200, "{path}");
        response.into_body().read_to_string().unwrap()
    }

    /// Every page that links lead to, from the overview and a search, with its path.
    fn crawl(&self) -> Vec<(String, String)> {
        let mut pending = vec!["/".to_owned(), "/sessions?q=owned".to_owned()];
        let (mut seen, mut pages) = (BTreeSet::from_iter(pending.clone()), Vec::new());
        while let Some(path) = pending.pop() {
            let page = self.page(&path);
            let links = page.split("href=\"").filter_map(|rest| rest.split('"').next());
            let links = links.filter_map(|it| Some(it.strip_prefix('.')?.replace("&amp;", "&")));
            pending.extend(links.filter(|it| seen.insert(it.clone())));
            pages.push((path, page));
        }
        pages
    }
}

/// A project with something for every page, and markup and a secret wherever text comes from.
fn used_shop() -> Sandbox {
    let sandbox = Sandbox::shop();
    let text = format!("{MARKUP} {SECRET}");
    sandbox.set_user_settings("budget.daily_cap_usd: 5");
    sandbox.run(&["ai-task", "add", &text, "--scope", "src/cart.py", "--verify", "false"]).ok();
    sandbox.run(&["ai-task", "add", "Ship it", "--blocked-by", "1"]).ok();
    for session in ["first", "second"] {
        sandbox.work(session, || {
            sandbox.transcript(session).prompt(&text).spend(150);
            sandbox.append("src/cart.py", &format!("        {session} = 1\n"));
            sandbox.write(format!("{session}<script>.py"), "x = 1");
        });
    }
    let old = sandbox.decide(&json!({"slug": "floats", "decision": text}));
    let new = sandbox.decide(&json!({}));
    sandbox.run(&["ai-context", "decision", "supersede", &old, &new]).ok();
    let command = format!("git reset --hard # {text}");
    sandbox.hook("destructive-bash-guard", "second", &json!({"tool_input": {"command": command}}));
    sandbox
}

#[test]
fn each_page_shows_what_happened() {
    let sandbox = used_shop();
    let site = Service::dashboard(&sandbox);
    assert_has!(
        site.page("/"),
        "$3.00",
        "claude-sonnet-5-6",
        "300k",
        "$3.00 of $5.00",
        "Ship it",
        "SCOPE_DRIFT"
    );
    assert_has!(site.page("/tasks"), "#1 · in progress", "#2 · waiting", "class=\"edge", "$3.00");
    assert_has!(
        site.page("/tasks?id=1"),
        "/sessions?id=first",
        "/sessions?id=second",
        "Outside the scope"
    );
    assert_has!(site.page("/sessions"), "/sessions?id=first", "$1.50", "drift");
    assert_has!(site.page("/sessions?id=second"), "Last Prompts", AS_TEXT, "150k");
    assert_has!(site.page("/sessions?q=cents"), "<mark>cents</mark>", "/decisions?id=d-");
    assert_has!(site.page("/guards"), "git reset --hard", "asked", "session-governor");
    assert_has!(site.page("/churn"), "src/cart.py", "Cart.apply_coupon", "2×");
    assert_has!(site.page("/decisions"), "As whole cents", "superseded by");
}

#[test]
fn text_stays_text_and_nothing_is_written() {
    let sandbox = used_shop();
    // Without its locks, a reader that took one would show.
    std::fs::remove_dir_all(sandbox.project.join(".ai/.runecho")).unwrap();
    let files = || -> Vec<_> {
        let stamp = |path: &str| {
            let found = sandbox.project.join(path).symlink_metadata().unwrap();
            (path.to_owned(), found.len(), found.modified().unwrap())
        };
        sandbox.run(&["find", "."]).ok().lines().map(stamp).collect()
    };
    let before = files();
    let pages = Service::dashboard(&sandbox).crawl();
    assert!(pages.iter().filter(|(_, page)| page.contains(AS_TEXT)).count() >= 10);
    for (_, page) in &pages {
        assert_lacks!(
            page,
            "<script",
            "<img src=x",
            SECRET,
            "class=\"problem",
            sandbox.home.to_str().unwrap()
        );
    }
    assert_eq!(files(), before);
}

#[test]
fn a_new_project_is_told_how_each_page_fills() {
    let sandbox = Sandbox::new();
    for (_, page) in Service::dashboard(&sandbox).crawl() {
        assert_has!(page, "class=\"empty");
        assert_lacks!(page, "class=\"problem");
    }
    assert!(!sandbox.exists(".ai"));
}

#[test]
fn only_a_get_to_this_machine_is_answered() {
    let sandbox = Sandbox::new();
    let site = Service::dashboard(&sandbox);
    assert!(site.url.starts_with("http://127.0.0.1:"));
    let status =
        |host| client().get(&site.url).header("host", host).call().unwrap().status().as_u16();
    assert_eq!(["localhost:8000", "LOCALHOST", "[::1]:1"].map(status), [200; 3]);
    assert_eq!(
        ["shop.invalid", "localhost.invalid", "localhost:1@shop.invalid", ""].map(status),
        [403; 4]
    );
    assert_eq!(client().post(format!("{}/", site.url)).send_empty().unwrap().status(), 405);
    for path in ["/.ai/tasks.json", "/tasks?id=9", "/sessions?id=../x", "/decisions?id=%00"] {
        let response = client().get(format!("{}{path}", site.url)).call().unwrap();
        assert_eq!(response.status(), 404, "{path}");
        assert_has!(
            response.headers()["content-security-policy"].to_str().unwrap(),
            "default-src 'none'"
        );
    }
    let port = site.url.split([':', '/']).nth(4).unwrap();
    assert_has!(sandbox.run(&["ai-provenance", "serve", "--port", port]).failed(1), "--port 0");
}

#[test]
fn a_damaged_file_costs_only_its_panel() {
    let sandbox = used_shop();
    for file in ["tasks.json", "history.db", "decisions/d-2025-01-01-torn-001.json"] {
        sandbox.write(format!(".ai/{file}"), "{ torn ".repeat(100));
    }
    sandbox.append(".ai/progress.jsonl", "{\"session_id\": \n");
    let site = Service::dashboard(&sandbox);
    assert_has!(site.page("/"), ".ai/tasks.json is damaged", "$3.00", "SCOPE_DRIFT");
    assert_has!(site.page("/tasks?id=1"), ".ai/tasks.json is damaged");
    assert_has!(site.page("/churn"), ".ai/history.db cannot be read", "in scope: ");
    assert_has!(site.page("/decisions"), "torn-001.json is not a valid decision", "As whole cents");
}

#[test]
fn another_projects_verdicts_are_not_shown() {
    let sandbox = Sandbox::shop();
    sandbox.git(&["worktree", "add", "-q", "../branch"]);
    sandbox.git(&["init", "-q", "../shop-two"]);
    sandbox.git(&["init", "-q", "nested"]);
    for folder in ["shop/src/gone", "branch", "shop-two", "shop/nested"] {
        let input = json!({"command": format!("git reset --hard in-{folder}")});
        let cwd = sandbox.home.join(folder);
        sandbox.hook("destructive-bash-guard", "s", &json!({"cwd": cwd, "tool_input": input}));
    }
    let page = Service::dashboard(&sandbox).page("/guards");
    assert_has!(page, "in-shop/src/gone", "in-branch");
    assert_lacks!(page, "in-shop-two", "in-shop/nested");
}

#[test]
fn long_lists_are_paged_and_odd_numbers_are_survived() {
    let sandbox = Sandbox::new();
    let now = runecho_workspace::now();
    let record = |at| {
        json!({"session_id": format!("s{at}"), "timestamp": now, "cost_usd": 1e308}).to_string()
    };
    sandbox.write(".ai/progress.jsonl", (0..60).map(record).collect::<Vec<_>>().join("\n"));
    let site = Service::dashboard(&sandbox);
    assert_has!(site.page("/sessions?page=0"), "1–25 of 60", "id=s59\"", "/sessions?page=2");
    let last = site.page("/sessions?page=99");
    assert_has!(last, "51–60 of 60", "id=s0\"");
    assert_lacks!(last, "id=s10\"", "rel=\"next\"");
    assert_has!(site.page("/?days=99999999"), "Spend by day");
}

#[test]
fn a_report_is_every_page_and_needs_no_other_file() {
    let sandbox = used_shop();
    sandbox.run(&["ai-provenance", "report", "--full", "--html", "../report.html"]).ok();
    let report = sandbox.read("../report.html");
    assert_has!(
        report,
        "$3.00",
        AS_TEXT,
        "Outside the scope",
        "git reset --hard",
        "Cart.apply_coupon",
        "superseded by"
    );
    assert_lacks!(report, "<script", "<form", "url(", SECRET, sandbox.home.to_str().unwrap());
    for target in ["href=\"", "src=\""].iter().flat_map(|it| report.split(it).skip(1)) {
        let target = target.split('"').next().unwrap();
        let is_anchor =
            target.strip_prefix('#').is_some_and(|id| report.contains(&format!("id=\"{id}\"")));
        assert!(is_anchor || target.starts_with("data:"), "{target}");
    }
    let failed = sandbox.run(&["ai-provenance", "report", "--html", "no/report.html"]).failed(1);
    assert_has!(failed, "no/report.html");
}

/// The document as the browser holds it after loading, with its console on stderr.
pub(crate) fn browse(sandbox: &Sandbox, url: &str) -> Ran {
    let program = std::env::var_os("RUNECHO_TEST_CHROMIUM").expect("tests/run provides Chromium");
    let mut browser = sandbox.command(program);
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    browser.args(["--disable-background-networking", "--disable-component-update"]);
    browser.args((sandbox.home.metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", sandbox.home.join("browser").display()));
    run(browser.args(["--enable-logging=stderr", "--dump-dom", url]), "")
}

#[test]
#[ignore = "needs Chromium"]
fn markup_in_a_title_is_only_text_in_chromium() {
    let sandbox = used_shop();
    let site = Service::dashboard(&sandbox);
    sandbox.run(&["ai-provenance", "report", "--html", "../report.html"]).ok();
    let report = format!("file://{}/report.html", sandbox.home.display());
    let paths = [
        "/",
        "/tasks",
        "/tasks?id=1",
        "/sessions?id=first",
        "/sessions?q=owned",
        "/guards",
        "/decisions",
    ];
    for url in paths.iter().map(|path| format!("{}{path}", site.url)).chain([report.clone()]) {
        let Ran { stdout: document, stderr: console, .. } = browse(&sandbox, &url);
        assert_has!(document, "&lt;script&gt;", "· RunEcho</title>");
        assert_lacks!(document, "<script", "<img src=\"x\"");
        // The policy would complain of a style sheet that it does not know, or of any request.
        assert_lacks!(console, "CONSOLE");
    }

    // Markup that did get through would still not run.
    sandbox.append("../report.html", MARKUP);
    let Ran { stdout: document, stderr: console, .. } = browse(&sandbox, &report);
    assert_has!(document, "<script>", "· RunEcho</title>");
    assert_has!(console, "CONSOLE", "Content Security Policy");
}

#[test]
fn a_loop_is_shown_while_it_runs_and_after_it_ends() {
    let sandbox = Sandbox::shop();
    sandbox.prompt("s1", "Audit it");
    sandbox.run(&["ai-pipeline", "loop", "start", "--session", "s1", "4", MARKUP]).ok();
    let site = Service::dashboard(&sandbox);
    assert_has!(site.page("/loops"), "running", "1 of 4", AS_TEXT, "No run has ended yet");

    let ended = sandbox.run(&["ai-pipeline", "loop", "cancel", "--json"]).json();
    let path = format!("/loops?id={}", ended["id"].as_str().unwrap());
    let list = site.page("/loops");
    assert_has!(list, "cancelled", &path);
    assert_lacks!(list, "Live run", "<script");
    assert_has!(site.page(&path), "the user cancelled it", AS_TEXT, "/sessions?id=s1");
}

#[test]
fn goals_and_domains_are_shown_where_they_are_on_and_private_work_has_no_values() {
    let sandbox = Sandbox::shop();
    let site = Service::dashboard(&sandbox);
    assert_lacks!(site.page("/"), "/goals", "/domains");
    sandbox.run(&["ai-task", "domain", "enable"]).ok();
    sandbox.write(
        ".ai/goals.md",
        format!("## M0: Sell\n\n## G0: {MARKUP}\nCurrent: slow\nIdeal: fast\nServes: M0\n"),
    );
    sandbox
        .run(&[
            "ai-task",
            "add",
            "Chart ferritin",
            "--scope=ferritin/",
            "--verify=echo ferritin; false",
        ])
        .ok();
    sandbox.run(&["ai-task", "add", "Round the total"]).ok();
    sandbox.run(&["ai-task", "place", "1", "--domain=health"]).ok();
    sandbox.run(&["ai-task", "place", "2", "--domain=dev"]).ok();
    sandbox.work("lab", || {
        sandbox.write("ferritin.py", "");
        sandbox.transcript("lab").prompt("Chart my ferritin").reply("Your ferritin is low");
        sandbox.hook(
            "destructive-bash-guard",
            "lab",
            &serde_json::json!({"tool_input": {"command": "git clean -f ferritin"}}),
        );
    });

    assert_has!(site.page("/goals"), AS_TEXT, "slow → fast");
    assert_has!(site.page("/domains?id=dev"), "Round the total", "<td>Compiles</td>");
    assert_has!(site.page("/domains?id=health"), "class:private", "<td>Observed</td>");
    assert_has!(site.page("/sessions?q=ferritin"), "No match");
    sandbox.run(&["ai-provenance", "report", "--html", "../report.html"]).ok();
    for (path, page) in
        site.crawl().into_iter().chain([("report".to_owned(), sandbox.read("../report.html"))])
    {
        assert!(!page.contains("ferritin"), "{path}: {}", page.split_once("</style>").unwrap().1);
    }
}

#[test]
fn what_a_fork_began_with_is_spent_once() {
    let sandbox = Sandbox::shop();
    let line = |id, usd, inherited| {
        let now = jiff::Timestamp::now();
        serde_json::json!({"session_id": id, "timestamp": now, "cost_usd": usd, "inherited_usd": inherited})
    };
    sandbox.write(".ai/progress.jsonl", format!("{}\n{}\n", line("a", 7, 0), line("fork", 11, 7)));
    let overview = Service::dashboard(&sandbox).page("/");
    assert_has!(overview, "$11.00");
    assert_lacks!(overview, "$18.00");
}

#[test]
fn nothing_is_served_without_the_printed_token() {
    let sandbox = used_shop();
    let [site, other] = [0, 1].map(|_| Service::dashboard(&sandbox));
    let parts = |site: &Service| site.url.splitn(4, '/').map(str::to_owned).collect::<Vec<_>>();
    let address = format!("http://{}", parts(&site)[2]);
    for path in ["/", "/sessions?id=second", &format!("/{}/", parts(&other).pop().unwrap())] {
        let response = client().get(format!("{address}{path}")).call().unwrap();
        assert_eq!(response.status(), 403, "{path}");
    }
    assert_has!(site.page(""), "$3.00");
}

#[test]
fn a_report_leaves_out_what_sessions_said_and_ran_and_replaces_only_a_report() {
    let sandbox = used_shop();
    sandbox.run(&["ai-task", "edit", "1", "--verify", "make smoke"]).ok();
    sandbox.work("third", || _ = sandbox.transcript("third").reply("The launch is in May."));
    let report =
        |args: &[&str]| sandbox.run(&[&["ai-provenance", "report", "--html"], args].concat());
    report(&["a.html"]).ok();
    assert_has!(sandbox.read("a.html"), "Ship it", "git-reset-hard");
    assert_lacks!(sandbox.read("a.html"), "launch is in May", "git reset --hard", "make smoke");
    report(&["a.html", "--full"]).ok();
    assert_has!(sandbox.read("a.html"), "launch is in May", "git reset --hard", "make smoke");

    sandbox.write("index.html", "<!DOCTYPE html><title>Report</title>");
    assert_has!(report(&["index.html"]).failed(1), "not an earlier report");
    assert_eq!(sandbox.read("index.html"), "<!DOCTYPE html><title>Report</title>");
}
