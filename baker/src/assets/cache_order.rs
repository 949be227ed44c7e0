//! Orders a mesh for a GPU's vertex cache. That order also compresses best, since neighbours in a
//! buffer are then neighbours on the surface.

use openacre_mesh_core::stored::{MeshAsset, StoredError};
use optimesh::vcacheoptimizer::optimize_vertex_cache;

/// Numbers vertices in order of first use.
struct Numbering {
    /// For each old number.
    new: Vec<Option<u32>>,
    /// For each new number.
    old: Vec<u32>,
}

impl Numbering {
    fn number(&mut self, vertex: u32) -> u32 {
        *self.new[vertex as usize].get_or_insert_with(|| {
            self.old.push(vertex);
            self.old.len() as u32 - 1
        })
    }

    /// Each of the sets of one value a vertex, in the new order.
    fn reordered<T: Copy>(&self, sets: &[T]) -> Vec<T> {
        let sets = sets.chunks_exact(self.new.len().max(1));
        sets.flat_map(|set| self.old.iter().map(|&vertex| set[vertex as usize]))
            .collect()
    }
}

/// The stored form of a well-formed `mesh`, with each part's triangles in cache order, and the vertices
/// in order of first use.
pub(crate) fn in_cache_order(mesh: &MeshAsset<'_>) -> Result<Vec<u8>, StoredError> {
    let mut numbering = Numbering {
        new: vec![None; mesh.positions.len()],
        old: Vec::new(),
    };
    let mut triangles = mesh.triangles.to_vec();
    for part in mesh.parts {
        let corners = triangles[part.first as usize..][..part.count as usize].as_flattened_mut();
        // Numbered within the part, so that the work does not grow with the other parts' vertices.
        let own: Vec<_> = corners.iter().map(|&it| numbering.number(it)).collect();
        optimize_vertex_cache(corners, &own, numbering.old.len());
        for corner in corners {
            *corner = numbering.old[*corner as usize];
        }
        for vertex in numbering.old.drain(..) {
            numbering.new[vertex as usize] = None;
        }
    }
    for corner in triangles.as_flattened_mut() {
        *corner = numbering.number(*corner);
    }
    MeshAsset {
        positions: &numbering.reordered(mesh.positions),
        normals: &numbering.reordered(mesh.normals),
        tangents: &numbering.reordered(mesh.tangents),
        uvs: &numbering.reordered(mesh.uvs),
        colors: &numbering.reordered(mesh.colors),
        triangles: &triangles,
        ..*mesh
    }
    .to_bytes()
}

#[cfg(test)]
mod tests {
    use openacre_mesh_core::stored::{MeshPart, MeshView, lattice::triangles_of_square};

    use super::*;

    /// Vertices that a first-in, first-out cache of 16 would have to transform.
    fn misses(triangles: &[[u32; 3]]) -> usize {
        let mut seen = Vec::new();
        for &corner in triangles.as_flattened() {
            if !seen.iter().rev().take(16).any(|&it| it == corner) {
                seen.push(corner);
            }
        }
        seen.len()
    }

    #[test]
    fn each_part_keeps_its_triangles_and_misses_the_cache_less() {
        let positions =
            Vec::from_iter((0..900).map(|at| [(at % 30) as f32, 0.0, (at / 30) as f32]));
        let uvs = Vec::from_iter((0..1800).map(|at| [at as f32, 0.0]));
        let squares = (0..870).filter(|at| at % 30 < 29);
        let mut triangles = Vec::from_iter(squares.flat_map(|at| triangles_of_square(at, 30)));
        let (first, second) = triangles.split_at_mut(800);
        let mut random = fastrand::Rng::with_seed(1);
        random.shuffle(first);
        random.shuffle(second);
        let parts = [(0, 800), (800, 882)].map(|(first, count)| MeshPart { first, count });
        let mesh = MeshAsset {
            positions: &positions,
            uvs: &uvs,
            triangles: &triangles,
            parts: &parts,
            ..MeshAsset::default()
        };
        let [before, after] = [mesh.to_bytes(), in_cache_order(&mesh)].map(Result::unwrap);
        let [before, after] = [&before, &after].map(|it| MeshView::open(it).unwrap());
        for slot in 0..2 {
            let contents = |view: &MeshView<'_>| {
                let vertex = |at: u32| {
                    let uvs = Vec::from_iter(view.uv_sets().map(|set| set[at as usize]));
                    format!("{:?} {uvs:?}", view.positions()[at as usize])
                };
                let triangles = view.part_triangles(slot).unwrap().iter();
                let mut all = Vec::from_iter(triangles.map(|it| it.map(vertex)));
                all.sort();
                all
            };
            assert_eq!(contents(&before), contents(&after));
        }
        assert!(misses(after.triangles()) * 3 < misses(before.triangles()));
    }
}
