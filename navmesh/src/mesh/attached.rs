//! The side table of one attached tile: the ways out of each polygon.

use glam::DVec3;

use super::hops::Hop;
use super::rim::{RimEdge, rim};
use crate::space::{Extent, Space, between, lower, widen};
use crate::tile::{Edge, Tile, TileId, TileView};

/// A polygon of the mesh as it is now. Unlike a [`PolygonRef`](super::PolygonRef), it is not
/// kept across changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key {
    pub(crate) slot: u32,
    pub(crate) polygon: u32,
}

/// A stretch of a polygon's edge that leads into another polygon, which has its twin.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Portal {
    /// Counter-clockwise round its own polygon: right, then left, for someone leaving by it.
    pub(crate) ends: [[f32; 3]; 2],
    pub(crate) to: Key,
    pub(crate) from: u32,
    /// The share of its length that rounding makes uncertain.
    pub(crate) slack: f32,
    /// The part of the edge that it covers.
    pub(crate) span: [f32; 2],
    pub(crate) edge: u8,
    pub(crate) far_edge: u8,
    /// Within a tile: how many edges before `far_edge` lead to polygons of that tile too.
    pub(crate) far_rank: u8,
    /// Tells apart the portals between one pair of edges.
    pub(crate) piece: u16,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Entry {
    pub(crate) portals: [u32; 2],
    /// Which of the tile's connected parts holds it.
    pub(crate) part: u32,
    pub(crate) flags: u16,
    pub(crate) area: u8,
    pub(crate) has_hops: bool,
    /// Whether it has portals into other tiles.
    pub(crate) has_seams: bool,
}

/// Which area types and flags occur.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kinds {
    pub(crate) areas: u64,
    pub(crate) flags_on_any: u16,
    pub(crate) flags_on_all: u16,
}

impl Default for Kinds {
    fn default() -> Self {
        Self {
            areas: 0,
            flags_on_any: 0,
            flags_on_all: !0,
        }
    }
}

impl Kinds {
    pub(crate) fn of(area: u8, flags: u16) -> Self {
        Self {
            areas: 1 << area,
            flags_on_any: flags,
            flags_on_all: flags,
        }
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            areas: self.areas | other.areas,
            flags_on_any: self.flags_on_any | other.flags_on_any,
            flags_on_all: self.flags_on_all & other.flags_on_all,
        }
    }
}

/// One slot of a navmesh. A vacant one is the default.
#[derive(Debug, Default)]
pub(crate) struct Attached {
    pub(crate) tile: Option<Tile>,
    pub(crate) id: TileId,
    /// The revision that attached it, and the last that changed its side table.
    pub(crate) born: u64,
    pub(crate) changed: u64,
    pub(crate) origin: DVec3,
    pub(crate) extent: Extent,
    /// Points closer than this, in metres, are the same point.
    pub(crate) tolerance: f64,
    pub(crate) climb: f64,
    pub(crate) polygons: Vec<Entry>,
    /// By polygon, then round it.
    pub(crate) portals: Vec<Portal>,
    pub(crate) rim: Vec<RimEdge>,
    /// The links that leave from here, by polygon.
    pub(crate) hops: Vec<Hop>,
    /// Where the ends of the links that this tile stores have landed.
    pub(crate) landings: Vec<Option<[Key; 2]>>,
    pub(crate) parts: u32,
    /// Each of its parts, with the slot and the part that it touches across a border.
    pub(crate) touches: Vec<[u32; 3]>,
    pub(crate) kinds: Kinds,
}

impl Attached {
    pub(crate) fn new(tile: Tile, slot: u32, space: &Space, revision: u64) -> Self {
        let view = tile.view();
        let origin = space.to_mesh(view.origin());
        let bounds = view.local_bounds().unwrap_or_default();
        let mut attached = Self {
            id: view.id(),
            born: revision,
            changed: revision,
            origin,
            extent: Extent::of(bounds.map(|corner| origin + widen(corner))),
            tolerance: 1e-3 + view.tolerance(),
            climb: view.clearance().climb.into(),
            rim: rim(&view, space, origin),
            landings: vec![None; view.links().len()],
            ..Self::default()
        };
        attached.add_polygons(&view, slot, space);
        attached.find_parts();
        attached.find_kinds();
        attached.tile = Some(tile);
        attached
    }

