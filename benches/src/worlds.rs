//! The worlds that are measured, in temporary folders.

use std::path::Path;

use openacre::{
    BakeSettings, WorldSource,
    source::{Grid, Input, Terrain},
};
use openacre_mesh_core::{Heightfield, Samples};
use openacre_worldpart::{
    self as worldpart, Bounds, CellBuilder, CellKey, Channel, ContentHash, World, WorldWriter,
};
use tempfile::TempDir;

pub(crate) const CELL_SIZE: f64 = 64.0;
pub(crate) const RANGE: f64 = 512.0;

/// Beside the build, because the system's temporary folder may be in memory.
pub(crate) fn scratch_folder() -> TempDir {
    tempfile::tempdir_in(std::env::current_exe().unwrap().parent().unwrap()).unwrap()
}

/// In memory, so that a figure is not the disk's. Elsewhere than on Linux, it is only the usual one.
pub(crate) fn memory_folder() -> TempDir {
    tempfile::tempdir_in("/dev/shm").unwrap_or_else(|_| scratch_folder())
}

/// Rolling ground with a little noise, in centimetres.
pub(crate) fn hills(side: usize) -> Vec<u16> {
    let mut random = fastrand::Rng::with_seed(1);
    let waves: Vec<_> = (0..side)
        .map(|at| [(at as f32 / 45.0).sin(), (at as f32 / 11.5).sin()])
        .collect();
    let height = |at: usize| {
        let (across, down) = (waves[at % side], waves[at / side]);
        (5000.0 + 3000.0 * across[0] * down[0] + 900.0 * across[1] * down[1]) as u16
            + random.u16(..8)
    };
    (0..side * side).map(height).collect()
}

/// 16 by 16 baked terrain cells of 256 KiB.
pub(crate) fn large_cells() -> TempDir {
    const SQUARES: usize = 179;
    let (folder, side) = (scratch_folder(), 16 * SQUARES + 1);
    let mut terrain = Terrain::new(Input::memory(
        Heightfield::new(side, side, Samples::U16(hills(side))).unwrap(),
    ));
    (terrain.spacing, terrain.height_scale) = (Some([1.0; 2]), Some(0.01));
    terrain.collision = Some(false);
    let mut source = WorldSource::default();
    source
        .grids
        .push(Grid::new("near", SQUARES as f64, 3.0 * SQUARES as f64));
    source.grids[0].unload_delay = 0.0;
    source.terrain = Some(terrain);
    let world = openacre::bake(&source, folder.path(), &BakeSettings::default())
        .unwrap()
        .world;
    assert_eq!(
        (world.cell_count(), world.cell_bytes() / 256 / 1024),
        (256, 256)
    );
    folder
}

pub(crate) fn square_bounds(x: i32, z: i32) -> Bounds {
    let min = [f64::from(x) * CELL_SIZE, 0.0, f64::from(z) * CELL_SIZE];
    Bounds {
        min,
        max: min.map(|at| at + CELL_SIZE),
    }
}

/// `side` by `side` cells of 64 m and 256 bytes, for what depends on their number alone.
pub(crate) fn small_cells(side: i32) -> TempDir {
    small_cells_and(side, |_, _| {})
}

/// As [`small_cells`], with whatever `add` writes.
pub(crate) fn small_cells_and(side: i32, add: impl Fn(&WorldWriter, &worldpart::Grid)) -> TempDir {
    let (folder, grid) = (
        scratch_folder(),
        worldpart::Grid::new("near", CELL_SIZE, RANGE),
    );
    let (id, writer) = (
        grid.id(),
        WorldWriter::open(folder.path(), std::slice::from_ref(&grid)).unwrap(),
    );
    add(&writer, &grid);
    let build = |key: CellKey| {
        let bounds = square_bounds(key.x, key.z);
        let mut cell = CellBuilder::new(key, bounds.min, bounds);
        cell.section(*b"fill", 1, Channel::RENDER, vec![1; 80]);
        cell.finish()
    };
    let stretches: Vec<_> = (0..side)
        .step_by(16)
        .map(|first| first..side.min(first + 16))
        .collect();
    for (columns, rows) in stretches
        .iter()
        .flat_map(|columns| stretches.iter().map(move |rows| (columns, rows)))
    {
        let keys = rows
            .clone()
            .flat_map(|z| columns.clone().map(move |x| CellKey::new(id, x, z)));
        let cells: Vec<_> = keys.map(|key| (key, ContentHash::default())).collect();
        writer
            .write_block(&cells, |stale| {
                stale.iter().map(|&place| build(cells[place].0)).collect()
            })
            .unwrap();
    }
    assert!(writer.commit().unwrap().world.cell_count() >= (side * side) as u64);
    folder
}

