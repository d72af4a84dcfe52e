//! Tests of the verdict as a whole, against a device and faults that share no code with it.

mod causes;
mod caveats;
mod detection_table;
mod device;
mod exactness;
mod fault_matrix;
mod faults;
mod hard_operands;
mod inputs;
mod kinds;
mod numerics;
mod own_operands;
mod property;

use designs::{Dtype, Layout, Problem, Shape};

use super::{Init, Inputs, Mode, Operands, Settings};

const MODES: [Mode; 2] = [Mode::Full, Mode::Stochastic];

fn problem(shape: Shape, (dtype_in, dtype_out): (Dtype, Dtype)) -> Problem {
    let (b_layout, c_layout) = (Layout::RowMajor, Layout::RowMajor);
    Problem {
        shape,
        dtype_in,
        dtype_out,
        b_layout,
        c_layout,
    }
}

fn operands(shape: Shape, pair: (Dtype, Dtype), init: Init, seed: u64) -> Operands {
    let settings = Settings {
        seed,
        ..Settings::default()
    };
    Inputs::new(&problem(shape, pair), init, &settings).operands(0)
}

/// The stock kernels' pairs, and those that only an NPU or `check` meets.
fn pairs() -> impl Iterator<Item = (Dtype, Dtype)> {
    (Dtype::PAIRS.iter().copied()).chain([(Dtype::I32, Dtype::I32), (Dtype::F32, Dtype::F32)])
}