    fn add_polygons(&mut self, view: &TileView<'_>, slot: u32, space: &Space) {
        self.polygons.reserve_exact(view.polygon_count());
        self.portals
            .reserve(view.inner_edge_count() + self.rim.len() * 3 / 2);
        for (polygon, from) in view.polygons().zip(0..) {
            let first = self.portals.len() as u32;
            for (edge, ([start, end], beyond)) in polygon.edges().enumerate() {
                let Edge::Polygon(other) = beyond else {
                    continue;
                };
                let back = ([end, start], Edge::Polygon(from));
                let before = view.polygon(other).edges().take_while(|&edge| edge != back);
                let (far_edge, far_rank) = before.fold((0, 0), |(all, inner), (_, beyond)| {
                    (
                        all + 1,
                        inner + u8::from(matches!(beyond, Edge::Polygon(_))),
                    )
                });
                let ends = [start, end].map(|vertex| view.vertices()[vertex as usize]);
                self.portals.push(Portal {
                    ends,
                    to: Key {
                        slot,
                        polygon: other,
                    },
                    from,
                    slack: self.slack(space, ends),
                    span: [0.0, 1.0],
                    edge: edge as u8,
                    far_edge,
                    far_rank,
                    piece: 0,
                });
            }
            self.polygons.push(Entry {
                portals: [first, self.portals.len() as u32],
                part: u32::MAX,
                flags: polygon.flags,
                area: polygon.area,
                has_hops: false,
                has_seams: false,
            });
        }
    }

    pub(super) fn slack(&self, space: &Space, ends: [[f32; 3]; 2]) -> f32 {
        let left = space.left_of(self.place(ends[0]), self.place(ends[1]));
        lower(
            self.tolerance as f32 / (space.aside(left, left) as f32).sqrt(),
            0.25,
        )
    }

    /// The portal over `span` of a border edge, to `far` in the tile at `slot`.
    pub(crate) fn seam(
        &self,
        space: &Space,
        (edge, span): (&RimEdge, [f64; 2]),
        (slot, far): (u32, &RimEdge),
        piece: u16,
    ) -> Portal {
        // Starting from the stored numbers keeps an end that is a vertex equal to that vertex.
        let local = edge.stored_ends.map(widen);
        let ends = span.map(|along| between(local, along).as_vec3().into());
        Portal {
            ends,
            to: Key {
                slot,
                polygon: far.polygon,
            },
            from: edge.polygon,
            slack: self.slack(space, ends),
            span: span.map(|along| along as f32),
            edge: edge.edge,
            far_edge: far.edge,
            far_rank: 0,
            piece,
        }
    }

    fn find_parts(&mut self) {
        let mut pending = Vec::with_capacity(self.portals.len() + 1);
        for seed in 0..self.polygons.len() as u32 {
            if self.polygons[seed as usize].part != u32::MAX {
                continue;
            }
            pending.push(seed);
            while let Some(polygon) = pending.pop() {
                if self.polygons[polygon as usize].part == u32::MAX {
                    self.polygons[polygon as usize].part = self.parts;
                    pending.extend(self.exits(polygon).iter().map(|exit| exit.to.polygon));
                }
            }
            self.parts += 1;
        }
    }

    pub(crate) fn find_kinds(&mut self) {
        let kinds = self.polygons.iter().map(|it| Kinds::of(it.area, it.flags));
        self.kinds = kinds.fold(Kinds::default(), Kinds::union);
    }

    /// Panics on a vacant slot, which no key names.
    pub(crate) fn view(&self) -> TileView<'_> {
        self.tile.as_ref().expect("the slot is in use").view()
    }

    #[inline]
    pub(crate) fn place(&self, local: [f32; 3]) -> DVec3 {
        self.origin + widen(local)
    }

    #[inline]
    pub(crate) fn boxed(&self, min: [f32; 3], max: [f32; 3]) -> Extent {
        let [min, max] = [self.place(min), self.place(max)];
        Extent { min, max }
    }

    #[inline]
    pub(crate) fn gate(&self, portal: &Portal) -> [DVec3; 2] {
        [self.place(portal.ends[0]), self.place(portal.ends[1])]
    }

    #[inline]
    pub(crate) fn exits(&self, polygon: u32) -> &[Portal] {
        let [first, end] = self.polygons[polygon as usize].portals;
        &self.portals[first as usize..end as usize]
    }

    #[inline]
    pub(crate) fn hops_from(&self, polygon: u32) -> std::ops::Range<usize> {
        if !self.polygons[polygon as usize].has_hops {
            return 0..0;
        }
        self.hops.partition_point(|hop| hop.from < polygon)
            ..self.hops.partition_point(|hop| hop.from <= polygon)
    }
}
