//! What keeps the simulator from running a design, other than an unknown product.

use designs::DecodedDesign;
use designs::dataflow::{Dataflow, DeadEnd, Peculiarity};

use super::model::Model;

/// The most words that the shims may move in one simulated launch: 1 TiB, twice what a single
/// core with 32-cubed tiles needs for 16384 cubed.
const MAX_DMA_WORDS: u64 = 1 << 38;

/// The first thing that keeps modelled cores from running the design.
pub(super) fn first(design: &DecodedDesign, model: Option<&Model>) -> Option<String> {
    let dataflow = &design.dataflow;
    in_array(design)
        .or_else(|| beyond_circuits(dataflow))
        .or_else(|| in_cores(dataflow, model?))
}

/// The first thing that the array lacks, whatever plays its cores.
pub(crate) fn in_array(design: &DecodedDesign) -> Option<String> {
    let unreadable = design.unreadable.as_ref();
    let unreadable = unreadable.map(|error| format!("its configuration cannot be read: {error}"));
    let is_lacking =
        |it: &&Peculiarity| !matches!(it, Peculiarity::Pads(..) | Peculiarity::SendsPackets(_));
    let lacking = design.dataflow.peculiarities.iter().find(is_lacking);
    unreadable
        .or(lacking.map(ToString::to_string))
        .or_else(|| in_shims(&design.dataflow))
}

/// What the stock design never does, so that its model is not known to hold.
fn beyond_circuits(dataflow: &Dataflow) -> Option<String> {
    let route = dataflow.routes.iter().find_map(|route| {
        let is_used = dataflow.scripts.contains_key(&route.source)
            || dataflow.rings.contains_key(&route.source);
        let how = match route.dead_end {
            Some(end @ DeadEnd::Feeds(_)) => end.to_string(),
            _ if route.packets => "is packet-switched".to_owned(),
            _ => return None,
        };
        is_used.then(|| format!("the route from {} {how}", route.source))
    });
    let reason = dataflow
        .peculiarities
        .first()
        .map(ToString::to_string)
        .or(route)?;
    Some(format!("{reason}, which needs executed cores"))
}

fn in_shims(dataflow: &Dataflow) -> Option<String> {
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
    let words = dataflow.host_words();
    let too_much = (words > MAX_DMA_WORDS).then(|| {
        format!("a launch moves {words} words through the shims, and the limit is {MAX_DMA_WORDS}")
    });
    unmodelled_task.or(too_much)
}

fn in_cores(dataflow: &Dataflow, model: &Model) -> Option<String> {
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
