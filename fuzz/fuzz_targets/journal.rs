//! The journal of edits, read and replayed by a bake of a small world.
//!
//! A line that starts with `{` is given its number and its checksum. Any other is kept as it is.

#![no_main]

use std::sync::LazyLock;

use openacre::source::{Foliage, Grid, Input, PaintLayer, Prop, Terrain};
use openacre::{BakeSettings, Baked, Error, MemoryStorage, WorldSource};
use openacre_foliage::Species;
use openacre_fuzz::golden;
use openacre_mesh_core::{Heightfield, IndexedMesh, Raster, Samples};
use openacre_worldpart::ContentHash;

openacre_fuzz::target!(seeds, run);

/// It has what the golden journal names.
static SOURCE: LazyLock<WorldSource> = LazyLock::new(|| {
    let corners = vec![[0.0; 3], [2.0, 0.0, 0.0], [0.0, 2.0, 0.0], [0.0, 0.0, 2.0]];
    let solid = IndexedMesh::new(corners, vec![[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]);
    let model = Input::memory(solid.into());
    let heights = Heightfield::new(17, 17, Samples::U16(vec![10; 17 * 17])).unwrap();
    let mut terrain = Terrain::new(Input::memory(heights));
    terrain.spacing = Some([8.0; 2]);
    let weights = Input::memory(Raster::from_u8(2, 2, vec![0; 4]).unwrap());
    terrain.paint.push(PaintLayer::new("gravel", weights));

    let mut source = WorldSource::default();
    source.grids.push(Grid::new("near", 64.0, 256.0));
    source.terrain = Some(terrain);
    let prop = |name| Prop::new(name, model.clone(), [63.0, 9.5, 63.0]);
    source.props = vec![prop("crate"), prop("twin")];
    source
        .foliage
        .push(Foliage::new(Species::new("pine", 30.0), model));
    source.edits = Some(std::env::temp_dir().join(format!("fuzz-{}.edits", std::process::id())));
    source
});

const MORE: &str = r#"{"id":"a","op":"subtract","shape":{"box":{"min":[60,8,60],"max":[64,12,64]}},"paint":"gravel"}
{"id":"b","op":"add","prop":"crate","shape":{"mesh":{"positions":[[63,10,63],[66,10,63],[63,13,63],[63,10,66]],"triangles":[[0,2,1],[0,1,3],[0,3,2],[1,2,3]]}}}
{"id":"c","op":"place","prop":"new","like":"crate","position":[5,10,5],"rotation":[0,1,0,0],"scale":[1,2,1]}
{"id":"d","op":"paint_foliage","center":[9,10,9],"radius":4,"outcomes":[{"plants":[{"id":7,"procedural":false,"entry":{"foliage":"pine","anchor":"ground","position":[9,0,9],"rotation":[0,0,0,1],"scale":[1,1,1]}}]}]}
"#;

fn seeds() -> Vec<Vec<u8>> {
    let whole = str::from_utf8(golden!("bake/tests/golden/world-v1.edits")).unwrap();
    let records = whole.lines().filter_map(|line| line.get(line.find('{')?..));
    let records: Vec<_> = records.chain(MORE.lines()).collect();
    let runs = records.chunks(1).chain(records.chunks(6));
    let texts = runs.map(|run| format!("openacre-edits 1\n{}\n", run.join("\n")));
    let seeds: Vec<_> = texts.map(String::into_bytes).collect();
    assert!(seeds.iter().all(|seed| run(seed).is_ok()));
    seeds
}

fn run(input: &[u8]) -> Result<Baked, Error> {
    let (mut journal, mut number) = (Vec::new(), 0);
    for line in input.split_inclusive(|&it| it == b'\n') {
        if line.starts_with(b"{") {
            number += 1;
            let body = [format!("{number} ").as_bytes(), line.trim_ascii()].concat();
            let checksum = ContentHash::of(&body).to_string();
            journal.extend(format!("{checksum:.16} {number} ").bytes());
        }
        journal.extend(line);
    }
    let path = SOURCE.edits.as_ref().unwrap();
    std::fs::write(path, journal).unwrap();
    let baked = openacre::bake_in_memory(&SOURCE, &MemoryStorage::new(), &BakeSettings::default());
    std::fs::remove_file(path).unwrap();
    baked
}
