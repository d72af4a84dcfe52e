//! Dense products on a card. cuBLAS or our residues do the arithmetic; the rest of this module
//! places the data and orders the transfers.
//!
//! [`Resident`] keeps a rank's matrices on the card, and [`Streamed`] passes them
//! through it.

mod card;
mod lane;
mod multiplier;
mod pin;
mod plan;
mod resident;
mod residues;
mod streamed;

pub use card::{ProfilerRange, card_id};
pub use plan::StreamingPlan;
pub use resident::Resident;
pub use residues::Workspace;
pub use streamed::Streamed;
