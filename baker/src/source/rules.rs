//! The limits on each value of a world's description. They need no other file to check.

use std::fmt::Display;
use std::ops::RangeInclusive;

use openacre_worldpart::{self as worldpart, AssetRef};
use rustc_hash::FxHashMap;

use super::{
    CellChoice, Collision, EngineAsset, Entity, Grid, Layer, Material, PlacedScene, Placements,
    Prop, Terrain, WorldSource,
};
use crate::error::Fault;

/// How far anything may lie from the origin along an axis, in metres.
pub(crate) const MAX_COORDINATE: f64 = 1e9;
/// Past this, `f32` no longer holds a position inside a cell to a millimetre.
pub(crate) const MAX_CELL_SIZE: f64 = 32_768.0;
pub(crate) const SPACING: RangeInclusive<f64> = 0.001..=MAX_CELL_SIZE;
const COORDINATES: RangeInclusive<f64> = -MAX_COORDINATE..=MAX_COORDINATE;
pub(super) const DISTANCES: RangeInclusive<f64> = 0.0..=1e6;
const MAX_PAINT_LAYERS: usize = 64;

pub(crate) fn check(source: &WorldSource) -> Result<(), Fault> {
    each("grid", &source.grids, check_grid)?;
    check_grids_together(&source.grids)?;
    check_layers(&source.layers)?;
    each("material", &source.materials, check_material)?;
    distinct(
        "material",
        "name",
        source.materials.iter().map(|material| &material.name),
    )?;
    within("max_size", source.textures.max_size.as_slice(), 4..=16_384)
        .map_err(|fault| fault.within("textures"))?;
    if let Some(terrain) = &source.terrain {
        check_terrain(terrain).map_err(|fault| fault.within("terrain"))?;
    }
    super::splines::check(source)?;
    each("asset", &source.assets, check_asset)?;
    distinct(
        "asset",
        "name",
        source.assets.iter().map(|asset| &asset.name),
    )?;
    each("prop", &source.props, check_prop)?;
    each("placements", &source.placements, check_placements)?;
    super::foliage_rules::check(source)?;
    each("scene", &source.scenes, check_scene)?;
    each("entity", &source.entities, check_entity)?;
    distinct(
        "entity",
        "id",
        source.entities.iter().map(|entity| &entity.id),
    )
}

pub(super) fn each<T>(
    table: &str,
    items: &[T],
    check: fn(&T) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut items = items.iter().enumerate();
    items.try_for_each(|(index, item)| {
        check(item).map_err(|fault| fault.within(format!("{table}[{index}]")))
    })
}

/// Each of `names` is given, and differs from the others.
pub(super) fn distinct<'a>(
    table: &str,
    key: &str,
    names: impl Iterator<Item = &'a String>,
) -> Result<(), Fault> {
    let mut seen = FxHashMap::default();
    for (index, name) in names.enumerate() {
        let message = match seen.insert(name, index) {
            _ if name.is_empty() => "it is missing or empty".to_owned(),
            Some(first) => format!("{name:?} is also the {key} of {table}[{first}]"),
            None => continue,
        };
        return Err(Fault::new(format!("{table}[{index}].{key}"), message));
    }
    Ok(())
}

/// Checks the values under `key`.
///
/// # Errors
/// If one is outside `range`. NaN is in no range.
pub fn within<T: PartialOrd + Display>(
    key: &str,
    values: &[T],
    range: RangeInclusive<T>,
) -> Result<(), Fault> {
    match values.iter().find(|value| !range.contains(value)) {
        Some(value) => Err(Fault::new(
            key,
            format!("{value} is not from {} to {}", range.start(), range.end()),
        )),
        None => Ok(()),
    }
}

fn check_grid(grid: &Grid) -> Result<(), Fault> {
    within("cell_size", &[grid.cell_size], 1.0..=MAX_CELL_SIZE)?;
    within("hlod_triangles", &[grid.hlod_triangles], 64..=1 << 24)?;
    within("split_bytes", grid.split_bytes.as_slice(), 1024..=1 << 40)
}

