//! The keywords that say how a design is loaded.

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use host::run::{Given, Placement, Simulated};
use host::{Design, Error, Options, Result};
use pyo3::prelude::*;

use crate::call::is_interrupted;

/// It arrives as a dictionary.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Loading {
    xclbin: PathBuf,
    insts: Option<PathBuf>,
    kernel: Option<String>,
    device: String,
    cores: Option<String>,
    timeout: Option<f64>,
    shape: Option<[usize; 3]>,
    dtypes: Option<[String; 2]>,
    rounding: Option<String>,
    bfp16: Option<bool>,
    inject: Option<String>,
    force: bool,
}

impl Loading {
    pub(crate) fn design(&self) -> Result<Design> {
        Design::open_kernel(&self.xclbin, self.insts.as_deref(), self.kernel.as_deref())
    }

    pub(crate) fn options(&self) -> Result<Options> {
        let mut given = Given {
            force: self.force,
            ..Given::default()
        };
        if let Some(shape) = self.shape {
            [given.m, given.k, given.n] = shape.map(Some);
        }
        if let Some([input, output]) = &self.dtypes {
            given.declared.dtype_in = Some(parse("dtypes", input)?);
            given.declared.dtype_out = Some(parse("dtypes", output)?);
        }
        given.declared.rounding = parse_some("rounding", &self.rounding)?;
        given.declared.bfp16 = self.bfp16;
        let seconds = |seconds| match Duration::try_from_secs_f64(seconds) {
            Ok(timeout) if !timeout.is_zero() => Ok(timeout),
            _ => Err(Error::input(format!(
                "timeout: expected a positive number of seconds, found {seconds}"
            ))),
        };
        let placement = Placement {
            device: parse("device", &self.device)?,
            timeout: self.timeout.map(seconds).transpose()?,
            simulated: Simulated {
                cores: parse_some("cores", &self.cores)?.unwrap_or_default(),
                fault: parse_some("inject", &self.inject)?.map(|fault| (fault, 0)),
                ..Simulated::default()
            },
        };
        Ok(Options::of(given, &placement)?.cancel_when(is_interrupted))
    }
}

fn parse<T: FromStr<Err: Display>>(keyword: &str, text: &str) -> Result<T> {
    text.parse()
        .map_err(|error| Error::input(format!("{keyword}={text:?}: {error}")))
}

pub(crate) fn parse_some<T: FromStr<Err: Display>>(
    keyword: &str,
    text: &Option<String>,
) -> Result<Option<T>> {
    text.as_ref().map(|text| parse(keyword, text)).transpose()
}
