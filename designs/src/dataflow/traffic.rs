//! How many words each DMA channel moves in a launch, worked out from the shims' totals.

use std::collections::BTreeMap;

use super::dry_run::DryRun;
use super::endpoint::Endpoint;
use super::register_file::Link;
use crate::TileKind;
use crate::registers::Direction;

/// The words of every channel that is tied to a shim by routes and memory-tile buffers.
///
/// All ends of a route move the same words. Two channels that share a memory tile's buffers go
/// round their rings equally often.
pub(super) fn words_by_channel(run: &DryRun) -> BTreeMap<Endpoint, u64> {
    let mut pending: Vec<_> = run
        .scripts
        .iter()
        .map(|(&endpoint, script)| (endpoint, script.words))
        .collect();
    let mut known: BTreeMap<_, _> = pending.iter().copied().collect();
    while let Some((endpoint, words)) = pending.pop() {
        let route = run
            .routes
            .iter()
            .find(|route| route.source == endpoint || route.sinks.contains(&endpoint))
            .filter(|route| !route.packets);
        let ends = route
            .into_iter()
            .flat_map(|route| route.sinks.iter().chain([&route.source]));
        let tied = ends
            .map(|&end| (end, words))
            .chain(across_memory(run, endpoint, words));
        for (other, words) in tied {
            known.entry(other).or_insert_with(|| {
                pending.push((other, words));
                words
            });
        }
    }
    known
}

/// The channels on the other side of a memory-tile channel's buffers, with their words.
fn across_memory(run: &DryRun, endpoint: Endpoint, words: u64) -> Vec<(Endpoint, u64)> {
    let Some(ring) = run
        .rings
        .get(&endpoint)
        .filter(|_| endpoint.tile.kind() == TileKind::Memory)
    else {
        return Vec::new();
    };
    let lap = |ring: &[Link]| {
        ring.iter()
            .map(|link| u128::from(link.descriptor.length))
            .sum::<u128>()
    };
    let overlaps = |ring: &[Link], other: &[Link]| {
        let meets = |own: &Link| own.base(0) < other[0].reach(1) && other[0].base(0) < own.reach(1);
        ring.iter().any(meets)
    };
    let is_outgoing = |endpoint: &Endpoint| endpoint.channel.direction == Direction::Mm2s;
    let others = run.rings.iter().filter(|(other, links)| {
        other.tile == endpoint.tile
            && is_outgoing(other) != is_outgoing(&endpoint)
            && (overlaps(ring, links) || overlaps(links, ring))
    });
    let scaled =
        |links| u64::try_from((u128::from(words) * lap(links)).checked_div(lap(ring))?).ok();
    others
        .filter_map(|(&other, links)| Some((other, scaled(links)?)))
        .collect()
}
