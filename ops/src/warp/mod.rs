//! Operators that bend space, and the mesh with it: bend, twist, taper and lattice.

mod axial;
mod lattice;
mod slices;

use glam::{DMat3, DVec3, Vec3};
use openacre_mesh_core::Bounds;

pub use axial::{Bend, Taper, Twist, bend, taper, twist};
pub use lattice::{Lattice, lattice};
#[cfg(feature = "pipeline")]
pub(crate) use {
    axial::{bending, tapering, twisting},
    lattice::by_lattice,
};

use crate::repair::normals;
use crate::{Error, Mesh, TriangleId, numbers, patch};

/// What [`bend`], [`twist`], [`taper`] or [`lattice`] did.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct WarpReport {
    /// How many triangles were added, so that long faces could follow.
    pub added_triangles: usize,
    /// The triangles that now cover the selection.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub triangles: Vec<TriangleId>,
}

/// A stretch of space along a unit vector, and the number of slices to cut it into.
#[derive(Clone, Copy)]
struct Range {
    axis: DVec3,
    start: f64,
    end: f64,
    segments: u32,
}

/// A map of space, which is smooth within the ranges, and the triangles that it is for.
pub(crate) struct Warp {
    triangles: Vec<TriangleId>,
    ranges: Vec<Range>,
    map: Box<dyn Fn(DVec3) -> DVec3>,
}

impl Warp {
    /// Slices the triangles, and then moves their vertices.
    pub(crate) fn apply(&self, mesh: &mut Mesh) -> Result<WarpReport, Error> {
        let (present, mut triangles) = (mesh.triangle_count(), self.triangles.clone());
        mesh.transaction(|mesh| {
            for range in &self.ranges {
                triangles = slices::slice(mesh, &triangles, range)?;
            }
            let is_whole = triangles.len() == mesh.triangle_count();
            let vertices = patch::vertices_of(mesh, &triangles);
            for &vertex in &vertices {
                let old = patch::point(mesh, vertex);
                let new = (self.map)(old).to_array();
                numbers::finite("position", &new)
                    .map_err(|_| Error::unsuitable("deform", "the mesh would reach past 1e15 m"))?;
                mesh.set_position(vertex, new);
                if mesh.normals().is_some() {
                    turn_corners(mesh, vertex, jacobian(&self.map, old, &self.ranges));
                }
            }
            if !is_whole {
                // The faces beside the selection are stretched, which the map knows nothing of.
                let around = vertices.iter().flat_map(|&at| mesh.triangles_at(at));
                let beside: Vec<_> = around
                    .filter(|it| triangles.binary_search(it).is_err())
                    .collect();
                normals::refresh(mesh, patch::vertices_of(mesh, &beside));
            }
            let added_triangles = mesh.triangle_count() - present;
            Ok(WarpReport {
                added_triangles,
                triangles,
            })
        })
    }

    /// Where a point goes, and the turn that is nearest to what happens round it (Higham, "Computing
    /// the Polar Decomposition, with Applications", 1986).
    #[cfg(feature = "pipeline")]
    pub(crate) fn motion_at(&self, point: DVec3) -> (DVec3, DMat3) {
        let along = jacobian(&self.map, point, &self.ranges);
        let average = |turn: DMat3, _| (turn + turn.inverse().transpose()) * 0.5;
        let turn = (along.determinant() > 1e-6).then(|| (0..32).fold(along, average));
        ((self.map)(point), turn.unwrap_or(DMat3::IDENTITY))
    }
}

/// The lowest and the highest corner of the box round some triangles.
fn box_of(mesh: &Mesh, triangles: &[TriangleId]) -> [DVec3; 2] {
    let bounds = Bounds::of_points(triangles.iter().flat_map(|&it| mesh.triangle_positions(it)));
    bounds.map_or([DVec3::ZERO; 2], |it| [it.min.into(), it.max.into()])
}

fn jacobian(map: impl Fn(DVec3) -> DVec3, mut point: DVec3, ranges: &[Range]) -> DMat3 {
    let size = ranges
        .iter()
        .fold(f64::INFINITY, |least, it| least.min(it.end - it.start));
    let step = (size * 1e-6).max(point.abs().max_element() * 1e-10);
    // The map has a kink at a range's ends, where most models end too. The inner side counts.
    for range in ranges {
        let height = point.dot(range.axis);
        for (end, inward) in [(range.start, 2.0), (range.end, -2.0)] {
            if (height - end).abs() < step {
                point += range.axis * (inward * step);
            }
        }
    }
    let [x, y, z] = DVec3::AXES
        .map(|axis| (map(point + axis * step) - map(point - axis * step)) / (2.0 * step));
    DMat3::from_cols(x, y, z)
}

/// Normals turn with the space round them, so those that an artist has edited keep their intent.
fn turn_corners(mesh: &mut Mesh, vertex: crate::VertexId, along: DMat3) {
    let (x, y, z) = (along.x_axis, along.y_axis, along.z_axis);
    let across = DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y));
    let turned = |by: DMat3, old: [f32; 3]| (by * Vec3::from(old).as_dvec3()).try_normalize();
    let (Some(normals), tangents) = (mesh.normals(), mesh.tangents()) else {
        return;
    };
    for corner in mesh.corners_at(vertex).collect::<Vec<_>>() {
        if let Some(layer) = tangents
            && let [x, y, z, sign] = mesh.get(layer, corner)
            && let Some(tangent) = turned(along, [x, y, z])
        {
            mesh.set(layer, corner, tangent.as_vec3().extend(sign).into());
        }
        if let Some(normal) = turned(across, mesh.get(normals, corner)) {
            normals::set_normal(mesh, corner, normal);
        }
    }
}
