//! The `launch` command: any design, on the user's own buffers.

mod args;
mod text;

use std::collections::BTreeMap;

use files::input::Fingerprint;
use files::npy::{BufferFile, Format};
use files::output;
use host::Design;
use host::run::{Expectation, RawJob, RawPlan, RawRecord};
use measure::observer::Observer;
use measure::record::DeviceInfo;
use measure::{Error, Iterations, Result};
use serde::Serialize;

pub(crate) use self::args::Args;
use self::args::Numbered;
use crate::console::Console;
use crate::{advice, baseline};

type Record = RawRecord<Extras>;

/// What the command adds to the library's record.
#[derive(Default, Serialize)]
pub(crate) struct Extras {
    inputs: BTreeMap<usize, Fingerprint>,
    expected: BTreeMap<usize, Fingerprint>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace_summary: Option<trace::Summary>,
}

pub(crate) fn run(args: &Args, console: &Console, record: &mut Record) -> Result<()> {
    console.set_strict(args.placement.strict);
    let design = Design::open_kernel(&args.xclbin, args.instr.as_deref(), args.kernel.as_deref())?;
    let plan = RawPlan::new(&design, args.force)?;
    let inputs = open(&args.inputs, &mut record.details.extra.inputs)?;
    let expected = open(&args.expected, &mut record.details.extra.expected)?;
    for Numbered { buffer, path } in &args.outputs {
        plan.written(*buffer)?;
        output::check_writable(path)?;
        if path.extension().is_some_and(|it| it == "npy") {
            let path = path.display();
            console.notice(&format!(
                "{path} will hold raw bytes; read it with numpy.fromfile"
            ));
        }
    }
    args.trace.prepare(plan.analysis.dataflow(), console)?;

    let mut job = RawJob {
        placement: args.placement.placement(),
        calls: Iterations {
            warmup: args.warmup,
            timed: args.iters,
        },
        trace_bytes: args.trace.trace_bytes,
        inputs: (inputs.iter().map(|(buffer, file)| (*buffer, file.data()))).collect(),
        expectations: (expected.iter())
            .map(|(buffer, file)| expectation(args, *buffer, file))
            .collect::<Result<_>>()?,
    };
    job.placement.simulated.profile = args.profile;
    let opening = |problem: &_, device: &DeviceInfo<_>| {
        baseline::admit(console, problem, device.kind, &[])?;
        text::opening(console, &plan, device);
        Ok(())
    };
    let outcome = host::run::launch(&design, &plan, &job, console, opening, record)?;
    record.error = record.error.take().map(advice::add);

    let saved = args
        .outputs
        .iter()
        .try_for_each(|it| match outcome.buffers.get(&it.buffer) {
            Some(bytes) => output::write(&it.path, |out| out.write_all(bytes)),
            None => Ok(()),
        });
    let traced = outcome.trace.map_or(Ok(()), |capture| {
        let summary = &mut record.details.extra.trace_summary;
        (args.trace).report(&capture, &design, &plan.analysis, console, summary)
    });
    text::ending(console, &plan, outcome.unfinished.as_ref(), record);
    saved.and(traced)
}

fn open(
    files: &[Numbered],
    fingerprints: &mut BTreeMap<usize, Fingerprint>,
) -> Result<Vec<(usize, BufferFile)>> {
    let open = |Numbered { buffer, path }: &Numbered| {
        let file = BufferFile::open(path)?;
        fingerprints.insert(*buffer, file.fingerprint.clone());
        Ok((*buffer, file))
    };
    files.iter().map(open).collect()
}

/// Settles the type of a buffer's elements and of the file's. Unsigned integers are how people
/// save the bits of a type that NumPy lacks.
fn expectation<'a>(args: &Args, buffer: usize, file: &'a BufferFile) -> Result<Expectation<'a>> {
    let tolerance = args.tolerance();
    let refusal = |message: String| Error::input(format!("{}: {message}", file.fingerprint.path));
    let (element, reference_element) = match (args.dtype_out, file.element) {
        (Some(given), Some(own)) if !own.is_unsigned() => (given, own),
        (Some(element), _) | (None, Some(element)) => (element, element),
        (None, None) if tolerance.is_none() => (Format::BYTE, Format::BYTE),
        (None, None) => {
            let error = refusal("raw bytes have no type, which a tolerance needs".into());
            return Err(error.with_remedy("give --dtype-out, or a .npy file"));
        }
    };
    let (bytes, name) = (file.data().len(), reference_element.name);
    if !bytes.is_multiple_of(reference_element.bytes) {
        return Err(refusal(format!(
            "{bytes} bytes are not a whole number of {name} elements"
        )));
    }
    Ok(Expectation {
        buffer,
        element,
        reference: file.data(),
        reference_element,
        tolerance,
    })
}
