//! Adds a game's own section to a bake: the ambient sounds of each cell. When one sound moves, only
//! its cell is built again.
//!
//! `openacre::bake` and a live world take the same `BakeSettings`, and so the same content.

use std::collections::BTreeMap;

use openacre_baker::cell::{BakedCell, Content, Part};
use openacre_baker::source::Grid;
use openacre_baker::worldpart::{BlockKey, Bounds, CellKey, Channel, MemoryStorage, NameId, Tag};
use openacre_baker::{BakeSettings, Error, Fingerprint, NoEdits, Output, WorldSource, bake};

const CELL_SIZE: f64 = 64.0;
const TAG: Tag = *b"snds";
const VERSION: u16 = 1;

/// The positions of the sounds, by cell.
struct Sounds(BTreeMap<CellKey, Vec<[f64; 3]>>);

impl Sounds {
    fn new(positions: &[[f64; 3]]) -> Self {
        let mut cells = BTreeMap::<_, Vec<_>>::new();
        for &position in positions {
            let [x, _, z] = position.map(|at| (at / CELL_SIZE).floor() as i32);
            let cell = CellKey::new(NameId::of("near"), x, z);
            cells.entry(cell).or_default().push(position);
        }
        Self(cells)
    }
}

impl Content for Sounds {
    fn blocks(&self) -> Vec<BlockKey> {
        self.0.keys().map(CellKey::block).collect()
    }

    fn cells(&self, block: BlockKey) -> Vec<CellKey> {
        let cells = self.0.keys().copied();
        cells.filter(|cell| cell.block() == block).collect()
    }

    fn fingerprint(&self, cell: CellKey, print: &mut Fingerprint) -> bool {
        let Some(positions) = self.0.get(&cell) else {
            return false;
        };
        print.value(VERSION).list(positions);
        true
    }

    fn build(&self, cell: CellKey) -> Result<Part<'_>, Error> {
        let positions = &self.0[&cell];
        let bounds = Bounds::of_points(positions.iter().copied()).expect("the cell has a sound");
        Ok(Part::new(bounds, move |cell| {
            let numbers = positions.iter().flat_map(|&position| cell.local(position));
            let bytes = numbers.flat_map(f32::to_le_bytes).collect();
            cell.section(TAG, VERSION, Channel::GAME, bytes);
            Ok(())
        }))
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut source = WorldSource::default();
    source.grids.push(Grid::new("near", CELL_SIZE, 256.0));
    let storage = MemoryStorage::default();
    let bake_with = |positions: &[[f64; 3]]| {
        let mut settings = BakeSettings::default();
        settings.add_content("sounds", Sounds::new(positions));
        bake(&source, Output::Memory(&storage), &settings, &NoEdits)
    };

    let mut positions = [[10.0, 2.0, 10.0], [30.0, 5.0, 20.0], [500.0, 0.0, 90.0]];
    println!("first bake: {} cells built", bake_with(&positions)?.rebuilt);
    positions[0][1] += 1.0;
    let baked = bake_with(&positions)?;
    println!("after moving a sound: {} built", baked.rebuilt);

    let key = CellKey::new(NameId::of("near"), 0, 0);
    let extent = baked.world.find_cell(key)?.ok_or("the cell is missing")?;
    let cell = BakedCell::read(&baked.world, key, extent)?;
    let section = cell.view().section(TAG).ok_or("the section is missing")?;
    println!("{} has {} sounds", cell.id, section.bytes.len() / 12);
    Ok(())
}
