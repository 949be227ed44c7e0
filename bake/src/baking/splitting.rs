//! Splits crowded cells into quarters, until each is under its grid's `split_bytes`. Ground, foliage
//! and navigation stay in the whole square's cell.

use openacre_worldpart::{CellKey, Grid};
use rustc_hash::FxHashMap;

use super::grids::Grids;
use super::ground::Ground;
use super::look::Asset;
use super::population::Population;

const MAX_DEPTH: u16 = 4;
/// About what a prop, a body or an entity takes in its section, its text aside.
const RECORD_BYTES: u64 = 112;

struct Thing<'a> {
    cell: &'a mut CellKey,
    anchor: [f64; 3],
    text: usize,
    assets: Vec<&'a Asset>,
}

pub(super) fn split(population: &mut Population<'_>, grids: &Grids, ground: Option<&Ground<'_>>) {
    let target = |cell: &CellKey| grids.table(cell.grid).split_bytes;
    let props = population
        .props
        .iter_mut()
        .filter(|it| target(&it.cell).is_some());
    let props = props.map(|it| {
        let own = it.model.looks.iter().map(|look| &**look);
        let images = own.flat_map(|own| &it.look.unwrap_or(own).images);
        Thing {
            anchor: it.anchor,
            text: it.name.len(),
            assets: it.model.assets().chain(images).map(|it| &**it).collect(),
            cell: &mut it.cell,
        }
    });
    let bodies = population
        .bodies
        .iter_mut()
        .filter(|it| target(&it.cell).is_some());
    let bodies = bodies.map(|it| Thing {
        anchor: it.anchor,
        text: it.name.len(),
        assets: vec![&it.shapes],
        cell: &mut it.cell,
    });
    let entities = population
        .entities
        .iter_mut()
        .filter(|it| target(&it.cell).is_some());
    let entities = entities.map(|it| Thing {
        anchor: it.anchor,
        text: it.entity.id.len() + it.entity.class.len() + it.entity.properties.len(),
        assets: Vec::new(),
        cell: &mut it.cell,
    });
    let mut things: Vec<_> = props.chain(bodies).chain(entities).collect();
    things.sort_by_key(|it| *it.cell);
    for things in things.chunk_by_mut(|a, b| a.cell == b.cell) {
        let key = *things[0].cell;
        let rule = Rule {
            cell_size: grids.with_id(key.grid).cell_size,
            target: target(&key).expect("only such things were taken"),
        };
        rule.settle(things, key, ground.map_or(0, |it| it.bytes_in(key)));
    }
}

struct Rule {
    cell_size: f64,
    target: u64,
}

impl Rule {
    /// Gives each thing its cell at or below `key`, and returns the bytes of the largest such cell.
    fn settle(&self, things: &mut [Thing<'_>], key: CellKey, ground_bytes: u64) -> u64 {
        let whole = ground_bytes + bytes_of(things);
        let has_finer_keys = key.x.abs().max(key.z.abs()) < Grid::MAX_COORDINATE / 2;
        if whole > self.target && key.depth < MAX_DEPTH && has_finer_keys {
            things.sort_by_key(|it| self.quarter(key, it.anchor));
            let quarters = things
                .chunk_by_mut(|a, b| self.quarter(key, a.anchor) == self.quarter(key, b.anchor));
            let largest = quarters
                .map(|things| self.settle(things, self.quarter(key, things[0].anchor), 0))
                .fold(ground_bytes, u64::max);
            // Quarters that all need the same large asset would be no lighter than the whole.
            if largest <= self.target || largest < whole - whole / 8 {
                return largest;
            }
        }
        things.iter_mut().for_each(|it| *it.cell = key);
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

fn bytes_of(things: &[Thing<'_>]) -> u64 {
    let assets = things.iter().flat_map(|it| &it.assets);
    let assets: FxHashMap<_, _> = assets.map(|it| (it.hash(), it.cost())).collect();
    let records = things.iter().map(|it| RECORD_BYTES + it.text as u64);
    records.chain(assets.into_values()).sum()
}
