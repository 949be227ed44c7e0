//! Turns a mesh asset back into a mesh that can be exported or cut.

use openacre_mesh_core::stored::{MeshView, StoredError};
use openacre_mesh_core::{Attribute, IndexedMesh};
use rustc_hash::FxHashMap;

/// The mesh in a mesh asset's `bytes`, with the vertices joined that seams in normals or UVs had split.
/// Each part takes its number from `materials`.
///
/// # Errors
/// If the bytes are misaligned or malformed.
pub fn indexed_mesh_of(bytes: &[u8], materials: &[u32]) -> Result<IndexedMesh, StoredError> {
    let view = MeshView::open(bytes)?;
    view.check_indices()?;
    let (mut positions, mut indices) = (Vec::new(), FxHashMap::default());
    let mut weld = |position: &[f32; 3]| {
        *indices
            .entry(position.map(|at| (at + 0.0).to_bits()))
            .or_insert_with(|| {
                positions.push(position.map(f64::from));
                positions.len() as u32 - 1
            })
    };
    let welded: Vec<u32> = view.positions().iter().map(&mut weld).collect();
    let triangles = view
        .triangles()
        .iter()
        .map(|corners| corners.map(|vertex| welded[vertex as usize]));
    let mut mesh = IndexedMesh::new(positions, triangles.collect());
    mesh.normals = attribute(view.normals(), &view);
    mesh.tangents = attribute(view.tangents(), &view);
    mesh.colors = attribute(view.colors(), &view);
    mesh.uvs = view
        .uv_sets()
        .filter_map(|uvs| attribute(uvs, &view))
        .collect();
    mesh.materials = vec![None; view.triangles().len()];
    for (slot, part) in view.parts().iter().enumerate() {
        // A stand-in has at most one material, for all of its parts.
        let material = materials.get(slot).or(materials.first()).copied();
        mesh.materials[part.first as usize..][..part.count as usize].fill(material);
    }
    Ok(mesh)
}

fn attribute<T: Copy>(values: &[T], view: &MeshView<'_>) -> Option<Attribute<T>> {
    (!values.is_empty()).then(|| Attribute {
        values: values.to_vec(),
        corners: Some(view.triangles().to_vec()),
    })
}
