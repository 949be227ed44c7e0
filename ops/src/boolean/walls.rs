//! The material, UVs and normals of new faces.

use glam::{DVec3, Vec3};
use openacre_mesh_core::Bounds;
use openacre_mesh_core::mesh::Layer;
use rustc_hash::FxHashMap;

use super::operands::{Side, area_vector, grown, touch};
use super::patch::{Origin, Patch};
use crate::{CornerId, Error, Mesh, TriangleId};

/// UVs outside this mean that a texture repeats.
const ONE_TILE: std::ops::RangeInclusive<f32> = -0.01..=1.01;
/// Faces whose UVs fall in one of this many rows and columns of an atlas count as one colour.
const SWATCHES: f32 = 8.0;

pub(super) struct Walls {
    material: Option<u32>,
    uv_scale: f64,
}

/// What a new face takes from the surface beside it.
#[derive(Clone, Default)]
pub(super) struct Finish {
    material: Option<u32>,
    /// One point of each UV set, if the texture may be an atlas: a projection would draw stripes.
    uvs: Vec<[f32; 2]>,
    color: Option<[f32; 4]>,
}

impl Finish {
    /// That of the colour with the most weight among these triangles.
    pub(super) fn beside(mesh: &Mesh, rim: &[(TriangleId, f64)]) -> Self {
        let swatch = |triangle| {
            let uv = mesh.uvs(0).map(|uvs| mean(mesh, uvs, triangle));
            let cell = uv.map(|uv| uv.map(|x| (x * SWATCHES).floor() as i32));
            (mesh.material(triangle), cell)
        };
        let mut weights = FxHashMap::default();
        for &(triangle, weight) in rim {
            *weights.entry(swatch(triangle)).or_insert(0.0) += weight;
        }
        let rank = |it: &&(TriangleId, f64)| [weights[&swatch(it.0)], it.1].map(f64::to_bits);
        let Some(&(triangle, _)) = rim.iter().max_by_key(rank) else {
            return Self::default();
        };
        let material = mesh.material(triangle);
        let same = rim.iter().filter(|it| mesh.material(it.0) == material);
        let is_atlas = material.is_some()
            && mesh.uvs(0).is_some_and(|uvs| {
                let corners = same.flat_map(|it| it.0.corners());
                let mut values = corners.flat_map(|corner| mesh.get(uvs, corner));
                values.all(|x| ONE_TILE.contains(&x))
            });
        let sets = mesh.uv_sets().filter(|_| is_atlas);
        Self {
            material,
            uvs: sets.map(|uvs| mean(mesh, uvs, triangle)).collect(),
            color: mesh.colors().map(|colors| mean(mesh, colors, triangle)),
        }
    }

    /// A finish for each connected wall of a patch, and the number of each face's.
    pub(super) fn of_walls(patch: &Patch) -> (Vec<Self>, Vec<Option<u32>>) {
        let target = patch.operands.target;
        let (mut walls, mut numbers) = (Vec::new(), vec![None; patch.faces.len()]);
        if target.materials().is_none() && target.colors().is_none() || target.triangle_count() == 0
        {
            return (Vec::new(), numbers);
        }
        for face in (0..patch.faces.len() as u32).filter(|&face| patch.is_alive(face)) {
            if patch.origin(face * 3).side == Side::Tool && numbers[face as usize].is_none() {
                walls.push(Wall::follow(patch, face, walls.len() as u32, &mut numbers));
            }
        }
        let mut order: Vec<usize> = (0..walls.len()).collect();
        order.sort_by(|&a, &b| walls[b].area.total_cmp(&walls[a].area));
        let mut finishes = vec![Self::default(); walls.len()];
        for (rank, &at) in order.iter().enumerate() {
            // The walls of parts that overlap lie in each other, and would flicker if they differed.
            let bounds = grown(walls[at].bounds, patch.operands.precision.flat());
            let mut larger = order[..rank].iter();
            finishes[at] = match larger.find(|&&it| touch(walls[it].bounds, bounds)) {
                Some(&other) => finishes[other].clone(),
                None => Self::beside(target, &walls[at].rim),
            };
        }
        (finishes, numbers)
    }
}

struct Wall {
    area: f64,
    bounds: Bounds,
    /// The target's triangles beside it, each with the length that they share.
    rim: Vec<(TriangleId, f64)>,
}

