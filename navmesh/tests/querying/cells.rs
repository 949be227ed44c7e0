//! The part of the coarse graph that a cell stores.

use openacre_navmesh::{CoarseGraph, Tile, TileSummary};

use crate::attaching::linked_tiles;
use crate::levels::*;
use crate::paths::seeds;

/// The tiles of a level with three area types, before and after half of them have changed.
fn before_and_after(seed: u64) -> [Vec<Tile>; 2] {
    let mut random = fastrand::Rng::with_seed(seed);
    let [before, other] = [seed, seed + 1].map(|seed| {
        let mut level = Level::random(seed, 16);
        for (number, cell) in level.cells.iter_mut().enumerate() {
            *cell = cell.map(|_| (number / 40 % 3) as u8);
        }
        linked_tiles(&level, 8, &mut random)
    });
    let after = [&before[..2], &other[2..]].concat();
    [before, after]
}

#[test]
fn a_section_gives_the_summaries_of_the_tiles_beside_it_even_if_it_was_made_for_others() {
    for seed in seeds(10) {
        let [before, after] = before_and_after(seed);
        let section = CoarseGraph::write_cell_section(&before, None).unwrap();
        for tiles in [&before, &after] {
            let made = Vec::from_iter(tiles.iter().map(TileSummary::of));
            let read = CoarseGraph::read_cell_section(tiles, Some(&section)).unwrap();
            assert!(read == made, "seed {seed}");
        }
    }
}

#[test]
fn a_section_is_the_same_whatever_came_before_it() {
    for seed in seeds(10) {
        let [before, after] = before_and_after(seed);
        let [earlier, fresh] =
            [&before, &after].map(|it| CoarseGraph::write_cell_section(it, None).unwrap());
        for earlier in [&earlier[..], &earlier[..40]] {
            let section = CoarseGraph::write_cell_section(&after, Some(earlier)).unwrap();
            assert!(section == fresh, "seed {seed}");
        }
    }
}

#[test]
fn a_section_is_what_is_read_and_damage_to_it_is_refused_or_harmless() {
    let [tiles, _] = before_and_after(2);
    let (tiles, mut differing) = (&tiles[..1], 0);
    let section = CoarseGraph::write_cell_section(tiles, None).unwrap();
    let made = [TileSummary::of(&tiles[0])];
    assert!(section.len() < made[0].to_bytes().unwrap().len());
    for place in 0..section.len() {
        let mut damaged = section.clone();
        damaged[place] ^= 0x41;
        if let Ok(read) = CoarseGraph::read_cell_section(tiles, Some(&damaged)) {
            differing += usize::from(read != made);
            CoarseGraph::new(read).unwrap();
        }
    }
    assert!(differing > 0);
    assert!(CoarseGraph::read_cell_section(tiles, Some(&section[..40])).is_err());
}
