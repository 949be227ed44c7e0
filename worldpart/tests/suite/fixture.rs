//! Small worlds, described cell by cell.

use std::collections::BTreeMap;

use openacre_worldpart::{
    Bounds, CellBuilder, CellKey, Channel, Commit, ContentHash, FinerLevel, Grid, MemoryStorage,
    World, WorldError, WorldWriter,
};

#[derive(Clone, Debug)]
pub(crate) struct Sketch {
    pub(crate) key: CellKey,
    pub(crate) bounds: Bounds,
    pub(crate) priority: i32,
    /// It is stored once in each of `channels`.
    pub(crate) payload: Vec<u8>,
    pub(crate) channels: Vec<Channel>,
    /// Each asset's contents, and its declared cost. From 100 up it is for collision.
    pub(crate) assets: Vec<(u8, u64)>,
    /// With a distance, each asset has three finer levels. The first has its cost and that distance, and
    /// each further one three times the cost and half the distance.
    pub(crate) level_distance: Option<f32>,
}

pub(crate) fn near() -> Grid {
    Grid::new("near", 64.0, 256.0)
}

/// A cell that fills its square.
pub(crate) fn square(grid: &Grid, x: i32, z: i32, bytes: usize) -> Sketch {
    let corner = |x: i32, z: i32| {
        [
            f64::from(x) * grid.cell_size,
            0.0,
            f64::from(z) * grid.cell_size,
        ]
    };
    let bounds = Bounds {
        min: corner(x, z),
        max: corner(x + 1, z + 1),
    };
    Sketch {
        key: CellKey::new(grid.id(), x, z),
        bounds,
        priority: 0,
        payload: vec![7; bytes],
        channels: vec![Channel::RENDER],
        assets: Vec::new(),
        level_distance: None,
    }
}

pub(crate) fn field(grid: &Grid, columns: i32, rows: i32, bytes: usize) -> Vec<Sketch> {
    (0..rows)
        .flat_map(|z| (0..columns).map(move |x| square(grid, x, z, bytes)))
        .collect()
}

pub(crate) fn write(writer: &WorldWriter, sketches: &[Sketch]) -> Result<(), WorldError> {
    let mut blocks = BTreeMap::<_, Vec<_>>::new();
    for sketch in sketches {
        blocks.entry(sketch.key.block()).or_default().push(sketch);
    }
    let inputs = |it: &Sketch| {
        let mut settings = format!("{:?}", (it.bounds, it.priority, &it.channels, &it.assets));
        settings.extend(it.level_distance.map(|it| it.to_string()));
        ContentHash::of(&[settings.as_bytes(), &it.payload].concat())
    };
    let build = |sketch: &Sketch| {
        let mut cell = CellBuilder::new(sketch.key, sketch.bounds.min, sketch.bounds);
        cell.priority(sketch.priority);
        for (&channel, tag) in sketch.channels.iter().zip([*b"test", *b"more"]) {
            cell.section(tag, 1, channel, sketch.payload.clone());
        }
        for &(contents, cost) in &sketch.assets {
            let channel = [Channel::RENDER, Channel::COLLISION][usize::from(contents >= 100)];
            let asset = writer.put_asset(*b"test", channel, &[contents; 40], Some(cost))?;
            cell.asset(asset);
            for (level, first) in (1..=3).zip(sketch.level_distance.into_iter().cycle()) {
                let (bytes, cost) = ([contents, level as u8], cost * 3_u64.pow(level - 1));
                let finer = writer.put_level(*b"fine", channel, &bytes, Some(cost), level)?;
                let distance = first / (1 << (level - 1)) as f32;
                cell.finer_level(FinerLevel::new(finer, asset.hash(), distance));
            }
        }
        cell.finish()
    };
    blocks.values().try_for_each(|block| {
        let plans: Vec<_> = block
            .iter()
            .map(|sketch| (sketch.key, inputs(sketch)))
            .collect();
        writer.write_block(&plans, |stale| {
            stale.iter().map(|&place| build(block[place])).collect()
        })
    })
}

pub(crate) fn commit(writer: Result<WorldWriter, WorldError>, sketches: &[Sketch]) -> Commit {
    let writer = writer.unwrap();
    write(&writer, sketches).unwrap();
    writer.commit().unwrap()
}

pub(crate) fn in_memory(grids: &[Grid], sketches: &[Sketch]) -> World {
    commit(
        WorldWriter::in_memory(&MemoryStorage::new(), grids),
        sketches,
    )
    .world
}
