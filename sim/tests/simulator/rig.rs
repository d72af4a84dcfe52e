//! A design as editable operations, with operands and their exact product.

use designs::generate::{Family, Recipe};
use designs::registers::{Descriptor, Register};
use designs::{
    Configuration, DecodedDesign, Dtype, Layout, Operation, Problem, Shape, Stream, StreamFormat,
    StreamHeader, Tile,
};
use half::bf16;
use npu_matmul_sim::{Analysis, Declared, Failure, Limits, Options, Report, Simulator};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// What C holds before a launch.
pub(crate) const POISON: u8 = 0xA5;

/// A small i16 design with several tiles along each axis for every core.
pub(crate) fn small(family: Family) -> Recipe {
    let shape = match family {
        Family::SingleCore => Shape::new(80, 48, 24),
        Family::WholeArray => Shape::new(256, 48, 64),
    };
    let problem = Problem {
        shape,
        ..Recipe::default().problem
    };
    Recipe {
        family,
        tile: Shape::new(16, 16, 8),
        ..Recipe::new(problem)
    }
}

#[derive(Clone)]
pub(crate) struct Rig {
    pub(crate) problem: Problem,
    pub(crate) configuration: Configuration,
    pub(crate) operations: Vec<Operation>,
    header: StreamHeader,
}

impl Rig {
    pub(crate) fn new(recipe: Recipe) -> Self {
        let design = recipe.generate().unwrap();
        Self {
            problem: recipe.problem,
            configuration: design
                .xclbin
                .configuration(&design.xclbin.kernels[0])
                .unwrap(),
            operations: design.stream.operations().to_vec(),
            header: StreamHeader::new(recipe.target, recipe.columns),
        }
    }

    fn stream(&self) -> Stream {
        Stream::encode(StreamFormat::V0_1, self.header, &self.operations).unwrap()
    }

    pub(crate) fn analyse(&self, declared: Declared) -> Analysis {
        let design = DecodedDesign::bare(self.configuration.clone(), Some(self.stream()));
        Analysis::of(&design.into(), &declared)
    }

    pub(crate) fn load(&self, options: Options) -> Result<Simulator, Failure> {
        Simulator::load(&self.analyse(Declared::default()), options)
    }

    /// Launches once on a fresh simulator, and says whether C is right.
    pub(crate) fn passes(&self, operands: &Operands) -> Result<bool, Failure> {
        let c = operands.launch(&mut self.load(Options::default())?)?;
        Ok(c == operands.product)
    }

    /// Each operation of the configuration and then of the stream.
    pub(crate) fn all_operations(&mut self) -> impl Iterator<Item = &mut Operation> {
        self.configuration
            .operations
            .iter_mut()
            .chain(&mut self.operations)
    }
}

/// The descriptor that `operation` writes whole, if it does.
pub(crate) fn descriptor_in(operation: &Operation) -> Option<(Tile, u8, Descriptor)> {
    let Operation::BlockWrite { address, data } = operation else {
        return None;
    };
    let Register::Descriptor { id, word: 0 } = Register::at(*address)? else {
        return None;
    };
    let words = std::array::from_fn(|word| data.get(word).copied().unwrap_or(0));
    Some((
        address.tile(),
        id,
        Descriptor::decode(address.tile().kind(), &words),
    ))
}

/// The register that `operation` writes first.
pub(crate) fn register_of(operation: &Operation) -> Option<(Tile, Register)> {
    let (address, ..) = operation.writes().next()?;
    Some((address.tile(), Register::at(address)?))
}

/// A, B and the C that they must give, as device bytes.
pub(crate) struct Operands {
    pub(crate) a: Vec<u8>,
    pub(crate) b: Vec<u8>,
    pub(crate) product: Vec<u8>,
}

impl Operands {
    /// Integers of the whole range, or floats so small that no sum is rounded.
    pub(crate) fn new(problem: &Problem, seed: u64) -> Self {
        let Shape { m, k, n } = problem.shape;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let range = match problem.dtype_in {
            Dtype::I8 => -128..128,
            Dtype::I16 => -32768..32768,
            _ => -1..2,
        };
        let [a, b] = [m * k, k * n].map(|count| {
            (0..count)
                .map(|_| rng.random_range(range.clone()))
                .collect::<Vec<i64>>()
        });
        let dot = |at: usize| {
            (0..k)
                .map(|inner| a[at / n * k + inner] * b[inner * n + at % n])
                .sum()
        };
        let product: Vec<i64> = (0..m * n).map(dot).collect();
        Self {
            a: encode(&a, k, problem.dtype_in, Layout::RowMajor),
            b: encode(&b, n, problem.dtype_in, problem.b_layout),
            product: encode(&product, n, problem.dtype_out, problem.c_layout),
        }
    }

    pub(crate) fn poisoned_c(&self) -> Vec<u8> {
        vec![POISON; self.product.len()]
    }

    /// Launches over `c`, and checks that the inputs come back unchanged.
    pub(crate) fn launch_into(
        &self,
        c: &mut [u8],
        simulator: &mut Simulator,
        limits: Limits,
    ) -> Result<Report, Failure> {
        let (mut a, mut b) = (self.a.clone(), self.b.clone());
        let outcome = simulator.launch(&mut [&mut a, &mut b, c], limits);
        assert!(a == self.a && b == self.b, "the launch changed its inputs");
        outcome
    }

    pub(crate) fn launch(&self, simulator: &mut Simulator) -> Result<Vec<u8>, Failure> {
        let mut c = self.poisoned_c();
        self.launch_into(&mut c, simulator, Limits::default())?;
        Ok(c)
    }
}

/// The bytes of a row-major matrix of `values`, stored as `dtype` in `layout`.
pub(crate) fn encode(values: &[i64], columns: usize, dtype: Dtype, layout: Layout) -> Vec<u8> {
    let rows = values.len() / columns;
    let stored = (0..values.len()).map(|at| match layout {
        Layout::RowMajor => values[at],
        Layout::ColumnMajor => values[at % rows * columns + at / rows],
    });
    let bits = stored.map(|value| match dtype {
        Dtype::Bf16 => bf16::from_f32(value as f32).to_bits().into(),
        Dtype::F32 => (value as f32).to_bits(),
        _ => value as u32,
    });
    bits.flat_map(|bits| bits.to_le_bytes().into_iter().take(dtype.bytes()))
        .collect()
}
