//! Lands the ends of off-mesh links on polygons, again whenever a tile near them comes or goes.

use glam::DVec3;

use super::NavMesh;
use super::attached::{Attached, Key};
use crate::space::Extent;
use crate::tile::{OffMeshLink, TileId};
use crate::{Location, NavError};

/// One direction of a link whose ends have both landed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hop {
    pub(crate) from: u32,
    pub(crate) to: Key,
    pub(crate) ends: [DVec3; 2],
    pub(crate) link: OffMeshLink,
    /// The tile that stores the link, and its number there.
    name: (TileId, u32),
}

impl Attached {
    /// Boxes that hold every point that the link's two ends could land on.
    fn link_reach(&self, link: &OffMeshLink) -> [Extent; 2] {
        let margin = f64::from(link.radius) + self.climb + self.tolerance;
        [link.start, link.end].map(|end| Extent::of([self.place(end); 2]).grown(margin))
    }

    pub(super) fn reach_of_links(&self) -> Option<Extent> {
        let reaches = self.view().links().flat_map(|link| self.link_reach(&link));
        reaches.reduce(Extent::union)
    }
}

impl NavMesh {
    /// Where the end of a link with this radius would join the navmesh. `None` if there is no floor
    /// within the radius across and the agent's climb in height, and so the link could not be taken.
    pub fn link_end(&self, point: [f64; 3], radius: f64) -> Option<Location> {
        NavError::unless_point(point, "")
            .and(NavError::unless_radius(radius))
            .ok()?;
        let tile = self.slot(self.slots_in_order().next()?);
        Some(self.location(self.landing(self.space.to_mesh(point), radius, tile)?))
    }

    /// Lands again every link with an end near `window`, and all that the tile at `fresh` stores.
    pub(super) fn land_links(&mut self, window: &Extent, fresh: Option<u32>) {
        let mut owners = self.link_ends.meeting(window);
        owners.extend(fresh.filter(|slot| !owners.contains(slot)));
        let mut touched = Vec::new();
        for owner in owners {
            let tile = self.slot(owner);
            let affected = |link: &OffMeshLink| {
                fresh == Some(owner) || tile.link_reach(link).iter().any(|end| end.meets(window))
            };
            let links: Vec<_> = (tile.view().links().zip(0..))
                .filter(|(link, _)| affected(link))
                .collect();
            for (link, number) in links {
                self.lift_link(owner, number, &mut touched);
                self.land_link(owner, number, link, &mut touched);
            }
        }
        self.order_hops(touched);
    }

    /// Takes away the hops of every link that the tile at `owner` stores.
    pub(super) fn lift_links(&mut self, owner: u32) {
        let mut touched = Vec::new();
        for number in 0..self.slot(owner).landings.len() as u32 {
            self.lift_link(owner, number, &mut touched);
        }
        self.order_hops(touched);
    }

    fn lift_link(&mut self, owner: u32, number: u32, touched: &mut Vec<u32>) {
        let tile = &mut self.slots[owner as usize];
        let name = (tile.id, number);
        for end in tile.landings[number as usize].take().into_iter().flatten() {
            let hops = &mut self.slots[end.slot as usize].hops;
            hops.retain(|hop| hop.name != name);
            touched.push(end.slot);
        }
    }

    fn land_link(&mut self, owner: u32, number: u32, link: OffMeshLink, touched: &mut Vec<u32>) {
        let tile = self.slot(owner);
        let land = |end| self.landing(tile.place(end), link.radius.into(), tile);
        let (Some(start), Some(end)) = (land(link.start), land(link.end)) else {
            return;
        };
        let name = (tile.id, number);
        self.slots[owner as usize].landings[number as usize] = Some([start.0, end.0]);
        for (from, to) in [(start, end), (end, start)]
            .into_iter()
            .take(1 + usize::from(link.two_way))
        {
            self.slots[from.0.slot as usize].hops.push(Hop {
                from: from.0.polygon,
                to: to.0,
                ends: [from.1, to.1],
                link,
                name,
            });
            touched.push(from.0.slot);
        }
    }

    pub(crate) fn landing(
        &self,
        end: DVec3,
        radius: f64,
        owner: &Attached,
    ) -> Option<(Key, DVec3)> {
        let (across, height) = (radius + owner.tolerance, owner.climb + owner.tolerance);
        let fits = |point: DVec3| {
            (self.space.height(point) - self.space.height(end)).abs() <= height
                && self.space.distance(end, point) <= across
        };
        (self.under(end, height, |_| true))
            .or_else(|| self.closest(end, radius + owner.climb, |_| true, fits))
    }

    fn order_hops(&mut self, mut touched: Vec<u32>) {
        touched.sort_unstable();
        touched.dedup();
        for slot in touched {
            let tile = &mut self.slots[slot as usize];
            tile.hops.sort_by_key(|hop| (hop.from, hop.name));
            (tile.polygons.iter_mut()).for_each(|entry| entry.has_hops = false);
            (tile.hops.iter()).for_each(|hop| tile.polygons[hop.from as usize].has_hops = true);
            tile.changed = self.revision;
        }
    }
}
