//! The ground that plants stand on.

use glam::DVec3;
use openacre_mesh_core::{Bounds, Heightfield, Mesh};
use openacre_sections::lattice::locate_evenly;

use crate::Area;

/// The ground at one point.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ground {
    /// Its y.
    pub height: f64,
    /// Its unit normal, which points up.
    pub normal: [f32; 3],
    /// The y of the water over it or beside it, if there is any. Default none.
    pub water_level: Option<f32>,
    pub(super) is_on_a_prop: bool,
}

impl Ground {
    /// Ground at this height, with this unit normal.
    pub fn new(height: f64, normal: [f32; 3]) -> Self {
        Self {
            height,
            normal,
            water_level: None,
            is_on_a_prop: false,
        }
    }
}

/// Ground seen from above: a heightfield, a mesh, or any closure from x and z to a [`Ground`].
pub trait Surface: Sync {
    /// The ground at an x and z; `None` off its edge or over a hole.
    fn ground(&self, at: [f64; 2]) -> Option<Ground>;

    /// Its height alone, which may be quicker to find.
    fn height(&self, at: [f64; 2]) -> Option<f64> {
        self.ground(at).map(|ground| ground.height)
    }

    /// Where this ground has been dug away or built over, the new top; its height is minus infinity if
    /// nothing is left. Scatter still sees the old ground, so that a crater frees no room for new trees
    /// round it. Default: nowhere.
    fn dug(&self, _at: [f64; 2]) -> Option<Ground> {
        None
    }

    /// The level of the mask with this name, where its image has `level`. Default: that level.
    fn repainted(&self, _mask: &str, _at: [f64; 2], level: f32) -> f32 {
        level
    }

    /// A rectangle outside which there is no ground. Default: the whole plane.
    fn extent(&self) -> Area {
        Area::ALL
    }
}

impl<F: Fn([f64; 2]) -> Option<Ground> + Sync> Surface for F {
    fn ground(&self, at: [f64; 2]) -> Option<Ground> {
        self(at)
    }
}

/// A heightfield in the world. Heights are those of its triangles, and normals are smooth: both
/// read samples up to two away.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct HeightfieldSurface<'a> {
    /// The samples.
    pub field: &'a Heightfield,
    /// Metres between columns and between rows.
    pub spacing: [f64; 2],
    /// The x and z of the first sample. Default 0, 0.
    pub origin: [f64; 2],
    /// Metres for each stored unit. Default: what the field says, or else 1.
    pub height_scale: f64,
    /// Metres added to every height. Default: the field's own.
    pub height_offset: f64,
}

impl<'a> HeightfieldSurface<'a> {
    /// With its first sample at the origin.
    pub fn new(field: &'a Heightfield, spacing: [f64; 2]) -> Self {
        Self {
            field,
            spacing,
            origin: [0.0; 2],
            height_scale: field.height_scale.unwrap_or(1.0),
            height_offset: field.height_offset,
        }
    }

    fn gaps(&self) -> [usize; 2] {
        [self.field.columns() - 1, self.field.rows() - 1]
    }

    /// The column and row of the square under a point, and the shares of the way across and down it.
    /// `None` off the field, or in a square that touches a hole.
    #[inline]
    pub fn locate(&self, at: [f64; 2]) -> Option<([usize; 2], [f64; 2])> {
        let (gaps, along) = (
            self.gaps(),
            [0, 1].map(|axis| (at[axis] - self.origin[axis]) / self.spacing[axis]),
        );
        if !(0..2)
            .all(|axis| gaps[axis] > 0 && along[axis] >= 0.0 && along[axis] <= gaps[axis] as f64)
        {
            return None;
        }
        let [(column, across), (row, down)] =
            [0, 1].map(|axis| locate_evenly(gaps[axis] + 1, along[axis]));
        let is_hole = self.field.has_holes()
            && (0..4).any(|corner| self.field.is_hole(column + corner % 2, row + corner / 2));
        (!is_hole).then_some(([column, row], [across, down]))
    }

    /// The rise for each step along x and along z at a sample, in stored units.
    #[inline]
    fn rise(&self, column: usize, row: usize) -> [f32; 2] {
        let [columns, rows] = self.gaps();
        let (left, right) = (column.saturating_sub(1), (column + 1).min(columns));
        let (above, below) = (row.saturating_sub(1), (row + 1).min(rows));
        let over = |steps: usize| if steps == 2 { 0.5 } else { 1.0 };
        [
            (self.field.get(right, row) - self.field.get(left, row)) * over(right - left),
            (self.field.get(column, below) - self.field.get(column, above)) * over(below - above),
        ]
    }
}

impl Surface for HeightfieldSurface<'_> {
    fn ground(&self, at: [f64; 2]) -> Option<Ground> {
        let ([column, row], [across, down]) = self.locate(at)?;
        let mix = |a: [f32; 2], b: [f32; 2], share: f64| {
            [0, 1].map(|axis| a[axis] + (b[axis] - a[axis]) * share as f32)
        };
        let along = |row| mix(self.rise(column, row), self.rise(column + 1, row), across);
        let rise = mix(along(row), along(row + 1), down);
        let [x, z] =
            [0, 1].map(|axis| -f64::from(rise[axis]) * self.height_scale / self.spacing[axis]);
        let stored = self.field.between([column, row], [across, down]);
        Some(Ground::new(
            stored * self.height_scale + self.height_offset,
            DVec3::new(x, 1.0, z)
                .normalize_or(DVec3::Y)
                .as_vec3()
                .into(),
        ))
    }

    fn height(&self, at: [f64; 2]) -> Option<f64> {
        let (square, shares) = self.locate(at)?;
        Some(self.field.between(square, shares) * self.height_scale + self.height_offset)
    }

    fn extent(&self) -> Area {
        let far =
            [0, 1].map(|axis| self.origin[axis] + self.gaps()[axis] as f64 * self.spacing[axis]);
        Area::new(self.origin, far)
    }
}

/// The top of a mesh that is in world space. Normals are those of its triangles.
#[derive(Clone, Copy, Debug)]
pub struct MeshSurface<'a> {
    mesh: &'a Mesh,
    bounds: Bounds,
}

impl<'a> MeshSurface<'a> {
    /// Builds the mesh's BVH, if it has none yet.
    pub fn new(mesh: &'a Mesh) -> Self {
        mesh.prepare_queries();
        Self {
            mesh,
            bounds: mesh.bounds().unwrap_or(Bounds::at([0.0; 3])),
        }
    }
}

impl Surface for MeshSurface<'_> {
    fn ground(&self, [x, z]: [f64; 2]) -> Option<Ground> {
        let hit = self.mesh.raycast(
            [x, self.bounds.max[1] + 1.0, z],
            [0.0, -1.0, 0.0],
            f64::INFINITY,
        )?;
        let normal = DVec3::from(self.mesh.triangle_normal(hit.triangle));
        let upward = (normal * normal.y.signum()).as_vec3();
        Some(Ground::new(hit.position[1], upward.into()))
    }

    fn extent(&self) -> Area {
        let Bounds { min, max } = self.bounds;
        Area::new([min[0], min[2]], [max[0], max[2]])
    }
}
