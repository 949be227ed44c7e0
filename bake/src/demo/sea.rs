//! The sea's surface, as one prop for each far cell, coloured by the depth under it.

use openacre_mesh_core::{Attribute, IndexedMesh, Material, Scene};
use openacre_render::srgb;

use super::land::{Land, SIDE};
use super::noise::smoothstep;
use crate::picture::mix;
use crate::source::{Input, Prop};

const TILE: f32 = 512.0;
const STEP: f32 = 8.0;
const VERTICES: u32 = (TILE / STEP) as u32 + 1;

pub(super) fn tiles(land: &Land) -> Vec<Prop> {
    let count = (SIDE / TILE) as u8;
    let corners = (0..count * count)
        .map(|place| [place % count, place / count].map(|step| f32::from(step) * TILE));
    corners.filter_map(|corner| tile(land, corner)).collect()
}

fn tile(land: &Land, [x, z]: [f32; 2]) -> Option<Prop> {
    let offsets = (0..VERTICES * VERTICES)
        .map(|vertex| [vertex % VERTICES, vertex / VERTICES].map(|step| step as f32 * STEP));
    let depths: Vec<_> = offsets
        .clone()
        .map(|[across, down]| -land.height([x + across, z + down]))
        .collect();
    let triangles: Vec<_> = (0..VERTICES * (VERTICES - 1))
        .filter(|near| near % VERTICES < VERTICES - 1)
        .flat_map(|near| {
            [
                [near, near + VERTICES, near + 1],
                [near + 1, near + VERTICES, near + VERTICES + 1],
            ]
        })
        .filter(|corners| corners.iter().any(|&vertex| depths[vertex as usize] > -1.0))
        .collect();
    if triangles.is_empty() {
        return None;
    }
    let mut mesh = IndexedMesh::new(
        offsets
            .map(|[across, down]| [across.into(), 0.0, down.into()])
            .collect(),
        triangles,
    );
    mesh.colors = Some(Attribute::per_vertex(
        depths.into_iter().map(color_over).collect(),
    ));
    mesh.materials = vec![Some(0); mesh.triangles.len()];
    let mut water = Material::default();
    (water.name, water.roughness) = ("water".into(), 0.15);
    let mut scene = Scene::from(mesh);
    scene.materials.push(water);
    let mut sea = Prop::new("sea", Input::memory(scene), [x.into(), 0.0, z.into()]);
    sea.grid = Some("far".into());
    Some(sea)
}

fn color_over(depth: f32) -> [f32; 4] {
    let [surf, shallows, deep] = [[176, 216, 204], [58, 158, 176], [24, 78, 132]]
        .map(|color| color.map(srgb::linear_from_byte));
    let [red, green, blue] = [0, 1, 2].map(|at| {
        mix(
            mix(surf[at], shallows[at], smoothstep(-0.5, 4.0, depth)),
            deep[at],
            smoothstep(2.0, 19.0, depth),
        )
    });
    [red, green, blue, 1.0]
}
