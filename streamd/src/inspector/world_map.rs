//! What the map shows of the baked world itself, whoever is connected.

use base64::{Engine, prelude::BASE64_STANDARD};
use openacre_protocol::{ErrorCode, Explain};
use openacre_worldpart::{BlockKey, CellKey, CellView, EntitiesView, NameId, World, worst_case};
use serde_json::{Value, json};

use super::{Answer, CellFilter, Outcome, Question};

/// Squares along a tile's side.
const TILE: i32 = 256;
/// Of the cells over a point, and of a cell's assets and entities.
const MOST_LISTED: usize = 200;

fn grid_level(filter: CellFilter) -> Outcome<(NameId, u16)> {
    Ok((
        filter.grid.ok_or("grid is missing")?,
        filter.level.unwrap_or(0),
    ))
}

/// The x and z of each block of one grid and level, as `i32`.
pub(super) fn blocks(world: &World, question: &Question) -> Outcome<Answer> {
    let (grid, level) = grid_level(CellFilter::of(world, question)?)?;
    let blocks = world.blocks_of(grid, level)?.into_iter();
    let places = blocks.flat_map(|(key, _)| [key.x, key.z]);
    Ok(Answer::Bytes(places.flat_map(i32::to_le_bytes).collect()))
}

/// For each square of one tile, row after row, two `f32`: its cells' bytes, and their middle height.
pub(super) fn tile(world: &World, question: &Question) -> Outcome<Answer> {
    let filter = CellFilter::of(world, question)?;
    let ((grid, level), side) = (grid_level(filter)?, TILE / BlockKey::SIDE);
    let [x, z] = question
        .numbers("tile")?
        .map(|at| (at as i32).clamp(-1 << 22, 1 << 22));
    let mut squares = vec![[0.0_f32; 2]; (TILE * TILE) as usize];
    for place in 0..side * side {
        let mut key = BlockKey::new(grid, x * side + place % side, z * side + place / side);
        key.level = level;
        let Some(id) = world.find_block(key)? else {
            continue;
        };
        for cell in world.block(id)?.cells() {
            if filter.takes(grid, level, cell.key().layer) {
                let [column, row] = cell.key().square().map(|at| at.rem_euclid(TILE));
                let [bytes, height] = &mut squares[(row * TILE + column) as usize];
                let middle = cell.bounds().min[1].midpoint(cell.bounds().max[1]) as f32;
                *height = if *bytes > 0.0 {
                    height.min(middle)
                } else {
                    middle
                };
                *bytes += cell.bytes() as f32;
            }
        }
    }
    let numbers = squares.into_iter().flatten();
    Ok(Answer::Bytes(numbers.flat_map(f32::to_le_bytes).collect()))
}

/// The cells whose square is under a point, whether or not their content is.
fn cells_of_squares(world: &World, point: [f64; 2]) -> Outcome<Vec<CellKey>> {
    let mut keys = Vec::new();
    for grid in world.grids().iter().filter(|it| !it.always_loaded) {
        for level in 0..=grid.hlod_levels {
            let square = |depth: f64| {
                point.map(|at| (at * depth.exp2() / grid.cell_size_at(level)).floor() as i32)
            };
            let [x, z] = square(0.0);
            let mut whole = CellKey::new(grid.id(), x, z);
            whole.level = level;
            if let Some(id) = world.find_block(whole.block())? {
                let block = world.block(id)?;
                let listed = block.cells().map(|it| it.key());
                keys.extend(listed.filter(|it| [it.x, it.z] == square(it.depth.into())));
            }
        }
    }
    Ok(keys)
}

