//! Splits crowded cells into quarters, until each is under its grid's `split_bytes`. Terrain, foliage
//! and navigation stay in the whole square's cell.

use openacre_worldpart::{CellKey, Grid};
use rustc_hash::FxHashMap;

use super::Objects;
use crate::assets::Asset;
use crate::grids::Grids;
use crate::terrain::Terrain;

const MAX_DEPTH: u16 = 4;
/// About what a prop, a body or an entity takes in its section, its text aside.
const RECORD_BYTES: u64 = 112;

struct Object<'a> {
    cell: &'a mut CellKey,
    anchor: [f64; 3],
    text: usize,
    assets: Vec<&'a Asset>,
}

pub(crate) fn split(objects: &mut Objects<'_>, grids: &Grids, terrain: Option<&Terrain<'_>>) {
    let target = |cell: &CellKey| grids.table(cell.grid).split_bytes;
    let props = objects
        .props
        .iter_mut()
        .filter(|it| target(&it.cell).is_some());
    let props = props.map(|it| {
        let own = it.model.materials.iter().map(|material| &**material);
        let images = own.flat_map(|own| it.material.unwrap_or(own).images());
        Object {
            anchor: it.anchor,
            text: it.name.len(),
            assets: it.model.assets().chain(images).map(|it| &**it).collect(),
            cell: &mut it.cell,
        }
    });
    let bodies = objects
        .bodies
        .iter_mut()
        .filter(|it| target(&it.cell).is_some());
    let bodies = bodies.map(|it| Object {
        anchor: it.anchor,
        text: it.name.len(),
        assets: vec![&it.shapes],
        cell: &mut it.cell,
    });
    let entities = objects
        .entities
        .iter_mut()
        .filter(|it| target(&it.cell).is_some());
    let entities = entities.map(|it| Object {
        anchor: it.anchor,
        text: it.entity.id.len() + it.entity.class.len() + it.entity.properties.len(),
        assets: Vec::new(),
        cell: &mut it.cell,
    });
    let mut objects: Vec<_> = props.chain(bodies).chain(entities).collect();
    objects.sort_by_key(|it| *it.cell);
    for objects in objects.chunk_by_mut(|a, b| a.cell == b.cell) {
        let key = *objects[0].cell;
        let rule = Rule {
            cell_size: grids.with_id(key.grid).cell_size,
            target: target(&key).expect("only such objects were taken"),
        };
        rule.assign(objects, key, terrain.map_or(0, |it| it.bytes_in(key)));
    }
}

struct Rule {
    cell_size: f64,
    target: u64,
}

impl Rule {
    /// Gives each object its cell at or below `key`, and returns the bytes of the largest such cell.
    fn assign(&self, objects: &mut [Object<'_>], key: CellKey, terrain_bytes: u64) -> u64 {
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
        objects.iter_mut().for_each(|it| *it.cell = key);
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

fn bytes_of(objects: &[Object<'_>]) -> u64 {
    let assets = objects.iter().flat_map(|it| &it.assets);
    let assets: FxHashMap<_, _> = assets.map(|it| (it.hash(), it.cost())).collect();
    let records = objects.iter().map(|it| RECORD_BYTES + it.text as u64);
    records.chain(assets.into_values()).sum()
}
