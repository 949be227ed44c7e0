//! Labels the parts of a navmesh that can be walked between, and lists the links that join them.

use openacre_mesh_core::DisjointSets;

use super::NavMesh;
use super::attached::{Key, Kinds};
use crate::TileId;

/// A kind of link from one island to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ferry {
    pub(crate) from: u32,
    pub(crate) to: u32,
    pub(crate) area: u8,
    pub(crate) flags: u16,
}

#[derive(Debug)]
pub(crate) struct Islands {
    /// Where each slot's parts start in `labels`.
    first: Vec<u32>,
    labels: Vec<u32>,
    ferries: Vec<Ferry>,
    pub(crate) polygon_kinds: Kinds,
    pub(crate) link_areas: u64,
}

/// All that the labels take from a tile that no link is near.
#[derive(PartialEq)]
pub(super) struct Joins {
    slot: u32,
    parts: u32,
    touches: Vec<[u32; 3]>,
    kinds: (u64, u16, u16),
}

impl NavMesh {
    fn joins(&self, slot: u32) -> Option<Joins> {
        let tile = self.slot(slot);
        let has_links =
            !tile.landings.is_empty() || !self.link_ends.meeting(&tile.reach()).is_empty();
        (!has_links).then(|| Joins {
            slot,
            parts: tile.parts,
            touches: tile.touches.clone(),
            kinds: (
                tile.kinds.areas,
                tile.kinds.flags_on_any,
                tile.kinds.flags_on_all,
            ),
        })
    }

    /// Sets the labels aside while a tile is replaced.
    pub(super) fn take_islands(&mut self, replaced: TileId) -> Option<(Islands, Joins)> {
        let islands = self.islands.take()?;
        Some((islands, self.joins(*self.by_id.get(&replaced)?)?))
    }

    /// Puts them back if the new tile joins the same parts, as it does round most obstacles.
    pub(super) fn restore_islands(&mut self, taken: Option<(Islands, Joins)>, slot: u32) {
        if let Some((islands, _)) = taken.filter(|it| self.joins(slot).as_ref() == Some(&it.1)) {
            self.islands = islands.into();
        }
    }
}

impl Islands {
    /// Takes time in proportion to the tiles and links, not to the polygons.
    pub(super) fn new(mesh: &NavMesh) -> Self {
        let (mut first, mut count) = (Vec::with_capacity(mesh.slots.len()), 0);
        for tile in &mesh.slots {
            first.push(count);
            count += tile.parts;
        }
        let mut parts = DisjointSets::new(count as usize);
        for (tile, start) in mesh.slots.iter().zip(&first) {
            for &[part, slot, far_part] in &tile.touches {
                parts.join_all([start + part, first[slot as usize] + far_part]);
            }
        }
        let labels = parts.into_names();
        let kinds = mesh.slots.iter().map(|tile| tile.kinds);
        let mut islands = Self {
            first,
            labels,
            ferries: Vec::new(),
            polygon_kinds: kinds.fold(Kinds::default(), Kinds::union),
            link_areas: 0,
        };
        for (tile, slot) in mesh.slots.iter().zip(0..) {
            for hop in &tile.hops {
                let polygon = hop.from;
                let [from, to] = [Key { slot, polygon }, hop.to].map(|end| islands.of(mesh, end));
                let (area, flags) = (hop.link.area, hop.link.flags);
                islands.link_areas |= 1 << area;
                if from != to {
                    islands.ferries.push(Ferry {
                        from,
                        to,
                        area,
                        flags,
                    });
                }
            }
        }
        islands.ferries.sort_unstable();
        islands.ferries.dedup();
        islands
    }

    #[inline]
    pub(crate) fn of(&self, mesh: &NavMesh, key: Key) -> u32 {
        self.labels[(self.first[key.slot as usize] + mesh.entry(key).part) as usize]
    }

    pub(crate) fn ferries_from(&self, island: u32) -> impl Iterator<Item = &Ferry> {
        let first = self.ferries.partition_point(|ferry| ferry.from < island);
        (self.ferries[first..].iter()).take_while(move |ferry| ferry.from == island)
    }
}
