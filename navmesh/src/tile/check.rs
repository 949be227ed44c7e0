//! The rules that a stored tile keeps, so that no query on it can panic or go round for ever.

use glam::Vec3;
use openacre_sections::Form;

use super::layout::{FORM, Head, Node};
use super::{AREA_TYPES, Edge, TileView};
use crate::space::{Space, lower, widen};
use crate::{Gravity, StoredError};

/// Past this, `f32` cannot tell decimetres apart.
const FARTHEST_VERTEX: f32 = 1e6;
/// Past this, `f64` cannot tell tenths of millimetres apart.
const FARTHEST_ORIGIN: f64 = 1e11;

pub(super) fn check(tile: &TileView<'_>) -> Result<(), StoredError> {
    check_numbers(tile)?;
    check_indices(tile)?;
    check_polygons(tile)
}

pub(crate) fn are_near(coordinates: &[f32]) -> bool {
    (coordinates.iter()).fold(true, |near, value| near & (value.abs() <= FARTHEST_VERTEX))
}

fn is_length(length: &f32) -> bool {
    (0.0..=FARTHEST_VERTEX).contains(length)
}

impl Head {
    pub(crate) fn check(&self, form: &Form) -> Result<(), StoredError> {
        let in_world = |point: [f64; 3]| point.iter().all(|value| value.abs() <= FARTHEST_ORIGIN);
        form.require(self.face < 256, "its face is above 255")?;
        form.require(
            in_world(self.origin),
            "its origin is not a number, or is over 1e11 m out",
        )?;
        form.require(
            match self.gravity() {
                Gravity::Radial { center } => self.radial == 1 && in_world(center),
                fixed => fixed.is_valid(),
            },
            "its gravity has no direction or no centre",
        )?;
        form.require(
            { self.clearance }.iter().all(is_length),
            "a measure of the agent is negative or not a number",
        )
    }
}

fn check_numbers(tile: &TileView<'_>) -> Result<(), StoredError> {
    tile.head.check(&FORM)?;
    FORM.require(
        are_near(tile.vertices.as_flattened()),
        "a vertex is not a number, or is over 1,000 km from the tile's origin",
    )?;
    FORM.require(
        tile.links.iter().all(|link| {
            let ends_are_near = are_near(&link.start) && are_near(&link.end);
            ends_are_near && is_length(&link.radius) && usize::from(link.area) < AREA_TYPES
        }),
        "a link's end, radius or area type is out of range",
    )
}

fn check_indices(tile: &TileView<'_>) -> Result<(), StoredError> {
    let corners = tile.corners.iter().map(|corner| corner.vertex);
    let highest = (corners.max()).max(tile.triangles.as_flattened().iter().copied().max());
    FORM.require(
        highest.is_none_or(|vertex| (vertex as usize) < tile.vertices.len()),
        "a polygon uses a vertex that is not there",
    )?;
    let (mut corners, mut triangles) = (0, 0);
    for polygon in tile.polygons {
        FORM.require(
            polygon.corners >= 3,
            "a polygon has under 3 corners, or over 255",
        )?;
        FORM.require(
            usize::from(polygon.area) < AREA_TYPES,
            "a polygon's area type is above 63",
        )?;
        FORM.require(
            [polygon.first_corner, polygon.first_triangle].map(u64::from) == [corners, triangles],
            "a polygon does not start where the one before ends",
        )?;
        corners += u64::from(polygon.corners);
        triangles += u64::from(polygon.triangles);
    }
    FORM.require(
        [corners, triangles] == [tile.corners.len() as u64, tile.triangles.len() as u64],
        "the polygons do not add up to their corners and triangles",
    )?;
    let is_sound = |node: &Node| {
        let fits = match node.content.checked_sub(Node::BRANCH) {
            Some(below) => (below as usize) < tile.tree.len(),
            None => (node.content as usize) < tile.polygons.len(),
        };
        let ordered = Vec3::from(node.min).cmple(node.max.into()).all();
        fits && ordered && are_near(&node.min) && are_near(&node.max)
    };
    FORM.require(
        tile.tree.len() == (2 * tile.polygons.len()).saturating_sub(1)
            && tile.tree.iter().all(is_sound),
        "its tree of boxes is damaged",
    )
}

fn check_polygons(tile: &TileView<'_>) -> Result<(), StoredError> {
    let space = Space::new(tile.gravity());
    let origin = space.to_mesh(tile.origin());
    let at = |vertex: u32| origin + widen(tile.vertices[vertex as usize]);
    let tolerance = tile.tolerance();
    for (polygon, index) in tile.polygons().zip(0..) {
        for ([from, to], edge) in polygon.edges() {
            let (start, inward) = (at(from), space.left_of(at(from), at(to)));
            let depths = (polygon.vertices()).map(|it| space.aside(inward, at(it) - start));
            let least = depths.fold(0.0, lower);
            FORM.require(
                least * least <= tolerance * tolerance * inward.length_squared(),
                "a polygon is not convex and counter-clockwise",
            )?;
            if let Edge::Polygon(other) = edge {
                let back = ([to, from], Edge::Polygon(index));
                FORM.require(
                    other != index
                        && (other as usize) < tile.polygons.len()
                        && tile.polygon(other).edges().any(|edge| edge == back),
                    "a polygon's neighbour does not share the edge and name it back",
                )?;
            }
        }
    }
    Ok(())
}

impl TileView<'_> {
    /// How far rounding may have moved a vertex sideways, in metres, with room to spare.
    pub(crate) fn tolerance(&self) -> f64 {
        let [min, max] = self.local_bounds().unwrap_or_default().map(Vec3::from);
        let reach = min.abs().max(max.abs());
        let reach = match self.gravity() {
            Gravity::Fixed { .. } => reach.x.max(reach.z),
            Gravity::Radial { .. } => reach.max_element(),
        };
        1e-4 + f64::from(4.0 * f32::EPSILON * reach)
    }
}
