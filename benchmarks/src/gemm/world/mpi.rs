//! A [`Group`] over MPI. Only the main thread calls it.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::thread;
use std::time::{Duration, Instant};

use measure::{Error, Result};
use mpi::environment::Universe;
use mpi::request::{Request, Scope, StaticScope, scope};
use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::{AsRaw, Communicator, CommunicatorCollectives, Destination, Root, Source};
use mpi::{Threading, ffi};

use super::group::{Group, Message, Waiting};

/// MPI counts in 32-bit integers, so a longer message goes in pieces.
const PIECE_BYTES: usize = 1 << 30;

/// MPI's own waits spin, and would take half of a core from the product that they run beside.
/// A sparing wait polls for a while, which moves the data, and then sleeps.
const POLL: Duration = Duration::from_micros(20);
const SLEEP: Duration = Duration::from_micros(100);

pub(super) struct Mpi {
    ranks: SimpleCommunicator,
    /// Set for the whole job's group. Dropping it finalises MPI.
    _session: Option<Universe>,
}

impl Mpi {
    /// The whole job, and the lowest rank on this node.
    pub(super) fn join() -> Result<(Self, u64)> {
        let (session, granted) = mpi::initialize_with_threading(Threading::Funneled)
            .ok_or_else(|| Error::machine("MPI was started already in this process"))?;
        if granted < Threading::Funneled {
            return Err(Error::machine(
                "this MPI library allows no threads, and the products need them",
            ));
        }
        let ranks = session.world();
        let mut node = ranks.rank() as u64;
        ranks
            .split_shared(0)
            .process_at_rank(0)
            .broadcast_into(&mut node);
        Ok((
            Self {
                ranks,
                _session: Some(session),
            },
            node,
        ))
    }

    /// The crate's broadcast wants the root's bytes mutable, but a product may be reading them.
    fn send_to_all(&self, piece: &[u8], waiting: Waiting) {
        let mut raw = MaybeUninit::uninit();
        // SAFETY: MPI only reads the root's buffer, which outlives the wait, and sets the request.
        wait(waiting, unsafe {
            ffi::MPI_Ibcast(
                piece.as_ptr().cast_mut().cast(),
                piece.len() as i32,
                ffi::RSMPI_UINT8_T,
                self.ranks.rank(),
                self.ranks.as_raw(),
                raw.as_mut_ptr(),
            );
            Request::from_raw(raw.assume_init(), &(), StaticScope)
        });
    }
}

impl Group for Mpi {
    fn rank(&self) -> usize {
        self.ranks.rank() as usize
    }

    fn size(&self) -> usize {
        self.ranks.size() as usize
    }

    fn split(&self, colour: usize) -> Box<dyn Group> {
        let ranks = self.ranks.split_by_color(Color::with_value(colour as i32));
        Box::new(Self {
            ranks: ranks.expect("a rank with a colour is in a group"),
            _session: None,
        })
    }

    fn all_gather(&self, value: u64) -> Vec<u64> {
        let mut values = vec![0; self.size()];
        scope(|scope| {
            wait(
                Waiting::Sparing,
                self.ranks
                    .immediate_all_gather_into(scope, &value, &mut values[..]),
            )
        });
        values
    }

    fn broadcast(&self, root: usize, message: Message, waiting: Waiting) {
        let root = self.ranks.process_at_rank(root as i32);
        match message {
            Message::Send(bytes) => bytes
                .chunks(PIECE_BYTES)
                .for_each(|piece| self.send_to_all(piece, waiting)),
            Message::Receive(bytes) => {
                for piece in bytes.chunks_mut(PIECE_BYTES) {
                    scope(|scope| wait(waiting, root.immediate_broadcast_into(scope, piece)));
                }
            }
        }
    }

    fn exchange(&self, peer: usize, message: Message) {
        let peer = self.ranks.process_at_rank(peer as i32);
        match message {
            Message::Send(bytes) => bytes.chunks(PIECE_BYTES).for_each(|piece| peer.send(piece)),
            Message::Receive(bytes) => {
                for piece in bytes.chunks_mut(PIECE_BYTES) {
                    peer.receive_into(piece);
                }
            }
        }
    }

    fn abort(&self) {
        // The exit code of a problem of the machine, which a bug of ours is reported as.
        self.ranks.abort(3);
    }
}

fn wait<'a, D: ?Sized, S: Scope<'a>>(waiting: Waiting, mut request: Request<'a, D, S>) {
    let mut awake_since = Instant::now();
    while let Err(pending) = request.test() {
        request = pending;
        if waiting == Waiting::Busy {
            thread::yield_now();
        } else if awake_since.elapsed() > POLL {
            thread::sleep(SLEEP);
            awake_since = Instant::now();
        }
    }
}
