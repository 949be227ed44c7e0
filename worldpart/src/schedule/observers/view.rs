//! What one observer requests of one grid level, chunk by chunk.
//!
//! A *query* of the index lists the chunks round the observer, and serves many scans. A *scan* tests
//! the cells of those chunks that the edge of its region crosses.

use super::{Motion, Region, TURN_MARGIN};
use crate::schedule::{
    client::{Client, StateId},
    interface::{Decision, Host},
    resident::{ChunkId, FootprintsId, GridLevel, GridLevelId, ResidentIndex, length},
    tables::{CellMask, bits, mask_of, prefetch},
};
use crate::{BlockId, Bounds, LayerState, Target};

/// Reading, checking and laying out a block of the index takes about as long as this many steps.
const STEPS_TO_OPEN_A_BLOCK: usize = 512;

/// Hysteresis for a sector's sides: a cell stays requested through a turn of one margin and back.
const KEEP_TURN_MARGIN: f64 = 3.0 * TURN_MARGIN;

pub(crate) struct View {
    /// Every chunk that can come within reach before the next query, in order of id.
    pub(crate) chunks: Vec<NearbyChunk>,
    /// The observer as it was at the last scan.
    pub(crate) anchor: Motion,
    /// How far from there the next scan is due: the margin, or less.
    pub(super) due_at: f64,
    /// The circle of the last query.
    query_centre: [f64; 2],
    query_radius: f64,
    /// Part of the index in that circle could not be read.
    pub(crate) has_unread_pages: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct NearbyChunk {
    /// The cells that this observer requests.
    pub(crate) requested: CellMask,
    /// Those within its range and margin. It requests the others only by hysteresis.
    pub(crate) within_margin: CellMask,
    pub(crate) chunk: ChunkId,
    /// The chunk's, so that both can be fetched at once.
    pub(crate) footprints: FootprintsId,
    /// The client's state for the chunk; meaningless while nothing is requested.
    pub(crate) state: StateId,
    /// The chunk's box relative to the query's centre, so far chunks are skipped without being read.
    low: [f32; 2],
    high: [f32; 2],
}

/// Buffers that all views share.
#[derive(Default)]
pub(crate) struct Scratch {
    blocks: Vec<BlockId>,
    /// By the last query.
    pub(super) found: Vec<NearbyChunk>,
    /// The positions in a view of the chunks to test, and whether any of their cells may be in reach.
    to_test: Vec<(usize, bool)>,
    /// The positions of those whose requests have changed, with the new requests.
    changed: Vec<(usize, CellMask)>,
    /// The work done since it was last charged to a client.
    pub(crate) steps: usize,
}

/// How far from the eye the region may request a cell, horizontally.
#[inline]
fn reach(region: &Region, level: &GridLevel) -> f64 {
    match [region.lead[0], 0.0, region.lead[2]] {
        _ if level.is_always_loaded => f64::INFINITY,
        [0.0, _, 0.0] => region.radius(level.keep_margin),
        lead => region.radius(level.keep_margin) + length(lead),
    }
}

impl View {
    pub(super) fn new() -> Self {
        Self {
            chunks: Vec::new(),
            anchor: Motion {
                position: [0.0; 3],
                velocity: [0.0; 3],
            },
            due_at: 0.0,
            query_centre: [0.0; 2],
            query_radius: -1.0,
            has_unread_pages: false,
        }
    }

    /// The chunks of which it requests any cell.
    #[inline]
    pub(crate) fn requests(&self) -> impl Iterator<Item = &NearbyChunk> {
        self.chunks.iter().filter(|it| it.requested != 0)
    }

    #[inline]
    pub(super) fn needs_query(&self, region: &Region, level: &GridLevel) -> bool {
        let [x, z] = self.query_centre;
        let drift = length([region.eye[0] - x, 0.0, region.eye[2] - z]);
        self.has_unread_pages || drift + reach(region, level) > self.query_radius
    }

