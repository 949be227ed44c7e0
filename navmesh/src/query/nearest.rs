//! From a point in space to a point on the navmesh.

use glam::DVec3;

use super::Filter;
use super::surface::Patch;
use crate::mesh::Key;
use crate::space::Extent;
use crate::{Location, NavError, NavMesh, TileId};

/// The best candidate so far. Ties go by tile id, so the order of attaching does not matter.
struct Best {
    rank: (f64, TileId, u32),
    found: Option<(Key, DVec3)>,
}

impl Best {
    fn within(gap: f64) -> Self {
        Self {
            rank: (gap, TileId::default(), 0),
            found: None,
        }
    }

    fn offer(&mut self, gap: f64, id: TileId, key: Key, point: DVec3) {
        let rank = (gap, id, key.polygon);
        if rank < self.rank || (self.found.is_none() && gap <= self.rank.0) {
            (self.rank, self.found) = (rank, Some((key, point)));
        }
    }
}

impl NavMesh {
    /// Where on the navmesh `point` stands, if that is within `max_distance` metres of it.
    ///
    /// A surface straight above or below, within the agent's climb, is taken first, so a point
    /// over a slope does not slide. Otherwise it is the nearest point in space. The distance may be
    /// infinite. A point that is not finite finds nothing.
    pub fn nearest(&self, point: [f64; 3], max_distance: f64, filter: &Filter) -> Option<Location> {
        NavError::unless_point(point, "").ok()?;
        let (point, allowed) = (self.space.to_mesh(point), |key| {
            filter.allows(self.entry(key))
        });
        let climb = self.slot(self.slots_in_order().next()?).climb;
        (max_distance >= 0.0).then_some(())?;
        (self.under(point, climb.min(max_distance), allowed))
            .or_else(|| self.closest(point, max_distance, allowed, |_| true))
            .map(|found| self.location(found))
    }

    /// The surface height: the nearest surface straight above or below `point`, within
    /// `max_height` metres of it.
    pub fn surface_at(
        &self,
        point: [f64; 3],
        max_height: f64,
        filter: &Filter,
    ) -> Option<Location> {
        NavError::unless_point(point, "").ok()?;
        (max_height >= 0.0).then_some(())?;
        let allowed = |key| filter.allows(self.entry(key));
        let found = self.under(self.space.to_mesh(point), max_height.min(1e12), allowed)?;
        Some(self.location(found))
    }

    pub(crate) fn under(
        &self,
        point: DVec3,
        max_height: f64,
        allowed: impl Fn(Key) -> bool,
    ) -> Option<(Key, DVec3)> {
        let reach = self.space.up(point) * max_height;
        let window = Extent::of([point - reach, point + reach]).grown(1e-6);
        let mut best = Best::within(max_height);
        self.for_each_polygon_in(&window, |key, patch| {
            if allowed(key) && patch.covers(point) {
                let ground = patch.drape(point);
                best.offer(ground.distance(point), self.slot(key.slot).id, key, ground);
            }
        });
        best.found
    }

    /// Calls `found` with each polygon whose box meets `window`, in no fixed order.
    pub(crate) fn for_each_polygon_in(
        &self,
        window: &Extent,
        mut found: impl FnMut(Key, Patch<'_>),
    ) {
        self.surfaces.search(window, |slot| {
            let tile = self.slot(slot);
            let view = tile.view();
            view.search(
                &mut (),
                |_, min, max| window.meets(&tile.boxed(min, max)),
                |_, polygon| {
                    let patch = Patch::new(&self.space, tile, &view, polygon);
                    found(Key { slot, polygon }, patch);
                },
            );
        });
    }

    pub(crate) fn closest(
        &self,
        point: DVec3,
        max_distance: f64,
        allowed: impl Fn(Key) -> bool,
        fits: impl Fn(DVec3) -> bool,
    ) -> Option<(Key, DVec3)> {
        // A window that grows keeps the work local when the limit is generous.
        let max_distance = max_distance.min(1e13);
        let mut radius = max_distance.min(2.0);
        loop {
            let mut best = Best::within(radius * radius);
            let window = Extent::of([point; 2]).grown(radius);
            self.surfaces.search(&window, |slot| {
                let tile = self.slot(slot);
                let view = tile.view();
                view.search(
                    &mut best,
                    |best, min, max| {
                        tile.boxed(min, max).distance_squared(point) <= best.rank.0 + 1e-6
                    },
                    |best, polygon| {
                        let key = Key { slot, polygon };
                        if allowed(key) {
                            let near = Patch::new(&self.space, tile, &view, polygon).closest(point);
                            if fits(near) {
                                best.offer(near.distance_squared(point), tile.id, key, near);
                            }
                        }
                    },
                );
            });
            if best.found.is_some() || radius >= max_distance {
                return best.found;
            }
            radius = max_distance.min(radius * 3.0);
        }
    }
}
