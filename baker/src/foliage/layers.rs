//! Reads a world's layer files and point clouds, and gives their plants to cells.

use std::collections::BTreeMap;
use std::sync::Arc;

use openacre_foliage::formats::{self, Points};
use openacre_foliage::{Anchor, Area, Entry, Id, Instance, Layer, LayerKind, Layers, Site};
use openacre_worldpart::{CellKey, ContentHash};

use super::FoliagePlan;
use crate::error::{Error, Fault};
use crate::source::{ImportedPoints, Input, Reader, WorldSource};
use crate::spatial_hash::SpatialHash;
use crate::terrain::Terrain;

/// The ids that release 0.1.0 gave to imported plants, and those that they have now.
pub(super) type FormerIds = Arc<[(Id, Id)]>;

pub(super) fn read(
    reader: &Reader<'_>,
    site: &Site<'_>,
    warnings: &mut Vec<String>,
) -> Result<(Layers, FormerIds), Error> {
    let source = reader.source;
    let (files, mut layers) = (&source.foliage_layers, Layers::default());
    let explain = |key: &str, cause: String| {
        source.explain(Fault::new(format!("foliage_layers.{key}"), cause))
    };
    let read = |key, input: &Input<Layer>, kind, command| {
        let layer = reader.load(input, |path| {
            let hint = if path.exists() {
                String::new()
            } else {
                format!("; `openacre foliage {command}` makes it")
            };
            formats::read_layer(path).map_err(|cause| explain(key, format!("{cause}{hint}")))
        })?;
        if layer.kind == kind {
            Ok(Arc::unwrap_or_clone(layer))
        } else {
            Err(explain(
                key,
                format!("the file holds a layer of another kind: {:?}", layer.kind),
            ))
        }
    };
    layers.procedural = files
        .procedural
        .as_ref()
        .map(|it| read("procedural", it, LayerKind::Procedural, "scatter"))
        .transpose()?;
    layers.hand = files
        .hand
        .as_ref()
        .map(|it| read("hand", it, LayerKind::Hand, "edit"))
        .transpose()?
        .unwrap_or_default();
    let mut former_ids = Vec::new();
    for (index, table) in files.imported.iter().enumerate() {
        let key = format!("imported[{index}].file");
        let mut settings = formats::Settings::default();
        (settings.space, settings.decimal) = (table.space, table.decimal);
        settings.optional_height = table.on_ground;
        settings.type_attribute.clone_from(&table.type_attribute);
        let points = reader.load(&table.file, |path| formats::read(path, &settings));
        let points = points.map_err(|cause| explain(&key, cause.to_string()))?;
        warnings.extend_from_slice(&points.warnings);
        let layer = import(&points, table, source, site).map_err(|cause| explain(&key, cause))?;
        let mut repeated = 0;
        for earlier in &mut layers.imported {
            repeated += resolve_clashes(earlier, &layer, points.has_own_ids);
        }
        if repeated > 0 {
            let place = source.place_of(format!("foliage_layers.{key}"));
            warnings.push(format!("{place}points replace an earlier file's that have the same id, or the same type and position: {repeated} in all"));
        }
        layers.imported.push(layer);
        former_ids.extend_from_slice(&points.former_ids);
    }
    for (former, id) in &former_ids {
        if let Some(entry) = layers.hand.entries.remove(former) {
            layers.hand.entries.entry(*id).or_insert(entry);
        }
    }
    Ok((layers, former_ids.into()))
}

/// Ids that were made up in reading can clash by chance, as when two files have one name. Gives the
/// earlier plant of each such pair another id, and returns how many plants are rightly replaced.
fn resolve_clashes(earlier: &mut Layer, later: &Layer, has_own_ids: bool) -> usize {
    let mut replaced = 0;
    for (&id, entry) in &later.entries {
        let Some(old) = earlier.entries.get(&id) else {
            continue;
        };
        if has_own_ids || (&old.species, old.position) == (&entry.species, entry.position) {
            replaced += 1;
        } else if let Some(old) = earlier.entries.remove(&id) {
            // With its place in the hash, the plants of three such files stay apart too.
            let name = format!("{id} {} {:?}", old.species, old.position);
            let hash = ContentHash::of(name.as_bytes());
            let [low, _]: [[u8; 8]; 2] = bytemuck::cast(hash);
            earlier.entries.insert(Id(u64::from_le_bytes(low)), old);
        }
    }
    replaced
}

