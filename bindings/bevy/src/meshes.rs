//! Mesh assets as Bevy meshes.

use bevy::asset::RenderAssetUsages;
use bevy::mesh::{Indices, PrimitiveTopology};
use bevy::prelude::*;
use openacre_client::stored::{MeshView, StoredError};

pub(crate) fn triangle_list(positions: Vec<[f32; 3]>, indices: Vec<u32>) -> Mesh {
    let indices = match u16::try_from(positions.len()) {
        Ok(_) => Indices::U16(indices.into_iter().map(|index| index as u16).collect()),
        Err(_) => Indices::U32(indices),
    };
    Mesh::new(
        PrimitiveTopology::TriangleList,
        RenderAssetUsages::default(),
    )
    .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, positions)
    .with_inserted_indices(indices)
}

/// One material's triangles, with `linear` applied. A malformed asset gives a warning and no triangles.
pub(crate) fn of_part(asset: &openacre_client::Asset, part: usize, linear: Mat3) -> Mesh {
    let mesh = asset.mesh().and_then(|view| convert(&view, part, linear));
    mesh.unwrap_or_else(|cause| {
        warn!("the mesh {} is left out: {cause}", asset.hash());
        triangle_list(Vec::new(), Vec::new())
    })
}

fn convert(view: &MeshView<'_>, part: usize, linear: Mat3) -> Result<Mesh, StoredError> {
    view.check_indices()?;
    let handedness = linear.determinant().signum();
    let (mut used, mut places, mut indices) =
        (Vec::new(), vec![None; view.positions().len()], Vec::new());
    for &[a, b, c] in view.part_triangles(part).unwrap_or_default() {
        for vertex in if handedness < 0.0 {
            [a, c, b]
        } else {
            [a, b, c]
        } {
            indices.push(*places[vertex as usize].get_or_insert_with(|| {
                used.push(vertex as usize);
                used.len() as u32 - 1
            }));
        }
    }
    fn pick<T: Copy, U>(used: &[usize], values: &[T], change: impl Fn(T) -> U) -> Vec<U> {
        used.iter().map(|&vertex| change(values[vertex])).collect()
    }

    let mut mesh = triangle_list(
        pick(&used, view.positions(), |it| {
            (linear * Vec3::from(it)).into()
        }),
        indices,
    );
    if view.normals().is_empty() {
        mesh.compute_smooth_normals();
    } else {
        let cofactors = linear.inverse().transpose();
        let normals = pick(&used, view.normals(), |it| {
            (cofactors * Vec3::from(it)).normalize_or(Vec3::Y)
        });
        mesh.insert_attribute(Mesh::ATTRIBUTE_NORMAL, normals);
    }
    if !view.tangents().is_empty() {
        let turn = |[x, y, z, sign]: [f32; 4]| {
            (linear * vec3(x, y, z))
                .normalize_or(Vec3::X)
                .extend(sign * handedness)
        };
        mesh.insert_attribute(Mesh::ATTRIBUTE_TANGENT, pick(&used, view.tangents(), turn));
    }
    if !view.colors().is_empty() {
        mesh.insert_attribute(Mesh::ATTRIBUTE_COLOR, pick(&used, view.colors(), |it| it));
    }
    for (attribute, uvs) in [Mesh::ATTRIBUTE_UV_0, Mesh::ATTRIBUTE_UV_1]
        .into_iter()
        .zip(view.uv_sets())
    {
        mesh.insert_attribute(attribute, pick(&used, uvs, |it| it));
    }
    Ok(mesh)
}
