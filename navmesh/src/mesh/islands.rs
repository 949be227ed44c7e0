//! Labels the parts of a navmesh that can be walked between, and lists the links that join them.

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
        let mut labels = Vec::new();
        let mut first = Vec::with_capacity(mesh.slots.len());
        for tile in &mesh.slots {
            let start = labels.len() as u32;
            first.push(start);
            labels.extend(start..start + tile.parts);
        }
        for (tile, start) in mesh.slots.iter().zip(&first) {
            for &[part, slot, far_part] in &tile.touches {
                let [a, b] = [start + part, first[slot as usize] + far_part]
                    .map(|part| representative(&mut labels, part));
                labels[a.max(b) as usize] = a.min(b);
            }
        }
        // A label never points forward, so one pass settles them all.
        for part in 0..labels.len() {
            labels[part] = labels[labels[part] as usize];
        }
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

fn representative(labels: &mut [u32], mut part: u32) -> u32 {
    while labels[part as usize] != part {
        labels[part as usize] = labels[labels[part as usize] as usize];
        part = labels[part as usize];
    }
    part
}
