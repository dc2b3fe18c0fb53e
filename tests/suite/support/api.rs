//! A stand-in for the Messages API and the Responses API on loopback, which answers from a script and records requests.

use std::collections::{HashMap, VecDeque};
use std::fmt::Write;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use super::prompt_cache::PromptCache;
use super::responses;

pub(crate) struct ScriptedApi {
    pub(crate) url: String,
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    queues: HashMap<&'static str, VecDeque<Reply>>,
    requests: Vec<Request>,
    /// The answer to each request for a compaction's summary, if that is not to come from the queue.
    summary: Option<Reply>,
    /// What the agent does after each summary, before it goes on with its script.
    after_summary: Vec<Reply>,
    /// The simulated prompt cache, if the usage is to be counted from what is sent.
    cache: Option<PromptCache>,
}

#[derive(Debug, Clone)]
pub(crate) struct Request {
    /// `main`, `subagent`, or `side` for a request without tools.
    pub(crate) thread: &'static str,
    pub(crate) headers: HashMap<String, String>,
    pub(crate) body: Value,
    pub(crate) arrived: Instant,
    /// What the reply has said that it used.
    pub(crate) usage: Value,
}

#[derive(Debug, Clone)]
pub(crate) struct Reply {
    block: Value,
    usage: Value,
    status: u16,
    stop_reason: &'static str,
    delay: Duration,
    headers: Vec<(String, String)>,
}

impl Reply {
    pub(crate) fn say(text: &str) -> Self {
        let usage = json!({"input_tokens": 100, "output_tokens": 10});
        Self {
            block: json!({"type": "text", "text": text}),
            usage,
            status: 200,
            stop_reason: "end_turn",
            delay: Duration::ZERO,
            headers: Vec::new(),
        }
    }

    pub(crate) fn call(tool: &str, input: &Value) -> Self {
        let block = json!({"type": "tool_use", "name": tool, "input": input});
        Self { block, stop_reason: "tool_use", ..Self::say("") }
    }

    pub(crate) fn error(status: u16) -> Self {
        Self { status, ..Self::say("") }
    }

    pub(crate) fn using(mut self, usage: &Value) -> Self {
        self.usage.as_object_mut().unwrap().extend(usage.as_object().unwrap().clone());
        self
    }

    pub(crate) fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub(crate) fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub(crate) fn truncated(self) -> Self {
        Self { stop_reason: "max_tokens", ..self }
    }

    fn message(&self, number: usize, model: &Value) -> Value {
        let mut block = self.block.clone();
        if block["type"] == "tool_use" {
            block["id"] = format!("toolu_{number:024}").into();
        }
        json!({
            "id": format!("msg_{number:024}"), "type": "message", "role": "assistant", "model": model,
            "content": [block], "stop_reason": self.stop_reason, "stop_sequence": null, "usage": self.usage,
        })
    }
}

impl Request {
    /// The conversation, for searching.
    pub(crate) fn text(&self) -> String {
        self.body.get("input").unwrap_or(&self.body["messages"]).to_string()
    }

    pub(crate) fn asks_for_summary(&self) -> bool {
        asks_for_summary(&self.body)
    }
}

impl ScriptedApi {
    pub(crate) fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let api =
            Self { url: format!("http://{}", server.server_addr()), server, state: Arc::default() };
        let (server, state) = (Arc::clone(&api.server), Arc::clone(&api.state));
        thread::spawn(move || {
            server.incoming_requests().for_each(|request| answer(&state, request));
        });
        api
    }

    /// Queues replies for a thread. An empty queue answers "ok". A model's name, such as `haiku`,
    /// stands for the main threads on that model, which tells parallel sessions apart.
    pub(crate) fn script(&self, thread: &'static str, replies: impl IntoIterator<Item = Reply>) {
        self.state.lock().unwrap().queues.entry(thread).or_default().extend(replies);
    }

    /// Answers every compaction with `text`, and leaves the queues for the other requests.
    pub(crate) fn summarise_as(&self, text: &str) {
        self.state.lock().unwrap().summary =
            Some(Reply::say(&format!("<summary>{text}</summary>")));
    }

    /// Has the agent give `replies` after each compaction.
    pub(crate) fn after_each_summary(&self, replies: Vec<Reply>) {
        self.state.lock().unwrap().after_summary = replies;
    }

    /// Has each reply on the main thread report the tokens that were really sent, as a prompt cache would bill them.
    pub(crate) fn count_tokens(&self) {
        self.state.lock().unwrap().cache = Some(PromptCache::default());
    }

    pub(crate) fn requests(&self, thread: &str) -> Vec<Request> {
        self.state
            .lock()
            .unwrap()
            .requests
            .iter()
            .filter(|it| it.thread == thread)
            .cloned()
            .collect()
    }
}

