//! The charts of each view.

mod rates;
mod trend;

pub(super) use self::rates::{sides, table};
pub(super) use self::trend::trend;

/// Of the area between the axes, where it does not grow with the rows.
const HEIGHT: i32 = 400;
