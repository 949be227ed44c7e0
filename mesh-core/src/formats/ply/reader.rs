//! Makes a mesh of the vertex, face and strip tables of a PLY file.

use openacre_render::srgb;

use super::header::{Element, Header, Scalar};
use super::rows::{Body, Row, Rows, UNCOUNTED_ROWS, each_row, read_body, whole};
use crate::formats::faces::{Faces, check_count, finite_or_zero, polygon_ids, unit_or_zero};
use crate::formats::side_files::SideFiles;
use crate::{Attribute, Error, IndexedMesh, Material, Scene, Texture};

pub(in crate::formats) fn read(bytes: &[u8], sides: &mut SideFiles<'_>) -> Result<Scene, Error> {
    let (header, tables) = read_body::<Tables>(bytes)?;
    if tables.has_more {
        sides.warn(format_args!("{UNCOUNTED_ROWS}; they are left out"));
    }
    tables.into_scene(&header, sides)
}

/// Where the properties that we know lie in a row.
struct Columns {
    position: Option<[usize; 3]>,
    normal: Option<[usize; 3]>,
    uv: Option<[usize; 2]>,
    color: Option<[(usize, Scalar); 3]>,
    alpha: Option<(usize, Scalar)>,
    vertices: Option<usize>,
    corner_uvs: Option<usize>,
    texture: Option<usize>,
}

impl Columns {
    fn of(element: &Element) -> Self {
        let find = |names: &[&str], list: bool| {
            element.properties.iter().position(|property| {
                property.length.is_some() == list && names.contains(&property.name.as_str())
            })
        };
        let one = |names: &[&str]| find(names, false);
        let three = |[a, b, c]: [&str; 3]| Some([one(&[a])?, one(&[b])?, one(&[c])?]);
        let typed = |column: usize| (column, element.properties[column].scalar);
        let color = [
            ["red", "green", "blue"],
            ["diffuse_red", "diffuse_green", "diffuse_blue"],
            ["r", "g", "b"],
        ];
        Self {
            position: three(["x", "y", "z"]),
            normal: three(["nx", "ny", "nz"]).or(three(["normal_x", "normal_y", "normal_z"])),
            uv: one(&["s", "u", "texture_u", "texture_s"])
                .zip(one(&["t", "v", "texture_v", "texture_t"]))
                .map(Into::into),
            color: color
                .into_iter()
                .find_map(three)
                .map(|columns| columns.map(typed)),
            alpha: one(&["alpha", "diffuse_alpha", "a"]).map(typed),
            vertices: find(&["vertex_indices", "vertex_index"], true),
            corner_uvs: find(&["texcoord"], true),
            texture: one(&["texnumber"]),
        }
    }

    fn color(&self, row: &Row) -> Option<[f32; 4]> {
        let share = |(column, scalar): (usize, Scalar)| {
            let full = match scalar {
                Scalar::F32 | Scalar::F64 => 1.0,
                Scalar::U16 => 65_535.0,
                _ => 255.0,
            };
            finite_or_zero(row.scalars[column] / full).clamp(0.0, 1.0)
        };
        let [r, g, b] = self.color?.map(|(column, scalar)| match scalar {
            Scalar::U8 => srgb::linear_from_byte(row.scalars[column] as u8),
            _ => srgb::to_linear(share((column, scalar))),
        });
        Some([r, g, b, self.alpha.map_or(1.0, share)])
    }
}

#[derive(Default)]
struct Tables {
    /// As the header promises, since faces may come first.
    vertex_count: usize,
    positions: Vec<[f64; 3]>,
    normals: Vec<[f32; 3]>,
    uvs: Vec<[f32; 2]>,
    colors: Vec<[f32; 4]>,
    faces: Faces,
    /// These three reach as far as the last face that has them.
    corner_uvs: Vec<[f32; 2]>,
    face_colors: Vec<[f32; 4]>,
    face_textures: Vec<Option<u32>>,
    has_more: bool,
}

impl Body for Tables {
    fn read(header: &Header, rows: &mut impl Rows) -> Result<Self, Error> {
        let vertices = header
            .elements
            .iter()
            .filter(|element| element.name == "vertex");
        let mut tables = Self {
            vertex_count: vertices.fold(0, |sum, element| element.count.saturating_add(sum)),
            ..Self::default()
        };
        check_count(tables.vertex_count, "vertices")?;
        for element in &header.elements {
            let (columns, width) = (Columns::of(element), element.properties.len());
            let add = match element.name.as_str() {
                "vertex" => Self::add_vertex,
                "face" => Self::add_face,
                "tristrips" => Self::add_strips,
                _ if width == 0 => continue,
                _ => |_: &mut Self, _: &Columns, _: &Row| Ok(()),
            };
            each_row(element, rows, |row| add(&mut tables, &columns, row))?;
        }
        tables.has_more = rows.has_more();
        Ok(tables)
    }
}

