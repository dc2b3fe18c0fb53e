//! A point in time by which an answer is due.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, thread};

/// The stack size of a contained thread. It is as much as a main thread gets, since parsers recurse.
const STACK_BYTES: usize = 8 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Deadline(Option<Instant>);

/// Why [`Deadline::contain`] has no result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unfinished {
    TimedOut,
    Panicked,
}

impl Deadline {
    pub const NEVER: Self = Self(None);

    pub fn after(duration: Duration) -> Self {
        Self(Instant::now().checked_add(duration))
    }

    pub fn remaining(self) -> Duration {
        self.0.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()))
    }

    pub fn has_passed(self) -> bool {
        self.remaining().is_zero()
    }

    /// An earlier deadline, for a step that may use `share` of the time that is left.
    pub fn share(self, share: f64) -> Self {
        if self == Self::NEVER { self } else { Self::after(self.remaining().mul_f64(share)) }
    }

    /// Waits for `work` until the deadline, and contains its panic.
    ///
    /// Work that is late is abandoned, not stopped: the caller is expected to exit soon.
    pub fn contain<T: Send + 'static>(
        self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Unfinished> {
        let (sender, receiver) = mpsc::sync_channel(1);
        // If no thread can be started the sender is dropped, which reads as a panic below.
        let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let _ = sender.send(work());
        });
        receiver.recv_timeout(self.remaining()).map_err(|error| match error {
            RecvTimeoutError::Timeout => Unfinished::TimedOut,
            RecvTimeoutError::Disconnected => Unfinished::Panicked,
        })
    }

    /// Runs `work` on this thread while another watches the deadline, which spares a hook the two waits for
    /// a sleeping core that [`Self::contain`] has. `conclude` is called once: here or, at the deadline, on
    /// the thread that watches.
    pub fn watch<T>(
        self,
        work: impl FnOnce() -> T,
        conclude: impl FnOnce(Result<T, Unfinished>) + Send + 'static,
    ) {
        let slot = Arc::new(Mutex::new(Some(conclude)));
        let watched = Arc::clone(&slot);
        let _ = thread::Builder::new().spawn(move || {
            thread::sleep(self.remaining());
            call_once(&watched, Err(Unfinished::TimedOut));
        });
        call_once(&slot, catch_unwind(AssertUnwindSafe(work)).map_err(|_| Unfinished::Panicked));
    }

    /// Polls until `condition` holds or the deadline passes, and says which.
    pub fn wait_until(self, mut condition: impl FnMut() -> bool) -> bool {
        let mut pause = Duration::from_micros(100);
        while !condition() {
            if self.has_passed() {
                return false;
            }
            thread::sleep(pause.min(self.remaining()));
            pause = (pause * 2).min(Duration::from_millis(10));
        }
        true
    }
}

/// The lock is held meanwhile, so whoever comes second does not go on before the call has ended.
fn call_once<T>(slot: &Mutex<Option<impl FnOnce(T)>>, argument: T) {
    let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(function) = slot.take() {
        function(argument);
    }
}

impl fmt::Display for Unfinished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TimedOut => "ran out of time",
            Self::Panicked => "crashed",
        })
    }
}

impl std::error::Error for Unfinished {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contains_slow_and_crashing_work() {
        let forever = || thread::sleep(Duration::MAX);
        assert_eq!(Deadline::after(Duration::ZERO).contain(forever), Err(Unfinished::TimedOut));
        assert_eq!(Deadline::NEVER.contain(|| panic!("boom")), Err::<(), _>(Unfinished::Panicked));
        assert_eq!(Deadline::NEVER.contain(|| 7), Ok(7));
    }
}
