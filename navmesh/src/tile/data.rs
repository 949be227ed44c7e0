//! A tile as plain polygons, and its writer.

use bytemuck::{bytes_of, cast_slice};

use super::layout::{self, BORDER, Corner, FORM, Head, Polygon, WALL};
use super::{Tile, TileId, TileView, tree};
use crate::{Gravity, StoredError};

/// What lies beyond one edge of a polygon.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Edge {
    /// Nothing to walk on.
    Wall,
    /// The tile ends here. The edge joins whichever border edges of other tiles run along it,
    /// wherever the two detail surfaces are within [`Clearance::climb`] of each other.
    Border,
    /// This polygon of the same tile. It must have the same two vertices, and name this one back.
    Polygon(u32),
}

/// The measures of the agent that a tile was built for, in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Clearance {
    /// How far the polygons stay from walls. Default 0.6.
    pub radius: f32,
    /// The headroom above them. Default 2.
    pub height: f32,
    /// The highest step, which is also how far apart in height two tiles may join. Default 0.9.
    pub climb: f32,
}

impl Default for Clearance {
    fn default() -> Self {
        Self {
            radius: 0.6,
            height: 2.0,
            climb: 0.9,
        }
    }
}

/// A way between two points that is not walked: a ladder, a jump, a drop. One tile stores it,
/// usually the one under its start, and its ends may lie on any tiles.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct OffMeshLink {
    /// Where it begins, in the tile's local coordinates.
    pub start: [f32; 3],
    /// Where it ends, in the same coordinates.
    pub end: [f32; 3],
    /// Each end joins the nearest polygon within this many metres across, and the climb in height.
    pub radius: f32,
    /// Whether it can be taken from end to start as well.
    pub two_way: bool,
    /// The area type, below [`AREA_TYPES`](super::AREA_TYPES), which sets its cost.
    pub area: u8,
    /// Bits for filters.
    pub flags: u16,
    /// Comes back in paths, for choosing an animation, say.
    pub user_id: u32,
}

impl OffMeshLink {
    /// A link that can be taken both ways, with a radius of 1, area 0, flags of 1 and a user id of 0.
    pub fn new(start: [f32; 3], end: [f32; 3]) -> Self {
        Self {
            start,
            end,
            radius: 1.0,
            two_way: true,
            area: 0,
            flags: 1,
            user_id: 0,
        }
    }
}

/// A tile being put together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TileData {
    /// Its name.
    pub id: TileId,
    /// The world point that vertices are measured from.
    pub origin: [f64; 3],
    /// Which way is up.
    pub gravity: Gravity,
    /// The agent's measures.
    pub clearance: Clearance,
    /// The vertices of polygons and of detail triangles, in local coordinates.
    pub vertices: Vec<[f32; 3]>,
    /// The off-mesh links.
    pub links: Vec<OffMeshLink>,
    polygons: Vec<Polygon>,
    corners: Vec<Corner>,
    triangles: Vec<[u32; 3]>,
}

impl TileData {
    /// A tile with nothing in it.
    pub fn new(id: TileId, origin: [f64; 3], gravity: Gravity, clearance: Clearance) -> Self {
        Self {
            id,
            origin,
            gravity,
            clearance,
            ..Self::default()
        }
    }

    /// Adds a convex, counter-clockwise polygon of 3 to 255 corners, and returns its number.
    ///
    /// Each corner is a vertex and what lies beyond the edge from it to the next. `detail` covers
    /// the polygon with triangles that follow the ground; if it is empty, a fan stands in.
    pub fn add_polygon(
        &mut self,
        corners: impl IntoIterator<Item = (u32, Edge)>,
        detail: impl IntoIterator<Item = [u32; 3]>,
        area: u8,
        flags: u16,
    ) -> u32 {
        let (first_corner, first_triangle) = (self.corners.len(), self.triangles.len());
        let stored = |(vertex, edge)| Corner {
            vertex,
            beyond: match edge {
                Edge::Wall => WALL,
                Edge::Border => BORDER,
                Edge::Polygon(polygon) => polygon.min(BORDER - 1),
            },
        };
        self.corners.extend(corners.into_iter().map(stored));
        self.triangles.extend(detail);
        self.polygons.push(Polygon {
            first_corner: first_corner as u32,
            first_triangle: first_triangle as u32,
            triangles: (self.triangles.len() - first_triangle) as u32,
            // Too many corners become none, which the check refuses.
            corners: u8::try_from(self.corners.len() - first_corner).unwrap_or(0),
            area,
            flags,
        });
        self.polygons.len() as u32 - 1
    }

    /// Makes room for a little more than another tile has.
    pub(crate) fn reserve_like(&mut self, tile: &TileView<'_>) {
        self.polygons.reserve(tile.polygons.len() + 32);
        self.corners.reserve(tile.corners.len() + 192);
        self.triangles.reserve(tile.triangles.len() + 128);
    }

    /// How many polygons have been added.
    pub fn polygon_count(&self) -> usize {
        self.polygons.len()
    }

    /// The stored form, checked. [`Tile::bytes`] gives its bytes.
    ///
    /// # Errors
    /// If the data do not make a well-formed tile.
    pub fn to_tile(&self) -> Result<Tile, StoredError> {
        let (radial, gravity) = match self.gravity {
            Gravity::Fixed { up } => (0, up),
            Gravity::Radial { center } => (1, center),
        };
        let agent = self.clearance;
        let head = Head {
            origin: self.origin,
            gravity,
            radial,
            face: self.id.face.into(),
            x: self.id.x,
            z: self.id.z,
            clearance: [agent.radius, agent.height, agent.climb],
        };
        let stored = |link: &OffMeshLink| layout::Link {
            start: link.start,
            end: link.end,
            radius: link.radius,
            user_id: link.user_id,
            flags: link.flags,
            area: link.area,
            two_way: link.two_way.into(),
        };
        let links: Vec<_> = self.links.iter().map(stored).collect();
        let tree = tree::build(self.polygons.iter().map(|polygon| {
            let corners = &self.corners[polygon.first_corner as usize..][..polygon.corners.into()];
            let detail = &self.triangles[polygon.first_triangle as usize..];
            let detail = detail[..polygon.triangles as usize].as_flattened();
            (corners.iter().map(|corner| &corner.vertex).chain(detail))
                .filter_map(|&vertex| self.vertices.get(vertex as usize).copied())
        }));
        Tile::new(FORM.write(&[
            bytes_of(&head),
            cast_slice(&self.vertices),
            cast_slice(&self.polygons),
            cast_slice(&self.corners),
            cast_slice(&self.triangles),
            cast_slice(&links),
            cast_slice(&tree),
        ])?)
    }
}
