//! What one observer wants of one tier, chunk by chunk.

use super::{
    Decision, Host,
    atlas::Atlas,
    bits::places,
    cache::prefetch,
    client::Client,
    region::{Motion, Region, TURN_SLACK, length},
    tier::Tier,
};
use crate::{BlockId, Bounds, LayerState, Target, WorldError};

/// Reading, checking and laying out a block of the index takes about as long as this many steps.
const STEPS_TO_OPEN_A_BLOCK: usize = 512;

pub(super) struct View {
    /// Every chunk that can come within reach before the next survey, in order of chunk.
    pub(super) patches: Vec<Patch>,
    /// The observer as it was at the last scan.
    pub(super) anchor: Motion,
    /// The circle in which `patches` was gathered.
    surveyed_at: [f64; 2],
    surveyed_radius: f64,
    /// Part of the index could not be read.
    pub(super) is_blind: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Patch {
    /// The cells that this observer wants.
    pub(super) mask: u64,
    /// Those that it would want even if they were not held.
    pub(super) inner: u64,
    pub(super) chunk: u32,
    /// The chunk's, so that both can be fetched at once.
    pub(super) footprints: u32,
    /// The client's holding for the chunk; meaningless while `mask` is empty.
    pub(super) holding: u32,
    /// The chunk's box relative to the survey, so far chunks are skipped without being touched.
    low: [f32; 2],
    high: [f32; 2],
}

/// Buffers that all views share.
#[derive(Default)]
pub(super) struct Scratch {
    blocks: Vec<BlockId>,
    patches: Vec<Patch>,
    /// The patches that a scan must look at, and whether any of their cells may be in reach.
    rim: Vec<(usize, bool)>,
    /// The work done since it was last charged to a client.
    pub(super) steps: usize,
}

/// How far from the eye the region may want a cell, horizontally.
#[inline]
fn extent(region: &Region, tier: &Tier) -> f64 {
    match [region.lead[0], 0.0, region.lead[2]] {
        _ if tier.is_always_loaded => f64::INFINITY,
        [0.0, _, 0.0] => region.radius(tier.keep),
        lead => region.radius(tier.keep) + length(lead),
    }
}

impl View {
    pub(super) fn new() -> Self {
        Self {
            patches: Vec::new(),
            anchor: Motion {
                position: [0.0; 3],
                velocity: [0.0; 3],
            },
            surveyed_at: [0.0; 2],
            surveyed_radius: -1.0,
            is_blind: false,
        }
    }

    #[inline]
    pub(super) fn needs_survey(&self, region: &Region, tier: &Tier) -> bool {
        let [x, z] = self.surveyed_at;
        let strayed = length([region.eye[0] - x, 0.0, region.eye[2] - z]);
        self.is_blind || strayed + extent(region, tier) > self.surveyed_radius
    }

    /// Whether a change to a block with these bounds may change its patches.
    pub(super) fn has_surveyed(&self, bounds: &Bounds) -> bool {
        let [x, z] = self.surveyed_at;
        self.is_blind || bounds.horizontal_distance([x, 0.0, z]) <= self.surveyed_radius
    }

    /// Lists the chunks round the region. What can be read is listed despite a failure.
    #[expect(clippy::too_many_arguments)]
    pub(super) fn survey(
        &mut self,
        tier: usize,
        region: &Region,
        target: Target,
        client: &mut Client,
        atlas: &mut Atlas,
        scratch: &mut Scratch,
        host: &mut impl Host,
    ) {
        let failure = self.gather(tier, region, client, atlas, scratch);
        if let Some(error) = failure.as_ref().filter(|_| !self.is_blind) {
            host.deliver(client.id, Decision::Blind(error));
        }
        self.is_blind = failure.is_some();
        self.adopt(&mut scratch.patches, target, client, atlas);
    }

    fn gather(
        &mut self,
        tier: usize,
        region: &Region,
        client: &Client,
        atlas: &mut Atlas,
        scratch: &mut Scratch,
    ) -> Option<WorldError> {
        let (tier, point) = (&atlas.tiers[tier], region.eye);
        let radius = extent(region, tier) + tier.roam;
        (self.surveyed_at, self.surveyed_radius) = ([point[0], point[2]], radius);
        let relative = |corner: [f64; 3]| [0, 2].map(|axis| (corner[axis] - point[axis]) as f32);
        scratch.blocks.clear();
        scratch.patches.clear();
        let mut failure = (atlas.world)
            .blocks_near(tier.grid, tier.level, point, radius, &mut scratch.blocks)
            .err();
        for &id in &scratch.blocks {
            if !atlas.is_open(id) {
                scratch.steps += STEPS_TO_OPEN_A_BLOCK;
            }
            let Ok(Some(block)) = atlas.open(id).map_err(|error| failure = Some(error)) else {
                continue;
            };
            for &number in atlas.chunks_of(block) {
                let chunk = atlas.chunk(number);
                if chunk.bounds.horizontal_distance(point) <= radius
                    && client.layer_state(chunk.layer, &atlas.world) != LayerState::Unloaded
                {
                    scratch.patches.push(Patch {
                        mask: 0,
                        inner: 0,
                        chunk: number,
                        footprints: chunk.footprints,
                        holding: 0,
                        low: relative(chunk.bounds.min),
                        high: relative(chunk.bounds.max),
                    });
                }
            }
        }
        scratch.patches.sort_unstable_by_key(|patch| patch.chunk);
        scratch.patches.dedup_by_key(|patch| patch.chunk);
        failure
    }

