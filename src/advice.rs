//! Which flag to try. The libraries know no command line: their errors keep a typed source, and
//! the advice for each source is here.

use std::error::Error as _;

use designs::FileError;
use host::run::{NoNpu, Refusal, Unfinished};
use measure::Error;
use measure::device::NoDevice;

/// `error` with its remedy in terms of flags, where one helps. Call it once for an error.
pub(crate) fn add(error: Error) -> Error {
    if let Some(FileError::Malformed { swapped: true, .. }) =
        error.source().and_then(|it| it.downcast_ref())
    {
        return Error::input(format!("{error} (are -x and -i swapped?)"));
    }
    match remedy(&error) {
        Some(remedy) => error.with_remedy(remedy),
        None => error,
    }
}

fn remedy(error: &Error) -> Option<String> {
    let source = error.source()?;
    let plain = error.remedy().unwrap_or_default();
    if let Some(refusal) = source.downcast_ref() {
        return Some(match refusal {
            Refusal::Contradicted => {
                "leave those arguments out to use the design's values, or pass --force".into()
            }
            Refusal::Misfit => format!("{plain}, or pass --force"),
            Refusal::NoInstructions => format!("{plain}, with -i"),
            Refusal::MixedTypes => "give both --dtype-in and --dtype-out".into(),
            Refusal::NoProduct => "`npu-matmul launch` runs any design on your own buffers; if it \
                                   is a product, give -M, -K, -N and its types"
                .into(),
            Refusal::InputType => "give --dtype-in".into(),
            Refusal::OutputType => "give --dtype-out".into(),
            Refusal::Unmodelled => "`npu-matmul inspect` shows what is known of it".into(),
            Refusal::NeedsSimulator => "add --device sim".into(),
            Refusal::NoPrograms => "run it with --device sim".into(),
        });
    }
    if let Some(Unfinished {
        needs_more_time, ..
    }) = source.downcast_ref()
    {
        return needs_more_time.then(|| "for a long launch, raise --timeout".into());
    }
    if source.is::<NoNpu>() {
        return Some(plain.replace("the simulator", "--device sim"));
    }
    Some(match source.downcast_ref()? {
        NoDevice::OtherFamily(family) => format!(
            "set --device (or NPU_MATMUL_DEVICE) to auto, {}, {} or an index",
            family.hardware.name(),
            family.software.name()
        ),
        NoDevice::AbsentInCi(family) => format!("{plain} with --device {}", family.software.name()),
    })
}
