//! Waits for a launch in short slices, so that the deadline and Ctrl-C are both noticed.

use std::thread;
use std::time::{Duration, Instant};

use measure::observer::Observer;
use measure::{Error, Result};
use xrt_sys::{Run, State};

/// The longest that Ctrl-C goes unnoticed. A signal does not end the driver's wait: it may go to
/// another thread, or restart the call. The end of a launch does, so slices add nothing to a time.
const SLICE: Duration = Duration::from_millis(100);

/// How many waits in a row must come back at once to show that the driver has let go of the
/// command. A few can do so because of signals.
const EMPTY_WAITS: u32 = 20;

/// The most patient driver ends a launch after 60 s.
const LONGEST_LAUNCH: Duration = Duration::from_secs(70);

/// Waits for the launches that this process gave up. Each holds its columns until the driver ends
/// it, and a sound design that needs them would meanwhile seem to hang.
pub(crate) fn outwait_abandoned(observer: &dyn Observer) -> Result<()> {
    let is_held = || Run::last_abandoned().is_some_and(|at| at.elapsed() < LONGEST_LAUNCH);
    if is_held() {
        observer.notice("waiting up to 70 s for the driver to end the launch that was given up");
    }
    while is_held() {
        observer.checkpoint()?;
        thread::sleep(SLICE);
    }
    Ok(())
}

/// Why the waiting stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    /// The command reached this state, good or bad.
    Final(State),
    /// The time-out passed.
    Deadline,
    /// The driver no longer waits for the command, yet left it in this state of flight. This is
    /// what makes XRT throw "unexpected command state".
    Dropped(State),
}

/// Calls `wait` until the launch that began at `started` ends. Fails if cancelled.
#[inline]
pub(super) fn until_ended(
    mut wait: impl FnMut(Duration) -> xrt_sys::Result<State>,
    started: Instant,
    timeout: Duration,
    observer: &dyn Observer,
) -> Result<Ending> {
    let (mut waited, mut empty_waits) = (Duration::ZERO, 0);
    loop {
        let slice = timeout.saturating_sub(waited).min(SLICE);
        let state = wait(slice)
            .map_err(|error| Error::device(format!("cannot wait for the launch: {error}")))?;
        if !state.is_in_flight() {
            return Ok(Ending::Final(state));
        }
        observer.checkpoint()?;
        if started.elapsed() - waited < slice / 2 {
            empty_waits += 1;
            thread::sleep(Duration::from_millis(1));
        } else {
            empty_waits = 0;
        }
        waited = started.elapsed();
        if empty_waits == EMPTY_WAITS {
            return Ok(Ending::Dropped(state));
        }
        if waited >= timeout {
            return Ok(Ending::Deadline);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NEW: State = State::NEW;
    const LONG: Duration = Duration::from_secs(600);

    fn ending(timeout: Duration, mut wait: impl FnMut(Duration) -> State) -> Ending {
        until_ended(|slice| Ok(wait(slice)), Instant::now(), timeout, &()).unwrap()
    }

    #[test]
    fn a_few_signals_do_not_end_the_wait() {
        let mut states = [NEW, State::SUBMITTED, State::RUNNING, State::COMPLETED].into_iter();
        let ending = ending(LONG, |_| states.next().unwrap());
        assert_eq!(ending, Ending::Final(State::COMPLETED));
    }

    #[test]
    fn a_driver_that_stops_waiting_is_not_polled_until_the_deadline() {
        assert_eq!(ending(LONG, |_| NEW), Ending::Dropped(NEW));
    }

    #[test]
    fn a_cancelled_wait_ends_after_one_slice() {
        struct Cancelled;
        impl Observer for Cancelled {
            fn is_cancelled(&self) -> bool {
                true
            }
        }
        let error = until_ended(|_| Ok(NEW), Instant::now(), LONG, &Cancelled).unwrap_err();
        assert_eq!(error.kind(), measure::ErrorKind::Interrupted);
    }

    #[test]
    fn no_slice_reaches_past_the_deadline() {
        let timeout = Duration::from_millis(5);
        let hang = |slice| {
            assert!(slice <= timeout);
            thread::sleep(slice);
            NEW
        };
        assert_eq!(ending(timeout, hang), Ending::Deadline);
    }
}