fn import(
    points: &Points,
    table: &ImportedPoints,
    source: &WorldSource,
    site: &Site<'_>,
) -> Result<Layer, String> {
    let types: Vec<_> = points
        .types
        .iter()
        .map(|name| species_of(name, table, source, site))
        .collect::<Result<_, _>>()?;
    let mut layer = Layer::new(LayerKind::Imported);
    for &(mut plant) in &points.instances {
        let species = &site.species[*types
            .get(plant.species as usize)
            .ok_or("a point has no type")? as usize];
        let entry = match site
            .surface
            .height(plant.position_xz())
            .filter(|_| table.on_ground)
        {
            Some(height) => {
                (plant.position[1], plant.species) =
                    (height - species.sink, types[plant.species as usize]);
                Entry::following(site, &plant).map_err(|cause| cause.to_string())?
            }
            None if table.on_ground => {
                return Err(format!(
                    "there is no terrain under the point at {:?}",
                    plant.position
                ));
            }
            None => Entry::new(&species.name, Anchor::Fixed, &plant),
        };
        layer.entries.insert(plant.id, entry);
    }
    Ok(layer)
}

/// `StaticMesh'/Game/Trees/Pine.Pine'` and `trees/pine.fbx` are both the foliage `pine`.
fn species_of(
    name: &str,
    table: &ImportedPoints,
    source: &WorldSource,
    site: &Site<'_>,
) -> Result<u32, String> {
    let stem = name
        .trim_end_matches('\'')
        .rsplit(['/', '\\'])
        .next()
        .and_then(|last| last.split('.').next())
        .unwrap_or(name);
    let types = || source.foliage.iter();
    let namesake = types()
        .find(|it| it.species.name == name || it.asset.as_deref() == Some(name))
        .or_else(|| types().find(|it| it.species.name.eq_ignore_ascii_case(stem)));
    let chosen = table
        .types
        .get(name)
        .or(namesake.map(|it| &it.species.name))
        .or(table.species.as_ref());
    let chosen = chosen.ok_or_else(|| match name {
        "" => "its points name no type; set `type`".to_owned(),
        _ => format!("no [[foliage]] matches the type {name:?}; add one, or set `types` or `type`"),
    })?;
    site.species_named(chosen).map_err(|error| error.message)
}

impl FoliagePlan<'_> {
    /// Gives the layers' plants their poses and their cells.
    pub(super) fn place_layers(&mut self, source: &WorldSource, terrain: Option<&Terrain<'_>>) {
        let (site, mut stored_plants) = (self.site(), BTreeMap::<_, Vec<_>>::new());
        let (mut solid, mut hidden, mut left_out) =
            (Vec::new(), Vec::new(), BTreeMap::<_, usize>::new());
        for (id, entry) in self.layers.entries() {
            if self.layers.procedural.is_none() {
                hidden.extend(
                    site.scattered_positions(id)
                        .map(|home| (Area::new(home, home), id)),
                );
            }
            let shows = |plant: &Instance| {
                let spot = Area::new(plant.position_xz(), plant.position_xz());
                self.with_clearings(spot, |site| self.layers.shows_stored(&site, plant))
            };
            let plant = match entry.plant(id, &site) {
                Ok(Some(plant)) if !shows(&plant) => continue,
                Ok(Some(plant)) => plant,
                Ok(None) if entry.anchor == Anchor::Deleted => continue,
                Ok(None) => {
                    *left_out
                        .entry("there is no terrain there".to_owned())
                        .or_default() += 1;
                    continue;
                }
                Err(cause) => {
                    *left_out.entry(cause.message).or_default() += 1;
                    continue;
                }
            };
            let terrain_cell = terrain.and_then(|terrain| {
                let cell = |axis: usize| terrain.axes[axis].cell_under(plant.position_xz()[axis]);
                Some(CellKey::new(terrain.grid, cell(0)?, cell(1)?))
            });
            let [x, z] = plant
                .position_xz()
                .map(|at| (at / self.grid.cell_size).floor() as i32);
            let cell = terrain_cell.unwrap_or(CellKey::new(self.grid.id(), x, z));
            stored_plants
                .entry((cell.block(), cell))
                .or_default()
                .push(plant);
            solid.extend(self.trunk_of(&plant).map(|(_, radius)| {
                (
                    Area::new(plant.position_xz(), plant.position_xz()).grown(radius),
                    plant,
                )
            }));
        }
        for (cause, count) in left_out {
            let plants = if count == 1 { "plant is" } else { "plants are" };
            self.warnings.push(format!(
                "{}{count} {plants} left out: {cause}",
                source.place_of("foliage_layers".to_owned())
            ));
        }
        (self.stored_plants, self.with_trunks, self.hidden) = (
            stored_plants,
            SpatialHash::new(self.grid.cell_size, solid),
            SpatialHash::new(self.grid.cell_size, hidden),
        );
    }
}
