//! Writes each placed mesh as an OBJ object, in the scene's space, with every digit of its positions.

use std::borrow::Cow;

use openacre_render::srgb;

use super::library_writer;
use crate::formats::output::{Output, UniqueNames, portable};
use crate::formats::text::{one_line, push_line, push_numbers};
use crate::{Attribute, Error, IndexedMesh, Scene, Shading, matrix};

const TITLE: &str = "# In metres, +Y up\n";

pub(in crate::formats) fn write(scene: &Scene, output: &mut Output<'_>) -> Result<Vec<u8>, Error> {
    scene.check_flattened_size()?;
    let mut unique = UniqueNames::default();
    let materials = scene.materials.iter().map(|material| {
        let name = material
            .engine_material
            .as_ref()
            .filter(|_| material.name.is_empty())
            .unwrap_or(&material.name);
        unique.claim(&name_or(name, "material"))
    });
    let mut writer = Writer {
        text: String::from(TITLE),
        written: [0; 3],
        material: None,
        materials: materials.collect(),
    };
    if !scene.materials.is_empty() {
        let library = library_writer::write(scene, &writer.materials, output);
        let file = output.add_file(&portable(&output.stem()), "mtl", library.into_bytes());
        writer.text.extend(["mtllib ", &file, "\n"]);
    }
    writer.text.push_str(&output.comments(scene, "#"));
    let mut shading = Shading::Creased;
    let mut objects = UniqueNames::default();
    for (node, mesh) in scene.instances() {
        let mut mesh = Cow::Borrowed(mesh);
        if node.world != matrix::IDENTITY {
            mesh.to_mut().transform(&node.world);
            mesh.validate()
                .map_err(|error| error.within("after the nodes' transforms"))?;
        }
        if mesh
            .colors
            .as_ref()
            .is_some_and(|colors| colors.corners.is_some())
        {
            split_at_color_seams(mesh.to_mut());
        }
        writer
            .text
            .extend(["o ", &objects.claim(&name_or(&node.name, "object")), "\n"]);
        writer.vertices(&mesh);
        // Once a file has said, it cannot go back to leaving the shading open.
        if ![shading, Shading::Creased].contains(&mesh.shading) {
            shading = mesh.shading;
            let is_flat = shading == Shading::Flat;
            writer
                .text
                .push_str(if is_flat { "s off\n" } else { "s 1\n" });
        }
        writer.faces(&mesh);
    }
    Ok(writer.text.into_bytes())
}

fn name_or(name: &str, fallback: &str) -> String {
    Some(one_line(name))
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| fallback.to_owned())
}

/// OBJ holds one colour for each position.
fn split_at_color_seams(mesh: &mut IndexedMesh) {
    let mut colored = IndexedMesh::new(
        std::mem::take(&mut mesh.positions),
        std::mem::take(&mut mesh.triangles),
    );
    colored.colors = mesh.colors.take();
    let normals = mesh.normals.iter_mut().map(|normals| &mut normals.corners);
    for corners in normals.chain(mesh.uvs.iter_mut().map(|uvs| &mut uvs.corners)) {
        corners.get_or_insert_with(|| colored.triangles.clone());
    }
    let split = colored.split_corners(None);
    mesh.positions = split.positions;
    mesh.triangles = split.indices.as_chunks().0.to_vec();
    mesh.colors = Some(Attribute::per_vertex(split.colors));
}

struct Writer {
    text: String,
    /// Positions, UVs and normals so far: indices run through the whole file.
    written: [u64; 3],
    material: Option<u32>,
    materials: Vec<String>,
}

impl Writer {
    fn vertices(&mut self, mesh: &IndexedMesh) {
        let text = &mut self.text;
        for (vertex, &position) in mesh.positions.iter().enumerate() {
            text.push('v');
            push_numbers(text, position);
            if let Some(colors) = &mesh.colors {
                push_numbers(
                    text,
                    colors.values[vertex][..3]
                        .iter()
                        .map(|&level| srgb::from_linear(level)),
                );
            }
            text.push('\n');
        }
        for &[u, v] in mesh.uvs.iter().take(1).flat_map(|uvs| &uvs.values) {
            push_line(text, "vt", [u, 1.0 - v]);
        }
        for &normal in mesh.normals.iter().flat_map(|normals| &normals.values) {
            push_line(text, "vn", normal);
        }
    }

    fn faces(&mut self, mesh: &IndexedMesh) {
        let (text, uvs) = (&mut self.text, mesh.uvs.first());
        let mut digits = itoa::Buffer::new();
        for (triangle, vertices) in mesh.triangles.iter().enumerate() {
            if mesh.material(triangle) != self.material {
                self.material = mesh.material(triangle);
                let name = self
                    .material
                    .map_or("(null)", |index| &self.materials[index as usize]);
                text.extend(["usemtl ", name, "\n"]);
            }
            let uvs = uvs.map(|uvs| uvs.indices(&mesh.triangles)[triangle]);
            let normals = mesh
                .normals
                .as_ref()
                .filter(|normals| !normals.at(&mesh.triangles, triangle).contains(&[0.0; 3]));
            let normals = normals.map(|normals| normals.indices(&mesh.triangles)[triangle]);
            text.push('f');
            for corner in 0..3 {
                let mut push = |separator: &str, list: usize, index: u32| {
                    text.push_str(separator);
                    text.push_str(digits.format(self.written[list] + u64::from(index) + 1));
                };
                push(" ", 0, vertices[corner]);
                if let Some(uvs) = uvs {
                    push("/", 1, uvs[corner]);
                }
                if let Some(normals) = normals {
                    push(if uvs.is_some() { "/" } else { "//" }, 2, normals[corner]);
                }
            }
            text.push('\n');
        }
        self.written[0] += mesh.positions.len() as u64;
        self.written[1] += uvs.map_or(0, |uvs| uvs.values.len() as u64);
        self.written[2] += mesh
            .normals
            .as_ref()
            .map_or(0, |normals| normals.values.len() as u64);
    }
}
