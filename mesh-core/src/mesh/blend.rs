//! Carrying all layers at once, without knowing what they are.
//!
//! Seams are found by comparing bits, so a blend of two values does not depend on their order, and
//! a blend of equal values is that value.

use std::marker::PhantomData;

use glam::DVec3;

use super::layers::{Column, MAX_WIDTH};
use super::{Blend, CornerId, Domain, EdgeId, Element, Mesh, VertexId};

type Row = [u32; MAX_WIDTH];

/// The values of some elements in all of one mesh's layers, kept for after they are removed.
#[derive(Clone, Debug)]
pub struct Saved<K> {
    /// For each layer, the rows one after another.
    layers: Vec<Vec<u32>>,
    rows: usize,
    element: PhantomData<fn(K)>,
}

impl<K: Element> Saved<K> {
    /// An empty table for the layers that the mesh has now.
    pub fn new(mesh: &Mesh) -> Self {
        Self {
            layers: vec![Vec::new(); mesh.columns(K::DOMAIN).len()],
            rows: 0,
            element: PhantomData,
        }
    }

    /// Saves an element's values, and returns their row. Rows count from 0.
    pub fn push(&mut self, mesh: &Mesh, id: K) -> usize {
        self.push_blend(mesh, &[(id, 1.0)])
    }

    /// Saves a weighted blend of elements' values, and returns its row.
    pub fn push_blend(&mut self, mesh: &Mesh, sources: &[(K, f64)]) -> usize {
        for (words, column) in self.layers.iter_mut().zip(mesh.columns(K::DOMAIN)) {
            words.extend_from_slice(
                &mix(column, sources, |id| column.row(id.raw()))[..column.width()],
            );
        }
        self.rows += 1;
        self.rows - 1
    }
}

impl Mesh {
    /// Gives an element another's values in every layer. Positions are not a layer.
    #[inline]
    pub fn copy_values<K: Element>(&mut self, to: K, from: K) {
        self.blend_values(to, &[(from, 1.0)]);
    }

    /// Gives an element a blend of others' values in every layer. The weights should sum to 1.
    #[inline]
    pub fn blend_values<K: Element>(&mut self, to: K, sources: &[(K, f64)]) {
        self.write_rows(K::DOMAIN, to.raw(), |_, column| {
            Some(mix(column, sources, |id| column.row(id.raw())))
        });
    }

    /// As [`copy_values`](Self::copy_values), from an element of another mesh.
    #[inline]
    pub fn copy_values_from<K: Element>(&mut self, to: K, other: &Self, from: K) {
        self.blend_values_from(to, other, &[(from, 1.0)]);
    }

    /// As [`blend_values`](Self::blend_values), from elements of another mesh. Layers are matched
    /// by name and type; one that the other mesh lacks is left as it is.
    #[inline]
    pub fn blend_values_from<K: Element>(&mut self, to: K, other: &Self, sources: &[(K, f64)]) {
        self.write_rows(K::DOMAIN, to.raw(), |_, column| {
            let theirs = other
                .columns(K::DOMAIN)
                .iter()
                .find(|theirs| theirs.matches(column))?;
            Some(mix(column, sources, |id| theirs.row(id.raw())))
        });
    }

    /// Gives an element the values of a saved row.
    #[inline]
    pub fn copy_saved<K: Element>(&mut self, to: K, saved: &Saved<K>, row: usize) {
        self.blend_saved(to, saved, &[(row, 1.0)]);
    }

    /// Gives an element a blend of saved rows. A layer added since is left as it is.
    #[inline]
    pub fn blend_saved<K: Element>(&mut self, to: K, saved: &Saved<K>, rows: &[(usize, f64)]) {
        self.write_rows(K::DOMAIN, to.raw(), |slot, column| {
            let (words, width) = (saved.layers.get(slot)?, column.width());
            Some(mix(column, rows, |row| &words[row * width..][..width]))
        });
    }

    /// Whether two elements have the same bits in every layer.
    #[inline]
    pub fn same_values<K: Element>(&self, a: K, b: K) -> bool {
        self.columns(K::DOMAIN)
            .iter()
            .all(|column| same(column.row(a.raw()), column.row(b.raw())))
    }

    /// Whether an edge's two triangles differ in any corner layer at either end: a UV seam, a hard
    /// edge or a jump in colour. A border is not a seam.
    #[inline]
    pub fn is_seam(&self, edge: EdgeId) -> bool {
        let (first, second) = self.edge_corners(edge);
        second.is_some_and(|second| {
            !(self.same_values(first, second.next()) && self.same_values(second, first.next()))
        })
    }