/// A `world.toml` with a terrain of `side` samples each way, 2 m apart, in a RAW or PNG file.
pub(crate) fn terrain_source(side: usize, extension: &str) -> TempDir {
    let (folder, heights) = (scratch_folder(), hills(side));
    let bytes = match extension {
        "png" => openacre_mesh_core::heightmap::encode_png16(side, side, &heights).unwrap(),
        _ => heights
            .iter()
            .flat_map(|height| height.to_le_bytes())
            .collect(),
    };
    std::fs::write(folder.path().join(format!("hills.{extension}")), bytes).unwrap();
    let text = format!(
        "[[grid]]\nname = 'near'\ncell_size = 64\nloading_range = 256\n\
         [terrain]\nheightmap = 'hills.{extension}'\nspacing = [2, 2]\nheight_scale = 0.01\n"
    );
    std::fs::write(folder.path().join("world.toml"), text).unwrap();
    folder
}

/// A `world.toml` with a table of `count` named crates, each with collision, strewn over 8 km.
pub(crate) fn placements_source(count: usize) -> TempDir {
    let (folder, mut random) = (scratch_folder(), fastrand::Rng::with_seed(1));
    let row = |number| {
        let [x, z, yaw] = [8192.0, 8192.0, 360.0].map(|most| random.f64() * most);
        format!("crate{number},{x:.2},0,{z:.2},{yaw:.0}\n")
    };
    let rows: String = (0..count).map(row).collect();
    let write = |name, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("crates.csv", &format!("name,x,y,z,yaw\n{rows}"));
    write(
        "world.toml",
        "[[placements]]\nfile = 'crates.csv'\nmesh = 'crate.glb'\n",
    );
    let model = openacre_ops::cuboid(&Default::default())
        .unwrap()
        .to_indexed();
    openacre_mesh_core::formats::write(&model.into(), folder.path().join("crate.glb")).unwrap();
    folder
}

/// The whole job, with no cache: from the world file in `source` to a durable world in `into`.
pub(crate) fn bake(source: &Path, into: &Path, threads: usize) -> World {
    let mut settings = BakeSettings::default();
    settings.threads = threads;
    settings.cache = openacre::CacheLocation::Off;
    openacre::bake(
        &WorldSource::read(source.join("world.toml")).unwrap(),
        into,
        &settings,
    )
    .unwrap()
    .world
}

/// The world file in `OPENACRE_WORLD`, for the rows that need a real game's content.
pub(crate) fn own_world_file() -> Option<std::path::PathBuf> {
    let file = std::env::var_os("OPENACRE_WORLD");
    if file.is_none() {
        eprintln!("warning: a row is left out; set OPENACRE_WORLD to a world file with textures");
    }
    file.map(Into::into)
}

/// The navmesh of the world that `OPENACRE_WORLD` names.
pub(crate) fn own_navmesh() -> Option<openacre_navmesh::NavMesh> {
    let (source, folder) = (
        WorldSource::read(own_world_file()?).unwrap(),
        scratch_folder(),
    );
    let baked = openacre::bake(&source, folder.path(), &BakeSettings::default()).unwrap();
    Some(openacre::navigation::navmesh(&baked.world, 0).unwrap())
}