    /// Whether a change to a block with these bounds may change its list of chunks.
    pub(crate) fn is_affected_by(&self, bounds: &Bounds) -> bool {
        let [x, z] = self.query_centre;
        self.has_unread_pages || bounds.horizontal_distance([x, 0.0, z]) <= self.query_radius
    }

    /// Leaves the chunks round the region in `scratch.found`. What can be read is listed despite a failure.
    pub(super) fn query_index(
        &mut self,
        level: GridLevelId,
        region: &Region,
        client: &Client,
        index: &mut ResidentIndex,
        scratch: &mut Scratch,
        host: &mut impl Host,
    ) {
        let level = index.grid_level(level);
        let centre = region.eye;
        let radius = reach(region, level) + level.query_margin;
        self.query_centre = [centre[0], centre[2]];
        self.query_radius = radius;
        let relative = |corner: [f64; 3]| [0, 2].map(|axis| (corner[axis] - centre[axis]) as f32);
        scratch.blocks.clear();
        scratch.found.clear();
        let mut failure = index
            .world
            .blocks_near(
                level.grid,
                level.hlod_level,
                centre,
                radius,
                &mut scratch.blocks,
            )
            .err();
        for &block in &scratch.blocks {
            if !index.is_open(block) {
                scratch.steps += STEPS_TO_OPEN_A_BLOCK;
            }
            let Ok(Some(block)) = index.open(block).map_err(|error| failure = Some(error)) else {
                continue;
            };
            for &id in index.chunks_of(block) {
                let chunk = index.chunk(id);
                if chunk.bounds.horizontal_distance(centre) <= radius
                    && client.subscription.layer_state(chunk.layer, &index.world)
                        != LayerState::Unloaded
                {
                    scratch.found.push(NearbyChunk {
                        requested: 0,
                        within_margin: 0,
                        chunk: id,
                        footprints: chunk.footprints,
                        state: StateId::default(),
                        low: relative(chunk.bounds.min),
                        high: relative(chunk.bounds.max),
                    });
                }
            }
        }
        scratch.found.sort_unstable_by_key(|it| it.chunk);
        scratch.found.dedup_by_key(|it| it.chunk);
        if let Some(error) = failure.as_ref().filter(|_| !self.has_unread_pages) {
            host.deliver(client.id, Decision::IndexUnreadable(error));
        }
        self.has_unread_pages = failure.is_some();
    }

    /// Replaces its chunks by `new`, carrying over its requests for the cells that are in both.
    pub(super) fn replace_chunks(
        &mut self,
        new: &mut [NearbyChunk],
        target: Target,
        client: &mut Client,
        index: &ResidentIndex,
    ) {
        let find =
            |new: &[NearbyChunk], chunk| new.binary_search_by_key(&chunk, |it| it.chunk).ok();
        new.iter().for_each(|it| index.retain(it.chunk));
        for old in &self.chunks {
            if let Some(same) = find(new, old.chunk) {
                let same = &mut new[same];
                same.requested = old.requested;
                same.within_margin = old.within_margin;
                same.state = old.state;
            } else if old.requested != 0 {
                client.change_request(old.state, target, old.requested, 0);
            }
        }
        for old in &self.chunks {
            // Requests for a retired chunk's cells pass to their successors, so hysteresis outlasts a revision.
            let chunk = index.chunk(old.chunk);
            for bit in bits(if chunk.is_retired { old.requested } else { 0 }) {
                if let Some(successor) = index.find(index.cell(chunk, bit).key())
                    && let Some(position) = find(new, successor.chunk)
                {
                    let nearby = &mut new[position];
                    let requested = nearby.requested | successor.mask();
                    nearby.state = client.ensure_state(successor.chunk, index);
                    client.change_request(nearby.state, target, nearby.requested, requested);
                    nearby.requested = requested;
                }
            }
            index.release(old.chunk);
        }
        self.chunks.clear();
        self.chunks.extend_from_slice(new);
    }

