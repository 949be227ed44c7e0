//! Turns observers' movement into changes in what their clients want.
//!
//! An observer wants a little more than is in range, measured from an anchor. Until it has used up
//! that slack, nothing can have come into range, so most moves cost one comparison.

use super::{
    ClientId, Decision, Host, Nanos, atlas::Atlas, bits::places, cache::prefetch, chunk::Point,
    client::Client, holding::Slot, nanos, queue::Candidate,
};
use crate::{BlockId, Grid, NameId, WorldError};

/// A grid's distances, in metres.
pub(super) struct Reach {
    grid: NameId,
    pub(super) range: f64,
    /// How far an observer may stray from its anchor. At least the 2 m that count as jitter.
    pub(super) slack: f64,
    /// Cells this near the anchor are wanted.
    pub(super) enter: f64,
    /// Cells that are held stay wanted this far out, so pacing to and fro loads nothing twice.
    keep: f64,
    /// How far an observer may go before its list of nearby chunks is renewed.
    roam: f64,
    pub(super) unload_delay: Nanos,
}

impl Reach {
    pub(super) fn new(grid: &Grid) -> Self {
        // More slack means fewer scans, and loads that come sooner than they must.
        let slack = (grid.loading_range / 32.0)
            .clamp(grid.cell_size / 8.0, grid.cell_size / 4.0)
            .max(2.0);
        let enter = grid.loading_range + slack;
        // A held cell can be `keep + slack` away, which must stay within one cell past the range.
        let band = (0.9 * grid.cell_size - 2.0 * slack).clamp(0.0, grid.cell_size / 4.0);
        Self {
            grid: grid.id(),
            range: grid.loading_range,
            slack,
            enter,
            keep: enter + band,
            roam: 2.0 * grid.cell_size,
            unload_delay: nanos(
                std::time::Duration::try_from_secs_f64(grid.unload_delay).unwrap_or_default(),
            ),
        }
    }
}

/// What every move reads and writes, in one cache line.
#[repr(align(64))]
pub(super) struct Observer {
    pub(super) position: Point,
    /// No view needs work while the observer is within `free_radius` of `centre`.
    centre: Point,
    free_radius_squared: f64,
    pub(super) views: Box<[View]>,
    pub(super) serial: u32,
    pub(super) client: u32,
}

/// What one observer wants of one grid.
pub(super) struct View {
    pub(super) anchor: Point,
    /// Where `patches` was gathered.
    surveyed_at: Point,
    /// Every chunk that can come within reach before the next survey, in order of chunk.
    pub(super) patches: Vec<Patch>,
    /// Part of the index could not be read.
    pub(super) is_blind: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Patch {
    /// The cells that this observer wants.
    pub(super) mask: u64,
    pub(super) chunk: u32,
    /// The client's holding for the chunk; meaningless while `mask` is empty.
    pub(super) holding: u32,
    /// The chunk's box relative to the survey, so far chunks are skipped without being touched.
    low: [f32; 2],
    high: [f32; 2],
}

/// Buffers that all surveys share.
#[derive(Default)]
pub(super) struct SurveyScratch {
    blocks: Vec<BlockId>,
    patches: Vec<Patch>,
    /// The patches that a scan must look at, and whether any of their cells may be in reach.
    rim: Vec<(usize, bool)>,
}

#[inline]
fn distance_squared(a: Point, b: Point) -> f64 {
    (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1])
}

const NOWHERE: Point = [f64::INFINITY; 2];

impl Observer {
    /// It is due for a refresh.
    pub(super) fn new(position: Point, client: u32, serial: u32, grids: usize) -> Self {
        let view = |_| View {
            anchor: NOWHERE,
            surveyed_at: NOWHERE,
            patches: Vec::new(),
            is_blind: false,
        };
        let views = (0..grids).map(view).collect();
        Self {
            position,
            centre: position,
            free_radius_squared: f64::NAN,
            views,
            serial,
            client,
        }
    }

    /// Returns whether it has just become due for a refresh.
    #[inline]
    pub(super) fn move_to(&mut self, position: Point) -> bool {
        self.position = position;
        // NaN compares false, so an observer that is due already is not reported again.
        let has_strayed = distance_squared(position, self.centre) > self.free_radius_squared;
        if has_strayed {
            self.free_radius_squared = f64::NAN;
        }
        has_strayed
    }

    /// Moves the anchor of each view that has used up its slack.
    pub(super) fn refresh(
        &mut self,
        reaches: &[Reach],
        client: &mut Client,
        atlas: &mut Atlas,
        scratch: &mut SurveyScratch,
        host: &mut impl Host,
    ) {
        let mut free_radius = f64::INFINITY;
        for (grid, (view, reach)) in self.views.iter_mut().zip(reaches).enumerate() {
            let mut strayed = distance_squared(self.position, view.anchor).sqrt();
            if strayed > reach.slack {
                (view.anchor, strayed) = (self.position, 0.0);
                if view.is_blind
                    || distance_squared(view.anchor, view.surveyed_at) > reach.roam * reach.roam
                {
                    let failure = view.gather(grid, reach, atlas, scratch, host);
                    view.note_failure(failure, client.id, host);
                    view.adopt(&mut scratch.patches, client, atlas);
                }
                view.find_rim(reach, client, atlas, &mut scratch.rim);
                view.scan(&scratch.rim, reach, client, atlas);
            }
            free_radius = free_radius.min(reach.slack - strayed);
        }
        (self.centre, self.free_radius_squared) = (self.position, free_radius * free_radius);
    }

