//! Splits crowded cells into quarters, until each is under its grid's `split_bytes`. Terrain, foliage
//! and navigation stay in the whole square's cell.

use std::collections::BTreeMap;

use openacre_worldpart::{CellKey, ContentHash, Grid};
use rustc_hash::FxHashMap;

use super::{ObjectIndex, Objects};
use crate::assets::Asset;
use crate::grids::Grids;
use crate::terrain::Terrain;

const MAX_DEPTH: u16 = 4;
/// About what a prop, a body or an entity takes in its section, its text aside.
const RECORD_BYTES: u64 = 112;

struct Object {
    index: ObjectIndex,
    cell: CellKey,
    anchor: [f64; 3],
    text: usize,
    /// Each with its cost.
    assets: Vec<(ContentHash, u64)>,
}

/// `objects` are sorted, and stay so.
pub(crate) fn split(objects: &mut Objects<'_>, grids: &Grids, terrain: Option<&Terrain<'_>>) {
    let target = |cell: CellKey| Some((cell, grids.table(cell.grid).split_bytes?));
    let cells: BTreeMap<_, _> = objects.occupied(None).filter_map(target).collect();
    // The lists can be searched only until the first object is moved.
    let ranges: Vec<_> = cells.keys().map(|&it| objects.ranges_in(it)).collect();
    for ((&key, &target), ranges) in cells.iter().zip(ranges) {
        let own = ObjectIndex::all(ranges).map(|index| Object::of(index, objects));
        let mut own: Vec<_> = own.collect();
        let rule = Rule {
            cell_size: grids.with_id(key.grid).cell_size,
            target,
        };
        rule.assign(&mut own, key, terrain.map_or(0, |it| it.bytes_in(key)));
        own.iter()
            .for_each(|it| objects.set_cell(it.index, it.cell));
    }
    if !cells.is_empty() {
        objects.sort();
    }
}

impl Object {
    fn of(index: ObjectIndex, objects: &Objects<'_>) -> Self {
        let (name, cell, anchor) = objects.label(index);
        let (mut text, mut assets) = (name.len(), Vec::new());
        let mut add = |asset: &Asset| assets.push((asset.hash(), asset.cost()));
        match index {
            ObjectIndex::Prop(it) => {
                let prop = objects.props.at(it);
                let own = prop.model.materials.iter().map(|material| &**material);
                let images = own.flat_map(|own| prop.material.unwrap_or(own).images());
                prop.model.assets().chain(images).for_each(|it| add(it));
            }
            ObjectIndex::Body(it) => add(&objects.bodies.at(it).shapes),
            ObjectIndex::Entity(it) => {
                let entity = &objects.entities[it].entity;
                text += entity.class.len() + entity.properties.len();
            }
        }
        Self {
            index,
            cell,
            anchor,
            text,
            assets,
        }
    }
}

struct Rule {
    cell_size: f64,
    target: u64,
}

impl Rule {
    /// Gives each object its cell at or below `key`, and returns the bytes of the largest such cell.
    fn assign(&self, objects: &mut [Object], key: CellKey, terrain_bytes: u64) -> u64 {
        let whole = terrain_bytes + bytes_of(objects);
        let has_finer_keys = key.x.abs().max(key.z.abs()) < Grid::MAX_COORDINATE / 2;
        if whole > self.target && key.depth < MAX_DEPTH && has_finer_keys {
            objects.sort_by_key(|it| self.quarter(key, it.anchor));
            let quarters = objects
                .chunk_by_mut(|a, b| self.quarter(key, a.anchor) == self.quarter(key, b.anchor));
            let largest = quarters
                .map(|objects| self.assign(objects, self.quarter(key, objects[0].anchor), 0))
                .fold(terrain_bytes, u64::max);
            // Quarters that all need the same large asset would be no lighter than the whole.
            if largest <= self.target || largest < whole - whole / 8 {
                return largest;
            }
        }
        objects.iter_mut().for_each(|it| it.cell = key);
        whole
    }

    fn quarter(&self, whole: CellKey, [x, _, z]: [f64; 3]) -> CellKey {
        let side = self.cell_size / f64::from(2 << whole.depth);
        let half =
            |start: i32, at: f64| 2 * start + i32::from(at >= f64::from(2 * start + 1) * side);
        let mut quarter = whole;
        (quarter.x, quarter.z) = (half(whole.x, x), half(whole.z, z));
        quarter.depth += 1;
        quarter
    }
}

fn bytes_of(objects: &[Object]) -> u64 {
    let assets = objects.iter().flat_map(|it| &it.assets);
    let assets: FxHashMap<_, _> = assets.copied().collect();
    let records = objects.iter().map(|it| RECORD_BYTES + it.text as u64);
    records.chain(assets.into_values()).sum()
}