/// The ids of the chosen cells that have their square or their content at a point, finest first.
pub(super) fn cells(world: &World, question: &Question) -> Outcome<Answer> {
    let (filter, [x, z]) = (CellFilter::of(world, question)?, question.numbers("at")?);
    let mut request = Explain::default();
    request.at = Some([x, 0.0, z]);
    let under = cells_of_squares(world, [x, z])?;
    let mut keys = match request.cells(world) {
        Err(fault) if fault.code == ErrorCode::NoSuchCell => Vec::new(),
        found => found?,
    };
    keys.retain(|key| !under.contains(key));
    keys.extend(&under);
    keys.retain(|key| filter.takes(key.grid, key.level, key.layer));
    // Neighbours' content may reach over the point too, but the square under it is what was meant.
    keys.sort_by_key(|key| {
        let size = world
            .grid(key.grid)
            .map_or(1.0, |it| it.cell_size_at(key.level));
        (!under.contains(key), size as u64)
    });
    let ids = keys.into_iter().map(|key| world.cell_id(key));
    Ok(Answer::Json(ids.take(MOST_LISTED).collect()))
}

/// What the container says of one cell. A damaged one still has its entry in the index.
pub(super) fn cell(world: &World, question: &Question) -> Outcome<Answer> {
    let id = question.text("cell")?;
    let missing = || format!("there is no cell {id:?}");
    let key = world.cell_key(id).ok_or_else(missing)?;
    let block = world.block(world.find_block(key.block())?.ok_or_else(missing)?)?;
    let cell = block.find(key).ok_or_else(missing)?;
    let assets = cell.assets().take(MOST_LISTED).map(|it| {
        json!({ "hash": it.hash(), "kind": String::from_utf8_lossy(&it.kind()), "bytes": it.bytes() })
    });
    let levels = cell.finer_levels().take(MOST_LISTED).map(|it| {
        json!({ "of": it.of, "level": it.asset.level(), "bytes": it.asset.bytes(), "distance": it.distance })
    });
    let stored = || -> Outcome<Value> {
        let bytes = world.read_cell(cell.extent())?;
        let view = CellView::new(&bytes)?;
        let sections = view.sections().map(|it| {
            let (tag, channel) = (String::from_utf8_lossy(&it.tag), it.channel.to_string());
            json!({ "tag": tag, "channel": channel, "bytes": it.bytes.len() })
        });
        let entities = EntitiesView::of(&view)?;
        let ids = entities
            .iter()
            .take(MOST_LISTED)
            .map(|it| it.id.into_owned());
        Ok(json!({ "sections": Value::from_iter(sections), "entities": Value::from_iter(ids) }))
    };
    Ok(Answer::Json(json!({
        "id": id,
        "level": key.level,
        "layer": world.layers().iter().find(|it| it.id() == key.layer).map(|it| &it.name),
        "hash": cell.hash(),
        "bounds": cell.bounds(),
        "bytes": cell.bytes(),
        "priority": cell.priority(),
        "assets": Value::from_iter(assets),
        "finer_levels": Value::from_iter(levels),
        "stored": stored().unwrap_or_else(|error| json!({ "damage": error.to_string() })),
    })))
}

/// The map of `openacre budget`, with its pixels as `f32` in base64, and what its worst figure is made of.
pub(super) fn worst_case(world: &World, grid: Option<&str>) -> Outcome<Answer> {
    let mut settings = worst_case::Settings::default();
    settings.grid = grid.map(str::to_owned);
    let found = worst_case::survey(world, &settings)?;
    let parts = found.breakdown(world, settings.channels)?;
    let pixels = found
        .map
        .bytes
        .iter()
        .flat_map(|&it| (it as f32).to_le_bytes());
    Ok(Answer::Json(json!({
        "worst_bytes": found.worst_bytes,
        "worst_at": found.worst_at,
        "median_bytes": found.median_bytes,
        "shares": parts.shares,
        "assets": parts.assets[..parts.assets.len().min(MOST_LISTED)],
        "corner": found.map.corner,
        "pixel": found.map.pixel,
        "size": found.map.size,
        "bytes": BASE64_STANDARD.encode(pixels.collect::<Vec<_>>()),
    })))
}
