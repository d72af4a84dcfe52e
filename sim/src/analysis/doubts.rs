//! What is wrong with a design even though its product is known.

use designs::registers::Direction;

use super::survey::Survey;
use super::{Argument, Generation, Model, stock};

/// Something that keeps the simulator from running the design, other than an unknown product.
pub(super) fn obstacle(survey: &Survey, model: Option<&Model>) -> Option<String> {
    survey.obstacle.clone().or_else(|| {
        let model = model?;
        if model.kernel.micro_tile == stock::SCALAR {
            let reason = "its cores get plain tiles, which is right for a scalar kernel and wrong \
                          for the stock vector one, and only their programs could tell which they run";
            return Some(reason.to_owned());
        }
        // IRON's cores take K/k from the stream. Cores that are given something else would loop
        // another number of times than the modelled kernel, or do more than it does.
        let steps = model.steps();
        let mut parameters = survey.parameters.iter();
        let (tile, words) = parameters.find(|(_, words)| words.iter().all(|&word| word as usize != steps))?;
        Some(format!(
            "the stream gives {tile} the run-time parameters {words:?}, and none is the {steps} \
             k-tiles that its transfers hold"
        ))
    })
}

/// Signs that the design will not do what its author meant.
pub(super) fn warnings(
    survey: &Survey,
    generation: &Generation,
    arguments: &[Argument],
    model: Option<&Model>,
) -> Vec<String> {
    let mut warnings = Vec::new();
    if generation.mixed {
        warnings.push("the stream is for npu2, but the core programs look like npu1's".to_owned());
    }
    warnings.extend(survey.unrouted_senders().next().map(|sender| {
        format!(
            "the stream sends data on {sender}, which the xclbin does not route: the two files \
             may not be a pair"
        )
    }));
    let Some(Model {
        kernel, problem, ..
    }) = model
    else {
        return warnings;
    };
    if let Some(other) =
        stock::target_of(kernel).filter(|&built| generation.certain && built != generation.target)
    {
        warnings.push(format!(
            "the design is for {}, but its {} micro-tile for {} is {other}'s",
            generation.target, kernel.micro_tile, kernel.dtype_in
        ));
    }
    let operands = stock::OPERANDS.into_iter().zip(problem.operand_bytes());
    for (argument, (name, bytes)) in arguments.iter().zip(operands) {
        if argument.bytes != bytes as u64 {
            warnings.push(format!(
                "the descriptors of {name} reach byte {}, but the rest of the design is a {} \
                 product, whose {name} has {bytes} bytes",
                argument.bytes, problem.shape
            ));
        }
    }
    let unawaited = survey.scripts.iter().find(|(endpoint, script)| {
        let writes = endpoint.channel.direction == Direction::S2mm && script.words > 0;
        writes && !script.is_awaited_to_the_end()
    });
    warnings.extend(unawaited.map(|(endpoint, _)| {
        format!(
            "the stream does not wait for the last task of {endpoint}, so on an NPU a launch can \
             end before C is complete"
        )
    }));
    warnings
}
