//! What a live edit keeps of the revision before it.

use std::collections::BTreeSet;

use openacre_foliage::Area;
use openacre_mesh_core::{Heightfield, Samples};
use openacre_worldpart::{CellKey, MemoryStorage};

use super::{PreviousTiles, read_cell};
use crate::source::{Grid, Input, Navmesh, Terrain};
use crate::{Inputs, NoEdits, Output, WorldSource, WorldState, bake};

/// Level terrain in one cell of 64 m, with 16 tiles.
fn field(height: u16) -> WorldSource {
    let mut source = WorldSource::default();
    source.grids.push(Grid::new("near", 64.0, 256.0));
    let heights = Heightfield::new(17, 17, Samples::U16(vec![height; 17 * 17])).unwrap();
    let terrain = source.terrain.insert(Terrain::new(Input::memory(heights)));
    (terrain.spacing, terrain.height_scale) = (Some([4.0; 2]), Some(1.0));
    source.navmesh.insert(Navmesh::default()).settings.tile_size = Some(16.0);
    source
}

#[test]
fn only_the_tiles_that_a_change_touches_are_built_again() {
    let (storage, settings) = (MemoryStorage::new(), Default::default());
    let low = bake(&field(10), Output::Memory(&storage), &settings, &NoEdits).unwrap();
    let previous = PreviousTiles {
        world: &low.world,
        changed: vec![Area::new([20.0, 20.0], [24.0, 40.0])],
    };
    let key = CellKey::new(low.world.grids()[0].id(), 0, 0);
    let high = Inputs::read(
        &field(20),
        &settings,
        Default::default(),
        |inputs, terrain| {
            let mut writer = inputs.open(Output::Memory(&storage))?;
            let state = WorldState::new(inputs, terrain.as_ref());
            state.write_cells(&[key].into(), &previous, &Default::default(), &writer)?;
            Ok(writer.publish()?.world)
        },
    );
    let built = read_cell(&high.unwrap(), key).unwrap().tiles(0).unwrap();
    let tiles = Vec::from_iter(built.tiles());
    let raised = (tiles.iter()).filter(|it| it.view().bounds().unwrap().min[1] > 15.0);
    let raised: BTreeSet<_> = raised.map(|it| [it.id().x, it.id().z]).collect();
    assert_eq!((tiles.len(), raised), (16, [[1, 1], [1, 2]].into()));
}
