//! Mesh assets as Bevy meshes.

use bevy::asset::RenderAssetUsages;
use bevy::mesh::{Indices, PrimitiveTopology};
use bevy::prelude::*;
use openacre_client::stored::{MeshView, StoredError};

pub(crate) fn narrowest(indices: Vec<u32>, vertices: usize) -> Indices {
    match u16::try_from(vertices) {
        Ok(_) => Indices::U16(indices.into_iter().map(|index| index as u16).collect()),
        Err(_) => Indices::U32(indices),
    }
}

pub(crate) fn triangle_list(positions: Vec<[f32; 3]>, indices: Vec<u32>) -> Mesh {
    let indices = narrowest(indices, positions.len());
    Mesh::new(
        PrimitiveTopology::TriangleList,
        RenderAssetUsages::default(),
    )
    .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, positions)
    .with_inserted_indices(indices)
}

/// The parts of a mesh that have triangles.
pub(crate) fn used_parts(asset: &openacre_client::Asset) -> Result<Vec<usize>, StoredError> {
    let parts = asset.mesh()?.parts().iter().enumerate();
    Ok(parts.filter(|it| it.1.count > 0).map(|it| it.0).collect())
}

/// One material's triangles. A malformed asset gives a warning and no triangles.
pub(crate) fn of_part(asset: &openacre_client::Asset, part: usize) -> Mesh {
    let mesh = asset.mesh().and_then(|view| convert(&view, part));
    mesh.unwrap_or_else(|cause| {
        warn!("the mesh {} is left out: {cause}", asset.hash());
        triangle_list(Vec::new(), Vec::new())
    })
}

fn convert(view: &MeshView<'_>, part: usize) -> Result<Mesh, StoredError> {
    view.check_indices()?;
    let (mut used, mut places) = (Vec::new(), vec![None; view.positions().len()]);
    let corners = view.part_triangles(part).unwrap_or_default().as_flattened();
    let indices = corners.iter().map(|&vertex| {
        *places[vertex as usize].get_or_insert_with(|| {
            used.push(vertex as usize);
            used.len() as u32 - 1
        })
    });
    let indices = indices.collect();
    fn pick<T: Copy>(used: &[usize], values: &[T]) -> Vec<T> {
        used.iter().map(|&vertex| values[vertex]).collect()
    }

    let mut mesh = triangle_list(pick(&used, view.positions()), indices);
    if view.normals().is_empty() {
        mesh.compute_smooth_normals();
    } else {
        mesh.insert_attribute(Mesh::ATTRIBUTE_NORMAL, pick(&used, view.normals()));
    }
    let fours = [
        (Mesh::ATTRIBUTE_TANGENT, view.tangents()),
        (Mesh::ATTRIBUTE_COLOR, view.colors()),
    ];
    for (attribute, values) in fours.into_iter().filter(|it| !it.1.is_empty()) {
        mesh.insert_attribute(attribute, pick(&used, values));
    }
    for (attribute, uvs) in [Mesh::ATTRIBUTE_UV_0, Mesh::ATTRIBUTE_UV_1]
        .into_iter()
        .zip(view.uv_sets())
    {
        mesh.insert_attribute(attribute, pick(&used, uvs));
    }
    Ok(mesh)
}