fn check_layers(layers: &[Layer]) -> Result<(), Fault> {
    each("layer", layers, |layer| {
        check_layer_name("name", &layer.name)
    })?;
    distinct("layer", "name", layers.iter().map(|layer| &layer.name))
}

fn check_layer_name(key: &str, name: &str) -> Result<(), Fault> {
    worldpart::Layer::validate_all(&[worldpart::Layer::new(name)])
        .map_err(|cause| Fault::new(key, cause))
}

fn check_cell_choice(cell_choice: CellChoice<'_>) -> Result<(), Fault> {
    if cell_choice.always_loaded && cell_choice.grid.is_some() {
        let message = "give `grid` or `always_loaded`, not both";
        return Err(Fault::new("always_loaded", message));
    }
    (cell_choice.layer).map_or(Ok(()), |name| check_layer_name("layer", name))
}

fn check_grids_together(grids: &[Grid]) -> Result<(), Fault> {
    let (count, limit) = (grids.len(), worldpart::Grid::MAX_COUNT);
    if count > limit {
        let message = format!("{count} grids are more than the limit of {limit}");
        return Err(Fault::new(format!("grid[{limit}]"), message));
    }
    let stored: Vec<_> = grids.iter().map(Grid::stored).collect();
    // Growing the list finds the index, which the store's error does not give.
    (0..stored.len()).try_for_each(|last| {
        worldpart::Grid::validate_all(&stored[..=last]).map_err(|error| {
            Fault::new(
                format!("grid[{last}].{}", error.key),
                format!("{} is not {}", error.value, error.rule),
            )
        })
    })
}

fn check_material(material: &Material) -> Result<(), Fault> {
    within("color", &material.color, 0.0..=1.0)?;
    within("metallic", &[material.metallic], 0.0..=1.0)?;
    within("roughness", &[material.roughness], 0.0..=1.0)?;
    within("emissive", &material.emissive, 0.0..=1e6)?;
    within("alpha_cutoff", &[material.alpha_cutoff], 0.0..=1.0)?;
    if material.tile_size != 0.0 {
        within("tile_size", &[material.tile_size], 0.001..=1e6)?;
    }
    not_empty("engine", &material.engine)
}

fn not_empty(key: &str, name: &Option<String>) -> Result<(), Fault> {
    match name.as_deref() {
        Some("") => Err(Fault::new(
            key,
            "it is empty; give a name, or leave the key out",
        )),
        _ => Ok(()),
    }
}

fn check_terrain(terrain: &Terrain) -> Result<(), Fault> {
    if terrain.heightmap.is_some() != terrain.tiles.is_empty() {
        return Err(Fault::new("", "give either `heightmap` or `tiles`"));
    }
    within(
        "spacing",
        terrain.spacing.as_slice().as_flattened(),
        SPACING,
    )?;
    within("origin", &terrain.origin, COORDINATES)?;
    check_height_scaling(terrain.height_scale.unwrap_or(1.0), terrain.height_offset)?;
    if terrain.paint.len() > MAX_PAINT_LAYERS {
        let message = format!(
            "{} layers are more than the limit of {MAX_PAINT_LAYERS}",
            terrain.paint.len()
        );
        return Err(Fault::new("paint", message));
    }
    distinct(
        "paint",
        "name",
        terrain.paint.iter().map(|layer| &layer.name),
    )
}

pub(crate) fn check_height_scaling(scale: f64, offset: f64) -> Result<(), Fault> {
    within("height_scale", &[scale], -1e6..=1e6)?;
    within("height_offset", &[offset], COORDINATES)
}

fn check_asset(asset: &EngineAsset) -> Result<(), Fault> {
    within("memory", &[asset.memory], 0..=AssetRef::MAX_COST)?;
    match (asset.bounds, &asset.stand_in) {
        (Some(bounds), _) => (0..3).try_for_each(|axis| {
            within("bounds.min", &[bounds.min[axis]], COORDINATES)?;
            within(
                "bounds.max",
                &[bounds.max[axis]],
                bounds.min[axis]..=MAX_COORDINATE,
            )
        }),
        (None, Some(_)) => Ok(()),
        (None, None) => Err(Fault::new(
            "",
            "give `bounds` or `stand_in`, so that its size is known",
        )),
    }
}