    /// Whether an edge's two triangles differ in material, or in a triangle layer of the user's.
    /// Polygon groups do not count.
    #[inline]
    pub fn is_material_border(&self, edge: EdgeId) -> bool {
        let (first, Some(second)) = self.edge_triangles(edge) else {
            return false;
        };
        let differs =
            |column: &Column| !column.holds_groups && column.row(first.0) != column.row(second.0);
        self.columns(Domain::Triangle).iter().any(differs)
    }

    #[inline]
    pub(super) fn reset_values(&mut self, domain: Domain, index: u32) {
        self.write_rows(domain, index, |_, column| Some(padded(&column.default)));
    }

    #[inline]
    fn write_rows(
        &mut self,
        domain: Domain,
        index: u32,
        row: impl Fn(usize, &Column) -> Option<Row>,
    ) {
        for slot in 0..self.columns(domain).len() {
            let column = &self.columns(domain)[slot];
            if let Some(row) = row(slot, column) {
                self.write_value(domain, slot, index, &row[..column.width()]);
            }
        }
    }

    /// Before a collapse: a corner at either end that continues the values of one of the edge's
    /// triangles takes that triangle's value at the merged vertex.
    pub(super) fn merge_corner_values(
        &mut self,
        edge: EdgeId,
        keep: VertexId,
        gone: VertexId,
        t: f64,
    ) {
        let (first, second) = self.edge_corners(edge);
        let sides = [first, second.unwrap_or(first)].map(|side| {
            if self.corner_vertex(side) == keep {
                [side, side.next()]
            } else {
                [side.next(), side]
            }
        });
        for slot in 0..self.columns(Domain::Corner).len() {
            let column = &self.columns(Domain::Corner)[slot];
            let width = column.width();
            let before = sides.map(|ends| ends.map(|corner| padded(column.row(corner.0))));
            let after = sides.map(|[kept, lost]| {
                mix(column, &[(kept, 1.0 - t), (lost, t)], |at: CornerId| {
                    column.row(at.0)
                })
            });
            for (end, vertex) in [keep, gone]
                .into_iter()
                .enumerate()
                .skip(usize::from(t == 0.0))
            {
                let mut corner = self.store.first_corner[vertex.index()];
                while let Some(&next) = self.store.corner_link.get(corner as usize) {
                    let row = self.columns(Domain::Corner)[slot].row(corner);
                    if let Some(side) = (0..2).find(|&side| same(row, &before[side][end])) {
                        self.write_value(Domain::Corner, slot, corner, &after[side][..width]);
                    }
                    corner = next;
                }
            }
        }
    }
}

#[inline]
fn padded(words: &[u32]) -> Row {
    let mut row = [0; MAX_WIDTH];
    row[..words.len()].copy_from_slice(words);
    row
}

/// As far as the shorter goes. For so few words, `==` and its call to `memcmp` take several times as long.
#[inline]
pub(super) fn same(a: &[u32], b: &[u32]) -> bool {
    a.iter().zip(b).all(|(a, b)| a == b)
}

#[inline]
fn mix<'a, S: Copy>(column: &'a Column, sources: &[(S, f64)], row: impl Fn(S) -> &'a [u32]) -> Row {
    if let [(only, _)] = sources {
        return padded(row(*only));
    }
    let parts = || {
        sources
            .iter()
            .filter(|part| part.1 != 0.0)
            .map(|&(source, weight)| (row(source), weight))
    };
    let heaviest = parts().max_by(|a, b| a.1.total_cmp(&b.1).then_with(|| a.0.cmp(b.0)));
    let nearest = heaviest.map_or(&column.default[..], |part| part.0);
    let mut mixed = padded(nearest);
    if column.blend == Blend::Nearest || parts().all(|part| same(part.0, nearest)) {
        return mixed;
    }
    if column.blend == Blend::Joints {
        let influences = parts().flat_map(|(words, share)| {
            let pairs = bytemuck::cast_slice::<_, [f32; 2]>(words).iter();
            pairs.map(move |&[joint, weight]| [f64::from(joint), f64::from(weight) * share])
        });
        return bytemuck::cast(crate::heaviest_joints(influences, usize::MAX));
    }
    let blended = if column.blend == Blend::Direction {
        3
    } else {
        column.width()
    };
    let mut sums = [0.0; MAX_WIDTH];
    for (words, weight) in parts() {
        for (sum, &bits) in sums.iter_mut().zip(&words[..blended]) {
            *sum += f64::from(f32::from_bits(bits)) * weight;
        }
    }
    if column.blend == Blend::Direction {
        match DVec3::from_slice(&sums).try_normalize() {
            Some(unit) => unit.write_to_slice(&mut sums),
            None => return mixed,
        }
    }
    for (bits, &sum) in mixed.iter_mut().zip(&sums[..blended]) {
        *bits = (sum as f32).clamp(f32::MIN, f32::MAX).to_bits();
    }
    mixed
}