    /// Replaces the patches by `fresh`, carrying over the cells that are wanted in both.
    pub(super) fn adopt(
        &mut self,
        fresh: &mut [Patch],
        target: Target,
        client: &mut Client,
        atlas: &Atlas,
    ) {
        let find = |fresh: &[Patch], chunk| fresh.binary_search_by_key(&chunk, |it| it.chunk).ok();
        fresh.iter().for_each(|patch| atlas.retain(patch.chunk));
        for old in &self.patches {
            if let Some(same) = find(fresh, old.chunk) {
                let same = &mut fresh[same];
                (same.mask, same.inner, same.holding) = (old.mask, old.inner, old.holding);
            } else if old.mask != 0 {
                client.watch(old.holding, target, old.mask, 0);
            }
        }
        for old in &self.patches {
            let chunk = atlas.chunk(old.chunk);
            for place in places(if chunk.is_retired { old.mask } else { 0 }) {
                let new = atlas.find(atlas.cell(chunk, place).key());
                if let Some((new, index)) = new.and_then(|it| Some((it, find(fresh, it.chunk)?))) {
                    let patch = &mut fresh[index];
                    patch.holding = client.holding_for(new.chunk, atlas);
                    client.watch(patch.holding, target, patch.mask, patch.mask | new.bit());
                    patch.mask |= new.bit();
                }
            }
            atlas.release(old.chunk);
        }
        self.patches.clear();
        self.patches.extend_from_slice(fresh);
    }

    /// Lists the patches whose wanted cells may have changed, and starts fetching them.
    fn find_rim(
        &self,
        tier: &Tier,
        region: &Region,
        client: &Client,
        atlas: &Atlas,
        rim: &mut Vec<(usize, bool)>,
    ) {
        let eye = [0, 1].map(|axis| (region.eye[2 * axis] - self.surveyed_at[axis]) as f32);
        // The margin is for rounding to `f32`; the chunk's own test decides.
        let far_squared = (1.001 * extent(region, tier) as f32).powi(2);
        let near_squared = match region.is_plain() {
            true => (0.999 * region.radius(tier.slack) as f32).powi(2),
            false => 0.0,
        };
        rim.clear();
        for (place, patch) in self.patches.iter().enumerate() {
            let [below_x, below_z] = [0, 1].map(|axis| patch.low[axis] - eye[axis]);
            let [above_x, above_z] = [0, 1].map(|axis| eye[axis] - patch.high[axis]);
            let nearest =
                below_x.max(above_x).max(0.0).powi(2) + below_z.max(above_z).max(0.0).powi(2);
            let furthest = below_x.min(above_x).powi(2) + below_z.min(above_z).powi(2);
            let is_near = nearest <= far_squared;
            if !is_near && patch.mask == 0 || furthest < near_squared && patch.inner == u64::MAX {
                continue;
            }
            rim.push((place, is_near));
            atlas.chunk(patch.chunk).prefetch();
            prefetch(&atlas.footprints[patch.footprints]);
            if patch.mask != 0 {
                prefetch(&client.holdings[patch.holding as usize]);
            }
        }
    }

    /// Tests the chunks on the rim of the region, and tells the client what changed.
    pub(super) fn scan(
        &mut self,
        tier: &Tier,
        region: &Region,
        target: Target,
        client: &mut Client,
        atlas: &Atlas,
        scratch: &mut Scratch,
    ) {
        self.find_rim(tier, region, client, atlas, &mut scratch.rim);
        let radii = [region.radius(tier.slack), region.radius(tier.keep)];
        for &(place, is_near) in &scratch.rim {
            let patch = &mut self.patches[place];
            let chunk = atlas.chunk(patch.chunk);
            let [mut inner, mut outer] = match is_near {
                _ if tier.is_always_loaded => [chunk.present; 2],
                true => {
                    atlas.footprints[patch.footprints].within(chunk, region.eye, region.lead, radii)
                }
                false => [0, 0],
            };
            if !region.is_plain() && !tier.is_always_loaded {
                let touched = |cells: u64, margin: f64, turn: f64| {
                    let bounds = |place| atlas.cell(chunk, place).bounds();
                    let cells =
                        places(cells).filter(|&it| region.touches(&bounds(it), margin, turn));
                    cells.fold(0, |all, place| all | 1 << place)
                };
                inner = touched(inner, tier.slack, TURN_SLACK);
                outer = touched(outer & patch.mask & !inner, tier.keep, 3.0 * TURN_SLACK);
            }
            patch.inner = inner;
            let mut mask = inner | outer & patch.mask;
            if mask != inner && client.has_unsent_cells() {
                let holding = &client.holdings[patch.holding as usize];
                mask &= inner | holding.held | holding.standing;
            }
            if mask == patch.mask {
                continue;
            }
            if patch.mask == 0 {
                patch.holding = client.holding_for(patch.chunk, atlas);
            }
            client.watch(patch.holding, target, patch.mask, mask);
            places(mask & !patch.mask).for_each(|place| atlas.prefetch_cell(chunk, place));
            patch.mask = mask;
        }
    }
}
