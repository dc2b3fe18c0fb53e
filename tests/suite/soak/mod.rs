//! Eight sessions at once, through kills, a full disk, a read-only project and a clock that jumps.
//!
//! The seed fixes what each session does. How they interleave is up to the machine.

mod enclosure;
mod inspection;
mod orphans;
mod promises;
mod weather;
mod window;

use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use fastrand::Rng;

use self::enclosure::Enclosure;
use self::promises::Promises;
use self::weather::{Disk, Weather};
use self::window::Window;
use crate::support::Sandbox;

const WINDOWS: usize = 8;
const HOOK_EVENTS: u64 = 10_000;

/// The disk, and how many days the clock is ahead. The first meets a project with no `.ai/` yet.
const PHASES: [(Disk, i64); 10] = [
    (Disk::Full, 0),
    (Disk::Sound, 0),
    (Disk::Full, 0),
    (Disk::Sound, 0),
    (Disk::ReadOnly, 0),
    (Disk::Sound, 40),
    (Disk::Sound, -3),
    (Disk::Full, 400),
    (Disk::Sound, 400),
    (Disk::Sound, 0),
];

/// One with a sound disk, in which `.ai/` exists.
const FILLED_PHASE: usize = 3;

#[test]
#[ignore = "needs the machine to itself; `tests/run` runs it last"]
fn nothing_acknowledged_is_lost() {
    let Some(enclosure) = Enclosure::enter() else { return };
    let seed = number_in("RUNECHO_TEST_SOAK_SEED").unwrap_or(1);
    let events = number_in("RUNECHO_TEST_SOAK_EVENTS").unwrap_or(HOOK_EVENTS);
    let events_per_phase = events.div_ceil((PHASES.len() * WINDOWS) as u64);
    let (sandbox, mut rng) = (&Sandbox::shop(), Rng::with_seed(seed));
    // The windows have no terminal, so a person approves their verify command first.
    sandbox.run(&["ai-task", "add", "Approve", "--verify=date +%s%N"]).ok();
    sandbox.run(&["rm", "-r", ".ai"]).ok();
    let weather = &Weather::new(&enclosure, sandbox);
    let window = |number| Mutex::new(Window::new(number, rng.fork(), &enclosure, weather));
    let windows: Vec<_> = (0..WINDOWS).map(window).collect();
    // Its threads outlive the phases. The children of one that ended would pass for orphans.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(WINDOWS).build().unwrap();

    let mut killed_workers = 0;
    for (phase, (disk, days_ahead)) in PHASES.into_iter().enumerate() {
        weather.change(disk, days_ahead);
        if phase == FILLED_PHASE {
            inspection::fill_logs(sandbox);
        }
        thread::scope(|scope| {
            let working = scope.spawn(|| {
                pool.broadcast(|it| windows[it.index()].lock().unwrap().work(events_per_phase))
            });
            while !working.is_finished() {
                thread::sleep(Duration::from_millis(20));
                weather.persist(&mut rng);
                killed_workers += orphans::kill_some(&mut rng);
            }
        });
        orphans::wait_for_all();
        inspection::no_lock_is_held(sandbox);
        inspection::every_file_opens(sandbox);
    }

    // One calm session after the rest has to pick up all that was cut off.
    let mut windows: Vec<_> = windows.into_iter().map(|it| it.into_inner().unwrap()).collect();
    windows.iter_mut().for_each(Window::end_session);
    orphans::wait_for_all();
    let last = windows[0].calm_session();
    orphans::wait_for_all();

    let promises: Promises = windows.into_iter().map(|window| window.promises).collect();
    enclosure.report(&format!("seed {seed}: {promises}, {killed_workers} workers killed"));
    promises.assert_kept(sandbox);
    promises.assert_faults_were_met();
    assert!(killed_workers > 0);
    inspection::the_clock_has_jumped(sandbox);
    assert_eq!(sandbox.read(".ai/handoff.md"), sandbox.read(format!(".ai/handoffs/{last}.md")));
    inspection::no_lock_is_held(sandbox);
    inspection::every_file_opens(sandbox);
    inspection::every_reader_works(sandbox);
    inspection::git_sees_nothing_generated(sandbox);
    inspection::growth_is_bounded(sandbox);
    inspection::the_ledger_has_each_request_once(sandbox, &enclosure.shelter.join("transcripts"));
}

fn number_in(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|it| it.parse().unwrap())
}
