//! Launches run on a thread of their own, as they would beside the host on a device.

use std::ffi::c_int;
use std::sync::mpsc::{self, Sender};
use std::sync::{Condvar, LazyLock, MutexGuard};
use std::thread;
use std::time::Duration;

use crate::call::START_FULL_ELF;
use crate::driver::{self, Driver};
use crate::script::{Fault, SCRIPT, playing};
use crate::uapi::{self, Errno};
use crate::{journal, machine};

/// How long the driver bears with a launch before it drops it, and with a hang before it resets
/// the context. Real ones take from 2 to 60 s.
const PATIENCE: Duration = Duration::from_millis(300);
const HANG_LIMIT: Duration = Duration::from_secs(5);

/// The process's use of resources is noted at every launch whose number is a multiple of this.
const USAGE_INTERVAL: u64 = 1000;

struct Job {
    descriptor: c_int,
    context: u32,
    command: u32,
    number: u64,
}

static ENDED: Condvar = Condvar::new();

static JOBS: LazyLock<Sender<Job>> = LazyLock::new(|| {
    let (sender, jobs) = mpsc::channel();
    thread::spawn(|| jobs.into_iter().for_each(work));
    sender
});

pub(crate) fn submit(
    driver: &mut Driver,
    descriptor: c_int,
    request: &mut uapi::Execute,
) -> Result<(), Errno> {
    if playing!(Fault::NoSubmit) {
        return Err(libc::EIO);
    }
    let job = Job {
        descriptor,
        context: request.context,
        command: request.command as u32,
        number: driver.launches,
    };
    driver.launches += 1;
    let client = driver.client(descriptor);
    let context = client.contexts.get_mut(&job.context).ok_or(libc::EINVAL)?;
    let command = client.memory.get(job.command)?;
    request.sequence = context.submitted;
    context.submitted += 1;
    if playing!(Fault::Instant) {
        command.set_state(uapi::STATE_COMPLETED);
        context.ended += 1;
        return Ok(());
    }
    if job.number.is_multiple_of(USAGE_INTERVAL) {
        journal::note_usage(job.number, &client.memory);
    }
    JOBS.send(job).map_err(|_| libc::EIO)
}

fn work(job: Job) {
    match SCRIPT.fault {
        Some(Fault::Slow(delay)) => thread::sleep(delay),
        Some(Fault::Stall(delay)) if job.number == 0 => thread::sleep(delay),
        Some(Fault::Doze) if job.number == 1 => thread::sleep(Duration::from_secs(1)),
        Some(Fault::Drop) => thread::sleep(PATIENCE),
        _ => {}
    }
    let mut driver = driver::lock();
    let vanishes = playing!(Fault::Vanish(number) if number == job.number);
    driver.unplugged |= vanishes;
    let client = driver.client(job.descriptor);
    let context = client.contexts.get_mut(&job.context);
    let context = context.expect("the host keeps the context of a launch in flight");
    let is_full_elf =
        (client.memory.get(job.command)).is_ok_and(|it| it.command().0 == START_FULL_ELF);
    if !(playing!(Fault::Drop) || playing!(Fault::OldFirmware if is_full_elf)) {
        let state = if vanishes {
            machine::unplug();
            Some(uapi::STATE_ABORT)
        } else {
            let state = context.execute(&mut client.memory, job.command);
            let fails = playing!(Fault::Fail(number) if number == job.number);
            fails.then_some(uapi::STATE_TIMEOUT).or(state)
        };
        let Some(state) = state else {
            thread::spawn(move || reset(&job));
            return;
        };
        let command = client.memory.get(job.command);
        command
            .expect("the host keeps a command in flight")
            .set_state(state);
    }
    context.ended += 1;
    ENDED.notify_all();
}

/// Ends a hung launch as the driver does, later than the tests' own time-outs.
fn reset(job: &Job) {
    thread::sleep(HANG_LIMIT);
    let mut driver = driver::lock();
    let client = driver.client(job.descriptor);
    let command = client.memory.get(job.command);
    (command.expect("the host keeps a command in flight")).set_state(uapi::STATE_TIMEOUT);
    if let Some(context) = client.contexts.get_mut(&job.context) {
        context.ended += 1;
    }
    ENDED.notify_all();
}

/// Waits for the context's launch of this sequence number, until the monotonic `deadline`.
pub(crate) fn wait(
    driver: MutexGuard<Driver>,
    descriptor: c_int,
    context: u32,
    sequence: u64,
    deadline: i64,
) -> Result<(), Errno> {
    let limit = Duration::from_nanos(deadline as u64).saturating_sub(monotonic_now());
    let in_flight =
        |driver: &mut Driver| driver.client(descriptor).contexts[&context].ended <= sequence;
    match ENDED.wait_timeout_while(driver, limit, in_flight) {
        Ok((_, waited)) if !waited.timed_out() => Ok(()),
        _ => Err(libc::ETIME),
    }
}

#[allow(unsafe_code)]
fn monotonic_now() -> Duration {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is to a timespec.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}