impl Drop for ScriptedApi {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn answer(state: &Mutex<State>, mut http: tiny_http::Request) {
    let body: Value = serde_json::from_reader(http.as_reader()).unwrap_or_default();
    let is_responses = http.url() == "/v1/responses";
    if !is_responses && http.url().split('?').next() != Some("/v1/messages") {
        return drop(http.respond(Response::empty(404)));
    }
    let header =
        |header: &Header| (header.field.to_string().to_lowercase(), header.value.to_string());
    let headers: HashMap<_, _> = http.headers().iter().map(header).collect();
    let thread = match body["tools"].as_array() {
        _ if is_responses => responses::thread(&headers),
        _ if headers.contains_key("x-claude-code-agent-id") => "subagent",
        Some(tools) if !tools.is_empty() => "main",
        _ => "side",
    };

    let mut state = state.lock().unwrap();
    let model = body["model"].as_str().unwrap_or_default();
    let own = state.queues.keys().copied().find(|name| thread == "main" && model.contains(name));
    let State { queues, summary, after_summary, .. } = &mut *state;
    let queue = queues.entry(own.unwrap_or(thread)).or_default();
    if let Some(summary) = summary
        && asks_for_summary(&body)
    {
        let first = [summary.clone()].into_iter().chain(after_summary.clone());
        *queue = first.chain(queue.drain(..)).collect();
    }
    let mut reply = queue.pop_front().unwrap_or_else(|| Reply::say("ok"));
    if let Some(cache) = &mut state.cache
        && thread == "main"
    {
        reply.usage = cache.bill(&body, &reply.block);
    }
    let message = reply.message(state.requests.len(), &body["model"]);
    let (kind, text) = match reply.status {
        200 if is_responses => ("text/event-stream", server_sent(&responses::events(&message))),
        200 if body["stream"] == true => ("text/event-stream", stream(&message)),
        200 => ("application/json", message.to_string()),
        _ => (
            "application/json",
            json!({"type": "error", "error": {"message": "scripted"}}).to_string(),
        ),
    };
    let usage = reply.usage.clone();
    state.requests.push(Request { thread, headers, body, arrived: Instant::now(), usage });
    let response = Response::from_string(text).with_status_code(reply.status);
    let mut response = response.with_header(Header::from_bytes("content-type", kind).unwrap());
    for (name, value) in &reply.headers {
        response.add_header(Header::from_bytes(&**name, &**value).unwrap());
    }
    thread::spawn(move || {
        thread::sleep(reply.delay);
        drop(http.respond(response.with_header(Header::from_bytes("retry-after", "0").unwrap())));
    });
}

fn asks_for_summary(body: &Value) -> bool {
    let last =
        body["messages"].as_array().and_then(|all| all.iter().rfind(|it| it["role"] == "user"));
    last.is_some_and(|message| message.to_string().contains("a <summary> block"))
}

/// The message as server-sent events. As on the real API, the output count is final only at the end.
fn stream(message: &Value) -> String {
    let (mut opening, mut block) = (message.clone(), message["content"][0].clone());
    opening["content"] = json!([]);
    opening["stop_reason"] = Value::Null;
    opening["usage"]["output_tokens"] = 1.into();
    let delta = if block["type"] == "tool_use" {
        json!({"type": "input_json_delta", "partial_json": std::mem::replace(&mut block["input"], json!({})).to_string()})
    } else {
        json!({"type": "text_delta", "text": std::mem::replace(&mut block["text"], json!(""))})
    };
    let events = [
        json!({"type": "message_start", "message": opening}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}),
        json!({"type": "message_stop"}),
    ];
    server_sent(&events)
}

fn server_sent(events: &[Value]) -> String {
    events.iter().fold(String::new(), |mut text, event| {
        write!(text, "event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()).unwrap();
        text
    })
}
