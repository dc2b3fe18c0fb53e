//! libFuzzer, in the folder that `tests/fuzz/run` has made for the target.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{fs, process, thread};

/// Far beyond what a few kilobytes should take, even with instrumentation.
const PATIENCE: Duration = Duration::from_secs(2);

/// Odd while an input is being checked.
static PROGRESS: AtomicU64 = AtomicU64::new(0);

pub(crate) fn run(seeds: &[&str], words: &[&str], check: &dyn Fn(&str)) {
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(format!("corpus/seed-{number}"), seed).expect("the corpus is writable");
    }
    let entry = |word: &&str| {
        format!("\"{}\"\n", word.bytes().map(|byte| format!("\\x{byte:02x}")).collect::<String>())
    };
    fs::write("words", words.iter().map(entry).collect::<String>()).expect("it is writable");

    thread::spawn(abort_when_stuck);
    let check = AssertUnwindSafe(check);
    bolero::check!().with_shrink_time(Duration::ZERO).for_each(move |bytes| {
        PROGRESS.fetch_add(1, Ordering::Relaxed);
        let check = &check;
        check(&String::from_utf8_lossy(bytes));
        PROGRESS.fetch_add(1, Ordering::Relaxed);
    });
}

/// libFuzzer's own alarm goes to the main thread, which is not the test's. On an abort, it saves
/// the input.
fn abort_when_stuck() {
    loop {
        let before = PROGRESS.load(Ordering::Relaxed);
        thread::sleep(PATIENCE);
        if before % 2 == 1 && before == PROGRESS.load(Ordering::Relaxed) {
            eprintln!("slow input: it has taken over {PATIENCE:?}");
            process::abort();
        }
    }
}
