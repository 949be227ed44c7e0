//! Closing the gaps that removals leave among the ids.

use super::store::Store;
use super::{Domain, Element, Mesh, NONE};

/// Where [`Mesh::compact`] moved each element.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdMaps {
    maps: [Vec<u32>; 3],
}

impl IdMaps {
    /// The id that an element has now; `None` if it had been removed.
    pub fn get<K: Element>(&self, old: K) -> Option<K> {
        let new = self.moved(K::DOMAIN, old.raw());
        (new != NONE).then(|| K::from_raw(new))
    }

    #[inline]
    fn moved(&self, domain: Domain, old: u32) -> u32 {
        if domain != Domain::Corner {
            return self.maps[domain as usize]
                .get(old as usize)
                .copied()
                .unwrap_or(NONE);
        }
        match self.maps[Domain::Triangle as usize].get(old as usize / 3) {
            None | Some(&NONE) => NONE,
            Some(triangle) => triangle * 3 + old % 3,
        }
    }
}

impl Mesh {
    /// Renumbers the elements from 0, in the same order, and frees the memory of removed ones.
    /// Layer handles still fit.
    pub fn compact(&mut self) -> IdMaps {
        let live = Domain::ALL.map(|domain| self.live(domain).collect::<Vec<u32>>());
        let maps = IdMaps {
            maps: std::array::from_fn(|domain| {
                let mut map = vec![NONE; self.store.slots(Domain::ALL[domain])];
                live[domain]
                    .iter()
                    .zip(0..)
                    .for_each(|(&old, new)| map[old as usize] = new);
                map
            }),
        };
        let old = &self.store;
        let [vertices, edges, _, corners] = &live;
        let moved = |table: &[u32], rows: &[u32], domain| -> Vec<u32> {
            rows.iter()
                .map(|&row| maps.moved(domain, table[row as usize]))
                .collect()
        };
        let sides: Vec<u32> = edges
            .iter()
            .flat_map(|edge| [edge * 2, edge * 2 + 1])
            .collect();
        let store = Store {
            positions: vertices
                .iter()
                .map(|&vertex| old.positions[vertex as usize])
                .collect(),
            first_corner: moved(&old.first_corner, vertices, Domain::Corner),
            corner_vertex: moved(&old.corner_vertex, corners, Domain::Vertex),
            corner_edge: moved(&old.corner_edge, corners, Domain::Edge),
            corner_link: moved(&old.corner_link, corners, Domain::Corner),
            edge_corners: moved(&old.edge_corners, &sides, Domain::Corner),
            columns: std::array::from_fn(|domain| {
                let columns = old.columns[domain].iter().map(|column| {
                    let mut kept = column.blank();
                    kept.words
                        .reserve_exact(live[domain].len() * column.width());
                    live[domain]
                        .iter()
                        .for_each(|&row| kept.words.extend_from_slice(column.row(row)));
                    kept
                });
                columns.collect()
            }),
            ..Store::default()
        };
        self.replace(Self::of(store));
        maps
    }
}
