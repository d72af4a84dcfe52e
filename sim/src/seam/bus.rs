//! All that a core reaches: memory, locks, streams, the cascade and its trace unit.
//!
//! Each `at` counts cycles from the start of the step, and never falls.

use designs::TileKind;
use designs::registers::LockAction;

const MEMORY_BYTES: usize = TileKind::Core.memory_bytes() as usize;
const LOCKS: u8 = TileKind::Core.locks();

/// A program sees four memories from here on, and four sets of locks from 0: those of the
/// tiles to the south, the west and the north, and its own.
const FIRST_ADDRESS: u32 = 0x4_0000;
const OWN: u8 = 3;

/// The width of the cascade.
pub(crate) const CASCADE_BYTES: usize = 64;

/// A core tile's data memory.
pub(crate) type CoreMemory = [u8; MEMORY_BYTES];

/// The events that a core raises itself, as masks. Bit n is the hardware's core event n.
pub(crate) mod signal {
    pub(crate) const MEMORY_STALL: u64 = 1 << 23;
    pub(crate) const EVENT_0: u64 = 1 << 33;
    pub(crate) const EVENT_1: u64 = 1 << 34;
    pub(crate) const CALL: u64 = 1 << 35;
    pub(crate) const RETURN: u64 = 1 << 36;
    pub(crate) const VECTOR: u64 = 1 << 37;
    pub(crate) const LOAD: u64 = 1 << 38;
    pub(crate) const STORE: u64 = 1 << 39;

    // The array raises these for it.
    pub(crate) const STREAM_STALL: u64 = 1 << 24;
    pub(crate) const CASCADE_STALL: u64 = 1 << 25;
    pub(crate) const LOCK_STALL: u64 = 1 << 26;
    pub(crate) const STALLS: u64 = MEMORY_STALL | STREAM_STALL | CASCADE_STALL | LOCK_STALL;
}

/// A refusal: the core returns [`Step::Blocked`](super::Step::Blocked) and asks again later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stall;

/// Why an address gave no memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Miss {
    /// Nothing is there.
    Unmapped,
    /// It is a neighbour's, which the core will have from its next step on. As for a [`Stall`].
    NotLent,
}

/// A word of a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StreamWord {
    pub(crate) value: u32,
    /// Whether it ends a packet.
    pub(crate) last: bool,
}

/// A request that the array has to settle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    /// By its number in the program.
    Lock(LockAction),
    StreamGet {
        blocking: bool,
    },
    StreamPut {
        word: StreamWord,
        blocking: bool,
    },
    CascadeGet,
    CascadePut([u8; CASCADE_BYTES]),
}

/// The array's answer to a [`Wait`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Grant {
    Done,
    /// For a request that does not block.
    NotNow,
    Word(StreamWord),
    Cascade([u8; CASCADE_BYTES]),
}

/// What passes between a core and the array from one step to the next.
#[derive(Debug, Default)]
pub(crate) struct Link {
    /// The cycle at which the step starts.
    pub(crate) cycle: u64,
    /// The cycles that it may take.
    pub(crate) budget: u64,
    /// The values of the tile's own locks.
    pub(crate) locks: [u8; LOCKS as usize],
    /// Releases whose cycles the array has not reached, with the program's lock numbers.
    pub(crate) releases: std::collections::VecDeque<(u64, LockAction)>,
    pub(crate) wait: Option<Wait>,
    pub(crate) grant: Option<Grant>,
    /// Whether the core has asked for a neighbour's memory.
    pub(crate) borrows: bool,
    /// The events that a trace unit listens to, and each cycle and length for which some were high.
    pub(crate) watched: u64,
    pub(crate) raised: Vec<(u64, u64, u64)>,
}

/// A core's view of the array for one step.
pub(crate) struct Bus<'a> {
    /// The core's own memory, which a program sees at [`Self::OWN_ADDRESS`].
    pub(crate) own: &'a mut CoreMemory,
    /// South, west and north, once the core has asked for one.
    pub(crate) neighbours: Option<[Option<&'a mut CoreMemory>; 3]>,
    pub(crate) link: &'a mut Link,
}

