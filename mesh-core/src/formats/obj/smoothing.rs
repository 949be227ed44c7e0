//! Makes the normals that OBJ's smoothing groups call for.

use glam::DVec3;
use rustc_hash::FxHashMap;

use crate::{Attribute, IndexedMesh, Shading, normals};

/// Fills in the corners that have no normal. Faces are smooth where they share a vertex and a group,
/// at any angle, and a polygon in group 0 is flat. `groups` and `faces` have an entry for each triangle.
pub(super) fn apply(mesh: &mut IndexedMesh, groups: &[u32], faces: &[u32]) {
    let is_missing = |triangle: usize| {
        let normals = mesh.normals.as_ref();
        normals.is_none_or(|it| it.at(&mesh.triangles, triangle).contains(&[0.0; 3]))
    };
    let missing: Vec<_> = (0..groups.len()).filter(|&it| is_missing(it)).collect();
    if missing.is_empty() {
        return;
    }
    // Where one rule covers the mesh, none are stored. They would only hold operators back.
    if missing.iter().all(|&triangle| groups[triangle] == 0) {
        mesh.shading = Shading::Flat;
        return;
    }
    if !has_hard_edge(mesh, groups) {
        mesh.shading = Shading::Smooth;
        return;
    }
    let (mut shared, mut sums) = (FxHashMap::default(), Vec::new());
    let mut corners = vec![[0; 3]; groups.len()];
    // A polygon counts as one face, so that the way it was cut does not show.
    let mut areas = vec![DVec3::ZERO; faces.last().map_or(0, |&last| last as usize + 1)];
    for (triangle, &face) in faces.iter().enumerate() {
        areas[face as usize] += mesh.cross(triangle);
    }
    for (triangle, vertices) in mesh.triangles.iter().enumerate() {
        let normal = areas[faces[triangle] as usize].normalize_or_zero();
        let angles = normals::corner_angles(mesh, triangle);
        for corner in 0..3 {
            let key = match groups[triangle] {
                0 => (0, faces[triangle]),
                group => (group, vertices[corner]),
            };
            let index = *shared.entry(key).or_insert_with(|| {
                sums.push(DVec3::ZERO);
                sums.len() as u32 - 1
            });
            sums[index as usize] += normal * f64::from(angles[corner]);
            corners[triangle][corner] = index;
        }
    }
    let unit = |sum: &DVec3| sum.normalize_or_zero().as_vec3().to_array();
    let mut values: Vec<_> = sums.iter().map(unit).collect();
    let first_given = values.len() as u32;
    if let Some(given) = mesh.normals.take() {
        let indices = given.indices(&mesh.triangles).as_flattened();
        for (corner, &index) in corners.as_flattened_mut().iter_mut().zip(indices) {
            if given.values[index as usize] != [0.0; 3] {
                *corner = first_given + index;
            }
        }
        values.extend(given.values);
    } else {
        // The reader's attributes all end with a blank.
        values.push([0.0; 3]);
    }
    mesh.normals = Some(Attribute {
        values,
        corners: Some(corners),
    });
}

/// Whether any face is flat, or any vertex is in two groups.
fn has_hard_edge(mesh: &IndexedMesh, groups: &[u32]) -> bool {
    let mut group_at = vec![None; mesh.positions.len()];
    mesh.triangles.iter().zip(groups).any(|(vertices, &group)| {
        let is_in_another =
            |&vertex: &u32| *group_at[vertex as usize].get_or_insert(group) != group;
        group == 0 || vertices.iter().any(is_in_another)
    })
}
