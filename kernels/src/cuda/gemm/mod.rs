//! Dense products on a card. cuBLAS does the arithmetic; this module places the data and orders
//! the transfers.
//!
//! [`Resident`] keeps a rank's matrices on the card, and [`Streamed`] passes them
//! through it.

mod card;
mod lane;
mod pin;
mod plan;
mod resident;
mod streamed;

pub use card::{ProfilerRange, card_id};
pub use plan::StreamingPlan;
pub use resident::Resident;
pub use streamed::Streamed;
