//! Labels the parts of a navmesh that can be walked between, and lists the links that join them.

use openacre_mesh_core::DisjointSets;

use super::NavMesh;
use super::attached::{Key, Kinds};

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
