//! Whole bakes of terrain, from the world file to a folder in memory.

use std::{rc::Rc, time::Duration};

use tempfile::TempDir;

use crate::{Sides, time, worlds};

/// Samples along each side. The second terrain has ten times the area of the first.
pub(crate) const SIDES: [usize; 2] = [2049, 6477];

fn timed_bake(source: &TempDir, threads: usize) -> Duration {
    let into = worlds::memory_folder();
    time(|| worlds::bake(source.path(), into.path(), threads))
}

pub(super) fn scale() -> Sides {
    let [small, large] = SIDES.map(|side| {
        let (source, into) = (worlds::terrain_source(side, "r16"), worlds::memory_folder());
        let report = worlds::bake(source.path(), into.path(), 1).verify(drop);
        assert!(report.is_whole() && report.cells == ((side - 1).div_ceil(32) as u64).pow(2));
        source
    });
    Sides::new(
        move || 10 * timed_bake(&small, 1),
        move || timed_bake(&large, 1),
    )
}

pub(super) fn threads() -> Sides {
    let [raw, png] =
        ["r16", "png"].map(|extension| Rc::new(worlds::terrain_source(4097, extension)));
    let hashes = [(&raw, 1), (&raw, 2), (&png, 2)].map(|(source, threads)| {
        worlds::bake(source.path(), worlds::memory_folder().path(), threads).hash()
    });
    assert_eq!(hashes, [hashes[0]; 3]);
    let side = |source: &Rc<TempDir>, threads| {
        let source = source.clone();
        move || timed_bake(&source, threads)
    };
    Sides::new(side(&raw, 1), side(&raw, 2))
        .beside("from PNG on one", side(&png, 1))
        .beside("from PNG on two", side(&png, 2))
}
