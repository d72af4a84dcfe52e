//! What keeps the simulator from running a design, other than an unknown product.

use designs::dataflow::{Dataflow, DeadEnd};

use super::model::Model;
use super::stock;

/// The most words that the shims may move in one simulated launch: 1 TiB, twice what a single
/// core with 32-cubed tiles needs for 16384 cubed.
const MAX_DMA_WORDS: u64 = 1 << 38;

/// The first thing that the simulator has no model for.
pub(super) fn first(dataflow: &Dataflow, model: Option<&Model>) -> Option<String> {
    let peculiarity = dataflow.peculiarities.first().map(ToString::to_string);
    peculiarity
        .or_else(|| in_channels(dataflow))
        .or_else(|| in_cores(dataflow, model?))
}

fn in_channels(dataflow: &Dataflow) -> Option<String> {
    let unmodelled_route = dataflow.routes.iter().find_map(|route| {
        let end = route
            .dead_end
            .filter(|end| !matches!(end, DeadEnd::Unconnected(..)))?;
        let is_used = dataflow.scripts.contains_key(&route.source)
            || dataflow.rings.contains_key(&route.source);
        is_used.then(|| format!("the route from {} {end}", route.source))
    });
    let unmodelled_task = dataflow.scripts.iter().find_map(|(endpoint, script)| {
        script.tasks.iter().find_map(|task| {
            let last = task.links.last()?.descriptor;
            if last.valid && last.next.is_some() {
                return Some(format!(
                    "the descriptors of {endpoint} form a loop, so its task never ends"
                ));
            }
            let stray = task
                .links
                .iter()
                .find(|link| link.descriptor.valid && link.argument.is_none())?;
            Some(format!(
                "descriptor {} of {endpoint} is pointed into no buffer argument",
                stray.id
            ))
        })
    });
    let words = dataflow
        .scripts
        .values()
        .fold(0, |words: u64, script| words.saturating_add(script.words));
    let too_much = (words > MAX_DMA_WORDS).then(|| {
        format!("a launch moves {words} words through the shims, and the limit is {MAX_DMA_WORDS}")
    });
    unmodelled_route.or(unmodelled_task).or(too_much)
}

fn in_cores(dataflow: &Dataflow, model: &Model) -> Option<String> {
    if model.kernel.micro_tile == stock::SCALAR {
        let reason = "its cores get plain tiles, which is right for a scalar kernel and wrong \
                          for the stock vector one, and only their programs could tell which they run";
        return Some(reason.to_owned());
    }
    // IRON's cores take K/k from the stream. Cores that are given something else would loop
    // another number of times than the modelled kernel, or do more than it does.
    let steps = model.steps();
    let mut parameters = dataflow.parameters.iter();
    let (tile, words) =
        parameters.find(|(_, words)| words.iter().all(|&word| word as usize != steps))?;
    Some(format!(
        "the stream gives {tile} the run-time parameters {words:?}, and none is the {steps} \
             k-tiles that its transfers hold"
    ))
}
