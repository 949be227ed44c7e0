//! Splits an OBJ file's triangles into one mesh for each object.
//!
//! Objects that share a vertex stay in one mesh, so that a closed surface stays closed.

use crate::formats::faces::{compact, pick, polygon_ids};
use crate::{Attribute, DisjointSets, IndexedMesh};

/// `faces` and `part_of` give each triangle's polygon and its index into `names`.
pub(super) fn split(
    whole: &IndexedMesh,
    faces: &[u32],
    part_of: &[u32],
    names: &[String],
) -> Vec<IndexedMesh> {
    let mut joined = DisjointSets::new(names.len());
    let mut owners = vec![None; whole.positions.len()];
    for (corners, &part) in whole.triangles.iter().zip(part_of) {
        for &vertex in corners {
            let owner = *owners[vertex as usize].get_or_insert(part);
            if owner != part {
                joined.join_all([owner, part]);
            }
        }
    }
    let mut members = vec![Vec::new(); names.len()];
    for (triangle, &part) in (0..).zip(part_of) {
        members[joined.find(part) as usize].push(triangle);
    }
    let mut parts: Vec<_> = names
        .iter()
        .zip(members)
        .filter(|(_, triangles)| !triangles.is_empty())
        .collect();
    parts.sort_by_key(|(_, triangles)| triangles[0]);
    parts
        .iter()
        .map(|(name, triangles)| extract(whole, faces, name, triangles))
        .collect()
}

fn extract(whole: &IndexedMesh, faces: &[u32], name: &str, chosen: &[u32]) -> IndexedMesh {
    let mut triangles = pick(&whole.triangles, chosen);
    let vertices = compact(triangles.as_flattened_mut());
    let mut mesh = IndexedMesh::new(pick(&whole.positions, &vertices), triangles);
    mesh.name = name.to_owned();
    mesh.shading = whole.shading;
    mesh.normals = whole
        .normals
        .as_ref()
        .and_then(|normals| extract_attribute(normals, chosen));
    mesh.uvs = whole
        .uvs
        .iter()
        .filter_map(|uvs| extract_attribute(uvs, chosen))
        .collect();
    mesh.colors = whole
        .colors
        .as_ref()
        .map(|colors| Attribute::per_vertex(pick(&colors.values, &vertices)));
    if chosen
        .iter()
        .any(|&triangle| whole.material(triangle as usize).is_some())
    {
        mesh.materials = pick(&whole.materials, chosen);
    }
    mesh.polygons = polygon_ids(&pick(faces, chosen));
    mesh
}

/// `None` if the chosen triangles use only the blank that ends the values.
fn extract_attribute<T: Copy>(whole: &Attribute<T>, chosen: &[u32]) -> Option<Attribute<T>> {
    let mut corners = pick(whole.corners.as_ref()?, chosen);
    let used = compact(corners.as_flattened_mut());
    (used != [whole.values.len() as u32 - 1]).then(|| Attribute {
        values: pick(&whole.values, &used),
        corners: Some(corners),
    })
}
