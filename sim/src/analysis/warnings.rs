//! What is wrong with a design even though its product is known.

use designs::dataflow::Dataflow;
use designs::program::Arithmetic;

use super::Unknown;
use super::any_product::Reading;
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

/// What speaks against the product that was found in a design that is not the stock one.
pub(super) fn of_another(found: &Result<Reading, Unknown>, shown: Arithmetic) -> Option<String> {
    let doubt = match (found, shown.dtype_in.zip(shown.dtype_out)) {
        (Ok(reading), _) if reading.is_doubtful => {
            "no core is sent blocks of A and B that belong to its block of C: the host may be meant \
             to tile them, or"
                .into()
        }
        (Err(Unknown::Types(choices)), Some((from, to)))
            if (choices.iter()).all(|it| (it.dtype_in, it.dtype_out) != (from, to)) =>
        {
            format!("the programs multiply {from} into {to}, which the buffers do not fit:")
        }
        _ => return None,
    };
    Some(format!("{doubt} the two files may not be a pair"))
}
