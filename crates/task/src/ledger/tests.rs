//! Merges of ledgers, as texts with markers and as seeded histories of three clones.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::merge::merge;
use crate::{Change, Ledger, Pin, Status, Task};

const MONDAY: &str = "2026-01-05T09:00:00Z";
const TUESDAY: &str = "2026-01-06T09:00:00Z";
const WEDNESDAY: &str = "2026-01-07T09:00:00Z";

/// A task as earlier releases wrote it, with `fields` changed.
fn task(id: &str, title: &str, fields: &Value) -> Value {
    let mut task = json!({"id": id, "title": title, "added": MONDAY, "updated": MONDAY});
    task.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    task
}

fn plain(id: &str, title: &str) -> Value {
    task(id, title, &json!({}))
}

/// Reads the conflict that a pull leaves, with a base in its markers if there is one.
fn pulled(base: Option<&[Value]>, local: &[Value], published: &[Value]) -> Ledger {
    let text = |tasks| json!({"tasks": tasks});
    let base = base.map_or(String::new(), |base| format!("||||||| base\n{}\n", text(base)));
    let (local, published) = (text(local), text(published));
    let conflict = format!("<<<<<<< HEAD\n{local}\n{base}=======\n{published}\n>>>>>>> 1a2b3c4d\n");
    Ledger::from_text(&conflict, None).unwrap()
}

fn titles(ledger: &Ledger) -> Vec<String> {
    ledger.tasks().iter().map(|task| format!("{} {}", task.id, task.title)).collect()
}

#[test]
fn two_old_tasks_from_the_same_second_are_both_kept() {
    for base in [None, Some(&[][..])] {
        let ledger = pulled(base, &[plain("1", "Mine")], &[plain("1", "Theirs")]);
        assert_eq!(titles(&ledger), ["1 Theirs", "2 Mine"]);
    }
}

#[test]
fn an_old_task_with_a_new_title_is_still_one_task() {
    let (before, retitled) =
        ([plain("1", "Old")], [task("1", "New", &json!({"updated": TUESDAY}))]);
    for base in [None, Some(&before[..])] {
        let ledger = pulled(base, &retitled, &before);
        assert_eq!(titles(&ledger), ["1 New"]);
        assert_eq!(ledger.report.disagreements, [""; 0]);
    }
}

#[test]
fn a_field_that_both_changed_is_named_and_the_later_change_wins() {
    let edited = |verify, day| [task("1", "Tax", &json!({"verify": verify, "updated": day}))];
    for base in [None, Some(&[plain("1", "Tax")][..])] {
        let ledger = pulled(base, &edited("make", WEDNESDAY), &edited("just", TUESDAY));
        assert_eq!(ledger.get("1").unwrap().verify.as_deref(), Some("make"));
        assert_eq!(
            ledger.report.disagreements,
            [
                r#"Both sides changed `verify` of task #1. It has "make" now; the other side had "just"."#
            ]
        );
    }
}

#[test]
fn a_removal_gives_way_to_a_change_and_to_a_dependency() {
    let base = [plain("1", "Changed"), plain("2", "Needed"), plain("3", "Unwanted")];
    let mut local = base.to_vec();
    local[0]["status"] = json!("done");
    local.push(task("4", "Waits", &json!({"blockedBy": ["2"]})));
    let ledger = pulled(Some(&base), &local, &[]);
    assert_eq!(titles(&ledger), ["1 Changed", "2 Needed", "4 Waits"]);
    assert_eq!(ledger.report.disagreements.len(), 2);
}

#[test]
fn blockers_that_make_a_circle_together_are_reported() {
    let base = [plain("1", "Hen"), plain("2", "Egg")];
    let local = [task("1", "Hen", &json!({"blockedBy": ["2"]})), plain("2", "Egg")];
    let published = [plain("1", "Hen"), task("2", "Egg", &json!({"blockedBy": ["1"]}))];
    let said = pulled(Some(&base), &local, &published).report.disagreements;
    assert!(said[0].contains("task #1 waits for itself"), "{said:?}");
}

#[test]
fn an_identity_that_the_go_release_dropped_comes_back() {
    let stamped = [task("1", "Tax", &json!({"uid": "abc"}))];
    let ledger = pulled(Some(&stamped), &stamped, &[task("1", "Tax", &json!({"status": "done"}))]);
    let [task] = ledger.tasks()[..] else { panic!("{ledger:?}") };
    assert_eq!((task.uid().as_str(), task.is_done()), ("abc", true));
}

#[test]
fn of_tasks_with_one_number_the_oldest_keeps_it() {
    let tasks = [
        task("1", "Later", &json!({"added": TUESDAY})),
        task("2", "After the later", &json!({"blockedBy": "1"})),
        plain("1", "Earlier"),
        task("3", "After the earlier", &json!({"blockedBy": "1"})),
    ];
    let ledger = Ledger::from_text(&json!({"tasks": tasks}).to_string(), None).unwrap();
    assert_eq!(
        titles(&ledger),
        ["1 Earlier", "2 After the later", "3 After the earlier", "4 Later"]
    );
    assert_eq!(ledger.get("2").unwrap().blocked_by, ["4"]);
    assert_eq!(ledger.get("3").unwrap().blocked_by, ["1"]);
}

