//! The limits on the `[navmesh]` table.

use openacre_navmesh::build::{BuildError, Builder, Geometry};
use openacre_navmesh::{Gravity, NavMesh};
use openacre_worldpart::Grid;

use crate::error::Fault;
use crate::source::{Area, Navmesh, rules};

/// A default tile is one cell, within these. A smaller one is mostly margin, and a larger one slow to rebuild.
const TILE_SIDE_IN_VOXELS: [f64; 2] = [16.0, 128.0];
const MAX_TILES_IN_A_CELL: f64 = 4096.0;
const MAX_TILES: f64 = 4e6;
const MAX_LINK_LENGTH: f64 = 100_000.0;

/// Checks the table, and gives a builder for each agent.
pub(super) fn builders(source: &Navmesh, grid: &Grid) -> Result<Vec<Builder>, Fault> {
    let mut first = source.settings.clone();
    if first.gravity()
        != (Gravity::Fixed {
            up: [0.0, 1.0, 0.0],
        })
    {
        let key = if first.gravity_center.is_some() {
            "gravity_center"
        } else {
            "up"
        };
        return Err(Fault::new(
            key,
            "a world's cells are columns along y, so up must be [0, 1, 0]; `openacre nav build` takes any gravity",
        ));
    }
    // Unlike `clamp`, these take a NaN, which the builder then refuses by name.
    let [smallest, largest] = TILE_SIDE_IN_VOXELS.map(|side| side * first.cell_size.abs());
    first.tile_size = first
        .tile_size
        .or(Some(grid.cell_size.max(smallest).min(largest)));
    rules::within(
        "region",
        source.region.as_slice().as_flattened(),
        -rules::MAX_COORDINATE..=rules::MAX_COORDINATE,
    )?;
    if source.agents.len() >= NavMesh::CELL_SECTIONS.len() {
        return Err(Fault::new(
            "agent",
            format!(
                "{} more agents are past the limit of 7",
                source.agents.len()
            ),
        ));
    }
    let explain = |error: BuildError| match error {
        BuildError::Setting { name, .. } => Fault::new(name, error),
        _ => Fault::new("", error),
    };
    let mut builders = vec![Builder::new(&first).map_err(explain)?];
    for (index, agent) in source.agents.iter().enumerate() {
        builders.push(
            Builder::new(&agent.settings(&first))
                .map_err(|cause| Fault::new(format!("agent[{index}]"), cause))?,
        );
    }
    let tiles = (grid.cell_size / builders[0].lattice().tile_size()[0]).powi(2);
    if tiles > MAX_TILES_IN_A_CELL {
        let message = format!(
            "a cell of the grid {:?} would hold {tiles:.0} tiles, past the limit of {MAX_TILES_IN_A_CELL}; add a grid of smaller cells, or raise `cell_size` here",
            grid.name
        );
        return Err(Fault::new("grid", message));
    }
    check_contents(source).map(|()| builders)
}

fn check_contents(source: &Navmesh) -> Result<(), Fault> {
    for (name, area) in &source.areas {
        if let Area::Type(number) = area {
            rules::within(&format!("areas.{name}"), &[*number], 0..=63)?;
        }
    }
    let mut geometry = Geometry::new();
    for (index, volume) in source.volumes.iter().enumerate() {
        let added = geometry.add_volume(volume.shape.clone(), volume.area.number());
        added.map_err(|cause| Fault::new(format!("volume[{index}]"), cause))?;
    }
    for (index, link) in source.links.iter().enumerate() {
        let offset = [0, 1, 2].map(|axis| link.end[axis] - link.start[axis]);
        if let Some(far) = offset.into_iter().find(|it| it.abs() > MAX_LINK_LENGTH) {
            let message =
                format!("it is {far:e} m from the start, past the limit of {MAX_LINK_LENGTH}");
            return Err(Fault::new(format!("link[{index}].end"), message));
        }
        geometry
            .add_link(link.to_build())
            .map_err(|cause| Fault::new(format!("link[{index}]"), cause))?;
    }
    Ok(())
}

pub(super) fn check_extent(area: openacre_foliage::Area, tile_size: f64) -> Result<(), Fault> {
    let [width, depth] = area.size();
    if (width / tile_size + 1.0) * (depth / tile_size + 1.0) <= MAX_TILES {
        return Ok(());
    }
    let message = format!(
        "{width:.0} by {depth:.0} m is past the limit of {MAX_TILES} tiles; give a `region`, or raise `cell_size`"
    );
    Err(Fault::new("", message))
}
