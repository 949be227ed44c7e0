//! Writes a scene as one little-endian PLY mesh, with `f64` positions.
//!
//! PLY has no materials, so base colours go into the vertex colours and texture transforms into the UVs.

use std::array::from_fn;

use openacre_render::srgb;

use crate::formats::output::Output;
use crate::{Error, Material, RenderMesh, RenderPart, Scene};

pub(in crate::formats) fn write(scene: &Scene, output: &mut Output<'_>) -> Result<Vec<u8>, Error> {
    let flat = scene.flatten()?;
    let mesh = flat.to_written();
    let plain = Material::default();
    let material_of = |part: &RenderPart| {
        part.material
            .map_or(&plain, |index| &scene.materials[index as usize])
    };
    let images_by_part: Vec<_> = mesh
        .parts
        .iter()
        .map(|part| {
            material_of(part)
                .base_color_texture
                .map(|texture| texture.image)
        })
        .collect();
    let mut images: Vec<u32> = images_by_part.iter().flatten().copied().collect();
    images.sort_unstable();
    images.dedup();
    let has_colors = !mesh.colors.is_empty()
        || mesh
            .parts
            .iter()
            .any(|part| material_of(part).base_color != [1.0; 4]);
    let has_texture_numbers = images_by_part.windows(2).any(|pair| pair[0] != pair[1]);

    let mut header = String::from("ply\nformat binary_little_endian 1.0\n");
    for &image in &images {
        header += &format!(
            "comment TextureFile {}\n",
            output.image_file(&scene.images[image as usize], image)
        );
    }
    header += &output.comments(scene, "comment");
    header += &format!("element vertex {}\n", mesh.positions.len());
    for (present, scalar, names) in [
        (true, "double", "x y z"),
        (!mesh.normals.is_empty(), "float", "nx ny nz"),
        (!mesh.uvs.is_empty(), "float", "s t"),
        (has_colors, "uchar", "red green blue alpha"),
    ] {
        header.extend(
            names
                .split(' ')
                .filter(|_| present)
                .map(|name| format!("property {scalar} {name}\n")),
        );
    }
    header += &format!(
        "element face {}\nproperty list uchar int vertex_indices\n",
        flat.triangles.len()
    );
    header += if has_texture_numbers {
        "property int texnumber\nend_header\n"
    } else {
        "end_header\n"
    };

    let mut bytes = header.into_bytes();
    for part in &mesh.parts {
        push_vertices(&mut bytes, &mesh, part, material_of(part), has_colors);
    }
    for (part, image) in mesh.parts.iter().zip(images_by_part) {
        let texture_number = image
            .and_then(|image| images.binary_search(&image).ok())
            .map_or(-1, |at| at as i32);
        for corners in mesh.indices[part.indices.clone()].as_chunks::<3>().0 {
            bytes.push(3);
            bytes.extend_from_slice(corners.map(u32::to_le_bytes).as_flattened());
            if has_texture_numbers {
                bytes.extend(texture_number.to_le_bytes());
            }
        }
    }
    Ok(bytes)
}

fn push_vertices(
    bytes: &mut Vec<u8>,
    mesh: &RenderMesh,
    part: &RenderPart,
    material: &Material,
    has_colors: bool,
) {
    let texture = material.base_color_texture;
    let uvs = texture
        .and_then(|texture| mesh.uvs.get(texture.uv_set as usize))
        .or(mesh.uvs.first());
    for vertex in part.vertices.clone() {
        bytes.extend_from_slice(mesh.positions[vertex].map(f64::to_le_bytes).as_flattened());
        if let Some(normal) = mesh.normals.get(vertex) {
            bytes.extend_from_slice(normal.map(f32::to_le_bytes).as_flattened());
        }
        if let Some(uvs) = uvs {
            let [u, v] =
                texture.map_or(uvs[vertex], |texture| texture.transform.apply(uvs[vertex]));
            bytes.extend_from_slice([u, 1.0 - v].map(f32::to_le_bytes).as_flattened());
        }
        if has_colors {
            let own = mesh.colors.get(vertex).unwrap_or(&[1.0; 4]);
            let [r, g, b, a] = from_fn(|channel| own[channel] * material.base_color[channel]);
            bytes.extend([r, g, b].map(srgb::byte_from_linear));
            bytes.push((a * 255.0 + 0.5) as u8);
        }
    }
}
