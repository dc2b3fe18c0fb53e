//! The fuzz target for plans, with the parsers of `governor` and `provenance`.

use runecho_fuzz::fuzz_family;
use runecho_governor::classifier::{Caution, DelegatedWork, classify, request_of};
use runecho_governor::pipeline::Pipeline;
use runecho_provenance::Summary;
use runecho_provenance::search::query;
use runecho_task::Task;
use runecho_workspace::yaml;
use rusqlite::Connection;

use crate::Plan;

const SEEDS: [&str; 8] = [
    "subtasks:\n- {id: b, title: B, scope: [b], verify: make, blocked_by: [a]}\n- {id: a, title: A, scope: 'a, c', verify: make}",
    "name: a\nStages:\n- &a {id: Look, model: haiku, scope: src}\n- {<<: *a, id: look 2}",
    "Don't use haiku, but ask opus why `a.b` fails?",
    "Fix getUser()\n```\na = 1\n```\nERROR 10:00:00 b\n  at c.js:1",
    "opusで直して。「a」は不要",
    "find the cart and review it",
    "\"rounding error\" NEAR(cart* OR a-b)",
    "=1+1;\"@a\", 2",
];
const WORDS: &str = ": ,- ,[,],{,},\",',`,```,*,&a ,;,=,?,. ,../,\0,“,”,「,别,id: ,blocked_by: ,budget_usd: ,model: ,token_budget: ,\
    sonnet ,use ,not ,instead of ,the model ,just ,Traceback (,AND ,^";

#[test]
fn plans_and_requests() {
    let database = Connection::open_in_memory().unwrap();
    database.execute_batch("CREATE VIRTUAL TABLE notes USING fts5(body)").unwrap();
    let words: Vec<_> = WORDS.split(',').chain([","]).collect();
    fuzz_family(
        &SEEDS,
        &words,
        &[
            &check_plan,
            &check_pipeline,
            &check_request,
            &|text| check_query(&database, text),
            &check_spreadsheet,
        ],
    );
}

fn check_plan(text: &str) {
    let Ok(plan) = Plan::parse(text) else { return };
    for (position, part) in plan.subtasks.iter().enumerate() {
        let is_earlier = |id: &String| plan.subtasks[..position].iter().any(|it| it.id == *id);
        assert!(part.blocked_by.iter().all(is_earlier), "a subtask comes before its blocker");
    }
    let saved = yaml::to_string(&plan).unwrap();
    assert_eq!(yaml::to_string(&Plan::parse(&saved).unwrap()).unwrap(), saved);
}

fn check_pipeline(text: &str) {
    let Ok(pipeline) = Pipeline::parse(text) else { return };
    for stage in &pipeline.stages {
        let announced = pipeline.stage_announced_by(&format!("stage {}", stage.id));
        assert!(announced.is_some(), "a stage cannot be announced");
    }
    let instructions = pipeline.instructions();
    let steps = instructions.lines().skip(1).filter(|line| !line.starts_with("> "));
    assert_eq!(steps.count(), pipeline.stages.len(), "a note poses as a stage");
}

fn check_request(text: &str) {
    assert!(request_of(text).lines().all(|line| text.contains(line)));
    assert!(!classify(text, &Caution::default()).reason.is_empty());
    assert!(matches!(DelegatedWork::of("Review the cart", text), DelegatedWork::NeedsThought));
}

fn check_query(database: &Connection, text: &str) {
    for expression in query::expressions(text) {
        let search = "SELECT count(*) FROM notes WHERE notes MATCH ?1";
        let found = database.query_row(search, [&expression], |row| row.get::<_, i64>(0));
        assert!(found.is_ok(), "SQLite refuses {expression}");
    }
}

fn check_spreadsheet(text: &str) {
    let mut task = Task::default();
    (task.id, task.title) = (text.to_owned(), text.to_owned());
    let table = runecho_provenance::csv(&[Summary {
        task,
        session_count: 1,
        total_cost: 0.5,
        unpriced_tokens: 0,
    }]);
    let rows: Vec<_> = csv::Reader::from_reader(table.as_bytes()).into_records().collect();
    assert_eq!(rows.len(), 1);
    for cell in rows[0].as_ref().unwrap().iter().flat_map(|cell| cell.split(';')) {
        assert!(!cell.trim_start().starts_with(['=', '+', '-', '@']), "a cell is a formula");
    }
}
