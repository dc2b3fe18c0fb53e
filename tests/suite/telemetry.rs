//! `ai-provenance otlp`, the send at a session's end, and `list --csv`.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::TcpListener;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::thread;

use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value::StringValue;
use opentelemetry_proto::tonic::metrics::v1::metric::Data;
use opentelemetry_proto::tonic::metrics::v1::number_data_point::Value::AsDouble;
use prost::Message;
use serde_json::{Value, json};
use tiny_http::{Response, Server};

use crate::dashboard::{Service, client};
use crate::support::{Ran, Sandbox, assert_has, assert_lacks};

/// A stand-in for a collector. It keeps whatever arrives, whatever it then answers.
pub(crate) struct Receiver {
    pub(crate) url: String,
    server: Arc<Server>,
    state: Arc<Mutex<Received>>,
}

#[derive(Default)]
struct Received {
    answers: VecDeque<(u16, &'static str)>,
    /// The headers and bodies.
    text: String,
    /// By the metric's name and the labels.
    series: BTreeMap<String, f64>,
    days: BTreeSet<String>,
}

impl Receiver {
    pub(crate) fn start(answers: &[(u16, &'static str)]) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let answers = answers.iter().copied().collect();
        let state = Arc::new(Mutex::new(Received { answers, ..Received::default() }));
        let url = format!("http://{}", server.server_addr());
        let receiver = Self { url, server: Arc::clone(&server), state: Arc::clone(&state) };
        thread::spawn(move || {
            server.incoming_requests().for_each(|it| state.lock().unwrap().take(it));
        });
        receiver
    }

    /// Over the series that have all of `words`.
    pub(crate) fn total(&self, words: &[&str]) -> String {
        let series = &self.state.lock().unwrap().series;
        let chosen = series.iter().filter(|(name, _)| words.iter().all(|word| name.contains(word)));
        format!("{:.2}", chosen.fold(0.0, |sum, (_, value)| sum + value))
    }

    pub(crate) fn text(&self) -> String {
        self.state.lock().unwrap().text.clone()
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl Received {
    fn take(&mut self, mut request: tiny_http::Request) {
        let mut body = Vec::new();
        request.as_reader().read_to_end(&mut body).unwrap();
        self.text.extend(request.headers().iter().map(ToString::to_string));
        self.text += &String::from_utf8_lossy(&body);
        let export = ExportMetricsServiceRequest::decode(&body[..]).unwrap();
        let label = |it: &KeyValue| match &it.value.as_ref().unwrap().value {
            Some(StringValue(value)) => format!("{}={value}", it.key),
            other => panic!("{other:?}"),
        };
        for metric in &export.resource_metrics[0].scope_metrics[0].metrics {
            let Some(Data::Gauge(gauge)) = &metric.data else { panic!("{metric:?}") };
            for point in &gauge.data_points {
                let Some(AsDouble(value)) = point.value else { panic!("{point:?}") };
                let labels: Vec<_> = point.attributes.iter().map(label).collect();
                self.series.insert(format!("{} {}", metric.name, labels.join(" ")), value);
                let time = jiff::Timestamp::from_nanosecond(point.time_unix_nano.into()).unwrap();
                self.days.insert(time.strftime("%F").to_string());
            }
        }
        let (status, answer) = self.answers.pop_front().unwrap_or((200, ""));
        drop(request.respond(Response::from_string(answer).with_status_code(status)));
    }
}

impl Sandbox {
    fn send_to(&self, endpoint: &str) -> Ran {
        self.run(&["ai-provenance", "otlp", "--endpoint", endpoint, "--json"])
    }

    /// A session, or a further part of one, that has no task.
    fn spend_in(&self, session: &str, cents: u64) {
        self.prompt(session, "Go on");
        self.transcript(session).prompt("Go on").spend(cents);
        self.end(session);
    }

    /// The same on task 1, whose scope it leaves and whose verify command fails.
    fn fail_in(&self, session: &str, cents: u64) {
        self.work(session, || {
            self.transcript(session).prompt("Private prompt").spend(cents);
            self.write(format!("private_{session}.py"), "def private_code(): pass");
        });
    }

    fn with_a_task() -> Self {
        let sandbox = Self::shop();
        let verify = "echo private output; false";
        sandbox
            .run(&["ai-task", "add", "Private title", "--scope", "src/**", "--verify", verify])
            .ok();
        sandbox
    }
}

#[test]
fn only_numbers_and_names_leave_the_machine() {
    let (sandbox, receiver) = (Sandbox::with_a_task(), Receiver::start(&[]));
    sandbox.fail_in("s1", 40);
    sandbox.append(
        ".ai/faults.jsonl",
        "{\"signal\": \"private words\", \"session_id\": \"private/path\"}\n",
    );
    assert_eq!(sandbox.send_to(&receiver.url).json()["project"], "shop");
    let labels = "project=shop session.id=s1 task=1 model=claude-sonnet-5-6";
    assert_eq!(receiver.total(&["runecho.cost.usd", labels]), "0.40");
    assert_eq!(receiver.total(&["runecho.tokens", labels, "type=output"]), "40000.00");
    assert_eq!(receiver.total(&["runecho.verify.runs", labels, "result=failed"]), "1.00");
    assert_eq!(receiver.total(&["runecho.faults", labels, "signal=SCOPE_DRIFT"]), "1.00");
    assert_eq!(receiver.total(&["runecho.faults", "signal=other-"]), "1.00");
    assert_lacks!(receiver.text().to_lowercase(), "private", "homé", "src/");
    assert_eq!(sandbox.send_to(&receiver.url).json()["points"], 0);
    assert_lacks!(sandbox.git_status(), "otlp");
}

#[test]
fn what_was_not_confirmed_goes_next_time_and_counts_once() {
    let (sandbox, receiver) =
        (Sandbox::with_a_task(), Receiver::start(&[(504, "late"), (429, "busy")]));
    sandbox.spend_in("s1", 10);
    assert_has!(sandbox.send_to(&receiver.url).failed(1), "504", "next time");
    // The receiver has the ten cents under no task, although it never said so.
    sandbox.fail_in("s1", 20);
    assert_has!(sandbox.send_to(&receiver.url).failed(1), "429", "busy");
    assert_ne!(sandbox.send_to(&receiver.url).json()["points"], 0);
    assert_eq!(receiver.total(&["runecho.cost.usd"]), "0.30");
    assert_eq!(receiver.total(&["runecho.cost.usd", "task=1"]), "0.30");

    std::fs::remove_file(sandbox.project.join(".ai/progress.jsonl")).unwrap();
    sandbox.send_to(&receiver.url).ok();
    assert_eq!(receiver.total(&["runecho.cost.usd"]), "0.30");
    assert_eq!(receiver.total(&["runecho.verify.runs"]), "1.00");
}

#[test]
fn what_a_collector_has_refused_for_good_is_not_sent_again() {
    // A partial success on the wire: one point was rejected, with the message "full".
    let partly = "\x0a\x08\x08\x01\x12\x04full";
    for answer in [(200, partly), (400, "full")] {
        let (sandbox, receiver) = (Sandbox::shop(), Receiver::start(&[answer]));
        sandbox.spend_in("s1", 10);
        assert_has!(sandbox.send_to(&receiver.url).failed(1), "full");
        assert_eq!(sandbox.send_to(&receiver.url).json()["points"], 0);
    }
}

#[test]
fn each_session_of_the_past_is_sent_with_its_own_day() {
    let (sandbox, receiver) = (Sandbox::new(), Receiver::start(&[]));
    let days = ["2025-03-01", "2025-04-02"];
    let record =
        |day| json!({"session_id": day, "cost_usd": 1, "timestamp": format!("{day}T10:00:00Z")});
    sandbox.write(".ai/progress.jsonl", days.map(|day| record(day).to_string()).join("\n"));
    sandbox.send_to(&receiver.url).ok();
    assert_eq!(Vec::from_iter(&receiver.state.lock().unwrap().days), days);
}

#[test]
fn a_fork_does_not_count_the_past_again() {
    let (sandbox, receiver) = (Sandbox::shop(), Receiver::start(&[]));
    sandbox.spend_in("s1", 30);
    sandbox.write(sandbox.transcript("fork").path, sandbox.read(sandbox.transcript("s1").path));
    sandbox.hook("constraint-reinjector", "fork", &json!({"source": "fork"}));
    sandbox.prompt("fork", "Go on");
    let message =
        json!({"id": "new", "model": "claude-sonnet-5-6", "usage": {"output_tokens": 5000}});
    let reply =
        json!({"type": "assistant", "message": message, "timestamp": jiff::Timestamp::now()});
    sandbox.transcript("fork").line(reply);
    sandbox.end("fork");
    sandbox.send_to(&receiver.url).ok();
    assert_eq!(receiver.total(&["runecho.cost.usd"]), "0.35");
    assert_eq!(receiver.total(&["runecho.tokens"]), "35000.00");
}

#[test]
fn a_long_past_goes_in_parts_and_the_go_releases_records_count() {
    let (sandbox, receiver) = (Sandbox::new(), Receiver::start(&[(200, ""), (503, "")]));
    let record = |at| {
        json!({"session_id": format!("s{at}"), "cost_usd": 0.01, "tasks_touched": ["7"]})
            .to_string()
    };
    sandbox.write(".ai/progress.jsonl", (0..2500).map(record).collect::<Vec<_>>().join("\n"));
    sandbox.send_to(&receiver.url).failed(1);
    assert_eq!(sandbox.send_to(&receiver.url).json()["points"], 1500);
    assert_eq!(receiver.total(&["runecho.cost.usd", "task=7 model=unknown"]), "25.00");
}

#[test]
fn a_sessions_end_sends_only_where_the_user_has_agreed() {
    let (mut sandbox, receiver) = (Sandbox::shop(), Receiver::start(&[(401, "")]));
    sandbox.set_env("OTEL_EXPORTER_OTLP_HEADERS", "x-team-key=open%20sesame");
    let settings = format!("otlp: {{endpoint: \"{}\", project: store}}", receiver.url);
    sandbox.write(".ai/config.yaml", &settings);
    sandbox.spend_in("s1", 10);
    assert_has!(sandbox.run(&["ai-provenance", "otlp"]).failed(1), "ai-governor trust");
    assert_eq!(receiver.text(), "");

    sandbox.trust_at_terminal("y\n").ok();
    sandbox.spend_in("s2", 20);
    assert_has!(sandbox.read(".ai/faults.jsonl"), "401", "your own settings");
    assert_lacks!(receiver.text(), "sesame");

    sandbox.set_user_settings(&settings);
    sandbox.spend_in("s3", 30);
    assert_has!(receiver.text(), "x-team-key: open sesame");
    assert_eq!(receiver.total(&["runecho.cost.usd", "project=store"]), "0.60");
}

#[test]
fn a_bad_endpoint_is_explained_without_its_credentials() {
    let sandbox = Sandbox::shop();
    sandbox.spend_in("s1", 10);
    assert_has!(sandbox.send_to("localhost:4318").failed(1), "http://localhost:4318");
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let error = sandbox.send_to(&format!("http://me:hunter2@{closed}/?key=hunter3")).failed(1);
    assert_has!(error, &format!("http://{closed}/v1/metrics"), "next time");
    assert_lacks!(error, "hunter");
}

#[test]
fn csv_holds_no_formula() {
    let sandbox = Sandbox::with_a_task();
    sandbox.run(&["ai-task", "add", "=SUM(1,\"2\")"]).ok();
    sandbox.fail_in("s1", 40);
    insta::assert_snapshot!(sandbox.run(&["ai-provenance", "list", "--csv"]).ok(), @r#"
    id,status,sessions,cost_usd,title
    1,"in-progress",1,0.4000,"Private title"
    2,"pending",0,0.0000,"'=SUM(1,""2"")"
    "#);
}

impl Service {
    fn victoria_metrics(sandbox: &Sandbox) -> Self {
        let program =
            std::env::var_os("RUNECHO_TEST_RECEIVER").expect("tests/run provides VictoriaMetrics");
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = sandbox.command(program);
        command.current_dir(&sandbox.home).stdout(Stdio::null()).stderr(Stdio::null());
        command.args(["-storageDataPath=metrics", "-opentelemetry.usePrometheusNaming"]);
        command.arg(format!("-httpListenAddr={address}"));
        let service = Self { process: command.spawn().unwrap(), url: format!("http://{address}") };
        Sandbox::wait_until("the receiver is ready", || {
            client().get(format!("{}/health", service.url)).call().is_ok()
        });
        service
    }

    /// By the query that `docs/reference/exports.md` gives.
    fn total(&self, metric: &str, labels: &str) -> String {
        let get = |path: &str| client().get(format!("{}{path}", self.url)).call().unwrap();
        get("/internal/force_flush");
        // It remembers which series a selector matched, so no selector is used twice.
        let now = jiff::Timestamp::now();
        let query = format!("sum(last_over_time({metric}{{unused!='{now}',{labels}}}[30d]))");
        let path = format!("/api/v1/query?nocache=1&time={}&query={query}", now.as_second() + 60);
        let answer: Value = serde_json::from_reader(get(&path).into_body().into_reader()).unwrap();
        let total = answer["data"]["result"][0]["value"][1].as_str();
        format!("{:.2}", total.unwrap_or_else(|| panic!("{answer}")).parse::<f64>().unwrap())
    }
}

#[test]
#[ignore = "needs VictoriaMetrics"]
fn a_teams_totals_add_up_in_a_real_receiver() {
    let (one, other) = (Sandbox::with_a_task(), Sandbox::with_a_task());
    let receiver = Service::victoria_metrics(&one);
    let endpoint = format!("{}/opentelemetry", receiver.url);
    for developer in [&one, &other] {
        developer.set_user_settings(&format!("otlp.endpoint: {endpoint}"));
        developer.run(&["ai-task", "verify", "1"]).failed(1);
    }
    // A session that is resumed, and gets a task only then.
    one.spend_in("resumed", 10);
    assert_eq!(receiver.total("runecho_cost_usd", "task='none'"), "0.10");
    one.fail_in("resumed", 20);
    // Sessions that end at once, on another machine.
    thread::scope(|scope| {
        for session in ["a", "b", "c"] {
            other.prompt(session, "Go on");
            other.transcript(session).prompt("Go on").spend(40);
        }
        for session in ["a", "b", "c"] {
            let other = &other;
            scope.spawn(move || other.end(session));
        }
    });
    let check = || {
        assert_eq!(
            receiver.total("runecho_cost_usd", "project='shop',model='claude-sonnet-5-6'"),
            "1.50"
        );
        assert_eq!(receiver.total("runecho_cost_usd", "task='1'"), "0.30");
        assert_eq!(receiver.total("runecho_tokens", "type='output'"), "150000.00");
        assert_eq!(receiver.total("runecho_verify_runs", "task='1',result='failed'"), "3.00");
        let faults = [one.faults(), other.faults()].concat();
        assert_eq!(faults, ["SCOPE_DRIFT 1", "VERIFY_FAIL 1"]);
        assert_eq!(receiver.total("runecho_faults", "project='shop'"), "2.00");
    };
    check();

    // Everything again, on purpose and for want of any memory of having sent it.
    assert_ne!(other.run(&["ai-provenance", "otlp", "--all", "--json"]).json()["points"], 0);
    std::fs::remove_dir_all(one.project.join(".ai/.runecho")).unwrap();
    assert_ne!(one.send_to(&endpoint).json()["points"], 0);
    check();
}
