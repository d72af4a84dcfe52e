//! Finds the cores that work, and which of each one's two inputs is A.

use designs::TileKind;
use designs::dataflow::{Dataflow, Endpoint, Link};
use designs::registers::Direction;

use super::probe::Sampled;
use crate::processor::{CorePorts, Ring};

/// The rings of each core that has those of a matmul core, and what is wrong with the first other
/// one whose DMA runs.
pub(super) fn working_cores(dataflow: &Dataflow) -> (Vec<CorePorts>, Option<String>) {
    let channels: Vec<_> = dataflow
        .rings
        .iter()
        .filter(|(endpoint, _)| endpoint.tile.kind() == TileKind::Core)
        .collect();
    let mut odd = channels
        .is_empty()
        .then(|| "no core's DMA is started".to_owned());
    let mut cores = Vec::new();
    // The map's order puts a tile's channels together, S2MM first.
    for channels in channels.chunk_by(|(left, _), (right, _)| left.tile == right.tile) {
        match ports(channels) {
            Ok(ports) => cores.push(ports),
            Err(why) => odd = odd.or(Some(why)),
        }
    }
    (cores, odd)
}

fn ports(channels: &[(&Endpoint, &Vec<Link>)]) -> Result<CorePorts, String> {
    let tile = channels[0].0.tile;
    let inputs = channels
        .iter()
        .filter(|(endpoint, _)| endpoint.channel.direction == Direction::S2mm)
        .count();
    let outputs = channels.len() - inputs;
    if (inputs, outputs) != (2, 1) {
        return Err(format!(
            "the DMA of {tile} has {inputs} incoming and {outputs} outgoing channels, where the stock kernel has 2 and 1"
        ));
    }
    let [a, b, c] = std::array::from_fn(|ring| Ring::new(*channels[ring].0, channels[ring].1));
    let rings = [a?, b?, c?];
    let mut locks: Vec<u8> = rings
        .iter()
        .flat_map(|ring| [ring.acquire.id, ring.release.id])
        .collect();
    locks.sort_unstable();
    if let Some([id, _]) = locks.windows(2).find(|pair| pair[0] == pair[1]) {
        return Err(format!("the DMA of {tile} uses lock {id} for two purposes"));
    }
    Ok(CorePorts(rings))
}

/// Puts each core's inputs in the order A, B, and says whether the stream showed which is which.
///
/// A core is judged by the buffer arguments that feed it. One that is fed by neither or both
/// follows the others, so that a wrong route gives a wrong product as it would on the chip.
pub(super) fn order_inputs(dataflow: &Dataflow, cores: &mut [Sampled]) -> Result<bool, String> {
    let argument = |core: &Sampled, input: usize| {
        let (channel, position) = core.places[input][0][0].get()?;
        Some(dataflow.scripts.get(&channel)?.locate(position)?.argument)
    };
    let is_swapped = |core: &Sampled| match [0, 1].map(|input| argument(core, input)) {
        [Some(0), Some(1)] => Some(false),
        [Some(1), Some(0)] => Some(true),
        _ => None,
    };
    let sizes = |core: &Sampled| core.ports.bytes();
    let witness = cores
        .iter()
        .find_map(|core| Some((core, is_swapped(core)?)));
    let (model, usually_swapped) = witness.unwrap_or((&cores[0], false));
    let (known, model_tile, mut expected) = (witness.is_some(), model.tile(), sizes(model));
    if usually_swapped {
        expected.swap(0, 1);
    }
    for core in cores {
        let by_size = (expected[0] != expected[1]).then(|| sizes(core)[0] != expected[0]);
        if is_swapped(core).or(by_size).unwrap_or(usually_swapped) {
            core.swap_inputs();
        }
        if sizes(core) != expected {
            return Err(format!(
                "the cores do different work: {model_tile} has buffers of {expected:?} bytes and {} of {:?}",
                core.tile(),
                sizes(core)
            ));
        }
    }
    Ok(known)
}
