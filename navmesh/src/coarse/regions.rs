//! Splits a tile into regions of like polygons, and spaces nodes along the lines between regions.

use glam::DVec3;

use crate::mesh::{Attached, Entry};
use crate::space::between;

pub(super) const NO_REGION: u32 = u32::MAX;
/// Nodes are at most this share of a tile's width apart.
pub(super) const NODE_SPACING: f64 = 1.0 / 5.0;

/// For each polygon, the number of the connected set of polygons of its kind, in order of first
/// appearance. One with no kind gets [`NO_REGION`].
pub(super) fn label<K: PartialEq>(
    tile: &Attached,
    slot: u32,
    kind: impl Fn(&Entry) -> Option<K>,
) -> Vec<u32> {
    let mut labels = vec![NO_REGION; tile.polygons.len()];
    let (mut count, mut pending) = (0, Vec::new());
    for seed in 0..labels.len() {
        let own = kind(&tile.polygons[seed]);
        if own.is_none() || labels[seed] != NO_REGION {
            continue;
        }
        labels[seed] = count;
        pending.push(seed as u32);
        while let Some(polygon) = pending.pop() {
            for exit in tile.exits(polygon).iter().filter(|it| it.to.slot == slot) {
                let beyond = exit.to.polygon as usize;
                if labels[beyond] == NO_REGION && kind(&tile.polygons[beyond]) == own {
                    labels[beyond] = count;
                    pending.push(exit.to.polygon);
                }
            }
        }
        count += 1;
    }
    labels
}

/// A portal between two regions.
#[derive(Clone, Copy)]
pub(super) struct Contact {
    pub(super) regions: [u32; 2],
    pub(super) portal: u32,
    pub(super) gate: [DVec3; 2],
    /// The sum of the costs of a metre on its two sides, if they are known.
    pub(super) rate: Option<f32>,
}

/// How many nodes a run of this length gets.
pub(super) fn node_count(length: f64, spacing: f64) -> usize {
    // The limit matters only to stored numbers that make no sense.
    (length / spacing).ceil().clamp(1.0, 64.0) as usize
}

/// Chains contacts into unbroken runs, and calls `found` with evenly spaced points of each: at
/// least one, so that no way between two regions is lost.
pub(super) fn place_nodes(
    mut contacts: Vec<Contact>,
    spacing: f64,
    tolerance: f64,
    mut found: impl FnMut(&Contact, DVec3),
) {
    let follows = |contact: &Contact, next: &Contact| {
        contact.gate[1].distance_squared(next.gate[0]) <= tolerance * tolerance
    };
    let length = |contact: &Contact| contact.gate[0].distance(contact.gate[1]);
    contacts.sort_by_key(|contact| contact.regions);
    for group in contacts.chunk_by(|a, b| a.regions == b.regions) {
        let mut loose = group.to_vec();
        while let Some(first) = loose.pop() {
            let mut run = vec![first];
            while let Some(at) = loose.iter().position(|it| follows(&run[run.len() - 1], it)) {
                run.push(loose.swap_remove(at));
            }
            while let Some(at) = loose.iter().position(|it| follows(it, &run[0])) {
                run.insert(0, loose.swap_remove(at));
            }
            let total: f64 = run.iter().map(length).sum();
            // Cheap paths hug the edge of cheap ground, so an end that meets dearer ground gets a node.
            let [first, last] = [&run[0], &run[run.len() - 1]];
            let priced = contacts.iter().filter(|it| it.rate.is_some());
            // On very dear ground a walk to the middle costs too much to leave either end without.
            let is_dear = priced
                .clone()
                .any(|it| it.rate.map(|rate| 2.0 * rate) < first.rate);
            let pins = [
                is_dear
                    || priced
                        .clone()
                        .any(|it| it.rate > first.rate && follows(it, first)),
                is_dear
                    || priced
                        .clone()
                        .any(|it| it.rate >= last.rate && follows(last, it)),
            ];
            let [before, after] = pins.map(|is_pinned| if is_pinned { 0.0 } else { 0.5 });
            let count = node_count(total + (1.0 - before - after) * spacing, spacing);
            let gaps = (count as f64 - 1.0 + before + after).max(0.5);
            let (mut at, mut behind) = (0, 0.0);
            for node in 0..count {
                let along = total * (node as f64 + before) / gaps;
                while at + 1 < run.len() && behind + length(&run[at]) < along {
                    behind += length(&run[at]);
                    at += 1;
                }
                let share = (along - behind) / length(&run[at]).max(1e-9);
                found(&run[at], between(run[at].gate, share.min(1.0)));
            }
        }
    }
}
