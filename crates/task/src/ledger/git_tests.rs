//! Ledgers in real clones, under each way in which git can bring two together.

use std::path::Path;
use std::process::Command;

use runecho_workspace::{Durability, Project, layout};
use serde_json::json;
use tempfile::TempDir;

use crate::{Change, Ledger, Listener, Numbering, Status, VerifyResult, take_news};

const MOVED: &str = "Task #2 \"Mine\" is now #3, because another task had the same number.";

/// A bare repository with one commit, in a folder that also holds its clones.
struct Origin(TempDir);

struct Checkout(Project);

impl Origin {
    fn with(prepare: impl FnOnce(&Checkout)) -> Self {
        let origin = Self(tempfile::tempdir().unwrap());
        assert!(git(origin.0.path(), "init -q --bare -b main origin.git"));
        let first = origin.checkout("first");
        prepare(&first);
        first.push();
        origin
    }

    /// Returns an origin with task 1, and two clones that have each added a task 2. Theirs is pushed.
    fn colliding() -> (Self, Checkout, Checkout) {
        let origin = Self::with(|first| first.add("Shared", &[]));
        let (theirs, mine) = (origin.checkout("theirs"), origin.checkout("mine"));
        theirs.add("Theirs", &[]);
        theirs.push();
        mine.add("Mine", &[]);
        (origin, theirs, mine)
    }

    fn checkout(&self, name: &str) -> Checkout {
        assert!(git(self.0.path(), &format!("clone -q origin.git {name}")));
        Checkout(Project::at(&self.0.path().join(name)).unwrap())
    }
}

impl Checkout {
    fn git(&self, args: &str) -> bool {
        git(self.0.root(), args)
    }

    fn commit(&self) {
        assert!(self.git("add -A") && self.git("commit -qm work --allow-empty"));
    }

    fn push(&self) {
        self.commit();
        assert!(self.git("push -qu origin HEAD:main"));
    }

    #[track_caller]
    fn pull_into_conflict(&self) {
        self.commit();
        assert!(!self.git("pull") && self.has_markers());
    }

    fn text(&self) -> String {
        self.0.records().read_text(layout::TASKS).unwrap().unwrap()
    }

    fn has_markers(&self) -> bool {
        self.text().contains("<<<<<<<")
    }

    fn write(&self, name: &str, text: &str) {
        self.0.records().write(name, Durability::Rebuildable, text.as_bytes()).unwrap();
    }

    fn add(&self, title: &str, blockers: &[&str]) {
        let fields = Change { title: Some(title.to_owned()), ..blocked_by(blockers) };
        Ledger::update(&self.0, |ledger| ledger.add(fields)).unwrap();
    }

    /// Returns each task as `ID TITLE`, with `<ID` for each blocker.
    #[track_caller]
    fn listed(&self) -> Vec<String> {
        let ledger = Ledger::read(&self.0).unwrap();
        let lines = ledger.tasks().into_iter().map(|task| {
            let blockers: Vec<_> = task.blocked_by.iter().map(|id| format!(" <{id}")).collect();
            format!("{} {}{}", task.id, task.title, blockers.concat())
        });
        lines.collect()
    }

    fn log_run(&self, id: &str) {
        let task_uid = Ledger::read(&self.0).unwrap().get(id).unwrap().uid();
        VerifyResult { task_id: id.to_owned(), task_uid, ..VerifyResult::default() }
            .log(&self.0)
            .unwrap();
    }

    fn tasks_of_runs(&self) -> Vec<String> {
        VerifyResult::all(&self.0).unwrap().into_iter().map(|run| run.task_id).collect()
    }

    fn news(&self) -> String {
        take_news(&self.0, Listener::User).join("\n")
    }
}

/// Runs git with none of this machine's settings, and returns whether it succeeded.
fn git(folder: &Path, args: &str) -> bool {
    let mut command = Command::new("git");
    command.env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin").env("GIT_CONFIG_NOSYSTEM", "1");
    for setting in
        ["user.name=test", "user.email=test@example.com", "pull.rebase=false", "core.editor=true"]
    {
        command.args(["-c", setting]);
    }
    command.current_dir(folder).args(args.split(' ')).output().unwrap().status.success()
}

fn blocked_by(ids: &[&str]) -> Change {
    Change { blocked_by: Some(ids.iter().map(|&id| id.to_owned()).collect()), ..Change::default() }
}