    pub(super) fn withdraw(mut self, client: &mut Client, atlas: &mut Atlas) {
        for view in &mut self.views {
            view.adopt(&mut Vec::new(), client, atlas);
        }
    }
}

impl View {
    /// Lists the chunks round the anchor in `scratch`. What can be read is listed despite a failure.
    fn gather(
        &mut self,
        grid: usize,
        reach: &Reach,
        atlas: &mut Atlas,
        scratch: &mut SurveyScratch,
        host: &mut impl Host,
    ) -> Option<WorldError> {
        self.surveyed_at = self.anchor;
        let (point, radius) = (
            [self.anchor[0], 0.0, self.anchor[1]],
            reach.keep + reach.roam,
        );
        let relative = |corner: [f64; 3]| [0, 2].map(|axis| (corner[axis] - point[axis]) as f32);
        scratch.blocks.clear();
        scratch.patches.clear();
        let mut failure = host
            .blocks_near(reach.grid, point, radius, &mut scratch.blocks)
            .err();
        for &id in &scratch.blocks {
            let Ok(block) = atlas
                .open(id, grid, host)
                .map_err(|error| failure = Some(error))
            else {
                continue;
            };
            for &chunk in atlas.chunks_of(block) {
                let bounds = atlas.chunk(chunk).bounds;
                if bounds.horizontal_distance(point) <= radius {
                    let (low, high) = (relative(bounds.min), relative(bounds.max));
                    scratch.patches.push(Patch {
                        mask: 0,
                        chunk,
                        holding: 0,
                        low,
                        high,
                    });
                }
            }
        }
        scratch.patches.sort_unstable_by_key(|patch| patch.chunk);
        scratch.patches.dedup_by_key(|patch| patch.chunk);
        failure
    }

    fn note_failure(
        &mut self,
        failure: Option<WorldError>,
        client: ClientId,
        host: &mut impl Host,
    ) {
        if let Some(error) = failure.as_ref().filter(|_| !self.is_blind) {
            host.deliver(client, Decision::Blind(error));
        }
        self.is_blind = failure.is_some();
    }

    /// Replaces the patches by `fresh`, carrying over what is wanted of the chunks in both.
    fn adopt(&mut self, fresh: &mut [Patch], client: &mut Client, atlas: &mut Atlas) {
        for patch in fresh.iter() {
            atlas.retain(patch.chunk);
        }
        for old in &self.patches {
            match fresh.binary_search_by_key(&old.chunk, |patch| patch.chunk) {
                Ok(same) => (fresh[same].mask, fresh[same].holding) = (old.mask, old.holding),
                Err(_) if old.mask != 0 => client.watch(old.holding, old.mask, 0),
                Err(_) => {}
            }
            atlas.release(old.chunk);
        }
        self.patches.clear();
        self.patches.extend_from_slice(fresh);
    }

    /// Lists the patches whose wanted cells may have changed, and starts fetching them.
    fn find_rim(
        &self,
        reach: &Reach,
        client: &Client,
        atlas: &Atlas,
        rim: &mut Vec<(usize, bool)>,
    ) {
        let eye = [0, 1].map(|axis| (self.anchor[axis] - self.surveyed_at[axis]) as f32);
        // The margin is for rounding to `f32`; the chunk's own test decides.
        let far_squared = (1.001 * reach.keep as f32).powi(2);
        let near_squared = (0.999 * reach.enter as f32).powi(2);
        rim.clear();
        for (place, patch) in self.patches.iter().enumerate() {
            let [below_x, below_z] = [0, 1].map(|axis| patch.low[axis] - eye[axis]);
            let [above_x, above_z] = [0, 1].map(|axis| eye[axis] - patch.high[axis]);
            let nearest =
                below_x.max(above_x).max(0.0).powi(2) + below_z.max(above_z).max(0.0).powi(2);
            let furthest = below_x.min(above_x).powi(2) + below_z.min(above_z).powi(2);
            let is_near = nearest <= far_squared;
            if !is_near && patch.mask == 0 || furthest < near_squared && patch.mask == u64::MAX {
                continue;
            }
            rim.push((place, is_near));
            atlas.prefetch_chunk(patch.chunk);
            if patch.mask != 0 {
                prefetch(&client.holdings[patch.holding as usize]);
            }
        }
    }

    /// Tests the chunks on the rim of the range, and tells the client what changed.
    fn scan(
        &mut self,
        rim: &[(usize, bool)],
        reach: &Reach,
        client: &mut Client,
        atlas: &mut Atlas,
    ) {
        client.note_movement();
        for &(place, is_near) in rim {
            let patch = &mut self.patches[place];
            let radii = [reach.enter, reach.keep];
            let [inner, outer] = match is_near {
                true => atlas.chunk(patch.chunk).within(self.anchor, radii),
                false => [0, 0],
            };
            let mut mask = inner | outer & patch.mask;
            if mask != inner && client.has_unsent_cells() {
                mask &= inner | client.holdings[patch.holding as usize].held;
            }
            if mask == patch.mask {
                continue;
            }
            if patch.mask == 0 {
                patch.holding = client.holding_for(patch.chunk, atlas);
            }
            client.watch(patch.holding, patch.mask, mask);
            let chunk = atlas.chunk(patch.chunk);
            places(mask ^ patch.mask).for_each(|place| atlas.prefetch_cell(chunk, place));
            for place in places(mask & !patch.mask & !client.holdings[patch.holding as usize].held)
            {
                let slot = Slot {
                    holding: patch.holding,
                    place,
                };
                client.queue.arrive(Candidate::new(
                    slot,
                    atlas.priority(chunk, place),
                    chunk.distance(place, self.anchor),
                ));
            }
            patch.mask = mask;
        }
    }
}