#[test]
fn markers_that_make_no_conflict_are_an_error() {
    for (text, cause) in [
        ("<<<<<<< HEAD\n{}\n=======\n{}\n", "no closing"),
        ("{}\n=======\n{}\n", "line 2 is out of place"),
        ("<<<<<<< HEAD\n{\n=======\n{}\n>>>>>>> main\n", "one side"),
    ] {
        let error = Ledger::from_text(text, None).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

/// A clone's ledger, and the published one that it last saw.
#[derive(Default)]
struct Checkout {
    ledger: Ledger,
    base: Ledger,
}

/// What the clones have done, by the titles of the tasks, which are all different.
#[derive(Default)]
struct History {
    added: BTreeSet<String>,
    removed: BTreeSet<String>,
    finished: BTreeSet<String>,
    blockers: BTreeMap<String, BTreeSet<String>>,
}

fn saved_and_read(ledger: &Ledger) -> Ledger {
    Ledger::from_text(&serde_json::to_string(ledger).unwrap(), None).unwrap()
}

fn work(ledger: &mut Ledger, history: &mut History, random: &mut fastrand::Rng) {
    let some_task = random.choice(ledger.tasks()).cloned();
    match (random.u8(..5), some_task) {
        (0, Some(task)) => {
            ledger.set_status(&task.id, Status::Done, None, false).unwrap();
            history.finished.insert(task.title);
        }
        (1, Some(task)) if ledger.tasks.iter().all(|it| !it.blocked_by.contains(&task.id)) => {
            ledger.remove(&task.id).unwrap();
            history.removed.insert(task.title);
        }
        (_, blocker) => {
            let title = format!("Task {}", history.added.len());
            let blocked_by = Some(blocker.iter().map(|task| task.id.clone()).collect());
            let fields = Change { title: Some(title.clone()), blocked_by, ..Change::default() };
            let task_id = ledger.add(fields).unwrap().id;
            ledger.set_pin(&title, Pin { task_id, terms: String::new() });
            let added = ledger.tasks.last_mut().unwrap();
            let second = history.added.len().try_into().unwrap();
            added.added = jiff::Timestamp::from_second(second).unwrap().to_string();
            if random.bool() {
                // As an earlier release adds it.
                added.uid.clear();
            }
            history
                .blockers
                .insert(title.clone(), blocker.into_iter().map(|it| it.title).collect());
            history.added.insert(title);
        }
    }
}

fn pull_and_push(checkout: &mut Checkout, published: &mut Ledger) {
    let merged = saved_and_read(&merge(Some(&checkout.base), published, &checkout.ledger).unwrap());
    assert!(merged.report.renumbered.is_empty(), "a number is there twice");
    for task in merged.tasks() {
        let before = published.tasks.iter().find(|it| it.title == task.title);
        assert!(before.is_none_or(|it| it.id == task.id), "a published task was renumbered");
        let local = checkout.ledger.tasks.iter().find(|it| it.title == task.title);
        assert!(local.is_none_or(|it| it.uid() == task.uid()), "an identity has changed");
    }
    *checkout = Checkout { ledger: saved_and_read(&merged), base: saved_and_read(&merged) };
    *published = merged;
}

#[test]
fn three_clones_end_with_every_task_and_every_reference() {
    let mut renumbered = 0;
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut published, mut history) = (Ledger::default(), History::default());
        let mut checkouts: [Checkout; 3] = Default::default();
        for _ in 0..30 {
            let checkout = &mut checkouts[random.usize(..3)];
            if random.u8(..4) == 0 {
                pull_and_push(checkout, &mut published);
            } else {
                work(&mut checkout.ledger, &mut history, &mut random);
            }
        }
        for at in [0, 1, 2, 0, 1] {
            pull_and_push(&mut checkouts[at], &mut published);
        }

        assert!(checkouts.iter().all(|it| it.ledger.tasks == published.tasks), "seed {seed}");
        for title in &history.added {
            let found: Vec<&Task> =
                published.tasks.iter().filter(|it| it.title == *title).collect();
            let pinned = published.get(&published.pin(title).unwrap().task_id).ok();
            if history.removed.contains(title) {
                assert!(found.len() <= 1, "seed {seed}");
                assert!(pinned.is_none_or(|task| task.title == *title), "seed {seed}");
                continue;
            }
            let [task] = found[..] else {
                panic!("seed {seed}: {title} is there {} times", found.len())
            };
            let blockers =
                task.blocked_by.iter().map(|id| published.get(id).unwrap().title.clone());
            assert_eq!(blockers.collect::<BTreeSet<_>>(), history.blockers[title], "seed {seed}");
            assert_eq!(task.is_done(), history.finished.contains(title), "seed {seed}");
            assert_eq!(pinned, Some(task), "seed {seed}");
            renumbered += usize::from(task.was_renumbered());
        }
    }
    assert!(renumbered > 200, "only {renumbered} tasks were renumbered");
}
