//! The look of the faces that come from the tool.

use glam::{DVec3, Vec3};
use rustc_hash::FxHashMap;

use super::operands::Side;
use super::patch::Origin;
use crate::{Mesh, TriangleId};

pub(super) struct Walls {
    pub(super) material: Option<u32>,
    pub(super) uv_scale: f64,
}

impl Walls {
    /// Completes a new triangle that has its origin's values. `groups` maps the tool's to new ones.
    pub(super) fn finish(
        &self,
        mesh: &mut Mesh,
        triangle: TriangleId,
        origin: Origin,
        tool: &Mesh,
        groups: &mut FxHashMap<u32, u32>,
    ) {
        if origin.reversed {
            turn_round(mesh, triangle);
        }
        if origin.side == Side::Target {
            return;
        }
        if self.material.is_some() {
            mesh.set_material(triangle, self.material);
        }
        if let Some(group) = tool.group(origin.triangle) {
            let group = *groups.entry(group).or_insert_with(|| mesh.new_groups(1));
            mesh.set_group(triangle, Some(group));
        }
        // The whole triangle has a better normal than a small part of it.
        let normal = DVec3::from(tool.triangle_normal(origin.triangle))
            * if origin.reversed { -1.0 } else { 1.0 };
        self.project(mesh, triangle, normal, tool);
    }

    /// Fills in the UVs, normals and tangents that the tool lacks.
    fn project(&self, mesh: &mut Mesh, triangle: TriangleId, normal: DVec3, tool: &Mesh) {
        // The weights settle diagonal faces, on which rounding would choose otherwise.
        let axis = (normal.abs() * DVec3::new(1.0, 1.000_002, 1.000_001)).max_position();
        let down = if axis == 1 { DVec3::Z } else { DVec3::NEG_Y };
        let right = (DVec3::AXES[axis] * normal[axis].signum()).cross(down);
        // Adding zero turns -0 into 0, which would otherwise look like a seam.
        let narrow = |vector: DVec3| (vector.as_vec3() + 0.0).to_array();
        for set in 0.. {
            let Some(uvs) = mesh.uvs(set) else { break };
            for corner in triangle
                .corners()
                .into_iter()
                .filter(|_| tool.uvs(set).is_none())
            {
                let position =
                    DVec3::from(mesh.position(mesh.corner_vertex(corner))) * self.uv_scale;
                mesh.set(
                    uvs,
                    corner,
                    [right, down]
                        .map(|way| (way.dot(position) as f32).clamp(f32::MIN, f32::MAX) + 0.0),
                );
            }
        }
        for corner in triangle.corners() {
            if let Some(normals) = mesh
                .normals()
                .filter(|&layer| mesh.get(layer, corner) == [0.0; 3])
            {
                mesh.set(normals, corner, narrow(normal));
            }
            if let Some(tangents) = mesh
                .tangents()
                .filter(|_| tool.tangents().is_none() && tool.uvs(0).is_none())
            {
                let [x, y, z] = narrow(down.cross(-normal).normalize_or_zero());
                mesh.set(tangents, corner, [x, y, z, 1.0]);
            }
        }
    }
}

fn turn_round(mesh: &mut Mesh, triangle: TriangleId) {
    for corner in triangle.corners() {
        if let Some(normals) = mesh.normals() {
            mesh.set(
                normals,
                corner,
                (Vec3::ZERO - Vec3::from(mesh.get(normals, corner))).into(),
            );
        }
        if let Some(tangents) = mesh.tangents() {
            let [x, y, z, sign] = mesh.get(tangents, corner);
            mesh.set(tangents, corner, [x, y, z, 0.0 - sign]);
        }
    }
}
