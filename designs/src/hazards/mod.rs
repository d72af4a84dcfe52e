//! Ways in which a stream can lose work on an NPU, found by reading it.

use crate::DecodedDesign;
use crate::registers::Direction;

/// A sentence for each hazard of `design`.
pub fn of(design: &DecodedDesign) -> Vec<String> {
    let unawaited = design.dataflow.scripts.iter().find(|(endpoint, script)| {
        let writes = endpoint.channel.direction == Direction::S2mm && script.words > 0;
        writes && !script.is_awaited_to_the_end()
    });
    let describe = |(endpoint, _)| {
        format!(
            "the stream does not wait for the last task of {endpoint}, so on an NPU a launch can \
             end before C is complete"
        )
    };
    unawaited.map(describe).into_iter().collect()
}
