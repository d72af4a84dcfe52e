//! Instructions placed by cycle, which become the bundles of a loop's body.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

/// An instruction and its cycle.
pub(super) type Timed = (i32, String);

/// A stretch of code in which one run of cycles may be a hardware loop, from the label `steady`
/// to the label `steady_end`.
#[derive(Default)]
pub(super) struct Timeline {
    bundles: BTreeMap<i32, Vec<String>>,
    /// The cycles of that loop. Nothing but the repeated instructions may fall in them.
    steady: Option<Range<i32>>,
}

impl Timeline {
    /// Places `count` copies of `step`, `period` cycles apart, and returns the last one's start.
    /// Copies overlap, and once every cycle is like the one a period before, a loop takes over.
    pub(super) fn repeat(&mut self, step: &[Timed], period: i32, count: usize) -> i32 {
        let times = || step.iter().map(|&(time, _)| time);
        let (start, end) = (times().min().unwrap_or(0), times().max().unwrap_or(0) + 1);
        let copies = ((end - start) as usize)
            .div_ceil(period as usize)
            .min(count);
        for copy in 0..copies as i32 {
            for (time, text) in step {
                self.put(time + copy * period, text.clone());
            }
        }
        if count > copies {
            self.steady = Some(end - period..end);
            self.put(start, format!("movx lc, #{}", count - copies + 1));
        }
        (copies as i32 - 1) * period
    }

    pub(super) const fn has_loop(&self) -> bool {
        self.steady.is_some()
    }

    /// The cycle of the last instruction whose text starts with `prefix`.
    pub(super) fn last(&self, prefix: &str) -> i32 {
        let mut bundles = self.bundles.iter().rev();
        let found = bundles.find(|(_, bundle)| bundle.iter().any(|it| it.starts_with(prefix)));
        found.map_or(0, |(&time, _)| time)
    }

    /// Places an instruction in the last cycle up to `latest` that has room, before any loop.
    pub(super) fn put_before(&mut self, latest: i32, text: String) -> i32 {
        let mut time = (self.steady.as_ref()).map_or(latest, |it| latest.min(it.start - 1));
        while self.is_taken(time, &text) {
            time -= 1;
        }
        self.put(time, text);
        time
    }

    /// Places an instruction in the first cycle from `earliest` that has room, after any loop.
    pub(super) fn put_after(&mut self, earliest: i32, text: String) -> i32 {
        let mut time = (self.steady.as_ref()).map_or(earliest, |it| earliest.max(it.end));
        while self.is_taken(time, &text) {
            time += 1;
        }
        self.put(time, text);
        time
    }

    /// The instructions that compete for a slot here begin alike: `vlda`, `vst`, `padda`, `paddb`.
    fn is_taken(&self, time: i32, text: &str) -> bool {
        let family = text.split(['.', ' ']).next().unwrap_or(text);
        let mut bundle = self.bundles.get(&time).into_iter().flatten();
        bundle.any(|other| other.starts_with(family))
    }

    fn put(&mut self, time: i32, text: String) {
        self.bundles.entry(time).or_default().push(text);
    }
}

impl fmt::Display for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = self.bundles.keys().next().copied().unwrap_or(0);
        for time in first..=self.last("") {
            let label = match &self.steady {
                Some(steady) if time == steady.start => "steady: ",
                Some(steady) if time == steady.end - 1 => "steady_end: ",
                _ => "",
            };
            let bundle = self.bundles.get(&time);
            writeln!(
                f,
                "{label}{}",
                bundle.map_or("nop".into(), |it| it.join("; "))
            )?;
        }
        Ok(())
    }
}
