//! Reads a stored tile in place.

use glam::{DMat3, DVec3, Vec3};
use openacre_sections::Bounds;

use super::layout::{self, BORDER, Corner, FORM, Head, Node, WALL};
use super::{Clearance, Edge, OffMeshLink, TileId, check, tree};
use crate::{Gravity, StoredError};

/// A stored tile, read in place.
#[derive(Clone, Copy, Debug)]
pub struct TileView<'a> {
    pub(super) head: &'a Head,
    pub(super) vertices: &'a [[f32; 3]],
    pub(super) polygons: &'a [layout::Polygon],
    pub(super) corners: &'a [Corner],
    pub(super) triangles: &'a [[u32; 3]],
    pub(super) links: &'a [layout::Link],
    pub(super) tree: &'a [Node],
}

impl<'a> TileView<'a> {
    /// Checks every record, and copies nothing. The bytes must start at a multiple of 4.
    ///
    /// # Errors
    /// If the bytes are misaligned, malformed, or from a later release.
    pub fn open(bytes: &'a [u8]) -> Result<Self, StoredError> {
        let view = Self::frame(bytes)?;
        check::check(&view)?;
        Ok(view)
    }

    /// Finds the columns, and trusts what is in them.
    pub(super) fn frame(bytes: &'a [u8]) -> Result<Self, StoredError> {
        let [head, vertices, polygons, corners, triangles, links, tree] = FORM.open(bytes)?;
        Ok(Self {
            head: FORM.record(head)?,
            vertices: FORM.records(vertices)?,
            polygons: FORM.records(polygons)?,
            corners: FORM.records(corners)?,
            triangles: FORM.records(triangles)?,
            links: FORM.records(links)?,
            tree: FORM.records(tree)?,
        })
    }

    pub(crate) fn head(&self) -> Head {
        *self.head
    }

    /// The tile's name.
    pub fn id(&self) -> TileId {
        self.head.id()
    }

    /// The world point that vertices are measured from.
    pub fn origin(&self) -> [f64; 3] {
        self.head.origin
    }

    /// Which way is up.
    pub fn gravity(&self) -> Gravity {
        self.head.gravity()
    }

    /// The agent's measures.
    pub fn clearance(&self) -> Clearance {
        self.head.clearance()
    }

    /// The vertices of polygons and of detail triangles, in local coordinates.
    pub fn vertices(&self) -> &'a [[f32; 3]] {
        self.vertices
    }

    /// A function from local coordinates to the world.
    pub fn local_to_world(&self) -> impl Fn([f32; 3]) -> [f64; 3] + Copy + use<> {
        let axes = DMat3::from_cols_array_2d(&self.gravity().axes());
        let origin = DVec3::from(self.origin());
        move |local| (origin + axes * Vec3::from(local).as_dvec3()).into()
    }

    /// The least and greatest local coordinates of the surface; `None` if there are no polygons.
    pub fn local_bounds(&self) -> Option<[[f32; 3]; 2]> {
        self.tree.first().map(|root| [root.min, root.max])
    }

    /// A world box round the surface; `None` if there are no polygons.
    pub fn bounds(&self) -> Option<Bounds> {
        let (ends, to_world) = (self.local_bounds()?, self.local_to_world());
        let corner = |bits: usize| to_world([0, 1, 2].map(|axis| ends[bits >> axis & 1][axis]));
        let corners = (0..8).map(|bits| DVec3::from(corner(bits)));
        Some(Bounds {
            min: corners.clone().reduce(DVec3::min)?.into(),
            max: corners.reduce(DVec3::max)?.into(),
        })
    }

    /// How many polygons there are.
    pub fn polygon_count(&self) -> usize {
        self.polygons.len()
    }

    /// How many edges lead to another polygon of the tile.
    pub(crate) fn inner_edge_count(&self) -> usize {
        self.corners.iter().filter(|it| it.beyond < BORDER).count()
    }

    /// One polygon. Panics unless `index` is below [`Self::polygon_count`].
    #[inline]
    pub fn polygon(&self, index: u32) -> PolygonView<'a> {
        let record = &self.polygons[index as usize];
        let triangles = &self.triangles[record.first_triangle as usize..];
        PolygonView {
            corners: &self.corners[record.first_corner as usize..][..record.corners.into()],
            triangles: &triangles[..record.triangles as usize],
            area: record.area,
            flags: record.flags,
        }
    }

    /// Every polygon, in order.
    pub fn polygons(&self) -> impl ExactSizeIterator<Item = PolygonView<'a>> + use<'a> {
        let view = *self;
        (0..self.polygons.len() as u32).map(move |index| view.polygon(index))
    }

    /// The off-mesh links that this tile stores.
    pub fn links(&self) -> impl ExactSizeIterator<Item = OffMeshLink> + use<'a> {
        self.links.iter().map(|link| OffMeshLink {
            start: link.start,
            end: link.end,
            radius: link.radius,
            two_way: link.two_way != 0,
            area: link.area,
            flags: link.flags,
            user_id: link.user_id,
        })
    }

    /// Calls `found` with each polygon whose box, in local coordinates, passes `enter`.
    #[inline]
    pub(crate) fn search<S>(
        &self,
        state: &mut S,
        enter: impl Fn(&S, [f32; 3], [f32; 3]) -> bool,
        found: impl FnMut(&mut S, u32),
    ) {
        tree::walk(self.tree, state, enter, found);
    }
}

/// One polygon of a [`TileView`]. Its numbers index [`TileView::vertices`].
#[derive(Clone, Copy, Debug)]
pub struct PolygonView<'a> {
    corners: &'a [Corner],
    triangles: &'a [[u32; 3]],
    /// The area type.
    pub area: u8,
    /// Bits for filters.
    pub flags: u16,
}

impl<'a> PolygonView<'a> {
    /// The vertices, counter-clockwise.
    #[inline]
    pub fn vertices(&self) -> impl ExactSizeIterator<Item = u32> + Clone + use<'a> {
        self.corners.iter().map(|corner| corner.vertex)
    }

    /// Each edge's two vertices, and what lies beyond it.
    #[inline]
    pub fn edges(&self) -> impl ExactSizeIterator<Item = ([u32; 2], Edge)> + Clone + use<'a> {
        let corners = self.corners;
        corners.iter().enumerate().map(move |(index, corner)| {
            let next = corners.get(index + 1).unwrap_or(&corners[0]);
            let edge = match corner.beyond {
                WALL => Edge::Wall,
                BORDER => Edge::Border,
                polygon => Edge::Polygon(polygon),
            };
            ([corner.vertex, next.vertex], edge)
        })
    }

    /// The detail mesh, which may be empty.
    pub(crate) fn detail(&self) -> &'a [[u32; 3]] {
        self.triangles
    }

    /// The triangles of the surface: the detail mesh, or a fan where there is none.
    #[inline]
    pub fn triangles(&self) -> impl Iterator<Item = [u32; 3]> + Clone + use<'a> {
        let corners = self.corners;
        let rim = if self.triangles.is_empty() {
            &corners[1..]
        } else {
            &[]
        };
        let fan = (rim.windows(2)).map(|pair| [corners[0].vertex, pair[0].vertex, pair[1].vertex]);
        self.triangles.iter().copied().chain(fan)
    }
}