    /// Lists the chunks whose requested cells may have changed, and starts fetching them.
    fn find_chunks_to_test(
        &self,
        level: &GridLevel,
        region: &Region,
        index: &ResidentIndex,
        to_test: &mut Vec<(usize, bool)>,
    ) {
        let eye = [0, 1].map(|axis| (region.eye[2 * axis] - self.query_centre[axis]) as f32);
        // The factors allow for rounding to `f32`. In doubt, the test of the cells decides.
        let outer_squared = (1.001 * reach(region, level) as f32).powi(2);
        let inner_squared = if region.is_cylinder() {
            (0.999 * region.radius(level.margin) as f32).powi(2)
        } else {
            0.0
        };
        to_test.clear();
        let mut fetched = None;
        for (position, nearby) in self.chunks.iter().enumerate() {
            let [below_x, below_z] = [0, 1].map(|axis| nearby.low[axis] - eye[axis]);
            let [above_x, above_z] = [0, 1].map(|axis| eye[axis] - nearby.high[axis]);
            let nearest =
                below_x.max(above_x).max(0.0).powi(2) + below_z.max(above_z).max(0.0).powi(2);
            let furthest = below_x.min(above_x).powi(2) + below_z.min(above_z).powi(2);
            let is_in_reach = nearest <= outer_squared;
            let stays_outside = !is_in_reach && nearby.requested == 0;
            let stays_inside = furthest < inner_squared && nearby.within_margin == CellMask::MAX;
            if stays_outside || stays_inside {
                continue;
            }
            to_test.push((position, is_in_reach));
            index.chunk(nearby.chunk).prefetch();
            if fetched.replace(nearby.footprints) != Some(nearby.footprints) {
                prefetch(&index.footprints[nearby.footprints]);
            }
        }
    }

    /// Tests the chunks on the edge of the region, and tells the client which requests changed.
    pub(super) fn scan(
        &mut self,
        level: &GridLevel,
        region: &Region,
        target: Target,
        client: &mut Client,
        index: &ResidentIndex,
        scratch: &mut Scratch,
    ) {
        self.find_chunks_to_test(level, region, index, &mut scratch.to_test);
        let radii = [
            region.radius(level.margin),
            region.radius(level.keep_margin),
        ];
        for &(position, is_in_reach) in &scratch.to_test {
            let nearby = &mut self.chunks[position];
            let chunk = index.chunk(nearby.chunk);
            let [mut within_margin, mut within_keep_margin] = if level.is_always_loaded {
                [chunk.present; 2]
            } else if is_in_reach {
                index.footprints[nearby.footprints].within(chunk, region.eye, region.lead, radii)
            } else {
                [0, 0]
            };
            if !region.is_cylinder() && !level.is_always_loaded {
                // The cylinder only bounds this shape, so the cells in it are tested one by one.
                let touched = |cells: CellMask, margin: f64, turn: f64| {
                    mask_of(cells, |bit| {
                        region.touches(&index.cell(chunk, bit).bounds(), margin, turn)
                    })
                };
                within_margin = touched(within_margin, level.margin, TURN_MARGIN);
                let in_doubt = within_keep_margin & nearby.requested & !within_margin;
                within_keep_margin = touched(in_doubt, level.keep_margin, KEEP_TURN_MARGIN);
            }
            nearby.within_margin = within_margin;
            let mut kept = within_keep_margin & nearby.requested & !within_margin;
            if kept != 0 && client.has_unsent_cells() {
                // Hysteresis spares a second load, so it is not for cells that have had none.
                let state = &client.chunks[nearby.state];
                kept &= state.sent.held() | state.cut.awaiting_revision_swap();
            }
            let requested = within_margin | kept;
            if requested == nearby.requested {
                continue;
            }
            if nearby.requested != 0 {
                prefetch(&client.chunks[nearby.state]);
            }
            bits(requested & !nearby.requested).for_each(|bit| index.prefetch_cell(chunk, bit));
            scratch.changed.push((position, requested));
        }
        // A second loop gives the prefetches their time.
        for (position, requested) in scratch.changed.drain(..) {
            let nearby = &mut self.chunks[position];
            if nearby.requested == 0 {
                nearby.state = client.ensure_state(nearby.chunk, index);
            }
            client.change_request(nearby.state, target, nearby.requested, requested);
            nearby.requested = requested;
        }
    }
}
