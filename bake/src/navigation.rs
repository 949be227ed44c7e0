//! Reads a baked world's navigation whole, for tools. A game attaches tiles as its cells stream.

mod overview;

use openacre_baker::cell::{BakedCell, blocks_at, blocks_near};
use openacre_navmesh::{ActiveTiles, NavMesh};
use openacre_worldpart::{BlockId, CellRef, Channel, Layer, LayerState, NameId, World};
use rustc_hash::FxHashSet;

pub use overview::Overview;

use crate::Error;

/// Whether a client that has chosen nothing has this layer active.
fn starts_active(layer: &Layer) -> bool {
    layer.initial == LayerState::Active
}

/// Every tile for one agent, joined, with the data layers that start active. It has none if the world
/// was baked without `[navmesh]`.
///
/// # Errors
/// If a cell or its tiles cannot be read.
pub fn navmesh(world: &World, agent: usize) -> Result<NavMesh, Error> {
    navmesh_with_layers(world, agent, starts_active)
}

/// As [`navmesh`], with the data layers that pass `is_active`.
///
/// # Errors
/// If a cell or its tiles cannot be read.
pub fn navmesh_with_layers(
    world: &World,
    agent: usize,
    is_active: impl Fn(&Layer) -> bool,
) -> Result<NavMesh, Error> {
    join(world, agent, is_active, blocks_at(world, 0)?, |_| true)
}

/// As [`navmesh`], from only the cells within `reach` of `point`, horizontally.
///
/// # Errors
/// If a cell or its tiles cannot be read.
pub fn navmesh_near(
    world: &World,
    agent: usize,
    point: [f64; 3],
    reach: f64,
) -> Result<NavMesh, Error> {
    navmesh_near_with_layers(world, agent, point, reach, starts_active)
}

/// As [`navmesh_near`], with the data layers that pass `is_active`.
///
/// # Errors
/// If a cell or its tiles cannot be read.
pub fn navmesh_near_with_layers(
    world: &World,
    agent: usize,
    point: [f64; 3],
    reach: f64,
    is_active: impl Fn(&Layer) -> bool,
) -> Result<NavMesh, Error> {
    let is_near = |cell: &CellRef<'_>| cell.bounds().horizontal_distance(point) <= reach;
    join(
        world,
        agent,
        is_active,
        blocks_near(world, point, reach)?,
        is_near,
    )
}

fn join(
    world: &World,
    agent: usize,
    is_active: impl Fn(&Layer) -> bool,
    blocks: Vec<BlockId>,
    takes: impl Fn(&CellRef<'_>) -> bool,
) -> Result<NavMesh, Error> {
    let active = world.layers().iter().filter(|it| is_active(it));
    let active: FxHashSet<_> = active.map(Layer::id).chain([NameId::NONE]).collect();
    let takes = |cell: &CellRef<'_>| {
        cell.channels().contains(Channel::NAVIGATION)
            && active.contains(&cell.key().layer)
            && takes(cell)
    };
    let (mut mesh, mut tiles) = (NavMesh::new(), ActiveTiles::default());
    for id in blocks {
        for entry in world.block(id)?.cells().filter(takes) {
            let cell = BakedCell::read(world, entry.key(), entry.extent())?;
            (tiles.insert(entry.key(), cell.tiles(agent)?, &mut mesh))
                .map_err(|cause| cell.error(cause))?;
        }
    }
    Ok(mesh)
}