pub(crate) fn check_prop(prop: &Prop) -> Result<(), Fault> {
    if (prop.mesh.is_some() || prop.pipeline.is_some()) == prop.asset.is_some() {
        return Err(Fault::new(
            "",
            "give either `mesh` or `asset`; a `pipeline` counts as a mesh",
        ));
    }
    if prop.pipeline.is_none() && !prop.variables.is_empty() {
        return Err(Fault::new(
            "variables",
            "there is no `pipeline` to give them to",
        ));
    }
    let has_own_shapes = prop.collision_mesh.is_some()
        || !matches!(prop.collision, Collision::Auto | Collision::None);
    if prop.asset.is_some() && has_own_shapes {
        return Err(Fault::new(
            "collision",
            "an engine's asset collides as its [[asset]] says, or as \"none\"",
        ));
    }
    check_lods(prop)?;
    not_empty("engine_material", &prop.engine_material)?;
    if prop.name.is_empty() && !prop.references.is_empty() {
        return Err(Fault::new(
            "references",
            "a prop that refers to others needs a `name`",
        ));
    }
    check_cell_choice(prop.cell_choice())?;
    check_pose(prop.position, prop.rotation, prop.euler, prop.scale)
}

fn check_lods(prop: &Prop) -> Result<(), Fault> {
    if prop.asset.is_some() && !prop.lods.is_empty() {
        return Err(Fault::new(
            "lods",
            "an engine's asset has the engine's own LODs",
        ));
    }
    let mut nearer = 0.0;
    for (index, lod) in prop.lods.iter().enumerate() {
        within(
            "distance",
            lod.distance.as_slice(),
            nearer..=*DISTANCES.end(),
        )
        .map_err(|fault| fault.within(format!("lods[{index}]")))?;
        nearer = lod.distance.unwrap_or(nearer);
    }
    Ok(())
}

fn check_placements(table: &Placements) -> Result<(), Fault> {
    if table.mesh.is_some() && table.asset.is_some() {
        return Err(Fault::new("asset", "give `mesh` or `asset`, not both"));
    }
    not_empty("engine_material", &table.engine_material)
}

fn check_scene(scene: &PlacedScene) -> Result<(), Fault> {
    check_cell_choice(scene.cell_choice())?;
    check_pose(scene.position, scene.rotation, scene.euler, scene.scale)
}

fn check_entity(entity: &Entity) -> Result<(), Fault> {
    check_cell_choice(entity.cell_choice())?;
    check_pose(entity.position, entity.rotation, entity.euler, entity.scale)
}

/// Checks the keys that place a prop, a scene or an entity.
///
/// # Errors
/// If a value is out of range, or both kinds of rotation are given.
pub fn check_pose(
    position: [f64; 3],
    rotation: Option<[f64; 4]>,
    euler: Option<[f64; 3]>,
    scale: [f64; 3],
) -> Result<(), Fault> {
    within("position", &position, COORDINATES)?;
    within("euler", euler.as_slice().as_flattened(), -1e6..=1e6)?;
    within("scale", &scale, -1e6..=1e6)?;
    if let Some(flat) = scale.iter().find(|factor| factor.abs() < 1e-9) {
        return Err(Fault::new("scale", format!("{flat} would flatten it")));
    }
    let Some(rotation) = rotation else {
        return Ok(());
    };
    if euler.is_some() {
        return Err(Fault::new(
            "euler",
            "give a quaternion or Euler angles, not both",
        ));
    }
    // Loose enough for [0, 0.7, 0, 0.7], and tight enough to catch an axis with an angle.
    let length = rotation.iter().map(|part| part * part).sum::<f64>().sqrt();
    if !(0.95..=1.05).contains(&length) {
        let message = format!("{rotation:?} is not a unit quaternion; for degrees, use `euler`");
        return Err(Fault::new("rotation", message));
    }
    Ok(())
}