/// A ledger as earlier releases wrote it, with every task added in the same second.
fn old_ledger(titles: &[&str]) -> String {
    let time = "2026-01-05T09:00:00Z";
    let task = |(id, title): (u32, _)| json!({"id": id.to_string(), "title": title, "added": time, "updated": time});
    let tasks: Vec<_> = (1..).zip(titles).map(task).collect();
    serde_json::to_string_pretty(&json!({"tasks": tasks})).unwrap()
}

#[test]
fn the_published_task_keeps_its_number_however_git_is_used() {
    let ways: [&[&str]; 9] = [
        &["commit -qam work", "pull"],
        &["commit -qam work", "pull", "add -A"],
        &["commit -qam work", "-c merge.conflictStyle=diff3 pull"],
        &["commit -qam work", "-c merge.conflictStyle=zdiff3 pull --rebase"],
        &["commit -qam work", "pull --rebase"],
        &["commit -qam work", "fetch", "merge origin/main"],
        &["config core.autocrlf true", "commit -qam work", "pull"],
        &["stash", "pull", "stash pop"],
        &["pull --autostash"],
    ];
    for steps in ways {
        let (_origin, theirs, mine) = Origin::colliding();
        theirs.add("Theirs too", &["2"]);
        theirs.add("Theirs last", &[]);
        theirs.push();
        mine.add("Mine too", &["2"]);
        Ledger::update(&mine.0, |ledger| ledger.edit("1", blocked_by(&["3"]))).unwrap();
        mine.write("plans/2.yaml", "");
        mine.log_run("2");
        for step in steps {
            mine.git(step);
        }
        assert!(mine.has_markers(), "{steps:?}");
        let expected = [
            "1 Shared <6",
            "2 Theirs",
            "3 Theirs too <2",
            "4 Theirs last",
            "5 Mine",
            "6 Mine too <5",
        ];
        for is_saved in [false, true] {
            assert_eq!(mine.tasks_of_runs(), ["5"], "{steps:?}");
            assert_eq!(mine.listed(), expected, "{steps:?}");
            let ledger = Ledger::read(&mine.0).unwrap();
            let id_in_plan = |id| ledger.get(id).unwrap().id_in_file("plans/2.yaml");
            assert_eq!([id_in_plan("5"), id_in_plan("2")], [Some("2"), None], "{steps:?}");
            assert_eq!(mine.has_markers(), !is_saved);
            Ledger::save_if_merged(&mine.0).unwrap();
        }
    }
}

#[test]
fn the_user_hears_of_a_new_number_once_and_the_other_clone_not_at_all() {
    let (_origin, theirs, mine) = Origin::colliding();
    mine.pull_into_conflict();
    mine.listed();
    assert!(mine.news().contains(MOVED));
    mine.listed();
    assert_eq!(mine.news(), "");
    mine.add("Later", &[]);
    assert!(!mine.news().contains(MOVED));
    mine.push();
    assert!(theirs.git("pull"));
    assert_eq!(theirs.listed(), ["1 Shared", "2 Theirs", "3 Mine", "4 Later"]);
    assert_eq!(theirs.news(), "");
}

#[test]
fn committed_markers_give_every_clone_the_same_numbers() {
    for style in ["merge", "diff3", "zdiff3"] {
        let (_origin, theirs, mine) = Origin::colliding();
        theirs.log_run("2");
        mine.add("Mine too", &["2"]);
        mine.write("plans/2.yaml", "");
        assert!(mine.git(&format!("config merge.conflictStyle {style}")));
        mine.pull_into_conflict();
        mine.push();
        assert!(theirs.git("pull"));
        for checkout in [&mine, &theirs] {
            let ledger = Ledger::read(&checkout.0).unwrap();
            assert_eq!(ledger.get("4").unwrap().id_in_file("plans/2.yaml"), Some("2"));
            assert_eq!(
                checkout.listed(),
                ["1 Shared", "2 Theirs", "3 Mine too <4", "4 Mine"],
                "{style}"
            );
        }
        assert_eq!(theirs.tasks_of_runs(), ["2"]);
    }
}

