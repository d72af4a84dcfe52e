//! Where the matrix comes from: a file or a generator.

use std::path::{Path, PathBuf};

use kernels::csr::Csr;
use kernels::csr::generate::Generator;
use kernels::{Precision, Scalar};
use measure::observer::Observer;
use measure::{Error, Result, memory};

use crate::mtx;

/// What marks an argument as a generator.
const GENERATOR_PREFIX: &str = "gen:";

/// A matrix as the user names it.
#[derive(Clone, Debug)]
pub enum MatrixSource {
    /// A Matrix Market file.
    File(PathBuf),
    /// A matrix that is made from the seed.
    Generated(Generator),
}

impl TryFrom<PathBuf> for MatrixSource {
    type Error = String;

    fn try_from(path: PathBuf) -> Result<Self, String> {
        match path.to_str().and_then(|s| s.strip_prefix(GENERATOR_PREFIX)) {
            Some(generator) => generator.parse().map(Self::Generated),
            None => Ok(Self::File(path)),
        }
    }
}

impl MatrixSource {
    /// The matrix's name, which does not depend on the folder that holds it.
    pub(super) fn name(&self) -> String {
        match self {
            Self::File(path) => {
                let name = path.file_name().map_or(path.as_path(), Path::new);
                name.display().to_string()
            }
            Self::Generated(generator) => format!("{GENERATOR_PREFIX}{generator}"),
        }
    }

    /// Calls `work` with the matrix's size known but nothing of it built.
    pub(super) fn open<R>(&self, work: impl FnOnce(Opened) -> Result<R>) -> Result<R> {
        match self {
            Self::File(path) => work(Opened::File(mtx::Reader::new(path, &mtx::open(path)?)?)),
            Self::Generated(generator) => work(Opened::Generated(*generator)),
        }
    }
}

pub(super) enum Opened<'a> {
    File(mtx::Reader<'a>),
    Generated(Generator),
}

impl Opened<'_> {
    pub(super) fn default_precision(&self) -> Precision {
        match self {
            Self::File(reader) if reader.is_complex() => Precision::C,
            _ => Precision::S,
        }
    }

    pub(super) fn shape(&self) -> (usize, usize) {
        match self {
            Self::File(reader) => reader.shape(),
            Self::Generated(generator) => (generator.rows() as usize, generator.rows() as usize),
        }
    }

    pub(super) fn build<T: Scalar>(self, seed: u64, observer: &dyn Observer) -> Result<Csr<T>> {
        match self {
            Self::File(reader) => reader.read(observer),
            Self::Generated(generator) => {
                // The columns are drawn in batches and then copied, and a mesh keeps its nodes.
                let bytes = Csr::<T>::bytes_for(generator.rows(), generator.expected_nnz());
                memory::require(1.5 * bytes as f64, &generator.to_string())?;
                let built = generator.build_unless(seed, &|| observer.is_cancelled());
                observer.checkpoint()?;
                built.map_err(Error::input)
            }
        }
    }
}