impl Wall {
    fn follow(patch: &Patch, first: u32, own: u32, numbers: &mut [Option<u32>]) -> Self {
        let start = patch.position(first * 3).into();
        let mut wall = Self {
            area: 0.0,
            bounds: Bounds::at(start),
            rim: Vec::new(),
        };
        numbers[first as usize] = Some(own);
        let mut stack = vec![first];
        while let Some(face) = stack.pop() {
            wall.area += area_vector(patch.triangle(face * 3)).length();
            for corner in face * 3..face * 3 + 3 {
                let [a, b, _] = patch.triangle(corner);
                wall.bounds = wall.bounds.union(Bounds::at(a.into()));
                let Some(twin) = patch.twin(corner) else {
                    continue;
                };
                if patch.origin(twin).side == Side::Target {
                    wall.rim.push((patch.origin(twin).triangle, a.distance(b)));
                } else if numbers[twin as usize / 3].replace(own).is_none() {
                    stack.push(twin / 3);
                }
            }
        }
        if wall.rim.is_empty() {
            let nearest = patch.operands.target.nearest_point(start, f64::INFINITY);
            wall.rim.extend(nearest.map(|hit| (hit.triangle, 1.0)));
        }
        wall
    }
}

fn mean<const N: usize>(mesh: &Mesh, layer: Layer<CornerId, [f32; N]>, of: TriangleId) -> [f32; N]
where
    [f32; N]: openacre_mesh_core::mesh::Value,
{
    let [a, b, c] = of.corners().map(|corner| mesh.get(layer, corner));
    std::array::from_fn(|at| a[at] + ((b[at] - a[at]) + (c[at] - a[at])) / 3.0)
}

impl Walls {
    pub(super) fn new(material: Option<u32>, uv_scale: f64) -> Result<Self, Error> {
        let is_allowed = uv_scale.is_finite();
        Error::check_setting(is_allowed, "uv_scale", uv_scale, "a finite number")?;
        Ok(Self { material, uv_scale })
    }

    /// For a tool that has all the layers.
    pub(super) fn keeping_values() -> Self {
        Self {
            material: None,
            uv_scale: 1.0,
        }
    }

    /// Completes a new triangle that has its origin's values. `groups` maps the tool's to new ones.
    pub(super) fn finish(
        &self,
        mesh: &mut Mesh,
        triangle: TriangleId,
        (origin, finish): (Origin, &Finish),
        tool: &Mesh,
        groups: &mut FxHashMap<u32, u32>,
    ) {
        if origin.reversed {
            turn_round(mesh, triangle);
        }
        if origin.side == Side::Target {
            return;
        }
        if let Some(group) = tool.group(origin.triangle) {
            let group = *groups.entry(group).or_insert_with(|| mesh.new_groups(1));
            mesh.set_group(triangle, Some(group));
        }
        // The whole triangle has a better normal than a small part of it.
        let normal = DVec3::from(tool.triangle_normal(origin.triangle))
            * if origin.reversed { -1.0 } else { 1.0 };
        self.project(mesh, triangle, normal, tool);
        self.paint(mesh, triangle, finish, tool.material(origin.triangle), tool);
    }

    /// Completes a new triangle that has no values on its corners.
    pub(super) fn finish_bare(&self, mesh: &mut Mesh, triangle: TriangleId, finish: &Finish) {
        let bare = Mesh::new();
        self.project(mesh, triangle, mesh.triangle_normal(triangle).into(), &bare);
        self.paint(mesh, triangle, finish, None, &bare);
    }

    /// The setting's material comes first, then the tool's own, and then that of the surface beside it.
    fn paint(
        &self,
        mesh: &mut Mesh,
        triangle: TriangleId,
        finish: &Finish,
        own: Option<u32>,
        tool: &Mesh,
    ) {
        if self.material.is_some() {
            mesh.set_material(triangle, self.material);
        }
        if self.material.or(own).is_some() {
            return;
        }
        if finish.material.is_some() {
            mesh.set_material(triangle, finish.material);
        }
        for corner in triangle.corners() {
            for (set, &uv) in finish.uvs.iter().enumerate() {
                let uvs = mesh.ensure_uvs(set);
                mesh.set(uvs, corner, uv);
            }
            if let (Some(colors), Some(color), None) = (mesh.colors(), finish.color, tool.colors())
            {
                mesh.set(colors, corner, color);
            }
        }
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