#[test]
fn a_pull_of_committed_markers_can_conflict_again() {
    let (_origin, theirs, mine) = Origin::colliding();
    mine.pull_into_conflict();
    mine.push();
    let retitle = Change { title: Some("Retitled".to_owned()), ..Change::default() };
    Ledger::update(&theirs.0, |ledger| ledger.edit("2", retitle)).unwrap();
    theirs.add("Theirs too", &["2"]);
    theirs.pull_into_conflict();
    assert!(theirs.text().matches(">>>>>>>").count() > 1);
    assert_eq!(theirs.listed(), ["1 Shared", "2 Retitled", "3 Mine", "4 Theirs too <2"]);
}

#[test]
fn an_edit_by_hand_beside_the_markers_counts() {
    let (_origin, _, mine) = Origin::colliding();
    mine.pull_into_conflict();
    mine.write(layout::TASKS, &mine.text().replace("Shared", "Retitled"));
    assert_eq!(mine.listed(), ["1 Retitled", "2 Theirs", "3 Mine"]);
}

#[test]
fn ledgers_and_records_of_earlier_releases_merge_also_where_both_made_the_file() {
    for (shared, old, new) in [(&["Shared"][..], "2", "3"), (&[], "1", "2")] {
        let origin = Origin::with(|first| {
            if !shared.is_empty() {
                first.write(layout::TASKS, &old_ledger(shared));
            }
        });
        let (theirs, mine) = (origin.checkout("theirs"), origin.checkout("mine"));
        for (checkout, title) in [(&theirs, "Theirs"), (&mine, "Mine")] {
            checkout.write(layout::TASKS, &old_ledger(&[shared, &[title]].concat()));
            checkout.write(
                layout::RESULTS,
                &json!({"task_id": old, "timestamp": "2026-01-05T10:00:00Z"}).to_string(),
            );
        }
        theirs.push();
        mine.pull_into_conflict();
        assert_eq!(mine.listed()[shared.len()..], [format!("{old} Theirs"), format!("{new} Mine")]);
        mine.log_run(old);
        assert_eq!(mine.tasks_of_runs(), [new, old]);
        Ledger::save_if_merged(&mine.0).unwrap();
        mine.push();
        assert!(theirs.git("pull"));
        assert_eq!(theirs.listed(), mine.listed());
        assert_eq!(theirs.tasks_of_runs(), [old]);
    }
}

#[test]
fn a_merge_without_a_conflict_can_leave_a_number_twice() {
    let line = |id, title, day| {
        format!(
            "{},\n",
            json!({"id": id, "title": title, "added": format!("2026-01-0{day}T09:00:00Z")})
        )
    };
    let ledger = |above: &str, below: &str| {
        let shared = line("1", "Shared", 1);
        format!(
            "{{\"tasks\": [\n{above}{shared}{below}{}\n]}}\n",
            json!({"id": "0", "title": "Last"})
        )
    };
    let origin = Origin::with(|first| first.write(layout::TASKS, &ledger("", "")));
    let (theirs, mine) = (origin.checkout("theirs"), origin.checkout("mine"));
    theirs.write(layout::TASKS, &ledger("", &line("2", "Theirs", 3)));
    theirs.push();
    mine.write(layout::TASKS, &ledger(&line("2", "Mine", 2), ""));
    mine.commit();
    assert!(mine.git("pull") && mine.git("push") && theirs.git("pull"));
    for checkout in [&theirs, &mine] {
        assert_eq!(checkout.listed(), ["0 Last", "1 Shared", "2 Theirs", "3 Mine"]);
    }
    assert_eq!(mine.news(), MOVED);
}

#[test]
fn a_third_clone_that_rebases_two_commits_comes_to_the_same_numbers() {
    let (origin, theirs, mine) = Origin::colliding();
    let third = origin.checkout("third");
    third.add("Third", &[]);
    third.commit();
    third.add("Third too", &["3"]);
    Ledger::update(&third.0, |ledger| ledger.set_status("3", Status::Done, None, false)).unwrap();
    third.commit();
    mine.pull_into_conflict();
    Ledger::save_if_merged(&mine.0).unwrap();
    mine.push();

    for step in ["pull --rebase", "rebase --continue"] {
        assert!(!third.git(step));
        Ledger::save_if_merged(&third.0).unwrap();
        assert!(third.git("add -A"));
    }
    assert!(third.git("rebase --continue") && third.git("push"));
    for checkout in [&theirs, &mine, &third] {
        assert!(checkout.git("pull"));
        assert_eq!(
            checkout.listed(),
            ["1 Shared", "2 Theirs", "3 Mine", "4 Third", "5 Third too <4"]
        );
        assert!(Ledger::read(&checkout.0).unwrap().get("4").unwrap().is_done());
    }
}

