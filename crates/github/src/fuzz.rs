//! The fuzz target for both sides of a sync: what GitHub sends, and the task ledger.

use std::collections::HashSet;

use jiff::Timestamp;
use runecho_fuzz::fuzz_family;
use runecho_task::Ledger;

use crate::Repository;
use crate::api::response::Response;
use crate::body::{BLOCKED_BY, Body, PARENT, SCOPE, VERIFY};
use crate::sentinel::Sentinel;

const SEEDS: [&str; 9] = [
    "<!-- runecho-item a -->\nWhy.\nblocked by: #4, #2\nScope: `src`\nVerify:\n```\nmake\ntest\n```",
    "- a\n  ```\nParent: #1\n~~~",
    "HTTP/2.0 403 No\r\nRetry-After: 3\r\nLink: <a?page=2>; rel=\"next\"\r\n\r\n{\"message\":\"rate limit\"}",
    "## runecho-gate design\nPASS",
    "git@code.example:shop/cart.git",
    r#"{"tasks":[{"id":1,"title":"A"},{"id":"1","Blocked_By":"1,2","item":{"kind":"task","parent":"1"}}]}"#,
    r#"{"tasks":[
{"id":1,"uid":"a","title":"A"},
<<<<<<< HEAD
{"id":2,"uid":"b","blockedBy":[1]}
=======
{"id":2,"uid":"c","formerly":[{"id":3}]}
>>>>>>> main
],"contracts":{"A":{"task_id":"2","terms":""}}}"#,
    r#"{"tasks":[{"id":1,"added":"1",
<<<<<<< HEAD
"title":"B","updated":"2","blockedBy":[2]},{"id":2
||||||| base
"title":"A","updated":"1"},{"id":2
=======
"title":"C","status":"done","blockedBy":[3]
>>>>>>> 1a2b3c4 Pay
}]}"#,
    r#"{"last_id":4,"tasks":[{"id":4,"subtask":{"of":1,"name":"a","model":"b"}}]}"#,
];
const WORDS: &str = "Parent: ,Verify:,#1,`,```\n,~~~\n,<!--,-->,> ,- ,://,@,/,\r\n,x-ratelimit-reset: ,x-ratelimit-remaining: 0,\
    <<<<<<< HEAD\n,||||||| base\n,=======\n,>>>>>>> main\n,{\"id\":1},\"id\":2,\"uid\":\"a\",\"blockedBy\":[1],null,{},[],\
    18446744073709551615";
const PUBLISHED_TITLE: &str = "The published task";

#[test]
fn issues_and_ledgers() {
    let words: Vec<_> = WORDS.split(',').chain([","]).collect();
    fuzz_family(&SEEDS, &words, &[&check_body, &check_response, &check_names, &check_ledger]);
}

fn check_body(text: &str) {
    let mut edited = Body::parse(text);
    edited.set_numbers(PARENT, [7]);
    assert_eq!(Body::parse(&edited.render()).numbers(PARENT), [7].into());

    let command = text.replace('\r', "\n");
    let command = Some(command.trim()).filter(|it| !it.is_empty());
    let mut written = Body::marked("key");
    written.set_description(text);
    written.set_text(VERIFY, command);
    let read = Body::parse(&written.render());
    assert_eq!((read.mark(), read.text(VERIFY)), (Some("key"), command));
    for name in [PARENT, BLOCKED_BY, SCOPE] {
        assert_eq!(read.text(name), None, "the text poses as a field");
    }
}

fn check_response(text: &str) {
    if let Some(response) = Response::parse(text) {
        assert!(response.next_query().is_none_or(|query| !query.contains('\n')));
        assert!(response.status != 429 || response.back_off(0, Timestamp::UNIX_EPOCH).is_some());
    }
    let with_body = Response::parse(&format!("HTTP/2.0 200 OK\r\nA: b\r\n\r\n{text}")).unwrap();
    assert_eq!((with_body.status, with_body.next_query()), (200, None), "a body poses as headers");
    assert!(!with_body.complaint().contains('\n'));
}

fn check_names(text: &str) {
    if let Ok(repository) = text.parse::<Repository>() {
        let read: Repository = repository.to_string().parse().unwrap();
        assert_eq!((read.host, read.path), (repository.host, repository.path));
    }
    if let Some(sentinel) = Sentinel::of(text) {
        assert!(Sentinel::of(&sentinel.to_string()).is_some());
    }
}

fn check_ledger(text: &str) {
    let Ok(ledger) = Ledger::from_text(text, None) else { return };
    let numbers =
        |ledger: &Ledger| -> Vec<_> { ledger.tasks().iter().map(|task| task.id.clone()).collect() };
    let count_distinct =
        |ledger: &Ledger| numbers(ledger).into_iter().collect::<HashSet<_>>().len();
    assert_eq!(count_distinct(&ledger), ledger.tasks().len(), "two tasks share a number");

    let saved = serde_json::to_string(&ledger).unwrap();
    assert_eq!(numbers(&Ledger::from_text(&saved, None).unwrap()), numbers(&ledger));

    if !saved.contains(PUBLISHED_TITLE) && ledger.highest_id() < u64::MAX {
        let published = format!(
            r#"{{"tasks":[{{"id":1,"uid":"{PUBLISHED_TITLE}","title":"{PUBLISHED_TITLE}"}}]}}"#
        );
        let conflict = format!("<<<<<<< HEAD\n{saved}\n=======\n{published}\n>>>>>>> main\n");
        let merged = Ledger::from_text(&conflict, None).unwrap();
        assert_eq!(merged.get("1").unwrap().title, PUBLISHED_TITLE);
        assert_eq!(count_distinct(&merged), ledger.tasks().len() + 1, "a merge loses a task");
    }
}
