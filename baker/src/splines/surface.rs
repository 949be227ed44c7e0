//! The surface of lakes and rivers, as a prop for each in each cell.

use std::collections::BTreeMap;
use std::ops::Range;

use openacre_mesh_core::{AlphaMode, Attribute, IndexedMesh, Material, Scene};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::patch::Patch;
use crate::source::{Collision, Input, Prop};
use crate::terrain::{Terrain, Water};

/// UVs repeat after this many metres.
const UV_SPAN: f64 = 8.0;

/// The corners of each quad, as samples, by the number of their water.
type Quads = BTreeMap<u32, Vec<[usize; 4]>>;

/// Each with the number of its water, and with no name or material yet.
pub(super) fn props(terrain: &Terrain<'_>) -> Vec<(u32, Prop)> {
    let mut cells = Vec::from_iter(terrain.shaping.marks.keys().copied());
    cells.sort_unstable();
    let of_cell = |[x, z]: [i32; 2]| {
        let patch = Patch::read(
            terrain,
            [terrain.axes[0].span(x)?, terrain.axes[1].span(z)?],
        );
        let mut quads = Quads::new();
        cover(
            &patch,
            patch.lines.each_ref().map(|it| 0..it.len() - 1),
            &mut quads,
        );
        Some(Vec::from_iter(
            quads
                .into_iter()
                .map(|(number, it)| (number, prop_of(&patch, &it))),
        ))
    };
    cells
        .into_par_iter()
        .filter_map(of_cell)
        .flatten()
        .collect()
}

/// Halves a rectangle of squares until it is dry, or level water that may run on under the shore.
fn cover(patch: &Patch, [columns, rows]: [Range<usize>; 2], quads: &mut Quads) {
    let width = patch.lines[0].len();
    let samples = || {
        (rows.start..=rows.end)
            .flat_map(|row| row * width + columns.start..=row * width + columns.end)
    };
    let water = |sample: usize| patch.marks[sample].water();
    let wet = |sample| water(sample).filter(|it| f64::from(it.level) > patch.heights[sample]);
    let Some(own) = samples().find_map(wet) else {
        return;
    };
    let is_one = columns.len() == 1 && rows.len() == 1;
    let fits = |it: Water| is_one || (it.number, it.level) == (own.number, own.level);
    if samples().all(|it| water(it).is_some_and(fits)) {
        let corners = [
            [columns.start, rows.start],
            [columns.start, rows.end],
            [columns.end, rows.end],
            [columns.end, rows.start],
        ];
        quads
            .entry(own.number)
            .or_default()
            .push(corners.map(|[column, row]| row * width + column));
    } else if !is_one {
        let (mut lower, axis) = (
            [columns.clone(), rows.clone()],
            usize::from(rows.len() > columns.len()),
        );
        let (mut upper, middle) = (lower.clone(), lower[axis].start.midpoint(lower[axis].end));
        (lower[axis].end, upper[axis].start) = (middle, middle);
        cover(patch, lower, quads);
        cover(patch, upper, quads);
    }
}

fn prop_of(patch: &Patch, quads: &[[usize; 4]]) -> Prop {
    let width = patch.lines[0].len();
    let place = |sample: usize| {
        let level = patch.marks[sample]
            .water()
            .map_or(0.0, |it| it.level.into());
        [
            patch.lines[0][sample % width],
            level,
            patch.lines[1][sample / width],
        ]
    };
    let [x, y, z] = place(quads[0][0]);
    let origin = [x - x.rem_euclid(UV_SPAN), y, z - z.rem_euclid(UV_SPAN)];
    let (mut mesh, mut numbers) = (IndexedMesh::default(), FxHashMap::default());
    for quad in quads {
        let [a, b, c, d] = quad.map(|sample| {
            *numbers.entry(sample).or_insert_with(|| {
                mesh.positions
                    .push([0, 1, 2].map(|axis| place(sample)[axis] - origin[axis]));
                mesh.positions.len() as u32 - 1
            })
        });
        mesh.triangles.extend([[a, b, d], [d, b, c]]);
    }
    let uvs = mesh
        .positions
        .iter()
        .map(|&[x, _, z]| [x, z].map(|it| (it / UV_SPAN) as f32));
    mesh.uvs.push(Attribute::per_vertex(uvs.collect()));
    mesh.materials = vec![Some(0); mesh.triangles.len()];

    let (mut scene, mut water) = (Scene::from(mesh), Material::default());
    (water.name, water.roughness) = ("water".into(), 0.1);
    (water.base_color, water.alpha_mode) = ([0.03, 0.16, 0.28, 0.8], AlphaMode::Blend);
    scene.materials.push(water);
    Prop {
        collision: Collision::None,
        is_water: true,
        ..Prop::new("", Input::memory(scene), origin)
    }
}