#[test]
fn records_and_stored_names_follow_a_task_to_its_new_number_and_back() {
    let (_origin, _, mine) = Origin::colliding();
    let name = |id| Numbering::read(&mine.0).storage_name(id);
    mine.log_run("2");
    mine.pull_into_conflict();
    mine.log_run("2");
    mine.log_run("3");
    fs_err::remove_dir_all(mine.0.records().path(layout::SCRATCH)).unwrap();
    assert_eq!(mine.tasks_of_runs(), ["3", "2", "3"]);
    assert_eq!([name("1"), name("3")], ["1", "2"]);
    assert!(name("2").starts_with("2-"));

    assert!(mine.git("merge --abort"));
    assert_eq!(mine.tasks_of_runs(), ["2", "2-removed", "2"]);
    assert_eq!(name("2"), "2");
}

#[test]
fn a_task_that_another_clone_renumbered_is_news_where_it_was_added() {
    let (_origin, theirs, mine) = Origin::colliding();
    mine.log_run("2");
    mine.commit();
    assert!(mine.git("push origin HEAD:feature") && theirs.git("fetch origin feature:feature"));
    assert!(!theirs.git("merge feature"));
    Ledger::save_if_merged(&theirs.0).unwrap();
    theirs.push();
    assert!(mine.git("pull"));
    assert_eq!(mine.tasks_of_runs(), ["3"]);
    assert_eq!(mine.news(), MOVED);
}

#[test]
fn the_records_of_a_removed_task_do_not_pass_to_the_one_with_its_number() {
    let (_origin, _, mine) = Origin::colliding();
    mine.log_run("2");
    mine.add("Mine too", &[]);
    Ledger::update(&mine.0, |ledger| ledger.remove("2")).unwrap();
    mine.pull_into_conflict();
    assert_eq!(mine.listed(), ["1 Shared", "2 Theirs", "3 Mine too"]);
    assert_eq!(mine.tasks_of_runs(), ["2-removed"]);
}

/// With only the text to go by, as in a shallow clone or after an edit by hand.
#[test]
fn the_markers_alone_keep_every_task_and_blocker() {
    let folder = tempfile::tempdir().unwrap();
    let grow = |ledger: &mut Ledger, side: &str, random: &mut fastrand::Rng| {
        for count in 0..random.usize(1..4) {
            let blocker = random.choice(ledger.tasks()).map(|task| task.id.clone());
            let mut fields = Change { title: Some(format!("{side} {count}")), ..Change::default() };
            if random.bool() {
                fields.blocked_by = Some(Vec::from_iter(blocker));
            }
            ledger.add(fields).unwrap();
        }
        if random.bool() {
            ledger.edit("1", Change { scope: Some(side.to_owned()), ..Change::default() }).unwrap();
        }
        let text = serde_json::to_string_pretty(ledger).unwrap();
        fs_err::write(folder.path().join(side), &text).unwrap();
        text
    };
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let base = grow(&mut Ledger::default(), "base", &mut random);
        let [mut local, mut published] = [(); 2].map(|()| Ledger::from_text(&base, None).unwrap());
        grow(&mut local, "local", &mut random);
        grow(&mut published, "main", &mut random);
        let style = random.choice(["", "--diff3 ", "--zdiff3 "]).unwrap();
        git(folder.path(), &format!("merge-file {style}local base main"));

        let text = fs_err::read_to_string(folder.path().join("local")).unwrap();
        let merged =
            Ledger::from_text(&text, None).unwrap_or_else(|error| panic!("{error:#}\n{text}"));
        let mut uids = std::collections::BTreeSet::new();
        for side in [&local, &published] {
            for task in &side.tasks {
                let find =
                    |uid: String| merged.tasks.iter().find(|it| it.uid() == uid).expect(&text);
                assert_eq!(find(task.uid()).title, task.title, "{text}");
                for blocker in &task.blocked_by {
                    let today = &find(side.get(blocker).unwrap().uid()).id;
                    assert!(find(task.uid()).blocked_by.contains(today), "{text}");
                }
                uids.insert(task.uid());
            }
        }
        assert_eq!(merged.tasks.len(), uids.len(), "{text}");
    }
}
