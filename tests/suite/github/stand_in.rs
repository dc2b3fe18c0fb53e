//! One repository of GitHub's REST API, written from its documentation, on a Unix socket.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

/// `gh` talks plain HTTP to this host, and a name under `localhost` cannot leave the machine.
pub(super) const HOST: &str = "github.localhost";
const ROOT: &str = "/repos/acme/shop";
/// Who the token belongs to. Only they and `teammate` may write.
const OWNER: &str = "owner";
const MAX_BODY_CHARS: usize = 65_536;

pub(super) struct StandIn {
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(super) struct State {
    /// Issue 1 is first. A deleted one is null.
    pub(super) issues: Vec<Value>,
    pub(super) labels: Vec<Value>,
    pub(super) milestones: Vec<Value>,
    pub(super) comments: Vec<Value>,
    pub(super) commits: Vec<String>,
    pub(super) lacks_sub_issues: bool,
    /// As for a user without push access.
    pub(super) drops_label_edits: bool,
    /// Each as `METHOD path?query`, with its body.
    pub(super) calls: Vec<(String, Value)>,
    traps: Vec<Trap>,
    held: Vec<tiny_http::Request>,
}

/// What happens to a call in place of its answer.
#[derive(Clone, Copy)]
pub(super) enum Mishap {
    /// A status, a message and, for a rate limit, a header.
    Refuse(u16, &'static str, Option<(&'static str, &'static str)>),
    /// It takes effect, and the caller never hears.
    Hang,
}

struct Trap {
    call: &'static str,
    spared: usize,
    mishap: Mishap,
}

struct Answer {
    status: u16,
    body: Value,
    header: Option<(&'static str, String)>,
}

impl StandIn {
    pub(super) fn start(socket: &Path) -> Self {
        let server = Arc::new(Server::http_unix(socket).unwrap());
        let stand_in = Self { server: Arc::clone(&server), state: Arc::default() };
        let state = Arc::clone(&stand_in.state);
        thread::spawn(move || {
            server.incoming_requests().for_each(|http| state.lock().unwrap().serve(http));
        });
        stand_in
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl State {
    /// Springs once, on the call that has `call` in it and follows `spared` others that do.
    pub(super) fn trap(&mut self, call: &'static str, spared: usize, mishap: Mishap) {
        self.traps.push(Trap { call, spared, mishap });
    }

    pub(super) fn is_hanging(&self) -> bool {
        !self.held.is_empty()
    }

    pub(super) fn hang_up(&mut self) {
        self.held.clear();
    }

    /// The calls that were not reads, since this was last asked.
    pub(super) fn take_writes(&mut self) -> Vec<String> {
        self.calls.drain(..).map(|(call, _)| call).filter(|it| !it.starts_with("GET")).collect()
    }

    pub(super) fn open_issue(&mut self, author: &str, fields: &Value) -> usize {
        let number = self.issues.len() + 1;
        self.issues.push(json!({
            "id": 9000 + number, "number": number, "body": null, "state": "open", "labels": [],
            "milestone": null, "user": {"login": author},
        }));
        self.edit_issue(number, fields);
        number
    }

    pub(super) fn edit_issue(&mut self, number: usize, fields: &Value) {
        for (field, value) in fields.as_object().unwrap() {
            if field != "labels" || !self.drops_label_edits {
                self.issues[number - 1][field] = value.clone();
            }
        }
    }

    pub(super) fn comment(&mut self, number: usize, author: &str, body: &str) -> Value {
        let id = self.comments.len() + 1;
        let comment = json!({"id": id, "issue": number, "body": body, "user": {"login": author}});
        self.comments.push(comment.clone());
        comment
    }

    fn serve(&mut self, mut http: tiny_http::Request) {
        let body = serde_json::from_reader(http.as_reader()).unwrap_or_default();
        let (method, url) = (http.method().to_string(), http.url().to_owned());
        let url = url.strip_prefix(ROOT).unwrap_or("/elsewhere").trim_start_matches('/');
        let call = format!("{method} {url}");
        let answer = match self.spring(&call) {
            None => self.answer(&method, url, &body),
            Some(Mishap::Refuse(status, message, header)) => Answer {
                header: header.map(|(name, value)| (name, value.to_owned())),
                ..Answer::error(status, message)
            },
            Some(Mishap::Hang) => {
                self.answer(&method, url, &body);
                return self.held.push(http);
            }
        };
        self.calls.push((call, body));
        let mut response =
            Response::from_string(answer.body.to_string()).with_status_code(answer.status);
        let kind = ("Content-Type", "application/json; charset=utf-8".to_owned());
        for (name, value) in [kind].into_iter().chain(answer.header) {
            response.add_header(Header::from_bytes(name, value).unwrap());
        }
        drop(http.respond(response));
    }

    fn spring(&mut self, call: &str) -> Option<Mishap> {
        let at = self.traps.iter().position(|trap| call.contains(trap.call))?;
        let Some(spared) = self.traps[at].spared.checked_sub(1) else {
            return Some(self.traps.remove(at).mishap);
        };
        self.traps[at].spared = spared;
        None
    }

    fn answer(&mut self, method: &str, url: &str, body: &Value) -> Answer {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let is_too_long = body["body"].as_str().unwrap_or("").chars().count() > MAX_BODY_CHARS;
        let by_state = |all: Vec<Value>| {
            let state = parameter(query, "state").unwrap_or("open");
            all.into_iter().filter(|it| state == "all" || it["state"] == state).collect()
        };
        match (method, &path.split('/').collect::<Vec<_>>()[..]) {
            _ if is_too_long => Answer::error(422, "Body is too long"),
            ("GET", [""]) => {
                Answer::ok(200, json!({"default_branch": "main", "permissions": {"push": true}}))
            }
            ("GET", ["collaborators", login, "permission"]) => {
                let level = if [OWNER, "teammate"].contains(login) { "write" } else { "read" };
                Answer::ok(200, json!({"permission": level}))
            }
            ("GET", ["git", "commits", hash]) if self.commits.iter().any(|it| it == hash) => {
                Answer::ok(200, json!({"sha": hash}))
            }
            ("GET", ["labels"]) => Answer::page(self.labels.clone(), url),
            ("POST", ["labels"]) => add_unique(&mut self.labels, "name", body.clone()),
            ("PATCH", ["labels", name]) => {
                let name = name.replace("%3A", ":");
                update(self.labels.iter_mut().find(|it| it["name"] == *name), body)
            }
            ("GET", ["milestones"]) => Answer::page(by_state(self.milestones.clone()), url),
            ("POST", ["milestones"]) => {
                let mut milestone = json!({"number": self.milestones.len() + 1, "state": "open"});
                update(Some(&mut milestone), body);
                add_unique(&mut self.milestones, "title", milestone)
            }
            ("PATCH", ["milestones", number]) => {
                update(self.milestones.get_mut(index(number)), body)
            }
            ("GET", ["issues"]) => {
                let mut all = self.shown(|_| true);
                if parameter(query, "direction") != Some("asc") {
                    all.reverse();
                }
                Answer::page(by_state(all), url)
            }
            ("POST", ["issues"]) => {
                let mut fields = body.clone();
                // A new issue is open, whatever is asked for.
                fields["state"] = "open".into();
                let number = self.open_issue(OWNER, &fields);
                Answer::ok(201, self.show(number))
            }
            ("PATCH", ["issues", "comments", id]) => update(self.comments.get_mut(index(id)), body),
            (_, ["issues", number, rest @ ..]) => match self.issues.get(index(number)) {
                Some(Value::Null) => Answer::error(410, "This issue was deleted"),
                Some(_) => self.answer_for_issue(index(number) + 1, method, rest, url, body),
                None => Answer::error(404, "Not Found"),
            },
            _ => Answer::error(404, "Not Found"),
        }
    }

    fn answer_for_issue(
        &mut self,
        number: usize,
        method: &str,
        rest: &[&str],
        url: &str,
        body: &Value,
    ) -> Answer {
        let child = self.issues.iter().position(|it| it["id"] == body["sub_issue_id"]);
        match (method, rest, child) {
            ("GET", [], _) => Answer::ok(200, self.show(number)),
            ("PATCH", [], _) => {
                self.edit_issue(number, body);
                Answer::ok(200, self.show(number))
            }
            ("GET", ["comments"], _) => {
                let own = self.comments.iter().filter(|it| it["issue"] == number);
                Answer::page(own.cloned().collect(), url)
            }
            ("POST", ["comments"], _) => {
                Answer::ok(201, self.comment(number, OWNER, body["body"].as_str().unwrap()))
            }
            _ if self.lacks_sub_issues => Answer::error(404, "Not Found"),
            ("GET", ["sub_issues"], _) => {
                Answer::page(self.shown(|it| it["parent"] == number), url)
            }
            ("POST", ["sub_issues"], Some(child)) => {
                let parent = &mut self.issues[child]["parent"];
                if *parent == number || !parent.is_null() && body["replace_parent"] != true {
                    return Answer::error(422, "Sub issue may only have one parent");
                }
                *parent = number.into();
                Answer::ok(201, self.show(number))
            }
            ("DELETE", ["sub_issue"], Some(child)) => {
                self.issues[child]["parent"] = Value::Null;
                Answer::ok(200, self.show(number))
            }
            _ => Answer::error(404, "Not Found"),
        }
    }

    fn shown(&self, is_wanted: impl Fn(&Value) -> bool) -> Vec<Value> {
        let wanted = (1..).zip(&self.issues).filter(|(_, it)| !it.is_null() && is_wanted(it));
        wanted.map(|(number, _)| self.show(number)).collect()
    }

    /// An issue is stored as it is written, and shown with its labels and milestone spelt out.
    fn show(&self, number: usize) -> Value {
        let mut issue = self.issues[number - 1].clone();
        for label in issue["labels"].as_array_mut().unwrap() {
            let known = self.labels.iter().find(|it| it["name"] == *label).cloned();
            *label = known.unwrap_or(json!({"name": label, "color": "ededed"}));
        }
        let milestone = self.milestones.iter().find(|it| it["number"] == issue["milestone"]);
        issue["milestone"] = json!(milestone);
        issue.as_object_mut().unwrap().remove("parent");
        if !self.lacks_sub_issues {
            let total = self.issues.iter().filter(|it| it["parent"] == number).count();
            issue["sub_issues_summary"] = json!({"total": total});
        }
        issue
    }
}

impl Answer {
    fn ok(status: u16, body: Value) -> Self {
        Self { status, body, header: None }
    }

    fn error(status: u16, message: &str) -> Self {
        Self::ok(status, json!({"message": message}))
    }

    fn page(all: Vec<Value>, url: &str) -> Self {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let number = |name, default| parameter(query, name).map_or(default, |it| index(it) + 1);
        let (size, page) = (number("per_page", 30).min(100), number("page", 1));
        let others: Vec<_> = query.split('&').filter(|it| !it.starts_with("page=")).collect();
        let next = format!("http://api.{HOST}/repositories/1/{path}?{}", others.join("&"));
        let link = ("Link", format!("<{next}&page={}>; rel=\"next\"", page + 1));
        Self {
            status: 200,
            header: (all.len() > page * size).then_some(link),
            body: all.into_iter().skip((page - 1) * size).take(size).collect(),
        }
    }
}

fn add_unique(all: &mut Vec<Value>, key: &str, new: Value) -> Answer {
    let name = |it: &Value| it[key].as_str().unwrap().to_lowercase();
    if all.iter().any(|old| name(old) == name(&new)) {
        return Answer::error(422, "Validation Failed: already_exists");
    }
    all.push(new.clone());
    Answer::ok(201, new)
}

fn update(found: Option<&mut Value>, fields: &Value) -> Answer {
    let Some(found) = found else { return Answer::error(404, "Not Found") };
    found.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    Answer::ok(200, found.clone())
}

fn parameter<'a>(query: &'a str, name: &str) -> Option<&'a str> {
    query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

fn index(number: &str) -> usize {
    number.parse::<usize>().unwrap() - 1
}
