//! What is wrong with a design even though its product is known.

use designs::dataflow::Dataflow;

use super::model::Model;
use super::stock;

/// Signs that the design will not do what its author meant.
pub(super) fn of(
    dataflow: &Dataflow,
    Model {
        kernel, problem, ..
    }: &Model,
) -> Vec<String> {
    let (generation, mut warnings) = (&dataflow.generation, Vec::new());
    if let Some(other) =
        stock::target_of(kernel).filter(|&built| generation.certain && built != generation.target)
    {
        warnings.push(format!(
            "the design is for {}, but its {} micro-tile for {} is {other}'s",
            generation.target, kernel.micro_tile, kernel.dtype_in
        ));
    }
    let operands = stock::OPERANDS.into_iter().zip(problem.operand_bytes());
    for (argument, (name, bytes)) in dataflow.buffers.iter().zip(operands) {
        if argument.bytes != bytes as u64 {
            warnings.push(format!(
                "the descriptors of {name} reach byte {}, but the rest of the design is a {} \
                 product, whose {name} has {bytes} bytes",
                argument.bytes, problem.shape
            ));
        }
    }
    warnings
}