impl Bus<'_> {
    pub(crate) const OWN_ADDRESS: u32 = FIRST_ADDRESS + OWN as u32 * MEMORY_BYTES as u32;
    pub(crate) const OWN_LOCKS: u8 = OWN * LOCKS;

    /// The cycles after which the step should end. A few more do no harm.
    #[inline]
    pub(crate) fn budget(&self) -> u64 {
        self.link.budget
    }

    /// The memory that holds `address`, at the index `address & 0xFFFF`.
    #[inline]
    pub(crate) fn memory(&mut self, address: u32) -> Result<&mut CoreMemory, Miss> {
        let side = address.wrapping_sub(FIRST_ADDRESS) as usize / MEMORY_BYTES;
        match (side, &mut self.neighbours) {
            (3, _) => Ok(self.own),
            (0..3, Some(neighbours)) => neighbours[side].as_deref_mut().ok_or(Miss::Unmapped),
            (0..3, None) => {
                self.link.borrows = true;
                Err(Miss::NotLent)
            }
            _ => Err(Miss::Unmapped),
        }
    }

    /// A value -v waits for at least v and subtracts it; any other waits for equality.
    pub(crate) fn acquire(&mut self, at: u64, lock: LockAction) -> Result<(), Stall> {
        if self.link.grant.take().is_some() {
            return Ok(());
        }
        self.raise(at, 1 << 44);
        if self.link.take_early(lock) {
            return Ok(());
        }
        self.link.wait = Some(Wait::Lock(lock));
        Err(Stall)
    }

    /// Adds to a lock.
    pub(crate) fn release(&mut self, at: u64, lock: LockAction) {
        self.raise(at, 1 << 45);
        self.link.releases.push_back((self.link.cycle + at, lock));
    }

    /// The next word of the core's input stream; `None` if there is none and it is not `blocking`.
    pub(crate) fn stream_get(
        &mut self,
        at: u64,
        blocking: bool,
    ) -> Result<Option<StreamWord>, Stall> {
        Ok(match self.request(at, 40, Wait::StreamGet { blocking })? {
            Grant::Word(word) => Some(word),
            _ => None,
        })
    }

    /// Sends a word; false if there is no room and it is not `blocking`.
    pub(crate) fn stream_put(
        &mut self,
        at: u64,
        word: StreamWord,
        blocking: bool,
    ) -> Result<bool, Stall> {
        Ok(self.request(at, 41, Wait::StreamPut { word, blocking })? == Grant::Done)
    }

    pub(crate) fn cascade_get(&mut self, at: u64) -> Result<[u8; CASCADE_BYTES], Stall> {
        Ok(match self.request(at, 42, Wait::CascadeGet)? {
            Grant::Cascade(bytes) => bytes,
            _ => [0; CASCADE_BYTES],
        })
    }

    pub(crate) fn cascade_put(&mut self, at: u64, bytes: [u8; CASCADE_BYTES]) -> Result<(), Stall> {
        self.request(at, 43, Wait::CascadePut(bytes)).map(drop)
    }

    fn request(&mut self, at: u64, event: u8, wait: Wait) -> Result<Grant, Stall> {
        let Some(grant) = self.link.grant.take() else {
            self.link.wait = Some(wait);
            return Err(Stall);
        };
        self.raise(at, 1 << event);
        Ok(grant)
    }

    /// The [`signal`]s that anybody listens to, which stay the same for a step. Mostly none.
    #[inline]
    pub(crate) fn watched(&self) -> u64 {
        self.link.watched
    }

    /// Holds `signals` high for the cycle `at`.
    #[inline]
    pub(crate) fn raise(&mut self, at: u64, signals: u64) {
        self.hold(at, 1, signals);
    }

    /// Holds `signals` high for `cycles` cycles from `at`.
    #[inline]
    pub(crate) fn hold(&mut self, at: u64, cycles: u64, signals: u64) {
        if signals & self.link.watched != 0 {
            self.link
                .raised
                .push((self.link.cycle + at, cycles, signals));
        }
    }
}

impl Link {
    /// Whether the core can have `lock` ahead of the clock, as soon as it holds enough: it is one
    /// of the tile's own, it is counted down, and the core has not yet to lower it.
    pub(crate) fn can_take_early(&self, LockAction { id, value }: LockAction) -> bool {
        let will_fall = |(_, release): &(u64, LockAction)| release.id == id && release.value < 0;
        id / LOCKS == OWN && value < 0 && !self.releases.iter().any(will_fall)
    }

    fn take_early(&mut self, action: LockAction) -> bool {
        let can_take = self.can_take_early(action);
        let lock = &mut self.locks[usize::from(action.id % LOCKS)];
        let rest = lock.checked_add_signed(action.value).filter(|_| can_take);
        rest.map(|rest| *lock = rest).is_some()
    }
}