impl Tables {
    fn add_vertex(&mut self, columns: &Columns, row: &Row) -> Result<(), Error> {
        let at = |column: usize| row.scalars[column];
        let position = columns
            .position
            .ok_or_else(|| Error::invalid("the header lists no x, y and z"))?
            .map(at);
        if let Some(broken) = position.iter().find(|x| !x.is_finite()) {
            return Err(Error::invalid(format!(
                "the coordinate {broken} is not a finite number"
            )));
        }
        self.positions.push(position);
        self.normals
            .extend(columns.normal.map(|normal| unit_or_zero(normal.map(at))));
        self.uvs.extend(columns.uv.map(|uv| flipped(uv.map(at))));
        self.colors.extend(columns.color(row));
        Ok(())
    }

    fn add_corner(&mut self, index: f64) -> Result<(), Error> {
        let vertex = whole(index, "vertex index")?;
        if vertex as usize >= self.vertex_count {
            return Err(Error::invalid(format!(
                "it uses vertex {vertex}, but the file has only {}",
                self.vertex_count
            )));
        }
        self.faces.corners.push(vertex);
        Ok(())
    }

    fn add_face(&mut self, columns: &Columns, row: &Row) -> Result<(), Error> {
        let (face, first_corner) = (self.faces.len(), self.faces.corners.len());
        let vertices = vertex_list(columns, row)?;
        vertices
            .iter()
            .try_for_each(|&index| self.add_corner(index))?;
        if !self.faces.close()? {
            return Ok(());
        }
        if let Some(uvs) = columns
            .corner_uvs
            .map(|column| &row.lists[column])
            .filter(|uvs| uvs.len() == vertices.len() * 2)
        {
            self.corner_uvs.resize(first_corner, [0.0; 2]);
            self.corner_uvs
                .extend(uvs.as_chunks().0.iter().map(|&uv| flipped(uv)));
        }
        if let Some(color) = columns.color(row) {
            self.face_colors.resize(face, [1.0; 4]);
            self.face_colors.push(color);
        }
        if let Some(column) = columns.texture {
            self.face_textures.resize(face, None);
            self.face_textures
                .push(whole(row.scalars[column], "texture").ok());
        }
        Ok(())
    }

    /// An index of -1 starts a new strip.
    fn add_strips(&mut self, columns: &Columns, row: &Row) -> Result<(), Error> {
        for strip in vertex_list(columns, row)?.split(|&index| index == -1.0) {
            for (at, &[a, b, c]) in strip.array_windows().enumerate() {
                if a != b && b != c && a != c {
                    let corners = if at % 2 == 0 { [a, b, c] } else { [b, a, c] };
                    corners
                        .into_iter()
                        .try_for_each(|index| self.add_corner(index))?;
                    self.faces.close()?;
                }
            }
        }
        Ok(())
    }

    fn into_scene(mut self, header: &Header, sides: &mut SideFiles<'_>) -> Result<Scene, Error> {
        if self.faces.len() == 0 {
            if !self.positions.is_empty() {
                sides.warn("the file has points but no faces");
            }
            return Ok(Scene::default());
        }
        let cut = self
            .faces
            .triangulate(&self.positions)
            .map_err(|(face, error)| error.within(format!("face {}", face + 1)))?;
        let mut mesh = IndexedMesh::new(
            self.positions,
            cut.indices(|corner| self.faces.corners[corner]),
        );
        mesh.name = sides.model_stem();
        mesh.polygons = polygon_ids(&cut.faces);
        mesh.normals = per_vertex(self.normals);
        mesh.colors = per_vertex(self.colors);
        mesh.uvs.extend(per_vertex(self.uvs));
        if !self.corner_uvs.is_empty() {
            self.corner_uvs.resize(self.faces.corners.len(), [0.0; 2]);
            mesh.uvs = vec![Attribute {
                values: self.corner_uvs,
                corners: Some(cut.indices(|corner| corner as u32)),
            }];
        }
        if mesh.colors.is_none() && !self.face_colors.is_empty() {
            self.face_colors.resize(self.faces.len(), [1.0; 4]);
            mesh.colors = Some(Attribute {
                values: self.face_colors,
                corners: Some(cut.faces.iter().map(|&face| [face; 3]).collect()),
            });
        }
        if !header.textures.is_empty() {
            let texture_of = |&face: &u32| {
                self.face_textures
                    .get(face as usize)
                    .copied()
                    .unwrap_or(Some(0))
            };
            let is_listed = |&texture: &u32| (texture as usize) < header.textures.len();
            mesh.materials = cut
                .faces
                .iter()
                .map(|face| texture_of(face).filter(is_listed))
                .collect();
        }
        let mut scene = Scene::from(mesh);
        for path in &header.textures {
            let base_color_texture = sides.image(path, "").map(Texture::new);
            scene.materials.push(Material {
                name: path.clone(),
                base_color_texture,
                ..Material::default()
            });
        }
        Ok(scene)
    }
}

fn vertex_list<'a>(columns: &Columns, row: &'a Row) -> Result<&'a [f64], Error> {
    Ok(&row.lists[columns
        .vertices
        .ok_or_else(|| Error::invalid("the header lists no vertex_indices"))?])
}

fn flipped([u, v]: [f64; 2]) -> [f32; 2] {
    [u, 1.0 - v].map(finite_or_zero)
}

fn per_vertex<T: Copy>(values: Vec<T>) -> Option<Attribute<T>> {
    (!values.is_empty()).then(|| Attribute::per_vertex(values))
}
