//! Inputs to bake, and ways to read the result back.

use std::sync::Arc;

use fastrand::Rng;
use openacre::mesh_core::stored::Drawing;
use openacre::mesh_core::{Heightfield, IndexedMesh, Raster, Samples, Scene};
use openacre::source::{Grid, Input, PaintLayer, Terrain};
use openacre::worldpart::CellView;
use openacre::{BakeSettings, MemoryStorage, World, WorldSource, export, inspect};

pub(crate) fn try_bake(source: &WorldSource) -> Result<World, String> {
    let baked =
        openacre::bake_in_memory(source, &MemoryStorage::default(), &BakeSettings::default());
    baked
        .map(|baked| baked.world)
        .map_err(|error| error.to_string())
}

pub(crate) fn bake(source: &WorldSource) -> World {
    try_bake(source).unwrap_or_else(|error| panic!("{error}"))
}

pub(crate) fn cells(world: &World) -> Vec<inspect::Cell> {
    inspect::cells(world).unwrap().map(Result::unwrap).collect()
}

pub(crate) fn each_cell(world: &World, mut visit: impl FnMut(CellView<'_>, Drawing<'_>)) {
    for id in world.blocks().unwrap() {
        for cell in world.block(id).unwrap().cells() {
            let bytes = world.read_cell(cell.extent()).unwrap();
            let view = CellView::new(&bytes).unwrap();
            visit(
                view,
                Drawing::open(|tag| Some(view.section(tag)?.bytes)).unwrap(),
            );
        }
    }
}

/// The y of the terrain.
pub(crate) fn height(world: &World, x: f64, z: f64) -> f64 {
    inspect::ground_at(world, [x, z]).unwrap().unwrap().position[1]
}

/// Where the plants stand.
pub(crate) fn roots(world: &World) -> Vec<[f64; 3]> {
    let points = export::to_points(world, &export::Settings::default()).unwrap();
    points.instances.iter().map(|it| it.position).collect()
}

/// How many of them are within `radius` of an x and z.
pub(crate) fn count_near(roots: &[[f64; 3]], [x, z]: [f64; 2], radius: f64) -> usize {
    (roots
        .iter()
        .filter(|it| (it[0] - x).hypot(it[2] - z) < radius))
    .count()
}

pub(crate) fn exported(world: &World) -> Scene {
    export::to_scene(world, &export::Settings::default()).unwrap()
}

pub(crate) fn on_grid(cell_size: f64) -> WorldSource {
    let mut source = WorldSource::default();
    source
        .grids
        .push(Grid::new("near", cell_size, 4.0 * cell_size));
    source
}

/// A closed box from the origin to `size`.
pub(crate) fn cuboid(size: [f64; 3]) -> IndexedMesh {
    let corners =
        (0..8).map(|corner| [0, 1, 2].map(|axis| size[axis] * f64::from(corner >> axis & 1)));
    let faces = [
        [0, 4, 6, 2],
        [1, 3, 7, 5],
        [0, 1, 5, 4],
        [2, 6, 7, 3],
        [0, 2, 3, 1],
        [4, 5, 7, 6],
    ];
    IndexedMesh::new(
        corners.collect(),
        faces
            .into_iter()
            .flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]])
            .collect(),
    )
}

pub(crate) fn model(size: [f64; 3]) -> Input<Scene> {
    Input::memory(cuboid(size).into())
}

pub(crate) fn between(random: &mut Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * random.f64()
}

pub(crate) fn field(
    [columns, rows]: [usize; 2],
    mut height: impl FnMut(usize, usize) -> u16,
) -> Input<Heightfield> {
    let values = (0..columns * rows)
        .map(|at| height(at % columns, at / columns))
        .collect();
    Input::memory(Heightfield::new(columns, rows, Samples::U16(values)).unwrap())
}

pub(crate) fn raster(
    [columns, rows]: [usize; 2],
    mut level: impl FnMut(usize, usize) -> u8,
) -> Input<Raster> {
    let values = (0..columns * rows)
        .map(|at| level(at % columns, at / columns))
        .collect();
    Input::memory(Raster::from_u8(columns, rows, values).unwrap())
}

pub(crate) fn contents<T>(input: &Input<T>) -> Arc<T> {
    match input {
        Input::Memory(contents) => contents.clone(),
        _ => panic!("the input is not in memory"),
    }
}

pub(crate) fn ground(
    size: [usize; 2],
    spacing: f64,
    height: impl FnMut(usize, usize) -> u16,
) -> Terrain {
    let mut terrain = Terrain::new(field(size, height));
    terrain.spacing = Some([spacing; 2]);
    terrain
}

/// Rough ground with awkward numbers, from far finer than its cells to far coarser, near or far
/// from the origin, with paint layers at resolutions of their own.
pub(crate) fn rough_world(random: &mut Rng) -> WorldSource {
    let mut source = on_grid([16.0, 10.3, 50.0][random.usize(..3)]);
    let size = [random.usize(2..40), random.usize(2..40)];
    let mut terrain = Terrain::new(field(size, |_, _| random.u16(..)));
    let widest = [3.0, 12.0, 130.0][random.usize(..3)];
    terrain.spacing = Some([(); 2].map(|()| between(random, 0.3, widest)));
    let reach = [300.0, 4e6][random.usize(..2)];
    terrain.origin = [(); 2].map(|()| between(random, -reach, reach));
    terrain.height_scale = Some([1e-4, 0.0137, 0.11][random.usize(..3)]);
    terrain.height_offset = between(random, -reach, reach);
    for layer in 0..random.usize(..4) {
        let pixels = if random.bool() {
            size
        } else {
            [random.usize(1..90), random.usize(1..90)]
        };
        let weights = raster(pixels, |_, _| random.u8(..).saturating_sub(100));
        terrain
            .paint
            .push(PaintLayer::new(format!("layer {layer}"), weights));
    }
    source.terrain = Some(terrain);
    source
}
