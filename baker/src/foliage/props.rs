//! Props as plants see them: the room that each takes, and the tops of those that plants grow on.

use std::sync::Arc;

use glam::{DMat4, DVec2, DVec3, Vec3Swizzles};
use openacre_foliage::{Area, Footprint, Ground, Region, Surface};
use openacre_mesh_core::{Matrix, Mesh, matrix};

use crate::props::{PlacedProp, area_under};

/// An outline is found to about this many metres, and with at most so many squares a side.
const OUTLINE_STEP: f64 = 0.5;
const OUTLINE_SIDES: std::ops::RangeInclusive<usize> = 8..=512;

pub(super) fn footprint(prop: &PlacedProp<'_>) -> Option<Footprint> {
    let region = outline(prop).or_else(|| turned_box(prop))?;
    let mut footprint = Footprint::new(region, [prop.bounds.min[1], prop.bounds.max[1]]);
    footprint.name = prop.name.to_string();
    Some(footprint)
}

/// `None` if the prop is too small to need one, or leans so far that none of its model's is right.
fn outline(prop: &PlacedProp<'_>) -> Option<Region> {
    let axes = [0, 1, 2].map(|it| DVec3::from_slice(&prop.transform[it]));
    let upness = DVec3::from(axes.map(|it| it.normalize_or_zero().y.abs()));
    let (up, own) = (
        upness.max_position(),
        prop.model.bounds(&matrix::IDENTITY).size(),
    );
    let spread = |axis: usize| axes[axis].xz().length() * own[axis];
    let side = ((spread((up + 1) % 3).max(spread((up + 2) % 3)) / OUTLINE_STEP) as usize)
        .min(*OUTLINE_SIDES.end());
    if side < *OUTLINE_SIDES.start() || spread(up) > 2.0 * OUTLINE_STEP {
        return None;
    }
    let in_world = |point| {
        DVec3::from(matrix::apply(&prop.transform, point))
            .xz()
            .into()
    };
    let edges = prop.model.outline(up, side.next_power_of_two());
    Region::outline(edges.iter().map(|it| it.map(in_world)).collect()).ok()
}

/// The box round a prop that is turned as the prop is.
fn turned_box(prop: &PlacedProp<'_>) -> Option<Region> {
    let level = |column: usize| DVec2::new(prop.transform[column][0], prop.transform[column][2]);
    let longest = ([0, 1, 2].map(level).into_iter())
        .max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()))?;
    let [cos, sin] = longest.normalize_or(DVec2::X).to_array();
    let unturn = [
        [cos, 0.0, -sin, 0.0],
        [0.0, 1.0, 0.0, 0.0],
        [sin, 0.0, cos, 0.0],
        matrix::IDENTITY[3],
    ];
    let bounds = prop
        .model
        .bounds(&matrix::multiply(&unturn, &prop.transform));
    let ([x0, _, z0], [x1, _, z1]) = (bounds.min, bounds.max);
    let corners = [[x0, z0], [x1, z0], [x1, z1], [x0, z1]]
        .map(|[x, z]| [x * cos - z * sin, x * sin + z * cos]);
    Region::polygon(&corners).ok()
}

/// A prop as it is drawn, seen from above.
pub(super) struct Top {
    mesh: Arc<Mesh>,
    to_own_space: Matrix,
    /// A y above all of it.
    sky: f64,
    extent: Area,
}

impl Top {
    /// `None` for an engine's asset.
    pub(super) fn of(prop: &PlacedProp<'_>) -> Option<Self> {
        Some(Self {
            mesh: prop.model.mesh_for_rays()?,
            to_own_space: matrix::inverse(&prop.transform)?,
            sky: prop.bounds.max[1] + 1.0,
            extent: area_under(prop.bounds),
        })
    }
}

impl Surface for Top {
    fn ground(&self, at @ [x, z]: [f64; 2]) -> Option<Ground> {
        let from = (self.extent.contains(at))
            .then(|| matrix::apply(&self.to_own_space, [x, self.sky, z]))?;
        let down = -DVec3::from_slice(&self.to_own_space[1]);
        let hit = self.mesh.raycast(from, down.into(), f64::INFINITY)?;
        let depth = DVec3::from(hit.position).distance(from.into()) / down.length();
        let own = DVec3::from(self.mesh.triangle_normal(hit.triangle));
        let normal = (DMat4::from_cols_array_2d(&self.to_own_space).transpose() * own.extend(0.0))
            .truncate();
        let upward = (normal * normal.y.signum()).normalize_or(DVec3::Y);
        Some(Ground::new(self.sky - depth, upward.as_vec3().into()))
    }

    fn extent(&self) -> Area {
        self.extent
    }
}
