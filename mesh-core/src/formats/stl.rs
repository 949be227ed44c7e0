//! STL, binary and text. Corners at the same place are joined; facet normals are not trusted.

use glam::DVec3;
use openacre_files::decode_text;
use rustc_hash::FxHashMap;

use super::faces::{Faces, check_count, polygon_ids};
use super::side_files::SideFiles;
use super::text::{Lines, Words, push_line, quoted};
use crate::{Error, IndexedMesh, Scene};

const HEADER: usize = 84;
const FACET: usize = 50;

pub(super) fn read(bytes: &[u8], sides: &mut SideFiles<'_>) -> Result<Scene, Error> {
    let declared = bytes
        .get(80..)
        .and_then(<[u8]>::first_chunk)
        .map(|&count| u32::from_le_bytes(count) as usize);
    // Binary headers often start with "solid" too, so the length decides first.
    let fits_binary = declared
        .is_some_and(|count| bytes.len() as u64 == HEADER as u64 + FACET as u64 * count as u64);
    if !fits_binary && looks_like_text(bytes) {
        return read_text(&decode_text(bytes), sides);
    }
    let Some(declared) = declared else {
        return Err(Error::invalid(format!(
            "{} bytes is too short for a binary STL file, and it does not start with `solid`",
            bytes.len()
        )));
    };
    let (facets, spare) = bytes[HEADER..].as_chunks::<FACET>();
    // Programs that stream their output leave the count at zero.
    let count = if declared == 0 && spare.is_empty() {
        facets.len()
    } else {
        declared
    };
    if count > facets.len() {
        return Err(Error::invalid(format!(
            "the header promises {count} triangles, but the file ends after {}",
            facets.len()
        )));
    }
    check_count(count, "triangles")?;
    let mut welder = Welder::default();
    welder.index.reserve(count / 2);
    let mut triangles = Vec::with_capacity(count);
    for (at, facet) in facets[..count].iter().enumerate() {
        let words = facet[12..48].as_chunks::<4>().0;
        let corners = [0, 3, 6]
            .map(|first| [0, 1, 2].map(|axis| f64::from(f32::from_le_bytes(words[first + axis]))));
        if !corners.as_flattened().iter().all(|x| x.is_finite()) {
            return Err(Error::invalid(format!(
                "triangle {at}: a coordinate is not a finite number"
            )));
        }
        triangles.push(corners.map(|point| welder.vertex(point)));
    }
    let mesh = IndexedMesh {
        name: sides.model_stem(),
        ..IndexedMesh::new(welder.positions, triangles)
    };
    Ok(if count == 0 {
        Scene::default()
    } else {
        mesh.into()
    })
}

fn looks_like_text(bytes: &[u8]) -> bool {
    let opening = decode_text(&bytes[..bytes.len().min(512)]).to_ascii_lowercase();
    opening.trim_start().starts_with("solid") && !opening.trim_end_matches('\0').contains('\0')
}

#[derive(Default)]
struct Welder {
    positions: Vec<[f64; 3]>,
    index: FxHashMap<[u64; 3], u32>,
}

impl Welder {
    fn vertex(&mut self, point: [f64; 3]) -> u32 {
        // Adding zero joins -0 to 0. The rotation brings the bits that vary to where the hash mixes them.
        *self
            .index
            .entry(point.map(|x| (x + 0.0).to_bits().rotate_right(29)))
            .or_insert_with(|| {
                self.positions.push(point);
                self.positions.len() as u32 - 1
            })
    }
}

#[derive(Default)]
struct Solid {
    name: String,
    welder: Welder,
    faces: Faces,
    in_facet: bool,
}

impl Solid {
    /// Takes one line. A few tools put a whole facet on it.
    fn statements(&mut self, mut words: Words<'_>, scene: &mut Scene) -> Result<(), Error> {
        while let Some(word) = words.next() {
            let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
            if is("vertex") {
                self.in_facet = true;
                self.faces.corners.push(self.welder.vertex(words.point()?));
            } else if is("normal") {
                words.nth(2);
            } else if is("facet") || is("endloop") || is("endfacet") {
                self.close_facet()?;
            } else if is("solid") || is("endsolid") || is("end") {
                std::mem::take(self).finish(scene)?;
                self.name = words.rest().to_owned();
                break;
            } else if is("color") {
                break;
            } else if !(is("outer") || is("loop")) {
                return Err(Error::invalid(format!(
                    "{} is not an STL keyword",
                    quoted(word)
                )));
            }
        }
        Ok(())
    }

    fn close_facet(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.in_facet) && !self.faces.close()? {
            return Err(Error::invalid("a facet has fewer than 3 vertices"));
        }
        Ok(())
    }

    fn finish(mut self, scene: &mut Scene) -> Result<(), Error> {
        self.close_facet()?;
        if self.faces.len() > 0 {
            let cut = self
                .faces
                .triangulate(&self.welder.positions)
                .map_err(|(_, error)| error)?;
            let mesh = IndexedMesh::new(
                self.welder.positions,
                cut.indices(|corner| self.faces.corners[corner]),
            );
            scene.add_mesh(IndexedMesh {
                name: self.name,
                polygons: polygon_ids(&cut.faces),
                ..mesh
            });
        }
        Ok(())
    }
}

fn read_text(text: &str, sides: &mut SideFiles<'_>) -> Result<Scene, Error> {
    let (mut scene, mut solid) = (Scene::default(), Solid::default());
    let mut lines = Lines::new(text);
    while let Some(line) = lines.next() {
        solid
            .statements(Words(line), &mut scene)
            .map_err(|error| error.at_line(lines.number))?;
    }
    if solid.in_facet {
        return Err(Error::invalid("the file ends inside a facet").at_line(lines.number));
    }
    if solid.faces.len() > 0 {
        sides.warn("the file has no `endsolid`, so it may be cut short");
    }
    solid.finish(&mut scene)?;
    Ok(scene)
}

/// Binary, unless `f32` would visibly move the vertices, as it does far from the origin.
pub(super) fn write(scene: &Scene) -> Result<Vec<u8>, Error> {
    let mesh = scene.flatten()?;
    let size = mesh
        .bounds()
        .map_or(0.0, |bounds| DVec3::from(bounds.size()).max_element());
    let fits = mesh
        .positions
        .as_flattened()
        .iter()
        .all(|&x| (f64::from(x as f32) - x).abs() <= size * 1e-5);
    let facets = (0..mesh.triangles.len())
        .map(|at| (mesh.cross(at).normalize_or_zero(), mesh.corner_points(at)));
    if fits {
        let mut bytes = format!("{:80}", "Binary STL, in metres, +Y up").into_bytes();
        bytes.reserve(4 + FACET * mesh.triangles.len());
        bytes.extend((mesh.triangles.len() as u32).to_le_bytes());
        for (normal, [a, b, c]) in facets {
            let words =
                [normal, a, b, c].map(|vector| vector.as_vec3().to_array().map(f32::to_le_bytes));
            bytes.extend_from_slice(words.as_flattened().as_flattened());
            bytes.extend([0, 0]);
        }
        return Ok(bytes);
    }
    let mut text = String::from("solid model\n");
    for (normal, corners) in facets {
        push_line(&mut text, "facet normal", normal.as_vec3().to_array());
        text.push_str("outer loop\n");
        for corner in corners {
            push_line(&mut text, "vertex", corner.to_array());
        }
        text.push_str("endloop\nendfacet\n");
    }
    text.push_str("endsolid model\n");
    Ok(text.into_bytes())
}
